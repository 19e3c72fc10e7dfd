#include "text/pipeline/piece.h"

enum { GROWTH_LIMIT = 256, SHORT_TEXT = 16 };

void piece_buffer_free(PieceBuffer *buffer) {
    bytes_free(&buffer->text);
    bytes_free(&buffer->origins);
}

Guard guard_for(size_t text_size) {
    return (Guard){GROWTH_LIMIT * (text_size + SHORT_TEXT), FAULT_NONE};
}

bool guard_check(const Guard *guard, Error *error) {
    if (guard->fault == FAULT_GROWTH) {
        return FAIL_INPUT(
            error,
            "the tokenizer's steps make the text over %d times as long; use another tokenizer",
            GROWTH_LIMIT);
    }
    if (guard->fault == FAULT_PATTERN) {
        return FAIL_INPUT(error, "a regular expression of the tokenizer takes too many steps or "
                                 "too much memory on this text; shorten the text");
    }
    return guard->fault == FAULT_NONE || FAIL_MEMORY(error);
}

static void keep_until(Rewrite *rewrite, size_t end) {
    Piece in = rewrite->in;
    size_t start = rewrite->done;
    if (start < end) {
        bytes_append(&rewrite->out->text, in.text.data + start, end - start);
        if (in.origins) {
            bytes_append(&rewrite->out->origins, in.origins + start,
                         (end - start) * sizeof *in.origins);
        }
    }
}

void rewrite_replace(Rewrite *rewrite, size_t start, size_t end, Text content, size_t source) {
    PieceBuffer *out = rewrite->out;
    if (!rewrite->has_changed) {
        rewrite->has_changed = true;
        if (!out->text.data) { /* room for about all of it, in one allocation */
            bytes_append(&out->text, rewrite->in.text.data, rewrite->in.text.size);
        }
        bytes_truncate(&out->text, 0);
        bytes_truncate(&out->origins, 0);
    }
    keep_until(rewrite, start);
    rewrite->done = end;
    if (out->text.size + content.size > rewrite->guard->size_limit) {
        rewrite->guard->fault = FAULT_GROWTH;
        return;
    }
    bytes_append(&out->text, content.data, content.size);
    for (size_t i = 0; rewrite->in.origins && i < content.size; i++) {
        bytes_append(&out->origins, &rewrite->in.origins[source], sizeof(TextSpan));
    }
}

void rewrite_put(Rewrite *rewrite, size_t start, size_t end, int32_t character, size_t source) {
    char bytes[4];
    rewrite_replace(rewrite, start, end,
                    (Text){bytes, (size_t)(text_put(bytes, character) - bytes)}, source);
}

Piece rewrite_finish(Rewrite *rewrite) {
    if (!rewrite->has_changed) {
        return rewrite->in;
    }
    PieceBuffer *out = rewrite->out;
    keep_until(rewrite, rewrite->in.text.size);
    if (out->text.failed || out->origins.failed) {
        rewrite->guard->fault = FAULT_MEMORY;
    }
    if (rewrite->guard->fault || out->text.size == 0) {
        return piece_slice(rewrite->in, 0, 0);
    }
    return (Piece){{out->text.data, out->text.size},
                   rewrite->in.origins ? BYTES_ITEMS(&out->origins, TextSpan) : NULL};
}
