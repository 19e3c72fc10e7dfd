#include "data/layout.h"

#include <math.h>

enum {
    SAMPLE_TOKENS = 1 << 19, /* from each workload, but at least SAMPLE_UPDATES_AT_LEAST updates */
    SAMPLE_UPDATES_AT_LEAST = 4,
    LONG_ROW = 512,       /* rows are tried up to this length, or twice the longest example */
    FINE_LENGTHS = 20,    /* tried before the distance between lengths grows */
    TARGET_MULTIPLE = 16, /* so that other seeds tend to reuse the compiled programs */
    UNLIMITED_ROWS = 1 << 30,
};

typedef struct {
    Examples examples;
    double weight; /* the updates that it stands for */
    size_t rows;   /* that it needs at the length being tried */
} Sample;

typedef struct {
    LayoutRequest request;
    Bytes samples;
    bool complete; /* every update is among the samples */
    size_t longest;
    size_t most_targets;
    double tokens;        /* of all workloads */
    size_t most_examples; /* in one update */
    Packing packing;
} Chooser;

static size_t divide_up(size_t value, size_t by) {
    return (value + by - 1) / by;
}

static size_t round_up(size_t value, size_t multiple) {
    return divide_up(value, multiple) * multiple;
}

static size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

static bool take_samples(Chooser *chooser, Workload workload, Error *error) {
    chooser->longest = larger(chooser->longest, workload.dataset->longest);
    chooser->most_targets = larger(chooser->most_targets, workload.dataset->most_targets);
    size_t tokens = dataset_token_count(workload.dataset, sampler_update(workload.sampler, 0));
    size_t count = larger(SAMPLE_TOKENS / larger(tokens, 1), SAMPLE_UPDATES_AT_LEAST);
    count = count < workload.steps ? count : workload.steps;
    chooser->complete &= count == workload.steps;
    /* A sorted file, taken in order, must be sampled all along. */
    size_t per_epoch = sampler_updates_per_epoch(workload.sampler);
    size_t span = larger(count, per_epoch < workload.steps ? per_epoch : workload.steps);
    for (size_t i = 0; i < count; i++) {
        size_t stretch = i * SAMPLE_UPDATES_AT_LEAST / count; /* few, as each draws a window */
        size_t step = i + stretch * (span - count) / (SAMPLE_UPDATES_AT_LEAST - 1);
        Sample sample = {.weight = (double)workload.steps / (double)count};
        bool ok = dataset_draw(workload.dataset, sampler_update(workload.sampler, step),
                               dataset_epoch_key(workload.seed, step / per_epoch), &sample.examples,
                               error);
        if (ok) {
            BYTES_PUSH(&chooser->samples, Sample, sample);
            ok = !chooser->samples.failed || FAIL_MEMORY(error);
        }
        if (!ok) {
            examples_free(&sample.examples);
            return false;
        }
        chooser->most_examples = larger(chooser->most_examples, examples_count(&sample.examples));
        chooser->tokens += sample.weight * (double)examples_token_count(&sample.examples);
    }
    return true;
}

static double slot_time(LayoutRequest request, size_t length) {
    return 1 + (double)length / request.attention_length;
}

static double estimate_time(const Chooser *chooser, Layout layout) {
    LayoutRequest request = chooser->request;

    double step_time = (double)(layout.rows * layout.length) * slot_time(request, layout.length) +
                       request.micro_step_time;
    const Sample *samples = BYTES_ITEMS(&chooser->samples, Sample);
    double time = 0;
    bool splits = false;
    for (size_t i = 0; i < BYTES_COUNT(&chooser->samples, Sample); i++) {
        size_t steps = divide_up(samples[i].rows, layout.rows * layout.devices);
        time += samples[i].weight * ((double)steps * step_time + (steps > 1) * request.split_time);
        splits |= steps > 1;
    }
    return time + splits * request.program_time;
}

