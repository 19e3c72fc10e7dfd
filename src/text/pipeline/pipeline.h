/* A tokenizer.json, ready to run: added tokens, normalizers, pre-tokenizers, a model,
 * post-processors and decoders. */
#ifndef PACKTRAIN_TEXT_PIPELINE_H
#define PACKTRAIN_TEXT_PIPELINE_H

#include "text/pipeline/added_tokens.h"
#include "text/pipeline/decoders.h"
#include "text/pipeline/model.h"
#include "text/pipeline/normalizers.h"
#include "text/pipeline/post_processors.h"
#include "text/pipeline/pre_tokenizers.h"

typedef struct {
    StepMemory memory;
    int32_t size; /* one more than the largest id */
    /* For each id. `data` is NULL where there is no such token. */
    Text *tokens;     /* of the model */
    Text *added;      /* as written */
    Text *normalized; /* those added tokens that are looked for in normalized text, normalized */
    Vocabulary special;
    AddedTokens before_normalizing, after_normalizing;
    Normalizers normalizers;
    PreTokenizers pre_tokenizers;
    SubwordModel model;
    PostProcessors post_processors;
    Decoders decoders;
    bool has_language_codes;
} Pipeline;

/* What Transformers decides beside the file. */
typedef struct {
    bool splits_special_tokens;
    bool gives_types;
    bool has_exact_scores;   /* see SubwordModel */
    bool has_language_codes; /* a start such as ">>fra<<" is one token, known or not */
} PipelineSettings;

/* The "added_tokens" of `description` are checked, and have all their flags. `pipeline` starts
 * zeroed, and must be freed after a failure too. */
bool pipeline_load(Pipeline *pipeline, json_t *description, PipelineSettings settings,
                   Error *error);
void pipeline_free(Pipeline *pipeline);

/* A piece that the model would get, or an added token. */
typedef struct {
    TextSpan span;
    bool is_added;
} PipelineWord;

/* What to append to. Either `ids` or `words` is set. */
typedef struct {
    Bytes *ids;
    Bytes *offsets; /* or NULL; a TextSpan for each id */
    Bytes *words;   /* PipelineWord */
    bool is_word;   /* as for tokenizer_encode_word */
} PipelineOutput;

/* Refuses a text that is not UTF-8. */
bool pipeline_encode(const Pipeline *pipeline, Text text, PipelineOutput output, Error *error);

/* As tokenizer_decode. */
bool pipeline_decode(const Pipeline *pipeline, const int32_t *ids, size_t count, bool tidy,
                     Bytes *text, Error *error);

#endif
