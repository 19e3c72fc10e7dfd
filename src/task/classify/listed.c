/* Labels that --label_list names: numbers are places in it, and so are a vector's items. */
#include "task/classify/classify.h"

/* Each of these gives a new reference, or NULL after an error. */

static json_t *name_members(const LabelList *list, const json_t *members, Error *error) {
    json_t *names = json_array();
    for (size_t i = 0; i < json_array_size(members); i++) {
        json_t *name = label_list_name(list, json_array_get(members, i), error);
        if (!name || !(json_array_append_new(names, name) == 0 || FAIL_MEMORY(error))) {
            json_decref(names);
            return NULL;
        }
    }
    (void)(names || FAIL_MEMORY(error));
    return names;
}

static json_t *name_vector(const LabelList *list, const json_t *vector, Error *error) {
    size_t count = json_array_size(list->names);
    bool ok = json_array_size(vector) == count ||
              FAIL_INPUT(error, "the label has %zu values, but --label_list has %zu names",
                         json_array_size(vector), count);
    json_t *values = json_object();
    for (size_t i = 0; ok && i < count; i++) {
        ok = json_object_set(values, json_string_value(json_array_get(list->names, i)),
                             json_array_get(vector, i)) == 0 ||
             FAIL_MEMORY(error);
    }
    if (!ok) {
        json_decref(values);
    }
    return ok ? values : NULL;
}

static json_t *name_label(const Classify *classify, json_t *label, bool are_vectors, Error *error) {
    const LabelList *list = &classify->task.label_list;
    bool is_soft = classify->problem == PROBLEM_SOFT;
    double yes = 0; /* one column of soft labels: the probability of class 1 of two */
    if (is_soft && classify_number(label, &yes)) {
        json_t *vector = json_pack("[f, f]", 1 - yes, yes);
        json_t *values = vector || FAIL_MEMORY(error) ? name_vector(list, vector, error) : NULL;
        json_decref(vector);
        return values;
    }
    if (json_is_array(label)) {
        return (is_soft || are_vectors ? name_vector : name_members)(list, label, error);
    }
    return label_list_name(list, label, error);
}

bool classify_name_labels(Classify *classify, bool are_vectors, Error *error) {
    if (classify->problem == PROBLEM_REGRESSION) {
        return FAIL_INPUT(error,
                          "--label_list names classes, but this is a regression; leave it out");
    }
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        for (size_t i = 0; i < BYTES_COUNT(&classify->files[split], TextRow); i++) {
            TextRow *row = &BYTES_ITEMS(&classify->files[split], TextRow)[i];
            json_t *raw = row->label;
            bool is_hidden = !raw || label_list_hides(&classify->task.label_list, raw);
            row->label = is_hidden ? NULL : name_label(classify, raw, are_vectors, error);
            json_decref(raw);
            if (!is_hidden && !row->label) {
                error_prefix(error, "%s:%zu: ", row->place.path, row->place.line);
                return false;
            }
        }
    }
    return true;
}
