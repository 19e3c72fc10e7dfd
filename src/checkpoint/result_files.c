#include "checkpoint/result_files.h"

#include <math.h>

#include "base/json.h"
#include "base/memory.h"
#include "checkpoint/state_file.h"
#include "plan/describe.h"

enum { RUN_STATS_VERSION = 1 };

/* Takes over `value`, which is NULL if building it ran out of memory. */
static bool write_file(const char *folder, const char *prefix, const char *name, json_t *value,
                       Error *error) {
    Path path;
    bool ok = (value || FAIL_MEMORY(error)) &&
              path_format(&path, error, "%s/%s%s", folder, prefix, name) &&
              json_write(path.text, value, JSON_INDENT(4) | JSON_SORT_KEYS, error);
    json_decref(value);
    return ok;
}

static json_t *read_file(const char *folder, const char *prefix, const char *name) {
    Error ignored;
    Path path;
    return path_format(&path, &ignored, "%s/%s%s", folder, prefix, name) && path_is_file(path.text)
               ? json_read_object(path.text, &ignored)
               : NULL;
}

void results_read(const char *folder, const char *split, json_t *all) {
    json_object_update_new(all, read_file(folder, split, "_results.json"));
}

bool results_write_all(const char *folder, json_t *all, Error *error) {
    return write_file(folder, "", ALL_RESULTS_FILE, json_incref(all), error);
}

bool results_add(SplitResults results, json_t *all, const char *folder, Error *error) {
    json_t *size = json_pack("{s:I}", "samples", (json_int_t)results.samples);
    json_t *own = json_copy(results.values);
    bool ok =
        json_update_prefixed(own, results.split, size) &&
        (results.epoch == 0 || json_object_set_new(own, "epoch", json_real(results.epoch)) == 0) &&
        json_object_update(all, own) == 0;
    ok = (ok || FAIL_MEMORY(error)) &&
         (!folder || write_file(folder, results.split, "_results.json", json_incref(own), error));
    json_decref(size);
    json_decref(own);
    return ok;
}

/* A finished training has a state file, even if it ended early by its own rule. */
void results_warn_if_unfinished(const Repo *repo, const Model *model, Listener listener) {
    const char *folder = repo ? repo_folder(repo) : NULL;
    if (!folder) {
        return;
    }
    json_t *files[] = {read_file(folder, "", "trainer_state.json"),
                       read_file(folder, "", RUN_STATS_FILE), read_file(folder, "", STATE_FILE)};
    json_int_t step = json_integer_value(json_object_get(files[0], "global_step"));
    json_int_t steps = json_integer_value(json_object_get(files[0], "max_steps"));
    if (step < steps && model->trained_length > 0 && files[1] && !files[2]) {
        event_warning(listener,
                      "the training of %s is unfinished: it was stopped after update %lld of %lld; "
                      "give its command again to finish it",
                      repo_name(repo), (long long)step, (long long)steps);
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        json_decref(files[i]);
    }
}

/* Transformers' estimate: 6 for each token and each weight outside the embeddings. */
double results_count_operations(const Model *model, Totals totals) {
    const ModelConfig *config = &model->config;
    double tables = (double)((config->vocabulary + config->positions + config->token_types) *
                             config->embedding_size);
    return 6 * (double)totals.real_tokens *
           ((double)parameters_total_size(&model->parameters) - tables);
}

