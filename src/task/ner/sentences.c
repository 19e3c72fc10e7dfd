#include "task/ner/sentences.h"

#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "base/strings.h"

static const char *const WORD_COLUMNS[] = {"tokens", "words", "text", "sentence", NULL};
static const char *const TAG_COLUMNS[] = {"tags", "labels", "label", "tag", NULL};

typedef struct {
    const TaskSetup *setup;
    const LabelList *list;
    SentenceVisitor visitor;
    Arena names;
    const char *words; /* the columns; a record may lack the second */
    const char *tags;
    bool is_tokenized;
    TokenRow tokens;
} Reading;

size_t sentence_word_count(Sentence sentence) {
    return sentence.tokens ? framed_example(&sentence.tokens->framed).length
                           : json_array_size(sentence.words);
}

/* No file can have an empty tag. */
bool tag_is_hidden(const char *tag) {
    return !tag[0];
}

bool tag_is_ignored(const char *tag) {
    return string_equal(tag, "-100");
}

static const char *key_of(const Record *record, const json_t *field) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (record->fields, key, value) {
        if (value == field) {
            return key;
        }
    }
    return NULL;
}

static json_t *first_list(const Record *record, const char *const *names) {
    for (; *names; names++) {
        json_t *field = record_field(record, *names);
        if (json_is_array(field)) {
            return field;
        }
    }
    return NULL;
}

/* The first list column besides `taken`; `others` counts the further ones. */
static json_t *other_list(const Record *record, const json_t *taken, size_t *others) {
    json_t *found = NULL;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (record->fields, key, value) {
        if (json_is_array(value) && value != taken) {
            *others += found != NULL;
            found = found ? found : value;
        }
    }
    return found;
}

/* Keeps the column's name, and tells the user when it is not the expected one. */
static bool adopt(Reading *reading, const Record *record, const json_t *field, const char *expected,
                  const char *role, const char **name) {
    const char *key = record_field(record, expected) == field ? NULL : key_of(record, field);
    if (key) {
        event_note(reading->setup->listener, "%s: taking the %s from the column \"%s\"",
                   record->path, role, key);
    }
    *name = key ? arena_copy(&reading->names, key, strlen(key)) : expected;
    return *name != NULL;
}

static bool has_tokens(const Record *record, const Options *options, const json_t *tags) {
    return tokenized_is_offered(record) &&
           (options->text_column_name
                ? tokenized_names_ids(options->text_column_name)
                : !record_field(record, WORD_COLUMNS[0]) && !first_list(record, WORD_COLUMNS) &&
                      !tokenized_has_words(record, tags));
}

/* The column of the words' tags is often still there, so that of the tokens comes first. */
static bool find_token_tags(Reading *reading, const Record *record, const json_t *tags,
                            Error *error) {
    const char *named = reading->setup->options->label_column_name;
    const char *name = named ? named : "labels";
    tags = named || record_field(record, name) ? record_field(record, name) : tags;
    if (!tags && reading->visitor.needs_tags) {
        return column_fail(record, "a label for each token", name, "label_column_name", error);
    }
    return adopt(reading, record, tags, name, "tags", &reading->tags) || FAIL_MEMORY(error);
}

static bool find_columns(Reading *reading, const Record *record, Error *error) {
    const Options *options = reading->setup->options;
    const char *word_name = options->text_column_name ? options->text_column_name : WORD_COLUMNS[0];
    const char *tag_name = options->label_column_name
                               ? options->label_column_name
                               : arena_printf(&reading->names, "%s_tags", options->task_name);
    if (!tag_name) {
        return FAIL_MEMORY(error);
    }
    json_t *words = record_field(record, word_name);
    json_t *tags = record_field(record, tag_name);
    if (!tags && !options->label_column_name) {
        const char *const task_column[] = {options->task_name, NULL};
        tags = first_list(record, task_column);
        tags = tags ? tags : first_list(record, TAG_COLUMNS);
    }
    reading->is_tokenized = has_tokens(record, options, tags);
    if (reading->is_tokenized) {
        return find_token_tags(reading, record, tags, error);
    }
    size_t rivals = 0;
    if (!words && !options->text_column_name) {
        words = first_list(record, WORD_COLUMNS);
        words = words ? words : other_list(record, tags, &rivals);
    }
    if (!tags && !options->label_column_name && reading->visitor.split != SPLIT_PREDICT) {
        rivals = 0;
        tags = other_list(record, words, &rivals);
        tags = rivals == 0 ? tags : NULL;
    }
    bool predicts = reading->visitor.split == SPLIT_PREDICT;
    if (!words) {
        return column_fail(record, "a list of words", word_name, "text_column_name", error);
    }
    if (!tags && (reading->visitor.needs_tags || (options->label_column_name && !predicts))) {
        return column_fail(record, "a tag for each word", tag_name, "label_column_name", error);
    }
    if (words == tags && json_is_array(words)) {
        return FAIL_INPUT(error,
                          "%s:%zu: the column \"%s\" cannot be both the words and the tags; check "
                          "--text_column_name and --label_column_name",
                          record->path, record->line, key_of(record, words));
    }
    id_columns_check_text(record, key_of(record, words), reading->setup->listener);
    if (!tags) {
        event_note(reading->setup->listener,
                   "%s:%zu: no tags in a column \"%s\"; examples without them are not scored",
                   record->path, record->line, tag_name);
    }
    return (adopt(reading, record, words, word_name, "words", &reading->words) &&
            adopt(reading, record, tags, tag_name, "tags", &reading->tags)) ||
           FAIL_MEMORY(error);
}

