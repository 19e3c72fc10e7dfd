#include "run/fold_results.h"

#include "base/json.h"
#include "checkpoint/result_files.h"
#include "run/model_list.h"
#include "task/folds.h"

static bool read_fold(SplitOutputs *outputs, const Task *task, Split split, size_t fold,
                      size_t count, Error *error) {
    Path folder;
    return model_list_fold_folder(&folder, task->setup.options->output_dir, fold, error) &&
           split_outputs_read(outputs, task, split, count, folder.text, error);
}

/* Each row gets the outputs of its own fold. */
static bool gather(SplitOutputs *all, const Task *task, Error *error) {
    const Rows *rows = &task->rows[SPLIT_EVAL];
    SplitOutputs folds[MOST_FOLDS] = {0};
    size_t counts[MOST_FOLDS] = {0};
    size_t taken[MOST_FOLDS] = {0};
    for (size_t i = 0; i < rows_count(rows); i++) {
        counts[rows_at(rows, i)->fold] += task_row_targets(task, SPLIT_EVAL, i);
    }
    bool ok = true;
    for (size_t fold = 0; ok && fold < task->fold_count; fold++) {
        ok = read_fold(&folds[fold], task, SPLIT_EVAL, fold, counts[fold], error);
        all->weight += folds[fold].weight;
        all->seconds += folds[fold].seconds;
        all->micro_steps += folds[fold].micro_steps;
    }
    for (size_t i = 0; ok && i < rows_count(rows); i++) {
        size_t fold = rows_at(rows, i)->fold;
        size_t size = task_row_targets(task, SPLIT_EVAL, i) * sizeof(float);
        bytes_append(&all->values, folds[fold].values.data + taken[fold] * task->output_width,
                     size * task->output_width);
        bytes_append(&all->losses, folds[fold].losses.data + taken[fold], size);
        taken[fold] += size;
    }
    for (size_t fold = 0; fold < task->fold_count; fold++) {
        split_outputs_free(&folds[fold]);
    }
    return ok && (!(all->values.failed || all->losses.failed) || FAIL_MEMORY(error));
}

static bool average(SplitOutputs *mean, const Task *task, Error *error) {
    size_t count = examples_target_count(&task->examples[SPLIT_PREDICT]);
    bool ok = true;
    for (size_t fold = 0; ok && fold < task->fold_count; fold++) {
        SplitOutputs own = {0};
        ok = read_fold(&own, task, SPLIT_PREDICT, fold, count, error);
        if (ok) {
            split_outputs_average(mean, &own, task);
        }
        split_outputs_free(&own);
    }
    return ok;
}

static bool write_out_of_fold(const Evaluator *evaluator, Error *error) {
    const Task *task = evaluator->task;
    Outputs outputs = split_outputs_view(&evaluator->newest, task, SPLIT_EVAL);
    AtomicFile file;
    return atomic_file_open_in(&file, task->setup.options->output_dir, OUT_OF_FOLD_FILE, error) &&
           atomic_file_finish(
               &file, task_print_predictions(task, SPLIT_EVAL, outputs, file.stream, error), error);
}

static bool write_split(OutputDir *output, Evaluator *evaluator, Split split, json_t *results,
                        Error *error) {
    const Task *task = evaluator->task;
    const char *folder = task->setup.options->output_dir;
    split_outputs_free(&evaluator->newest);
    if (!(split == SPLIT_EVAL ? gather : average)(&evaluator->newest, task, error)) {
        return false;
    }
    evaluator->seconds += evaluator->newest.seconds;
    bool ok = output_dir_begin(output, split, error) &&
              (split != SPLIT_EVAL || write_out_of_fold(evaluator, error)) &&
              evaluator_add_results(evaluator, split, folder, results, error);
    ok = output_dir_end(output, split, NULL, ok, error);
    if (ok) {
        event_note(task->setup.listener, "Wrote %s to %s/%s",
                   split == SPLIT_EVAL ? "the out-of-fold predictions"
                                       : "the mean of the folds' predictions",
                   folder, split == SPLIT_EVAL ? OUT_OF_FOLD_FILE : "predictions.jsonl");
    }
    return ok;
}

static bool write_training(OutputDir *output, const json_t *each, json_t *results, Error *error) {
    const Task *task = output->task;
    const char *folder = task->setup.options->output_dir;
    if (manifest_is_intact(&output->manifest, FOLDS_FILE)) {
        results_read(folder, split_name(SPLIT_TRAIN), results);
        return true;
    }
    double loss = 0;
    double seconds = 0;
    for (size_t fold = 0; fold < task->fold_count; fold++) {
        loss += json_number_value(json_object_get(json_array_get(each, fold), "train_loss"));
        seconds += json_number_value(json_object_get(json_array_get(each, fold), "train_runtime"));
    }
    json_t *values =
        json_checked(json_pack("{s:f, s:f}", "train_loss", loss / (double)task->fold_count,
                               "train_runtime", seconds),
                     error);
    bool ok =
        values && output_dir_begin(output, SPLIT_TRAIN, error) &&
        results_add((SplitResults){split_name(SPLIT_TRAIN), task->samples[SPLIT_EVAL], 0, values},
                    results, folder, error) &&
        model_list_write_folds(folder, task->fold_count, error);
    json_decref(values);
    return output_dir_end(output, SPLIT_TRAIN, NULL, ok, error);
}

bool fold_results_write(OutputDir *output, Evaluator *evaluator, const json_t *each,
                        json_t *results, Error *error) {
    return write_training(output, each, results, error) &&
           write_split(output, evaluator, SPLIT_EVAL, results, error) &&
           (!evaluator->task->setup.wanted[SPLIT_PREDICT] ||
            write_split(output, evaluator, SPLIT_PREDICT, results, error));
}
