/* What PyTorch's pickled calls mean: a tensor is a strided view of a storage, and a storage is a
 * run of elements outside the pickle. Messages have no path. */
#ifndef PACKTRAIN_STORE_TORCH_TENSORS_H
#define PACKTRAIN_STORE_TORCH_TENSORS_H

#include "store/extent.h"
#include "store/pickle.h"

typedef struct {
    const char *global;
    const char *name;
    size_t size; /* of an element */
    bool is_readable;
    DType dtype; /* of a readable one */
} TorchType;

typedef struct {
    const char *key;
    const TorchType *type;
    uint64_t count;
} TorchStorage;

PickleAllows torch_allows;

bool torch_storage_parse(const PickleValue *id, TorchStorage *storage, Error *error);

/* Storages lie in the `extents` named "data/KEY", as in the zip format. */
typedef struct {
    char text[PICKLE_TEXT_LIMIT + sizeof "data/"];
} TorchExtentName;

TorchExtentName torch_extent_name(const char *key);

/* Lists the tensors of a state dict as a TensorLister does. Its other values are passed over. */
bool torch_tensors_list(TensorFile file, const PickleValue *state, const json_t *extents,
                        Arena *arena, Bytes *entries, Error *error);

#endif
