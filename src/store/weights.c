#include "store/weights.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "base/strings.h"
#include "store/safetensors.h"
#include "store/torch_file.h"

#define SAFETENSORS_INDEX "model.safetensors.index.json"

#define CONVERT_WITH(flag)                                                                         \
    "load it once in Transformers 4 with from_pretrained(..., " flag "=True), and write it to a "  \
    "folder with save_pretrained"

typedef struct {
    const char *file;
    bool is_index;
    TensorLister *list; /* NULL for a format that is only recognised */
    const char *way_out;
} Format;

/* In order of preference. */
static const Format formats[] = {
    {MODEL_FILE, false, safetensors_list, NULL},
    {SAFETENSORS_INDEX, true, safetensors_list, NULL},
    {"pytorch_model.bin", false, torch_file_list, NULL},
    {"pytorch_model.bin.index.json", true, torch_file_list, NULL},
    {"tf_model.h5", false, NULL, CONVERT_WITH("from_tf")},
    {"flax_model.msgpack", false, NULL, CONVERT_WITH("from_flax")},
};

struct Weights {
    Arena arena;
    Bytes entries;     /* TensorEntry; sorted by name once all are listed */
    Bytes descriptors; /* int; kept open, as a save may replace the files */
};

static TensorEntry *entry_at(const Weights *weights, size_t index) {
    return BYTES_ITEMS(&weights->entries, TensorEntry) + index;
}

static bool add_path(Weights *weights, const char *path, TensorLister *list, Error *error) {
    const char *kept_path = arena_printf(&weights->arena, "%s", path);
    TensorFile file;
    if (!(kept_path || FAIL_MEMORY(error)) || !tensor_file_open(kept_path, &file, error)) {
        return false;
    }
    BYTES_PUSH(&weights->descriptors, int, file.descriptor);
    if (weights->descriptors.failed) {
        close(file.descriptor);
        return FAIL_MEMORY(error);
    }
    return list(file, &weights->arena, &weights->entries, error);
}

static bool add_file(Weights *weights, Repo *repo, const char *name, TensorLister *list,
                     Error *error) {
    Path path;
    return repo_fetch(repo, name, &path, NULL, error) && add_path(weights, path.text, list, error);
}

/* NULL unless `value` names a file directly in the model's folder. */
static const char *shard_name(const json_t *value) {
    const char *name = json_string_value(value);
    bool is_plain =
        name && name[0] && name[0] != '.' && strcspn(name, "/\\") == json_string_length(value);
    return is_plain ? name : NULL;
}

static bool check_weight_map(const char *index_path, json_t *map, Error *error) {
    const char *tensor;
    json_t *shard;
    json_object_foreach (map, tensor, shard) {
        if (!shard_name(shard)) {
            return FAIL_INPUT(error,
                              "%s: the shard of tensor '%s' must be the name of a file in the "
                              "model's own folder",
                              index_path, tensor);
        }
    }
    return json_object_size(map) ||
           FAIL_INPUT(error, "%s: there is no weight_map that lists tensors; get a fresh copy",
                      index_path);
}

/* Crosses off the map each tensor from `first` on, all of which came from `shard`. */
static bool cross_off(const Weights *weights, size_t first, const char *shard,
                      const char *index_path, json_t *map, Error *error) {
    for (size_t i = first; i < weights_count(weights); i++) {
        const char *tensor = weights_at(weights, i)->name;
        if (!string_equal(json_string_value(json_object_get(map, tensor)), shard)) {
            return FAIL_INPUT(error,
                              "%s: %s holds tensor '%s', which the index does not place there; "
                              "use an index and shards that were saved together",
                              index_path, shard, tensor);
        }
        json_object_del(map, tensor);
    }
    return true;
}

/* Adds the shard of the map's first tensor, and crosses off what it holds. */
static bool add_next_shard(Weights *weights, Repo *repo, const char *index_path, json_t *map,
                           TensorLister *list, Error *error) {
    const char *tensor = json_object_iter_key(json_object_iter(map));
    json_t *name = json_incref(json_object_get(map, tensor));
    const char *shard = json_string_value(name);
    size_t first = weights_count(weights);
    bool ok = add_file(weights, repo, shard, list, error) &&
              cross_off(weights, first, shard, index_path, map, error);
    json_t *left;
    json_object_foreach (map, tensor, left) {
        ok = ok && (!json_equal(left, name) ||
                    FAIL_INPUT(error,
                               "%s: %s lacks tensor '%s', which the index places there; use an "
                               "index and shards that were saved together",
                               index_path, shard, tensor));
    }
    json_decref(name);
    return ok;
}

static bool add_shards(Weights *weights, Repo *repo, const Format *format, Error *error) {
    Path path;
    json_t *index = repo_fetch(repo, format->file, &path, NULL, error)
                        ? json_read_object(path.text, error)
                        : NULL;
    json_t *map = json_object_get(index, "weight_map");
    bool ok = index && check_weight_map(path.text, map, error);
    while (ok && json_object_size(map)) {
        ok = add_next_shard(weights, repo, path.text, map, format->list, error);
    }
    json_decref(index);
    return ok;
}

static bool add_all(Weights *weights, Repo *repo, Error *error) {
    for (const Format *format = formats; format < formats + COUNT_OF(formats); format++) {
        bool found;
        if (!repo_has(repo, format->file, &found, error)) {
            return false;
        }
        if (found && !format->list) {
            return FAIL_INPUT(error, "%s: the weights are in %s, which is not read; %s",
                              repo_name(repo), format->file, format->way_out);
        }
        if (found) {
            return format->is_index ? add_shards(weights, repo, format, error)
                                    : add_file(weights, repo, format->file, format->list, error);
        }
    }
    return repo_fail_missing(repo, MODEL_FILE, error);
}

