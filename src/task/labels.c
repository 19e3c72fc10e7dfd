#include "task/labels.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/strings.h"
#include "task/cells.h"
#include "task/task.h"

/* In the settings: Model.class_rows, so that a resumed run starts from the same head. */
static const char CLASS_ROWS[] = "class_rows";

static size_t labels_count(const Labels *labels) {
    return BYTES_COUNT(&labels->seen, SeenLabel);
}

static SeenLabel *labels_at(const Labels *labels, size_t index) {
    return &BYTES_ITEMS(&labels->seen, SeenLabel)[index];
}

bool labels_need_training_file(const TaskSetup *setup) {
    return setup->options->train_file && !setup->options->label_list && setup->model &&
           !model_names_labels(setup->model);
}

bool labels_see(Task *task, const char *name, Split split, Place place, Error *error) {
    Labels *labels = &task->labels;
    json_int_t index = (json_int_t)labels_count(labels);
    if (json_object_get(labels->numbers, name)) {
        return true;
    }
    if (index == MAX_LABELS) {
        return FAIL_INPUT(
            error, "%s:%zu: more than the limit of %d different labels; is this the right column?",
            place.path, place.line, MAX_LABELS);
    }
    /* A training file that is only evaluated on does not redefine a model's classes. */
    bool defines = task->setup.wanted[SPLIT_TRAIN] || labels_need_training_file(&task->setup);
    labels->numbers = labels->numbers ? labels->numbers : json_object();
    place.path = arena_copy(&labels->names, place.path, strlen(place.path));
    SeenLabel label = {arena_copy(&labels->names, name, strlen(name)),
                       split == SPLIT_TRAIN && !defines ? SPLIT_EVAL : split, place, NO_LABEL};
    BYTES_PUSH(&labels->seen, SeenLabel, label);
    return (label.name && place.path && !labels->seen.failed &&
            json_object_set_new(labels->numbers, name, json_integer(index)) == 0) ||
           FAIL_MEMORY(error);
}

void labels_free(Labels *labels) {
    bytes_free(&labels->seen);
    json_decref(labels->numbers);
    arena_free(&labels->names);
}

int32_t labels_class(const Labels *labels, const char *name) {
    const json_t *index = json_object_get(labels->numbers, name);
    return index ? labels_at(labels, (size_t)json_integer_value(index))->class_id : NO_LABEL;
}

bool labels_are_all_classes(const Labels *labels) {
    size_t i = 0;
    while (i < labels_count(labels) && labels_at(labels, i)->class_id != NO_LABEL) {
        i++;
    }
    return i == labels_count(labels);
}

/* Without its letter case, its width and a final full stop. From malloc. */
static char *fold(const char *name) {
    char *folded = (char *)utf8proc_NFKC_Casefold((const utf8proc_uint8_t *)name);
    if (folded && string_ends_with(folded, ".") && folded[strspn(folded, ".")]) {
        folded[strlen(folded) - 1] = '\0';
    }
    return folded;
}

/* A new object of names by which an index is looked up: each as it is, and then folded. */
static json_t *index_names(const json_t *names) {
    json_t *index = json_pack("{s:{}, s:{}}", "exact", "folded");
    for (size_t id = json_array_size(names); id-- > 0;) {
        char *folded = fold(json_string_at(names, id));
        json_object_set_new(json_object_get(index, "exact"), json_string_at(names, id),
                            json_integer((json_int_t)id));
        json_object_set_new(json_object_get(index, "folded"), folded, json_integer((json_int_t)id));
        free(folded);
    }
    return index;
}

static int32_t find_name(const json_t *index, const char *name, bool folds) {
    char *folded = fold(name);
    const json_t *id = folds ? NULL : json_object_get(json_object_get(index, "exact"), name);
    id = id ? id : json_object_get(json_object_get(index, "folded"), folded);
    free(folded);
    return id ? (int32_t)json_integer_value(id) : NO_LABEL;
}

