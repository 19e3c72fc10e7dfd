/* The forms in which doccano, Prodigy, Label Studio and spaCy write a row's spans. */
#include <stdlib.h>

#include "base/strings.h"
#include "task/cells.h"
#include "task/ner/spans.h"

static void count(SpanReader *reader, SpanFact fact) {
    tally_add(&reader->facts[fact], 1, reader->place);
}

static json_t *member(const json_t *object, const char *const *keys) {
    while (*keys && cell_is_empty(json_object_get(object, *keys))) {
        keys++;
    }
    return *keys ? json_object_get(object, *keys) : NULL;
}

#define MEMBER(object, ...) member(object, (const char *const[]){__VA_ARGS__, NULL})

static json_t *label_name(const json_t *label) {
    json_int_t number = 0;
    size_t size = 0;
    const char *name = json_is_string(label) ? string_trim(json_string_value(label), &size) : NULL;
    return size > 0                       ? json_stringn(name, size)
           : cell_integer(label, &number) ? json_sprintf("%" JSON_INTEGER_FORMAT, number)
                                          : NULL;
}

static bool fail_span(const SpanReader *reader, const json_t *item, Error *error) {
    char *spelled = json_dumps(item, JSON_ENCODE_ANY | JSON_SHORT_REALS);
    error_set(error, ERROR_INPUT,
              "%s:%zu: %.200s is no span; write it as [0, 4, \"LOC\"], or as an object with "
              "\"start\", \"end\" and \"label\"",
              reader->place.path, reader->place.line, spelled ? spelled : "an item");
    free(spelled);
    return false;
}

/* One for each of its labels. */
static bool add_span(const SpanReader *reader, const json_t *item, json_t *spans, Error *error) {
    bool is_triple = json_array_size(item) == 3;
    json_t *labels = is_triple
                         ? json_array_get(item, 2)
                         : MEMBER(item, "label", "labels", "entity_group", "entity", "type", "tag");
    const char *text = json_string_value(json_object_get(item, "text"));
    json_int_t start = 0;
    json_int_t end = 0;
    bool ok =
        cell_integer(is_triple ? json_array_get(item, 0) : MEMBER(item, "start", "start_offset"),
                     &start) &&
        cell_integer(is_triple ? json_array_get(item, 1) : MEMBER(item, "end", "end_offset"), &end);
    for (size_t i = 0; ok && (i == 0 || i < json_array_size(labels)); i++) {
        json_t *label = label_name(json_is_array(labels) ? json_array_get(labels, i) : labels);
        ok = label != NULL;
        if (ok &&
            json_array_append_new(spans, json_pack("{s:I, s:I, s:o, s:s*}", "start", start, "end",
                                                   end, "label", label, "text", text)) != 0) {
            return FAIL_MEMORY(error);
        }
    }
    return ok || fail_span(reader, item, error);
}

/* Prodigy gives its verdict on a row, or on one span. */
static bool is_declined(const json_t *object) {
    const char *answer = json_string_value(json_object_get(object, "answer"));
    return string_equal(answer, "reject") || string_equal(answer, "ignore");
}

/* Label Studio's results wrap a span, or hold a choice, a relation or the like. */
static bool add_items(SpanReader *reader, const json_t *items, json_t *spans, Error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        const char *type = json_string_value(json_object_get(item, "type"));
        const json_t *value = json_object_get(item, "value");
        bool is_result = json_is_object(value) || json_object_get(item, "from_id");
        bool is_span = !is_result || !type || string_equal(type, "labels") ||
                       (json_object_get(value, "labels") && json_object_get(value, "start"));
        if (is_declined(item) || !is_span) {
            count(reader, SPANS_OTHER_RESULTS);
        } else {
            ok = add_span(reader, json_is_object(value) ? value : item, spans, error);
        }
    }
    return ok;
}

/* A new object with a key for each different span. */
static json_t *as_set(const json_t *spans) {
    json_t *set = json_object();
    for (size_t i = 0; i < json_array_size(spans); i++) {
        json_t *span = json_array_get(spans, i);
        json_t *key =
            json_sprintf("%.0f %.0f %s", json_number_value(json_object_get(span, "start")),
                         json_number_value(json_object_get(span, "end")),
                         json_string_value(json_object_get(span, "label")));
        json_object_set_new(set, json_string_value(key), json_true());
        json_decref(key);
    }
    return set;
}

