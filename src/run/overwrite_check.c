#include "run/overwrite_check.h"

#include <sys/stat.h>

#include "base/strings.h"
#include "checkpoint/folders.h"
#include "checkpoint/result_files.h"
#include "run/input_files.h"
#include "run/model_list.h"

/* A new model does not overwrite these, but takes their place for whoever loads the folder. */
static const char *const OTHER_MODEL_FILES[] = {"model.safetensors.index.json", "pytorch_model.bin",
                                                "pytorch_model.bin.index.json", "tf_model.h5",
                                                "flax_model.msgpack"};

static bool trains(const OutputDir *output, const ResumePoint *start) {
    return output->task->setup.wanted[SPLIT_TRAIN] && start->kind < RESUME_EVALUATION;
}

/* A new array. */
static json_t *names_to_write(const OutputDir *output, const ResumePoint *start) {
    const Task *task = output->task;
    json_t *names = json_array();
    for (Split split = trains(output, start) ? SPLIT_TRAIN : SPLIT_EVAL; split < SPLIT_COUNT;
         split++) {
        if (task->setup.wanted[split]) {
            json_t *own = output_dir_names(task, split);
            json_array_extend(names, own);
            json_decref(own);
        }
    }
    json_array_append_new(names, json_string(ALL_RESULTS_FILE));
    if (trains(output, start) || !resume_finds_training(output->manifest.folder)) {
        json_array_append_new(names, json_string(RUN_STATS_FILE));
    }
    return names;
}

static void add_path(json_t *paths, const char *folder, const char *name) {
    Path path;
    if (path_format(&path, &(Error){0}, "%s/%s", folder, name)) {
        json_array_append_new(paths, json_string_nocheck(path.text));
    }
}

static void add_checkpoints(json_t *paths, const char *folder) {
    Error ignored;
    Bytes list = {0};
    (void)checkpoint_list(folder, &list, &ignored);
    for (size_t i = 0; i < BYTES_COUNT(&list, Checkpoint); i++) {
        Path checkpoint;
        bool ok = path_format(&checkpoint, &ignored, "%s/%s", folder,
                              BYTES_ITEMS(&list, Checkpoint)[i].name);
        for (size_t j = 0; ok && checkpoint_file_name(j); j++) {
            add_path(paths, checkpoint.text, checkpoint_file_name(j));
        }
    }
    bytes_free(&list);
}

/* Earlier outputs count too, as they are removed once they are stale. */
static bool protect_inputs(const OutputDir *output, const ResumePoint *start, const json_t *written,
                           Error *error) {
    const Manifest *manifest = &output->manifest;
    const Options *options = output->task->setup.options;
    json_t *paths = json_array();
    for (size_t i = 0; i < json_array_size(written); i++) {
        add_path(paths, manifest->folder, json_string_value(json_array_get(written, i)));
    }
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        json_t *names = manifest_names(manifest, split_info(options, split).name);
        for (size_t i = 0;
             (split != SPLIT_TRAIN || trains(output, start)) && i < json_array_size(names); i++) {
            const char *name = json_string_value(json_array_get(names, i));
            if (!string_ends_with(name, ".safetensors") && manifest_owns(manifest, name)) {
                add_path(paths, manifest->folder, name);
            }
        }
        json_decref(names);
    }
    add_path(paths, manifest->folder, STATE_FILE);
    add_path(paths, manifest->folder, MANIFEST_FILE);
    if (trains(output, start)) {
        add_checkpoints(paths, manifest->folder);
    }
    bool ok = input_files_protect(options, paths, error);
    json_decref(paths);
    return ok;
}

static void note_if_foreign(const Manifest *manifest, const char *name, Bytes *foreign) {
    Path path;
    struct stat status;
    if (path_format(&path, &(Error){0}, "%s/%s", manifest->folder, name) &&
        lstat(path.text, &status) == 0 && !manifest_owns(manifest, name)) {
        bytes_printf(foreign, "%s%s", foreign->size > 0 ? ", " : "", name);
    }
}

static bool protect_foreign_files(const OutputDir *output, const ResumePoint *start,
                                  const json_t *written, Error *error) {
    const Manifest *manifest = &output->manifest;
    Bytes foreign = {0};
    for (size_t i = 0; i < json_array_size(written); i++) {
        note_if_foreign(manifest, json_string_value(json_array_get(written, i)), &foreign);
    }
    if (trains(output, start) && !resume_continues(start)) {
        for (size_t i = 0; i < COUNT_OF(OTHER_MODEL_FILES); i++) {
            note_if_foreign(manifest, OTHER_MODEL_FILES[i], &foreign);
        }
        bool is_adapter = output_dir_gets_adapter(output->task);
        note_if_foreign(manifest, is_adapter ? MODEL_FILE : ADAPTER_FILE, &foreign);
        note_if_foreign(manifest, is_adapter ? "config.json" : ADAPTER_CONFIG, &foreign);
        Checkpoint checkpoint;
        if (checkpoint_find_trainers(manifest->folder, &checkpoint)) {
            note_if_foreign(manifest, checkpoint.name, &foreign);
        }
    }
    bool ok = foreign.size == 0 ||
              FAIL_INPUT(error,
                         "%s holds files that packtrain did not write, or that have changed since, "
                         "and this run would take their place: %s; move them, choose another "
                         "--output_dir, or add --overwrite_output_dir",
                         manifest->folder, bytes_text(&foreign));
    bytes_free(&foreign);
    return ok;
}

static bool protect_starting_model(const Options *options, Error *error) {
    return !path_is_same(options->model_name_or_path, options->output_dir) ||
           FAIL_INPUT(error,
                      "%s is both --model_name_or_path and --output_dir, so training would replace "
                      "the model that it starts from; choose another --output_dir, or add "
                      "--overwrite_output_dir",
                      options->output_dir);
}

static bool protect_folds(const TaskSetup *setup, Error *error) {
    const char *folder = setup->options->output_dir;
    return setup->has_folds || setup->options->restart || !model_list_finds_folds(folder) ||
           FAIL_INPUT(error,
                      "%s holds a run with folds; choose another --output_dir, or add "
                      "--overwrite_output_dir",
                      folder);
}

/* No flag allows this: the adapter is of no use without its base. */
static bool protect_base(const Task *task, Error *error) {
    const char *folder = task->setup.options->output_dir;
    const Adapter *adapter = task->setup.model->adapter;
    return !adapter || !path_is_same(adapter->base.text, folder) ||
           FAIL_INPUT(error,
                      "%s holds the base that the adapter needs; choose another --output_dir",
                      folder);
}

bool overwrite_check(const OutputDir *output, const ResumePoint *start, Error *error) {
    const Options *options = output->task->setup.options;
    json_t *written = names_to_write(output, start);
    bool ok = protect_inputs(output, start, written, error) &&
              (!trains(output, start) || protect_base(output->task, error)) &&
              (options->overwrite_output_dir ||
               ((!trains(output, start) || (protect_starting_model(options, error) &&
                                            protect_folds(&output->task->setup, error))) &&
                protect_foreign_files(output, start, written, error)));
    json_decref(written);
    return ok;
}
