/* Flags as a checkpoint or a report keeps them. Defaults are left out, so that a new flag breaks no
 * old checkpoint. */
#include <string.h>

#include "base/strings.h"
#include "options/row.h"

static OptionRole role_of(const OptionRow *row) {
    if (row->role != ROLE_OF_GROUP) {
        return row->role;
    }
    bool trains = row->group == GROUP_LORA || row->group == GROUP_DATA ||
                  row->group == GROUP_BATCHES || row->group == GROUP_OPTIMIZER;
    return row->type == OPTION_PATH         ? ROLE_NONE
           : trains                         ? ROLE_TRAINING
           : row->group == GROUP_GENERATION ? ROLE_SCORING
                                            : ROLE_NONE;
}

static json_t *value_of(const Options *options, const OptionRow *row) {
    const void *field = (const char *)options + row->offset;
    switch (row->type) {
    case OPTION_BOOL:
        return json_boolean(*(const bool *)field);
    case OPTION_INTEGER:
    case OPTION_SIZE:
        return json_integer(*(const int64_t *)field);
    case OPTION_REAL:
    case OPTION_DURATION:
        return json_real(*(const double *)field);
    default:
        return json_string(option_text(options, row));
    }
}

static void record_if_set(json_t *record, const Options *options, size_t index) {
    const OptionRow *row = &OPTION_ROWS[index];
    /* A flag whose default is to be decided can be given as false. */
    if (!option_is_neutral(options, row) ||
        (row->type == OPTION_BOOL && !row->fallback && options->given[index])) {
        json_object_set_new(record, row->name, value_of(options, row));
    }
}

json_t *options_record(const Options *options, OptionRole role) {
    json_t *record = json_object();
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        if (role_of(&OPTION_ROWS[i]) == role) {
            record_if_set(record, options, i);
        }
    }
    return record;
}

json_t *options_record_data(const Options *options) {
    json_t *record = json_object();
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        if (OPTION_ROWS[i].group == GROUP_DATA && OPTION_ROWS[i].type != OPTION_PATH) {
            record_if_set(record, options, i);
        }
    }
    return record;
}

bool options_has_role(const char *name, OptionRole role) {
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        if (string_equal(OPTION_ROWS[i].name, name)) {
            return role_of(&OPTION_ROWS[i]) == role;
        }
    }
    return false;
}

/* A list, if the flag was given several values. Names of files need not be UTF-8. */
static json_t *given_text(const OptionRow *row, const char *text) {
    json_t *items = json_array();
    for (bool more = true; more;) {
        size_t size = strcspn(text, row->several ? "\n" : "");
        json_t *item = json_stringn(text, size);
        if (!item) {
            char printable[1024];
            string_printable(printable, sizeof printable, text);
            item = json_string(printable);
            size = strlen(text);
        }
        json_array_append_new(items, item);
        more = text[size] != '\0';
        text += size + more;
    }
    json_t *value = json_incref(json_array_size(items) == 1 ? json_array_get(items, 0) : items);
    json_decref(items);
    return value;
}

json_t *options_record_given(const Options *options) {
    json_t *record = json_object();
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const OptionRow *row = &OPTION_ROWS[i];
        if (!options->given[i] || row->secret) {
            continue;
        }
        if (row->type < OPTION_TEXT) {
            json_object_set_new(record, row->name, value_of(options, row));
        } else if (option_text(options, row)) {
            json_object_set_new(record, row->name, given_text(row, option_text(options, row)));
        }
    }
    return record;
}
