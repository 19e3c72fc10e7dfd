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
 * if the family lets the stored weights decide that. Attaches the model's adapter, if it has one.
 * Without a repo every parameter is new. */
Pretrained *pretrained_open(Model *model, Repo *repo, PretrainedPolicy policy, Error *error);
void pretrained_close(Pretrained *pretrained);

/* Changes the model as opening would, as far as its config tells. For a plan. */
bool pretrained_assume(Model *model, Error *error);

/* Each fails if the file has changed since the tensor was first read. The second gives f32 or bf16.
 */
bool pretrained_read(const Pretrained *pretrained, size_t index, float *values, Error *error);
bool pretrained_read_as(const Pretrained *pretrained, size_t index, DType dtype, void *values,
                        Error *error);

/* A digest of model_hash and every stored value, whatever the files' format. It reads only the
 * tensors that pretrained_read has not, so it costs nothing once the model is loaded. It also tells
 * an adapter the digest of its base, and fails if the adapter was trained on another. */
bool pretrained_digest(const Pretrained *pretrained, Digest *digest, Error *error);

#endif
