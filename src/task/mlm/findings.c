/* An evaluation in detail: findings for the report, and arrays for a user's metric. */
#include <string.h>

#include "base/sizes.h"
#include "task/findings.h"
#include "task/mlm/mlm.h"

enum { CONTEXT_TOKENS = 20 }; /* on each side */

/* Evaluation's masks are the same at each draw. */
static bool draw(const Task *task, Split split, size_t index, Examples *drawn, Error *error) {
    return dataset_draw(&task->datasets[split], (Selection){&index, 1}, 0, drawn, error);
}

static int32_t best_token(Outputs outputs, size_t target) {
    return (int32_t)outputs.values[target * MLM_OUTPUT_WIDTH + MLM_BEST_TOKEN];
}

/* Shows the target as a mask amid the true tokens. */
static void spell_context(const Task *task, const json_t *spellings, Example example, Target target,
                          Bytes *text) {
    size_t place = (size_t)target.position;
    size_t start = place - smaller(place, CONTEXT_TOKENS);
    size_t end = smaller(example.length, place + 1 + CONTEXT_TOKENS);
    for (size_t at = start; at < end; at++) {
        int32_t id = example.tokens[at];
        for (size_t i = 0; i < example.target_count; i++) {
            id = (size_t)example.targets[i].position == at ? example.targets[i].label : id;
        }
        tokens_spell_next(task, spellings,
                          at == place ? tokenizer_mask_id(task->setup.tokenizer) : id, text);
    }
}

/* Fills in the mistake of each of the worst targets, and its row in the split's files. */
static bool describe_all(const Task *task, Outputs outputs, const Ranking *worst, Mistake *mistakes,
                         size_t *rows, Error *error) {
    const Blocks *blocks = ((const Mlm *)task)->splits[SPLIT_EVAL].blocks;
    const json_t *spellings = task_spellings(task, error);
    Examples drawn = {0};
    bool ok = spellings != NULL;
    for (size_t i = 0, first = 0; ok && i < task->datasets[SPLIT_EVAL].count; i++) {
        ok = draw(task, SPLIT_EVAL, i, &drawn, error);
        size_t end = first + (ok ? examples_target_count(&drawn) : 0);
        for (size_t slot = 0; slot < worst->count; slot++) {
            size_t index = worst->at[slot].index;
            if (index >= first && index < end) {
                Example example = examples_at(&drawn, 0);
                Target target = example.targets[index - first];
                spell_context(task, spellings, example, target, &mistakes[slot].text);
                bytes_printf(&mistakes[slot].expected, "%s",
                             token_spelling(spellings, target.label));
                bytes_printf(&mistakes[slot].predicted, "%s",
                             token_spelling(spellings, best_token(outputs, index)));
                rows[slot] = task->is_on_disk[SPLIT_EVAL]
                                 ? blocks_row_at(blocks, i, (size_t)target.position)
                                 : i;
            }
        }
        first = end;
    }
    examples_free(&drawn);
    return ok;
}

/* A block of text has dozens of masks, so the worst examples are single masked tokens. */
bool mlm_examine(const Task *task, Split split, Outputs outputs, json_t *findings, Error *error) {
    if (split == SPLIT_PREDICT || outputs.count == 0) {
        return true;
    }
    Ranking worst = {0};
    for (size_t i = 0; i < outputs.count; i++) {
        ranking_offer(&worst, i, outputs.losses[i]);
    }
    Mistake mistakes[MOST_WORST] = {0};
    size_t rows[MOST_WORST] = {0};
    size_t lines[MOST_WORST] = {0};
    bool ok = describe_all(task, outputs, &worst, mistakes, rows, error);
    if (ok && task->is_on_disk[split]) {
        corpus_split_find_lines(task, rows, lines, worst.count);
    }
    for (size_t i = 0; i < worst.count; i++) {
        size_t line =
            task->is_on_disk[split] ? lines[i] : rows_at(&task->rows[split], rows[i])->line;
        ok &= findings_add_mistake(findings, line, &mistakes[i], worst.at[i].loss, error);
    }
    return ok;
}

/* The head runs only at the masks, so elsewhere the prediction is the token that was given. */
static void fill_example(Example example, Outputs outputs, size_t first, int32_t *predictions,
                         int32_t *labels) {
    memcpy(predictions, example.tokens, example.length * sizeof *predictions);
    for (size_t i = 0; i < example.target_count; i++) {
        Target target = example.targets[i];
        predictions[target.position] = best_token(outputs, first + i);
        labels[target.position] = target.label == NO_LABEL ? IGNORE_INDEX : target.label;
    }
}

bool mlm_metric_arrays(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                       Error *error) {
    const Dataset *dataset = &task->datasets[split];
    Dims dims = DIMS((int64_t)dataset->count, (int64_t)dataset->longest);
    int32_t *predictions = host_array_pad(&arrays->predictions, DTYPE_I32, dims, error);
    int32_t *labels =
        predictions ? host_array_pad(&arrays->label_ids, DTYPE_I32, dims, error) : NULL;
    Examples drawn = {0};
    bool ok = labels != NULL;
    for (size_t i = 0, first = 0; ok && i < dataset->count; i++) {
        ok = draw(task, split, i, &drawn, error);
        if (ok) {
            size_t at = i * dataset->longest;
            fill_example(examples_at(&drawn, 0), outputs, first, predictions + at, labels + at);
            first += examples_target_count(&drawn);
        }
    }
    examples_free(&drawn);
    return ok;
}
