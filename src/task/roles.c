#include "task/roles.h"

#include "task/cells.h"
#include "task/task.h"

size_t roles_count(const ColumnRole *roles) {
    size_t count = 0;
    while (roles[count].key) {
        count++;
    }
    return count;
}

size_t columns_count(const json_t *columns, const char *key) {
    const json_t *names = json_object_get(columns, key);
    return json_is_string(names) ? 1 : json_array_size(names);
}

const char *columns_name(const json_t *columns, const char *key, size_t index) {
    const json_t *names = json_object_get(columns, key);
    return json_string_value(json_is_string(names) && index == 0 ? names
                                                                 : json_array_get(names, index));
}

bool columns_read_text(const CellSource *source, json_t **cell, Error *error) {
    const json_t *columns = source->columns;
    const char *delimiter = json_string_value(json_object_get(columns, COLUMNS_DELIMITER));
    const char *template = source->key == source->task->kind->roles[ROLE_INPUT].key
                               ? json_string_value(json_object_get(columns, COLUMNS_TEMPLATE))
                               : NULL;
    size_t count = columns_count(columns, source->key);
    json_t *only = count == 1 && !template ? cell_named(source->record, source->name) : NULL;
    if (count == 0 || json_is_string(only)) {
        *cell = json_incref(only);
        return true;
    }
    Bytes text = {0};
    bool ok = !template || template_fill(template, source->record, &text, error);
    for (size_t i = 0; ok && !template && i < count; i++) {
        bytes_printf(&text, "%s", i == 0 ? "" : delimiter ? delimiter : " ");
        ok = cell_append_text(source->record, columns_name(columns, source->key, i), &text, error);
    }
    *cell = json_take_text(&text, ok, error);
    return *cell != NULL;
}
