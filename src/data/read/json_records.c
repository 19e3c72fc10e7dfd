/* JSON records: objects one after another, in an array, or in an array that one object wraps. */
#include <string.h>

#include "data/read/format.h"
#include "data/read/json_value.h"
#include "data/read/nested_questions.h"

typedef struct {
    size_t array_line;   /* where the open array of records starts; 0 outside one */
    size_t wrapper_line; /* likewise for the object around it */
    bool is_oversized;   /* taken for a wrapper only because it is too large for a record */
    bool needs_comma;
    bool wants_sentences;
    bool wants_questions;
    NestedQuestions questions;
    const char *records_key; /* of the wrapper's field that holds the records, once it is found */
} JsonRecords;

static const char *skip_blank(const char *text) {
    return text + strspn(text, " \t\n");
}

/* Past a string that ends on its line, and the white space after it. */
static const char *skip_string(const char *quote) {
    const char *at = quote + 1;
    while (*at && *at != '\n' && *at != *quote) {
        at += at[0] == '\\' && at[1] ? 2 : 1;
    }
    return *at == *quote ? skip_blank(at + 1) : at;
}

/* A CoNLL file may start with a bracket as well, so the next character counts too. Text may start
 * with [[a link]] or ["a quotation"], so there it takes a key or a second item. */
static bool starts_like_json(const Sample *sample) {
    const char *first = skip_blank(sample->start.text);
    const char *seconds = *first == '{' ? "\"'}" : *first == '[' ? "\"{[]" : NULL;
    const char *second = seconds ? skip_blank(first + 1) : "";
    if (!*second || !strchr(seconds, *second)) {
        return false;
    }
    if (sample_wants_sentences(sample)) {
        return true;
    }
    const char *item = second + strspn(second, "[{ \t\n");
    if (*item != '"' && *item != '\'') {
        return !item[strspn(item, "]} \t\n")];
    }
    const char *after = skip_string(item);
    return *after == ':' || (*after == ',' && *skip_blank(after + 1) == '"') ||
           (*after == ']' && !*skip_blank(after + 1));
}

/* Texts such as "Type O blood" can put what looks like a tag in one column of every line. */
static bool starts_with_key(const Sample *sample) {
    const char *key = sample->start.text + strspn(sample->start.text, "[{ \t\n");
    return *key == '"' && *skip_string(key) == ':';
}

static Fit json_fit(const Sample *sample) {
    static const char *const extensions[] = {".json", ".jsonl", ".ndjson", ".jsonlines"};
    if (starts_like_json(sample)) {
        return sample_wants_sentences(sample) && starts_with_key(sample) ? FIT_CERTAIN
                                                                         : FIT_CONTENT;
    }
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        if (sample_is_named(sample, extensions[i])) {
            return FIT_NAME;
        }
    }
    return FIT_NONE;
}

static bool has_chat(json_t *only) {
    const char *key;
    json_t *value;
    json_object_foreach (only, key, value) {
        const json_t *first = json_array_get(value, 0);
        if ((json_object_get(first, "role") && json_object_get(first, "content")) ||
            (json_object_get(first, "from") && json_object_get(first, "value"))) {
            return true;
        }
    }
    return false;
}

/* spaCy's examples are pairs: ["text", {"entities": [...]}]. */
static bool is_pair(const JsonRecords *json, const json_t *value) {
    return json->wants_sentences && json_array_size(value) == 2 &&
           json_is_string(json_array_get(value, 0)) && json_is_object(json_array_get(value, 1));
}

/* A file's only object may also be one record that has a list of objects, such as its entities. */
static bool wraps_records(const JsonRecords *json, const Record *only) {
    static const char *const usual_keys[] = {"data", "records", "rows", "examples", "items"};
    for (size_t i = 0; i < COUNT_OF(usual_keys); i++) {
        json_t *list = record_field(only, usual_keys[i]);
        if (json_is_object(json_array_get(list, 0)) ||
            (json_is_array(list) && !json_array_size(list))) {
            return true;
        }
    }
    if (json->wants_questions &&
        (record_field(only, "question") || record_field(only, "context") ||
         record_field(only, "answers") || nested_questions_are_in(only->fields))) {
        return false;
    }
    if (json_is_object(record_field(only, "data")) && record_field(only, "annotations")) {
        return false; /* a task of Label Studio */
    }
    bool has_objects = false;
    const char *key;
    json_t *value;
    json_object_foreach (only->fields, key, value) {
        has_objects = has_objects || json_is_object(json_array_get(value, 0));
    }
    return has_objects && !record_field(only, "text") && !record_field(only, "tokens") &&
           !record_field(only, "words") && !has_chat(only->fields);
}

