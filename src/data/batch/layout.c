#include "data/batch/layout.h"

#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"

enum {
    LONG_ROW = 512,       /* rows are tried up to this length, or twice the longest example */
    FINE_LENGTHS = 20,    /* tried before the distance between lengths grows */
    TARGET_MULTIPLE = 16, /* so that other seeds tend to reuse the compiled programs */
    TAIL_POWER = 4,       /* examples twice as long are taken to be 2^4 times as rare */
};

typedef struct LayoutChooser {
    LayoutRequest request;
    Samples samples;
    Layout whole;      /* the shortest row that holds any example */
    bool leaves_some;  /* the usual layouts being tried must leave examples to a long one */
    size_t slot_limit; /* for those layouts */
    Layout best, best_long;
    double best_time;
} Chooser;

/* One row, as short as the hardware likes it. */
static Layout row_for(const Chooser *chooser, size_t length, size_t target_length) {
    LayoutRequest request = chooser->request;
    return (Layout){.devices = request.devices,
                    .rows = 1,
                    .length = round_up(length, request.length_multiple),
                    .targets = SIZE_MAX,
                    .packed = request.packed,
                    .value_width = chooser->samples.value_width,
                    .target_length = round_up(target_length, request.length_multiple)};
}

static bool holds_all(const Chooser *chooser, Layout layout) {
    return layout.length >= chooser->whole.length &&
           layout.target_length >= chooser->whole.target_length;
}

/* For layouts whose rows are no shorter than `row`. */
static size_t limit_slots(const Chooser *chooser, Layout row) {
    LayoutRequest request = chooser->request;
    size_t allowed = request.batch * layout_slots(chooser->whole);
    size_t cap = request.slots_cap > 0 ? larger(request.slots_cap, layout_slots(row)) : SIZE_MAX;
    return smaller(request.packed ? larger(allowed, request.slots_allowed) : allowed, cap);
}

/* Of so many tokens of each stream, in the layout's rows. A decoder attends to both. */
static double slots_time(LayoutRequest request, Layout layout, double tokens, double targets) {
    double attention = (double)layout.length / request.attention_length;
    double own_attention = (double)layout.target_length / request.attention_length;
    return tokens * (1 + attention) + targets * (request.target_time + attention + own_attention);
}

static double step_time(LayoutRequest request, Layout layout) {
    return request.micro_step_time + slots_time(request, layout,
                                                (double)(layout.rows * layout.length),
                                                (double)(layout.rows * layout.target_length));
}

static size_t count_steps(const Sample *sample, LayoutKind kind, Layout layout) {
    return layout.rows > 0 ? divide_up(sample->rows[kind], layout.rows * layout.devices) : 0;
}

static bool is_split(const Sample *sample, Layout usual) {
    return sample->rows[LAYOUT_LONG] > 0 || count_steps(sample, LAYOUT_USUAL, usual) > 1;
}

static double layout_time(const Chooser *chooser, LayoutKind kind, Layout layout) {
    double steps = 0;
    for (size_t i = 0; i < chooser->samples.count; i++) {
        const Sample *sample = &chooser->samples.at[i];
        steps += sample->weight * (double)count_steps(sample, kind, layout) *
                 (1 + is_split(sample, layout) * chooser->request.split_share);
    }
    return steps * step_time(chooser->request, layout);
}

/* Of the usual layout's micro-steps, and of all else but the long layout's. */
static double usual_time(const Chooser *chooser, Layout layout, bool has_long) {
    LayoutRequest request = chooser->request;
    double splits = 0;
    for (size_t i = 0; i < chooser->samples.count; i++) {
        const Sample *sample = &chooser->samples.at[i];
        if (is_split(sample, layout)) {
            splits += sample->weight;
        }
    }
    return layout_time(chooser, LAYOUT_USUAL, layout) + splits * request.split_time +
           (splits > 0 || has_long) * request.program_time + has_long * request.long_shape_time;
}

/* Each further sample of this size would have about one example beyond this one's longest. The
 * closer the usual rows are to that length, the more of those take a long micro-step. */
static double count_unsampled_outliers(const Chooser *chooser, Layout layout, Lengths held) {
    double nearness = 0;
    if (layout.length < chooser->whole.length) {
        nearness = (double)held.longest / (double)layout.length;
    }
    if (layout.target_length < chooser->whole.target_length) {
        nearness = fmax(nearness, (double)held.longest_target / (double)layout.target_length);
    }
    return (chooser->samples.most_weight - 1) * pow(nearness, TAIL_POWER);
}

/* Of two shapes, if neither had any padding. It spares most candidates their packing. */
static double least_time(const Chooser *chooser, Layout layout, Lengths held) {
    LayoutRequest request = chooser->request;
    Lengths all = chooser->samples.all;
    double slots = slots_time(request, layout, held.tokens, held.target_tokens) +
                   slots_time(request, chooser->whole, all.tokens - held.tokens,
                              all.target_tokens - held.target_tokens);
    return slots / (double)request.devices + chooser->samples.updates * request.micro_step_time +
           request.program_time + request.long_shape_time;
}

