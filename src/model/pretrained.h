/* Where each parameter's first values come from: a stored tensor, or the seed. */
#ifndef PACKTRAIN_MODEL_PRETRAINED_H
#define PACKTRAIN_MODEL_PRETRAINED_H

#include "model/model.h"
#include "store/weights.h"

typedef struct {
    bool may_start_head;  /* false when nothing would train a new one */
    bool may_resize_body; /* start afresh those tensors whose stored shape differs */
    bool is_resumed;      /* a checkpoint will replace all the weights, so none is new */
    bool is_config_overridden;
    uint64_t seed;
    Listener listener; /* hears which weights are new */
} PretrainedPolicy;

typedef struct Pretrained Pretrained;

/* Borrows the model, which must have its head. Checks names and shapes, and ties or unties the head
 * if the family lets the stored weights decide that. Without a repo every parameter is new. */
Pretrained *pretrained_open(Model *model, Repo *repo, PretrainedPolicy policy, Error *error);
void pretrained_close(Pretrained *pretrained);

bool pretrained_read(const Pretrained *pretrained, size_t index, float *values, Error *error);

/* A digest of model_hash and every stored value, whatever the files' format. It reads only the
 * tensors that pretrained_read has not, so it costs nothing once the model is loaded. */
bool pretrained_digest(const Pretrained *pretrained, Digest *digest, Error *error);

#endif
