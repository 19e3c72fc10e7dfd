#include "task/tasks.h"

#include <stdlib.h>
#include <string.h>

json_t *inspect_rows(const TaskKind *kind, const char *const *flags, Bytes *notes, Error *error) {
    Options *options = options_new();
    int count = 0;
    while (flags[count]) {
        count++;
    }
    assert_ok(options && options_parse(options, count, flags, error) &&
                  options_check(options, kind->name, (Listener){0}, error),
              *error);
    Split split = options->train_file ? SPLIT_TRAIN : SPLIT_PREDICT;
    TaskSetup setup = {.options = options, .listener = recording_listener(notes)};
    setup.wanted[split] = true;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    Task *task = task_new(kind, setup, error);
    require(out && task);
    json_t *rows = task_inspect(task, split, out, error) ? json_array() : NULL;
    require(fclose(out) == 0 && (rows || error->kind == ERROR_INPUT));
    for (const char *line = text; rows && *line; line += strcspn(line, "\n") + 1) {
        require(json_array_append_new(rows, json_loadb(line, strcspn(line, "\n"), 0, NULL)) == 0);
    }
    free(text);
    task_free(task);
    options_free(options);
    return rows;
}

void check_json(const json_t *value, const char *expected) {
    char *text = strdup(expected);
    require(text);
    for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    json_t *wanted = json_loads(text, JSON_DECODE_ANY, NULL);
    if (!json_equal(value, wanted)) {
        fail_test(__FILE__, __LINE__, "%s is not %s", json_dumps(value, JSON_ENCODE_ANY), text);
    }
    json_decref(wanted);
    free(text);
}
