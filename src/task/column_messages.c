/* What the column finder tells the user. */
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "task/column_search.h"

enum { LISTED_BYTES = 300, CELL_BYTES = 40, MOST_READINGS = 4 };

static void append_name(Bytes *list, const char *name) {
    if (list->size < LISTED_BYTES) {
        bytes_printf(list, "%s\"%.100s\"", list->size ? ", " : "", name);
    } else if (!string_ends_with(list->data, "...")) {
        bytes_printf(list, ", ...");
    }
}

static void append_role(Bytes *list, const json_t *columns, const char *key) {
    for (size_t i = 0; i < columns_count(columns, key); i++) {
        append_name(list, columns_name(columns, key, i));
    }
}

void columns_announce(const ColumnSearch *search) {
    const Survey *survey = search->question.survey;
    Bytes line = {0};
    Bytes unused = {0};
    bool is_news = search->are_tokens;
    for (size_t i = 0; i < search->role_count; i++) {
        const ColumnRole *role = &search->roles[i];
        Bytes names = {0};
        append_role(&names, search->found, role->key);
        if (names.size || (role->is_required && survey_count(survey) > 1)) {
            bytes_printf(&line, names.size ? "%sthe %s from %s" : "%sno %s%s", i ? ", " : "",
                         i == ROLE_INPUT && search->are_tokens ? "tokens" : role->noun,
                         bytes_text(&names));
        }
        is_news |= search->origins[i] > FROM_USER;
        bytes_free(&names);
    }
    for (size_t i = 0; i < survey_count(survey); i++) {
        const Column *column = survey_at(survey, i);
        if (!search->is_taken[i] && column->objects == 0) {
            append_name(&unused, column->name);
            is_news |= column_name_kind((Cell){column->name, strlen(column->name)}) != NAME_ID;
        }
    }
    if (is_news) {
        event_note(search->question.listener, "%s: taking %s%s%s", search->question.first->path,
                   bytes_text(&line), unused.size ? "; not using " : "", bytes_text(&unused));
    }
    bytes_free(&line);
    bytes_free(&unused);
}

bool columns_fail_missing(const ColumnSearch *search, const char *noun, const char *name,
                          const char *flag, Error *error) {
    const Record *first = search->question.first;
    Bytes names = {0};
    for (size_t i = 0; i < survey_count(search->question.survey); i++) {
        append_name(&names, survey_at(search->question.survey, i)->name);
    }
    const char *hint = search->question.task->kind->layout_hint;
    if (name) {
        error_set(error, ERROR_INPUT,
                  "%s:%zu: no column \"%.200s\" with the %s, among %s; add it, or name another "
                  "with --%s",
                  first->path, first->line, name, noun, bytes_text(&names), flag);
    } else {
        error_set(error, ERROR_INPUT,
                  "%s:%zu: found no column with the %s among %s; name it with --%s%s%s",
                  first->path, first->line, noun, bytes_text(&names), flag, hint ? ". " : "",
                  hint ? hint : "");
    }
    bytes_free(&names);
    return false;
}