/* What pandas writes by default or with orient="split", and a dict of columns. */
static bool is_table(const JsonRecords *json, json_t *only) {
    if (json_is_number(json_array_get(json_object_get(only, "input_ids"), 0)) || has_chat(only)) {
        return false; /* one tokenized row, or one chat */
    }
    size_t columns = 0;
    const char *key;
    json_t *value;
    json_object_foreach (only, key, value) {
        if (json_object_get(value, "0") ||
            json_is_array(json->wants_sentences ? json_array_get(value, 0) : value)) {
            columns++;
        }
    }
    return columns && (columns == json_object_size(only) || json_object_get(only, "columns"));
}

/* Looks at the first object. One too large to be a record can only be a wrapper. */
static bool json_start(void *state, Input *input, const Sample *sample, Error *error) {
    JsonRecords *json = state;
    Lines *lines = &input->lines;
    json->wants_sentences = sample_wants_sentences(sample);
    json->wants_questions = sample->request.content == CONTENT_QUESTIONS;
    if (json_peek_character(lines) != '{') {
        return true;
    }
    PeekedValue first;
    if (!json_peek_value(lines, &first, error)) {
        return false;
    }
    json->is_oversized = !first.value;
    const char *rest = lines_peek(lines, first.size + SAMPLE_BYTES).text + first.size;
    bool is_alone = first.value && !*skip_blank(rest);
    bool ok = true;
    if (json->is_oversized || (is_alone && wraps_records(json, &(Record){.fields = first.value}))) {
        json->wrapper_line = lines->number;
        lines_skip(lines, 1);
    } else if (is_alone && is_table(json, first.value) &&
               !(json->wants_questions && nested_questions_are_in(first.value))) {
        ok = FAIL_AT(lines, lines->number, error,
                     "the JSON holds a table's columns rather than records; in pandas, use "
                     "to_json(orient='records', lines=True)");
    }
    json_decref(first.value);
    return ok;
}

static bool fail_expected(const Lines *lines, const char *expected, Error *error) {
    return FAIL_AT(lines, lines->number, error, "not valid JSON: expected %s", expected);
}

static void open_array(JsonRecords *json, Lines *lines) {
    json->array_line = lines->number;
    json->needs_comma = false;
    lines_skip(lines, 1);
}

/* Enters the wrapper's field if it holds the records, and passes over it if not. */
static bool read_field_value(JsonRecords *json, Input *input, const char *key, Error *error) {
    Lines *lines = &input->lines;
    if (json_peek_character(lines) != ':') {
        return fail_expected(lines, "':' after the field's name", error);
    }
    lines_skip(lines, 1);
    if (json_peek_character(lines) != '[' ||
        *skip_blank(lines_peek(lines, SAMPLE_BYTES).text + 1) != '{') {
        json_t *skipped = json_take_value(lines, error);
        json_decref(skipped);
        json->needs_comma = true;
        return skipped != NULL;
    }
    if (json->records_key) {
        return FAIL_AT(
            lines, lines->number, error,
            "both '%s' and '%s' hold a list of records; put each list in a file of its own",
            json->records_key, key);
    }
    event_note(input->listener, "%s: took the records from the field '%s'", lines->path, key);
    json->records_key = arena_printf(&input->arena, "%s", key);
    open_array(json, lines);
    return json->records_key || FAIL_MEMORY(error);
}

static bool read_field(JsonRecords *json, Input *input, char next, Error *error) {
    if (next != '"') {
        return fail_expected(&input->lines, "a field's name in double quotes", error);
    }
    json_t *key = json_take_value(&input->lines, error);
    bool ok = key && read_field_value(json, input, json_string_value(key), error);
    json_decref(key);
    return ok;
}

