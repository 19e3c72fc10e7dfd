#include "data/batch/layout_samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

enum {
    SAMPLE_TOKENS = 1 << 19, /* from each workload, but at least SAMPLE_UPDATES_AT_LEAST updates */
    SAMPLE_UPDATES_AT_LEAST = 4,
    UNLIMITED_ROWS = 1 << 30,
};

typedef struct {
    Layout usual;
    size_t rows[LAYOUT_KINDS];
} KnownRows;

static void add_to_totals(Samples *samples, const Sample *sample) {
    size_t second = samples->two_streams ? examples_target_count(&sample->examples) : 0;
    samples->most_weight = fmax(samples->most_weight, sample->weight);
    samples->updates += sample->weight;
    samples->all.tokens +=
        sample->weight * (double)(examples_token_count(&sample->examples) - second);
    samples->all.target_tokens += sample->weight * (double)second;
}

bool samples_add(Samples *samples, Workload workload, Error *error) {
    const Dataset *dataset = workload.dataset;
    samples->two_streams = dataset->two_streams;
    samples->value_width = dataset->value_width;
    samples->most_targets = larger(samples->most_targets, dataset->most_targets);
    samples->largest_group = larger(samples->largest_group, dataset->largest_group);
    samples->all.longest = larger(samples->all.longest, dataset->longest);
    samples->all.longest_target = samples->two_streams ? samples->most_targets : 0;
    size_t tokens = dataset_token_count(dataset, sampler_update(workload.sampler, 0));
    size_t count = larger(SAMPLE_TOKENS / larger(tokens, 1), SAMPLE_UPDATES_AT_LEAST);
    count = smaller(count, workload.steps);
    samples->is_partial |= count < workload.steps;
    Sample *grown = realloc(samples->at, (samples->count + count + 1) * sizeof *grown);
    if (!grown) {
        return FAIL_MEMORY(error);
    }
    samples->at = grown;
    /* A sorted file, taken in order, must be sampled all along. */
    size_t per_epoch = sampler_updates_per_epoch(workload.sampler);
    size_t span = larger(count, smaller(per_epoch, workload.steps));
    for (size_t i = 0; i < count; i++) {
        size_t stretch = i * SAMPLE_UPDATES_AT_LEAST / count; /* few, as each draws a window */
        size_t step = i + stretch * (span - count) / (SAMPLE_UPDATES_AT_LEAST - 1);
        Sample *sample = &samples->at[samples->count++];
        *sample = (Sample){.weight = (double)workload.steps / (double)count};
        if (!dataset_draw(dataset, sampler_update(workload.sampler, step),
                          dataset_epoch_key(workload.seed, step / per_epoch), &sample->examples,
                          error)) {
            return false;
        }
        add_to_totals(samples, sample);
    }
    return true;
}

void samples_free(Samples *samples) {
    for (size_t i = 0; i < samples->count; i++) {
        examples_free(&samples->at[i].examples);
        bytes_free(&samples->at[i].known_rows);
    }
    free(samples->at);
    packings_free(samples->packings);
}

Lengths samples_held(const Samples *samples, Layout layout) {
    Lengths held = {0};
    for (const Sample *sample = samples->at; sample < samples->at + samples->count; sample++) {
        for (size_t i = 0; i < examples_count(&sample->examples); i++) {
            Example example = examples_at(&sample->examples, i);
            if (layout_holds(layout, example)) {
                size_t second = samples->two_streams ? example.target_count : 0;
                held.longest = larger(held.longest, example.length);
                held.longest_target = larger(held.longest_target, second);
                held.tokens += sample->weight * (double)example.length;
                held.target_tokens += sample->weight * (double)second;
            }
        }
    }
    return held;
}

static bool recall_rows(Sample *sample, Layout usual) {
    for (size_t i = 0; i < BYTES_COUNT(&sample->known_rows, KnownRows); i++) {
        const KnownRows *known = &BYTES_ITEMS(&sample->known_rows, KnownRows)[i];
        if (known->usual.length == usual.length && known->usual.packed == usual.packed &&
            known->usual.target_length == usual.target_length) {
            memcpy(sample->rows, known->rows, sizeof sample->rows);
            return true;
        }
    }
    return false;
}

/* Rows are filled one after the other, so one packing tells the cost of every row count. */
static Layout unlimited(Layout layout) {
    layout.devices = 1;
    layout.rows = layout.rows > 0 ? UNLIMITED_ROWS : 0;
    return layout;
}

bool samples_count_rows(Samples *samples, Layout usual, Layout long_layout, Error *error) {
    for (Sample *sample = samples->at; sample < samples->at + samples->count; sample++) {
        if (recall_rows(sample, usual)) {
            continue;
        }
        if (!packings_make(samples->packings, &sample->examples, unlimited(usual),
                           unlimited(long_layout), error)) {
            return false;
        }
        KnownRows found = {.usual = usual};
        for (LayoutKind kind = 0; kind < LAYOUT_KINDS; kind++) {
            found.rows[kind] = sample->rows[kind] = samples->packings[kind].rows_used;
        }
        BYTES_PUSH(&sample->known_rows, KnownRows, found);
    }
    return true;
}
