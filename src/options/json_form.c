#include "options/json_form.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/strings.h"
#include "options/lists.h"
#include "options/names.h"

enum { FILE_LIMIT = 1024 * 1024 };

/* Appends a value as a command line would spell it. */
static void spell(const json_t *value, Bytes *text) {
    double real = json_real_value(value);
    if (json_is_string(value)) {
        bytes_append(text, json_string_value(value), json_string_length(value));
    } else if (json_is_real(value) && real == trunc(real) && fabs(real) < 1e15) {
        bytes_printf(text, "%.0f", real);
    } else {
        char *dump = json_dumps(value, JSON_ENCODE_ANY);
        bytes_printf(text, "%s", dump ? dump : "");
        text->failed |= !dump;
        free(dump);
    }
}

static void spell_list(const json_t *list, const char *separator, Bytes *text) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        bytes_printf(text, "%s", i ? separator : "");
        spell(json_array_get(list, i), text);
    }
}

/* Other types check the spelled value themselves, but any spelling would pass for a text. */
static bool check_kind(const OptionRow *row, const json_t *value, Error *error) {
    if (row->several && json_is_array(value)) {
        for (size_t i = 0; i < json_array_size(value); i++) {
            if (row->type == OPTION_PATH && !json_is_string(json_array_get(value, i))) {
                return FAIL_INPUT(error, "--%s must be a string or a list of strings", row->name);
            }
        }
        return true;
    }
    bool is_text = row->type == OPTION_TEXT || row->type == OPTION_PATH;
    bool fits =
        json_is_string(value) || json_is_number(value) || (json_is_boolean(value) && row->bare);
    return fits || !is_text || !option_works(row) ||
           FAIL_INPUT(error, "--%s must be one string", row->name);
}

static bool set_member(Options *options, const char *name, const json_t *value, Error *error) {
    const OptionRow *row = names_find(name, error);
    if (!row) {
        return false;
    }
    /* To Transformers, a token of true means the one that is stored. */
    if (json_is_null(value) || (row->secret && json_is_boolean(value))) {
        return option_assign(options, row, NULL, error);
    }
    Bytes text = {0};
    bool stays_json = row == ROW(label_list) && lists_has_only_strings(value);
    if (option_separator(row) && json_is_array(value) && !stays_json) {
        spell_list(value, option_separator(row), &text);
    } else {
        spell(value, &text);
    }
    bool ok = check_kind(row, value, error) && (!text.failed || FAIL_MEMORY(error)) &&
              (strlen(bytes_text(&text)) == text.size ||
               FAIL_INPUT(error, "--%s holds a NUL character", row->name)) &&
              option_assign(options, row, bytes_text(&text), error);
    bytes_free(&text);
    return ok;
}

/* jansson keeps no positions, so this looks for the key's last use in the outer object of the
 * valid JSON `text`. A key written with escapes is not found, and gives the first line. */
static int line_of_key(const char *text, const char *key) {
    int found = 1;
    int line = 1;
    int depth = 0;
    for (const char *at = text; *at; at++) {
        line += *at == '\n';
        depth += (*at == '{') - (*at == '}');
        if (*at != '"') {
            continue;
        }
        const char *start = ++at;
        while (*at != '"') {
            at += *at == '\\' ? 2 : 1;
        }
        bool is_key = depth == 1 && at[1 + strspn(at + 1, " \t\r\n")] == ':';
        if (is_key && (size_t)(at - start) == strlen(key) && string_starts_with(start, key)) {
            found = line;
        }
    }
    return found;
}

static bool fail_syntax(const char *path, const char *text, json_error_t *problem, Error *error) {
    if (string_starts_with(text, "\xff\xfe") || string_starts_with(text, "\xfe\xff")) {
        return FAIL_INPUT(error, "%s:1: the file is UTF-16; save it as UTF-8", path);
    }
    /* jansson quotes the text at fault, which could be part of a token. */
    char *quotation = strstr(problem->text, " near '");
    if (quotation) {
        *quotation = '\0';
    }
    return FAIL_INPUT(error, "%s:%d: not valid JSON at column %d: %s", path, problem->line,
                      problem->column, problem->text);
}

static bool read_members(Options *options, const char *path, const Bytes *content, Error *error) {
    size_t mark = string_starts_with(bytes_text(content), "\xef\xbb\xbf") ? 3 : 0;
    const char *text = bytes_text(content) + mark;
    json_error_t problem;
    json_t *object = json_loadb(text, content->size - mark, JSON_ALLOW_NUL, &problem);
    if (!object) {
        return fail_syntax(path, text, &problem, error);
    }
    bool ok = json_is_object(object) ||
              FAIL_INPUT(error, "%s:1: expected one object of flags, as in {\"seed\": 1}", path);
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        if (!set_member(options, name, value, error)) {
            error_prefix(error, "%s:%d: ", path, line_of_key(text, name));
            ok = false;
            break;
        }
    }
    json_decref(object);
    return ok;
}

bool json_form_read(Options *options, const char *path, Error *error) {
    Bytes content = {0};
    bool ok = file_read(path, FILE_LIMIT, &content, error) &&
              read_members(options, path, &content, error);
    bytes_free(&content);
    options->flags_file = arena_printf(&options->strings, "%s", path);
    return ok && (options->flags_file || FAIL_MEMORY(error));
}

bool options_set_members(Options *options, json_t *object, Error *error) {
    bool ok = true;
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        ok = ok && set_member(options, name, value, error);
    }
    return ok;
}

bool options_set_json(Options *options, const char *text, Error *error) {
    json_error_t problem;
    json_t *object = json_loads(text, JSON_ALLOW_NUL, &problem);
    bool ok = json_is_object(object) ||
              (object ? FAIL_INPUT(error, "expected one object of flags, as in {\"seed\": 1}")
                      : fail_syntax("the flags", text, &problem, error));
    ok = ok && options_set_members(options, object, error);
    json_decref(object);
    return ok;
}
