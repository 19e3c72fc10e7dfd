/* A cell as a printed list and as a --text_template. */
#include <string.h>

#include "fuzz/fuzz.h"
#include "task/cells.h"

static bool check_list(json_t *cell) {
    json_t *list = cell_list(cell);
    FUZZ_CHECK(!list || json_is_array(list));
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        FUZZ_CHECK(!json_is_string(item) ||
                   strlen(json_string_value(item)) == json_string_length(item));
    }
    json_decref(list);
    return list != NULL;
}

/* With a mark in each of its columns, a filled template has at least as many marks as columns. */
static bool check_template(const char *template) {
    Error error;
    json_t *names = template_columns(template, &error);
    if (!names) {
        return fuzz_refused(&error, "--text_template");
    }
    Record record = {.path = "fuzz", .fields = json_object()};
    for (size_t i = 0; i < json_array_size(names); i++) {
        json_object_set_new(record.fields, json_string_value(json_array_get(names, i)),
                            json_string("@"));
    }
    Bytes text = {0};
    FUZZ_CHECK(template_fill(template, &record, &text, &error));
    size_t marks = 0;
    for (size_t i = 0; i < text.size; i++) {
        marks += text.data[i] == '@';
    }
    FUZZ_CHECK(marks >= json_array_size(names));
    bytes_free(&text);
    json_decref(record.fields);
    json_decref(names);
    return true;
}

static bool run(Text input) {
    json_t *cell = json_stringn(input.data ? input.data : "",
                                strnlen(input.data ? input.data : "", input.size));
    bool is_list = cell && check_list(cell);
    bool is_template = cell && check_template(json_string_value(cell));
    json_decref(cell);
    return is_list || is_template;
}

const FuzzTarget FUZZ_TARGET = {"cells", run, NULL};
