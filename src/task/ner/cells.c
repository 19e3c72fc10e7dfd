/* A record's words and tags as lists of strings, unless its file has spans. */
#include <math.h>
#include <string.h>

#include "base/strings.h"
#include "task/cells.h"
#include "task/ner/ner.h"

bool ner_tag_is_label(const char *tag) {
    return tag && tag[0] && !string_equal(tag, "-100");
}

/* A new reference to the item as a string, or NULL. Numbers that have been through a table come
 * as 1.0. */
static json_t *item_text(json_t *item) {
    double number = json_number_value(item);
    return json_is_string(item)    ? json_incref(item)
           : json_is_integer(item) ? json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(item))
           : json_is_real(item) && number == floor(number) && fabs(number) < 1e9
               ? json_sprintf("%d", (int)number)
               : NULL;
}

static bool fail_item(const CellSource *source, size_t index, const json_t *item, Error *error) {
    return FAIL_INPUT(error, "%s:%zu: item %zu of \"%s\" is %s", source->record->path,
                      record_item_line(source->record, index), index + 1, source->name,
                      json_is_null(item)     ? "null; fill it in, in quotes"
                      : json_is_string(item) ? "empty; write a tag, or -100 for none"
                      : json_is_object(item) || json_is_array(item)
                          ? "not text; if it is a span, name the columns of the text and of "
                            "the spans with --text_column_name and --label_column_name"
                          : "not text; write it in quotes");
}

/* Takes over the string. */
static bool append_shared(const CellSource *source, json_t *list, json_t *string, Error *error) {
    json_t *equal = json_object_get(source->strings, json_string_value(string));
    if (!equal) {
        json_object_set_nocheck(source->strings, json_string_value(string), string);
    }
    bool ok = json_array_append(list, equal ? equal : string) == 0 || FAIL_MEMORY(error);
    json_decref(string);
    return ok;
}

static bool fail_list(const CellSource *source, const json_t *cell, Error *error) {
    return FAIL_INPUT(error, "%s:%zu: \"%s\" must be a list with an item for each word, but is %s",
                      source->record->path, source->record->line, source->name,
                      cell_is_empty(cell) ? "missing" : "a single value");
}

bool ner_read_words(const CellSource *source, json_t **cell, Error *error) {
    if (json_object_get(source->columns, COLUMNS_SPANS)) {
        return columns_read_text(source, cell, error);
    }
    json_t *given = cell_named(source->record, source->name);
    json_t *list = source->record->is_line ? NULL : cell_list(given);
    bool has_template = json_object_get(source->columns, COLUMNS_TEMPLATE) != NULL;
    bool is_raw = source->split == SPLIT_PREDICT &&
                  (has_template ||
                   (json_is_string(given) && (!list || json_is_number(json_array_get(list, 0)))));
    bool ok = is_raw         ? columns_read_text(source, cell, error)
              : has_template ? FAIL_INPUT(error, "--text_template makes raw text, which has no "
                                                 "tags to learn or score; leave it out")
                             : list || fail_list(source, given, error);
    *cell = ok && !is_raw ? json_array() : *cell;
    for (size_t i = 0; ok && !is_raw && i < json_array_size(list); i++) {
        json_t *item = json_array_get(list, i);
        json_t *word = json_is_real(item) && json_is_array(given) ? NULL : item_text(item);
        ok = word ? append_shared(source, *cell, word, error) : fail_item(source, i, item, error);
    }
    json_decref(list);
    return ok;
}

/* A new reference to the name of a tag. Beside token ids, numbers are always class ids. */
static json_t *read_tag(const CellSource *source, size_t index, json_t *item, Error *error) {
    json_t *text = item_text(item);
    size_t size = 0;
    const char *start = text ? string_trim(json_string_value(text), &size) : NULL;
    json_t *tag = size > 0 ? json_stringn(start, size) : NULL;
    json_decref(text);
    LabelList list = source->task->label_list;
    list.has_numbers &= !source->tokens;
    if (!tag || !list.names || !ner_tag_is_label(json_string_value(tag))) {
        (void)(tag || fail_item(source, index, item, error));
        return tag;
    }
    json_t *label = json_is_string(item) ? tag : item;
    json_t *name =
        label_list_hides(&list, label) ? json_string("") : label_list_name(&list, label, error);
    if (!name) {
        error_prefix(error, "%s:%zu: ", source->record->path,
                     record_item_line(source->record, index));
    }
    json_decref(tag);
    return name;
}

