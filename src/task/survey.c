#include "task/survey.h"

#include <ctype.h>
#include <string.h>

#include "base/random.h"
#include "base/strings.h"
#include "data/read/cell.h"
#include "task/cells.h"

enum { MOST_COLUMNS = 20000, VALUE_BYTES = 96 };

/* 0 for a number, a date or a code. Scripts without spaces have about two characters a word. */
static size_t count_words(const char *text) {
    size_t words = 0;
    size_t letters = 0;
    size_t digits = 0;
    size_t wide = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        words += !isspace(*at) && (!at[1] || isspace(at[1]));
        letters += isalpha(*at) || *at >= 0xc0;
        digits += isdigit(*at) != 0;
        wide += *at >= 0xe0;
    }
    words = words > wide / 2 ? words : wide / 2;
    return letters > (words > 1 ? digits : 4 * digits) ? words : 0;
}

static void add_distinct(Column *column, uint64_t hash) {
    size_t i = 0;
    while (i < column->distinct && column->hashes[i] != hash) {
        i++;
    }
    column->hashes[i] = hash;
    column->distinct += i == column->distinct;
}

/* Counts a cell as the list of its items, and returns the memory that it takes. */
static size_t add_items(Column *column, const json_t *cell, uint64_t *hash) {
    size_t count = json_is_array(cell) ? json_array_size(cell) : 1;
    size_t memory = VALUE_BYTES * count;
    size_t texts = 0;
    size_t tags = 0;
    size_t words = 0;
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_is_array(cell) ? json_array_get(cell, i) : cell;
        const char *text = json_is_string(item) ? json_string_value(item) : "";
        size_t own = count_words(text);
        texts += own > 0;
        words += own > 1 ? own : 0;
        tags += json_is_number(item) || cell_is_entity_tag((Cell){text, strlen(text)});
        memory += json_string_length(item);
        if (column->distinct < MOST_DISTINCT) {
            *hash = random_bits(random_named(*hash, text),
                                (uint64_t)(int64_t)json_integer_value(item) + json_is_true(item));
        }
    }
    column->texts += texts > 0;
    column->phrases += words > 0;
    column->words += words;
    column->tag_lists += json_is_array(cell) && tags == count;
    return memory;
}

static bool is_span_object(json_t *cell) {
    static const char *const KEYS[] = {"entities", "spans", "start", "start_offset"};
    json_t *object = cell_object(cell);
    bool has_list = false;
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
        has_list |= json_is_array(json_object_get(object, KEYS[i]));
    }
    json_decref(object);
    return has_list;
}

static void add_cell(Survey *survey, Column *column, json_t *cell) {
    if (cell_is_empty(cell)) {
        return;
    }
    json_t *list = cell_list(cell);
    double number = 0;
    bool is_number = cell_number(cell, &number);
    uint64_t hash = 0;
    column->filled++;
    column->lists += list != NULL;
    column->empty_lists += list && json_array_size(list) == 0;
    column->nested_lists +=
        json_is_array(json_array_get(list, 0)) || json_is_object(json_array_get(list, 0));
    column->objects += json_is_object(cell);
    column->span_objects += is_span_object(cell);
    column->flags += is_number && (number == 0 || number == 1);
    column->one_sum += is_number && number == 1 ? random_bits(0, survey->rows) : 0;
    if (is_number) {
        memcpy(&hash, &number, sizeof hash);
    } else {
        /* A printed list of objects, such as a chat, is also a text. */
        bool has_items = list && !(json_is_string(cell) && json_is_object(json_array_get(list, 0)));
        survey->memory += add_items(column, has_items ? list : cell, &hash);
    }
    if (column->distinct < MOST_DISTINCT) {
        add_distinct(column, hash);
    }
    json_decref(list);
}

static bool add_named(Survey *survey, const char *name, json_t *cell) {
    const json_t *place = json_object_get(survey->places, name);
    size_t index = place ? (size_t)json_integer_value(place) : survey_count(survey);
    survey->memory += (size_t)2 * VALUE_BYTES;
    if (index == MOST_COLUMNS) {
        return true;
    }
    if (!place) {
        Column column = {.name = arena_copy(&survey->names, name, strlen(name))};
        bytes_append(&survey->columns, &column, sizeof column);
        if (!column.name || survey->columns.failed ||
            json_object_set_new(survey->places, name, json_integer((json_int_t)index)) != 0) {
            return false;
        }
    }
    add_cell(survey, &BYTES_ITEMS(&survey->columns, Column)[index], cell);
    return true;
}

bool survey_add(Survey *survey, json_t *fields, Error *error) {
    survey->places = survey->places ? survey->places : json_object();
    bool ok = true;
    const char *name = NULL;
    json_t *cell = NULL;
    json_object_foreach (fields, name, cell) {
        ok = ok && add_named(survey, name, cell);
        const char *inner = NULL;
        json_t *member = NULL;
        json_object_foreach (cell, inner, member) {
            json_t *path = json_is_string(member) ? json_sprintf("%s.%s", name, inner) : NULL;
            ok = ok && (!path || add_named(survey, json_string_value(path), member));
            json_decref(path);
        }
    }
    survey->row_sum += random_bits(0, survey->rows++);
    return ok || FAIL_MEMORY(error);
}

void survey_free(Survey *survey) {
    bytes_free(&survey->columns);
    json_decref(survey->places);
    arena_free(&survey->names);
    *survey = (Survey){0};
}

size_t survey_count(const Survey *survey) {
    return BYTES_COUNT(&survey->columns, Column);
}

const Column *survey_at(const Survey *survey, size_t index) {
    return &BYTES_ITEMS(&survey->columns, Column)[index];
}

const Column *survey_find(const Survey *survey, const char *name) {
    const json_t *place = name ? record_field(&(Record){.fields = survey->places}, name) : NULL;
    return place ? survey_at(survey, (size_t)json_integer_value(place)) : NULL;
}

Wording column_wording(const Column *column) {
    return column->filled > 0 && column->words >= 3 * column->filled ? WORDING_RUNNING
           : 2 * column->phrases > column->filled                    ? WORDING_PHRASE
           : 2 * column->texts > column->filled                      ? WORDING_WORD
                                                                     : WORDING_NONE;
}

bool column_repeats(const Column *column) {
    return column->distinct < MOST_DISTINCT && 2 * column->distinct <= column->filled;
}
