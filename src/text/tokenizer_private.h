/* Private to src/text. */
#ifndef PACKTRAIN_TEXT_TOKENIZER_PRIVATE_H
#define PACKTRAIN_TEXT_TOKENIZER_PRIVATE_H

#include "text/files/folder.h"
#include "text/pipeline/pipeline.h"
#include "text/tokenizer.h"

struct Tokenizer {
    Pipeline pipeline;
    bool *continues_word; /* for each id */
    json_t *named_tokens;
    int32_t mask_id;
    int32_t pad_id;
    int32_t max_length;
    Truncation truncation;
    bool ends_once; /* see TokenizerClass */
    TokenizerFolder saved;
    /* Only of a class that has other steps for targets, and saves no description. */
    Tokenizer *targets;
    Bytes description;
};

#endif
