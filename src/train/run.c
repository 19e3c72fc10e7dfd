#include "train/run.h"

#include <errno.h>
#include <string.h>

#include "base/strings.h"
#include "data/file_list.h"
#include "train/evaluate.h"
#include "train/results.h"
#include "train/sources.h"

typedef struct {
    TaskSetup setup;
    Devices *devices;
    Sources sources;
    Task *task;
    Plan plan;
    Engine engine;
    Training training;
    json_t *results;
} Run;

static bool choose_actions(const TaskKind *kind, TaskSetup *setup, Error *error) {
    static const char *const FLAGS[SPLIT_COUNT] = {"do_train", "do_eval", "do_predict"};
    const Options *options = setup->options;
    bool loop_evaluates = options->eval_on_start || !string_equal(options->eval_strategy, "no");
    const bool asked[SPLIT_COUNT] = {options->do_train, options->do_eval || loop_evaluates,
                                     options->do_predict};
    bool any_asked = options->do_train || options->do_eval || options->do_predict;
    setup->assumed = !any_asked;
    Bytes assumed = {0};
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        SplitInfo info = split_info(options, split);
        bool refused = options_given(options, FLAGS[split]) && !asked[split];
        bool can_hold_out = split == SPLIT_EVAL && kind->can_hold_out &&
                            setup->wanted[SPLIT_TRAIN] && options->validation_split_percentage != 0;
        setup->wanted[split] = any_asked ? asked[split] : (info.file || can_hold_out) && !refused;
        if (setup->wanted[split] && !any_asked) {
            bytes_printf(&assumed, " --%s", FLAGS[split]);
        } else if (info.file && !setup->wanted[split]) {
            /* The training file may still supply the labels. */
            event_note(setup->listener, "--%s %s without --%s", info.file_flag,
                       split == SPLIT_TRAIN ? "is not trained on" : "has no effect", FLAGS[split]);
        }
    }
    bool ok =
        any_asked || assumed.size > 0 ||
        FAIL_INPUT(error,
                   "there is nothing to do; give --train_file, --validation_file or --test_file");
    if (assumed.size > 0) {
        event_note(setup->listener, "No --do_* flag is on; going by the files, running with%s",
                   bytes_text(&assumed));
    }
    bytes_free(&assumed);
    return ok;
}

/* Before the slow parts: starting the devices, and downloads. */
static bool check_paths(const TaskSetup *setup, Error *error) {
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        SplitInfo info = split_info(setup->options, split);
        FileList files = {0};
        if (setup->wanted[split] && info.file && !file_list_expand(info.file, &files, error)) {
            Error cause = *error;
            error_set(error, cause.kind, "%s; check --%s", cause.message, info.file_flag);
            return false;
        }
        file_list_free(&files);
    }
    return folder_check_writable(setup->options->output_dir, error);
}

static bool open_devices(Run *run, Error *error) {
    const Options *options = run->setup.options;
    DeviceRequest request = {platform_named(options->device), options->plugin,
                             options->num_devices > 0 ? (int)options->num_devices : 0};
    if (request.platform == PLATFORM_COUNT && options->tpu_num_cores > 0) {
        request.platform = PLATFORM_TPU;
    }
    run->devices = devices_open(request, error);
    return run->devices != NULL;
}

static void describe(const Run *run) {
    const Model *model = run->sources.model;
    Platform platform = devices_platform(run->devices);
    bool by_default = platform == PLATFORM_CPU && !run->setup.options->plugin &&
                      platform_named(run->setup.options->device) == PLATFORM_COUNT;
    event_note(run->setup.listener, "Device: %d x %s%s, computing in %s",
               devices_count(run->devices),
               platform == PLATFORM_CPU ? "CPU" : devices_kind(run->devices),
               by_default ? " (this machine has no TPU or GPU)" : "",
               run->plan.blueprint.compute == DTYPE_BF16 ? "bf16" : "f32");
    event_note(run->setup.listener, "Model: %s%s, %zu parameters",
               model->config.family->class_prefix, model->head->class_suffix,
               parameters_total_size(&model->parameters));
    plan_describe(&run->plan);
}

static bool load_weights(Run *run, Error *error) {
    const Options *options = run->setup.options;
    PretrainedPolicy policy = {.may_start_head = run->setup.wanted[SPLIT_TRAIN],
                               .may_resize_body = run->setup.wanted[SPLIT_TRAIN] &&
                                                  options->ignore_mismatched_sizes,
                               .seed = (uint64_t)options->seed,
                               .listener = run->setup.listener};
    Pretrained *pretrained = pretrained_open(run->sources.model, run->sources.repo, policy, error);
    bool ok = pretrained &&
              engine_open(&run->engine, run->devices, run->plan.blueprint, pretrained, error);
    pretrained_close(pretrained);
    return ok;
}

