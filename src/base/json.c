#include "base/json.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/strings.h"

enum { FILE_LIMIT = 256 * 1024 * 1024 };

static json_t *parse(const char *path, const Bytes *content, json_type type, Error *error) {
    const char *text = bytes_text(content);
    size_t mark = string_starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    json_error_t problem;
    json_t *value = json_loadb(text + mark, content->size - mark, JSON_ALLOW_NUL, &problem);
    if (!value) {
        error_set(error, ERROR_INPUT, "%s:%d: not valid JSON: %s", path, problem.line,
                  problem.text);
    } else if (json_typeof(value) != type) {
        error_set(error, ERROR_INPUT, "%s:1: expected a JSON %s", path,
                  type == JSON_OBJECT ? "object" : "list");
        json_decref(value);
        value = NULL;
    }
    return value;
}

static json_t *read_file(const char *path, json_type type, Error *error) {
    Bytes content = {0};
    json_t *value =
        file_read(path, FILE_LIMIT, &content, error) ? parse(path, &content, type, error) : NULL;
    bytes_free(&content);
    return value;
}

json_t *json_read_object(const char *path, Error *error) {
    return read_file(path, JSON_OBJECT, error);
}

json_t *json_read_array(const char *path, Error *error) {
    return read_file(path, JSON_ARRAY, error);
}

bool json_write(const char *path, const json_t *value, size_t flags, Error *error) {
    char *text = json_dumps(value, flags | JSON_SHORT_REALS);
    if (!text) {
        return FAIL_MEMORY(error);
    }
    size_t size = strlen(text);
    text[size] = '\n';
    bool ok = file_write(path, text, size + 1, error);
    free(text);
    return ok;
}

json_t *json_real_or_null(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

bool json_write_line(FILE *stream, const json_t *value, Error *error) {
    if (json_dumpf(value, stream, JSON_SHORT_REALS) != 0 || fputc('\n', stream) == EOF) {
        return FAIL_RUN(error, "cannot write the output: %s", strerror(errno));
    }
    return true;
}

bool json_update_prefixed(json_t *object, const char *prefix, json_t *values) {
    Bytes name = {0};
    bool ok = values != NULL;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (values, key, value) {
        bytes_truncate(&name, 0);
        bytes_printf(&name, "%s%s%s", prefix ? prefix : "", prefix ? "_" : "", key);
        ok = ok && !name.failed && json_object_set(object, name.data, value) == 0;
    }
    bytes_free(&name);
    return ok;
}

json_t *json_checked(json_t *value, Error *error) {
    return value || FAIL_MEMORY(error) ? value : NULL;
}

json_t *json_take_text(Bytes *text, bool ok, Error *error) {
    json_t *string =
        ok ? json_checked(text->failed ? NULL : json_stringn(bytes_text(text), text->size), error)
           : NULL;
    bytes_free(text);
    return string;
}

json_t *json_excerpt(const char *text, size_t limit) {
    size_t size = strnlen(text, limit);
    while (size > 0 && (text[size] & 0xc0) == 0x80) {
        size--;
    }
    return json_sprintf("%.*s%s", (int)size, text, text[size] ? "\u2026" : "");
}
