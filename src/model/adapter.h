/* A LoRA adapter's settings, and its files in PEFT's format. */
#ifndef PACKTRAIN_MODEL_ADAPTER_H
#define PACKTRAIN_MODEL_ADAPTER_H

#include "model/family.h"

#define ALL_LINEAR "all-linear"
/* In ADAPTED_CONFIG: of the base's weights in the body, and in the adapter's own kind of head. */
#define BASE_DIGEST_KEY "packtrain_base_digest"
#define BASE_HEAD_DIGEST_KEY "packtrain_base_head_digest"

typedef struct {
    int64_t rank;
    double alpha, dropout;
    bool is_rank_stabilised; /* the scale is alpha over the root of the rank, not over the rank */
    /* Arrays with the ends of modules' names, or NULL. lora_attach makes them what is saved. */
    json_t *targets;
    json_t *saved; /* the modules that train whole */

    bool is_transposed; /* the adapted weights are [inputs, outputs] */

    Path base, revision; /* of the model that it changes; the revision may be empty */
    Digest base_digest, base_head_digest; /* once pretrained_digest has set them */

    /* Only of one that was read from a folder. */
    Path name;
    json_t *config;
    Weights *weights;
    const char *unused_tensor; /* after lora_attach: one of another task's head, or NULL */
} Adapter;

/* A zeroed one for this model, which is a folder or a hub name. */
Adapter *adapter_new(const char *base, const char *revision, Error *error);

/* A folder gets its whole path, so that the adapter opens from anywhere. */
bool adapter_name_base(Adapter *adapter, const char *base, const char *revision, Error *error);

/* Refuses the kinds of adapter that we do not compute. */
Adapter *adapter_open(Repo *repo, Error *error);
void adapter_close(Adapter *adapter);

/* The head that a stored adapter was trained with, or HEAD_KINDS if it does not say. */
HeadKind adapter_head(const Adapter *adapter);

/* `recorded` is the base's digest as the adapter was saved with it, or NULL. */
bool adapter_check_base(const Adapter *adapter, const char *recorded, Digest now, Error *error);

bool adapter_save_config(const Adapter *adapter, const Family *family, HeadKind head,
                         const char *folder, Error *error);

#endif
