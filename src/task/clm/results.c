/* Scores, findings and predictions. The output at a target is the likeliest next token. */
#include "base/sizes.h"
#include "task/clm/clm.h"
#include "task/findings.h"

enum { CONTEXT_TOKENS = 40 };

json_t *clm_labels(Example example) {
    json_t *labels = json_array();
    for (size_t i = 0, next = 0; i < example.length; i++) {
        bool is_scored =
            next < example.target_count && (size_t)example.targets[next].position + 1 == i;
        int32_t label = is_scored ? example.targets[next++].label : IGNORE_INDEX;
        if (json_array_append_new(labels, json_integer(label)) != 0) {
            json_decref(labels);
            return NULL;
        }
    }
    return labels;
}

/* Calls `visit` with each example, whose id is its index and whose first target counts from the
 * split's start. */
typedef void Visit(void *context, Example example, Outputs outputs);

static bool each_example(const Task *task, Split split, Outputs outputs, Visit *visit,
                         void *context, Error *error) {
    Examples drawn = {0};
    bool ok = true;
    for (size_t i = 0, first = 0; ok && i < task->datasets[split].count; i++) {
        ok = dataset_draw(&task->datasets[split], (Selection){&i, 1}, 0, &drawn, error);
        if (ok) {
            Example example = examples_at(&drawn, 0);
            example.id = i;
            example.first_target = first;
            first += example.target_count;
            visit(context, example, outputs);
        }
    }
    examples_free(&drawn);
    return ok;
}

static int32_t best_token(Outputs outputs, size_t target) {
    return (int32_t)outputs.values[target];
}

static void count_right(void *right, Example example, Outputs outputs) {
    for (size_t i = 0; i < example.target_count; i++) {
        *(double *)right +=
            best_token(outputs, example.first_target + i) == example.targets[i].label;
    }
}

bool clm_score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error) {
    double right = 0;
    return outputs.count == 0 ||
           (each_example(task, split, outputs, count_right, &right, error) &&
            (json_object_set_new(scores, "accuracy", json_real(right / (double)outputs.count)) ==
                 0 ||
             FAIL_MEMORY(error)));
}

static bool decode(const Task *task, const int32_t *ids, size_t count, Bytes *text, Error *error) {
    return tokenizer_decode(task->setup.tokenizer, ids, count, false, text, error);
}

typedef struct {
    const Task *task;
    Ranking worst;
    Mistake mistakes[MOST_WORST];
    size_t rows[MOST_WORST];
    bool ok;
    Error *error;
} WorstTokens;

static void describe_tokens(void *context, Example block, Outputs outputs) {
    WorstTokens *found = context;
    const Task *task = found->task;
    for (size_t i = 0; found->ok && i < found->worst.count; i++) {
        size_t index = found->worst.at[i].index;
        if (index >= block.first_target && index < block.first_target + block.target_count) {
            size_t place = index - block.first_target + 1;
            size_t before = smaller(place, CONTEXT_TOKENS);
            int32_t best = best_token(outputs, index);
            Mistake *mistake = &found->mistakes[i];
            found->rows[i] =
                blocks_row_at(&((const Clm *)task)->corpora[SPLIT_EVAL].blocks, block.id, place);
            found->ok =
                decode(task, block.tokens + place - before, before, &mistake->text, found->error) &&
                decode(task, block.tokens + place, 1, &mistake->expected, found->error) &&
                decode(task, &best, 1, &mistake->predicted, found->error);
        }
    }
}

/* A block is too long to read, so there the worst examples are single tokens. */
bool clm_examine(const Task *task, Split split, Outputs outputs, json_t *findings, Error *error) {
    if (!task->is_on_disk[split]) {
        return true;
    }
    WorstTokens found = {task, .ok = true, .error = error};
    for (size_t i = 0; i < outputs.count; i++) {
        ranking_offer(&found.worst, i, outputs.losses[i]);
    }
    bool ok = each_example(task, split, outputs, describe_tokens, &found, error) && found.ok;
    size_t lines[MOST_WORST] = {0};
    corpus_split_find_lines(task, found.rows, lines, ok ? found.worst.count : 0);
    for (size_t i = 0; i < found.worst.count; i++) {
        ok &= findings_add_mistake(findings, lines[i], &found.mistakes[i], found.worst.at[i].loss,
                                   error);
    }
    return ok;
}

/* The prediction is what was generated or, failing that, the likeliest token after each true one.
 */
bool clm_describe(const Task *task, RowOutputs outputs, Mistake *mistake, Error *error) {
    Bytes expected = {0};
    Bytes likeliest = {0};
    for (size_t i = 0; i < outputs.count; i++) {
        BYTES_PUSH(&expected, int32_t, outputs.targets[i].label);
        BYTES_PUSH(&likeliest, int32_t, (int32_t)outputs.values[i]);
    }
    Example predicted = outputs.generated.tokens
                            ? outputs.generated
                            : (Example){.tokens = BYTES_ITEMS(&likeliest, int32_t),
                                        .length = BYTES_COUNT(&likeliest, int32_t)};
    bool ok = decode(task, outputs.example.tokens, (size_t)outputs.targets[0].position + 1,
                     &mistake->text, error) &&
              decode(task, BYTES_ITEMS(&expected, int32_t), BYTES_COUNT(&expected, int32_t),
                     &mistake->expected, error) &&
              decode(task, predicted.tokens, predicted.length, &mistake->predicted, error);
    bytes_free(&expected);
    bytes_free(&likeliest);
    return ok;
}

typedef struct {
    int32_t *predictions, *labels;
    size_t width;
} Arrays;

static void fill_row(void *context, Example example, Outputs outputs) {
    Arrays *arrays = context;
    for (size_t i = 0; i < example.target_count; i++) {
        size_t at = example.id * arrays->width + (size_t)example.targets[i].position;
        arrays->predictions[at] = best_token(outputs, example.first_target + i);
        arrays->labels[at + 1] = example.targets[i].label;
    }
}

/* As run_clm.py's compute_metrics gets them, the prediction at a place is for the next label. */
bool clm_metric_arrays(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                       Error *error) {
    const Dataset *dataset = &task->datasets[split];
    Dims dims = DIMS((int64_t)dataset->count, (int64_t)dataset->longest);
    Arrays own = {host_array_pad(&arrays->predictions, DTYPE_I32, dims, error), NULL,
                  dataset->longest};
    own.labels =
        own.predictions ? host_array_pad(&arrays->label_ids, DTYPE_I32, dims, error) : NULL;
    return own.labels && each_example(task, split, outputs, fill_row, &own, error);
}

static json_t *decode_text(const Task *task, Example tokens, Error *error) {
    Bytes decoded = {0};
    bool ok = decode(task, tokens.tokens, tokens.length, &decoded, error);
    return json_take_text(&decoded, ok, error);
}

json_t *clm_predict(const Task *task, RowOutputs outputs, Error *error) {
    return task_predict_texts(task, outputs, decode_text, error);
}
