/* predictions.jsonl, and the table that Transformers' scripts write. */
#include <stdlib.h>

#include "base/json.h"
#include "data/read/table_writer.h"
#include "task/classify/submission.h"

/* The row's id, its "label" and, unless that is a number, its "scores". */
static json_t *predict_row(const Classify *classify, size_t index, const float *logits,
                           double *values) {
    size_t best = classify_interpret(classify, logits, values);
    bool has_classes = classify->problem != PROBLEM_REGRESSION;
    bool is_multi = classify->problem == PROBLEM_MULTI;
    json_t *label = is_multi      ? json_array()
                    : has_classes ? json_string(classify_class_name(classify, best))
                                  : json_real_or_null(values[0]);
    json_t *scores = has_classes ? json_object() : NULL;
    int failures = 0;
    for (size_t id = 0; has_classes && id < classify->task.output_width; id++) {
        failures += json_object_set_new(scores, classify_class_name(classify, id),
                                        json_real_or_null(values[id])) != 0;
        failures +=
            is_multi && logits[id] > 0 &&
            json_array_append_new(label, json_string(classify_class_name(classify, id))) != 0;
    }
    json_t *row = json_copy(classify_row(classify, SPLIT_PREDICT, index)->id);
    if (json_object_update_new(row, json_pack("{s:o, s:o*}", "label", label, "scores", scores)) !=
            0 ||
        failures > 0) {
        json_decref(row);
        return NULL;
    }
    return row;
}

static bool write_lines(const json_t *predictions, const char *folder, Error *error) {
    AtomicFile file;
    if (!atomic_file_open_in(&file, folder, "predictions.jsonl", error)) {
        return false;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(predictions); i++) {
        ok = json_write_line(file.stream, json_array_get(predictions, i), error);
    }
    return atomic_file_finish(&file, ok, error);
}

/* As Python prints it. */
static void spell_label(const json_t *label, Bytes *text) {
    if (!json_is_array(label)) {
        json_is_string(label) ? bytes_printf(text, "%s", json_string_value(label))
                              : bytes_printf(text, "%.3f", json_number_value(label));
        return;
    }
    bytes_printf(text, "[");
    for (size_t i = 0; i < json_array_size(label); i++) {
        bytes_printf(text, "%s'%s'", i ? ", " : "", json_string_value(json_array_get(label, i)));
    }
    bytes_printf(text, "]");
}

void classify_name_prediction_files(const Options *options, json_t *names) {
    const char *glue_task = options->task_name ? options->task_name : "None";
    json_array_append_new(names, classify_is_glue(options)
                                     ? json_sprintf("predict_results_%s.txt", glue_task)
                                     : json_string("predict_results.txt"));
    if (options->sample_submission) {
        json_array_append_new(names, json_string("submission.csv"));
    }
}

static bool write_table(const Task *task, const json_t *predictions, const char *folder,
                        Error *error) {
    json_t *names = task_prediction_files(task->kind, task->setup.options);
    AtomicFile file;
    bool is_open =
        atomic_file_open_in(&file, folder, json_string_value(json_array_get(names, 1)), error);
    json_decref(names);
    if (!is_open) {
        return false;
    }
    fputs("index\tprediction\n", file.stream);
    Bytes label = {0};
    for (size_t i = 0; i < json_array_size(predictions); i++) {
        char index[24];
        snprintf(index, sizeof index, "%zu", i);
        bytes_truncate(&label, 0);
        spell_label(json_object_get(json_array_get(predictions, i), "label"), &label);
        table_write_row(file.stream, (const char *[]){index, bytes_text(&label)}, 2, '\t');
    }
    bool ok = !label.failed || FAIL_MEMORY(error);
    bytes_free(&label);
    return atomic_file_finish(&file, ok, error);
}

bool classify_write_predictions(const Task *task, Outputs outputs, const char *folder,
                                Error *error) {
    const Classify *classify = (const Classify *)task;
    double *values = calloc(task->output_width, sizeof *values);
    json_t *predictions = json_array();
    bool ok = values != NULL;
    for (size_t i = 0; ok && i < classify_count(classify, SPLIT_PREDICT); i++) {
        ok = json_array_append_new(
                 predictions,
                 predict_row(classify, i, outputs.values + i * task->output_width, values)) == 0;
    }
    ok = (ok || FAIL_MEMORY(error)) && write_lines(predictions, folder, error) &&
         write_table(task, predictions, folder, error) &&
         (!classify->submission ||
          submission_write(classify->submission, classify, predictions, folder, error));
    json_decref(predictions);
    free(values);
    return ok;
}
