#include "plan/round_shapes.h"

#include "base/sizes.h"
#include "plan/generation.h"
#include "plan/time_model.h"

enum {
    SHORTEST_ROW = 64, /* holds most sentences; less would save little beside reading the weights */
    ROWS_FACTOR = 8,
    SLOTS_FACTOR = 4,          /* of generation */
    TOKENS_PER_WIDE_TARGET = 8 /* in a row, unless an example has more */
};

/* The first of `least`, `least` x `factor` and so on that is no less than `value`. */
static size_t next_in_series(size_t least, size_t factor, size_t value) {
    while (least < value) {
        least *= factor;
    }
    return least;
}

static size_t round_length(LayoutRequest request, size_t length) {
    return next_in_series(round_up(SHORTEST_ROW, request.length_multiple), 2, length);
}

/* Every token can be a target, unless the head would then cost as much as some layers do. */
static size_t targets_of_row(const Model *model, size_t length, size_t most_targets) {
    bool is_wide = model->labels ? json_array_size(model->labels) > (size_t)model->config.hidden
                                 : model->head != HEAD_SPAN;
    return is_wide ? next_in_series(length / TOKENS_PER_WIDE_TARGET, 2, most_targets) : length;
}

static void round_evaluation(Plan *plan, LayoutRequest request) {
    Dataset all = {0};
    size_t tokens = 0;
    for (size_t i = 0; i < EVALUATION_DATASETS; i++) {
        const Dataset *dataset = plan->inputs.evaluated[i];
        for (size_t j = 0; dataset && j < dataset->count; j++) {
            tokens += dataset->length(dataset->source, j);
        }
        if (dataset) {
            all.count += dataset->count;
            all.longest = larger(all.longest, dataset->longest);
            all.most_targets = larger(all.most_targets, dataset->most_targets);
        }
    }
    Layout layout = plan->spec.evaluation;
    layout.length = round_length(request, all.longest);
    layout.target_length = layout.target_length > 0 ? round_length(request, all.most_targets) : 0;
    size_t row = layout.length + layout.target_length;
    size_t rows = divide_up(layout.packed ? divide_up(tokens, row) : all.count, layout.devices);
    /* More rows at once only when more than half of them would be filled. */
    layout.rows =
        smaller(next_in_series(1, ROWS_FACTOR, divide_up(2 * rows, ROWS_FACTOR)), request.batch);
    layout.targets =
        layout.rows * (layout.target_length > 0
                           ? layout.target_length
                           : targets_of_row(plan->spec.model, layout.length, all.most_targets));
    double time = (double)(rows * row) * (1 + (double)row / request.attention_length);
    if (time < request.program_time) {
        plan->spec.evaluation = layout;
        plan->spec.outliers.evaluation = (Layout){0};
    }
}

static void round_generation(Plan *plan, LayoutRequest request) {
    Sources usual = plan->sources[LAYOUT_USUAL];
    Sources outliers = plan->sources[LAYOUT_LONG];
    Sources all = {.count = usual.count + outliers.count,
                   .most = usual.most + outliers.most,
                   .tokens = usual.tokens + outliers.tokens,
                   .longest = larger(usual.longest, outliers.longest)};
    size_t count = next_in_series(plan->hardware.count, SLOTS_FACTOR, all.most);
    size_t length = round_length(request, all.longest);
    Plan rounded = *plan;
    size_t *max_length = &rounded.inputs.search.max_length; /* sizes the cache, but ends no text */
    *max_length = 1 + next_in_series(SHORTEST_ROW, 2, *max_length - 1);
    rounded.sources[LAYOUT_USUAL] = (Sources){count, count, count * length / 2, length};
    rounded.sources[LAYOUT_LONG] = (Sources){0};
    for (LayoutKind kind = 0; kind < LAYOUT_KINDS; kind++) {
        generation_limit(&rounded, kind, SIZE_MAX);
    }
    if (time_model_generation(plan, rounded.spec.generation, all) < request.program_time) {
        *plan = rounded;
    }
}

void round_shapes(Plan *plan) {
    LayoutRequest request = time_model_request(plan, plan->settings.evaluation_batch);
    if (plan_needs(plan, PROGRAM_EVALUATE)) {
        round_evaluation(plan, request);
    }
    if (plan_needs(plan, PROGRAM_DECODE)) {
        round_generation(plan, request);
    }
}
