#include "data/batch/layout.h"

#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"

enum {
    SAMPLE_TOKENS = 1 << 19, /* from each workload, but at least SAMPLE_UPDATES_AT_LEAST updates */
    SAMPLE_UPDATES_AT_LEAST = 4,
    LONG_ROW = 512,       /* rows are tried up to this length, or twice the longest example */
    FINE_LENGTHS = 20,    /* tried before the distance between lengths grows */
    TARGET_MULTIPLE = 16, /* so that other seeds tend to reuse the compiled programs */
    UNLIMITED_ROWS = 1 << 30,
};

typedef struct {
    size_t length, target_length, rows;
} KnownRows;

typedef struct {
    Examples examples;
    double weight;    /* the updates that it stands for */
    size_t rows;      /* that it needs at the length being tried */
    Bytes known_rows; /* KnownRows */
} Sample;

typedef struct LayoutChooser {
    LayoutRequest request;
    Bytes samples;
    bool complete; /* every update is among the samples */
    size_t longest;
    size_t most_targets;
    size_t value_width;
    bool two_streams;
    double tokens;        /* of all workloads, in the first stream */
    double target_tokens; /* in the second */
    size_t most_examples; /* in one update */
    Packing packing;
    size_t slot_limit;
    Layout best;
    double best_time;
} Chooser;

static bool take_samples(Chooser *chooser, Workload workload, Error *error) {
    chooser->longest = larger(chooser->longest, workload.dataset->longest);
    chooser->most_targets = larger(chooser->most_targets, workload.dataset->most_targets);
    chooser->two_streams = workload.dataset->two_streams;
    size_t tokens = dataset_token_count(workload.dataset, sampler_update(workload.sampler, 0));
    size_t count = larger(SAMPLE_TOKENS / larger(tokens, 1), SAMPLE_UPDATES_AT_LEAST);
    count = smaller(count, workload.steps);
    chooser->complete &= count == workload.steps;
    /* A sorted file, taken in order, must be sampled all along. */
    size_t per_epoch = sampler_updates_per_epoch(workload.sampler);
    size_t span = larger(count, smaller(per_epoch, workload.steps));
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
        size_t second = chooser->two_streams ? examples_target_count(&sample.examples) : 0;
        chooser->tokens +=
            sample.weight * (double)(examples_token_count(&sample.examples) - second);
        chooser->target_tokens += sample.weight * (double)second;
    }
    return true;
}

/* Of so many tokens of each stream, in the layout's rows. A decoder attends to both. */
static double slots_time(LayoutRequest request, Layout layout, double tokens, double targets) {
    double attention = (double)layout.length / request.attention_length;
    double own_attention = (double)layout.target_length / request.attention_length;
    return tokens * (1 + attention) + targets * (request.target_time + attention + own_attention);
}