/* A new array with the place of each name among the stored classes that has one. `is_whole` tells
 * whether every name has a place, and every stored class a name. */
static json_t *places_among(const json_t *stored, const json_t *names, bool *is_whole) {
    json_t *index = index_names(stored);
    json_t *places = json_array();
    bool *is_hit = calloc(json_array_size(stored) + 1, sizeof *is_hit);
    size_t hits = 0;
    for (size_t i = 0; is_hit && i < json_array_size(names); i++) {
        int32_t place = find_name(index, json_string_at(names, i), false);
        if (place != NO_LABEL) {
            json_array_append_new(places, json_integer(place));
            hits += !is_hit[place];
            is_hit[place] = true;
        }
    }
    *is_whole =
        json_array_size(places) == json_array_size(names) && hits == json_array_size(stored);
    free(is_hit);
    json_decref(index);
    return places;
}

static bool is_number(const char *name) {
    return name[0] && strlen(name) < 9 && strspn(name, "0123456789") == strlen(name);
}

static bool is_signed_number(const char *name) {
    return is_number(name + (name[0] == '-'));
}

/* As strings, like Transformers' scripts, but numbers first and by their value. */
static int by_name(const void *left, const void *right) {
    const char *a = ((const SeenLabel *)left)->name;
    const char *b = ((const SeenLabel *)right)->name;
    long a_value = is_signed_number(a) ? strtol(a, NULL, 10) : LONG_MAX;
    long b_value = is_signed_number(b) ? strtol(b, NULL, 10) : LONG_MAX;
    return a_value == b_value ? strcmp(a, b) : a_value < b_value ? -1 : 1;
}

/* A new array. They were seen first, so they lead the list. */
static json_t *training_labels(const Labels *labels) {
    size_t count = 0;
    while (count < labels_count(labels) && labels_at(labels, count)->split == SPLIT_TRAIN) {
        count++;
    }
    Bytes sorted = {0};
    bytes_append(&sorted, labels->seen.data, count * sizeof(SeenLabel));
    json_t *names = sorted.failed ? NULL : json_array();
    if (names && count > 0 && !labels->keeps_order) {
        qsort(sorted.data, count, sizeof(SeenLabel), by_name);
    }
    for (size_t i = 0; names && i < count; i++) {
        json_array_append_new(names, json_string(BYTES_ITEMS(&sorted, SeenLabel)[i].name));
    }
    bytes_free(&sorted);
    return names;
}

/* Whether the names are 0, 1 and so on, or False and True. */
static bool count_from_zero(const json_t *names) {
    size_t id = 0;
    for (double number = 0;
         cell_number(json_array_get(names, id), &number) && number == (double)id;) {
        id++;
    }
    return id == json_array_size(names);
}

/* Data sets are often exported with class numbers. They are taken as the model's own only if they
 * cannot be meant for a smaller set: training must use the last class. A training file renames
 * classes that are only called LABEL_0 and so on. The numbers of a text's classes are never those
 * of a tagger's tags, nor the reverse. */
static bool are_ids_of(const Task *task, const json_t *classes) {
    const Labels *labels = &task->labels;
    const Model *model = task->setup.model;
    long highest = -1;
    for (size_t i = 0; i < labels_count(labels); i++) {
        if (!is_number(labels_at(labels, i)->name)) {
            return false;
        }
        long number = strtol(labels_at(labels, i)->name, NULL, 10);
        highest = number > highest ? number : highest;
    }
    long last = (long)json_array_size(classes) - 1;
    return highest >= 0 && highest <= last && !task->label_list.names &&
           !is_signed_number(json_string_at(classes, 0)) &&
           (labels_at(labels, 0)->split != SPLIT_TRAIN || model_names_labels(model)) &&
           (!task->setup.wanted[SPLIT_TRAIN] || highest == last) &&
           !model_was_saved_with(model,
                                 task->kind->head == HEAD_TOKEN ? HEAD_SEQUENCE : HEAD_TOKEN);
}

