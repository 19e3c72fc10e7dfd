/* A row of predictions.jsonl, and of the table that Transformers' scripts write. */
#include <stdlib.h>
#include <string.h>

#include "data/read/table_writer.h"
#include "task/classify/classify.h"

/* Each of these gives a new value, or NULL when memory runs out. */
static json_t *unless_failed(json_t *value, int failures) {
    if (failures > 0) {
        json_decref(value);
    }
    return failures > 0 ? NULL : value;
}

/* Each class's probability, or each target's value. */
static json_t *by_name(const Classify *classify, const float *logits) {
    json_t *values = json_object();
    double normalizer = classify_normalizer(classify, logits);
    int failures = 0;
    for (size_t id = 0; id < classify->task.output_width; id++) {
        double value = classify_probability(classify, logits[id], normalizer);
        failures += json_object_set_new(values, classify_class_name(classify, id),
                                        json_real_or_null(value)) != 0;
    }
    return unless_failed(values, failures);
}

static json_t *label_of(const Classify *classify, const float *logits) {
    const Task *task = &classify->task;
    if (classify->problem == PROBLEM_REGRESSION) {
        return task->output_width > 1 ? by_name(classify, logits) : json_real_or_null(logits[0]);
    }
    if (classify->problem != PROBLEM_MULTI) {
        return json_incref(
            json_array_get(task->classes, classify_best(logits, task->output_width)));
    }
    json_t *names = json_array();
    int failures = 0;
    for (size_t id = 0; id < task->output_width; id++) {
        failures +=
            logits[id] > 0 && json_array_append(names, json_array_get(task->classes, id)) != 0;
    }
    return unless_failed(names, failures);
}

static json_t *logits_of(const Classify *classify, const float *logits) {
    json_t *list = json_array();
    int failures = 0;
    for (size_t id = classify->has_one_logit; id < classify->task.output_width; id++) {
        failures += json_array_append_new(list, json_real_or_null(logits[id])) != 0;
    }
    return unless_failed(list, failures);
}

json_t *classify_predict(const Task *task, RowOutputs outputs, Error *error) {
    const Classify *classify = (const Classify *)task;
    const float *logits = outputs.values;
    json_t *prediction = json_pack("{s:o}", "label", label_of(classify, logits));
    int failures = classify->problem != PROBLEM_REGRESSION &&
                   json_object_set_new(prediction, "scores", by_name(classify, logits)) != 0;
    failures += task->setup.options->output_logits &&
                json_object_set_new(prediction, "logits", logits_of(classify, logits)) != 0;
    return json_checked(unless_failed(prediction, failures), error);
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
    const json_t *label = json_object_get(prediction, "label");
    Bytes text = {0};
    for (size_t i = 0; i < json_array_size(label); i++) {
        bytes_printf(&text, "%s'%s'", i ? ", " : "[", json_string_at(label, i));
    }
    for (size_t i = 0; json_is_object(label) && i < task->output_width; i++) {
        bytes_printf(&text, "%s%.3f", i ? ", " : "[", outputs.values[i]);
    }
    if (json_is_array(label) || json_is_object(label)) {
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
