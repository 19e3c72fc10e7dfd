#include "api/copies.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/strings.h"

static bool is_indexed(const json_t *copy) {
    return json_is_true(json_object_get(copy, "is_indexed"));
}

static long long row_on_line(const json_t *copy, long long line) {
    const json_t *continued = json_object_get(copy, "continue");
    size_t low = 0;
    for (size_t high = json_array_size(continued); low < high;) {
        size_t middle = (low + high) / 2;
        if (json_integer_value(json_array_get(continued, middle)) <= line) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return line - (long long)low - is_indexed(copy);
}

/* The copy whose path starts the text, which is moved past it. */
static const json_t *take_path(json_t *copies, const char **text) {
    const char *path = NULL;
    json_t *copy = NULL;
    json_object_foreach (copies, path, copy) {
        if (string_starts_with(*text, path)) {
            *text += strlen(path);
            return copy;
        }
    }
    return NULL;
}

void copies_rename(json_t *copies, const char *text, Bytes *out) {
    while (*text) {
        const json_t *copy = take_path(copies, &text);
        if (!copy) {
            bytes_append(out, text++, 1);
            continue;
        }
        bytes_printf(out, "%s", json_string_value(json_object_get(copy, "name")));
        if (text[0] == ':' && isdigit((unsigned char)text[1])) {
            char *end = NULL;
            long long row = row_on_line(copy, strtoll(text + 1, &end, 10));
            bytes_printf(out, is_indexed(copy) ? "[%lld]" : ":%lld", row);
            text = end;
        }
    }
}

/* A line's number comes without its file, so of several files all must number their rows alike. */
static const json_t *numbering_of(json_t *copies, const char *files) {
    const json_t *copy = files ? take_path(copies, &files) : NULL;
    while (copy && *files++ == '\n') {
        const json_t *next = take_path(copies, &files);
        copy = is_indexed(copy) && is_indexed(next) ? next : NULL;
    }
    return copy;
}

json_t *copies_renumber_findings(json_t *copies, const char *files, json_t *findings) {
    const json_t *copy = numbering_of(copies, files);
    json_t *renumbered = copy ? json_deep_copy(findings) : NULL;
    if (!renumbered) {
        return json_incref(findings);
    }
    json_object_set_new(renumbered, "is_indexed", json_boolean(is_indexed(copy)));
    size_t i = 0;
    json_t *example = NULL;
    json_array_foreach (json_object_get(renumbered, "worst"), i, example) {
        json_t *line = json_object_get(example, "line"); /* the report counts an index from 1 */
        json_integer_set(line, row_on_line(copy, json_integer_value(line)) + is_indexed(copy));
    }
    return renumbered;
}

typedef struct {
    const json_t *copy; /* or NULL */
    FILE *out;
    Bytes line; /* as far as it has come */
} Renumbering;

static bool pass_line(Renumbering *stream) {
    static const char START[] = "{\"line\": ";
    char *rest = stream->line.data;
    if (stream->copy && string_starts_with(rest, START)) {
        long long line = strtoll(rest + strlen(START), &rest, 10);
        fprintf(stream->out, "{\"row\": %lld", row_on_line(stream->copy, line));
    }
    bool ok = fputs(rest, stream->out) != EOF;
    bytes_truncate(&stream->line, 0);
    return ok;
}

static ssize_t write_renumbered(void *cookie, const char *text, size_t size) {
    Renumbering *stream = cookie;
    for (size_t done = 0; done < size;) {
        const char *end = memchr(text + done, '\n', size - done);
        size_t piece = end ? (size_t)(end + 1 - text) - done : size - done;
        bytes_append(&stream->line, text + done, piece);
        if (stream->line.failed || (end && !pass_line(stream))) {
            return 0;
        }
        done += piece;
    }
    return fflush(stream->out) == 0 ? (ssize_t)size : 0;
}

static int close_renumbering(void *cookie) {
    bytes_free(&((Renumbering *)cookie)->line);
    free(cookie);
    return 0;
}

FILE *copies_open_renumbering(json_t *copies, const char *files, FILE *out) {
    Renumbering *stream = calloc(1, sizeof *stream);
    if (!stream) {
        return NULL;
    }
    *stream = (Renumbering){.copy = numbering_of(copies, files), .out = out};
    FILE *file =
        fopencookie(stream, "w",
                    (cookie_io_functions_t){.write = write_renumbered, .close = close_renumbering});
    if (!file) {
        free(stream);
    }
    return file;
}