static bool report_unknown(const Task *task, Error *error) {
    enum { MOST_TO_NAME = 5 };
    const Labels *labels = &task->labels;
    bool is_listed = task->classes == task->label_list.names;
    const char *source = is_listed ? "--label_list"
                         : !task->label_list.names && labels->seen.size > 0 &&
                                 labels_at(labels, 0)->split == SPLIT_TRAIN
                             ? "the training file"
                             : "the model's config.json";
    size_t missed = 0;
    for (size_t i = 0; i < labels_count(labels); i++) {
        const SeenLabel *label = labels_at(labels, i);
        if (label->class_id == NO_LABEL && label->split != SPLIT_PREDICT) {
            return FAIL_INPUT(error,
                              "%s:%zu: the label \"%s\" is not in %s, so it could never be "
                              "predicted; correct it, or %s",
                              label->place.path, label->place.line, label->name, source,
                              is_listed ? "add it there" : "train on examples of it");
        }
        if (label->class_id == NO_LABEL && missed++ < MOST_TO_NAME) {
            event_warning(task->setup.listener,
                          "%s:%zu: the label \"%s\" is not in %s, so it is scored as missed",
                          label->place.path, label->place.line, label->name, source);
        }
    }
    if (missed > MOST_TO_NAME) {
        event_warning(task->setup.listener, "%zu labels of the test file in all are not in %s",
                      missed, source);
    }
    return true;
}

bool labels_match(Task *task, json_t *classes, Error *error) {
    task->classes = classes;
    bool are_ids = are_ids_of(task, classes);
    json_t *index = index_names(classes);
    for (size_t i = 0; i < labels_count(&task->labels); i++) {
        SeenLabel *label = labels_at(&task->labels, i);
        label->class_id =
            are_ids ? (int32_t)strtol(label->name, NULL, 10) : find_name(index, label->name, false);
    }
    json_decref(index);
    if (are_ids) {
        size_t last = json_array_size(classes) - 1;
        event_warning(task->setup.listener,
                      "the labels are numbers; taking them as the ids in the model's id2label, "
                      "where 0 is %s and %zu is %s",
                      json_string_at(classes, 0), last, json_string_at(classes, last));
    }
    return report_unknown(task, error);
}

/* Two spellings may be one class or two, which only the user knows. */
static bool check_letter_case(const Labels *labels, const json_t *classes, Error *error) {
    json_t *index = index_names(classes);
    bool ok = true;
    for (size_t id = 0; ok && id < json_array_size(classes); id++) {
        const char *name = json_string_at(classes, id);
        const char *twin = json_string_at(classes, (size_t)find_name(index, name, true));
        Place place =
            labels_at(labels, (size_t)json_integer_value(json_object_get(labels->numbers, name)))
                ->place;
        ok = !twin || twin == name ||
             FAIL_INPUT(error,
                        "%s:%zu: the labels \"%s\" and \"%s\" differ only in letter case, width or "
                        "a full stop; name the "
                        "classes with --label_list, with one of these to merge them, or with both "
                        "to keep them apart",
                        place.path, place.line, name, twin);
    }
    json_decref(index);
    return ok;
}

void labels_warn_of_spellings(const Task *task) {
    const Model *model = task->setup.model;
    json_t *names = training_labels(&task->labels);
    bool are_stored = false;
    json_decref(places_among(model ? model->stored_labels : NULL, names, &are_stored));
    Error problem;
    if (!task->label_list.names && !are_stored &&
        !check_letter_case(&task->labels, names, &problem)) {
        event_warning(task->setup.listener, "%s", problem.message);
    }
    json_decref(names);
}

