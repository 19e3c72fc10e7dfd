#include "plan/generation.h"

#include <math.h>

#include "base/sizes.h"
#include "plan/time_model.h"

enum {
    CACHE_BYTES = 1 << 30, /* on a device, unless the user sets the batch */
    /* Calls of the encode program that fill all cache slots. Fewer would leave more of them idle.
     */
    ENCODINGS_TO_FILL = 4,
    PROGRAMS_OF_A_LAYOUT = 2,
};

/* `layout` has one cache slot. */
static size_t count_cache_slots(const Plan *plan, GenerationLayout layout) {
    if (plan->settings.is_evaluation_batch_given) {
        return plan->settings.evaluation_batch;
    }
    ProgramSpec spec = plan->spec;
    spec.generation = layout;
    size_t slot_bytes =
        (size_t)(state_bytes(&spec, STATE_SOURCES) + state_bytes(&spec, STATE_PAST));
    return smaller(divide_up(time_model_beams(plan), plan->inputs.search.beams),
                   larger(CACHE_BYTES / slot_bytes, 1));
}

static size_t round_length(const Plan *plan, size_t length) {
    return round_up(length, time_model_request(plan, 1).length_multiple);
}

static GenerationLayout make_layout(const Plan *plan, Sources sources, size_t cache_slots) {
    if (sources.count == 0) {
        return (GenerationLayout){0};
    }
    SearchSettings search = plan->inputs.search;
    GenerationLayout layout = {
        .devices = plan->hardware.count,
        .length = round_length(plan, sources.longest),
        .processors = processors_of(&search, (size_t)plan->spec.model->config.vocabulary)};
    size_t longest_text =
        smaller(search.max_length - 1, search.positions ? search.positions : SIZE_MAX);
    layout.cache =
        (CacheSize){1, (int64_t)search.beams, (int64_t)layout.length, (int64_t)longest_text};
    cache_slots = smaller(larger(cache_slots, 1), smaller(count_cache_slots(plan, layout),
                                                          divide_up(sources.most, layout.devices)));
    layout.cache.slots = (int64_t)cache_slots;
    layout.rows =
        divide_up(sources.tokens * cache_slots, sources.count * ENCODINGS_TO_FILL * layout.length);
    return layout;
}

void generation_limit(Plan *plan, LayoutKind kind, size_t cache_slots) {
    *(kind == LAYOUT_LONG ? &plan->spec.outliers.generation : &plan->spec.generation) =
        make_layout(plan, plan->sources[kind], cache_slots);
}

/* Appends the length of each search's source, as a size_t. */
static bool list_lengths(const Dataset *dataset, size_t searches, Bytes *lengths, Error *error) {
    Examples drawn = {0};
    bool ok = true;
    for (size_t i = 0; ok && dataset && i < dataset->count; i++) {
        ok = dataset_draw(dataset, (Selection){&i, 1}, 0, &drawn, error);
        for (size_t j = 0; ok && j < searches; j++) {
            BYTES_PUSH(lengths, size_t, dataset_source_length(dataset, examples_at(&drawn, 0)));
        }
    }
    examples_free(&drawn);
    return ok && (!lengths->failed || FAIL_MEMORY(error));
}

typedef struct {
    Sources of[LAYOUT_KINDS];
} Division;

static Division divide(const Bytes lengths[EVALUATION_DATASETS], size_t threshold) {
    Division division = {0};
    for (size_t dataset = 0; dataset < EVALUATION_DATASETS; dataset++) {
        size_t counts[LAYOUT_KINDS] = {0};
        for (size_t i = 0; i < BYTES_COUNT(&lengths[dataset], size_t); i++) {
            size_t length = BYTES_ITEMS(&lengths[dataset], size_t)[i];
            LayoutKind kind = length > threshold ? LAYOUT_LONG : LAYOUT_USUAL;
            Sources *sources = &division.of[kind];
            sources->count++;
            sources->most = larger(sources->most, ++counts[kind]);
            sources->tokens += length;
            sources->longest = larger(sources->longest, length);
        }
    }
    return division;
}

static double time_of(const Plan *plan, Division division) {
    double time = 0;
    for (LayoutKind kind = 0; kind < LAYOUT_KINDS && division.of[kind].count > 0; kind++) {
        Sources sources = division.of[kind];
        time += (double)plan_count_evaluations(plan) *
                time_model_generation(plan, make_layout(plan, sources, SIZE_MAX), sources);
    }
    bool has_long = division.of[LAYOUT_LONG].count > 0;
    return time + has_long * PROGRAMS_OF_A_LAYOUT * time_model_request(plan, 1).long_shape_time;
}

/* As in training, each threshold is half the longest source that the one before kept. */
static Division choose_division(const Plan *plan, const Bytes lengths[EVALUATION_DATASETS]) {
    Division best = divide(lengths, SIZE_MAX);
    size_t asked = plan->settings.outlier_length;
    if (asked != OUTLIERS_BY_TIME) {
        Division given = divide(lengths, round_length(plan, asked));
        return given.of[LAYOUT_USUAL].count > 0 ? given : best;
    }
    double best_time = SECOND_SHAPE_SHARE * time_of(plan, best);
    for (Division tried = best; tried.of[LAYOUT_USUAL].longest > round_length(plan, 1);) {
        tried = divide(lengths, round_length(plan, tried.of[LAYOUT_USUAL].longest / 2));
        double time = tried.of[LAYOUT_USUAL].count > 0 ? time_of(plan, tried) : INFINITY;
        if (time < best_time) {
            best = tried;
            best_time = time;
        }
    }
    return best;
}

bool generation_choose(Plan *plan, Error *error) {
    Bytes lengths[EVALUATION_DATASETS] = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < EVALUATION_DATASETS; i++) {
        ok = list_lengths(plan->inputs.generated[i], searches_per_example(&plan->inputs.search),
                          &lengths[i], error);
    }
    Division division = ok ? choose_division(plan, lengths) : (Division){0};
    for (LayoutKind kind = 0; kind < LAYOUT_KINDS; kind++) {
        plan->sources[kind] = division.of[kind];
        generation_limit(plan, kind, SIZE_MAX);
    }
    for (size_t i = 0; i < EVALUATION_DATASETS; i++) {
        bytes_free(&lengths[i]);
    }
    return ok;
}
