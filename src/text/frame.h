/* The special tokens that a post-processor puts around a text. */
#ifndef PACKTRAIN_TEXT_FRAME_H
#define PACKTRAIN_TEXT_FRAME_H

#include <jansson.h>

#include "base/arena.h"
#include "text/tokenizer.h"

/* `processor` may be absent or null. Ids must be below `size`. The arena owns the arrays. */
bool frame_load(TokenFrame *frame, json_t *processor, int32_t size, Arena *arena, Error *error);

#endif
