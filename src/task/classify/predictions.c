/* A row of predictions.jsonl, and of the table that Transformers' scripts write. */
#include <stdlib.h>
#include <string.h>

#include "data/read/table_writer.h"
#include "task/classify/classify.h"

/* The row's "label" and, unless that is a number, its "scores". */
json_t *classify_predict(const Task *task, RowOutputs outputs, Error *error) {
    const Classify *classify = (const Classify *)task;
    const float *logits = outputs.values;
    bool has_classes = classify->problem != PROBLEM_REGRESSION;
    bool is_multi = classify->problem == PROBLEM_MULTI;
    json_t *label =
        is_multi ? json_array()
        : has_classes
            ? json_incref(json_array_get(task->classes, classify_best(logits, task->output_width)))
            : json_real_or_null(logits[0]);
    json_t *scores = has_classes ? json_object() : NULL;
    double normalizer = classify_normalizer(classify, logits);
    int failures = 0;
    for (size_t id = 0; has_classes && id < task->output_width; id++) {
        failures += json_object_set_new(scores, classify_class_name(classify, id),
                                        json_real_or_null(classify_probability(classify, logits[id],
                                                                               normalizer))) != 0;
        failures += is_multi && logits[id] > 0 &&
                    json_array_append(label, json_array_get(task->classes, id)) != 0;
    }
    json_t *prediction =
        failures == 0 ? json_pack("{s:O, s:O*}", "label", label, "scores", scores) : NULL;
    json_decref(label);
    json_decref(scores);
    return json_checked(prediction, error);
}

void classify_name_prediction_files(const Options *options, json_t *names) {
    json_array_append_new(names,
                          classify_is_glue(options)
                              ? json_sprintf("predict_results_%s.txt",
                                             options->task_name ? options->task_name : "None")
                              : json_string("predict_results.txt"));
    if (options->sample_submission) {
        json_array_append_new(names, json_string("submission.csv"));
    }
}

void classify_append_as_text(Bytes *cell, const char *name) {
    char *end = NULL;
    (void)strtod(name, &end);
    bool is_formula = name[0] && strchr("=+-@\t\r", name[0]) && name[strspn(name, "+-")] && *end;
    bytes_printf(cell, "%s%s", is_formula ? "'" : "", name);
}

/* A label is as Python prints it. */
bool classify_write_script_line(const Task *task, size_t index, RowOutputs outputs,
                                const json_t *prediction, FILE *out, Error *error) {
    (void)task, (void)outputs;
    const json_t *label = json_object_get(prediction, "label");
    Bytes text = {0};
    for (size_t i = 0; i < json_array_size(label); i++) {
        bytes_printf(&text, "%s'%s'", i ? ", " : "[", json_string_at(label, i));
    }
    if (json_is_array(label)) {
        bytes_printf(&text, "%s]", text.size ? "" : "[");
    } else if (json_is_string(label)) {
        classify_append_as_text(&text, json_string_value(label));
    } else {
        bytes_printf(&text, "%.3f", json_number_value(label));
    }
    json_t *cells =
        json_pack("[o, o]", json_sprintf("%zu", index), json_take_text(&text, true, error));
    bool ok = cells || FAIL_MEMORY(error);
    fputs(index == 0 ? "index\tprediction\n" : "", out);
    table_write_row(out, cells, '\t');
    json_decref(cells);
    return ok;
}
