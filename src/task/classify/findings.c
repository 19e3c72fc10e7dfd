/* An evaluation in detail: findings for the report, and arrays for a user's metric. */
#include <math.h>
#include <string.h>

#include "task/classify/classify.h"
#include "task/findings.h"

typedef struct {
    const Classify *classify;
    Split split;
    Outputs outputs;
    size_t classes;
    float *spread; /* of the row that was judged last, like the next */
    double *values;
    ClassTally *tallies;
    LabelScore *scores;
} Inquiry;

static const float *logits_of(const Inquiry *inquiry, size_t row) {
    return inquiry->outputs.values + row * inquiry->classes;
}

static Verdict judge(Inquiry *inquiry, size_t row) {
    const Classify *classify = inquiry->classify;
    classify_spread_label(classify, classify_row(classify, inquiry->split, row)->label,
                          inquiry->spread);
    size_t gold = 0;
    for (size_t id = 1; id <= inquiry->classes; id++) {
        gold = inquiry->spread[id] > inquiry->spread[gold] ? id : gold;
    }
    size_t best = classify_interpret(classify, logits_of(inquiry, row), inquiry->values);
    return (Verdict){(int32_t)gold, (int32_t)best};
}

static bool is_gold(const Inquiry *inquiry, Verdict verdict, size_t id) {
    return inquiry->classify->problem == PROBLEM_MULTI ? inquiry->spread[id] >= 0.5F
                                                       : (size_t)verdict.gold == id;
}

static bool is_predicted(const Inquiry *inquiry, Verdict verdict, size_t row, size_t id) {
    return inquiry->classify->problem == PROBLEM_MULTI ? logits_of(inquiry, row)[id] > 0
                                                       : (size_t)verdict.predicted == id;
}

static void tally_row(Inquiry *inquiry, Verdict verdict, size_t row) {
    for (size_t id = 0; id < inquiry->classes; id++) {
        bool gold = is_gold(inquiry, verdict, id);
        bool predicted = is_predicted(inquiry, verdict, row, id);
        inquiry->tallies[id].right += gold && predicted;
        inquiry->tallies[id].gold += gold;
        inquiry->tallies[id].predicted += predicted;
    }
}

static bool score_labels(Inquiry *inquiry, json_t *findings, Error *error) {
    for (size_t id = 0; id < inquiry->classes; id++) {
        ClassTally tally = inquiry->tallies[id];
        inquiry->scores[id] = (LabelScore){classify_class_name(inquiry->classify, id),
                                           classes_retrieval(tally), (size_t)tally.gold};
    }
    return findings_set_labels(findings, inquiry->scores, inquiry->classes, error);
}

static void spell_verdict(Inquiry *inquiry, size_t row, Bytes *expected, Bytes *predicted) {
    Verdict verdict = judge(inquiry, row);
    if (inquiry->classify->problem == PROBLEM_REGRESSION) {
        bytes_printf(expected, "%g", inquiry->spread[0]);
        bytes_printf(predicted, "%g", inquiry->values[0]);
        return;
    }
    for (size_t id = 0; id < inquiry->classes; id++) {
        const char *name = classify_class_name(inquiry->classify, id);
        if (is_gold(inquiry, verdict, id)) {
            bytes_printf(expected, "%s%s", expected->size ? ", " : "", name);
        }
        if (is_predicted(inquiry, verdict, row, id)) {
            bytes_printf(predicted, "%s%s", predicted->size ? ", " : "", name);
        }
    }
}

static bool add_mistake(Inquiry *inquiry, Ranked ranked, json_t *findings, Error *error) {
    const TextRow *row = classify_row(inquiry->classify, inquiry->split, ranked.index);
    Bytes text = {0};
    Bytes expected = {0};
    Bytes predicted = {0};
    spell_verdict(inquiry, ranked.index, &expected, &predicted);
    if (row->text) {
        bytes_printf(&text, "%s%s%s", json_string_value(row->text), row->pair ? " | " : "",
                     row->pair ? json_string_value(row->pair) : "");
    }
    Example tokens = framed_example(&row->tokens);
    bool ok = row->text || tokens_spell(&inquiry->classify->task, tokens, &text, error);
    Mistake mistake = {row->place.line, bytes_text(&text), bytes_text(&expected),
                       bytes_text(&predicted), ranked.loss};
    ok = ok && (!(text.failed || expected.failed || predicted.failed) || FAIL_MEMORY(error)) &&
         findings_add_mistake(findings, mistake, error);
    bytes_free(&text);
    bytes_free(&expected);
    bytes_free(&predicted);
    return ok;
}

