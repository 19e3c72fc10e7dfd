#include "task/cells.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

#include "base/strings.h"

json_t *cell_named(const Record *record, const char *name) {
    json_t *cell = name ? record_field(record, name) : NULL;
    const char *dot = name && !cell ? strchr(name, '.') : NULL;
    if (dot) {
        char outer[256];
        snprintf(outer, sizeof outer, "%.*s", (int)(dot - name), name);
        cell = json_object_get(json_object_get(record->fields, outer), dot + 1);
    }
    return cell;
}

bool cell_is_empty(const json_t *cell) {
    const char *text = json_string_value(cell);
    while (text && *text) {
        utf8proc_int32_t code = 0;
        utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
        utf8proc_category_t category = utf8proc_category(code);
        if (size <= 0 || category < UTF8PROC_CATEGORY_ZS || category > UTF8PROC_CATEGORY_CF) {
            return false;
        }
        text += size;
    }
    return text || !cell || json_is_null(cell);
}

bool cell_number(const json_t *cell, double *number) {
    const char *text = json_string_value(cell);
    if (!text) {
        *number = json_is_true(cell) ? 1 : json_number_value(cell);
        return json_is_number(cell) || json_is_boolean(cell);
    }
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0) {
        *number = strcasecmp(text, "true") == 0;
        return true;
    }
    char *end = NULL;
    *number = strtod(text, &end);
    return end != text && !end[strspn(end, " ")] && !text[strspn(text, " 0123456789+-.eE")] &&
           isfinite(*number);
}

bool cell_integer(const json_t *cell, json_int_t *integer) {
    double number = 0;
    bool ok = !json_is_boolean(cell) && cell_number(cell, &number) && number == floor(number) &&
              fabs(number) < 1e15;
    *integer = ok ? (json_int_t)number : 0;
    return ok;
}

/* `at` follows a backslash in a string as Python prints it. Returns what follows the escape. */
static const char *append_escaped(const char *at, Bytes *text) {
    size_t digits = *at == 'x' ? 2 : *at == 'u' ? 4 : *at == 'U' ? 8 : 0;
    if (digits == 0 || strspn(at + 1, "0123456789abcdefABCDEF") < digits) {
        bytes_append(text, *at == 'n' ? "\n" : *at == 't' ? "\t" : *at == 'r' ? "\r" : at, 1);
        return at + 1;
    }
    char hex[9] = "";
    memcpy(hex, at + 1, digits);
    long code = strtol(hex, NULL, 16);
    bool is_valid = code > 0 && code <= 0x10ffff && utf8proc_codepoint_valid((int32_t)code);
    utf8proc_uint8_t bytes[4];
    bytes_append(text, bytes,
                 (size_t)utf8proc_encode_char(is_valid ? (int32_t)code : 0xfffd, bytes));
    return at + 1 + digits;
}

static json_t *parse_item(const char **at, size_t depth);

/* A new reference to the list, tuple or dict at `*at`, which moves past it; or NULL. */
static json_t *parse_group(const char **at, size_t depth) { // NOLINT(misc-no-recursion)
    enum { MOST_DEPTH = 8 };
    int end = **at == '[' ? ']' : **at == '(' ? ')' : '}';
    json_t *group = end == '}' ? json_object() : json_array();
    bool ok = depth < MOST_DEPTH;
    for (*at += 1 + strspn(*at + 1, " "); ok && **at != end;
         *at += strspn(*at, ", \n")) { /* NumPy has no commas */
        json_t *item = parse_item(at, depth + 1);
        if (end == '}') {
            ok = json_is_string(item) && **at == ':';
            *at += ok ? 1 + strspn(*at + 1, " ") : 0;
            ok = ok && json_object_set_new(group, json_string_value(item),
                                           parse_item(at, depth + 1)) == 0;
            json_decref(item);
        } else {
            ok = json_array_append_new(group, item) == 0;
        }
    }
    *at += ok;
    if (!ok) {
        json_decref(group);
    }
    return ok ? group : NULL;
}

/* The same for any value, also a quoted text or a number. */
static json_t *parse_item(const char **at, size_t depth) { // NOLINT(misc-no-recursion)
    char quote = **at;
    if (quote && strchr("[({", quote)) {
        return parse_group(at, depth);
    }
    if (string_starts_with(*at, "array([")) { /* NumPy's, whose dtype follows */
        *at += strlen("array(");
        json_t *list = parse_group(at, depth);
        *at += strcspn(*at, ")");
        *at += **at != '\0';
        return list;
    }
    Bytes text = {0};
    json_t *item = NULL;
    if (quote == '\'' || quote == '"') {
        for (++*at; **at && **at != quote;) {
            bool is_escape = **at == '\\' && (*at)[1];
            bytes_append(&text, *at, !is_escape);
            *at = is_escape ? append_escaped(*at + 1, &text) : *at + 1;
        }
        item = **at && !text.failed ? json_stringn(bytes_text(&text), text.size) : NULL;
        *at += **at != '\0';
    } else {
        size_t size = strcspn(*at, ", \n])}");
        json_t *word = json_stringn(*at, size);
        double number = 0;
        item = word && cell_number(word, &number)                           ? json_real(number)
               : depth > 1 && string_equal(json_string_value(word), "None") ? json_null()
                                                                            : NULL;
        json_decref(word);
        *at += size;
    }
    bytes_free(&text);
    return item;
}

