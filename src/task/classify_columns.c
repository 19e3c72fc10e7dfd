/* Which columns hold the text and the labels: those that the flags name, else those of the file
 * before, else the evident ones. */
#include <string.h>
#include <strings.h>

#include "base/strings.h"
#include "data/columns.h"
#include "task/classify.h"

static const char *const PAIRS[][2] = {{"sentence1", "sentence2"}, {"premise", "hypothesis"},
                                       {"question1", "question2"}, {"question", "sentence"},
                                       {"text", "text_pair"},      {"text1", "text2"},
                                       {"text_a", "text_b"},       {"#1 String", "#2 String"}};
static const char *const LABEL_NAMES[] = {"label", "labels", "gold_label", NULL};
static const char *const LIKELY_LABEL_NAMES[] = {
    "target",  "class", "category", "sentiment", "is_duplicate",
    "quality", "score", "rating",   "y",         NULL};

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

static const char *first_missing(const Record *record, const json_t *names) {
    for (size_t i = 0; i < json_array_size(names); i++) {
        if (!record_field(record, json_string_value(json_array_get(names, i)))) {
            return json_string_value(json_array_get(names, i));
        }
    }
    return NULL;
}

static bool has_all(const Record *record, const json_t *names) {
    return json_array_size(names) > 0 && !first_missing(record, names);
}

static void remove_columns(Record *record, const json_t *names) {
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *key = column_named(record, json_string_value(json_array_get(names, i)));
        if (key) {
            json_object_del(record->fields, key);
        }
    }
}

/* A first column without a name is a data frame's index, unless no column has a name. */
static bool is_id(const Record *record, const char *key) {
    return column_role((Cell){key, strlen(key)}) == COLUMN_ID ||
           (string_equal(key, "column_1") && !record_field(record, "column_2"));
}

static bool is_flag_value(const json_t *value, bool soft) {
    double number = 0;
    return classify_number(value, &number) &&
           (number == 0 || number == 1 || (soft && number > 0 && number < 1));
}

/* A new array of the columns that are no ids and, if asked, hold 0 or 1. */
static json_t *candidates(const Record *record, const Options *options, bool flags_only) {
    json_t *names = json_array();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (record->fields, key, value) {
        bool is_named_id = options->id_column && strcasecmp(key, options->id_column) == 0;
        if (!is_id(record, key) && !is_named_id &&
            (!flags_only || is_flag_value(value, options->soft_labels))) {
            json_array_append_new(names, json_string(key));
        }
    }
    return names;
}

static void guess_text(const Classify *classify, const Record *rest, Columns *columns) {
    for (size_t i = 0; i < COUNT_OF(PAIRS); i++) {
        if (record_field(rest, PAIRS[i][0]) && record_field(rest, PAIRS[i][1])) {
            columns->text = just(column_named(rest, PAIRS[i][0]));
            columns->pair = just(column_named(rest, PAIRS[i][1]));
            return;
        }
    }
    const char *usual = column_named(rest, "sentence");
    columns->text = just(usual ? usual : record_text_column(rest));
    /* run_glue.py takes any second text as a pair. */
    if (columns->text && (classify->task.kind == &GLUE_TASK || classify->columns.pair)) {
        Record others = {.fields = json_copy(rest->fields)};
        remove_columns(&others, columns->text);
        columns->pair = others.fields ? just(record_text_column(&others)) : NULL;
        json_decref(others.fields);
    }
}

/* The flags' columns. The two of a well-known pair stay a pair unless a delimiter is given. */
static Columns named_text(const Classify *classify, Split split) {
    const Options *options = classify->task.setup.options;
    bool for_test = split == SPLIT_PREDICT && options->test_text_column_names;
    Columns named = {
        split_names(for_test ? options->test_text_column_names : options->text_column_names),
        for_test ? NULL : just(options->text_pair_column_name), NULL};
    if (json_array_size(named.text) == 2 && !named.pair) {
        bool is_pair =
            string_equal(json_string_value(json_array_get(named.text, 0)), PAIRS[0][0]) &&
            string_equal(json_string_value(json_array_get(named.text, 1)), PAIRS[0][1]) &&
            !options_given(options, "text_column_delimiter");
        if (is_pair || (for_test && (classify->columns.pair || options->text_pair_column_name))) {
            named.pair = json_pack("[O]", json_array_get(named.text, 1));
            json_array_remove(named.text, 1);
        }
    }
    return named;
}

static void free_columns(Columns columns) {
    json_decref(columns.text);
    json_decref(columns.pair);
    json_decref(columns.label);
}

