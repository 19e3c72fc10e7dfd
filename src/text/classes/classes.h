/* The tokenizer classes of Transformers. A class turns the files into one description: a JSON
 * document in the format of tokenizer.json, with the steps that Transformers would run. */
#ifndef PACKTRAIN_TEXT_CLASSES_H
#define PACKTRAIN_TEXT_CLASSES_H

#include "text/files/settings.h"

/* Returns a new description. */
typedef json_t *Describe(TokenizerSettings *settings, Error *error);

typedef struct {
    const char *name;
    Describe *describe;
    const char *model_types[5]; /* whose default it is; ended by NULL */
    const char *forced_type; /* or NULL; for this model type Transformers ignores the named class */
    TokenizerFile vocabulary; /* what it reads without tokenizer.json; FILE_SETTINGS for none */
    bool gives_types;         /* token_type_ids is among its model_input_names */
    bool exact_scores;        /* see SubwordModel */
    bool ends_once;           /* a text that ends in the end token gets no second one */
    bool has_language_codes;  /* see PipelineSettings */
    /* NULL, or the steps for a target. No tokenizer.json can hold such a class: its descriptions
     * may have steps of our own, and are not saved. */
    Describe *describe_targets;
} TokenizerClass;

/* The class that AutoTokenizer takes or, for an unknown one, the plain class, which runs
 * tokenizer.json as written. Its vocabulary or tokenizer.json is present, unless it has
 * `describe_targets` and so checks its files itself. */
const TokenizerClass *class_find(const TokenizerFolder *folder, Error *error);

/* Whether the file is the vocabulary of another class than the one that the folder's settings or
 * config name. */
bool class_rules_out(const TokenizerFolder *folder, TokenizerFile file);

Describe bert_describe, mpnet_describe, roberta_describe, xlm_roberta_describe, camembert_describe;
Describe t5_describe, byt5_describe, deberta_describe, marian_describe, marian_describe_targets;
Describe gpt2_describe, qwen2_describe, llama_describe, gemma_describe;

#endif