void columns_append_flag(Bytes *line, const char *flag, const char *value) {
    static const char PLAIN[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.,";
    bool is_plain = *value && !value[strspn(value, PLAIN)];
    bytes_printf(line, " --%s%c%s", flag, *value == '-' ? '=' : ' ', is_plain ? "" : "'");
    for (; *value; value++) {
        bytes_append(line, *value == '\'' ? "'\\''" : value, *value == '\'' ? 4 : 1);
    }
    bytes_append(line, "'", !is_plain);
}

/* Whether the input's flags are meant for other files too, which they have already suited. */
static bool needs_test_flag(const ColumnSearch *search) {
    return search->question.split == SPLIT_PREDICT && search->question.before &&
           search->roles[ROLE_INPUT].test_flag;
}

/* Appends the flags that give the columns as found, but with `names`, which it releases, for one
 * role, and then with `other` for `other_role`. */
static void append_reading(const ColumnSearch *search, size_t role, json_t *names,
                           size_t other_role, const char *other, Bytes *line) {
    json_t *columns = json_copy(search->found);
    json_object_set_new(columns, search->roles[role].key, names);
    if (other) {
        json_object_set_new(columns, search->roles[other_role].key, json_string(other));
    }
    bytes_printf(line, "%s", line->size ? ", or" : "add");
    for (size_t i = 0; i < search->role_count; i++) {
        const ColumnRole *own = &search->roles[i];
        size_t count = columns_count(columns, own->key);
        bool is_template = i == ROLE_INPUT && count > 1 && !needs_test_flag(search);
        Bytes value = {0};
        for (size_t j = 0; j < count; j++) {
            bytes_printf(&value, is_template ? "%s{%s}" : "%s%s",
                         !j            ? ""
                         : is_template ? " "
                                       : ",",
                         columns_name(columns, own->key, j));
        }
        if (count > 0 && own->flag && (i == ROLE_INPUT || !needs_test_flag(search))) {
            columns_append_flag(line,
                                i == ROLE_INPUT && needs_test_flag(search) ? own->test_flag
                                : is_template                              ? COLUMNS_TEMPLATE
                                : count > 1                                ? own->several_flag
                                                                           : own->flag,
                                bytes_text(&value));
        }
        bytes_free(&value);
    }
    json_decref(columns);
}

bool columns_fail_readings(const ColumnSearch *search, Bytes *doubt, Bytes *readings,
                           Error *error) {
    const Record *first = search->question.first;
    Bytes row = {0};
    const char *name = NULL;
    json_t *cell = NULL;
    json_object_foreach (first->fields, name, cell) {
        char *dump = json_is_string(cell) ? NULL : json_dumps(cell, JSON_ENCODE_ANY);
        json_t *start = json_excerpt(dump ? dump : json_string_value(cell), CELL_BYTES);
        if (start && row.size < 2 * (size_t)LISTED_BYTES) {
            bytes_printf(&row, dump ? "%s%.60s: %s" : "%s%.60s: \"%s\"", row.size ? ", " : "", name,
                         json_string_value(start));
        }
        json_decref(start);
        free(dump);
    }
    error_set(error, ERROR_INPUT, "%s:%zu: %s. This row is {%s}. To say what you mean, %s",
              first->path, first->line, bytes_text(doubt), bytes_text(&row), bytes_text(readings));
    bytes_free(&row);
    bytes_free(doubt);
    bytes_free(readings);
    return false;
}

/* Readings that use all of the columns: as one text, as a pair, or as a column for each class. */
static void append_joint_readings(const ColumnSearch *search, size_t role, const json_t *rivals,
                                  Bytes *readings) {
    const ColumnRole *own = &search->roles[role];
    json_t *chosen = json_object_get(search->found, own->key);
    json_t *all = json_copy((json_t *)(own->type == TYPE_TEXT ? rivals : chosen));
    json_array_extend(all, (json_t *)(own->type == TYPE_TEXT ? chosen : rivals));
    const Survey *survey = search->question.survey;
    /* Where no name tells which text comes first, the file's order does. */
    if (own->type == TYPE_TEXT && search->origins[role] == FROM_CONTENT &&
        survey_find(survey, json_string_at(chosen, 0)) <
            survey_find(survey, json_string_at(rivals, 0))) {
        json_array_insert(all, 0, json_array_get(chosen, 0));
        json_array_remove(all, json_array_size(all) - 1);
    }
    size_t flags = 0;
    for (size_t i = 0; i < json_array_size(all); i++) {
        const Column *column = survey_find(survey, json_string_at(all, i));
        flags += column->flags > 0 && 2 * column->flags > column->filled;
    }
    bool can_pair = search->role_count > 1 && search->roles[1].type == TYPE_SECOND_TEXT &&
                    !search->origins[1] && !needs_test_flag(search);
    if (role == ROLE_INPUT && can_pair && json_array_size(all) == 2) {
        append_reading(search, role, json_incref(json_array_get(all, 0)), 1, json_string_at(all, 1),
                       readings);
        bytes_printf(readings, " for a pair of texts");
    }
    size_t last = search->role_count - 1;
    if (role == ROLE_INPUT && search->roles[last].type == TYPE_TEXT && !search->origins[last] &&
        json_array_size(all) == 2) {
        size_t first = search->origins[role] == FROM_NAME; /* a known name is an input's */
        append_reading(search, role, json_incref(json_array_get(all, first)), last,
                       json_string_at(all, 1 - first), readings);
        bytes_printf(readings, " for %s", search->roles[last].noun);
    }
    if (role == ROLE_INPUT && own->type == TYPE_TEXT) {
        append_reading(search, role, json_incref(all), 0, NULL, readings);
        bytes_printf(readings, " to join them");
    } else if (own->type == TYPE_LABEL && flags == json_array_size(all)) {
        append_reading(search, role, json_incref(all), 0, NULL, readings);
        bytes_printf(readings, " for a class in each");
    }
    json_decref(all);
}

bool columns_fail_rivals(const ColumnSearch *search, size_t role, const json_t *rivals,
                         Error *error) {
    const ColumnRole *own = &search->roles[role];
    Bytes names = {0};
    Bytes readings = {0};
    append_role(&names, search->found, own->key);
    if (role == ROLE_INPUT) {
        append_joint_readings(search, role, rivals, &readings);
    }
    for (size_t i = 0; i <= json_array_size(rivals); i++) {
        json_t *name = i ? json_array_get(rivals, i - 1) : json_object_get(search->found, own->key);
        if (i > 0) {
            append_name(&names, json_string_value(name));
        }
        if (i < MOST_READINGS) {
            append_reading(search, role, json_incref(name), 0, NULL, &readings);
            bytes_printf(&readings, " for that column alone");
        }
    }
    if (role != ROLE_INPUT) {
        append_joint_readings(search, role, rivals, &readings);
    }
    Bytes doubt = {0};
    bytes_printf(&doubt, "several columns could hold the %s: %s", own->noun, bytes_text(&names));
    bytes_free(&names);
    return columns_fail_readings(search, &doubt, &readings, error);
}

bool columns_fail_direction(const ColumnSearch *search, size_t other_role, Error *error) {
    const char *names[] = {columns_name(search->found, search->roles[ROLE_INPUT].key, 0),
                           columns_name(search->found, search->roles[other_role].key, 0)};
    Bytes doubt = {0};
    Bytes readings = {0};
    bytes_printf(&doubt, "the %s could be in \"%.100s\" or in \"%.100s\"",
                 search->roles[ROLE_INPUT].noun, names[0], names[1]);
    for (size_t i = 0; i < 2; i++) {
        append_reading(search, ROLE_INPUT, json_string(names[i]), other_role, names[1 - i],
                       &readings);
        bytes_printf(&readings, i ? " for the other" : " for one direction");
    }
    return columns_fail_readings(search, &doubt, &readings, error);
}