/* `rest` lacks the label columns that are known by name. Sets `guessed` if it had to. */
static bool find_text(const Classify *classify, Split split, const Record *record, Record *rest,
                      Columns *columns, bool *guessed, Error *error) {
    Columns named = named_text(classify, split);
    const char *missing = first_missing(record, named.text) ? first_missing(record, named.text)
                                                            : first_missing(record, named.pair);
    bool may_differ =
        split == SPLIT_PREDICT && !classify->task.setup.options->test_text_column_names;
    const char *flag = split == SPLIT_PREDICT ? "test_text_column_names" : "text_column_names";
    bool ok = !missing || may_differ || column_fail(record, "text", missing, flag, error);
    Columns before = classify->columns;
    if (ok && !missing && named.text) {
        columns->text = json_incref(named.text);
        columns->pair = json_incref(named.pair);
    } else if (ok && has_all(record, before.text) && !first_missing(record, before.pair)) {
        columns->text = json_incref(before.text);
        columns->pair = json_incref(before.pair);
    } else if (ok) {
        remove_columns(rest, missing ? NULL : named.pair);
        guess_text(classify, rest, columns);
        if (named.pair && !missing) {
            json_decref(columns->pair);
            columns->pair = json_incref(named.pair);
        }
        *guessed = true;
        ok = columns->text || column_fail(record, "text", "sentence", flag, error);
    }
    free_columns(named);
    if (ok && before.text && (before.pair != NULL) != (columns->pair != NULL)) {
        return FAIL_INPUT(
            error, "%s:%zu: this file has %s, unlike the one before; name its columns with --%s",
            record->path, record->line, columns->pair ? "two texts a row" : "one text a row", flag);
    }
    return ok;
}

/* What the flags, the file before, the model or the usual names say. May be missing columns. */
static json_t *expected_labels(const Classify *classify, const Record *record) {
    const TaskSetup *setup = &classify->task.setup;
    if (setup->options->label_column_name || setup->options->label_column_names) {
        return setup->options->label_column_name ? just(setup->options->label_column_name)
                                                 : split_names(setup->options->label_column_names);
    }
    if (json_array_size(classify->columns.label) > 1 || has_all(record, classify->columns.label)) {
        return json_incref(classify->columns.label);
    }
    const char *usual = column_among(record, LABEL_NAMES);
    bool has_models = setup->model && !setup->wanted[SPLIT_TRAIN] &&
                      json_array_size(setup->model->stored_labels) > 1 &&
                      has_all(record, setup->model->stored_labels);
    return usual ? just(usual) : has_models ? json_incref(setup->model->stored_labels) : NULL;
}

/* `rest` lacks the text columns. */
static json_t *guess_labels(const Record *rest, const Options *options) {
    const char *likely = column_among(rest, LIKELY_LABEL_NAMES);
    json_t *names = likely ? just(likely) : candidates(rest, options, true);
    if (!likely && json_array_size(names) < 2) {
        json_decref(names);
        names = candidates(rest, options, false);
        if (json_array_size(names) != 1) {
            json_decref(names);
            return NULL;
        }
    }
    return names;
}

static void append_names(Bytes *line, const char *role, const json_t *names) {
    for (size_t i = 0; i < json_array_size(names); i++) {
        bytes_printf(line, "%s\"%s\"", i == 0 ? role : ", ",
                     json_string_value(json_array_get(names, i)));
    }
}

static void tell(const Classify *classify, const Record *record) {
    Bytes line = {0};
    append_names(&line, "the text from ", classify->columns.text);
    append_names(&line, ", its pair from ", classify->columns.pair);
    append_names(&line, ", the labels from ", classify->columns.label);
    event_note(classify->task.setup.listener, "%s: taking %s%s", record->path, bytes_text(&line),
               classify->columns.label ? "" : "; it has no labels");
    bytes_free(&line);
}

static bool find_all(const Classify *classify, Split split, const Record *record, Record *rest,
                     Columns *columns, bool *guessed, Error *error) {
    const Options *options = classify->task.setup.options;
    columns->label = expected_labels(classify, rest);
    remove_columns(rest, columns->label);
    if (!find_text(classify, split, record, rest, columns, guessed, error)) {
        return false;
    }
    remove_columns(rest, columns->text);
    remove_columns(rest, columns->pair);
    const char *missing = first_missing(record, columns->label);
    if (missing && split != SPLIT_PREDICT) {
        return column_fail(record, "labels", missing,
                           json_array_size(columns->label) > 1 ? "label_column_names"
                                                               : "label_column_name",
                           error);
    }
    if (missing || !columns->label) {
        json_decref(columns->label);
        columns->label = split == SPLIT_PREDICT ? NULL : guess_labels(rest, options);
        *guessed = true;
    }
    return true;
}

bool classify_find_columns(Classify *classify, Split split, const Record *record, bool needs_labels,
                           Error *error) {
    Record rest = {.fields = json_copy(record->fields)};
    json_t *removed = split_names(classify->task.setup.options->remove_columns);
    Columns columns = {0};
    bool guessed = false;
    if (rest.fields) {
        remove_columns(&rest, removed);
    }
    bool ok = (rest.fields || FAIL_MEMORY(error)) &&
              find_all(classify, split, record, &rest, &columns, &guessed, error) &&
              (columns.label || !needs_labels ||
               column_fail(record, "labels", "label", "label_column_name", error));
    json_decref(removed);
    json_decref(rest.fields);
    free_columns(classify->columns);
    classify->columns = columns;
    if (ok && guessed) {
        tell(classify, record);
    }
    return ok;
}
