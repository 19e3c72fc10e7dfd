#include "run/merge.h"

#include <stdlib.h>

#include "model/lora.h"
#include "run/model_list.h"
#include "run/overwrite_check.h"
#include "run/train_and_save.h"
#include "store/file_digests.h"

typedef struct {
    const Model *model;
    Pretrained *pretrained;
    size_t *parameters; /* of each tensor in the file */
} Merging;

static bool read_parameter(const void *pretrained, size_t index, float *values, Error *error) {
    return pretrained_read(pretrained, index, values, error);
}

static bool read_tensor(void *context, size_t index, float *values, Error *error) {
    const Merging *merging = context;
    return lora_read_merged(&merging->model->parameters, merging->parameters[index],
                            (ParameterReader){read_parameter, merging->pretrained}, values, error);
}

static bool write_weights(Merging merging, json_t *digests, const char *folder, Error *error) {
    const Parameters *parameters = &merging.model->parameters;
    size_t most = parameters_count(parameters);
    const char **names = calloc(most, sizeof *names);
    Dims *dims = calloc(most, sizeof *dims);
    merging.parameters = calloc(most, sizeof *merging.parameters);
    bool ok = (names && dims && merging.parameters) || FAIL_MEMORY(error);
    TensorSource source = {0, names, dims, read_tensor, &merging};
    for (size_t i = 0; ok && i < most; i++) {
        const Parameter *parameter = parameters_at(parameters, i);
        if (!parameter->is_factor) {
            names[source.count] = model_saved_name(merging.model, parameter->name);
            dims[source.count] = parameter->dims;
            merging.parameters[source.count++] = i;
        }
    }
    ok = ok && file_digests_write_tensors(digests, folder, MODEL_FILE, source, error);
    free(names);
    free(dims);
    free(merging.parameters);
    return ok;
}

static bool write_folder(Preparation *ready, Pretrained *pretrained, Error *error) {
    const char *folder = ready->setup.options->output_dir;
    ready->task->setup.wanted[SPLIT_TRAIN] = true; /* the files are those that training leaves */
    Lock lock = {0};
    OutputDir output = {0};
    json_t *digests = json_object();
    bool ok = lock_take(&lock, folder, error) &&
              output_dir_open(&output, ready->task, ready->files.tokenizer_folder.text, error) &&
              overwrite_check(&output, &(ResumePoint){0}, error);
    if (ok) {
        ok = output_dir_begin(&output, SPLIT_TRAIN, error) &&
             write_weights((Merging){ready->files.model, pretrained, NULL}, digests, folder,
                           error) &&
             run_write_config(ready->task, true, folder, error) && folder_sync(folder, error) &&
             weights_remove_replaced(folder, false, error);
        ok = output_dir_end(&output, SPLIT_TRAIN, digests, ok, error);
    }
    json_decref(digests);
    output_dir_close(&output);
    lock_release(&lock);
    return ok;
}

/* A model has one head, so that of another task would be lost. */
static bool check_task(const TaskKind *kind, const Options *options, Listener listener,
                       Error *error) {
    const char *name = options->model_name_or_path;
    ModelFiles files = {0};
    bool ok = model_files_open_config(&files, options, listener, error);
    const Adapter *adapter = ok ? files.model->adapter : NULL;
    const TaskKind *own = adapter && adapter_head(adapter) < HEAD_KINDS
                              ? model_files_find_task(&files, name, &(Error){0})
                              : NULL;
    if (own && own->head != kind->head) {
        ok = FAIL_INPUT(error,
                        "%s is an adapter for %s, and a model for %s has no place for its head; "
                        "merge it with `packtrain %s`",
                        name, own->name, kind->name, own->name);
    }
    model_files_close(&files);
    return ok;
}

/* For an adapter that does not name its task, or names one that we lack. */
static bool check_all_used(const TaskKind *kind, const Adapter *adapter, Error *error) {
    return !adapter->unused_tensor ||
           FAIL_INPUT(error,
                      "%s holds %.200s, for which a model for %s has no place; merge it with the "
                      "command of its own task, or with PEFT's merge_and_unload()",
                      adapter->name.text, adapter->unused_tensor, kind->name);
}

bool merge_adapter(const TaskKind *kind, const Options *options, Listener listener, Error *error) {
    if (model_list_has_several(options->model_name_or_path)) {
        return FAIL_INPUT(error,
                          "--merge_adapter takes one adapter; name one, such as a single fold");
    }
    if (resume_finds_training(options->output_dir)) {
        return FAIL_INPUT(error, "%s holds a run's training; merge into another --output_dir",
                          options->output_dir);
    }
    Preparation ready = {.setup = {.options = options, .listener = listener}};
    Pretrained *pretrained =
        folder_check_writable(options->output_dir, error) &&
                check_task(kind, options, listener, error) && preparation_load(&ready, kind, error)
            ? pretrained_open(ready.files.model, ready.files.repo, (PretrainedPolicy){0}, error)
            : NULL;
    Digest unused; /* taking it checks the base */
    bool ok = pretrained && check_all_used(kind, ready.files.model->adapter, error) &&
              pretrained_digest(pretrained, &unused, error) &&
              write_folder(&ready, pretrained, error);
    if (ok) {
        event_note(listener, "Saved the merged model in %s", options->output_dir);
    }
    pretrained_close(pretrained);
    preparation_close(&ready);
    return ok;
}