/* A new reference. Sets the model's `class_rows` where its head cannot stay as it is stored. */
static json_t *choose_classes(Task *task, json_t *names, Error *error) {
    Model *model = task->setup.model;
    json_t *stored = model->stored_labels;
    bool is_listed = names == task->label_list.names;
    bool trains = task->setup.wanted[SPLIT_TRAIN];
    bool is_whole = false;
    json_t *places = places_among(stored, names, &is_whole);
    bool shares_names = json_array_size(places) > 0;
    bool is_unnamed =
        (!model_names_labels(model) || count_from_zero(stored)) &&
        !model_was_saved_with(model, task->kind->head == HEAD_TOKEN ? HEAD_SEQUENCE : HEAD_TOKEN);
    json_t *classes = names;
    if (is_listed ? !trains && shares_names && !is_unnamed
                  : is_whole || json_array_size(names) == 0 || are_ids_of(task, stored)) {
        classes = stored;
    } else if (!trains) {
        classes = is_unnamed || shares_names ? names : NULL;
        (void)(classes ||
               FAIL_INPUT(error,
                          "none of the data's classes, such as \"%s\", is one of the model's, such "
                          "as \"%s\"; give --label_list with the model's names, in the order of "
                          "the data's numbers",
                          json_string_at(names, 0), json_string_at(stored, 0)));
    } else if (is_whole && json_array_size(names) == json_array_size(stored)) {
        model->class_rows = json_equal(names, stored) ? NULL : json_incref(places);
    } else if (!is_unnamed || !(is_listed || count_from_zero(names))) {
        model->class_rows = json_array();
    }
    json_decref(places);
    bool ok = classes &&
              (classes == stored || is_listed || check_letter_case(&task->labels, names, error));
    return ok ? json_incref(classes) : NULL;
}

bool labels_attach_head(Task *task, Error *error) {
    const TaskSetup *setup = &task->setup;
    json_t *classes = NULL;
    if (setup->resumed) {
        classes = json_incref(task->label_list.names ? task->label_list.names
                                                     : setup->resumed->stored_labels);
        setup->model->class_rows =
            json_incref(json_object_get(task_saved_settings(task), CLASS_ROWS));
    } else {
        json_t *names = task->label_list.names ? json_incref(task->label_list.names)
                                               : training_labels(&task->labels);
        classes = names || FAIL_MEMORY(error) ? choose_classes(task, names, error) : NULL;
        json_decref(names);
    }
    if (classes && json_array_size(classes) == 0) {
        json_decref(classes);
        return FAIL_INPUT(error,
                          "%s has no labels in its config.json: it was not trained for this task; "
                          "add --train_file and --do_train",
                          setup->options->model_name_or_path);
    }
    if (setup->model->class_rows) {
        json_object_set(task->settings, CLASS_ROWS, setup->model->class_rows);
    }
    return classes && labels_match(task, classes, error) &&
           model_attach_head(setup->model, task->kind->head, classes, error);
}

bool labels_check_count(const Task *task, Error *error) {
    enum { MOST_TO_NAME = 10 };
    const json_t *names = task->setup.model->labels;
    size_t count = json_array_size(names);
    int64_t asked = task->setup.options->num_labels;
    if (asked < 0 || (size_t)asked == count) {
        return true;
    }
    Bytes list = {0};
    for (size_t i = 0; i < count && i < MOST_TO_NAME; i++) {
        bytes_printf(&list, "%s\"%.60s\"", i > 0 ? ", " : "", json_string_at(names, i));
    }
    bool is_listed = task->label_list.names != NULL;
    bool trains = task->setup.wanted[SPLIT_TRAIN];
    error_set(error, ERROR_INPUT, "--num_labels is %lld, but %s has %zu: %s%s; correct it%s",
              (long long)asked,
              !trains     ? "the model"
              : is_listed ? "the list of labels"
                          : "the training data",
              count, bytes_text(&list), count > MOST_TO_NAME ? " and more" : "",
              trains && !is_listed && (size_t)asked > count
                  ? ", or name all the classes with --label_list"
                  : " or leave it out");
    bytes_free(&list);
    return false;
}
