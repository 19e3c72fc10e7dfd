/* An evaluation in detail: findings for the report, and arrays for a user's metric. */
#include "task/findings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "task/classify/classify.h"

/* Also spreads the row's label into the task's `values`, for is_gold. */
static Verdict judge(const Classify *classify, RowOutputs outputs) {
    size_t classes = classify->task.output_width;
    classify_spread_label(classify, outputs.row->cells[CLASSIFY_LABEL], classify->values);
    return (Verdict){(int32_t)classify_best(classify->values, classes + 1),
                     (int32_t)classify_best(outputs.values, classes)};
}

static bool is_gold(const Classify *classify, Verdict verdict, size_t id) {
    return classify->problem == PROBLEM_MULTI ? classify->values[id] >= 0.5F
                                              : (size_t)verdict.gold == id;
}

static bool is_predicted(const Classify *classify, Verdict verdict, RowOutputs outputs, size_t id) {
    return classify->problem == PROBLEM_MULTI ? outputs.values[id] > 0
                                              : (size_t)verdict.predicted == id;
}

static void spell_answers(const Classify *classify, RowOutputs outputs, Mistake *mistake) {
    size_t classes = classify->task.output_width;
    Verdict verdict = judge(classify, outputs);
    for (size_t id = 0; id < classes; id++) {
        const char *name = classify_class_name(classify, id);
        if (classify->problem == PROBLEM_REGRESSION) {
            bytes_printf(&mistake->expected, "%s%g", id ? ", " : "", classify->values[id]);
            bytes_printf(&mistake->predicted, "%s%g", id ? ", " : "", outputs.values[id]);
            continue;
        }
        if (is_gold(classify, verdict, id)) {
            bytes_printf(&mistake->expected, "%s%s", mistake->expected.size ? ", " : "", name);
        }
        if (is_predicted(classify, verdict, outputs, id)) {
            bytes_printf(&mistake->predicted, "%s%s", mistake->predicted.size ? ", " : "", name);
        }
    }
}

/* How far apart the rows' labels for one output lie, and how far the predictions. A class counts as
 * 0 or 1. */
typedef struct {
    double lowest[2], highest[2];
} Spread;

static void spread_add(Spread *spread, const double values[2], bool is_first) {
    for (size_t i = 0; i < 2; i++) {
        spread->lowest[i] = is_first ? values[i] : fmin(spread->lowest[i], values[i]);
        spread->highest[i] = is_first ? values[i] : fmax(spread->highest[i], values[i]);
    }
}

bool classify_is_constant(const Task *task, Split split, Outputs outputs, Bytes *answer) {
    enum { LEAST_ROWS = 4 };
    static const double NEGLIGIBLE = 0.01; /* of the labels' range */
    const Classify *classify = (const Classify *)task;
    size_t classes = task->output_width;
    Spread *spreads = outputs.count >= LEAST_ROWS ? calloc(classes, sizeof *spreads) : NULL;
    for (size_t i = 0; spreads && i < outputs.count; i++) {
        RowOutputs own = task_row_outputs(task, split, outputs, i);
        Verdict verdict = judge(classify, own);
        for (size_t id = 0; id < classes; id++) {
            spread_add(&spreads[id],
                       classify->problem == PROBLEM_REGRESSION
                           ? (double[]){classify->values[id], own.values[id]}
                           : (double[]){is_gold(classify, verdict, id),
                                        is_predicted(classify, verdict, own, id)},
                       i == 0);
        }
    }
    bool labels_differ = false;
    bool predictions_differ = false;
    for (size_t id = 0; spreads && id < classes; id++) {
        double range = spreads[id].highest[0] - spreads[id].lowest[0];
        labels_differ |= range > 0;
        predictions_differ |= spreads[id].highest[1] - spreads[id].lowest[1] > NEGLIGIBLE * range;
    }
    free(spreads);
    if (!labels_differ || predictions_differ) {
        return false;
    }
    Mistake first = {0};
    spell_answers(classify, task_row_outputs(task, split, outputs, 0), &first);
    bytes_printf(answer, "%s%.200s", classify->problem == PROBLEM_REGRESSION ? "about " : "",
                 first.predicted.size ? bytes_text(&first.predicted) : "no class");
    bytes_free(&first.expected);
    bytes_free(&first.predicted);
    return true;
}

