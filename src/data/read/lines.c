#include "data/read/lines.h"

#include <string.h>

bool lines_open(Lines *lines, const char *path, const char *encoding, Error *error) {
    *lines = (Lines){.path = path, .number = 1, .source = source_open(path, error)};
    lines->decoder = lines->source ? decoder_open(path, encoding, lines->source, error) : NULL;
    return lines->decoder != NULL;
}

void lines_close(Lines *lines) {
    decoder_close(lines->decoder);
    source_close(lines->source);
    bytes_free(&lines->buffer);
    *lines = (Lines){0};
}

static bool has_ended(const Lines *lines) {
    return lines->failure.kind || decoder_at_end(lines->decoder);
}

Window lines_peek(Lines *lines, size_t wanted) {
    Bytes *buffer = &lines->buffer;
    while (buffer->size - lines->used < wanted && !has_ended(lines)) {
        if (lines->used) {
            memmove(buffer->data, buffer->data + lines->used, buffer->size - lines->used);
            bytes_truncate(buffer, buffer->size - lines->used);
            lines->used = 0;
        }
        decoder_read(lines->decoder, buffer, &lines->failure);
    }
    return (Window){bytes_text(buffer) + lines->used, buffer->size - lines->used, has_ended(lines)};
}

bool lines_check(const Lines *lines, Error *error) {
    if (lines->failure.kind) {
        *error = lines->failure;
    }
    return !lines->failure.kind;
}

void lines_skip(Lines *lines, size_t size) {
    const char *text = bytes_text(&lines->buffer) + lines->used;
    const char *end = text + size;
    for (; (text = memchr(text, '\n', (size_t)(end - text))); text++) {
        lines->number++;
    }
    lines->used += size;
}

bool lines_next(Lines *lines, Line *line, Error *error) {
    Window window = {0};
    size_t length = 0;
    while (length == window.size && !window.is_last) {
        window = lines_peek(lines, length + 1);
        const char *end = memchr(window.text + length, '\n', window.size - length);
        length = end ? (size_t)(end - window.text) : window.size;
        if (length > RECORD_LIMIT_BYTES) {
            return FAIL_AT(lines, lines->number, error,
                           "the line is over the limit of %d MiB; split it", RECORD_LIMIT_MIB);
        }
    }
    *line = (Line){.number = lines->number};
    if (window.size) {
        line->text = lines->buffer.data + lines->used;
        lines_skip(lines, length + (length < window.size));
        line->text[length] = '\0';
    }
    return lines_check(lines, error);
}