/* Only keys that Transformers' TrainerState has, as it refuses others. */
bool results_write_trainer_state(const Plan *plan, const TrainingProgress *training,
                                 const char *output_dir, const char *folder, Error *error) {
    const Intervals *intervals = &plan->settings.intervals;
    Best best = training->best;
    json_t *best_folder =
        best.saved_step > 0 ? json_sprintf("%s/checkpoint-%zu", output_dir, best.saved_step) : NULL;
    double epochs = (double)plan->steps / (double)sampler_updates_per_epoch(plan->sampler);
    json_t *state = json_pack(
        "{s:o?, s:o?, s:o?, s:f, s:I, s:I, s:b, s:b, s:b, s:O, s:I, s:I, s:I, s:I, s:I, s:{}, s:f, "
        "s:I, s:n, s:n}",
        "best_global_step", best.step > 0 ? json_integer((json_int_t)best.step) : NULL,
        "best_metric", best.step > 0 ? json_real(best.score) : NULL, "best_model_checkpoint",
        best_folder, "epoch", training->epoch, "eval_steps",
        (json_int_t)schedule_steps(intervals->evaluate.steps, plan->steps), "global_step",
        (json_int_t)training->totals.steps, "is_hyper_param_search", false, "is_local_process_zero",
        true, "is_world_process_zero", true, "log_history", training->history, "logging_steps",
        (json_int_t)schedule_steps(intervals->log.steps, plan->steps), "max_steps",
        (json_int_t)plan->steps, "num_input_tokens_seen", (json_int_t)training->totals.real_tokens,
        "num_train_epochs", (json_int_t)ceil(epochs), "save_steps",
        (json_int_t)schedule_steps(intervals->save.steps, plan->steps), "stateful_callbacks",
        "total_flos", results_count_operations(plan->spec.model, training->totals),
        "train_batch_size", (json_int_t)plan->settings.batch.per_device, "trial_name",
        "trial_params");
    return write_file(folder, "", "trainer_state.json", state, error);
}

static json_t *training_stats(const Plan *plan, const TrainingProgress *training) {
    Totals totals = training->totals;
    double tokens = (double)totals.real_tokens;
    Layout layout = plan->spec.training;
    return json_pack(
        "{s:I, s:o, s:o, s:I, s:I, s:I, s:o*, s:o*, s:I, s:I, s:I, s:I, s:I, s:b, s:b, s:b, s:o}",
        "real_tokens", (json_int_t)totals.real_tokens, "occupancy",
        json_real_or_null(tokens / (double)totals.slots), "tokens_per_second",
        json_real_or_null(tokens / training->step_seconds), "global_batch",
        (json_int_t)plan->global_batch, "rows", (json_int_t)layout.rows, "row_length",
        (json_int_t)layout.length, "target_row_length",
        layout.target_length ? json_integer((json_int_t)layout.target_length) : NULL, "long_shape",
        describe_long_shape(plan, true), "updates", (json_int_t)totals.steps, "micro_steps",
        (json_int_t)totals.micro_steps, "updates_without_labels", (json_int_t)totals.without_labels,
        "updates_not_finite", (json_int_t)totals.not_finite, "updates_overflowed",
        (json_int_t)totals.overflows, "shard_optimizer", plan->spec.splits_state, "shard_weights",
        plan->spec.weight_parts > 0, "recompute", plan->spec.recomputes, "host_wait_share",
        training->has_timed_devices ? json_real_or_null(training->host_wait_share) : json_null());
}

bool results_write_run_stats(const Engine *engine, const Plan *plan,
                             const TrainingProgress *training, const char *folder, Error *error) {
    ProgramStats programs = engine->stats;
    json_t *stats = json_pack(
        "{s:i, s:s, s:i, s:s, s:I, s:I, s:f, s:f, s:I, s:I, s:i}", "format_version",
        RUN_STATS_VERSION, "platform", platform_name(devices_platform(engine->devices)), "devices",
        devices_count(engine->devices), "compute", dtype_name(plan->spec.compute), "programs",
        (json_int_t)programs.programs, "programs_compiled", (json_int_t)programs.compiled,
        "compile_seconds", programs.compile_seconds, "load_seconds", programs.load_seconds,
        "peak_rss_bytes", (json_int_t)memory_peak(), "planned_peak_bytes", (json_int_t)plan->peak,
        "hosts", devices_host_count(engine->devices));
    if (json_object_update_new(stats, training_stats(plan, training)) != 0) {
        json_decref(stats);
        stats = NULL;
    }
    return write_file(folder, "", RUN_STATS_FILE, stats, error);
}