static double estimate_time(const Chooser *chooser, Layout layout) {
    LayoutRequest request = chooser->request;
    double step_time =
        request.micro_step_time + slots_time(request, layout, (double)(layout.rows * layout.length),
                                             (double)(layout.rows * layout.target_length));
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

/* The limits of a request do not change the answer, so it is kept for the next. */
static bool count_rows(Chooser *chooser, Sample *sample, Layout layout, Error *error) {
    for (size_t i = 0; i < BYTES_COUNT(&sample->known_rows, KnownRows); i++) {
        KnownRows known = BYTES_ITEMS(&sample->known_rows, KnownRows)[i];
        if (known.length == layout.length && known.target_length == layout.target_length) {
            sample->rows = known.rows;
            return true;
        }
    }
    if (!packing_make(&chooser->packing, &sample->examples, layout, error)) {
        return false;
    }
    sample->rows = chooser->packing.rows_used;
    KnownRows found = {layout.length, layout.target_length, sample->rows};
    BYTES_PUSH(&sample->known_rows, KnownRows, found);
    return true;
}

/* Rows are filled one after the other, so one packing tells the cost of every row count. */
static bool try_lengths(Chooser *chooser, Layout layout, Error *error) {
    Sample *samples = BYTES_ITEMS(&chooser->samples, Sample);
    size_t most_rows = 0;
    for (size_t i = 0; i < BYTES_COUNT(&chooser->samples, Sample); i++) {
        if (!count_rows(chooser, &samples[i], layout, error)) {
            return false;
        }
        most_rows = larger(most_rows, samples[i].rows);
    }
    layout.devices = chooser->request.devices;
    for (layout.rows = 1; layout.rows <= divide_up(most_rows, layout.devices) &&
                          layout_slots(layout) <= chooser->slot_limit;
         layout.rows++) {
        double time = estimate_time(chooser, layout);
        if (time < chooser->best_time) {
            chooser->best = layout;
            chooser->best_time = time;
        }
    }
    return true;
}

/* The target rows are tried around the length at which both streams fill up together. */
static bool try_target_lengths(Chooser *chooser, Layout layout, Error *error) {
    size_t multiple = chooser->request.length_multiple;
    size_t shortest = layout.target_length;
    double even = (double)layout.length * chooser->target_tokens / chooser->tokens;
    size_t middle = smaller(round_up((size_t)even, multiple), larger(LONG_ROW, 2 * shortest));
    size_t first = middle > shortest ? middle - multiple : shortest;
    bool ok = true;
    for (layout.target_length = first; ok && layout.target_length <= first + 2 * multiple;
         layout.target_length += multiple) {
        ok = try_lengths(chooser, layout, error);
    }
    return ok;
}

static bool choose_rows(Chooser *chooser, Error *error) {
    LayoutRequest request = chooser->request;
    size_t shortest = round_up(chooser->longest, request.length_multiple);
    size_t shortest_target =
        chooser->two_streams ? round_up(chooser->most_targets, request.length_multiple) : 0;
    chooser->best = (Layout){request.devices, request.batch, shortest, SIZE_MAX, request.packed, 0,
                             shortest_target};
    size_t row = shortest + shortest_target;
    size_t cap = request.slots_cap > 0 ? larger(request.slots_cap, row) : SIZE_MAX;
    chooser->best.rows = smaller(request.batch, cap / row);
    if (!request.packed) {
        chooser->best.rows =
            smaller(divide_up(chooser->most_examples, request.devices), chooser->best.rows);
        return true;
    }
    chooser->slot_limit = smaller(larger(request.batch * row, request.slots_allowed), cap);
    chooser->best_time = INFINITY;
    size_t longest = smaller(larger(LONG_ROW, 2 * shortest), chooser->slot_limit);
    size_t stride = request.length_multiple;
    Layout layout = {1, UNLIMITED_ROWS, shortest, SIZE_MAX, true, 0, shortest_target};
    for (size_t tried = 1; layout.length <= longest; layout.length += stride, tried++) {
        if (slots_time(request, layout, chooser->tokens, chooser->target_tokens) >
            chooser->best_time * (double)request.devices) {
            break; /* even without any padding, rows this long would lose */
        }
        if (!(chooser->two_streams ? try_target_lengths : try_lengths)(chooser, layout, error)) {
            return false;
        }
        stride *= tried % FINE_LENGTHS == 0 ? 4 : 1; /* long rows seldom win */
    }
    return true;
}

static bool choose_targets(Chooser *chooser, LayoutChoice *choice, Error *error) {
    Sample *samples = BYTES_ITEMS(&chooser->samples, Sample);
    size_t count = BYTES_COUNT(&chooser->samples, Sample);
    size_t most = 1;
    size_t singles = 0;
    size_t micro_steps = 0;
    size_t tokens = 0;
    for (size_t i = 0; i < count; i++) {
        if (!packing_make(&chooser->packing, &samples[i].examples, choice->layout, error)) {
            return false;
        }
        most = larger(most, chooser->packing.most_targets);
        singles += chooser->packing.micro_steps == 1;
        micro_steps += chooser->packing.micro_steps;
        tokens += examples_token_count(&samples[i].examples);
        samples[i].rows = chooser->packing.rows_used;
    }
    most += chooser->complete ? 0 : most / 16; /* for the updates that were not sampled */
    most = round_up(larger(most, chooser->most_targets), TARGET_MULTIPLE);
    Layout *layout = &choice->layout;
    layout->targets = chooser->two_streams ? layout->rows * layout->target_length
                                           : smaller(most, layout_slots(*layout));
    choice->saw_all = chooser->complete;
    choice->single_share = (double)singles / (double)larger(count, 1);
    choice->micro_steps = (double)micro_steps / (double)larger(count, 1);
    choice->occupancy =
        (double)tokens / (double)larger(micro_steps * layout->devices * layout_slots(*layout), 1);
    choice->time = estimate_time(chooser, *layout);
    return true;
}

LayoutChooser *layout_chooser_new(const Workload *workloads, size_t count, Error *error) {
    Chooser *chooser = calloc(1, sizeof *chooser);
    if (!chooser) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    chooser->complete = true;
    chooser->value_width = workloads[0].dataset->value_width;
    for (size_t i = 0; i < count; i++) {
        if (!take_samples(chooser, workloads[i], error)) {
            layout_chooser_free(chooser);
            return NULL;
        }
    }
    return chooser;
}

bool layout_chooser_run(LayoutChooser *chooser, LayoutRequest request, LayoutChoice *choice,
                        Error *error) {
    chooser->request = request;
    bool ok = choose_rows(chooser, error);
    choice->layout = chooser->best;
    ok = ok && choose_targets(chooser, choice, error);
    choice->layout.value_width = chooser->value_width;
    return ok;
}

void layout_chooser_free(LayoutChooser *chooser) {
    if (!chooser) {
        return;
    }
    for (size_t i = 0; i < BYTES_COUNT(&chooser->samples, Sample); i++) {
        examples_free(&BYTES_ITEMS(&chooser->samples, Sample)[i].examples);
        bytes_free(&BYTES_ITEMS(&chooser->samples, Sample)[i].known_rows);
    }
    bytes_free(&chooser->samples);
    packing_free(&chooser->packing);
    free(chooser);
}

bool layout_choose(const Workload *workloads, size_t count, LayoutRequest request,
                   LayoutChoice *choice, Error *error) {
    LayoutChooser *chooser = layout_chooser_new(workloads, count, error);
    bool ok = chooser && layout_chooser_run(chooser, request, choice, error);
    layout_chooser_free(chooser);
    return ok;
}
