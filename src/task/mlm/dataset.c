/* Examples with their masks, which are drawn on demand: anew in every epoch of training, and the
 * same in every run for evaluation. */
#include <string.h>

#include "task/mlm/masks.h"
#include "task/mlm/mlm.h"

static size_t length_of(const void *source, size_t index) {
    const MaskedSplit *masked = source;
    return masked->task->is_on_disk[masked->split]
               ? blocks_length(masked->blocks, index)
               : examples_at(&masked->task->examples[masked->split], index).length;
}

static void add_tokens(void *masking, const int32_t *ids, size_t count, bool is_text) {
    masking_add(masking, ids, count, is_text);
}

bool mlm_draw(const MaskedSplit *masked, size_t place, size_t index, uint64_t epoch_key,
              Examples *into, Error *error) {
    const Task *task = masked->task;
    Masking masking = masking_start(&task->setup, masked->split == SPLIT_TRAIN ? epoch_key : 0,
                                    index, length_of(masked, place));
    if (task->is_on_disk[masked->split]) {
        blocks_read(masked->blocks, place, add_tokens, &masking);
        return masking_finish(&masking, index, into, error);
    }
    const Examples *examples = &task->examples[masked->split];
    Example row = examples_at(examples, place);
    const bool *spared =
        BYTES_ITEMS(&masked->spared, bool) + (row.tokens - BYTES_ITEMS(&examples->tokens, int32_t));
    masking.second_start = row.second_start;
    for (size_t start = 0, end = 0; start < row.length; start = end) {
        while (end < row.length && spared[end] == spared[start]) {
            end++;
        }
        masking_add(&masking, row.tokens + start, end - start, !spared[start]);
    }
    return masking_finish(&masking, index, into, error);
}

static bool draw(const void *source, size_t index, uint64_t epoch_key, Examples *into,
                 Error *error) {
    return mlm_draw(source, index, index, epoch_key, into, error);
}

Dataset mlm_dataset(MaskedSplit *masked, Dataset unmasked) {
    unmasked.source = masked;
    unmasked.length = length_of;
    unmasked.draw = draw;
    unmasked.most_targets = masking_most(&masked->task->setup, unmasked.longest);
    return unmasked;
}

/* Appends a copy of the row's object with an example's ids, as the first epoch would mask them if
 * no row were held out. */
static bool show_example(Mlm *mlm, Split split, size_t place, json_t *shown, json_t *lines,
                         Error *error) {
    uint64_t key = dataset_epoch_key((uint64_t)mlm->task.setup.options->seed, 0);
    Examples drawn = {0};
    bool ok = mlm_draw(&mlm->splits[split], place, mlm->inspected_examples++, key, &drawn, error);
    Example example = ok ? examples_at(&drawn, 0) : (Example){0};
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
    json_t *line = json_copy(shown);
    failures +=
        json_object_update_new(line, json_pack("{s:o, s:o, s:o}", INPUT_IDS, plain, "masked_ids",
                                               tokens_as_json(example.tokens, example.length),
                                               "labels", labels)) != 0;
    failures += json_array_append_new(lines, line) != 0;
    examples_free(&drawn);
    return ok && (failures == 0 || FAIL_MEMORY(error));
}

/* A block is shown with the row in which it begins. */
bool mlm_show(Task *task, Split split, const Row *row, json_t *lines, Error *error) {
    Mlm *mlm = (Mlm *)task;
    const json_t *text = row->cells[MLM_TEXT];
    if (split == SPLIT_PREDICT || !task->setup.tokenizer) {
        if (split != SPLIT_PREDICT && text &&
            corpus_is_blank(json_string_value(text), json_string_length(text))) {
            json_array_clear(lines);
        }
        return true;
    }
    json_t *shown = json_incref(json_array_get(lines, 0));
    json_array_clear(lines);
    bool ok = task->is_on_disk[split] || show_example(mlm, split, 0, shown, lines, error);
    while (ok && mlm->inspected_examples < task->datasets[split].count &&
           blocks_row_at(mlm->splits[split].blocks, mlm->inspected_examples, 0) ==
               mlm->inspected_rows) {
        ok = show_example(mlm, split, mlm->inspected_examples, shown, lines, error);
    }
    mlm->inspected_rows++;
    json_decref(shown);
    return ok;
}