static bool prepare(Run *run, const TaskKind *kind, Error *error) {
    if (!choose_actions(kind, &run->setup, error) || !check_paths(&run->setup, error) ||
        !open_devices(run, error) || !sources_open(&run->sources, kind, &run->setup, error)) {
        return false;
    }
    run->task = task_new(kind, run->setup, error);
    Hardware hardware = {devices_platform(run->devices), (size_t)devices_count(run->devices),
                         devices_have_bf16(run->devices)};
    if (!run->task || !kind->load(run->task, error) ||
        !plan_make(&run->plan, run->task, hardware, error) || !load_weights(run, error)) {
        return false;
    }
    describe(run);
    return folder_create(run->setup.options->output_dir, 0777, error);
}

static bool train(Run *run, Error *error) {
    const Options *options = run->setup.options;
    const char *folder = options->output_dir;
    Path earlier;
    if (!options->overwrite_output_dir &&
        path_format(&earlier, error, "%s/model.safetensors", folder) &&
        path_is_file(earlier.text)) {
        event_warning(run->setup.listener,
                      "%s holds a model, which this run replaces when it has finished training",
                      folder);
    }
    run->sources.model->trained_length = (int64_t)run->setup.max_length;
    if (!loop_train(&run->training, &run->engine, &run->plan, error) ||
        !engine_save(&run->engine, folder, error) ||
        !model_save_config(run->sources.model, folder, error) ||
        !tokenizer_save(run->sources.tokenizer, folder, error) ||
        (run->task->kind->save && !run->task->kind->save(run->task, folder, error))) {
        return false;
    }
    results_forget_scores(run->task);
    event_note(run->setup.listener, "Saved the model in %s", folder);
    return results_write(run->task, SPLIT_TRAIN, &run->training, run->training.results,
                         run->results, error) &&
           results_write_trainer_state(&run->plan, &run->training, error);
}

static bool evaluate(Run *run, Split split, Error *error) {
    const char *folder = split == SPLIT_PREDICT ? run->setup.options->output_dir : NULL;
    json_t *scores = split == SPLIT_EVAL && run->training.last_scores
                         ? json_incref(run->training.last_scores)
                         : evaluate_split(&run->engine, split, folder, error);
    bool ok =
        scores && results_write(run->task, split, &run->training, scores, run->results, error);
    if (ok && folder) {
        event_note(run->setup.listener, "Wrote the predictions to %s/predictions.jsonl", folder);
    }
    json_decref(scores);
    return ok;
}

bool run_task(const TaskKind *kind, const Options *options, Listener listener, json_t *results,
              Error *error) {
    Run run = {.setup = {.options = options, .listener = listener}, .results = results};
    bool ok = prepare(&run, kind, error);
    for (Split split = 0; ok && split < SPLIT_COUNT; split++) {
        if (run.task->setup.wanted[split]) {
            ok = split == SPLIT_TRAIN ? train(&run, error) : evaluate(&run, split, error);
        }
    }
    ok = ok && results_write_run_stats(&run.engine, &run.plan, &run.training, error);
    training_free(&run.training);
    engine_close(&run.engine);
    plan_free(&run.plan);
    task_free(run.task);
    sources_close(&run.sources);
    devices_close(run.devices);
    return ok;
}

bool run_inspection(const TaskKind *kind, const Options *options, Listener listener, FILE *out,
                    Error *error) {
    Split split = 0;
    while (split < SPLIT_COUNT && !split_info(options, split).file) {
        split++;
    }
    if (split == SPLIT_COUNT) {
        return FAIL_INPUT(error, "there is nothing to inspect; give --train_file");
    }
    for (Split other = split + 1; other < SPLIT_COUNT; other++) {
        if (split_info(options, other).file) {
            event_note(listener, "--%s is not shown, as inspect takes one file at a time",
                       split_info(options, other).file_flag);
        }
    }
    TaskSetup setup = {.options = options, .listener = listener};
    Sources sources = {0};
    bool has_model = options->model_name_or_path || options->tokenizer_name;
    setup.wanted[split] = true;
    Task *task = !has_model || sources_open(&sources, kind, &setup, error)
                     ? task_new(kind, setup, error)
                     : NULL;
    bool ok = task && kind->inspect(task, split, out, error) &&
              (fflush(out) == 0 || FAIL_RUN(error, "cannot write the output: %s", strerror(errno)));
    task_free(task);
    sources_close(&sources);
    return ok;
}

const TaskKind *run_find_task(const Options *options, Listener listener, Error *error) {
    Sources sources = {0};
    const TaskKind *kind = sources_open_model(&sources, options, listener, error)
                               ? task_of_model(sources.model, options->model_name_or_path, error)
                               : NULL;
    sources_close(&sources);
    return kind;
}
