/* Shows each row as it is read and, with a model, the tokens that it becomes. */
#include "task/task.h"

typedef struct {
    Task *task;
    Encoding encoding;
    FILE *out;
    size_t room;    /* for more lines */
    size_t skipped; /* rows that show as none */
} Inspection;

static json_t *labels_of(Example example) {
    json_t *labels = example.target_count > 0 ? json_array() : NULL;
    for (size_t i = 0; i < example.target_count; i++) {
        json_array_append_new(labels, json_integer(example.targets[i].label));
    }
    return labels;
}

static bool add_examples(Inspection *inspection, const Row *row, json_t *shown, Error *error) {
    Task *task = inspection->task;
    Examples *examples = inspection->encoding.examples;
    examples_clear(examples);
    if (!task->kind->encode(task, row, &inspection->encoding, error)) {
        return row_fail(row, error);
    }
    json_t *windows = json_array();
    for (size_t i = 0; i < examples_count(examples); i++) {
        Example example = examples_at(examples, i);
        json_array_append_new(windows, tokens_as_json(example.tokens, example.length));
    }
    json_t *ids =
        json_pack("{s:O, s:O*, s:o*}", INPUT_IDS, json_array_get(windows, 0), "windows",
                  examples_count(examples) > 1 ? windows : NULL, "labels",
                  task->kind->head == HEAD_SEQ2SEQ ? labels_of(examples_at(examples, 0)) : NULL);
    json_decref(windows);
    return json_object_update_new(shown, ids) == 0 || FAIL_MEMORY(error);
}

static bool show_row(Inspection *inspection, const Row *row, Error *error) {
    Task *task = inspection->task;
    Split split = inspection->encoding.split;
    json_t *shown = json_pack("{s:I}", "line", (json_int_t)row->line);
    json_t *lines = json_pack("[o]", shown);
    bool ok = lines || FAIL_MEMORY(error);
    for (size_t i = 0; ok && task->kind->roles[i].key; i++) {
        if (row->cells[i] && task->kind->roles[i].shown) {
            json_object_set(shown, task->kind->roles[i].shown, row->cells[i]);
        }
    }
    if (ok && row->file->has_weights) {
        json_object_set_new(shown, "weight", json_real(row->weight));
    }
    if (ok && task->setup.tokenizer && !task->is_on_disk[split]) {
        ok = add_examples(inspection, row, shown, error);
    } else if (ok && row->tokens) {
        Example given = framed_example(&row->tokens->framed);
        json_object_set_new(shown, INPUT_IDS, tokens_as_json(given.tokens, given.length));
    }
    ok = ok && (!task->kind->show || task->kind->show(task, split, row, lines, error));
    inspection->skipped += json_array_size(lines) == 0;
    for (size_t i = 0; ok && i < json_array_size(lines) && inspection->room > 0; i++) {
        ok = json_write_line(inspection->out, json_array_get(lines, i), error);
        inspection->room--;
    }
    json_decref(lines);
    return ok;
}

/* Rows that stay on disk pass one at a time. With a model, they were reported as they were cached.
 */
static bool show_stream(Inspection *inspection, const char *files, Error *error) {
    Task *task = inspection->task;
    RowReader reader = {task, inspection->encoding.split, files,
                        task->setup.tokenizer ? (Listener){0} : task->setup.listener,
                        .reader = NULL};
    ReadResult result = READ_RECORD;
    for (Row row; result == READ_RECORD && inspection->room > 0;) {
        result = row_reader_next(&reader, &row, error);
        if (result == READ_RECORD) {
            result = show_row(inspection, &row, error) ? READ_RECORD : READ_FAILED;
            row_free(&row);
        }
    }
    if (!task->setup.tokenizer && inspection->skipped > 0) {
        event_note(task->setup.listener, "%s: skipped %zu blank row%s", files, inspection->skipped,
                   inspection->skipped == 1 ? "" : "s");
    }
    bool has_rows = reader.file != NULL;
    row_reader_close(&reader);
    return result != READ_FAILED &&
           (has_rows || FAIL_INPUT(error, "%s: the file has no examples", files));
}

bool task_inspect(Task *task, Split split, FILE *out, Error *error) {
    const TaskKind *kind = task->kind;
    SplitInfo info = split_info(task->setup.options, split);
    Inspection inspection = {.task = task, .out = out, .room = info.limit};
    inspection.encoding = (Encoding){.split = split, .examples = &task->examples[split]};
    task->is_inspected = true;
    bool is_whole = split == SPLIT_TRAIN && task_label_role(task) < MOST_ROLES;
    bool ok = (!kind->prepare || kind->prepare(task, error)) &&
              task_read(task, split, is_whole ? SIZE_MAX : info.limit, error) &&
              (!kind->settle || kind->settle(task, error)) &&
              (!task->is_on_disk[split] || show_stream(&inspection, info.file, error));
    for (size_t i = 0; ok && inspection.room > 0 && i < rows_count(&task->rows[split]); i++) {
        ok = show_row(&inspection, rows_at(&task->rows[split], i), error);
    }
    if (ok) {
        labels_warn_of_spellings(task);
    }
    bytes_free(&inspection.encoding.framed.tokens);
    bytes_free(&inspection.encoding.targets);
    return ok;
}
