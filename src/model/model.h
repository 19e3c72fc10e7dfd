/* A model's description: its config.json, its head and labels, and the formulas they imply.
 * It holds no weights. */
#ifndef PACKTRAIN_MODEL_MODEL_H
#define PACKTRAIN_MODEL_MODEL_H

#include <jansson.h>

#include "base/hash.h"
#include "model/adapter.h"
#include "model/family.h"
#include "model/sentence_config.h"
#include "store/hub.h"

enum { MAX_LABELS = 100000 };

typedef struct {
    json_t *json; /* config.json as it was read */
    ModelConfig config;
    json_t *stored_labels;     /* the names in its id2label, in order; may be empty */
    int64_t stored_vocabulary; /* less than the config's after model_grow_vocabulary */
    int64_t trained_length;    /* the --max_seq_length that it was saved with, or 0 */
    int64_t new_layers;        /* as model_reset_top_layers sets it */
    /* NULL keeps the stored layer that gives the classes. Otherwise it is an array with each
     * class's row in that layer, or an empty one for a new layer. The model owns it. */
    json_t *class_rows;
    const char *problem_type; /* to be saved; NULL for none */
    Adapter *adapter;         /* NULL for a whole model; the model owns it */

    SentenceConfig sentence; /* as model_read_sentence_config finds it */

    /* These three are set by model_attach_head. */
    HeadKind head;
    json_t *labels;
    Parameters parameters;
} Model;

/* `file` is config.json, or ADAPTED_CONFIG. */
Model *model_open(Repo *repo, const char *file, Error *error);

/* A model with its family's default settings but for `overrides`, a list like "a=1,b=0.2". */
Model *model_from_scratch(const char *type, HeadKind head, const char *overrides,
                          int64_t vocabulary, int64_t pad_token, Error *error);
void model_close(Model *model);

/* Reads how a model that was just opened makes embeddings, or takes sentence-transformers' default.
 */
bool model_read_sentence_config(Model *model, Repo *repo, Error *error);

/* Changes the settings of a model that was just opened, by such a list. */
bool model_override(Model *model, const char *overrides, Error *error);

/* Makes that many layers, from the top, start from the seed and not from the stored weights. */
bool model_reset_top_layers(Model *model, int64_t count, Error *error);

/* The most tokens that an example can have; 0 if the family sets no limit. */
size_t model_max_length(const Model *model);

/* Sets how the head for whole texts pools: "cls" or "mean". Only training may change that. Call it
 * before the head is attached. */
bool model_choose_pooling(Model *model, const char *name, bool trains, Error *error);

/* Sets the token that a decoder's head for whole texts skips at their end. It is saved. */
bool model_set_pad_token(Model *model, int64_t id, Error *error);

/* Whether Transformers' class computes the attached head. If not, it refuses the saved model. */
bool model_fits_transformers(const Model *model);

/* Whether the hub's model of this name was trained with a prefix that names the task. */
bool model_expects_prefix(const Model *model, const char *name);

/* Call it before the head is attached. */
void model_grow_vocabulary(Model *model, int64_t size);

/* Whether config.json names a class with this head. An encoder-decoder always has its own,
 * and that for embeddings is told by sentence-transformers' files. */
bool model_was_saved_with(const Model *model, HeadKind head);

/* Whether the stored labels are real names, and not LABEL_0, LABEL_1 and so on. */
bool model_names_labels(const Model *model);

/* Call it once, with a head that the family has. `labels` is an array of names, of which the model
 * keeps a reference; it is NULL for a head that predicts tokens or spans, or gives vectors. */
bool model_attach_head(Model *model, HeadKind head, json_t *labels, Error *error);

/* Makes an attached head that predicts tokens use the word embeddings, or a matrix of its own.
 * This renumbers the parameters. */
bool model_tie_head(Model *model, bool ties, Error *error);

/* For weights that come from a whole model which this one was saved as. Drops the adapter, and
 * renumbers the parameters. */
bool model_forget_start(Model *model, Error *error);

/* The file with the weights that training changes. */
const char *model_weights_file(const Model *model);

/* The name of a parameter or module in a saved model. A body without a head lacks its root. */
const char *model_saved_name(const Model *model, const char *name);

const char *model_label(const Model *model, size_t id);

/* Adds all that the formulas depend on: the settings, the labels, and the parameters' names and
 * shapes. Checkpoints keep the result, so for the same model it must never change. */
void model_hash(const Model *model, Hash *hash);

/* The head's input for each target, and its [targets, labels] logits for any of them. The scope
 * must have the weights. */
States model_states(const Model *model, Scope scope, ModelInputs inputs);
Tensor model_logits(const Model *model, Scope scope, States states);

/* Of the vectors that HEAD_EMBEDDING gives. */
int64_t model_vector_width(const Model *model);

/* How many of these targets the head should take at a time; 0 for all, as for spans, whose loss is
 * a softmax across targets. */
int64_t model_head_chunk(const Model *model, size_t targets);

/* The family's Generation, for a model that has one. */
size_t model_cache_count(const Model *model);
Dims model_cache_dims(const Model *model, CacheSize size, AttentionKind kind);
void model_prefill(const Model *model, Scope scope, CacheSize size, NewSources inputs,
                   Tensor *sources);
Tensor model_advance(const Model *model, Scope scope, CacheSize size, NextTokens next,
                     const Tensor *sources, Tensor *past);

/* Of the body and the head. */
Cost model_cost(const Model *model, MicroStep step);

/* Writes config.json, keeping the keys that we do not know. A model with an adapter, unless that is
 * `merged`, writes the adapter's two config files instead. */
bool model_save_config(const Model *model, bool merged, const char *folder, Error *error);

#endif
