#include "run/loaded_model.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "checkpoint/result_files.h"
#include "run/load_weights.h"
#include "run/model_list.h"
#include "run/prepare.h"
#include "run/settings.h"
#include "store/folder_version.h"

enum { MOST_PROGRAMS = 16 }; /* between calls; their code takes memory that no plan counts */

static void free_weights(LoadedModel *loaded) {
    if (loaded->weights) {
        arrays_free(loaded->weights, loaded->weight_count);
        free(loaded->weights);
        loaded->weights = NULL;
    }
}

static void close_devices(LoadedModel *loaded) {
    free_weights(loaded);
    program_pool_trim(&loaded->programs, 0);
    devices_close(loaded->devices);
    loaded->devices = NULL;
}

void loaded_model_unload(LoadedModel *loaded) {
    close_devices(loaded);
    model_files_close(&loaded->files);
}

/* Finishes the hash into `key`, and tells whether that is as before. */
static bool is_unchanged(Digest *key, Hash *hash) {
    Digest before = *key;
    if (!hash_finish(hash, key, &(Error){0})) {
        *key = (Digest){""};
    }
    return key->hex[0] && string_equal(key->hex, before.hex);
}

static bool take_devices(LoadedModel *loaded, Preparation *ready, Error *error) {
    DeviceRequest request = settings_for_devices(ready->setup.options);
    Hash hash = hash_start(HASH_XXH3);
    hash_add(&hash, (int[]){(int)request.platform, request.count}, 2 * sizeof(int));
    hash_add_text(&hash, request.plugin);
    if (!is_unchanged(&loaded->devices_key, &hash) || !loaded->devices) {
        close_devices(loaded);
        loaded->devices = devices_open(request, error);
    }
    ready->shared = (Shared){loaded->devices, &loaded->programs, NULL};
    return loaded->devices && preparation_open_devices(ready, error);
}

/* The folders are looked at before they are read, so a change in between shows at the next call. A
 * hub name stays pinned to its commit. */
static void take_files(LoadedModel *loaded, Preparation *ready) {
    const Options *options = ready->setup.options;
    const char *names[] = {options->model_name_or_path, options->tokenizer_name};
    Hash hash = hash_start(HASH_XXH3);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        hash_add_text(&hash, names[i]);
        if (names[i] && path_is_folder(names[i])) {
            folder_version_hash(names[i], &hash);
        }
    }
    hash_add_text(&hash, options->model_revision);
    hash_add_text(&hash, options->cache_dir);
    hash_add_text(&hash, options->token);
    hash_add_text(&hash, options->truncation_side); /* which the tokenizer keeps */
    if (!is_unchanged(&loaded->files_key, &hash) || !loaded->files.tokenizer) {
        free_weights(loaded);
        model_files_close(&loaded->files);
    }
    ready->files = loaded->files;
    loaded->files = (ModelFiles){0};
}

/* Flags can give the same files another head, or its classes another order. */
static bool take_weights(LoadedModel *loaded, Preparation *ready, const Pretrained *pretrained,
                         Error *error) {
    Engine *engine = &ready->engine;
    engine->spec = ready->plan.spec;
    Hash hash = hash_start(HASH_XXH3);
    model_hash(engine->spec.model, &hash);
    int64_t bytes =
        state_bytes(&engine->spec, STATE_WEIGHTS); /* which shows their types and split */
    hash_add(&hash, &bytes, sizeof bytes);
    if (is_unchanged(&loaded->weights_key, &hash) && loaded->weights) {
        engine->state[STATE_WEIGHTS] = loaded->weights;
        engine->weight_parts = engine->spec.weight_parts;
        return true;
    }
    free_weights(loaded);
    if (!load_weights(engine, &ready->plan, pretrained, NULL, error) ||
        !pretrained_digest(pretrained, &loaded->weights_digest, error)) {
        return false;
    }
    loaded->weights = engine->state[STATE_WEIGHTS];
    loaded->weight_count = state_count(&engine->spec, STATE_WEIGHTS);
    results_warn_if_unfinished(model_files_named(&ready->files), ready->files.model,
                               ready->setup.listener);
    return true;
}

/* Closes the preparation, but for what stays loaded. */
static void take_back(LoadedModel *loaded, Preparation *ready) {
    if (ready->engine.state[STATE_WEIGHTS] == loaded->weights) {
        ready->engine.state[STATE_WEIGHTS] = NULL;
    }
    if (ready->files.tokenizer) { /* which comes last, so the others have passed their checks */
        loaded->files = ready->files;
        loaded->files.model = NULL;
        ready->files = (ModelFiles){.model = ready->files.model};
    }
    preparation_close(ready);
    program_pool_trim(&loaded->programs, MOST_PROGRAMS);
}

