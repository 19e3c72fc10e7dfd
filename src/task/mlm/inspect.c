/* Shows a file's rows and, with a model, the examples that the first epoch would make of them if
 * none were held out. */
#include "base/json.h"
#include "task/framing.h"
#include "task/mlm/mlm.h"

typedef struct {
    const TaskSetup *setup;
    FILE *out;
    MlmText text;
    Dataset dataset; /* with a model */
    Examples drawn;
    size_t shown;
    size_t skipped;
} Inspection;

static bool add_ids(Inspection *inspection, json_t *row, Error *error) {
    uint64_t key = dataset_epoch_key((uint64_t)inspection->setup->options->seed, 0);
    if (!dataset_draw(&inspection->dataset, (Selection){&inspection->shown, 1}, key,
                      &inspection->drawn, error)) {
        return false;
    }
    Example example = examples_at(&inspection->drawn, 0);
    json_t *plain = tokens_as_json(example.tokens, example.length);
    json_t *labels = json_array();
    int failures = 0;
    for (size_t i = 0; i < example.length; i++) {
        failures += json_array_append_new(labels, json_integer(IGNORE_INDEX)) != 0;
    }
    for (size_t i = 0; i < example.target_count; i++) {
        Target target = example.targets[i];
        failures +=
            json_array_set_new(plain, (size_t)target.position, json_integer(target.label)) != 0;
        failures +=
            json_array_set_new(labels, (size_t)target.position, json_integer(target.label)) != 0;
    }
    json_t *ids = json_pack("{s:o, s:o, s:o}", "input_ids", plain, "masked_ids",
                            tokens_as_json(example.tokens, example.length), "labels", labels);
    return (json_object_update_new(row, ids) == 0 && failures == 0) || FAIL_MEMORY(error);
}

/* A block is shown with the line on which it begins. */
static bool starts_next_example(const Inspection *inspection, size_t row) {
    return inspection->shown < inspection->dataset.count &&
           mlm_text_first_row(&inspection->text, inspection->shown) == row;
}

static bool show(Inspection *inspection, const Record *record, json_t *text, Error *error) {
    json_t *row = json_pack("{s:I, s:O}", "line", (json_int_t)record->line, "text", text);
    bool ok = (row || FAIL_MEMORY(error)) &&
              (!inspection->setup->tokenizer || add_ids(inspection, row, error)) &&
              json_write_line(inspection->out, row, error);
    json_decref(row);
    inspection->shown++;
    return ok;
}

static bool inspect_row(void *context, const Record *record, size_t index, json_t *text,
                        Error *error) {
    Inspection *inspection = context;
    const TaskSetup *setup = inspection->setup;
    bool ok = true;
    while (ok && setup->tokenizer && starts_next_example(inspection, index)) {
        ok = show(inspection, record, text, error);
    }
    if (ok && !setup->tokenizer && inspection->shown < inspection->dataset.count) {
        bool is_blank = corpus_is_blank(json_string_value(text), json_string_length(text));
        inspection->skipped += is_blank;
        ok = is_blank || show(inspection, record, text, error);
    }
    return ok;
}

static bool inspect_tokens(const TaskSetup *setup, Split split, FILE *out, Error *error) {
    MlmRows rows = {0};
    MlmTokenized run;
    bool ok = (!setup->tokenizer || mlm_check_tokenizer(setup, error)) &&
              mlm_tokenized_open(&run, &rows, setup, split, error);
    Inspection inspection = {.setup = setup, .out = out};
    size_t tokens = 0;
    size_t cut = 0;
    if (ok) {
        inspection.dataset =
            mlm_tokenized_dataset(&run, split_info(setup->options, split).limit, &tokens, &cut);
    }
    for (; ok && inspection.shown < inspection.dataset.count; inspection.shown++) {
        Example example = examples_at(&rows.examples, inspection.shown);
        json_t *row =
            json_pack("{s:I, s:o}", "line", (json_int_t)mlm_tokenized_line(&run, inspection.shown),
                      "input_ids", tokens_as_json(example.tokens, example.length));
        ok = (row || FAIL_MEMORY(error)) &&
             (!setup->tokenizer || add_ids(&inspection, row, error)) &&
             json_write_line(out, row, error);
        json_decref(row);
    }
    examples_free(&inspection.drawn);
    mlm_rows_free(&rows);
    return ok;
}

bool mlm_inspect(Task *task, Split split, FILE *out, Error *error) {
    if (mlm_is_tokenized(&task->setup, split)) {
        return inspect_tokens(&task->setup, split, out, error);
    }
    TaskSetup setup = task->setup;
    size_t limit = split_info(setup.options, split).limit;
    Inspection inspection = {.setup = &setup, .out = out, .dataset.count = limit};
    Corpus *corpus = NULL;
    size_t row_limit = SIZE_MAX;
    if (setup.tokenizer) {
        corpus = mlm_check_tokenizer(&setup, error) ? mlm_open_corpus(&setup, split, error) : NULL;
        if (!corpus) {
            return false;
        }
        CorpusRows rows = corpus_rows(corpus);
        inspection.text = (MlmText){.setup = &setup,
                                    .rows = rows,
                                    .end_row = rows.row_count,
                                    .redraws = split == SPLIT_TRAIN};
        inspection.dataset = mlm_text_dataset(&inspection.text, limit);
        if (inspection.dataset.count > 0) {
            row_limit = mlm_text_first_row(&inspection.text, inspection.dataset.count - 1) + 1;
        }
        setup.listener = (Listener){0}; /* the corpus has told what there is to tell */
    }
    bool ok = mlm_visit_rows(&setup, split, row_limit, inspect_row, &inspection, error);
    if (ok) {
        mlm_report_skipped(&task->setup, split, inspection.skipped + inspection.text.skipped_count);
    }
    corpus_close(corpus);
    examples_free(&inspection.drawn);
    return ok;
}
