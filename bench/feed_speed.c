/* feed_speed cpu|tpu DEVICES TASK FLAGS...
 *
 * Prints, as JSON, how many real tokens a second one core can prepare for the run that
 * `packtrain TASK FLAGS` would be on those devices: sampling, drawing examples with their masks,
 * packing, and filling the batch arrays. Also the planned occupancy, if the step fits in memory as
 * it is. Needs neither the devices nor their plugin. */
#include <stdlib.h>
#include <time.h>

#include "data/batch/batch.h"
#include "run/prepare.h"
#include "run/settings.h"

enum { FIRST_FLAG = 4, MOST_DEVICES = 4096 };

static const double LEAST_SECONDS = 0.5;

static double core_seconds(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}

static bool fill(const Packing *packing, size_t micro_step, uint64_t key, Error *error) {
    Layout layout = packing->layout;
    int32_t *integers = calloc(layout.devices, batch_offset(layout, BATCH_END) * sizeof *integers);
    float *floats = calloc(layout.devices, batch_float_count(layout) * sizeof *floats);
    bool ok = (integers && floats) || FAIL_MEMORY(error);
    if (ok) {
        batch_fill((BatchRequest){packing, micro_step, key, .uncounted_token = -1}, integers,
                   floats);
    }
    free(integers);
    free(floats);
    return ok;
}

static bool feed(const Plan *plan, size_t step, Examples *update, Packing *packings, Error *error) {
    uint64_t key =
        dataset_epoch_key(plan->settings.seed, step / sampler_updates_per_epoch(plan->sampler));
    bool ok =
        dataset_draw(plan->inputs.training, sampler_update(plan->sampler, step), key, update,
                     error) &&
        packings_make(packings, update, plan->spec.training, plan->spec.outliers.training, error);
    for (LayoutKind kind = 0; kind < LAYOUT_KINDS; kind++) {
        for (size_t i = 0; ok && i < packings[kind].micro_steps; i++) {
            ok = fill(&packings[kind], i, key, error);
        }
    }
    return ok;
}

/* Whole epochs, so that the sampler's work is counted in its true proportion. */
static bool measure(const Plan *plan, Error *error) {
    Examples update = {0};
    Packing packings[LAYOUT_KINDS] = {0};
    size_t per_epoch = sampler_updates_per_epoch(plan->sampler);
    double tokens = 0;
    double start = core_seconds();
    bool ok = true;
    for (size_t step = 0; ok && (step % per_epoch > 0 || core_seconds() - start < LEAST_SECONDS);
         step++) {
        ok = feed(plan, step, &update, packings, error);
        tokens += (double)examples_token_count(&update);
    }
    if (ok) {
        printf("{\"tokens_per_second\": %.0f, \"global_batch\": %zu, \"occupancy\": %.4f}\n",
               tokens / (core_seconds() - start), plan->global_batch, plan->choice.occupancy);
    }
    packings_free(packings);
    examples_free(&update);
    return ok;
}

static bool read_hardware(int argc, char **argv, Hardware *hardware, Error *error) {
    long count = argc > FIRST_FLAG ? strtol(argv[2], NULL, 10) : 0;
    if (count < 1 || count > MOST_DEVICES || platform_named(argv[1]) == PLATFORM_COUNT) {
        return FAIL_INPUT(error, "usage: feed_speed cpu|tpu DEVICES TASK FLAGS...");
    }
    *hardware = (Hardware){.platform = platform_named(argv[1]), .count = (size_t)count};
    return true;
}

static bool prepare(Preparation *ready, Options *options, int argc, char **argv, Error *error) {
    Hardware hardware = {0};
    const TaskKind *kind = read_hardware(argc, argv, &hardware, error)
                               ? task_named(argv[3], &options->script, error)
                               : NULL;
    return kind &&
           options_parse(options, argc - FIRST_FLAG, (const char *const *)argv + FIRST_FLAG,
                         error) &&
           options_check(options, kind->name, ready->setup.listener, error) &&
           preparation_check(ready, kind, error) && preparation_load(ready, kind, error) &&
           plan_make(&ready->plan, settings_for_plan(options), settings_plan_inputs(ready->task),
                     hardware, error) &&
           (ready->plan.sampler || FAIL_INPUT(error, "there is no training; give --train_file"));
}

int main(int argc, char **argv) {
    Error error = {0};
    Options *options = options_new();
    Preparation ready = {.setup.options = options};
    bool ok = (options || FAIL_MEMORY(&error)) && prepare(&ready, options, argc, argv, &error) &&
              measure(&ready.plan, &error);
    if (!ok) {
        fprintf(stderr, "%s\n", error.message);
    }
    preparation_close(&ready);
    options_free(options);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
