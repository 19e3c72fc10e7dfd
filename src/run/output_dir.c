#include "run/output_dir.h"

#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "base/strings.h"
#include "checkpoint/folders.h"
#include "checkpoint/result_files.h"
#include "run/input_files.h"
#include "run/manifest_migration.h"
#include "run/model_list.h"
#include "train/split_outputs.h"

static const char *group_of(const OutputDir *output, Split split) {
    return split_info(output->task->setup.options, split).name;
}

static const char *name_at(const json_t *names, size_t index) {
    return json_string_value(json_array_get(names, index));
}

static bool has_name(const json_t *names, const char *name) {
    bool found = false;
    for (size_t i = 0; i < json_array_size(names); i++) {
        found |= string_equal(name_at(names, i), name);
    }
    return found;
}

bool output_dir_gets_adapter(const Task *task) {
    return task->setup.model->adapter && !task->setup.options->merge_adapter;
}

json_t *output_dir_names(const Task *task, Split split) {
    const Options *options = task->setup.options;
    json_t *names =
        split == SPLIT_PREDICT ? task_prediction_files(task->kind, options) : json_array();
    if (split != SPLIT_TRAIN && task->kind->name_split_files) {
        task->kind->name_split_files(task, split, names);
    }
    if (task->setup.fold == ALL_FOLDS) {
        if (split != SPLIT_PREDICT) {
            json_array_append_new(
                names, json_string(split == SPLIT_TRAIN ? FOLDS_FILE : OUT_OF_FOLD_FILE));
        }
    } else if (task->setup.has_folds && split != SPLIT_TRAIN) {
        json_array_append_new(names, json_string(split_outputs_file(split)));
    } else if (split == SPLIT_TRAIN) {
        bool is_adapter = output_dir_gets_adapter(task);
        json_array_append_new(names, json_string(is_adapter ? ADAPTER_FILE : MODEL_FILE));
        if (is_adapter) {
            json_array_append_new(names, json_string(ADAPTER_CONFIG));
        }
        for (const char *const *name = TOKENIZER_FILES; *name; name++) { /* with config.json */
            bool is_renamed = is_adapter && string_equal(*name, "config.json");
            json_array_append_new(names, json_string(is_renamed ? ADAPTED_CONFIG : *name));
        }
        static const char *const FOR_EMBEDDINGS[] = {SENTENCE_FILES};
        for (size_t i = 0; task->kind->head == HEAD_EMBEDDING && i < COUNT_OF(FOR_EMBEDDINGS);
             i++) {
            json_array_append_new(names, json_string(FOR_EMBEDDINGS[i]));
        }
        if (task->search.beams > 0) {
            json_array_append_new(names, json_string("generation_config.json"));
        }
        json_array_append_new(names, json_string("trainer_state.json"));
    }
    json_array_append_new(names, json_sprintf("%s_results.json", split_info(options, split).name));
    return names;
}

bool output_dir_open(OutputDir *output, const Task *task, const char *tokenizer_folder,
                     Error *error) {
    const TaskSetup *setup = &task->setup;
    *output = (OutputDir){.task = task};
    bool ok = manifest_read(&output->manifest, setup->options->output_dir, error);
    if (ok && json_object_size(output->manifest.files) == 0) {
        manifest_migrate(&output->manifest);
    }
    for (Split split = SPLIT_EVAL; ok && setup->wanted[SPLIT_TRAIN] && split < SPLIT_COUNT;
         split++) {
        ok = !setup->wanted[split] ||
             input_files_digest(task, split, tokenizer_folder, &output->inputs[split], error);
    }
    return ok;
}

void output_dir_close(OutputDir *output) {
    manifest_free(&output->manifest);
}

static bool is_current(const OutputDir *output, Split split) {
    const Manifest *manifest = &output->manifest;
    const char *group = group_of(output, split);
    bool current =
        string_equal(manifest_origin(manifest, group, "model"), TRAINED_MODEL) &&
        string_equal(manifest_origin(manifest, group, "inputs"), output->inputs[split].hex);
    json_t *names = output_dir_names(output->task, split);
    for (size_t i = 0; current && i < json_array_size(names); i++) {
        current = manifest_is_intact(manifest, name_at(names, i));
    }
    json_decref(names);
    return current;
}

bool output_dir_is_current(const OutputDir *output) {
    const bool *wanted = output->task->setup.wanted;
    return (!wanted[SPLIT_EVAL] || is_current(output, SPLIT_EVAL)) &&
           (!wanted[SPLIT_PREDICT] || is_current(output, SPLIT_PREDICT));
}

static void remove_file(const OutputDir *output, const char *name) {
    Path path;
    if (path_format(&path, &(Error){0}, "%s/%s", output->manifest.folder, name)) {
        file_remove(path.text);
        if (strchr(name, '/')) { /* its folder goes too, unless that holds more */
            *strrchr(path.text, '/') = '\0';
            rmdir(path.text);
        }
    }
}

/* Whether this run has written such a file, or is going to. */
static bool is_written(const OutputDir *output, Split split, const char *name) {
    json_t *names = output_dir_names(output->task, split);
    bool written = output->task->setup.wanted[split] && has_name(names, name);
    json_decref(names);
    return written;
}

