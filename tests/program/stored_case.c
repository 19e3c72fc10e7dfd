#include "program/stored_case.h"

#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/strings.h"
#include "store/safetensors.h"
#include "support/support.h"
#include "text/tokenizer.h"

enum { MAX_TENSORS = 128, MAX_FLAGS = 32 };

static const char *text(const json_t *row, const char *key) {
    return json_string_value(json_object_get(row, key));
}

static Path inside(const char *folder, const char *name) {
    Error error;
    Path path;
    assert_ok(path_format(&path, &error, "%s/%s", folder, name), error);
    return path;
}

static void copy_to_scratch(const char *from, const char *name) {
    Error error;
    Bytes content = {0};
    assert_ok(file_read(from, SIZE_MAX - 1, &content, &error), error);
    scratch_write(name, content.data, content.size);
    bytes_free(&content);
}

static Weights *open_weights(const char *folder) {
    Error error;
    Repo *repo = repo_open((RepoRequest){.name = folder}, &error);
    Weights *weights = repo ? weights_open(repo, &error) : NULL;
    assert_ok(weights, error);
    repo_close(repo);
    return weights;
}

typedef struct {
    const Weights *owners[MAX_TENSORS];
    const StoredTensor *tensors[MAX_TENSORS];
    const char *names[MAX_TENSORS];
    Dims dims[MAX_TENSORS];
    size_t count;
} Assembly;

/* A later tensor replaces an earlier one of the same name. */
static void take(Assembly *assembly, const Weights *weights, const char *prefix) {
    for (size_t i = 0; i < weights_count(weights); i++) {
        const StoredTensor *tensor = weights_at(weights, i);
        if (string_starts_with(tensor->name, prefix)) {
            const char *name = tensor->name + strlen(prefix);
            size_t at = 0;
            while (at < assembly->count && !string_equal(assembly->names[at], name)) {
                at++;
            }
            require(at < MAX_TENSORS);
            assembly->count += at == assembly->count;
            assembly->owners[at] = weights;
            assembly->tensors[at] = tensor;
            assembly->names[at] = name;
            assembly->dims[at] = tensor->dims;
        }
    }
}

static bool read_tensor(void *context, size_t index, float *values, Error *error) {
    const Assembly *assembly = context;
    return weights_read(assembly->owners[index], assembly->tensors[index], values, error);
}

/* The family's body, with the case's head and settings. */
static void assemble_model(const json_t *row, const Weights *reference) {
    Error error;
    const char *family = fixture_path(text(row, "family"));
    for (const char *const *name = TOKENIZER_FILES; *name; name++) {
        Path file = inside(family, *name), copy = inside("model", *name);
        remove(scratch_path(copy.text)); /* an earlier case's */
        if (path_is_file(file.text)) {
            copy_to_scratch(file.text, copy.text);
        }
    }
    json_t *config = json_read_object(inside(family, "config.json").text, &error);
    require(json_object_update(config, json_object_get(row, "config")) == 0);
    assert_ok(json_write(scratch_path("model/config.json"), config, 0, &error), error);
    json_decref(config);

    Weights *body = open_weights(family);
    Assembly assembly = {0};
    take(&assembly, body, "");
    take(&assembly, reference, "initial/");
    TensorSource source = {assembly.count, assembly.names, assembly.dims, read_tensor, &assembly};
    assert_ok(safetensors_write(scratch_path("model/" MODEL_FILE), source, &error), error);
    weights_close(body);
}

StoredCase stored_case_open(const json_t *row, const char *flag) {
    copy_to_scratch(fixture_path(text(row, "reference")), "reference/model.safetensors");
    Weights *reference = open_weights(scratch_path("reference"));
    assemble_model(row, reference);
    const char *flags[MAX_FLAGS] = {"--model_name_or_path", scratch_path("model")};
    size_t count = 2;
    const json_t *listed = json_object_get(row, "flags");
    require(json_array_size(listed) < MAX_FLAGS - 4);
    for (size_t i = 0; i < json_array_size(listed); i++) {
        flags[count++] = json_string_value(json_array_get(listed, i));
    }
    flags[count] = flag;
    Error error;
    const char *script = NULL;
    const TaskKind *kind = task_named(text(row, "task"), &script, &error);
    assert_ok(kind, error);
    return (StoredCase){tiny_run_open(kind, text(row, "family"), flags,
                                      (Hardware){.platform = PLATFORM_CPU, .count = 1}),
                        reference};
}

void stored_case_close(StoredCase *stored) {
    weights_close(stored->reference);
    tiny_run_close(&stored->run);
}
