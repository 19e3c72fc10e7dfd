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

typedef struct {
    Mistake mistakes[MOST_WORST];
    size_t rows[MOST_WORST]; /* of the corpus */
    Bytes texts[MOST_WORST];
    size_t count;
} Misses;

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

/* `ranked` is one of all targets, of which the example's begin at `first`. */
static void describe(const Mlm *mlm, Outputs outputs, Example example, size_t first, Ranked ranked,
                     Misses *misses, size_t slot) {
    const json_t *spellings = mlm->task.spellings;
    Target target = example.targets[ranked.index - first];
    spell_context(&mlm->task, spellings, example, target, &misses->texts[slot]);
    const MlmTokenized *tokenized = &mlm->tokenized[SPLIT_EVAL];
    misses->mistakes[slot] =
        (Mistake){tokenized->rows ? mlm_tokenized_line(tokenized, example.id) : 0,
                  bytes_text(&misses->texts[slot]), token_spelling(spellings, target.label),
                  token_spelling(spellings, best_token(outputs, ranked.index)), ranked.loss};
    misses->rows[slot] = tokenized->rows ? 0
                                         : mlm_text_row_at(&mlm->texts[SPLIT_EVAL], example.id,
                                                           (size_t)target.position);
}

static bool describe_all(const Mlm *mlm, Outputs outputs, const Ranking *worst, Misses *misses,
                         Error *error) {
    Examples drawn = {0};
    bool ok = task_spellings(&mlm->task, error) != NULL;
    for (size_t i = 0, first = 0; ok && i < mlm->task.datasets[SPLIT_EVAL].count; i++) {
        ok = draw(&mlm->task, SPLIT_EVAL, i, &drawn, error);
        size_t end = first + (ok ? examples_target_count(&drawn) : 0);
        for (size_t slot = 0; slot < worst->count; slot++) {
            if (worst->at[slot].index >= first && worst->at[slot].index < end) {
                describe(mlm, outputs, examples_at(&drawn, 0), first, worst->at[slot], misses,
                         slot);
            }
        }
        first = end;
    }
    examples_free(&drawn);
    return ok;
}

static bool note_line(void *context, const Record *record, size_t index, json_t *text,
                      Error *error) {
    (void)text;
    (void)error;
    Misses *misses = context;
    for (size_t i = 0; i < misses->count; i++) {
        if (misses->rows[i] == index) {
            misses->mistakes[i].line = record->line;
        }
    }
    return true;
}

/* The token cache keeps no lines, so the files are read again. If they are gone, lines are absent.
 */
static void find_lines(const Task *task, Misses *misses) {
    TaskSetup setup = task->setup;
    setup.listener = (Listener){0};
    Split split = setup.options->validation_file ? SPLIT_EVAL : SPLIT_TRAIN;
    size_t last = 0;
    for (size_t i = 0; i < misses->count; i++) {
        last = larger(last, misses->rows[i]);
    }
    Error ignored;
    if (mlm_can_read_twice(&setup, split)) {
        (void)mlm_visit_rows(&setup, split, last + 1, note_line, misses, &ignored);
    }
}

/* A block of text has dozens of masks, so the worst examples are single masked tokens. */
bool mlm_examine(const Task *task, Split split, Outputs outputs, json_t *findings, Error *error) {
    const Mlm *mlm = (const Mlm *)task;
    if (split == SPLIT_PREDICT || outputs.count == 0) {
        return true;
    }
    Ranking worst = {0};
    for (size_t i = 0; i < outputs.count; i++) {
        ranking_offer(&worst, i, outputs.losses[i]);
    }
    Misses misses = {.count = worst.count};
    bool ok = describe_all(mlm, outputs, &worst, &misses, error);
    if (ok && !mlm->tokenized[SPLIT_EVAL].rows) {
        find_lines(task, &misses);
    }
    for (size_t i = 0; i < misses.count; i++) {
        ok = ok && (!misses.texts[i].failed || FAIL_MEMORY(error)) &&
             findings_add_mistake(findings, misses.mistakes[i], error);
        bytes_free(&misses.texts[i]);
    }
    return ok;
}

/* The head runs only at the masks, so elsewhere the prediction is the token that was given. */
static void lay_out_example(Example example, Outputs outputs, size_t first, int32_t *predictions,
                            int32_t *labels) {
    memcpy(predictions, example.tokens, example.length * sizeof *predictions);
    for (size_t i = 0; i < example.target_count; i++) {
        Target target = example.targets[i];
        predictions[target.position] = best_token(outputs, first + i);
        labels[target.position] = target.label == NO_LABEL ? IGNORE_INDEX : target.label;
    }
}

bool mlm_lay_out(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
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
            lay_out_example(examples_at(&drawn, 0), outputs, first, predictions + at, labels + at);
            first += examples_target_count(&drawn);
        }
    }
    examples_free(&drawn);
    return ok;
}
