#include "task/labels.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/strings.h"

bool labels_see(Labels *labels, const char *name, Split split, Place place, int32_t *index,
                Error *error) {
    const json_t *known = json_object_get(labels->numbers, name);
    *index = (int32_t)(known ? (size_t)json_integer_value(known) : labels_count(labels));
    if (known) {
        return true;
    }
    if (*index == MAX_LABELS) {
        return FAIL_INPUT(
            error, "%s:%zu: more than the limit of %d different labels; is this the right column?",
            place.path, place.line, MAX_LABELS);
    }
    labels->numbers = labels->numbers ? labels->numbers : json_object();
    place.path = arena_copy(&labels->names, place.path, strlen(place.path));
    SeenLabel label = {arena_copy(&labels->names, name, strlen(name)), split, place, NO_LABEL};
    BYTES_PUSH(&labels->seen, SeenLabel, label);
    if (!label.name || !place.path || labels->seen.failed ||
        json_object_set_new(labels->numbers, name, json_integer(*index)) != 0) {
        return FAIL_MEMORY(error);
    }
    return true;
}

void labels_free(Labels *labels) {
    bytes_free(&labels->seen);
    json_decref(labels->numbers);
    arena_free(&labels->names);
}

size_t labels_count(const Labels *labels) {
    return BYTES_COUNT(&labels->seen, SeenLabel);
}

const SeenLabel *labels_at(const Labels *labels, size_t index) {
    return &BYTES_ITEMS(&labels->seen, SeenLabel)[index];
}

const SeenLabel *labels_find(const Labels *labels, const char *name) {
    const json_t *index = json_object_get(labels->numbers, name);
    return index ? labels_at(labels, (size_t)json_integer_value(index)) : NULL;
}

bool labels_need_training_file(const TaskSetup *setup) {
    return setup->options->train_file && !setup->options->label_list &&
           !model_names_labels(setup->model);
}

/* They were seen first, so they lead the list. */
static size_t training_count(const Labels *labels) {
    size_t count = 0;
    while (count < labels_count(labels) && labels_at(labels, count)->split == SPLIT_TRAIN) {
        count++;
    }
    return count;
}

static bool is_number(const char *name) {
    return name[0] && strlen(name) < 9 && strspn(name, "0123456789") == strlen(name);
}

static bool is_signed_number(const char *name) {
    return is_number(name + (name[0] == '-'));
}

/* As strings, like Transformers' scripts, but numbers first and by their value. */
static int by_name(const void *left, const void *right) {
    const char *a = *(const char *const *)left;
    const char *b = *(const char *const *)right;
    long a_value = is_signed_number(a) ? strtol(a, NULL, 10) : LONG_MAX;
    long b_value = is_signed_number(b) ? strtol(b, NULL, 10) : LONG_MAX;
    return a_value == b_value ? strcmp(a, b) : a_value < b_value ? -1 : 1;
}

static json_t *sorted_training_labels(const Labels *labels) {
    size_t count = training_count(labels);
    const char **names = calloc(count + 1, sizeof *names);
    json_t *classes = names ? json_array() : NULL;
    for (size_t i = 0; names && i < count; i++) {
        names[i] = labels_at(labels, i)->name;
    }
    if (names && !labels->keeps_order) {
        qsort(names, count, sizeof *names, by_name);
    }
    for (size_t i = 0; classes && i < count; i++) {
        if (json_array_append_new(classes, json_string(names[i])) != 0) {
            json_decref(classes);
            classes = NULL;
        }
    }
    free(names);
    return classes;
}

/* Gives each label the class of its name. Returns how many training labels have one. */
static size_t match_by_name(Labels *labels, const json_t *classes) {
    SeenLabel *seen = BYTES_ITEMS(&labels->seen, SeenLabel);
    for (size_t i = 0; i < labels_count(labels); i++) {
        seen[i].class_id = NO_LABEL;
    }
    size_t matched = 0;
    for (size_t id = json_array_size(classes); id-- > 0;) {
        const json_t *index =
            json_object_get(labels->numbers, json_string_value(json_array_get(classes, id)));
        if (index) {
            SeenLabel *label = &seen[json_integer_value(index)];
            matched += label->split == SPLIT_TRAIN && label->class_id == NO_LABEL;
            label->class_id = (int32_t)id;
        }
    }
    return matched;
}

/* Data sets are often exported with class numbers. They are taken as the model's own only if they
 * cannot be meant for a smaller set: training must use the last class. A training file renames
 * classes that are only called LABEL_0 and so on. */
static bool match_by_number(Labels *labels, const TaskSetup *setup) {
    const json_t *classes = setup->model->stored_labels;
    long highest = -1;
    for (size_t i = 0; i < labels_count(labels); i++) {
        if (!is_number(labels_at(labels, i)->name)) {
            return false;
        }
        long number = strtol(labels_at(labels, i)->name, NULL, 10);
        highest = number > highest ? number : highest;
    }
    long last = (long)json_array_size(classes) - 1;
    if (highest < 0 || last < 0 ||
        (training_count(labels) > 0 && !model_names_labels(setup->model)) ||
        is_signed_number(json_string_value(json_array_get(classes, 0))) || highest > last ||
        (setup->wanted[SPLIT_TRAIN] && highest < last)) {
        return false;
    }
    for (size_t i = 0; i < labels_count(labels); i++) {
        SeenLabel *label = &BYTES_ITEMS(&labels->seen, SeenLabel)[i];
        label->class_id = (int32_t)strtol(label->name, NULL, 10);
    }
    event_warning(setup->listener,
                  "the labels are numbers; taking them as the ids in the model's id2label, where 0 "
                  "is %s and %ld is %s",
                  json_string_value(json_array_get(classes, 0)), last,
                  json_string_value(json_array_get(classes, (size_t)last)));
    return true;
}

