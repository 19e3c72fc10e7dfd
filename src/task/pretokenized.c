#include "task/pretokenized.h"

#include <math.h>
#include <string.h>

#include "base/strings.h"
#include "task/cells.h"

bool pretokenized_names_ids(const char *column) {
    return column && string_equal(column, INPUT_IDS);
}

bool pretokenized_has_column(const char *column) {
    return string_equal(column, INPUT_IDS) || string_equal(column, ATTENTION_MASK) ||
           string_equal(column, TOKEN_TYPES) || string_equal(column, SPECIAL_TOKENS_MASK);
}

/* A list that a table holds in print takes the place of that string. NULL if the cell is empty. */
static json_t *list_cell(const Record *record, const char *name) {
    json_t *cell = cell_named(record, name);
    json_t *list = json_is_string(cell) ? cell_list(cell) : NULL;
    if (list && json_object_set_new(record->fields, record_key(record, name), list) == 0) {
        return list;
    }
    return cell_is_empty(cell) ? NULL : cell;
}

static bool fail_list(const Record *record, const char *name, Error *error) {
    const json_t *cell = record_field(record, name);
    return FAIL_INPUT(error, "%s:%zu: \"%s\" must be a list of whole numbers, but is %s",
                      record->path, record->line, name,
                      cell && !json_is_null(cell) ? "a single value" : "missing");
}

/* The device would silently use the last row for an id past the model's table. */
static bool append_id(Bytes *ids, const Record *record, const char *name, const json_t *list,
                      size_t index, const Model *model, Error *error) {
    const json_t *item = json_array_get(list, index);
    double id = json_number_value(item);
    if (!json_is_number(item) || id != floor(id) || id < 0 || id > INT32_MAX) {
        return FAIL_INPUT(error, "%s:%zu: item %zu of \"%s\" %s", record->path, record->line,
                          index + 1, name,
                          json_is_array(item) ? "is a list; give each row one flat list of ids"
                          : id == IGNORE_INDEX
                              ? "is -100, which can only pad the end of labels"
                              : "is no token id, which is a whole number from 0, without quotes");
    }
    if (model && id >= (double)model->config.vocabulary) {
        return FAIL_INPUT(error,
                          "%s:%zu: item %zu of \"%s\" is %d, but the model has only %d tokens; "
                          "tokenize with the model's own tokenizer",
                          record->path, record->line, index + 1, name, (int)id,
                          (int)model->config.vocabulary);
    }
    BYTES_PUSH(ids, int32_t, (int32_t)id);
    return !ids->failed || FAIL_MEMORY(error);
}

bool pretokenized_column(const TokenRow *row, const Record *record, const char *name, json_t **list,
                         Error *error) {
    *list = list_cell(record, name);
    if (*list && !json_is_array(*list)) {
        return fail_list(record, name, error);
    }
    return !*list || json_array_size(*list) == row->padded_length ||
           FAIL_INPUT(error, "%s:%zu: %zu \"" INPUT_IDS "\" but %zu \"%s\"; each token needs one",
                      record->path, record->line, row->padded_length, json_array_size(*list), name);
}

bool pretokenized_flag(const json_t *list, size_t index) {
    const json_t *item = json_array_get(list, index);
    return json_is_true(item) || json_number_value(item) == 1;
}

bool pretokenized_flags(const TokenRow *row, const Record *record, const char *name, json_t **list,
                        Error *error) {
    bool ok = pretokenized_column(row, record, name, list, error);
    for (size_t i = 0; ok && i < json_array_size(*list); i++) {
        const json_t *item = json_array_get(*list, i);
        ok = pretokenized_flag(*list, i) || json_is_false(item) ||
             (json_is_number(item) && json_number_value(item) == 0) ||
             FAIL_INPUT(error, "%s:%zu: item %zu of \"%s\" must be 0 or 1", record->path,
                        record->line, i + 1, name);
    }
    return ok;
}

/* The first index from `start` at which the flag has this value, or `end`. */
static size_t find_flag(const json_t *list, size_t start, size_t end, bool value) {
    while (start < end && pretokenized_flag(list, start) != value) {
        start++;
    }
    return start;
}

static bool find_tokens(TokenRow *row, const Record *record, size_t *end, Error *error) {
    json_t *mask = NULL;
    if (!pretokenized_flags(row, record, ATTENTION_MASK, &mask, error)) {
        return false;
    }
    size_t length = row->padded_length;
    row->first = mask ? find_flag(mask, 0, length, true) : 0;
    *end = mask ? find_flag(mask, row->first, length, false) : length;
    if (mask && find_flag(mask, *end, length, true) < length) {
        return FAIL_INPUT(error,
                          "%s:%zu: item %zu of \"%s\" is a 0 between tokens; only padding at the "
                          "ends can be masked",
                          record->path, record->line, *end + 1, ATTENTION_MASK);
    }
    return row->first < *end ||
           FAIL_INPUT(error, "%s:%zu: \"" INPUT_IDS "\" has no token%s; leave the row out",
                      record->path, record->line, length > 0 ? " but padding" : "");
}

