#include "data/read/json_value.h"

#include <string.h>

#include "base/strings.h"

char json_peek_character(Lines *lines) {
    static const char mark[] = "\xef\xbb\xbf"; /* of a file that was appended to another */
    while (true) {
        const char *text = lines_peek(lines, 1).text;
        size_t blank = string_starts_with(text, mark) ? strlen(mark) : strspn(text, " \t\n");
        if (!blank) {
            return text[0];
        }
        lines_skip(lines, blank);
    }
}

static const char *advice_for(const json_error_t *problem) {
    if (json_error_code(problem) == json_error_numeric_overflow) {
        return "put quotes around so large a number";
    }
    if (json_error_code(problem) == json_error_duplicate_key) {
        return "give each field once";
    }
    if (strstr(problem->text, "near 'NaN'") || strstr(problem->text, "near 'Infinity'")) {
        return "write null for a missing number";
    }
    if (strstr(problem->text, "near '''")) {
        return "JSON needs double quotes, so write it with json.dumps rather than str";
    }
    if (strstr(problem->text, "near '}'") || strstr(problem->text, "near ']'")) {
        return "look for a spare comma or bracket";
    }
    return "correct or remove the record";
}

static bool fail_syntax(const Lines *lines, const json_error_t *problem, Error *error) {
    enum json_error_code code = json_error_code(problem);
    size_t line = lines->number + (size_t)(problem->line > 1 ? problem->line - 1 : 0);
    if (code == json_error_out_of_memory || !problem->text[0]) {
        return FAIL_MEMORY(error);
    }
    if (code == json_error_stack_overflow) {
        return FAIL_AT(lines, line, error, "the JSON is nested over the limit of %d levels",
                       JSON_PARSER_MAX_DEPTH);
    }
    if (code == json_error_null_character || code == json_error_null_byte_in_key) {
        return FAIL_AT(lines, line, error, "a string holds the NUL character \\u0000; remove it");
    }
    /* An unclosed record shows only where the next one, or the end of the file, comes. */
    bool meets_next = problem->line > 1 && problem->column == 1 && strstr(problem->text, "'{'");
    if (meets_next || code == json_error_premature_end_of_input) {
        return FAIL_AT(lines, lines->number, error,
                       "not valid JSON: the value that starts here is never closed; look for a "
                       "missing bracket or quote, or a file that was cut short");
    }
    return FAIL_AT(lines, line, error, "not valid JSON: %s; %s", problem->text,
                   advice_for(problem));
}

bool json_peek_value(Lines *lines, PeekedValue *peeked, Error *error) {
    const size_t flags = JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES;
    *peeked = (PeekedValue){0};
    for (size_t wanted = 1;;) {
        Window window = lines_peek(lines, wanted);
        json_error_t problem;
        json_t *value = json_loadb(window.text, window.size, flags, &problem);
        size_t size = (size_t)problem.position;
        /* Whatever stops at the window's edge, value or error, may only have been cut there. */
        bool is_whole = size < window.size || window.is_last;
        if (is_whole && size <= RECORD_LIMIT_BYTES) {
            *peeked = (PeekedValue){value, size};
            return value || fail_syntax(lines, &problem, error);
        }
        json_decref(value);
        if (size > RECORD_LIMIT_BYTES) {
            return true;
        }
        wanted = size < RECORD_LIMIT_BYTES / 4 ? 4 * size + 1 : RECORD_LIMIT_BYTES + 1;
    }
}

bool json_fail_oversized(const Lines *lines, size_t line, Error *error) {
    return FAIL_AT(lines, line, error,
                   "the JSON value that starts here is over the limit of %d MiB; split it into "
                   "records, one a line",
                   RECORD_LIMIT_MIB);
}

json_t *json_take_value(Lines *lines, Error *error) {
    PeekedValue peeked;
    if (json_peek_value(lines, &peeked, error) && !peeked.value) {
        json_fail_oversized(lines, lines->number, error);
    }
    lines_skip(lines, peeked.value ? peeked.size : 0);
    return peeked.value;
}