static bool are_alike(const json_t *some, const json_t *others) {
    json_t *sets[] = {as_set(some), as_set(others)};
    bool are_equal = json_equal(sets[0], sets[1]);
    json_decref(sets[0]);
    json_decref(sets[1]);
    return are_equal;
}

static bool has_mark(const json_t *annotation, const char *key) {
    double mark = 0;
    return cell_number(json_object_get(annotation, key), &mark) && mark != 0;
}

/* Several people may have annotated a row in Label Studio, where one can be marked as the truth. */
static bool choose_annotation(SpanReader *reader, const json_t *annotations, json_t **chosen,
                              Error *error) {
    bool has_truth = false;
    for (size_t i = 0; i < json_array_size(annotations); i++) {
        const json_t *annotation = json_array_get(annotations, i);
        has_truth |= has_mark(annotation, "ground_truth") && !has_mark(annotation, "was_cancelled");
    }
    bool is_disputed = false;
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(annotations); i++) {
        const json_t *annotation = json_array_get(annotations, i);
        if (has_mark(annotation, "was_cancelled") ||
            (has_truth && !has_mark(annotation, "ground_truth"))) {
            count(reader, SPANS_CANCELLED);
            continue;
        }
        const json_t *results = json_object_get(annotation, "result");
        json_t *spans = json_checked(json_array(), error);
        ok = spans && (json_is_array(results) ? add_items(reader, results, spans, error)
                                              : fail_span(reader, annotation, error));
        is_disputed |= *chosen && !are_alike(*chosen, spans);
        bool replaces = !*chosen || string_equal(reader->annotation, "last");
        json_decref(replaces ? *chosen : spans);
        *chosen = replaces ? spans : *chosen;
    }
    if (is_disputed || !*chosen) {
        count(reader, is_disputed ? SPANS_DISPUTED : SPANS_UNANNOTATED_ROWS);
    }
    return ok;
}

/* A new list of objects from an object of equally long lists, as `datasets` stores one; or NULL. */
static json_t *transpose(json_t *lists) {
    const json_t *first = json_object_iter_value(json_object_iter(lists));
    json_t *items = json_array();
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(first); i++) {
        ok = json_array_append_new(items, json_object()) == 0;
    }
    const char *key = NULL;
    json_t *list = NULL;
    json_object_foreach (lists, key, list) {
        ok = ok && json_is_array(list) && json_array_size(list) == json_array_size(items);
        for (size_t i = 0; ok && i < json_array_size(list); i++) {
            ok = json_object_set(json_array_get(items, i), key, json_array_get(list, i)) == 0;
        }
    }
    if (!ok) {
        json_decref(items);
    }
    return ok ? items : NULL;
}

/* A new reference to the cell's list, which spaCy puts into an object; or NULL. */
static json_t *list_items(json_t *cell) {
    json_t *outer = cell_object(cell);
    json_t *wrapped = MEMBER(outer, "entities", "spans");
    json_t *inner = wrapped ? wrapped : outer ? outer : cell;
    json_t *items = json_is_object(inner) ? transpose(inner) : cell_list(inner);
    json_decref(outer);
    return items;
}

bool spans_gather(SpanReader *reader, const Record *record, const char *column, json_t **spans,
                  Error *error) {
    json_t *cell = cell_named(record, column);
    json_t *items = list_items(cell);
    bool is_task = json_is_object(record_field(record, "data")) &&
                   (string_equal(record_key(record, "annotations"), column) ||
                    string_equal(column, "completions")); /* their name before version 1 */
    bool ok = true;
    *spans = NULL;
    if (is_declined(record->fields)) {
        count(reader, SPANS_DECLINED_ROWS);
    } else if (!items && !cell_is_empty(cell)) {
        ok = FAIL_INPUT(error,
                        "%s:%zu: \"%.200s\" must be a list of spans, such as [[0, 4, \"LOC\"]], or "
                        "an object with equally long lists \"start\", \"end\" and \"label\"",
                        reader->place.path, reader->place.line, column);
    } else if (json_array_size(items) == 0
                   ? is_task
                   : !!json_object_get(json_array_get(items, 0), "result")) {
        ok = choose_annotation(reader, items, spans, error);
    } else {
        if (!items) {
            count(reader, SPANS_EMPTY_CELLS);
        }
        *spans = json_checked(json_array(), error);
        ok = *spans && add_items(reader, items, *spans, error);
    }
    json_decref(items);
    return ok;
}
