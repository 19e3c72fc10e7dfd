/* A question and its context as tokens, and the windows in which those go through the model. */
#include <string.h>

#include "base/sizes.h"
#include "metric/words.h"
#include "task/qa/qa.h"

static bool tokenize(Passage *passage, const TaskSetup *setup, const Row *row, Error *error) {
    const char *question = json_string_value(row->cells[QA_QUESTION]);
    while (words_space_size(question) > 0) {
        question += words_space_size(question);
    }
    const json_t *context = row->cells[QA_CONTEXT];
    bytes_truncate(&passage->question.tokens, 0);
    bytes_truncate(&passage->context.tokens, 0);
    bytes_truncate(&passage->spans, 0);
    return tokenizer_encode(setup->tokenizer, question, strlen(question), &passage->question.tokens,
                            error) &&
           tokenizer_encode_with_offsets(setup->tokenizer, json_string_value(context),
                                         json_string_length(context), &passage->context.tokens,
                                         &passage->spans, error);
}

/* From the last token that begins at or before the answer, to the first that reaches its end. Where
 * several tokens make one character, those two can be in the wrong order. */
static void find_answer(Passage *passage, TextSpan answer) {
    const TextSpan *spans = BYTES_ITEMS(&passage->spans, TextSpan);
    size_t count = BYTES_COUNT(&passage->spans, TextSpan);
    passage->has_answer = answer.end > 0 && count > 0;
    size_t first = 0;
    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        first = spans[i].start <= answer.start ? i : first;
        last = spans[i - 1].end < answer.end ? i : last;
    }
    passage->answer[QA_START] = smaller(first, last);
    passage->answer[QA_END] = larger(first, last);
}

bool passage_read(Passage *passage, const Task *task, const Row *row, Error *error) {
    const TaskSetup *setup = &task->setup;
    if (!tokenize(passage, setup, row, error)) {
        return false;
    }
    PairFrame frame = tokenizer_pair_frame(setup->tokenizer);
    size_t question = framed_example(&passage->question).length;
    size_t count = framed_example(&passage->context).length;
    passage->head = frame.before_count + question + frame.between_count;
    passage->tail = frame.after_count;
    passage->room = setup->max_length - smaller(passage->head + passage->tail, setup->max_length);
    int64_t asked = ((const Qa *)task)->stride;
    size_t stride = asked >= 0 ? (size_t)asked : smaller(USUAL_STRIDE, passage->room / 2);
    const char *advice =
        setup->max_length < model_max_length(setup->model) ? ", or raise --max_seq_length" : "";
    if (passage->room == 0) {
        return FAIL_INPUT(error,
                          "its %zu tokens leave no room for the context in %zu; shorten it%s",
                          question, setup->max_length, advice);
    }
    if (count > passage->room && stride >= passage->room) {
        return FAIL_INPUT(error,
                          "a window has room for %zu tokens of the context, so two cannot share "
                          "%zu; lower --doc_stride%s",
                          passage->room, stride, advice);
    }
    passage->step = count > passage->room ? passage->room - stride : 1;
    passage->window_count = 1 + divide_up(count - smaller(passage->room, count), passage->step);
    find_answer(passage, qa_first_answer(row));
    return true;
}

ContextWindow passage_window(const Passage *passage, size_t index) {
    ContextWindow window = {.first = index * passage->step};
    window.count = smaller(passage->room, framed_example(&passage->context).length - window.first);
    window.length = passage->head + window.count + passage->tail;
    window.has_answer = passage->has_answer && passage->answer[QA_START] >= window.first &&
                        passage->answer[QA_END] < window.first + window.count;
    for (size_t end = 0; window.has_answer && end < QA_ENDS; end++) {
        window.answer[end] = passage->head + passage->answer[end] - window.first;
    }
    return window;
}

void passage_free(Passage *passage) {
    bytes_free(&passage->question.tokens);
    bytes_free(&passage->context.tokens);
    bytes_free(&passage->spans);
}
