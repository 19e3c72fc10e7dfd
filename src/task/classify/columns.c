#include "task/classify/columns.h"

#include <string.h>

#include "task/classify/classify.h"
#include "task/pretokenized.h"

static const char STORED[] = "packtrain_columns";
static const char *const LABEL_NAMES[] = {"label", "labels", "gold_label", NULL};

typedef struct {
    const Task *task;
    const Options *options;
    Split split;
    const Record *record;
    Record rest; /* its columns that have no role yet */
    Columns before;
    Columns found;
    bool is_news; /* neither the flags nor the file before said so */
    const char *rival_label;
} Search;

/* A new array of the names in a flag's value, or NULL for none. */
static json_t *split_names(const char *list) {
    json_t *names = list ? json_array() : NULL;
    while (names && *list) {
        list += strspn(list, " ");
        size_t size = strcspn(list, ",");
        json_array_append_new(names, json_stringn(list, size));
        list += size + (list[size] == ',');
    }
    return names;
}

static json_t *just(const char *name) {
    return name ? json_pack("[s]", name) : NULL;
}

static const char *name_at(const json_t *names, size_t index) {
    return json_string_value(json_array_get(names, index));
}

static const char *first_missing(const Record *record, const json_t *names) {
    for (size_t i = 0; i < json_array_size(names); i++) {
        if (!record_field(record, name_at(names, i))) {
            return name_at(names, i);
        }
    }
    return NULL;
}

static bool has_all(const Record *record, const json_t *names) {
    return json_array_size(names) > 0 && !first_missing(record, names);
}

static void set_aside(Search *search, const json_t *names) {
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *key = record_key(search->record, name_at(names, i));
        if (key) {
            json_object_del(search->rest.fields, key);
        }
    }
}

/* The flags' columns. sentence1 and sentence2 stay a pair unless a delimiter is given. */
static Columns named_text(const Search *search) {
    const Options *options = search->options;
    bool for_test = search->split == SPLIT_PREDICT && options->test_text_column_names;
    const char *names = for_test ? options->test_text_column_names : options->text_column_names;
    bool is_one = names && strchr(names, ',') && record_field(search->record, names);
    Columns named = {.text = is_one ? just(names) : split_names(names),
                     .pair = for_test ? NULL : just(options->text_pair_column_name)};
    if (json_array_size(named.text) == 2 && !named.pair) {
        bool is_pair = string_equal(name_at(named.text, 0), "sentence1") &&
                       string_equal(name_at(named.text, 1), "sentence2") &&
                       !options_given(options, "text_column_delimiter");
        if (is_pair || (for_test && (search->before.pair || options->text_pair_column_name))) {
            named.pair = just(name_at(named.text, 1));
            json_array_remove(named.text, 1);
        }
    }
    return named;
}

static const char *text_flag(const Search *search) {
    return search->split == SPLIT_PREDICT ? "test_text_column_names" : "text_column_names";
}

static bool choose_text(Search *search, Columns named, Error *error) {
    const Options *options = search->options;
    const Record *record = search->record;
    Columns *found = &search->found;
    const char *missing = first_missing(record, named.text);
    const char *flag = text_flag(search);
    if (!missing && first_missing(record, named.pair)) {
        missing = name_at(named.pair, 0);
        flag = search->split == SPLIT_PREDICT ? flag : "text_pair_column_name";
    }
    /* The flags may be meant for the other files. No guess can replace joined columns. */
    bool may_differ = search->split == SPLIT_PREDICT && !options->test_text_column_names &&
                      (options->train_file || options->validation_file) &&
                      json_array_size(named.text) < 2;
    if (missing && !may_differ) {
        return column_fail(record, "text", missing, flag, error);
    }
    if (!missing && named.text) {
        found->text = json_incref(named.text);
        found->pair = json_incref(named.pair);
        return true;
    }
    json_t *pair = missing ? NULL : named.pair;
    set_aside(search, pair);
    if (has_all(&search->rest, search->before.text) &&
        !first_missing(record, search->before.pair)) {
        found->text = json_incref(search->before.text);
        found->pair = json_incref(search->before.pair);
        found->delimiter = search->before.delimiter;
        search->is_news |= search->before.are_recalled;
    } else {
        columns_guess_text(found, &search->rest,
                           !pair && (classify_is_glue(options) || search->before.pair));
        search->is_news = true;
    }
    if (!found->text && json_is_array(record_field(&search->rest, INPUT_IDS))) {
        if (!tokenized_is_offered(record)) {
            return FAIL_INPUT(error, "%s:%zu: write the ids in \"" INPUT_IDS "\" without quotes",
                              record->path, record->line);
        }
        found->text = just(INPUT_IDS);
    }
    if (pair) {
        json_decref(found->pair);
        found->pair = json_incref(pair);
    }
    return found->text || column_fail(record, "text", "sentence", flag, error);
}