static bool inquire(Inquiry *inquiry, Verdict *verdicts, json_t *findings, Error *error) {
    const Classify *classify = inquiry->classify;
    Ranking worst = {0};
    size_t count = 0;
    for (size_t row = 0; row < inquiry->outputs.count; row++) {
        if (classify_row(classify, inquiry->split, row)->label) {
            verdicts[count] = judge(inquiry, row);
            tally_row(inquiry, verdicts[count++], row);
        }
        if (examples_at(&classify->examples[inquiry->split], row).targets->weight > 0) {
            ranking_offer(&worst, row, inquiry->outputs.losses[row]);
        }
    }
    bool has_classes = count > 0 && classify->problem != PROBLEM_REGRESSION;
    bool ok = !has_classes || score_labels(inquiry, findings, error);
    if (ok && has_classes && classify->problem != PROBLEM_MULTI) {
        const json_t *classes = classify->task.setup.model->labels;
        ok = findings_set_confusion(findings, classes, verdicts, count, error);
    }
    for (size_t i = 0; ok && i < worst.count; i++) {
        ok = add_mistake(inquiry, worst.at[i], findings, error);
    }
    return ok;
}

bool classify_examine(const Task *task, Split split, Outputs outputs, json_t *findings,
                      Error *error) {
    size_t classes = task->output_width;
    Arena arena = {0};
    Inquiry inquiry = {(const Classify *)task,
                       split,
                       outputs,
                       classes,
                       arena_alloc(&arena, classes + 1, sizeof(float)),
                       arena_alloc(&arena, classes, sizeof(double)),
                       arena_alloc(&arena, classes, sizeof(ClassTally)),
                       arena_alloc(&arena, classes, sizeof(LabelScore))};
    Verdict *verdicts = arena_alloc(&arena, outputs.count + 1, sizeof *verdicts);
    bool ok = inquiry.spread && inquiry.values && inquiry.tallies && inquiry.scores && verdicts
                  ? inquire(&inquiry, verdicts, findings, error)
                  : FAIL_MEMORY(error);
    arena_free(&arena);
    return ok;
}

static bool lay_out_classes(const Examples *examples, HostArray *array, Error *error) {
    size_t rows = examples_count(examples);
    int32_t *ids = host_array_pad(array, DTYPE_I32, DIMS((int64_t)rows), error);
    for (size_t row = 0; ids && row < rows; row++) {
        int32_t label = examples_at(examples, row).targets->label;
        ids[row] = label == NO_LABEL ? IGNORE_INDEX : label;
    }
    return ids != NULL;
}

/* From the rows, as the examples' values are smoothed and weighted. */
static bool lay_out_values(const Classify *classify, Split split, HostArray *array, Error *error) {
    size_t rows = classify_count(classify, split);
    size_t classes = classify->task.output_width;
    bool is_regression = classify->problem == PROBLEM_REGRESSION;
    Dims dims = is_regression ? DIMS((int64_t)rows) : DIMS((int64_t)rows, (int64_t)classes);
    Arena arena = {0};
    float *spread = arena_alloc(&arena, classes + 1, sizeof *spread);
    float *values =
        spread || FAIL_MEMORY(error) ? host_array_pad(array, DTYPE_F32, dims, error) : NULL;
    for (size_t row = 0; values && row < rows; row++) {
        const json_t *label = classify_row(classify, split, row)->label;
        if (label) {
            classify_spread_label(classify, label, spread);
            memcpy(values + row * classes, spread, classes * sizeof *spread);
        } else if (is_regression) {
            values[row] = NAN;
        }
    }
    arena_free(&arena);
    return values != NULL;
}

bool classify_lay_out(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                      Error *error) {
    const Classify *classify = (const Classify *)task;
    Dims dims = DIMS((int64_t)outputs.count, (int64_t)task->output_width);
    float *logits = host_array_pad(&arrays->predictions, DTYPE_F32, dims, error);
    if (!logits) {
        return false;
    }
    memcpy(logits, outputs.values, shape_bytes(arrays->predictions.shape));
    return classify->problem == PROBLEM_SINGLE
               ? lay_out_classes(&classify->examples[split], &arrays->label_ids, error)
               : lay_out_values(classify, split, &arrays->label_ids, error);
}
