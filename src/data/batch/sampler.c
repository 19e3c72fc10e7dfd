#include "data/batch/sampler.h"

#include <stdlib.h>

#include "base/random.h"
#include "base/sizes.h"

/* Balancing sees one window at a time, so its cost and memory do not grow with the data. */
enum { WINDOW_EXAMPLES = 8192, WINDOW_UPDATES_AT_LEAST = 16, BALANCING_ROUNDS = 48 };

typedef struct {
    size_t *indexes;
    size_t count;
    size_t tokens;
} Load;

struct Sampler {
    const Dataset *dataset;
    SamplerSettings settings;
    size_t updates_per_epoch;
    size_t window_updates;
    size_t window_step; /* of the first update in `indexes`; SIZE_MAX before any is drawn */
    size_t *indexes;
    Load *loads;
};

Sampler *sampler_new(const Dataset *dataset, SamplerSettings settings, Error *error) {
    size_t count = dataset->count;
    size_t updates = settings.drop_last ? count / settings.batch : divide_up(count, settings.batch);
    size_t least = larger(WINDOW_EXAMPLES / settings.batch, WINDOW_UPDATES_AT_LEAST);
    /* Windows of about one size, so that the last is not too small to balance. */
    size_t window_updates = divide_up(updates, larger(updates / least, 1));

    Sampler *sampler = calloc(1, sizeof *sampler);
    if (sampler) {
        *sampler = (Sampler){dataset, settings, updates, window_updates, SIZE_MAX, NULL, NULL};
        sampler->indexes =
            calloc(smaller(window_updates * settings.batch, count) + 1, sizeof(size_t));
        sampler->loads = calloc(window_updates + 1, sizeof(Load));
    }
    if (!sampler || !sampler->indexes || !sampler->loads) {
        (void)FAIL_MEMORY(error);
        sampler_free(sampler);
        return NULL;
    }
    return sampler;
}

void sampler_free(Sampler *sampler) {
    if (sampler) {
        free(sampler->indexes);
        free(sampler->loads);
        free(sampler);
    }
}

size_t sampler_updates_per_epoch(const Sampler *sampler) {
    return sampler->updates_per_epoch;
}

/* A total order, so that no result depends on the C library's sort. */
static int heavier_first(const void *left, const void *right) {
    const Load *a = left;
    const Load *b = right;
    if (a->tokens != b->tokens) {
        return a->tokens > b->tokens ? -1 : 1;
    }
    return a->indexes < b->indexes ? -1 : a->indexes > b->indexes;
}

/* Swaps each pair of examples, at this offset, that brings the two totals closer. */
static void swap_examples(const Dataset *dataset, Load *heavy, Load *light, size_t offset) {
    for (size_t i = 0; i < heavy->count && heavy->tokens > light->tokens + 1; i++) {
        size_t *give = &heavy->indexes[i];
        size_t *take = &light->indexes[(i + offset) % light->count];
        size_t given = dataset->length(dataset->source, *give);
        size_t taken = dataset->length(dataset->source, *take);
        if (given > taken && given - taken < heavy->tokens - light->tokens) {
            size_t index = *give;
            *give = *take;
            *take = index;
            heavy->tokens -= given - taken;
            light->tokens += given - taken;
        }
    }
}

/* Starting from the shuffle and only swapping keeps the updates as random as equal totals allow. */
static void balance(Sampler *sampler, size_t example_count, uint64_t key) {
    size_t batch = sampler->settings.batch;
    size_t count = 0;
    for (size_t first = 0; first < example_count; first += batch) {
        Selection update = {sampler->indexes + first, smaller(batch, example_count - first)};
        sampler->loads[count++] = (Load){sampler->indexes + first, update.count,
                                         dataset_token_count(sampler->dataset, update)};
    }
    for (uint64_t round = 0; round < BALANCING_ROUNDS; round++) {
        qsort(sampler->loads, count, sizeof(Load), heavier_first);
        /* A short update would otherwise collect the longest examples. */
        size_t end = count - (sampler->loads[count - 1].count < batch);
        uint64_t round_key = random_bits(key, round);
        for (size_t i = 0; i < end / 2; i++) {
            Load *light = &sampler->loads[end - 1 - random_permute(round_key, i, end / 2)];
            if (light->count == batch) {
                swap_examples(sampler->dataset, &sampler->loads[i], light,
                              (uint32_t)random_bits(round_key, i));
            }
        }
    }
}

static void draw_window(Sampler *sampler, size_t epoch, size_t first_update) {
    SamplerSettings settings = sampler->settings;
    size_t total = sampler->dataset->count;
    size_t updates = smaller(sampler->window_updates, sampler->updates_per_epoch - first_update);
    size_t first = first_update * settings.batch;
    size_t count = smaller(updates * settings.batch, total - first);
    uint64_t key = random_bits(random_bits(settings.seed, RANDOM_ORDER), epoch);
    for (size_t i = 0; i < count; i++) {
        sampler->indexes[i] =
            settings.order == ORDER_SEQUENTIAL ? first + i : random_permute(key, first + i, total);
    }
    if (settings.order == ORDER_BALANCED) {
        balance(sampler, count, random_bits(random_named(key, "balance"), first_update));
    }
}

Selection sampler_update(Sampler *sampler, size_t step) {
    size_t update = step % sampler->updates_per_epoch;
    size_t in_window = update % sampler->window_updates;
    if (sampler->window_step != step - in_window) {
        sampler->window_step = step - in_window;
        draw_window(sampler, step / sampler->updates_per_epoch, update - in_window);
    }
    size_t batch = sampler->settings.batch;
    return (Selection){sampler->indexes + in_window * batch,
                       smaller(batch, sampler->dataset->count - update * batch)};
}
