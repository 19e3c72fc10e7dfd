/* Writes predictions.jsonl and the file of Transformers' script, one row at a time. */
#include "task/task.h"

size_t task_row_targets(const Task *task, Split split, size_t index) {
    const Examples *examples = &task->examples[split];
    const Row *row = rows_at(&task->rows[split], index);
    size_t end = index + 1 == rows_count(&task->rows[split])
                     ? examples_target_count(examples)
                     : examples_at(examples, row[1].first_example).first_target;
    return end - examples_at(examples, row->first_example).first_target;
}

RowOutputs task_row_outputs(const Task *task, Split split, Outputs outputs, size_t index) {
    const Row *row = rows_at(&task->rows[split], index);
    RowOutputs own = {.row = row,
                      .example = examples_at(&task->examples[split], row->first_example)};
    size_t first = own.example.first_target;
    if (outputs.count > 0) {
        own.count = task_row_targets(task, split, index);
        own.targets = own.example.targets;
        own.values = outputs.values + first * task->output_width;
        own.losses = outputs.losses ? outputs.losses + first : NULL;
    }
    if (outputs.generated) {
        own.generated = examples_at(outputs.generated, row->first_example);
        own.further = outputs.further;
    }
    return own;
}

json_t *task_prediction_files(const TaskKind *kind, const Options *options) {
    json_t *names = json_pack("[s, s*]", "predictions.jsonl", kind->script_file);
    if (kind->name_prediction_files) {
        kind->name_prediction_files(options, names);
    }
    return names;
}

/* `script` may be NULL. */
static bool write_rows(const Task *task, Split split, Outputs outputs, FILE *lines, FILE *script,
                       Error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < rows_count(&task->rows[split]); i++) {
        RowOutputs own = task_row_outputs(task, split, outputs, i);
        json_t *prediction = task->kind->predict(task, own, error);
        json_t *line =
            own.row->id ? json_pack("{s:O}", own.row->file->id_key, own.row->id) : json_object();
        if (split == SPLIT_EVAL) {
            json_object_set_new(line, "fold", json_integer((json_int_t)own.row->fold));
        }
        ok = prediction && (json_object_update(line, prediction) == 0 || FAIL_MEMORY(error)) &&
             json_write_line(lines, line, error) &&
             (!script || task->kind->write_script_line(task, i, own, prediction, script, error));
        json_decref(prediction);
        json_decref(line);
    }
    return ok;
}

bool task_print_predictions(const Task *task, Split split, Outputs outputs, FILE *out,
                            Error *error) {
    return write_rows(task, split, outputs, out, NULL, error);
}

bool task_write_predictions(const Task *task, Outputs outputs, const char *folder, Error *error) {
    json_t *names = task_prediction_files(task->kind, task->setup.options);
    AtomicFile files[2] = {0};
    size_t open = 0;
    bool ok = true;
    while (ok && open < (task->kind->write_script_line ? 2U : 1U)) {
        const char *name = json_string_at(names, open);
        ok = (name || FAIL_MEMORY(error)) && atomic_file_open_in(&files[open], folder, name, error);
        open += ok;
    }
    json_decref(names);
    ok = ok && write_rows(task, SPLIT_PREDICT, outputs, files[0].stream, files[1].stream, error) &&
         (!task->kind->finish_predictions ||
          task->kind->finish_predictions(task, outputs, folder, error)) &&
         (!task->kind->write_split_files ||
          task->kind->write_split_files(task, SPLIT_PREDICT, outputs, folder, error));
    while (open > 0) { /* predictions.jsonl comes last, so that it vouches for the others */
        ok = atomic_file_finish(&files[--open], ok, error);
    }
    return ok;
}