/* Returns a new reference. */
static json_t *choose_classes(Labels *labels, const TaskSetup *setup, const Head *head) {
    json_t *stored = setup->model->stored_labels;
    size_t count = training_count(labels);
    bool same_set = match_by_name(labels, stored) == count && count == json_array_size(stored);
    /* The numbers of a text's classes are never those of a tagger's tags, nor the reverse. */
    bool is_of_other_task =
        model_was_saved_with(setup->model, head == &TOKEN_HEAD ? &SEQUENCE_HEAD : &TOKEN_HEAD);
    if ((!is_of_other_task && match_by_number(labels, setup)) || same_set || count == 0) {
        return json_incref(stored);
    }
    if (model_names_labels(setup->model) && count == json_array_size(stored)) {
        event_note(setup->listener, "The model has as many labels as the training file, but other "
                                    "ones; its head is reused for the new ones");
    }
    json_t *classes = sorted_training_labels(labels);
    match_by_name(labels, classes);
    return classes;
}

/* A new reference. A model that is only used keeps its own order, which its head has learnt. */
static json_t *listed_classes(Labels *labels, const Task *task) {
    const TaskSetup *setup = &task->setup;
    json_t *stored = setup->model->stored_labels;
    json_t *classes = task->label_list.names;
    bool shares_names = false;
    for (size_t id = 0; id < json_array_size(stored); id++) {
        const char *name = json_string_value(json_array_get(stored, id));
        shares_names |= json_object_get(task->label_list.places, name) != NULL;
    }
    bool differs = model_names_labels(setup->model) && !json_equal(stored, classes);
    if (differs && shares_names && !setup->wanted[SPLIT_TRAIN]) {
        event_note(setup->listener, "The model keeps its own labels and their order; "
                                    "--label_list only names the numbers in the data");
        classes = stored;
    } else if (differs && json_array_size(stored) == json_array_size(classes)) {
        event_warning(setup->listener,
                      "--label_list differs from the model's labels in names or order; its head "
                      "is reused for them, place by place");
    }
    match_by_name(labels, classes);
    return json_incref(classes);
}

static const char *same_but_for_case(const json_t *classes, const char *name) {
    size_t id = 0;
    json_t *other = NULL;
    json_array_foreach (classes, id, other) {
        if (!string_equal(name, json_string_value(other)) &&
            strcasecmp(name, json_string_value(other)) == 0) {
            return json_string_value(other);
        }
    }
    return NULL;
}

static bool check_label(const SeenLabel *label, const json_t *classes, const char *source,
                        const TaskSetup *setup, Error *error) {
    enum { MOST_TO_COMPARE = 1000 };
    const char *path = label->place.path;
    const char *twin = json_array_size(classes) <= MOST_TO_COMPARE
                           ? same_but_for_case(classes, label->name)
                           : NULL;
    if (label->class_id != NO_LABEL) {
        if (twin && strcmp(label->name, twin) > 0) {
            event_warning(
                setup->listener,
                "%s:%zu: the labels \"%s\" and \"%s\" differ only in letter case, and count as two",
                path, label->place.line, label->name, twin);
        }
        return true;
    }
    if (label->split == SPLIT_PREDICT) {
        event_warning(setup->listener,
                      "%s:%zu: the label \"%s\" is not in %s, so it is scored as missed", path,
                      label->place.line, label->name, source);
        return true;
    }
    if (twin) {
        return FAIL_INPUT(error, "%s:%zu: the label \"%s\" is \"%s\" in %s; use one letter case",
                          path, label->place.line, label->name, twin, source);
    }
    return FAIL_INPUT(error,
                      "%s:%zu: the label \"%s\" is not in %s, so it could never be predicted; "
                      "correct it, or %s",
                      path, label->place.line, label->name, source,
                      source[0] == '-' ? "add it there" : "train on examples of it");
}

bool labels_settle(Labels *labels, const Task *task, Error *error) {
    enum { MOST_TO_NAME = 5 };
    const TaskSetup *setup = &task->setup;
    const Head *head = task->kind->head;
    const json_t *listed = task->label_list.names;
    json_t *classes = listed ? listed_classes(labels, task) : choose_classes(labels, setup, head);
    bool ok = classes || FAIL_MEMORY(error);
    if (ok && json_array_size(classes) == 0) {
        ok = FAIL_INPUT(error,
                        "%s has no labels in its config.json: it was not trained for this task; "
                        "add --train_file and --do_train",
                        setup->options->model_name_or_path);
    }
    const char *source = classes == listed                       ? "--label_list"
                         : !listed && training_count(labels) > 0 ? "the training file"
                                                                 : "the model's config.json";
    size_t missed = 0;
    for (size_t i = 0; ok && i < labels_count(labels); i++) {
        const SeenLabel *label = labels_at(labels, i);
        bool is_missed = label->class_id == NO_LABEL && label->split == SPLIT_PREDICT;
        missed += is_missed;
        ok = (is_missed && missed > MOST_TO_NAME) ||
             check_label(label, classes, source, setup, error);
    }
    if (ok && missed > MOST_TO_NAME) {
        event_warning(setup->listener, "%zu labels of the test file in all are not in %s", missed,
                      source);
    }
    ok = ok && model_attach_head(setup->model, head, classes, error);
    json_decref(classes);
    return ok;
}