/* A model without token types takes no notice of them. */
static bool read_types(TokenRow *row, const Record *record, size_t end, const Model *model,
                       Error *error) {
    json_t *types = NULL;
    row->framed.second_start = 0;
    if (model && model->config.token_types == 0) {
        return true;
    }
    if (!pretokenized_flags(row, record, TOKEN_TYPES, &types, error)) {
        return false;
    }
    size_t second = find_flag(types, row->first, end, true);
    if (second == end) {
        return true;
    }
    if (model && model->config.token_types == 1) {
        return FAIL_INPUT(error,
                          "%s:%zu: \"%s\" has a 1, but the model has only one type; tokenize with "
                          "the model's own tokenizer",
                          record->path, record->line, TOKEN_TYPES);
    }
    row->framed.second_start = second - row->first;
    return (second > row->first && find_flag(types, second, end, false) == end) ||
           FAIL_INPUT(error, "%s:%zu: \"%s\" must be 0 for the first text and then 1 to the end",
                      record->path, record->line, TOKEN_TYPES);
}

bool pretokenized_read(TokenRow *row, const Record *record, const TaskSetup *setup, Error *error) {
    const json_t *ids = list_cell(record, INPUT_IDS);
    if (!json_is_array(ids)) {
        return fail_list(record, INPUT_IDS, error);
    }
    bytes_truncate(&row->framed.tokens, 0);
    row->padded_length = json_array_size(ids);
    size_t end = 0;
    bool ok = find_tokens(row, record, &end, error);
    for (size_t i = row->first; ok && i < end; i++) {
        ok = append_id(&row->framed.tokens, record, INPUT_IDS, ids, i, setup->model, error);
    }
    return ok && read_types(row, record, end, setup->model, error);
}

json_t *pretokenized_read_target(const Record *record, const char *name, const Model *model,
                                 Error *error) {
    const json_t *cell = list_cell(record, name);
    size_t end = json_array_size(cell);
    while (end > 0 && json_number_value(json_array_get(cell, end - 1)) == IGNORE_INDEX) {
        end--;
    }
    Bytes ids = {0};
    bool ok = !cell || json_is_array(cell) || fail_list(record, name, error);
    for (size_t i = 0; ok && i < end; i++) {
        ok = append_id(&ids, record, name, cell, i, model, error);
    }
    json_t *target = ok ? tokens_as_json(BYTES_ITEMS(&ids, int32_t), end) : NULL;
    bytes_free(&ids);
    return ok ? json_checked(target, error) : NULL;
}

void pretokenized_look_over(const TokenRow *row, const Record *record, const Tokenizer *tokenizer,
                            bool are_blocks, Listener listener) {
    Example example = framed_example(&row->framed);
    if (example.length > 0 && example.tokens[example.length - 1] == tokenizer_pad_id(tokenizer)) {
        event_warning(listener,
                      "%s:%zu: the row ends with padding that no \"%s\" hides, so the model reads "
                      "it; add that column",
                      record->path, record->line, ATTENTION_MASK);
    } else if (!are_blocks && !tokens_are_framed(example, tokenizer_frame(tokenizer))) {
        event_warning(listener,
                      "%s:%zu: the ids lack the special tokens that the model's tokenizer puts "
                      "around a text; check that it made them",
                      record->path, record->line);
    }
}

size_t pretokenized_limit(const TaskSetup *setup) {
    return options_given(setup->options, "max_seq_length") ? setup->max_length
                                                           : model_max_length(setup->model);
}

/* Finds two texts within a pair's special tokens. */
static bool split_pair(Example tokens, PairFrame frame, Example texts[2]) {
    TokenFrame outer = {frame.before, frame.before_count, frame.after, frame.after_count};
    if (frame.between_count == 0 || !tokens_are_framed(tokens, outer)) {
        return false;
    }
    Example inner = tokens_unframed(tokens, outer);
    for (size_t at = 0; at + frame.between_count <= inner.length; at++) {
        if (memcmp(inner.tokens + at, frame.between, frame.between_count * sizeof(int32_t)) == 0) {
            size_t second = at + frame.between_count;
            texts[0] = (Example){.tokens = inner.tokens, .length = at};
            texts[1] = (Example){.tokens = inner.tokens + second, .length = inner.length - second};
            return true;
        }
    }
    return false;
}

bool pretokenized_frame(Framed *framed, Example tokens, size_t limit, const TaskSetup *setup,
                        Error *error) {
    TaskSetup limited = *setup;
    limited.max_length = limit;
    Example texts[2];
    bool is_long = tokens.length > limit;
    if (is_long && setup->model->config.family->form != FORM_ENCODER_DECODER &&
        split_pair(tokens, tokenizer_pair_frame(setup->tokenizer), texts)) {
        if (!framed_from_pair(framed, texts, &limited, error)) {
            return false;
        }
        framed->second_start = tokens.second_start ? framed->second_start : 0;
    } else {
        framed_from_example(framed, tokens, &limited);
    }
    return !framed->tokens.failed || FAIL_MEMORY(error);
}