static bool prepare(LoadedModel *loaded, Preparation *ready, const TaskKind *kind, Error *error) {
    if (model_list_has_several(ready->setup.options->model_name_or_path)) {
        return FAIL_INPUT(
            error, "only one model can stay loaded; several predict with packtrain_job_predict");
    }
    if (!preparation_refuse_plan_flags(ready, kind, error) ||
        !preparation_check(ready, kind, error) || !take_devices(loaded, ready, error)) {
        return false;
    }
    if (devices_host_count(ready->devices) > 1) {
        stop_watch(NULL); /* a host that left on its own would leave the others waiting */
    }
    take_files(loaded, ready);
    PretrainedPolicy policy = {.listener = ready->setup.listener};
    Pretrained *pretrained =
        stop_check(error) && preparation_load(ready, kind, error)
            ? pretrained_open(ready->files.model, ready->files.repo, policy, error)
            : NULL;
    bool ok = pretrained && preparation_plan(ready, error) &&
              take_weights(loaded, ready, pretrained, error);
    pretrained_close(pretrained);
    size_t parts = ready->engine.weight_parts;
    ok = ok && fit_memory_by_compiling(&ready->fit, error);
    if (ready->engine.spec.weight_parts != parts) {
        loaded->weights_key = (Digest){""};
    }
    return ok;
}

/* Hosts that differ would hang, or mix up their answers. */
static bool agree_with_hosts(const LoadedModel *loaded, const Preparation *ready, Hosts *hosts,
                             Error *error) {
    Digest examples;
    if (!dataset_digest(&ready->task->datasets[SPLIT_PREDICT], &examples, error)) {
        return false;
    }
    json_t *flags = options_record(ready->setup.options, ROLE_SCORING);
    char *spelled = json_dumps(flags, JSON_SORT_KEYS);
    Bytes text = {0};
    bytes_printf(&text, "%s %s %s", loaded->weights_digest.hex, examples.hex,
                 spelled ? spelled : "");
    bool ok = hosts_agree(hosts, &text,
                          "the hosts differ in their flags, data or model; predict the same inputs "
                          "on every host",
                          error) &&
              preparation_agree_on_plan(ready, hosts, error);
    bytes_free(&text);
    free(spelled);
    json_decref(flags);
    return ok;
}

static bool predict(const LoadedModel *loaded, Preparation *ready, Caller caller, FILE *out,
                    json_t *results, Error *error) {
    Hosts hosts = {.devices = ready->devices, .listener = ready->setup.listener};
    Evaluator evaluator = {.task = ready->task,
                           .engine = &ready->engine,
                           .hosts = &hosts,
                           .metric = caller.metric,
                           .gives_only_loss = ready->setup.options->prediction_loss_only,
                           .predictions = out};
    bool is_alone = devices_host_count(ready->devices) == 1;
    ready->engine.stop = is_alone ? caller.stop : NULL;
    json_t *scores = is_alone || agree_with_hosts(loaded, ready, &hosts, error)
                         ? evaluate_split(&evaluator, SPLIT_PREDICT, 0, NULL, error)
                         : NULL;
    SplitResults own = {split_name(SPLIT_PREDICT), ready->task->samples[SPLIT_PREDICT], 0, scores};
    bool ok =
        scores && results_add(own, results, NULL, error) &&
        (fflush(out) == 0 || FAIL_RUN(error, "cannot write the predictions: %s", strerror(errno)));
    json_decref(scores);
    evaluator_free(&evaluator);
    hosts_free(&hosts);
    return ok;
}

/* A repo keeps its listener, and outlives the caller's. */
static void notify_caller(void *context, const Event *event) {
    Listener listener = ((const LoadedModel *)context)->listener;
    if (listener.notify) {
        listener.notify(listener.context, event);
    }
}

bool loaded_model_predict(LoadedModel *loaded, const TaskKind *kind, const Options *options,
                          Caller caller, FILE *out, json_t *results, Error *error) {
    loaded->listener = caller.listener;
    Preparation ready = {.setup = {.options = options,
                                   .listener = {notify_caller, loaded},
                                   .wants_metric_arrays = caller.metric.compute != NULL},
                         .rounds_shapes = true};
    bool ok = stop_explain(prepare(loaded, &ready, kind, error), error) &&
              predict(loaded, &ready, caller, out, results, error);
    take_back(loaded, &ready);
    if (!ok && error->kind != ERROR_INPUT && error->kind != ERROR_STOPPED) {
        loaded_model_unload(loaded); /* devices that have failed can only be closed */
    }
    loaded->listener = (Listener){0};
    return ok;
}
