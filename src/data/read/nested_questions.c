#include "data/read/nested_questions.h"

#include <string.h>

#include "base/strings.h"

static const char PARAGRAPHS[] = "paragraphs";
static const char QUESTIONS[] = "qas";

bool nested_questions_are_in(const json_t *value) {
    const json_t *paragraphs = json_object_get(value, PARAGRAPHS);
    return json_object_get(value, QUESTIONS) || json_is_object(json_array_get(paragraphs, 0)) ||
           (json_is_array(paragraphs) && json_array_size(paragraphs) == 0);
}

/* Jansson keeps no places, so this goes through the text, which is valid JSON, for the line of each
 * object in a list called "qas". */
static void find_lines(const char *text, size_t size, size_t line, Bytes *lines) {
    size_t depth = 0;
    size_t list_depth = 0; /* inside such a list; 0 outside one */
    bool follows_key = false;
    for (const char *at = text; at < text + size; at++) {
        line += *at == '\n';
        if (*at == '"') {
            follows_key = string_starts_with(at, "\"qas\"");
            for (at++; *at != '"'; at++) {
                at += *at == '\\';
            }
        } else if (*at == '[' || *at == '{') {
            if (list_depth > 0 && depth == list_depth) {
                BYTES_PUSH(lines, size_t, line);
            }
            depth++;
            list_depth = list_depth == 0 && follows_key && *at == '[' ? depth : list_depth;
        } else if (*at == ']' || *at == '}') {
            list_depth = depth-- == list_depth ? 0 : list_depth;
        }
        follows_key &= strchr("\": \t\n", *at) != NULL;
    }
}

/* A new object. */
static json_t *flatten(json_t *question, json_t *paragraph, json_t *article) {
    static const char *const NESTING[] = {PARAGRAPHS, QUESTIONS, "plausible_answers"};
    json_t *record = json_copy(question);
    bool ok = json_object_update_missing(record, paragraph) == 0 &&
              json_object_update_missing(record, article) == 0;
    for (size_t i = 0; i < COUNT_OF(NESTING); i++) {
        json_object_del(record, NESTING[i]);
    }
    if (!ok) {
        json_decref(record);
    }
    return ok ? record : NULL;
}

static bool add_paragraph(NestedQuestions *questions, json_t *paragraph, json_t *article,
                          Error *error) {
    const json_t *list = json_object_get(paragraph, QUESTIONS);
    bool is_list = json_is_array(list);
    for (size_t i = 0; is_list && i < json_array_size(list); i++) {
        json_t *question = json_array_get(list, i);
        is_list = json_is_object(question);
        if (is_list &&
            json_array_append_new(questions->records, flatten(question, paragraph, article)) != 0) {
            return FAIL_MEMORY(error);
        }
    }
    return is_list ||
           FAIL_INPUT(error,
                      "each paragraph needs \"qas\", a list of objects such as {\"question\": "
                      "\"Who?\", \"answers\": [{\"text\": \"Ada\", \"answer_start\": 0}]}");
}

bool nested_questions_read(NestedQuestions *questions, Lines *lines, PeekedValue peeked,
                           Error *error) {
    nested_questions_free(questions);
    questions->records = json_array();
    json_t *article = peeked.value;
    const json_t *paragraphs = json_object_get(article, PARAGRAPHS);
    bool ok =
        !json_object_get(article, QUESTIONS) || add_paragraph(questions, article, article, error);
    for (size_t i = 0; ok && i < json_array_size(paragraphs); i++) {
        ok = add_paragraph(questions, json_array_get(paragraphs, i), article, error);
    }
    if (!ok) {
        error_prefix(error, "%s:%zu: ", lines->path, lines->number);
        return false;
    }
    size_t count = json_array_size(questions->records);
    find_lines(lines_peek(lines, peeked.size).text, peeked.size, lines->number, &questions->lines);
    /* Another list has the name too, or the name has an escape. */
    if (BYTES_COUNT(&questions->lines, size_t) != count) {
        bytes_truncate(&questions->lines, 0);
        for (size_t i = 0; i < count; i++) {
            BYTES_PUSH(&questions->lines, size_t, lines->number);
        }
    }
    return !questions->lines.failed || FAIL_MEMORY(error);
}

bool nested_questions_take(NestedQuestions *questions, Record *record) {
    json_t *fields = json_array_get(questions->records, questions->taken);
    if (fields) {
        json_decref(record->fields);
        record->fields = json_incref(fields);
        record->line = BYTES_ITEMS(&questions->lines, size_t)[questions->taken++];
    }
    return fields != NULL;
}

void nested_questions_free(NestedQuestions *questions) {
    json_decref(questions->records);
    bytes_free(&questions->lines);
    *questions = (NestedQuestions){0};
}