/* That any sample needs on a device. */
static size_t most_rows(const Chooser *chooser, LayoutKind kind) {
    size_t most = 1;
    for (size_t i = 0; i < chooser->samples.count; i++) {
        most = larger(most, chooser->samples.at[i].rows[kind]);
    }
    return divide_up(most, chooser->request.devices);
}

static Layout choose_long_rows(const Chooser *chooser) {
    size_t most = smaller(most_rows(chooser, LAYOUT_LONG),
                          limit_slots(chooser, chooser->whole) / layout_slots(chooser->whole));
    Layout best = chooser->whole;
    for (Layout layout = best; layout.rows <= most; layout.rows++) {
        if (layout_time(chooser, LAYOUT_LONG, layout) < layout_time(chooser, LAYOUT_LONG, best)) {
            best = layout;
        }
    }
    return best;
}

/* Tries each number of rows like `row`. Without packing there is one: the user's batch. */
static void try_row_counts(Chooser *chooser, Layout row, Layout long_layout, double long_time) {
    size_t most =
        smaller(most_rows(chooser, LAYOUT_USUAL), chooser->slot_limit / layout_slots(row));
    Layout layout = row;
    if (!layout.packed) {
        layout.rows = most = smaller(most, chooser->request.batch);
    }
    for (; layout.rows <= most; layout.rows++) {
        double time = usual_time(chooser, layout, long_layout.rows > 0) + long_time;
        if (time < chooser->best_time) {
            chooser->best = layout;
            chooser->best_long = long_layout;
            chooser->best_time = time;
        }
    }
}

static bool try_row(Chooser *chooser, Layout row, Error *error) {
    Samples *samples = &chooser->samples;
    if (!chooser->leaves_some) {
        if (!samples_count_rows(samples, row, (Layout){0}, error)) {
            return false;
        }
        try_row_counts(chooser, row, (Layout){0}, 0);
        return true;
    }
    if (holds_all(chooser, row) || least_time(chooser, row, samples->all) >= chooser->best_time) {
        return true;
    }
    Lengths held = samples_held(samples, row);
    if (least_time(chooser, row, held) >= chooser->best_time) {
        return true;
    }
    if (!samples_count_rows(samples, row, chooser->whole, error)) {
        return false;
    }
    Layout long_layout = choose_long_rows(chooser);
    try_row_counts(chooser, row, long_layout,
                   layout_time(chooser, LAYOUT_LONG, long_layout) +
                       count_unsampled_outliers(chooser, row, held) *
                           step_time(chooser->request, long_layout));
    return true;
}

/* The target rows are tried around the length at which both streams fill up together. */
static bool try_target_lengths(Chooser *chooser, Layout row, Lengths held, Error *error) {
    size_t multiple = chooser->request.length_multiple;
    size_t shortest = row.target_length;
    double even = (double)row.length * held.target_tokens / fmax(held.tokens, 1);
    size_t middle = smaller(round_up((size_t)even, multiple), larger(LONG_ROW, 2 * shortest));
    size_t first = middle > shortest ? middle - multiple : shortest;
    bool ok = true;
    for (row.target_length = first; ok && row.target_length <= first + 2 * multiple;
         row.target_length += multiple) {
        ok = try_row(chooser, row, error);
    }
    return ok;
}

/* Tries usual layouts that hold at least these examples. */
static bool try_lengths(Chooser *chooser, Lengths held, Error *error) {
    LayoutRequest request = chooser->request;
    Lengths all = chooser->samples.all;
    Layout row = row_for(chooser, held.longest, held.longest_target);
    chooser->slot_limit = limit_slots(chooser, row);
    if (!request.packed) {
        return try_row(chooser, row, error);
    }
    size_t longest = smaller(larger(LONG_ROW, 2 * row.length), chooser->slot_limit);
    size_t stride = request.length_multiple;
    for (size_t tried = 1; row.length <= longest; row.length += stride, tried++) {
        if (slots_time(request, row, all.tokens, all.target_tokens) >
            chooser->best_time * (double)request.devices) {
            break; /* even without any padding, rows this long would lose */
        }
        if (!(chooser->samples.two_streams ? try_target_lengths(chooser, row, held, error)
                                           : try_row(chooser, row, error))) {
            return false;
        }
        stride *= tried % FINE_LENGTHS == 0 ? 4 : 1; /* long rows seldom win */
    }
    return true;
}

/* The row that is no longer than `length`, nor than needed, in either stream. */
static Layout row_within(const Chooser *chooser, size_t length) {
    return row_for(chooser, smaller(length, chooser->whole.length),
                   smaller(length, chooser->whole.target_length));
}

/* Each threshold is half the longest example that the one before kept, and the lengths between the
 * two are tried with it. Going down finds a good time early, which rules out the low ones. */