/* Rows are filled one after the other, so one packing tells the cost of every row count. */
static bool try_length(Chooser *chooser, size_t length, size_t slot_limit, Layout *best,
                       double *best_time, Error *error) {
    Layout layout = {1, UNLIMITED_ROWS, length, SIZE_MAX, true, 0};
    Sample *samples = BYTES_ITEMS(&chooser->samples, Sample);
    size_t most_rows = 0;
    for (size_t i = 0; i < BYTES_COUNT(&chooser->samples, Sample); i++) {
        if (!packing_make(&chooser->packing, &samples[i].examples, layout, error)) {
            return false;
        }
        samples[i].rows = chooser->packing.rows_used;
        most_rows = larger(most_rows, samples[i].rows);
    }
    layout.devices = chooser->request.devices;
    for (layout.rows = 1;
         layout.rows <= divide_up(most_rows, layout.devices) && layout.rows * length <= slot_limit;
         layout.rows++) {
        double time = estimate_time(chooser, layout);
        if (time < *best_time) {
            *best = layout;
            *best_time = time;
        }
    }
    return true;
}

static bool choose_rows(Chooser *chooser, Layout *best, Error *error) {
    LayoutRequest request = chooser->request;
    size_t shortest = round_up(chooser->longest, request.length_multiple);
    *best = (Layout){request.devices, request.batch, shortest, SIZE_MAX, request.packed, 0};
    if (!request.packed) {
        size_t needed = divide_up(chooser->most_examples, request.devices);
        best->rows = needed < request.batch ? needed : request.batch;
        return true;
    }
    size_t slot_limit = larger(request.batch * shortest, request.slots_allowed);
    size_t longest = larger(LONG_ROW, 2 * shortest);
    double best_time = INFINITY;
    size_t stride = request.length_multiple;
    for (size_t length = shortest, tried = 1; length <= longest && length <= slot_limit;
         length += stride, tried++) {
        if (chooser->tokens / (double)request.devices * slot_time(request, length) > best_time) {
            break; /* even without any padding, rows this long would lose */
        }
        if (!try_length(chooser, length, slot_limit, best, &best_time, error)) {
            return false;
        }
        stride *= tried % FINE_LENGTHS == 0 ? 4 : 1; /* long rows seldom win */
    }
    return true;
}

static bool choose_targets(Chooser *chooser, LayoutChoice *choice, Error *error) {
    const Sample *samples = BYTES_ITEMS(&chooser->samples, Sample);
    size_t count = BYTES_COUNT(&chooser->samples, Sample);
    size_t most = 1;
    size_t singles = 0;
    for (size_t i = 0; i < count; i++) {
        if (!packing_make(&chooser->packing, &samples[i].examples, choice->layout, error)) {
            return false;
        }
        most = larger(most, chooser->packing.most_targets);
        singles += chooser->packing.micro_steps == 1;
    }
    most += chooser->complete ? 0 : most / 16; /* for the updates that were not sampled */
    most = round_up(larger(most, chooser->most_targets), TARGET_MULTIPLE);
    size_t slots = choice->layout.rows * choice->layout.length;
    choice->layout.targets = most < slots ? most : slots;
    choice->saw_all = chooser->complete;
    choice->single_share = (double)singles / (double)larger(count, 1);
    return true;
}

bool layout_choose(const Workload *workloads, size_t count, LayoutRequest request,
                   LayoutChoice *choice, Error *error) {
    Chooser chooser = {.request = request, .complete = true};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = take_samples(&chooser, workloads[i], error);
    }
    ok = ok && choose_rows(&chooser, &choice->layout, error) &&
         choose_targets(&chooser, choice, error);
    choice->layout.value_width = workloads[0].dataset->value_width;
    for (size_t i = 0; i < BYTES_COUNT(&chooser.samples, Sample); i++) {
        examples_free(&BYTES_ITEMS(&chooser.samples, Sample)[i].examples);
    }
    bytes_free(&chooser.samples);
    packing_free(&chooser.packing);
    return ok;
}
