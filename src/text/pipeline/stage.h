/* Pre-tokenizers at work: an array of stages, in which each passes its pieces on to the next, and
 * the last takes the words. So no list of words is ever built. */
#ifndef PACKTRAIN_TEXT_STAGE_H
#define PACKTRAIN_TEXT_STAGE_H

#include "text/pipeline/piece.h"

typedef struct Stage Stage;

/* The piece is not empty. */
typedef void StageFunction(Stage *stage, Piece piece);

struct Stage {
    StageFunction *apply;
    const void *settings;
    PieceBuffer buffer;
    Guard *guard;
};

static inline void stage_take(Stage *stage, Piece piece) {
    if (piece.text.size) {
        stage->apply(stage, piece);
    }
}

static inline void stage_pass(Stage *stage, Piece piece, size_t start, size_t end) {
    stage_take(stage + 1, piece_slice(piece, start, end));
}

#endif