static bool fail_record(const JsonRecords *json, const Lines *lines, char next, Error *error) {
    const char *advice = strchr("#/`", next) ? "; remove this comment or code fence" : "";
    const char *example = json->wants_sentences
                              ? "{\"tokens\": [\"Oslo\"], \"ner_tags\": [\"B-LOC\"]}"
                              : "{\"text\": \"A fine film\"}";
    return FAIL_AT(lines, lines->number, error, "a record must be a JSON object, such as %s%s",
                   example, advice);
}

static bool starts_pair(const JsonRecords *json, Lines *lines, char next) {
    return json->wants_sentences && next == '[' &&
           *skip_blank(lines_peek(lines, SAMPLE_BYTES).text + 1) == '"';
}

static bool read_record(JsonRecords *json, Lines *lines, char next, Record *record, Error *error) {
    bool is_text = next == '"' && !json->wants_sentences;
    if (next != '{' && !is_text && !starts_pair(json, lines, next)) {
        return fail_record(json, lines, next, error);
    }
    json->needs_comma = json->array_line != 0;
    PeekedValue peeked;
    if (!json_peek_value(lines, &peeked, error) ||
        !(peeked.value || json_fail_oversized(lines, lines->number, error))) {
        return false;
    }
    bool ok = true;
    if (json->wants_questions && nested_questions_are_in(peeked.value)) {
        ok = nested_questions_read(&json->questions, lines, peeked, error);
    } else if (next == '[' && !is_pair(json, peeked.value)) {
        ok = fail_record(json, lines, next, error);
    } else {
        record->line = lines->number;
        json_decref(record->fields);
        record->fields = is_text ? json_pack("{s:O}", "text", peeked.value)
                         : next == '['
                             ? json_pack("{s:O, s:O}", "text", json_array_get(peeked.value, 0),
                                         "annotations", json_array_get(peeked.value, 1))
                             : json_incref(peeked.value);
        ok = record->fields || FAIL_MEMORY(error);
    }
    json_decref(peeked.value);
    lines_skip(lines, peeked.size);
    return ok;
}

static bool close_bracket(JsonRecords *json, Lines *lines, Error *error) {
    lines_skip(lines, 1);
    json->needs_comma = json->array_line && json->wrapper_line;
    if (json->array_line) {
        json->array_line = 0;
        return true;
    }
    if (json->is_oversized && (json_peek_character(lines) || !json->records_key)) {
        return json_fail_oversized(lines, json->wrapper_line, error);
    }
    json->wrapper_line = 0;
    return true;
}

/* Takes the record, field or punctuation that starts with `next`. */
static bool step(JsonRecords *json, Input *input, char next, Record *record, Error *error) {
    Lines *lines = &input->lines;
    size_t open_line = json->array_line ? json->array_line : json->wrapper_line;
    if (open_line && !next) {
        return FAIL_AT(lines, open_line, error,
                       "not valid JSON: the bracket that opens here is never closed; the file may "
                       "have been cut short");
    }
    if (next == ',') { /* a spare comma between records can have no other meaning */
        json->needs_comma = false;
        lines_skip(lines, 1);
    } else if (open_line && next == (json->array_line ? ']' : '}')) {
        return close_bracket(json, lines, error);
    } else if (json->needs_comma) {
        return fail_expected(lines, json->array_line ? "',' or ']'" : "',' or '}'", error);
    } else if (json->wrapper_line && !json->array_line) {
        return read_field(json, input, next, error);
    } else if (!json->array_line && next == '[' && !starts_pair(json, lines, next)) {
        open_array(json, lines);
    } else {
        return read_record(json, lines, next, record, error);
    }
    return true;
}

static bool json_next(void *state, Input *input, Record *record, Error *error) {
    JsonRecords *json = state;
    while (!record->line && !nested_questions_take(&json->questions, record)) {
        char next = json_peek_character(&input->lines);
        if (!next && !json->array_line && !json->wrapper_line) {
            return true;
        }
        if (!step(json, input, next, record, error)) {
            return false;
        }
    }
    return true;
}

static void json_finish(void *state) {
    nested_questions_free(&((JsonRecords *)state)->questions);
}

const Format JSON_FORMAT = {json_fit, sizeof(JsonRecords), json_start, json_next, json_finish};