bool ner_read_tags(const CellSource *source, json_t **cell, Error *error) {
    if (json_object_get(source->columns, COLUMNS_SPANS)) {
        return ner_read_spans(source, cell, error);
    }
    const Record *record = source->record;
    const TokenRow *tokens = source->tokens;
    json_t *given = cell_named(record, source->name);
    if (cell_is_empty(given) && (source->split == SPLIT_PREDICT || source->task->is_inspected)) {
        return true;
    }
    json_t *list = cell_list(given);
    json_t *checked = NULL;
    bool ok = list ? !tokens || pretokenized_column(tokens, record, source->name, &checked, error)
                   : fail_list(source, given, error);
    size_t first = tokens ? tokens->first : 0;
    size_t end = tokens ? first + framed_example(&tokens->framed).length : json_array_size(list);
    const json_t *words = source->row->cells[NER_WORDS];
    if (ok && json_is_string(words)) {
        ok = FAIL_INPUT(error,
                        "%s:%zu: the row has tags, but its text is a single value; give a list of "
                        "words, or spans such as [[0, 4, \"LOC\"]]",
                        record->path, record->line);
    } else if (ok && !tokens && end != json_array_size(words)) {
        ok = FAIL_INPUT(error, "%s:%zu: %zu words but %zu tags; each word needs one tag",
                        record->path, record->line, json_array_size(words), end);
    }
    *cell = json_array();
    for (size_t i = first; ok && i < end; i++) {
        json_t *tag = read_tag(source, i, json_array_get(list, i), error);
        const char *name = json_string_value(tag);
        ok = tag && append_shared(source, *cell, json_incref(tag), error) &&
             (!ner_tag_is_label(name) ||
              labels_see(source->task, name, source->split,
                         (Place){record->path, record_item_line(record, i)}, error));
        json_decref(tag);
    }
    json_decref(list);
    return ok;
}

/* The size of a start such as "en:", or 0. */
static size_t prefix_size(const json_t *word) {
    const char *text = json_string_value(word);
    size_t size = strspn(text, "abcdefghijklmnopqrstuvwxyz-_");
    return size > 0 && text[size] == ':' ? size + 1 : 0;
}

/* `rows` are those of one file. */
static bool settle_prefixes(const Task *task, Row *rows, size_t count, Error *error) {
    const json_t *example = NULL;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < json_array_size(rows[i].cells[NER_WORDS]); j++) {
            const json_t *word = json_array_get(rows[i].cells[NER_WORDS], j);
            if (prefix_size(word) == 0) {
                return true;
            }
            example = example ? example : word;
        }
    }
    const Options *options = task->setup.options;
    if (example && !options_given(options, "strip_word_prefix") && !task->setup.resumed) {
        return FAIL_INPUT(
            error,
            "%s:%zu: every word has a prefix and a colon, as in \"%.100s\". To say what "
            "you mean, add --strip_word_prefix true to remove them, or "
            "--strip_word_prefix false to keep them",
            rows->file->path, rows->line, json_string_value(example));
    }
    bool ok = true;
    for (size_t i = 0; options->strip_word_prefix && i < count; i++) {
        size_t j = 0;
        json_t *word = NULL;
        json_array_foreach (rows[i].cells[NER_WORDS], j, word) {
            ok &= json_array_set_new(rows[i].cells[NER_WORDS], j,
                                     json_string(json_string_value(word) + prefix_size(word))) == 0;
        }
    }
    return ok || FAIL_MEMORY(error);
}

bool ner_settle(Task *task, Error *error) {
    bool ok = true;
    for (const Rows *rows = task->rows; rows < task->rows + SPLIT_COUNT; rows++) {
        for (size_t start = 0, end = 0; ok && start < rows_count(rows); start = end) {
            while (end < rows_count(rows) &&
                   rows_at(rows, end)->file == rows_at(rows, start)->file) {
                end++;
            }
            ok = settle_prefixes(task, rows_at(rows, start), end - start, error);
        }
    }
    return ok && ner_settle_spans(task, error);
}