static bool names_ids(Columns columns) {
    return json_array_size(columns.text) == 1 && !columns.pair &&
           tokenized_names_ids(name_at(columns.text, 0));
}

static void find_tokens(Search *search) {
    const Record *record = search->record;
    Columns *found = &search->found;
    found->are_tokens = names_ids(*found) && tokenized_is_offered(record);
    if (found->are_tokens) {
        const char *key = NULL;
        json_t *value = NULL;
        json_object_foreach (record->fields, key, value) {
            if (id_columns_is_companion(key)) {
                json_object_del(search->rest.fields, key);
            }
        }
    } else if (json_array_size(found->text) > 0) {
        id_columns_check_text(record, name_at(found->text, 0), search->task->setup.listener);
    }
}

static bool find_text(Search *search, Error *error) {
    Columns named = named_text(search);
    bool ok = choose_text(search, named, error);
    columns_free(&named);
    set_aside(search, search->found.text);
    set_aside(search, search->found.pair);
    find_tokens(search);
    bool may_hold_pairs = names_ids(search->before) || search->found.are_tokens;
    if (!ok || !search->before.text || may_hold_pairs ||
        !search->before.pair == !search->found.pair) {
        return ok;
    }
    const char *has = search->found.pair ? "two texts a row" : "one text a row";
    if (search->before.are_recalled) {
        event_warning(search->task->setup.listener,
                      "%s: this file has %s, unlike the model's training file",
                      search->record->path, has);
        return true;
    }
    return FAIL_INPUT(error,
                      "%s:%zu: this file has %s, unlike the one before; name its columns with --%s",
                      search->record->path, search->record->line, has, text_flag(search));
}

/* What the flags, the file before, the usual names or the model say. The file may lack them. */
static void expect_labels(Search *search) {
    const TaskSetup *setup = &search->task->setup;
    const Options *options = search->options;
    Columns *found = &search->found;
    const char *usual = column_among(&search->rest, LABEL_NAMES);
    json_t *classes =
        setup->model && !setup->wanted[SPLIT_TRAIN] ? setup->model->stored_labels : NULL;
    if (options->label_column_name || options->label_column_names) {
        found->by_class = !options->label_column_name;
        found->label = found->by_class ? split_names(options->label_column_names)
                                       : just(options->label_column_name);
    } else if (has_all(&search->rest, search->before.label) ||
               (search->before.by_class && !search->before.are_recalled)) {
        found->label = json_incref(search->before.label);
        found->by_class = search->before.by_class;
        search->is_news |= search->before.are_recalled;
    } else if (usual) {
        found->label = just(usual);
        search->is_news |= !string_equal(usual, LABEL_NAMES[0]);
    } else if (json_array_size(classes) > 1 && has_all(&search->rest, classes)) {
        found->label = json_incref(classes);
        found->by_class = true;
        search->is_news = true;
    }
    set_aside(search, found->label);
}

/* A test file's other columns are seldom labels, so there is no guessing in it. */
static bool find_labels(Search *search, bool needs_labels, Error *error) {
    Columns *found = &search->found;
    const char *missing = first_missing(search->record, found->label);
    if (missing && search->split != SPLIT_PREDICT) {
        return column_fail(search->record, "labels", missing,
                           found->by_class ? "label_column_names" : "label_column_name", error);
    }
    if (missing || !found->label) {
        json_decref(found->label);
        found->label = search->split == SPLIT_PREDICT
                           ? NULL
                           : columns_guess_labels(search->record, &search->rest, search->options,
                                                  &search->rival_label);
        found->by_class = json_array_size(found->label) > 1;
        search->is_news = true;
    }
    return found->label || !needs_labels ||
           column_fail(search->record, "labels", "label", "label_column_name", error);
}

