/* All that differs between families of models. Each has a folder, and a line in families.def. */
#ifndef PACKTRAIN_MODEL_FAMILY_H
#define PACKTRAIN_MODEL_FAMILY_H

#include "base/hash.h"
#include "model/config.h"
#include "model/cost.h"
#include "model/nn/attention.h"
#include "model/nn/kv_cache.h"
#include "model/parameters.h"
#include "store/weights.h"

typedef enum { FORM_ENCODER, FORM_DECODER, FORM_ENCODER_DECODER } Form;

/* What a task asks of a model. */
typedef enum {
    HEAD_TOKEN,      /* a label for each target */
    HEAD_SEQUENCE,   /* a label for each example, whose one target is its first token */
    HEAD_MASKED,     /* the token that was masked at each target */
    HEAD_SEQ2SEQ,    /* the next token, at each token of the decoder */
    HEAD_NEXT_TOKEN, /* the token that follows each target */
    HEAD_SPAN,       /* two logits for each token: that an answer starts there, and ends there */
    HEAD_EMBEDDING,  /* a vector for each example, pooled at its target or from there on */
    HEAD_KINDS,
} HeadKind;

/* What the layers of FORM_DECODER call in place of layer_attention, as generation needs for its
 * cache. `attention` has the layer's settings, and operands in f32 that are rotated but not scaled.
 * The result has the query's shape. */
typedef struct {
    Tensor (*attend)(void *context, Scope module, int layer, Attention attention);
    void *context;
} AttentionHook;

typedef struct {
    Tensor tokens; /* [rows, length], like the types */
    Tensor types;
    RowPlaces rows;
    Tensor targets; /* the slots whose output is wanted, or NULL for all; ignored with a second
                       stream */
    Tensor decoder_tokens; /* [rows, target length]; a row attends to the same row of `tokens` */
    RowPlaces decoder_rows;
    AttentionHook hook; /* zero to attend within `rows` */
} ModelInputs;

/* Logits, [targets, labels] in f32. A head that predicts tokens has the vocabulary for labels. */
typedef Tensor HeadFunction(Scope model, const ModelConfig *config, States states, int64_t labels);

typedef struct {
    /* For each kind of attention, the cache has that many arrays of the compute type. */
    size_t (*cache_count)(const ModelConfig *config);
    Dims (*cache_dims)(const ModelConfig *config, CacheSize size, AttentionKind kind);
    /* Encodes sources into their cache slots. Replaces each of `sources`. */
    void (*prefill)(Scope model, const ModelConfig *config, CacheSize size, NewSources inputs,
                    Tensor *sources);
    /* The logits of the tokens after `next`, [slots x beams, vocabulary]. Replaces each of `past`.
     */
    Tensor (*advance)(Scope model, const ModelConfig *config, CacheSize size, NextTokens next,
                      const Tensor *sources, Tensor *past);
} Generation;

typedef struct Stacks Stacks; /* in encoder_decoder.h */

/* Every `model` is the scope of the whole model. A member may be NULL only where it says so. */
struct Family {
    const char *model_type;        /* in config.json */
    const char *class_prefix;      /* of Transformers' classes */
    const char *name;              /* for messages, like the next two */
    const char *example;           /* a model on the hub */
    const char *embeddings_module; /* as --freeze names it */
    const char *word_table;        /* of FORM_DECODER: the full name of the word embeddings */
    const char *irregular_classes[HEAD_KINDS]; /* whole names that break the pattern, or NULL */
    /* How the hub names start of models that need a task prefix in each source. Ends with NULL. */
    const char *prefixed_models[3];
    /* The key of config.json by which Transformers' class pools; NULL if it takes the first token.
     */
    const char *pooling_key;
    Form form;
    bool overflows_in_fp16;
    const void *variant; /* for functions that several families share; or NULL */

    size_t own_config_size;
    /* Fills the config and its zeroed `own`. Absent keys get Transformers' defaults. */
    bool (*read_config)(ConfigReader *reader, ModelConfig *config);
    /* Adds the settings that model_hash does not. Checkpoints keep the result. */
    void (*hash_config)(const ModelConfig *config, Hash *hash);
    /* Sets every key that --config_overrides may change though config.json lacks it. A family
     * without a masked head may have NULL. */
    bool (*write_defaults)(const ModelConfig *config, json_t *json);
    /* Sets keys that a saved config.json needs beyond those that were read; or NULL. */
    bool (*complete_saved_config)(const ModelConfig *config, json_t *json);
    /* The most tokens in an example; NULL if there is no limit. */
    size_t (*max_length)(const ModelConfig *config);

    /* The last layer's output at the targets. */
    States (*body)(Scope model, const ModelConfig *config, ModelInputs inputs);
    HeadFunction *heads[HEAD_KINDS];                         /* NULL for each that it lacks */
    const Stacks *stacks;                                    /* of FORM_ENCODER_DECODER */
    Cost (*cost)(const ModelConfig *config, MicroStep step); /* of the body */

    /* The tensor that holds a parameter, under any name that files have for it; NULL for none. */
    const StoredTensor *(*find_stored)(const ModelConfig *config, const Weights *weights,
                                       const char *name);
    /* Whether the stored head is tied to the word embeddings; NULL if config.json tells. */
    bool (*find_tie)(const ModelConfig *config, const Weights *weights, bool *ties, Error *error);
    LayerLists (*layer_lists)(const ModelConfig *config);
    /* The first values of a parameter that is not stored. */
    void (*initialise)(const ModelConfig *config, const Parameter *parameter, uint64_t seed,
                       float *values);
};

#define FAMILY(name) extern const Family name;
#include "model/families.def"
#undef FAMILY

/* By the model_type of a config.json, which may be NULL. */
const Family *family_named(const char *model_type, Error *error);

/* The first in the list. Every kind of head has one. */
const Family *family_with_head(HeadKind head);

/* How the names of Transformers' classes with this head end, such as "ForMaskedLM". */
const char *head_class_suffix(HeadKind head);

typedef struct {
    char text[64];
} ClassName;

ClassName family_class_name(const Family *family, HeadKind head);

/* HEAD_EMBEDDING, which has no weights. */
Tensor family_vectors(Scope model, const ModelConfig *config, States states, int64_t labels);

/* The attention of a decoder's layer, by the inputs' hook if they have one. */
Tensor family_attend(ModelInputs inputs, Scope module, int layer, Attention attention);

#endif
