#include "store/torch_tensors.h"

#include "base/strings.h"

#define REBUILD "torch._utils._rebuild_"

static const TorchType types[] = {
    {"torch.FloatStorage", "float32", 4, true, DTYPE_F32},
    {"torch.HalfStorage", "float16", 2, true, DTYPE_F16},
    {"torch.BFloat16Storage", "bfloat16", 2, true, DTYPE_BF16},
    {"torch.DoubleStorage", "float64", .size = 8},
    {"torch.LongStorage", "int64", .size = 8},
    {"torch.IntStorage", "int32", .size = 4},
    {"torch.ShortStorage", "int16", .size = 2},
    {"torch.CharStorage", "int8", .size = 1},
    {"torch.ByteStorage", "uint8", .size = 1},
    {"torch.BoolStorage", "bool", .size = 1},
};

/* The arguments of a call that builds a tensor, and the parts of a storage's id. */
enum { TENSOR_STORAGE, TENSOR_OFFSET, TENSOR_SIZES, TENSOR_STRIDES, TENSOR_FLAGS = 6 };
enum { ID_TAG, ID_TYPE, ID_KEY, ID_DEVICE, ID_COUNT, ID_VIEW };

static const TorchType *find_type(const char *global) {
    for (const TorchType *type = types; type < types + COUNT_OF(types); type++) {
        if (string_equal(global, type->global)) {
            return type;
        }
    }
    return NULL;
}

static bool builds_tensor(const char *global) {
    return string_equal(global, REBUILD "tensor") || string_equal(global, REBUILD "tensor_v2");
}

static bool builds_parameter(const char *global) {
    return string_equal(global, REBUILD "parameter") ||
           string_equal(global, REBUILD "parameter_with_state");
}

bool torch_allows(const char *global) {
    return builds_tensor(global) || builds_parameter(global) || find_type(global);
}

static bool is_natural(const PickleValue *value) {
    return value->kind == PICKLE_INTEGER && value->integer >= 0;
}

bool torch_storage_parse(const PickleValue *id, TorchStorage *storage, Error *error) {
    const PickleValue *type = pickle_item(id, ID_TYPE);
    const PickleValue *key = pickle_item(id, ID_KEY);
    const PickleValue *count = pickle_item(id, ID_COUNT);
    *storage = (TorchStorage){key->text, type->kind == PICKLE_GLOBAL ? find_type(type->text) : NULL,
                              (uint64_t)count->integer};
    if (id->kind != PICKLE_PERSISTENT || !storage->type || key->kind != PICKLE_TEXT ||
        !is_natural(count) || storage->count > INT64_MAX / storage->type->size) {
        return FAIL_INPUT(error, "its pickle describes a storage wrongly");
    }
    return id->count <= ID_VIEW || id->items[ID_VIEW]->kind == PICKLE_NONE ||
           FAIL_INPUT(error, "it has a view of a storage, as only early PyTorch versions saved");
}

TorchExtentName torch_extent_name(const char *key) {
    TorchExtentName name;
    snprintf(name.text, sizeof name.text, "data/%s", key);
    return name;
}

static bool parse_naturals(const PickleValue *tuple, Dims *dims) {
    for (size_t i = 0; i < tuple->count; i++) {
        if (i == MAX_RANK || !is_natural(tuple->items[i])) {
            return false;
        }
        dims->at[dims->rank++] = tuple->items[i]->integer;
    }
    return tuple->kind == PICKLE_TUPLE;
}

/* A stride of 0 repeats elements, so a small storage alone does not bound a tensor's size. */
static bool has_at_most(Dims dims, uint64_t room) {
    for (int i = 0; i < dims.rank; i++) {
        room /= dims.at[i] ? (uint64_t)dims.at[i] : 1;
    }
    return room > 0;
}

/* The elements from a view's first to its last; UINT64_MAX if they cannot be counted. */
static uint64_t span_of(Dims dims, Dims strides) {
    if (!dims_product(dims)) {
        return 0;
    }
    uint64_t span = 1;
    for (int i = 0; i < dims.rank; i++) {
        uint64_t length;
        if (__builtin_mul_overflow(dims.at[i] - 1, strides.at[i], &length) ||
            __builtin_add_overflow(span, length, &span)) {
            return UINT64_MAX;
        }
    }
    return span;
}

