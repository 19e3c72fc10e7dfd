#include "base/json.h"
#include "task/ner/ner.h"
#include "task/windows.h"

typedef struct {
    const TaskSetup *setup;
    FILE *out;
    Pieces pieces;
    Framed framed;
} Inspection;

static json_t *framed_ids(Inspection *inspection, Span tokens) {
    pieces_frame(&inspection->pieces, tokens, &inspection->framed);
    Example example = framed_example(&inspection->framed);
    return inspection->framed.tokens.failed ? NULL : tokens_as_json(example.tokens, example.length);
}

/* "input_ids" are cut as the tokenizer would cut them; a longer sentence also gets "windows". */
static bool add_ids(Inspection *inspection, json_t *row) {
    const Pieces *pieces = &inspection->pieces;
    Span all = {0, BYTES_COUNT(&pieces->ids, int32_t)};
    bool ok = json_object_set_new(row, "input_ids", framed_ids(inspection, all)) == 0;
    if (ok && all.count > pieces->room) {
        json_t *windows = json_array();
        ok = json_object_set_new(row, "windows", windows) == 0;
        for (size_t word = 0; ok && word < BYTES_COUNT(&pieces->spans, Span);) {
            PieceWindow window = pieces_window(pieces, word);
            ok = json_array_append_new(windows, framed_ids(inspection, window.tokens)) == 0;
            word = window.end_word;
        }
    }
    return ok;
}

static bool inspect_sentence(void *context, Sentence sentence, Error *error) {
    Inspection *inspection = context;
    bool has_model = inspection->setup->tokenizer != NULL;
    if (has_model && !pieces_split(&inspection->pieces, sentence, inspection->setup, error)) {
        return false;
    }
    Example given = sentence.tokens ? framed_example(&sentence.tokens->framed) : (Example){0};
    json_t *row = json_pack("{s:I, s:O*, s:O*, s:o*}", "line", (json_int_t)sentence.record->line,
                            "words", sentence.words, "tags", sentence.tags, "input_ids",
                            sentence.tokens ? tokens_as_json(given.tokens, given.length) : NULL);
    bool ok = row && (!has_model || add_ids(inspection, row))
                  ? json_write_line(inspection->out, row, error)
                  : FAIL_MEMORY(error);
    json_decref(row);
    return ok;
}

bool ner_inspect(Task *task, Split split, FILE *out, Error *error) {
    Inspection inspection = {.setup = &task->setup, .out = out};
    SentenceVisitor visitor = {split, false, split_info(task->setup.options, split).limit,
                               inspect_sentence, &inspection};
    bool ok = sentences_read(task, visitor, error);
    pieces_free(&inspection.pieces);
    bytes_free(&inspection.framed.tokens);
    return ok;
}