/* Numbers that have been through a table come as 1.0. */
static bool is_whole(const json_t *item) {
    double value = json_real_value(item);
    return json_is_real(item) && value == floor(value) && fabs(value) < 1e9;
}

/* These two take a string or a number that stands for one, and give a new reference to a string. */
static json_t *word_text(json_t *item) {
    return json_is_integer(item) ? json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(item))
                                 : json_incref(item);
}

static json_t *tag_text(json_t *item) {
    if (!json_is_string(item)) {
        return json_is_real(item) ? json_sprintf("%d", (int)json_real_value(item))
                                  : word_text(item);
    }
    size_t length = 0;
    const char *start = string_trim(json_string_value(item), &length);
    return length == json_string_length(item) ? json_incref(item) : json_stringn(start, length);
}

static bool fail_item(const Record *record, const char *column, size_t index, const char *fault,
                      Error *error) {
    return FAIL_INPUT(error, "%s:%zu: item %zu of \"%s\" is %s", record->path,
                      record_item_line(record, index), index + 1, column, fault);
}

/* A new reference to the name of a tag that is `text` and, in the file, `item`. */
static json_t *listed_tag(const LabelList *list, json_t *item, json_t *text, Error *error) {
    json_t *label = json_is_string(item) ? text : item;
    if (!list->names || tag_is_ignored(json_string_value(text))) {
        return json_incref(text);
    }
    return label_list_hides(list, label) ? json_string("") : label_list_name(list, label, error);
}

/* Checks a list of words or, with `names`, of tags, and makes each item a string. */
static bool as_strings(const Record *record, const char *column, json_t *list,
                       const LabelList *names, Error *error) {
    bool are_tags = names != NULL;
    if (!json_is_array(list)) {
        return FAIL_INPUT(error,
                          "%s:%zu: \"%s\" must be a list with an item for each word, but is %s",
                          record->path, record->line, column,
                          list && !json_is_null(list) ? "a single value" : "missing");
    }
    size_t i = 0;
    json_t *item = NULL;
    json_array_foreach (list, i, item) {
        if (!json_is_string(item) && !json_is_integer(item) && !(are_tags && is_whole(item))) {
            return fail_item(record, column, i,
                             json_is_null(item) ? "null; fill it in, in quotes"
                                                : "not text; write it in quotes",
                             error);
        }
        json_t *text = are_tags ? tag_text(item) : word_text(item);
        if (are_tags && text && json_string_length(text) == 0) {
            json_decref(text);
            return fail_item(record, column, i, "empty; write a tag, or -100 for none", error);
        }
        json_t *name = are_tags && text ? listed_tag(names, item, text, error) : json_incref(text);
        bool is_refused = text && !name;
        json_decref(text);
        if (is_refused) {
            error_prefix(error, "%s:%zu: ", record->path, record_item_line(record, i));
            return false;
        }
        if (json_array_set_new(list, i, name) != 0) {
            return FAIL_MEMORY(error);
        }
    }
    return true;
}

static bool visit_tokens(Reading *reading, Visit visit, Error *error) {
    const Record *record = visit.record;
    TokenRow *row = &reading->tokens;
    json_t *padded = NULL;
    LabelList places = *reading->list;
    places.has_numbers = false; /* beside token ids, numbers are always class ids */
    if (!tokenized_read(row, record, reading->setup, error) ||
        !tokenized_column(row, record, reading->tags, &padded, error) ||
        ((padded || reading->visitor.needs_tags) &&
         !as_strings(record, reading->tags, padded, &places, error))) {
        return false;
    }
    if (visit.starts_file) {
        tokenized_announce(row, record, reading->setup, false);
    }
    Sentence sentence = {record, visit.index, NULL, padded ? json_array() : NULL, row};
    bool ok = true;
    for (size_t i = 0; ok && padded && i < sentence_word_count(sentence); i++) {
        ok = json_array_append(sentence.tags, json_array_get(padded, row->first + i)) == 0 ||
             FAIL_MEMORY(error);
    }
    ok = ok && reading->visitor.visit(reading->visitor.context, sentence, error);
    json_decref(sentence.tags);
    return ok;
}

static bool visit_record(void *context, Visit visit, Error *error) {
    Reading *reading = context;
    const Record *record = visit.record;
    if (visit.starts_file && !find_columns(reading, record, error)) {
        return false;
    }
    if (reading->is_tokenized) {
        return visit_tokens(reading, visit, error);
    }
    Sentence sentence = {record, visit.index, record_field(record, reading->words),
                         record_field(record, reading->tags), NULL};
    if (!as_strings(record, reading->words, sentence.words, NULL, error)) {
        return false;
    }
    if (!reading->visitor.needs_tags && (!sentence.tags || json_is_null(sentence.tags))) {
        sentence.tags = NULL;
    } else if (!as_strings(record, reading->tags, sentence.tags, reading->list, error)) {
        return false;
    } else if (json_array_size(sentence.tags) != json_array_size(sentence.words)) {
        return FAIL_INPUT(error, "%s:%zu: %zu words but %zu tags; each word needs one tag",
                          record->path, record->line, json_array_size(sentence.words),
                          json_array_size(sentence.tags));
    }
    return reading->visitor.visit(reading->visitor.context, sentence, error);
}

bool sentences_read(const Task *task, SentenceVisitor visitor, Error *error) {
    const TaskSetup *setup = &task->setup;
    Reading reading = {.setup = setup, .list = &task->label_list, .visitor = visitor};
    bool ok = records_visit(setup,
                            (RecordVisitor){visitor.split, CONTENT_SENTENCES, visitor.limit,
                                            visit_record, &reading, NULL},
                            error);
    arena_free(&reading.names);
    bytes_free(&reading.tokens.framed.tokens);
    return ok;
}