static bool parse_view(TensorFile file, const PickleValue *call, TensorEntry *entry, Error *error) {
    const char *name = entry->stored.name;
    const PickleValue *sizes = pickle_item(call, TENSOR_SIZES);
    if (sizes->count > MAX_RANK) {
        return FAIL_INPUT(error, "tensor '%s' has %zu dimensions, over the limit of %d", name,
                          sizes->count, MAX_RANK);
    }
    if (call->kind != PICKLE_CALL || !builds_tensor(call->text) ||
        !is_natural(pickle_item(call, TENSOR_OFFSET)) ||
        !parse_naturals(sizes, &entry->stored.dims) ||
        !parse_naturals(pickle_item(call, TENSOR_STRIDES), &entry->strides) ||
        entry->strides.rank != entry->stored.dims.rank) {
        return FAIL_INPUT(error, "tensor '%s' needs an offset, a shape and strides", name);
    }
    if (pickle_item(call, TENSOR_FLAGS)->count) {
        return FAIL_INPUT(error, "tensor '%s' is a negated or conjugated view", name);
    }
    return has_at_most(entry->stored.dims, file.size) ||
           FAIL_INPUT(error, "tensor '%s' has a shape too large for the file", name);
}

static bool place_view(const PickleValue *call, const json_t *extents, TensorEntry *entry,
                       Error *error) {
    const char *name = entry->stored.name;
    TorchStorage storage;
    if (!torch_storage_parse(pickle_item(call, TENSOR_STORAGE), &storage, error)) {
        return false;
    }
    const TorchType *type = storage.type;
    Extent extent;
    if (!extents_find(extents, torch_extent_name(storage.key).text, &extent) ||
        extent.size != storage.count * type->size) {
        return FAIL_INPUT(error, "the storage of tensor '%s' is missing or has the wrong size",
                          name);
    }
    uint64_t span = span_of(entry->stored.dims, entry->strides);
    uint64_t offset = span ? (uint64_t)pickle_item(call, TENSOR_OFFSET)->integer : 0;
    if (offset > storage.count || span > storage.count - offset) {
        return FAIL_INPUT(error, "tensor '%s' reaches outside its storage", name);
    }
    entry->begin = extent.begin + offset * type->size;
    entry->end = entry->begin + span * type->size;
    entry->type_name = type->name;
    entry->is_readable = type->is_readable;
    entry->stored.dtype = type->dtype;
    return true;
}

bool torch_tensors_list(TensorFile file, const PickleValue *state, const json_t *extents,
                        Arena *arena, Bytes *entries, Error *error) {
    size_t size_before = entries->size;
    json_t *listed = json_object();
    bool ok = true;
    for (size_t i = 0; ok && state->kind == PICKLE_DICT && i < state->count; i += 2) {
        const PickleValue *key = state->items[i];
        const PickleValue *value = state->items[i + 1];
        if (value->kind != PICKLE_CALL) {
            continue;
        }
        if (key->kind != PICKLE_TEXT) {
            ok = FAIL_INPUT(error, "a tensor's name is not a text of at most %d bytes",
                            PICKLE_TEXT_LIMIT);
            break;
        }
        const PickleValue *call = builds_parameter(value->text) ? pickle_item(value, 0) : value;
        TensorEntry entry = {.stored = {arena_printf(arena, "%s", key->text), .path = file.path},
                             .descriptor = file.descriptor};
        ok = (entry.stored.name || FAIL_MEMORY(error)) && parse_view(file, call, &entry, error) &&
             place_view(call, extents, &entry, error) &&
             extents_add(listed, key->text, (Extent){entry.begin, entry.end - entry.begin}, error);
        bytes_append(entries, &entry, sizeof entry);
    }
    json_decref(listed);
    return ok && (!entries->failed || FAIL_MEMORY(error)) &&
           (entries->size > size_before ||
            FAIL_INPUT(error, "it is not a state dict, with tensors by name at its top level"));
}
