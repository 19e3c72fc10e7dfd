/* A part of the text on its way through the steps, and where each of its bytes came from. */
#ifndef PACKTRAIN_TEXT_PIECE_H
#define PACKTRAIN_TEXT_PIECE_H

#include "base/bytes.h"
#include "text/common/tokens.h"
#include "text/common/unicode.h"

typedef struct {
    Text text;
    /* For each byte, the character of the original text that it stands for. NULL when nobody needs
     * offsets. */
    const TextSpan *origins;
} Piece;

static inline Piece piece_slice(Piece piece, size_t start, size_t end) {
    return (Piece){text_slice(piece.text, start, end),
                   piece.origins ? piece.origins + start : NULL};
}

/* Where the bytes from `start` to a later `end` came from. Empty without origins. */
static inline TextSpan piece_origin(Piece piece, size_t start, size_t end) {
    return piece.origins ? (TextSpan){piece.origins[start].start, piece.origins[end - 1].end}
                         : (TextSpan){0};
}

/* Memory for a changed piece. Starts zeroed. */
typedef struct {
    Bytes text, origins;
} PieceBuffer;

void piece_buffer_free(PieceBuffer *buffer);

typedef enum { FAULT_NONE, FAULT_MEMORY, FAULT_GROWTH, FAULT_PATTERN } Fault;

/* What the steps share while they work on one text. A step that fails sets `fault` and goes on
 * with less text, so that one check at the end is enough. */
typedef struct {
    size_t size_limit; /* of a piece, as a file's steps could multiply a text without end */
    Fault fault;
} Guard;

Guard guard_for(size_t text_size);
bool guard_check(const Guard *guard, Error *error);

/* Changes a piece from left to right. What is not replaced stays, and a piece without changes is
 * not copied. Start with only the first three fields set. */
typedef struct {
    Piece in;
    PieceBuffer *out;
    Guard *guard;
    size_t done; /* bytes of `in` */
    bool has_changed;
} Rewrite;

/* Puts `content`, which takes the origin of the byte at `source`, in place of the bytes from
 * `start` to `end`. */
void rewrite_replace(Rewrite *rewrite, size_t start, size_t end, Text content, size_t source);

/* The same for one character. */
void rewrite_put(Rewrite *rewrite, size_t start, size_t end, int32_t character, size_t source);

/* The result is `in`, or lies in `out`. */
Piece rewrite_finish(Rewrite *rewrite);

#endif
