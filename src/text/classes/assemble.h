/* What the classes share when they put a description together. */
#ifndef PACKTRAIN_TEXT_ASSEMBLE_H
#define PACKTRAIN_TEXT_ASSEMBLE_H

#include "text/common/tokenizer_json.h"
#include "text/files/settings.h"

/* tokenizer.json with its added tokens numbered. With `alone`, the other files add none. */
json_t *class_describe_stored(const TokenizerSettings *settings, bool alone, Error *error);

typedef struct {
    const char *name, *content;
    bool needed;
} DefaultToken;

/* Names the tokens that the files do not, and checks the needed ones. */
bool class_name_tokens(TokenizerSettings *settings, const DefaultToken *defaults, size_t count,
                       Error *error);

/* A new post-processor of that type with the two named tokens, which are among the `added`. */
json_t *class_describe_frame(const TokenizerSettings *settings, const char *type,
                             const char *first_name, const char *last_name, json_t *added);

/* The same of RoBERTa's type, with its two settings for offsets. */
json_t *class_describe_roberta_frame(const TokenizerSettings *settings, const char *first_name,
                                     const char *last_name, json_t *added, bool trims, bool prefix);

/* A new description, which takes over the references to its parts. A NULL part means that memory
 * ran out. */
typedef struct {
    json_t *added, *normalizer, *pre_tokenizer, *post_processor, *decoder, *model;
} DescriptionParts;

json_t *class_assemble(DescriptionParts parts, Error *error);
void class_free_parts(DescriptionParts parts);

/* The new "added_tokens" that the settings give beside an unchecked vocabulary from `source`. */
json_t *class_add_to_vocabulary(const TokenizerSettings *settings, TokenizerFile source,
                                json_t *vocabulary, Error *error);

/* A new description with the steps that Transformers gives a SentencePiece model. It takes over
 * the references to `added` and `post_processor`. */
json_t *class_assemble_unigram(json_t *pieces, int unknown_id, json_t *normalizer, bool prefix,
                               json_t *added, json_t *post_processor, Error *error);

/* New steps; NULL without memory. `kind` is "String" or "Regex". */
json_t *class_describe_byte_level(bool prefix);
json_t *class_describe_replace(const char *kind, const char *pattern, const char *content);

/* The borrowed "Precompiled" normalizer of a tokenizer.json, or JSON's null. */
json_t *class_stored_table(json_t *stored);

/* A SentencePiece model's control pieces are the special tokens without a name, unless
 * tokenizer_config.json lists those. */
bool class_take_controls(TokenizerSettings *settings, json_t *controls, Error *error);

#endif
