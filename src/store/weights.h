/* A model's stored tensors: model.safetensors or pytorch_model.bin, whole or in shards. */
#ifndef PACKTRAIN_STORE_WEIGHTS_H
#define PACKTRAIN_STORE_WEIGHTS_H

#include "base/error.h"
#include "base/shape.h"
#include "store/hub.h"

#define MODEL_FILE "model.safetensors"
#define ADAPTER_FILE "adapter_config.json"

typedef struct Weights Weights;

typedef struct {
    const char *name;
    const char *path; /* of its file, for messages */
    Dims dims;
} StoredTensor;

/* Fails for a model with a PEFT adapter, whose changes to the weights would be ignored. */
bool weights_refuse_adapter(Repo *repo, Error *error);

/* Fetches the files and checks their headers against their sizes. Reads no tensor data. */
Weights *weights_open(Repo *repo, Error *error);
Weights *weights_open_file(const char *path, Error *error); /* of safetensors */
void weights_close(Weights *weights);

/* Tensors belong to `weights`. */
size_t weights_count(const Weights *weights);
const StoredTensor *weights_at(const Weights *weights, size_t index);
const StoredTensor *weights_find(const Weights *weights, const char *name); /* or NULL */

/* Reads a tensor stored as f32, f16 or bf16 into dims_product(tensor->dims) floats. Other types
 * and non-finite values are input errors. The file's pages do not stay in this process. */
bool weights_read(const Weights *weights, const StoredTensor *tensor, float *values, Error *error);

/* Where a writer gets its tensors, one at a time and in order. */
typedef struct {
    size_t count;
    const char *const *names;
    const Dims *dims;
    bool (*read)(void *context, size_t index, float *values, Error *error);
    void *context;
} TensorSource;

/* Removes the sharded model that a new MODEL_FILE in the folder replaces, if there is one. */
bool weights_remove_shards(const char *folder, Error *error);

#endif
