#include "run/other_splits.h"

#include "checkpoint/result_files.h"
#include "run/commands.h"

static bool score(const TaskKind *kind, Options options, Narrowing narrowing, const char *folder,
                  Caller caller, json_t *scores, Error *error) {
    options.strings = (Arena){0};
    bool ok = options_narrow(&options, narrowing, error) &&
              options_set(&options, "output_dir", folder, error) &&
              options_check(&options, kind->name, (Listener){0}, error) &&
              command_run(kind, &options, caller, scores, error);
    arena_free(&options.strings);
    return ok;
}

static bool add_with_suffix(json_t *results, json_t *scores, const char *suffix, Error *error) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (scores, key, value) {
        Path name;
        if (!path_format(&name, error, "%s%s", key, suffix) ||
            !(json_object_set(results, name.text, value) == 0 || FAIL_MEMORY(error))) {
            return false;
        }
    }
    return true;
}

bool other_splits_score(const TaskKind *kind, const Options *options, OtherSplits splits,
                        Caller caller, json_t *results, Error *error) {
    const char *model = json_object_get(results, "train_runtime") ? options->output_dir : NULL;
    const Narrowing narrowings[] = {{false, model, splits.validation_file},
                                    {true, model, splits.test_file}};
    Path folder;
    Path all;
    json_t *scores = json_object();
    bool ok = (scores || FAIL_MEMORY(error)) &&
              path_format(&folder, error, "%s/%s", options->output_dir, splits.folder) &&
              path_format(&all, error, "%s/%s", options->output_dir, ALL_RESULTS_FILE);
    for (size_t i = 0; ok && i < COUNT_OF(narrowings); i++) {
        Narrowing to = narrowings[i];
        bool was_done = json_object_get(results, to.predicts ? "predict_samples" : "eval_samples");
        ok = !to.file || !was_done || score(kind, *options, to, folder.text, caller, scores, error);
    }
    ok = ok && add_with_suffix(results, scores, splits.suffix, error) &&
         (json_object_size(scores) == 0 || !path_is_file(all.text) ||
          results_write_all(options->output_dir, results, error));
    json_decref(scores);
    return ok;
}