bool weights_are_in(Repo *repo, bool *found, Error *error) {
    bool ok = true;
    *found = false;
    for (size_t i = 0; ok && !*found && i < COUNT_OF(formats); i++) {
        ok = repo_has(repo, formats[i].file, found, error);
    }
    return ok;
}

static bool add_adapter(Weights *weights, Repo *repo, Error *error) {
    static const char OLD_FILE[] = "adapter_model.bin";
    bool has_new = false;
    bool has_old = false;
    bool ok = repo_has(repo, ADAPTER_FILE, &has_new, error) &&
              (has_new || repo_has(repo, OLD_FILE, &has_old, error)) &&
              add_file(weights, repo, has_old ? OLD_FILE : ADAPTER_FILE,
                       has_old ? torch_file_list : safetensors_list, error);
    for (size_t i = 0; ok && i < weights_count(weights); i++) {
        const char **name = &entry_at(weights, i)->stored.name;
        *name += string_starts_with(*name, ADAPTER_PREFIX) ? strlen(ADAPTER_PREFIX) : 0;
    }
    return ok;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const StoredTensor *)a)->name, ((const StoredTensor *)b)->name);
}

static Weights *open_either(Repo *repo, bool (*add)(Weights *, Repo *, Error *), const char *path,
                            Error *error) {
    Weights *weights = calloc(1, sizeof *weights);
    if (!(weights || FAIL_MEMORY(error)) ||
        !(add ? add(weights, repo, error) : add_path(weights, path, safetensors_list, error))) {
        weights_close(weights);
        return NULL;
    }
    qsort(weights->entries.data, weights_count(weights), sizeof(TensorEntry), compare_names);
    return weights;
}

Weights *weights_open(Repo *repo, Error *error) {
    return open_either(repo, add_all, NULL, error);
}

Weights *weights_open_adapter(Repo *repo, Error *error) {
    return open_either(repo, add_adapter, NULL, error);
}

Weights *weights_open_file(const char *path, Error *error) {
    return open_either(NULL, NULL, path, error);
}

void weights_close(Weights *weights) {
    if (!weights) {
        return;
    }
    for (size_t i = 0; i < BYTES_COUNT(&weights->descriptors, int); i++) {
        close(BYTES_ITEMS(&weights->descriptors, int)[i]);
    }
    bytes_free(&weights->descriptors);
    bytes_free(&weights->entries);
    arena_free(&weights->arena);
    free(weights);
}

size_t weights_count(const Weights *weights) {
    return BYTES_COUNT(&weights->entries, TensorEntry);
}

const StoredTensor *weights_at(const Weights *weights, size_t index) {
    return &entry_at(weights, index)->stored;
}

const StoredTensor *weights_find(const Weights *weights, const char *name) {
    return bsearch(&(StoredTensor){.name = name}, weights->entries.data, weights_count(weights),
                   sizeof(TensorEntry), compare_names);
}

bool weights_read(const Weights *weights, const StoredTensor *tensor, float *values, Error *error) {
    (void)weights;
    return weights_read_as(tensor, DTYPE_F32, values, NULL, error);
}

static bool digest_of(const StoredTensor *tensor, Digest *digest, Error *error) {
    Hash hash = hash_start(HASH_XXH3);
    return hash_finish_after(weights_read_as(tensor, DTYPE_F32, NULL, &hash, error), &hash, digest,
                             error);
}

bool weights_compare(const StoredTensor *a, const StoredTensor *b, bool *are_equal, Error *error) {
    *are_equal = a == b;
    if (a == b || !dims_equal(a->dims, b->dims)) {
        return true;
    }
    Digest digests[2];
    bool ok = digest_of(a, &digests[0], error) && digest_of(b, &digests[1], error);
    *are_equal = ok && string_equal(digests[0].hex, digests[1].hex);
    return ok;
}

static bool remove_file(const char *folder, const char *name, Error *error) {
    Path path;
    return path_format(&path, error, "%s/%s", folder, name) &&
           (unlink(path.text) == 0 || errno == ENOENT ||
            FAIL_RUN(error, "%s: cannot remove this part of an earlier model: %s", path.text,
                     strerror(errno)));
}

/* The index is not trusted to name anything for removal but weight files beside it. */
static bool remove_shards(const char *folder, Error *error) {
    Path path;
    if (!path_format(&path, error, "%s/" SAFETENSORS_INDEX, folder)) {
        return false;
    }
    json_t *index = json_read_object(path.text, &(Error){0});
    bool ok = true;
    const char *tensor;
    json_t *shard;
    json_object_foreach (json_object_get(index, "weight_map"), tensor, shard) {
        const char *name = shard_name(shard);
        if (name && string_ends_with(name, ".safetensors") && !string_equal(name, MODEL_FILE)) {
            ok = ok && remove_file(folder, name, error);
        }
    }
    json_decref(index);
    return ok && remove_file(folder, SAFETENSORS_INDEX, error);
}

bool weights_remove_replaced(const char *folder, bool by_adapter, Error *error) {
    return remove_shards(folder, error) &&
           (by_adapter ? remove_file(folder, "config.json", error) &&
                             remove_file(folder, MODEL_FILE, error)
                       : remove_file(folder, ADAPTER_CONFIG, error) &&
                             remove_file(folder, ADAPTER_FILE, error) &&
                             remove_file(folder, ADAPTED_CONFIG, error));
}