/* An earlier model's files stay until new ones take their places, as saving may fail. */
static void remove_group(OutputDir *output, Split split, Bytes *removed) {
    Manifest *manifest = &output->manifest;
    json_t *names = manifest_names(manifest, group_of(output, split));
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = name_at(names, i);
        bool returns = is_written(output, split, name);
        if (returns && split == SPLIT_TRAIN && output->task->setup.fold != ALL_FOLDS) {
            continue;
        }
        bool is_told =
            !returns && !string_ends_with(name, ".html"); /* a report looks after itself */
        if (manifest_owns(manifest, name)) {
            remove_file(output, name);
            if (is_told) {
                bytes_printf(removed, "%s%s", removed->size > 0 ? ", " : "", name);
            }
        } else if (is_told && folder_has_file(output->manifest.folder, name)) {
            event_warning(output->task->setup.listener,
                          "%s/%s is not from this run; it stays, as it may hold work of yours",
                          manifest->folder, name);
        }
        manifest_drop(manifest, name);
    }
    json_decref(names);
    manifest_set_origin(manifest, group_of(output, split), NULL, NULL);
}

static const char *model_of(const OutputDir *output) {
    return output->model.hex[0] ? output->model.hex : TRAINED_MODEL;
}

/* The scores of the model that was trained here last as long as it does. */
static bool is_of_another_model(const OutputDir *output, Split split) {
    const char *model = manifest_origin(&output->manifest, group_of(output, split), "model");
    return !string_equal(model, model_of(output)) &&
           !(string_equal(model, TRAINED_MODEL) &&
             (manifest_is_intact(&output->manifest, MODEL_FILE) ||
              manifest_is_intact(&output->manifest, ADAPTER_FILE) ||
              manifest_is_intact(&output->manifest, FOLDS_FILE)));
}

/* A model of Trainer's that is replaced takes its scores with it. */
static void take_over_scores(OutputDir *output) {
    if (output->task->setup.options->overwrite_output_dir &&
        folder_has_file(output->manifest.folder, "trainer_state.json") &&
        !manifest_lists(&output->manifest, "trainer_state.json")) {
        manifest_add(&output->manifest, "eval_results.json", group_of(output, SPLIT_EVAL), NULL);
        manifest_add(&output->manifest, "predict_results.json", group_of(output, SPLIT_PREDICT),
                     NULL);
    }
}

/* all_results.json is always the sum of the splits' own files. */
static bool write_all_results(const OutputDir *output, Error *error) {
    json_t *all = json_object();
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        if (manifest_origin(&output->manifest, group_of(output, split), "model")) {
            results_read(output->manifest.folder, split_name(split), all);
        }
    }
    bool ok = true;
    if (json_object_size(all) > 0) {
        ok = results_write_all(output->manifest.folder, all, error);
    } else {
        remove_file(output, ALL_RESULTS_FILE);
    }
    json_decref(all);
    return ok;
}

static void remove_stale(OutputDir *output, Split split) {
    Bytes removed = {0};
    for (Split other = 0; other < SPLIT_COUNT; other++) {
        if (other == split || split == SPLIT_TRAIN ||
            (other != SPLIT_TRAIN && is_of_another_model(output, other))) {
            remove_group(output, other, &removed);
        }
    }
    if (removed.size > 0) {
        event_note(output->task->setup.listener,
                   "Removed what an earlier model or input left in %s: %s", output->manifest.folder,
                   bytes_text(&removed));
    }
    bytes_free(&removed);
}

bool output_dir_clear(OutputDir *output, Error *error) {
    remove_stale(output, SPLIT_TRAIN);
    json_t *names = manifest_names(&output->manifest, SUMMARY_GROUP);
    for (size_t i = 0; i < json_array_size(names); i++) {
        remove_file(output, name_at(names, i));
        manifest_drop(&output->manifest, name_at(names, i));
    }
    json_decref(names);
    return manifest_write(&output->manifest, error);
}

bool output_dir_begin(OutputDir *output, Split split, Error *error) {
    Manifest *manifest = &output->manifest;
    if (split == SPLIT_TRAIN) {
        take_over_scores(output);
        manifest_add(manifest, RUN_STATS_FILE, SUMMARY_GROUP, NULL);
    }
    remove_stale(output, split);
    json_t *names = output_dir_names(output->task, split);
    for (size_t i = 0; i < json_array_size(names); i++) {
        manifest_add(manifest, name_at(names, i), group_of(output, split), NULL);
    }
    json_decref(names);
    return output_dir_claim(output, ALL_RESULTS_FILE, error) && write_all_results(output, error);
}

bool output_dir_end(OutputDir *output, Split split, json_t *digests, bool ok, Error *error) {
    Manifest *manifest = &output->manifest;
    const char *group = group_of(output, split);
    const char *name = NULL;
    json_t *file_entry = NULL;
    json_object_foreach (digests, name, file_entry) {
        manifest_add(manifest, name, group, file_entry);
    }
    if (ok) {
        const char *inputs = output->inputs[split].hex;
        manifest_set_origin(manifest, group, model_of(output), inputs[0] ? inputs : NULL);
        ok = write_all_results(output, error);
    }
    Error later;
    return manifest_add_digests(manifest, ok ? error : &later) &&
           manifest_write(manifest, ok ? error : &later) && ok;
}

bool output_dir_claim(OutputDir *output, const char *name, Error *error) {
    manifest_add(&output->manifest, name, SUMMARY_GROUP, NULL);
    return manifest_write(&output->manifest, error);
}

void output_dir_attach(OutputDir *output, Split split, const char *name) {
    Error ignored; /* the file then only stays */
    manifest_add(&output->manifest, name, group_of(output, split), NULL);
    (void)(manifest_add_digests(&output->manifest, &ignored) &&
           manifest_write(&output->manifest, &ignored));
}
