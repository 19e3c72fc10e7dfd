/* A model's stored tensors: model.safetensors or pytorch_model.bin, whole or in shards. */
#ifndef PACKTRAIN_STORE_WEIGHTS_H
#define PACKTRAIN_STORE_WEIGHTS_H

#include "base/error.h"
#include "base/hash.h"
#include "base/shape.h"
#include "store/hub.h"

#define MODEL_FILE "model.safetensors"
#define ADAPTER_FILE "adapter_model.safetensors"
#define ADAPTER_CONFIG "adapter_config.json"
/* What config.json would hold. Beside that file, Transformers looks for a whole model. */
#define ADAPTED_CONFIG "packtrain_config.json"
#define ADAPTER_PREFIX "base_model.model." /* of the names in ADAPTER_FILE */

typedef struct Weights Weights;

typedef struct {
    const char *name;
    const char *path; /* of its file, for messages */
    Dims dims;
    DType dtype; /* if it can be read */
} StoredTensor;

/* Whether the repo has the weights of a whole model. */
bool weights_are_in(Repo *repo, bool *found, Error *error);

/* Fetches the files and checks their headers against their sizes. Reads no tensor data. */
Weights *weights_open(Repo *repo, Error *error);
Weights *weights_open_file(const char *path, Error *error); /* of safetensors */
Weights *weights_open_adapter(Repo *repo, Error *error);    /* names lose their ADAPTER_PREFIX */
void weights_close(Weights *weights);

/* Tensors belong to `weights`. */
size_t weights_count(const Weights *weights);
const StoredTensor *weights_at(const Weights *weights, size_t index);
const StoredTensor *weights_find(const Weights *weights, const char *name); /* or NULL */

/* Reads a tensor stored as f32, f16 or bf16 into dims_product(tensor->dims) floats. Other types
 * and non-finite values are input errors. The file's pages do not stay in this process. */
bool weights_read(const Weights *weights, const StoredTensor *tensor, float *values, Error *error);

/* The same into f32 or bf16, piece by piece, so that it needs no room for the tensor in another
 * type. `hash` gets the values as f32. Either of the two may be NULL. */
bool weights_read_as(const StoredTensor *tensor, DType dtype, void *values, Hash *hash,
                     Error *error);

/* Whether two tensors have the same shape and values. Neither is held in memory. */
bool weights_compare(const StoredTensor *a, const StoredTensor *b, bool *are_equal, Error *error);

/* Rounds to the nearest, and ties to even, as the devices do. `out` may be `values`. */
void weights_narrow(const float *values, size_t count, void *out);

/* Where a writer gets its tensors, one at a time and in order. */
typedef struct {
    size_t count;
    const char *const *names;
    const Dims *dims;
    bool (*read)(void *context, size_t index, float *values, Error *error);
    void *context;
} TensorSource;

/* Removes what a new MODEL_FILE in the folder replaces: a sharded model, and an adapter. Or, for a
 * new adapter, the whole model. */
bool weights_remove_replaced(const char *folder, bool by_adapter, Error *error);

#endif