static bool try_thresholds(Chooser *chooser, Error *error) {
    chooser->leaves_some = true;
    chooser->best_time *= SECOND_SHAPE_SHARE;
    for (Lengths held = chooser->samples.all;;) {
        size_t longest = larger(held.longest, held.longest_target);
        if (longest <= chooser->request.length_multiple) {
            return true;
        }
        held = samples_held(&chooser->samples, row_within(chooser, longest / 2));
        if (held.longest == 0) {
            return true;
        }
        if (!try_lengths(chooser, held, error)) {
            return false;
        }
    }
}

static bool choose_rows(Chooser *chooser, Error *error) {
    size_t threshold = chooser->request.outlier_length;
    Lengths all = chooser->samples.all;
    chooser->whole = chooser->best = row_for(chooser, all.longest, all.longest_target);
    chooser->best_long = (Layout){0};
    chooser->best_time = INFINITY;
    Layout given = row_within(chooser, threshold);
    chooser->leaves_some = threshold > 0 && !holds_all(chooser, given);
    if (chooser->leaves_some) {
        chooser->slot_limit = limit_slots(chooser, given);
        return try_row(chooser, given, error);
    }
    return try_lengths(chooser, all, error) &&
           (threshold != OUTLIERS_BY_TIME || try_thresholds(chooser, error));
}

/* `sampled` is the most that a device had in a micro-step, and `least` what one example may have.
 */
static void set_targets(const Samples *samples, Layout *layout, size_t sampled, size_t least) {
    size_t most = sampled + (samples->is_partial ? sampled / 16 : 0); /* for the other updates */
    most = round_up(larger(most, larger(least, 1)), TARGET_MULTIPLE);
    layout->targets = samples->two_streams ? layout->rows * layout->target_length
                                           : smaller(most, layout_slots(*layout));
}

/* Packs the samples into the best rows, for their number of targets and the choice's figures. */
static bool finish_choice(Chooser *chooser, LayoutChoice *choice, Error *error) {
    Samples *samples = &chooser->samples;
    size_t targets[LAYOUT_KINDS] = {0};
    size_t steps[LAYOUT_KINDS] = {0};
    size_t singles = 0;
    size_t tokens = 0;
    for (Sample *sample = samples->at; sample < samples->at + samples->count; sample++) {
        const Packing *packings = samples->packings;
        if (!packings_make(samples->packings, &sample->examples, chooser->best, chooser->best_long,
                           error)) {
            return false;
        }
        for (LayoutKind kind = 0; kind < LAYOUT_KINDS; kind++) {
            targets[kind] = larger(targets[kind], packings[kind].most_targets);
            steps[kind] += packings[kind].micro_steps;
            sample->rows[kind] = packings[kind].rows_used;
        }
        singles += packings[LAYOUT_USUAL].micro_steps == 1 && packings[LAYOUT_LONG].count == 0;
        tokens += examples_token_count(&sample->examples);
    }
    bool has_long = chooser->best_long.rows > 0;
    double count = (double)larger(samples->count, 1);
    size_t slots = steps[LAYOUT_USUAL] * layout_slots(chooser->best) +
                   steps[LAYOUT_LONG] * layout_slots(chooser->best_long);
    double long_time = layout_time(chooser, LAYOUT_LONG, chooser->best_long);
    *choice = (LayoutChoice){
        .layout = chooser->best,
        .long_layout = chooser->best_long,
        .single_share = (double)singles / count,
        .micro_steps = (double)(steps[LAYOUT_USUAL] + steps[LAYOUT_LONG]) / count,
        .long_micro_steps = (double)steps[LAYOUT_LONG] / count,
        .occupancy = (double)tokens / (double)larger(slots * chooser->request.devices, 1),
        .time = usual_time(chooser, chooser->best, has_long) + long_time,
        .long_time = long_time,
        .saw_all = !samples->is_partial};
    set_targets(samples, &choice->layout, targets[LAYOUT_USUAL],
                has_long ? 0 : samples->most_targets);
    set_targets(samples, &choice->long_layout, targets[LAYOUT_LONG], samples->most_targets);
    return true;
}

LayoutChooser *layout_chooser_new(const Workload *workloads, size_t count, Error *error) {
    Chooser *chooser = calloc(1, sizeof *chooser);
    if (!chooser) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        if (!samples_add(&chooser->samples, workloads[i], error)) {
            layout_chooser_free(chooser);
            return NULL;
        }
    }
    return chooser;
}

bool layout_chooser_run(LayoutChooser *chooser, LayoutRequest request, LayoutChoice *choice,
                        Error *error) {
    chooser->request = request;
    chooser->request.batch *= larger(chooser->samples.largest_group, 1);
    return choose_rows(chooser, error) && finish_choice(chooser, choice, error);
}

void layout_chooser_free(LayoutChooser *chooser) {
    if (chooser) {
        samples_free(&chooser->samples);
        free(chooser);
    }
}

bool layout_choose(const Workload *workloads, size_t count, LayoutRequest request,
                   LayoutChoice *choice, Error *error) {
    LayoutChooser *chooser = layout_chooser_new(workloads, count, error);
    bool ok = chooser && layout_chooser_run(chooser, request, choice, error);
    layout_chooser_free(chooser);
    return ok;
}
