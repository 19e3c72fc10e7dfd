/* The evident columns, going by their names and by a file's first row. */
#include <string.h>
#include <strings.h>

#include "base/strings.h"
#include "data/read/column_names.h"
#include "task/classify/classify.h"

static const char *const PAIRS[][2] = {{"sentence1", "sentence2"}, {"premise", "hypothesis"},
                                       {"question1", "question2"}, {"question", "sentence"},
                                       {"text", "text_pair"},      {"text1", "text2"},
                                       {"text_a", "text_b"},       {"#1 String", "#2 String"}};
static const char *const LIKELY_LABEL_NAMES[] = {
    "target", "class", "category", "sentiment", "is_duplicate", "quality", "score", "rating", "y"};

static ColumnRole role_of(const char *key) {
    return column_role((Cell){key, strlen(key)});
}

/* Several words, or a script that may have no spaces: not a class's code, a hash or an address. */
static bool is_prose(const json_t *value) {
    const char *text = json_is_string(value) ? json_string_value(value) : "";
    bool found = false;
    for (size_t i = 0; !found && text[i]; i++) {
        found = text[i] == ' ' || (text[i] & 0x80);
    }
    return found && !cell_is_number((Cell){text, strlen(text)});
}

/* Where the names say nothing, as in "v1,v2", the text is longer than its label. */
static const char *likeliest_text(const Record *rest) {
    const char *best = record_key(rest, "sentence");
    best = best ? best : record_text_column(rest);
    if (!best || role_of(best) == COLUMN_TEXT) {
        return best;
    }
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (rest->fields, key, value) {
        if (role_of(key) == COLUMN_UNKNOWN && is_prose(value) &&
            json_string_length(value) > json_string_length(json_object_get(rest->fields, best))) {
            best = key;
        }
    }
    return best;
}

/* The two texts keep the order of the file, as in run_glue.py. */
static void add_pair(Columns *columns, const Record *rest, const char *text) {
    Record others = {.fields = json_copy(rest->fields)};
    json_object_del(others.fields, text);
    const char *second = others.fields ? likeliest_text(&others) : NULL;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (rest->fields, key, value) {
        if (second && (string_equal(key, text) || string_equal(key, second))) {
            json_decref(columns->text);
            columns->text = json_pack("[s]", key);
            columns->pair = json_pack("[s]", string_equal(key, text) ? second : text);
            break;
        }
    }
    json_decref(others.fields);
}

void columns_guess_text(Columns *columns, const Record *rest, bool wants_pair) {
    for (size_t i = 0; i < COUNT_OF(PAIRS); i++) {
        if (record_field(rest, PAIRS[i][0]) && record_field(rest, PAIRS[i][1])) {
            columns->text = json_pack("[s]", record_key(rest, PAIRS[i][0]));
            columns->pair = json_pack("[s]", record_key(rest, PAIRS[i][1]));
            return;
        }
    }
    const char *text = likeliest_text(rest);
    columns->text = text ? json_pack("[s]", text) : NULL;
    if (text && wants_pair) {
        add_pair(columns, rest, text);
    }
}

/* A first column without a name is a data frame's index, unless no column has a name. */
static bool is_id(const char *key, const Options *options, bool is_headerless) {
    return role_of(key) == COLUMN_ID ||
           (options->id_column && strcasecmp(key, options->id_column) == 0) ||
           (string_equal(key, "column_1") && !is_headerless);
}

static bool is_flag_value(const json_t *value, bool soft) {
    double number = 0;
    return classify_number(value, &number) &&
           (number == 0 || number == 1 || (soft && number > 0 && number < 1));
}

json_t *columns_guess_labels(const Record *record, const Record *rest, const Options *options,
                             const char **rival) {
    const char *likely = NULL;
    *rival = NULL;
    for (size_t i = 0; !*rival && i < COUNT_OF(LIKELY_LABEL_NAMES); i++) {
        *(likely ? rival : &likely) = record_key(rest, LIKELY_LABEL_NAMES[i]);
    }
    if (likely) {
        return json_pack("[s]", likely);
    }
    json_t *flags = json_array();
    const char *other = NULL;
    size_t count = 0;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (rest->fields, key, value) {
        if (is_id(key, options, record_field(record, "column_2") != NULL)) {
            continue;
        }
        count++;
        if (is_flag_value(value, options->soft_labels)) {
            json_array_append_new(flags, json_string(key));
        } else {
            other = other ? other : key;
        }
    }
    if (json_array_size(flags) > 1 || (count == 1 && !other)) {
        *rival = other;
        return flags;
    }
    json_decref(flags);
    return count == 1 ? json_pack("[s]", other) : NULL;
}