bool classify_describe(const Task *task, RowOutputs outputs, Mistake *mistake, Error *error) {
    spell_answers((const Classify *)task, outputs, mistake);
    const Row *row = outputs.row;
    if (row->tokens) {
        return tokens_spell(task, framed_example(&row->tokens->framed), &mistake->text, error);
    }
    const char *pair = json_string_value(row->cells[CLASSIFY_PAIR]);
    bytes_printf(&mistake->text, "%s%s%s", json_string_value(row->cells[CLASSIFY_TEXT]),
                 pair ? " | " : "", pair ? pair : "");
    return true;
}

bool classify_examine(const Task *task, Split split, Outputs outputs, json_t *findings,
                      Error *error) {
    const Classify *classify = (const Classify *)task;
    size_t classes = task->output_width;
    Arena arena = {0};
    ClassTally *tallies = arena_alloc(&arena, classes, sizeof *tallies);
    LabelScore *scores = arena_alloc(&arena, classes, sizeof *scores);
    Verdict *verdicts = arena_alloc(&arena, outputs.count + 1, sizeof *verdicts);
    bool ok = (tallies && scores && verdicts) || FAIL_MEMORY(error);
    size_t count = 0;
    for (size_t i = 0; ok && classify->problem != PROBLEM_REGRESSION && i < outputs.count; i++) {
        RowOutputs own = task_row_outputs(task, split, outputs, i);
        if (!own.row->cells[CLASSIFY_LABEL]) {
            continue;
        }
        Verdict verdict = verdicts[count++] = judge(classify, own);
        for (size_t id = 0; id < classes; id++) {
            bool gold = is_gold(classify, verdict, id);
            bool predicted = is_predicted(classify, verdict, own, id);
            if (gold || predicted) {
                tallies[id].right += gold && predicted;
                tallies[id].gold += gold;
                tallies[id].predicted += predicted;
            }
        }
    }
    for (size_t id = 0; count > 0 && id < classes; id++) {
        scores[id] = (LabelScore){classify_class_name(classify, id), classes_retrieval(tallies[id]),
                                  (size_t)tallies[id].gold};
    }
    ok = ok && (count == 0 ||
                (breakdown_set_labels(findings, scores, classes, error) &&
                 (classify->problem == PROBLEM_MULTI ||
                  breakdown_set_confusion(findings, task->classes, verdicts, count, error))));
    arena_free(&arena);
    return ok;
}

static bool fill_classes(const Examples *examples, HostArray *array, Error *error) {
    size_t rows = examples_count(examples);
    int32_t *ids = host_array_pad(array, DTYPE_I32, DIMS((int64_t)rows), error);
    for (size_t row = 0; ids && row < rows; row++) {
        int32_t label = examples_at(examples, row).targets->label;
        ids[row] = label == NO_LABEL ? IGNORE_INDEX : label;
    }
    return ids != NULL;
}

/* From the rows, as the examples' values are smoothed and weighted. */
static bool fill_values(const Classify *classify, const Rows *rows, HostArray *array,
                        Error *error) {
    int64_t count = (int64_t)rows_count(rows);
    size_t width = json_array_size(classify->task.setup.model->labels);
    bool is_regression = classify->problem == PROBLEM_REGRESSION;
    Dims dims = (is_regression && width == 1) || classify->has_one_logit
                    ? DIMS(count)
                    : DIMS(count, (int64_t)width);
    float *values = host_array_pad(array, DTYPE_F32, dims, error);
    for (size_t row = 0; values && row < rows_count(rows); row++) {
        const json_t *label = rows_at(rows, row)->cells[CLASSIFY_LABEL];
        if (label) {
            classify_spread_label(classify, label, classify->values);
            memcpy(values + row * width, classify->values + classify->has_one_logit,
                   width * sizeof *values);
        }
        for (size_t id = 0; !label && is_regression && id < width; id++) {
            values[row * width + id] = NAN;
        }
    }
    return values != NULL;
}

bool classify_metric_arrays(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                            Error *error) {
    const Classify *classify = (const Classify *)task;
    size_t width = json_array_size(task->setup.model->labels);
    float *logits = host_array_pad(&arrays->predictions, DTYPE_F32,
                                   DIMS((int64_t)outputs.count, (int64_t)width), error);
    for (size_t row = 0; logits && row < outputs.count; row++) {
        memcpy(logits + row * width,
               outputs.values + row * task->output_width + classify->has_one_logit,
               width * sizeof *logits);
    }
    return logits && (classify->problem == PROBLEM_SINGLE
                          ? fill_classes(&task->examples[split], &arrays->label_ids, error)
                          : fill_values(classify, &task->rows[split], &arrays->label_ids, error));
}