static void append_names(Bytes *line, const char *role, const json_t *names) {
    for (size_t i = 0; i < json_array_size(names); i++) {
        bytes_printf(line, "%s\"%s\"", i == 0 ? role : ", ", name_at(names, i));
    }
}

static void tell(const Search *search) {
    Listener listener = search->task->setup.listener;
    Bytes line = {0};
    append_names(&line, search->found.are_tokens ? "the tokens from " : "the text from ",
                 search->found.text);
    append_names(&line, ", its pair from ", search->found.pair);
    append_names(&line, ", the labels from ", search->found.label);
    event_note(listener, "%s: taking %s%s", search->record->path, bytes_text(&line),
               search->found.label ? "" : ", and no labels");
    bytes_free(&line);
    if (search->rival_label && search->found.by_class) {
        event_warning(
            listener,
            "%s:%zu: \"%s\" is not 0 or 1, so that column is no class; if it is one, name "
            "them all with --label_column_names",
            search->record->path, search->record->line, search->rival_label);
    } else if (search->rival_label) {
        event_warning(listener,
                      "%s: \"%s\" could hold the labels as well; choose with --label_column_name",
                      search->record->path, search->rival_label);
    }
}

/* Later files, such as the test file, may well lack a column. */
static bool remove_unwanted(Search *search, Error *error) {
    json_t *unwanted = split_names(search->options->remove_columns);
    const char *missing = first_missing(search->record, unwanted);
    bool ok = !missing || search->before.text || search->split != SPLIT_TRAIN ||
              column_fail(search->record, "data to ignore", missing, "remove_columns", error);
    set_aside(search, unwanted);
    json_decref(unwanted);
    return ok;
}

bool columns_find(Columns *columns, const Task *task, Split split, const Record *record,
                  bool needs_labels, Error *error) {
    Search search = {.task = task,
                     .options = task->setup.options,
                     .split = split,
                     .record = record,
                     .rest = {.fields = json_copy(record->fields)},
                     .before = *columns,
                     .found = {.delimiter = task->setup.options->text_column_delimiter}};
    bool ok = (search.rest.fields || FAIL_MEMORY(error)) && remove_unwanted(&search, error);
    if (ok) {
        expect_labels(&search);
        ok = find_text(&search, error) && find_labels(&search, needs_labels, error);
    }
    if (ok && search.is_news) {
        tell(&search);
    }
    json_decref(search.rest.fields);
    columns_free(columns);
    *columns = search.found;
    return ok;
}

void columns_free(Columns *columns) {
    json_decref(columns->text);
    json_decref(columns->pair);
    json_decref(columns->label);
    *columns = (Columns){0};
}

bool columns_store(const Columns *columns, bool are_soft, Model *model, Error *error) {
    json_t *stored = json_pack("{s:O, s:O*, s:s, s:O, s:b, s:b}", "text", columns->text,
                               "text_pair", columns->pair, "delimiter", columns->delimiter, "label",
                               columns->label, "by_class", columns->by_class, "soft", are_soft);
    return json_object_set_new(model->json, STORED, stored) == 0 || FAIL_MEMORY(error);
}

/* A new reference, or NULL unless the value is a list of names. */
static json_t *stored_names(const json_t *stored, const char *key) {
    json_t *names = json_object_get(stored, key);
    size_t count = 0;
    while (name_at(names, count)) {
        count++;
    }
    return count > 0 && count == json_array_size(names) ? json_incref(names) : NULL;
}

void columns_recall(Columns *columns, const Model *model) {
    const json_t *stored = json_object_get(model->json, STORED);
    const char *delimiter = json_string_value(json_object_get(stored, "delimiter"));
    if (delimiter) {
        *columns = (Columns){.text = stored_names(stored, "text"),
                             .pair = stored_names(stored, "text_pair"),
                             .label = stored_names(stored, "label"),
                             .delimiter = delimiter,
                             .by_class = json_is_true(json_object_get(stored, "by_class")),
                             .are_recalled = true};
    }
}

bool columns_were_soft(const Model *model) {
    return json_is_true(json_object_get(json_object_get(model->json, STORED), "soft"));
}
