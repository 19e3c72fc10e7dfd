/* The tokenizer classes of Transformers. A class turns the files into one description. */
#ifndef PACKTRAIN_TEXT_CLASSES_H
#define PACKTRAIN_TEXT_CLASSES_H

#include "text/files/settings.h"

/* Returns a new description. */
typedef json_t *Describe(TokenizerSettings *settings, Error *error);

typedef struct {
    const char *name;
    const char *model_type;   /* whose default it is */
    TokenizerFile vocabulary; /* what it reads when there is no tokenizer.json */
    bool gives_types;         /* token_type_ids is among its model_input_names */
    bool exact_scores;        /* see Steps */
    Describe *describe;
} TokenizerClass;

/* The class that AutoTokenizer takes. Its vocabulary or tokenizer.json is present. */
const TokenizerClass *class_find(const TokenizerFolder *folder, Error *error);

/* Whether the file is the vocabulary of another class than the one that the folder's settings or
 * config name. */
bool class_rules_out(const TokenizerFolder *folder, TokenizerFile file);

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

/* A new description, which takes over the references to its parts. A NULL part means that memory
 * ran out. */
typedef struct {
    json_t *added, *normalizer, *pre_tokenizer, *post_processor, *decoder, *model;
} DescriptionParts;

json_t *class_assemble(DescriptionParts parts, Error *error);

/* The new "added_tokens" that the settings give beside unchecked `pieces` from `source`. */
json_t *class_add_to_pieces(const TokenizerSettings *settings, TokenizerFile source, json_t *pieces,
                            Error *error);

/* A new description with the steps that Transformers gives a SentencePiece model. It takes over
 * the references to `added` and `post_processor`. */
json_t *class_assemble_unigram(json_t *pieces, int unknown_id, json_t *normalizer, bool prefix,
                               json_t *added, json_t *post_processor, Error *error);

Describe bert_describe, roberta_describe, xlm_roberta_describe, t5_describe;

#endif
