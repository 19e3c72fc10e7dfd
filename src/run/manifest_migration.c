#include "run/manifest_migration.h"

#include <dirent.h>
#include <fnmatch.h>
#include <math.h>
#include <sys/stat.h>

#include "base/json.h"
#include "base/strings.h"
#include "checkpoint/folders.h"
#include "checkpoint/state_file.h"
#include "task/task.h"

/* What that release wrote right after predictions.jsonl. */
static const struct {
    const char *pattern;
    const char *run_key; /* that a run has if it wrote the file */
} PREDICTION_FILES[] = {
    {"predictions.txt", "test_file"},
    {"generated_predictions.txt", "test_file"},
    {"predict_results*.txt", "test_file"},
    {"submission.csv", "submission"},
};

static const double MOMENT = 2; /* seconds between files that were written together */

/* NAN if there is no such file, so that every comparison fails. */
static double modified_at(const Manifest *manifest, const char *name) {
    Path path;
    struct stat status;
    return path_format(&path, &(Error){0}, "%s/%s", manifest->folder, name) &&
                   lstat(path.text, &status) == 0
               ? (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9
               : NAN;
}

static bool exists(const Manifest *manifest, const char *name) {
    return !isnan(modified_at(manifest, name));
}

/* A new reference to a key's value in a JSON file, or NULL. */
static json_t *value_in(const Manifest *manifest, const char *name, const char *key) {
    Error ignored;
    Path path;
    json_t *json =
        path_format(&path, &ignored, "%s/%s", manifest->folder, name) && path_is_file(path.text)
            ? json_read_object(path.text, &ignored)
            : NULL;
    json_t *value = json_incref(json_object_get(json, key));
    json_decref(json);
    return value;
}

static bool has_key(const Manifest *manifest, const char *name, const char *key) {
    json_t *value = value_in(manifest, name, key);
    json_decref(value);
    return value != NULL;
}

static void add_if_there(Manifest *manifest, const char *name, const char *group,
                         json_t *file_entry) {
    if (exists(manifest, name)) {
        manifest_add(manifest, name, group, file_entry);
    }
}

/* A split's results are ours if all_results.json has the same. */
static void add_results(Manifest *manifest, const char *split, const char *name, const char *key) {
    json_t *values[] = {value_in(manifest, name, key), value_in(manifest, "all_results.json", key)};
    if (json_equal(values[0], values[1])) {
        manifest_add(manifest, name, split, NULL);
        manifest_set_origin(manifest, split,
                            manifest_lists(manifest, MODEL_FILE) ? TRAINED_MODEL : "unknown", NULL);
    }
    json_decref(values[0]);
    json_decref(values[1]);
}

static void add_model(Manifest *manifest, const SavedState *state) {
    bool generates = has_key(manifest, "config.json", "decoder_start_token_id");
    for (size_t i = 0; checkpoint_file_name(i); i++) {
        const char *name = checkpoint_file_name(i);
        if (!string_equal(name, OPTIMIZER_FILE) && !string_equal(name, STATE_FILE) &&
            (generates || !string_equal(name, "generation_config.json"))) {
            add_if_there(manifest, name, "train", json_object_get(state->digests, name));
        }
    }
    add_if_there(manifest, "train_results.json", "train", NULL);
    manifest_set_origin(manifest, "train", TRAINED_MODEL, NULL);
}

static void add_prediction_file(Manifest *manifest, const char *name, bool is_ours) {
    json_t *changed = json_pack("{s:i}", "bytes", -1);
    add_if_there(manifest, name, "predict", is_ours ? NULL : changed);
    json_decref(changed);
}

/* Whether the finished run says that it wrote such a file, and nobody has since. */
static bool run_wrote(const Manifest *manifest, const SavedState *state, const char *key,
                      const char *name) {
    return state->stage == STAGE_FINISHED && json_object_get(state->fingerprint, key) &&
           modified_at(manifest, name) <= modified_at(manifest, STATE_FILE) + MOMENT;
}

static bool task_writes(const char *task, const char *pattern) {
    const char *script = NULL;
    const TaskKind *kind = task ? task_named(task, &script, &(Error){0}) : NULL;
    json_t *names = kind ? task_prediction_files(kind, &(Options){.sample_submission = ""}) : NULL;
    bool writes = false;
    for (size_t i = 0; i < json_array_size(names); i++) {
        writes |= fnmatch(pattern, json_string_value(json_array_get(names, i)), 0) == 0;
    }
    json_decref(names);
    return writes;
}

/* Predicting wrote predictions.jsonl first and predict_results.json last, which a later training
 * may have removed. A folder that was copied can have one time for all its files. */
static void add_predictions(Manifest *manifest, const SavedState *state) {
    bool has_results = manifest_lists(manifest, "predict_results.json");
    double first = modified_at(manifest, "predictions.jsonl");
    double last = has_results ? modified_at(manifest, "predict_results.json") : first + MOMENT;
    const char *task = json_string_value(json_object_get(state->fingerprint, "task"));
    bool has_predicted = has_results && first <= last + MOMENT;
    DIR *folder = opendir(manifest->folder);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        for (size_t i = 0; i < COUNT_OF(PREDICTION_FILES); i++) {
            const char *name = entry->d_name;
            if (fnmatch(PREDICTION_FILES[i].pattern, name, 0) != 0) {
                continue;
            }
            double time = modified_at(manifest, name);
            bool is_between = first < last && first <= time && time <= last;
            has_predicted |= is_between;
            add_prediction_file(
                manifest, name,
                is_between || (task_writes(task, PREDICTION_FILES[i].pattern) &&
                               run_wrote(manifest, state, PREDICTION_FILES[i].run_key, name)));
        }
    }
    if (folder) {
        closedir(folder);
    }
    add_prediction_file(manifest, "predictions.jsonl",
                        has_predicted ||
                            run_wrote(manifest, state, "test_file", "predictions.jsonl"));
}

void manifest_migrate(Manifest *manifest) {
    SavedState state = {0};
    bool has_state =
        state_read(&state, manifest->folder, &(Error){0}) && state.stage >= STAGE_TRAINED;
    if (has_state || has_key(manifest, "run_stats.json", "planned_peak_bytes")) {
        /* A model that --max_time stopped has no state beside it. */
        if (has_state ||
            (exists(manifest, "train_results.json") && !exists(manifest, "training_args.bin") &&
             has_key(manifest, "config.json", "packtrain_format_version"))) {
            add_model(manifest, &state);
        }
        add_if_there(manifest, "run_stats.json", SUMMARY_GROUP, NULL);
        add_if_there(manifest, "all_results.json", SUMMARY_GROUP, NULL);
        add_results(manifest, "eval", "eval_results.json", "eval_runtime");
        add_results(manifest, "predict", "predict_results.json", "predict_runtime");
        add_predictions(manifest, &state);
    }
    state_free(&state);
}
