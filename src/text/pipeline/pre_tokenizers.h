/* The steps that split a normalized text into words, and mark its spaces. */
#ifndef PACKTRAIN_TEXT_PRE_TOKENIZERS_H
#define PACKTRAIN_TEXT_PRE_TOKENIZERS_H

#include "text/pipeline/stage.h"
#include "text/pipeline/steps.h"

enum { STAGE_LIMIT = 3 * STEP_LIMIT }; /* as a step is up to three stages */

typedef struct {
    struct PreTokenizer *stages;
    size_t count;
    bool needs_origins; /* to know which piece starts the text */
    bool is_byte_level;
    Text space_mark; /* what a space looks like in a token */
} PreTokenizers;

/* From the "pre_tokenizer" of a tokenizer.json. */
bool pre_tokenizers_load(PreTokenizers *pre_tokenizers, json_t *steps, StepMemory *memory,
                         Error *error);

/* Fills in `stages` and returns their number. The caller adds the last stage, and frees the
 * buffers. `is_word` is as for tokenizer_encode_word. */
size_t pre_tokenizers_start(const PreTokenizers *pre_tokenizers, bool is_word, Guard *guard,
                            Stage stages[STAGE_LIMIT]);

#endif
