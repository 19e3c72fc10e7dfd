#include "task/label_list.h"

#include <math.h>
#include <stdio.h>

#include "model/model.h"
#include "task/cells.h"

/* Also as 1.0, which is how a number comes out of a table with gaps. */
static bool is_whole(const json_t *label, double *number) {
    return cell_number(label, number) && *number == floor(*number);
}

typedef struct {
    char text[32];
} NumberKey;

static NumberKey key_of(double whole) {
    NumberKey key;
    snprintf(key.text, sizeof key.text, "%.17g", whole + 0.0); /* -0 is 0 */
    return key;
}

bool label_list_read(LabelList *list, json_t *names, Error *error) {
    if (!names) {
        return true;
    }
    *list = (LabelList){.names = names, .places = json_object(), .by_number = json_object()};
    if (json_array_size(list->names) > MAX_LABELS) {
        return FAIL_INPUT(error, "--label_list has more than the limit of %d names", MAX_LABELS);
    }
    bool ok = true;
    for (size_t place = 0; ok && place < json_array_size(list->names); place++) {
        json_t *name = json_array_get(list->names, place);
        if (!json_is_string(name) || json_object_get(list->places, json_string_value(name))) {
            return FAIL_INPUT(error, "the names of the classes must be texts that all differ");
        }
        double number = 0;
        bool is_number = is_whole(name, &number);
        list->has_numbers |= is_number && number != (double)place;
        ok = json_object_set_new(list->places, json_string_value(name),
                                 json_integer((json_int_t)place)) == 0 &&
             (!is_number || json_object_set(list->by_number, key_of(number).text, name) == 0);
    }
    return ok || FAIL_MEMORY(error);
}

void label_list_free(LabelList *list) {
    json_decref(list->names);
    json_decref(list->places);
    json_decref(list->by_number);
}

static json_t *name_that_is(const LabelList *list, double number) {
    return list->has_numbers ? json_object_get(list->by_number, key_of(number).text) : NULL;
}

static bool is_numbered(const LabelList *list, const json_t *label, double *number) {
    bool is_name = json_is_string(label) && json_object_get(list->places, json_string_value(label));
    return list->names && !is_name && is_whole(label, number);
}

bool label_list_hides(const LabelList *list, const json_t *label) {
    double number = 0;
    return is_numbered(list, label, &number) && number == -1 && !name_that_is(list, number);
}

json_t *label_list_name(const LabelList *list, json_t *label, Error *error) {
    double number = 0;
    if (!is_numbered(list, label, &number)) {
        return json_incref(label);
    }
    size_t count = json_array_size(list->names);
    if (list->has_numbers) {
        json_t *name = name_that_is(list, number);
        if (!name) {
            error_set(error, ERROR_INPUT,
                      "the label %.15g is not in --label_list; as numbers are names there, none "
                      "stands for a place in it, so write the names in the data",
                      number);
        }
        return json_incref(name);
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
