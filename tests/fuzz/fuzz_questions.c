/* Files of questions, nested or flat, as far as their answers are checked. */
#include <string.h>

#include "fuzz/fuzz.h"
#include "task/qa/qa.h"
#include "text/offsets.h"

/* Whatever was accepted is where it is said to be. */
static void check_row(const Row *row) {
    const char *context = json_string_value(row->cells[QA_CONTEXT]);
    const char *text = json_string_at(qa_answer_texts(row), 0);
    FUZZ_CHECK(context && json_is_string(row->cells[QA_QUESTION]) && row->line > 0);
    TextSpan span = qa_first_answer(row);
    FUZZ_CHECK(span.start <= span.end && span.end <= strlen(context) && (text || span.end == 0));
    if (text) {
        TextSpan own = offsets_trim(text, (TextSpan){0, strlen(text)});
        FUZZ_CHECK(own.end - own.start == span.end - span.start &&
                   memcmp(text + own.start, context + span.start, own.end - own.start) == 0);
    }
}

static bool run(Text input) {
    Error error;
    const char *path = fuzz_write("questions", input);
    Options *options = options_new();
    Task *task = task_new(&QA_TASK, (TaskSetup){.options = options}, &error);
    FUZZ_CHECK(options && task);
    bool ok = rows_read(task, SPLIT_TRAIN, path, SIZE_MAX, &error);
    for (size_t i = 0; i < rows_count(&task->rows[SPLIT_TRAIN]); i++) {
        check_row(rows_at(&task->rows[SPLIT_TRAIN], i));
    }
    task_free(task);
    options_free(options);
    return ok || fuzz_refused(&error, path);
}

const FuzzTarget FUZZ_TARGET = {"questions", run, NULL};