json_t *cell_with_point(const json_t *cell) {
    const char *text = json_string_value(cell);
    const char *comma = text && json_string_length(cell) < 64 ? strchr(text, ',') : NULL;
    json_t *dotted = comma ? json_sprintf("%.*s.%s", (int)(comma - text), text, comma + 1) : NULL;
    if (dotted && !cell_number(dotted, &(double){0})) {
        json_decref(dotted);
        return NULL;
    }
    return dotted;
}

static json_t *parse_between(json_t *cell, char first, char last) {
    size_t size = 0;
    const char *text = json_is_string(cell) ? string_trim(json_string_value(cell), &size) : "";
    if (size < 2 || text[0] != first || text[size - 1] != last) {
        return NULL;
    }
    json_t *group = json_loadb(text, size, 0, NULL);
    if (group) {
        return group;
    }
    const char *at = text;
    group = parse_group(&at, 0);
    if (at != text + size) {
        json_decref(group);
        return NULL;
    }
    return group;
}

json_t *cell_list(json_t *cell) {
    return json_is_array(cell) ? json_incref(cell) : parse_between(cell, '[', ']');
}

json_t *cell_object(json_t *cell) {
    return json_is_object(cell) ? json_incref(cell) : parse_between(cell, '{', '}');
}

bool cell_append_item(const Record *record, const char *name, const json_t *item, Bytes *text,
                      Error *error) {
    if (json_is_integer(item)) {
        bytes_printf(text, "%" JSON_INTEGER_FORMAT, json_integer_value(item));
    } else if (json_is_string(item)) {
        bytes_append(text, json_string_value(item), json_string_length(item));
    } else if (item && !json_is_null(item)) {
        return FAIL_INPUT(
            error, "%s:%zu: \"%.200s\" must be a text or a list of texts; write it in quotes",
            record->path, record->line, name);
    }
    return !text->failed || FAIL_MEMORY(error);
}

bool cell_append_text(const Record *record, const char *name, Bytes *text, Error *error) {
    const json_t *cell = cell_named(record, name);
    bool ok = json_is_array(cell) || cell_append_item(record, name, cell, text, error);
    for (size_t i = 0, written = 0; ok && i < json_array_size(cell); i++) {
        bytes_append(text, " ", !json_is_null(json_array_get(cell, i)) && written++ > 0);
        ok = cell_append_item(record, name, json_array_get(cell, i), text, error);
    }
    return ok;
}

/* Appends the template's own text up to its next {column}, and returns a new string with that
 * column's name. NULL at the end, or at a brace that is out of place, where `*at` then stays. */
static json_t *next_column(const char **at, Bytes *text) {
    for (const char *next = *at; *next; *at = ++next) {
        bool is_brace = *next == '{' || *next == '}';
        if (is_brace && next[1] != *next) {
            size_t size = strcspn(next + 1, "{}");
            bool is_column = *next == '{' && size > 0 && next[1 + size] == '}';
            *at += is_column ? size + 2 : 0;
            return is_column ? json_stringn(next + 1, size) : NULL;
        }
        bool is_escape = *next == '\\' && (next[1] == 'n' || next[1] == 't');
        next += is_brace || is_escape;
        bytes_append(text, !is_escape ? next : *next == 'n' ? "\n" : "\t", 1);
    }
    return NULL;
}

json_t *template_columns(const char *template, Error *error) {
    json_t *names = json_array();
    Bytes ignored = {0};
    const char *at = template;
    while (json_array_append_new(names, next_column(&at, &ignored)) == 0) {
    }
    bytes_free(&ignored);
    json_t *text = json_string(template);
    if (!text || *at || json_array_size(names) == 0) {
        error_set(error, ERROR_INPUT,
                  "--text_template must be UTF-8 text with columns in braces, as in '{title}: "
                  "{text}', and {{ or }} for a brace itself; not \"%.200s\"",
                  template);
        json_decref(names);
        names = NULL;
    }
    json_decref(text);
    return names;
}

bool template_fill(const char *template, const Record *record, Bytes *text, Error *error) {
    bool ok = true;
    for (json_t *name; ok && (name = next_column(&template, text)); json_decref(name)) {
        ok = cell_append_text(record, json_string_value(name), text, error);
    }
    return ok;
}
