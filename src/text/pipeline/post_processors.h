/* The special tokens that a post-processor puts around a text or a pair of texts. */
#ifndef PACKTRAIN_TEXT_FRAME_H
#define PACKTRAIN_TEXT_FRAME_H

#include <jansson.h>

#include "base/arena.h"
#include "text/tokenizer.h"

typedef struct {
    TokenFrame single;
    PairFrame pair;
} Frames;

/* `processor` may be absent or null. Ids must be below `size`. The arena owns the arrays. */
bool frames_load(Frames *frames, json_t *processor, bool gives_types, int32_t size, Arena *arena,
                 Error *error);

#endif
