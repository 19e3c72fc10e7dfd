#include "train/hosts.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/sizes.h"
#include "graph/stablehlo.h"

enum { SAMPLED_EXAMPLES = 4096, DIGEST_WORDS = 16 };

static bool add_data(Hash *hash, const Dataset *dataset, uint64_t key, Error *error) {
    Examples drawn = {0};
    bool ok = true;
    hash_add(hash, &dataset->count, sizeof dataset->count);
    size_t stride = divide_up(dataset->count, SAMPLED_EXAMPLES);
    for (size_t i = 0; ok && i < dataset->count; i += stride) {
        ok = dataset_draw(dataset, (Selection){&i, 1}, key, &drawn, error);
        if (ok) {
            Example example = examples_at(&drawn, 0);
            hash_add(hash, example.tokens, example.length * sizeof *example.tokens);
            for (size_t target = 0; target < example.target_count; target++) {
                hash_add(hash, &example.targets[target].label, sizeof example.targets->label);
            }
        }
    }
    examples_free(&drawn);
    return ok;
}

static void add_recipe(Hash *hash, const Plan *plan) {
    const Options *options = plan->blueprint.task->setup.options;
    Bytes text = {0};
    bytes_printf(&text, "%zu %zu %lld %s %a %a %d %d", plan->steps, plan->global_batch,
                 (long long)options->seed, options->eval_strategy, options->eval_steps,
                 options->eval_delay, options->eval_on_start, plan->fuses);
    hash_add(hash, text.data, text.size);
    bytes_free(&text);
    if (plan->steps > 0) {
        float settings[STEP_SETTING_COUNT] = {0};
        optimizer_settings(&plan->blueprint.optimizer,
                           schedule_rate(&plan->schedule, plan->steps / 2), settings);
        optimizer_settings(&plan->blueprint.head_optimizer,
                           schedule_rate(&plan->head_schedule, plan->steps / 2),
                           settings + SETTINGS_OF_HEAD);
        hash_add(hash, settings, sizeof settings);
        Selection first = sampler_update(plan->sampler, 0);
        hash_add(hash, first.indexes, first.count * sizeof *first.indexes);
    }
}

static bool take_digest(const Plan *plan, Digest *digest, Error *error) {
    const Task *task = plan->blueprint.task;
    Hash hash = hash_start(HASH_SHA256);
    add_recipe(&hash, plan);
    bool ok = true;
    for (Split split = 0; ok && split < SPLIT_COUNT; split++) {
        ok = !task->setup.wanted[split] || add_data(&hash, &task->datasets[split], 0, error);
    }
    for (ProgramKind kind = 0; ok && kind < PROGRAM_COUNT; kind++) {
        ProgramSource source = {0};
        ok = !plan_needs(plan, kind) || programs_write(&plan->blueprint, kind, &source, error);
        hash_add(&hash, bytes_text(&source.text), source.text.size);
        bytes_free(&source.text);
    }
    Error later;
    return hash_finish(&hash, digest, ok ? error : &later) && ok;
}

static Program *compile_gathering(const Devices *devices, Shape shape, Listener listener,
                                  Error *error) {
    Graph *graph = graph_new(devices_count(devices), error);
    if (!graph) {
        return NULL;
    }
    graph_output(tensor_gather_replicas(graph_input(graph, shape), 0));
    ProgramSource source = {.argument_count = 1, .result_count = 1};
    Program *program = stablehlo_emit(graph, &source.text, error)
                           ? program_compile(devices, &source, listener, error)
                           : NULL;
    bytes_free(&source.text);
    graph_free(graph);
    return program;
}

/* `all` gets the digest of each device's host. */
static bool exchange(const Devices *devices, const Digest *own, Listener listener, char *all,
                     Error *error) {
    Shape shape = {DTYPE_I32, DIMS(DIGEST_WORDS)};
    Program *program = compile_gathering(devices, shape, listener, error);
    Array *argument = program ? array_replicate(devices, shape, own->hex, error) : NULL;
    Array *result = NULL;
    Launch *launch = argument ? program_start(program, &argument, &result, error) : NULL;
    shape.dims.at[0] *= devices_count(devices);
    bool ok = launch && launch_finish(launch, error) && array_read(result, 0, shape, all, error);
    array_free(result);
    array_free(argument);
    program_free(program);
    return ok;
}

bool hosts_agree(const Devices *devices, const Plan *plan, Error *error) {
    if (devices_host_count(devices) == 1) {
        return true;
    }
    size_t size = DIGEST_WORDS * sizeof(int32_t);
    size_t count = (size_t)devices_count(devices);
    char *all = calloc(count, size);
    Digest own;
    bool ok = (all || FAIL_MEMORY(error)) && take_digest(plan, &own, error) &&
              exchange(devices, &own, plan->blueprint.task->setup.listener, all, error);
    for (size_t device = 1; ok && device < count; device++) {
        ok = memcmp(all, all + device * size, size) == 0 ||
             FAIL_INPUT(error,
                        "the hosts of devices 0 and %zu differ in their flags, data or model; run "
                        "the same command on the same files on every host",
                        device);
    }
    free(all);
    return ok;
}
