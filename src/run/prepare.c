#include "run/prepare.h"

#include <strings.h>

#include "base/strings.h"
#include "data/read/file_list.h"
#include "plan/describe.h"
#include "plan/round_shapes.h"
#include "run/settings.h"
#include "task/folds.h"
#include "task/holdout.h"

static const char *const FLAGS[SPLIT_COUNT] = {"do_train", "do_eval", "do_predict"};

static bool asks_for_action(const Options *options) {
    return options->do_train || options->do_eval || options->do_predict;
}

/* While no --do_* flag is on, whatever has rows is done, unless its flag is false. */
static bool is_wanted(const Options *options, Split split, bool has_rows) {
    bool loop_evaluates = options->eval_on_start || !string_equal(options->eval_strategy, "no");
    const bool asked[SPLIT_COUNT] = {options->do_train, options->do_eval || loop_evaluates,
                                     options->do_predict};
    bool refused = options_given(options, FLAGS[split]) && !asked[split];
    return asks_for_action(options) ? asked[split] : has_rows && !refused;
}

bool preparation_trains(const Options *options) {
    return is_wanted(options, SPLIT_TRAIN, options->train_file != NULL);
}

static bool choose_actions(const TaskKind *kind, TaskSetup *setup, Error *error) {
    const Options *options = setup->options;
    bool any_asked = asks_for_action(options);
    setup->assumed = !any_asked;
    Bytes assumed = {0};
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        SplitInfo info = split_info(options, split);
        bool can_hold_out =
            split == SPLIT_EVAL && setup->wanted[SPLIT_TRAIN] && holdout_is_assumed(kind, options);
        setup->wanted[split] = is_wanted(options, split, info.file || can_hold_out);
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

static bool choose_folds(TaskSetup *setup, Error *error) {
    const Options *options = setup->options;
    setup->has_folds = setup->wanted[SPLIT_TRAIN] && folds_are_asked(options);
    if (!setup->has_folds) {
        return true;
    }
    setup->wanted[SPLIT_EVAL] = setup->is_averaged = true;
    const char *resumed = options->resume_from_checkpoint;
    const char *clash =
        options->validation_file
            ? "--validation_file; give it as --test_file, or add its rows to --train_file"
        : options->validation_split_percentage > 0 ? "--validation_split_percentage; leave it out"
        : options->max_eval_samples > 0 ? "--max_eval_samples; --max_train_samples limits all folds"
                                        : NULL;
    return (!clash ||
            FAIL_INPUT(error,
                       "each fold is evaluated on its part of --train_file, so there is no %s",
                       clash)) &&
           (!resumed || strcasecmp(resumed, "true") == 0 ||
            FAIL_INPUT(error, "folds resume by themselves from --output_dir; leave out "
                              "--resume_from_checkpoint"));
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
    return true;
}

bool preparation_refuse_plan_flags(const Preparation *preparation, const TaskKind *kind,
                                   Error *error) {
    const Options *options = preparation->setup.options;
    return !(options->target || options->json) ||
           FAIL_INPUT(error, "--%s is for `packtrain plan %s`; leave it out",
                      options->target ? "target" : "json", kind->name);
}

bool preparation_check(Preparation *preparation, const TaskKind *kind, Error *error) {
    return choose_actions(kind, &preparation->setup, error) &&
           choose_folds(&preparation->setup, error) && check_paths(&preparation->setup, error);
}

static bool open_target(Preparation *preparation, Error *error) {
    const Options *options = preparation->setup.options;
    preparation->topology = topology_open(options->target, options->plugin, error);
    if (!preparation->topology) {
        return false;
    }
    int count = topology_device_count(preparation->topology);
    return options->num_devices < 0 || options->num_devices == count ||
           FAIL_INPUT(error,
                      "--num_devices %lld contradicts --target %s, which has %d; leave it out",
                      (long long)options->num_devices, topology_name(preparation->topology), count);
}

bool preparation_open_devices(Preparation *preparation, Error *error) {
    const Options *options = preparation->setup.options;
    if (options->target) {
        return open_target(preparation, error);
    }
    Shared shared = preparation->shared;
    preparation->devices =
        shared.devices ? shared.devices : devices_open(settings_for_devices(options), error);
    preparation->engine.pool = shared.programs;
    preparation->engine.devices = preparation->devices;
    preparation->engine.listener = preparation->setup.listener;
    return preparation->devices != NULL;
}

const char *preparation_device_kind(const Preparation *preparation) {
    const Devices *devices = preparation->devices;
    return !devices                                    ? topology_chip(preparation->topology)->kind
           : devices_platform(devices) == PLATFORM_CPU ? "CPU"
                                                       : devices_kind(devices);
}

bool preparation_load(Preparation *preparation, const TaskKind *kind, Error *error) {
    if (model_files_open(&preparation->files, kind, &preparation->setup, error)) {
        preparation->task = task_new(kind, preparation->setup, error);
    }
    return preparation->task && task_load(preparation->task, error);
}

void preparation_unload(Preparation *preparation) {
    task_free(preparation->task);
    preparation->task = NULL;
    model_files_close(&preparation->files);
}

static void describe_devices(const Preparation *preparation) {
    const Options *options = preparation->setup.options;
    const Devices *devices = preparation->devices;
    Hardware hardware = preparation->plan.hardware;
    bool is_automatic =
        devices && !options->plugin && platform_named(options->device) == PLATFORM_COUNT;
    Reason why = is_automatic ? hardware_passed_over(hardware.platform) : (Reason){""};
    event_note(preparation->setup.listener, "Device: %zu x %s%s%s%s, computing in %s",
               hardware.count, preparation_device_kind(preparation), why.text[0] ? " (" : "",
               why.text, why.text[0] ? ")" : "", dtype_name(preparation->plan.spec.compute));
    if (devices && devices_host_count(devices) > 1) {
        event_note(preparation->setup.listener,
                   "This is host %d of %d, with %d of the devices; host 0 writes the files",
                   devices_host(devices), devices_host_count(devices), devices_own_count(devices));
    }
}

static Hardware hardware_of(const Preparation *preparation) {
    const Devices *devices = preparation->devices;
    const Topology *topology = preparation->topology;
    return devices ? (Hardware){devices_platform(devices), (size_t)devices_count(devices),
                                devices_have_bf16(devices), devices_kernels(devices)}
                   : (Hardware){topology_platform(topology),
                                (size_t)topology_device_count(topology), true, INSTRUCTIONS_NONE};
}

void preparation_choose_compute(Preparation *preparation) {
    PlanSettings settings = settings_for_plan(preparation->setup.options);
    preparation->plan.spec.compute = plan_choose_compute(&settings, hardware_of(preparation));
}

bool preparation_plan(Preparation *preparation, Error *error) {
    const Devices *devices = preparation->devices;
    const Topology *topology = preparation->topology;
    const Task *all_folds = preparation->shared.all_folds;
    Hardware hardware = hardware_of(preparation);
    PlanInputs inputs = settings_plan_inputs(preparation->task);
    inputs.all_folds = all_folds ? &all_folds->datasets[SPLIT_EVAL] : NULL;
    int64_t memory = devices ? devices_memory_limit(devices) : topology_chip(topology)->memory;
    PlanSettings settings = settings_for_plan(preparation->setup.options);
    preparation->fit = (MemoryFit){.plan = &preparation->plan,
                                   .limit = fit_memory_limit(&settings, hardware, memory),
                                   .topology = topology,
                                   .engine = devices ? &preparation->engine : NULL};
    if (!plan_make(&preparation->plan, settings, inputs, hardware, error)) {
        return false;
    }
    if (preparation->rounds_shapes) {
        round_shapes(&preparation->plan);
    }
    describe_devices(preparation);
    describe_settings(&preparation->plan);
    if (!fit_memory_by_estimate(&preparation->fit, error)) {
        return false;
    }
    describe_shapes(&preparation->plan);
    return true;
}

bool preparation_agree_on_plan(const Preparation *preparation, Hosts *hosts, Error *error) {
    const Plan *plan = &preparation->plan;
    Bytes texts = {0};
    bool ok = true;
    for (ProgramKind kind = 0;
         ok && devices_host_count(preparation->devices) > 1 && kind < PROGRAM_COUNT; kind++) {
        ProgramSource source = {0};
        ok = !plan_needs(plan, kind) || build_program(&plan->spec, kind, &source, error);
        bytes_append(&texts, source.text.data, source.text.size);
        bytes_free(&source.text);
    }
    ok = ok && hosts_agree(hosts, &texts,
                           "the hosts differ in their plans; give each the same flags for memory "
                           "and precision",
                           error);
    bytes_free(&texts);
    return ok;
}

void preparation_close(Preparation *preparation) {
    fit_memory_free(&preparation->fit);
    engine_close(&preparation->engine);
    plan_free(&preparation->plan);
    preparation_unload(preparation);
    devices_close(preparation->shared.devices ? NULL : preparation->devices);
    topology_close(preparation->topology);
}
