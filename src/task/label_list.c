#include "task/label_list.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/model.h"

/* Also as 1.0, which is how a number comes out of a table with gaps. */
static bool is_whole(const json_t *label, double *number) {
    const char *text = json_string_value(label);
    char *end = NULL;
    *number = text ? strtod(text, &end) : json_is_true(label) ? 1 : json_number_value(label);
    bool is_number = text ? end != text && !*end && !text[strspn(text, "-.0123456789")]
                          : json_is_number(label) || json_is_boolean(label);
    return is_number && *number == floor(*number);
}

bool label_list_read(LabelList *list, const Options *options, Error *error) {
    if (!options->label_list) {
        return true;
    }
    *list = (LabelList){.names = options_labels(options), .places = json_object()};
    if (json_array_size(list->names) > MAX_LABELS) {
        return FAIL_INPUT(error, "--label_list has more than the limit of %d names", MAX_LABELS);
    }
    bool ok = list->names != NULL;
    for (size_t place = 0; ok && place < json_array_size(list->names); place++) {
        const json_t *name = json_array_get(list->names, place);
        double number = 0;
        list->has_numbers |= is_whole(name, &number) && number != (double)place;
        ok = json_object_set_new(list->places, json_string_value(name),
                                 json_integer((json_int_t)place)) == 0;
    }
    return ok || FAIL_MEMORY(error);
}

void label_list_free(LabelList *list) {
    json_decref(list->names);
    json_decref(list->places);
}

static bool is_index(const LabelList *list, const json_t *label, double *number) {
    bool is_name = json_is_string(label) && json_object_get(list->places, json_string_value(label));
    return list->names && !is_name && is_whole(label, number);
}

bool label_list_hides(const LabelList *list, const json_t *label) {
    double number = 0;
    return is_index(list, label, &number) && number == -1;
}

json_t *label_list_name(const LabelList *list, json_t *label, Error *error) {
    double number = 0;
    if (!is_index(list, label, &number)) {
        return json_incref(label);
    }
    size_t count = json_array_size(list->names);
    if (json_is_string(label) && list->has_numbers) {
        error_set(error, ERROR_INPUT,
                  "the label \"%s\" is not in --label_list; as numbers are names there, only a "
                  "number in JSON can stand for a place in it",
                  json_string_value(label));
        return NULL;
    }
    if (number < 0 || number >= (double)count) {
        error_set(error, ERROR_INPUT,
                  "the label %.15g is not from 0 to %zu, the places of the %zu names in "
                  "--label_list; correct it, or add a name",
                  number, count - 1, count);
        return NULL;
    }
    return json_incref(json_array_get(list->names, (size_t)number));
}
