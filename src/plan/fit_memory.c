#include "plan/fit_memory.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/sizes.h"
#include "base/stop.h"
#include "plan/describe.h"
#include "plan/generation.h"
#include "plan/memory_estimate.h"

enum { REFUSALS_TO_LAST_RESORT = 4 };

static const double SHARE_OF_MACHINE = 0.9;  /* for CPU devices; the compiler needs the rest */
static const double GATHERING = 1.5;         /* a guess at what split weights do to the time */
static const double MOST_FOR_WEIGHTS = 0.75; /* of the memory, in a run that does not train */
static const double MOST_FOR_WIDE_WEIGHTS = 0.125;
static const double MARGIN = 1.05; /* on a corrected estimate, to save another compile */

int64_t fit_memory_limit(const PlanSettings *settings, Hardware hardware, int64_t device_memory) {
    if (settings->memory_limit > 0 &&
        (device_memory == 0 || settings->memory_limit < device_memory)) {
        return settings->memory_limit;
    }
    if (hardware.platform == PLATFORM_CPU) {
        return (int64_t)(SHARE_OF_MACHINE * (double)memory_of_machine() / (double)hardware.count);
    }
    return device_memory > 0 ? device_memory : INT64_MAX;
}

/* The backward pass takes twice the time of the forward pass. */
static double time_of(const Plan *plan) {
    LayoutChoice choice = plan->choice;
    double repeated = plan->spec.recomputes            ? choice.time
                      : plan->spec.outliers.recomputes ? choice.long_time
                                                       : 0;
    return (choice.time + repeated / 3) * (plan->spec.weight_parts > 0 ? GATHERING : 1);
}

static int faster_first(const void *left, const void *right) {
    const Plan *a = left;
    const Plan *b = right;
    if (time_of(a) != time_of(b)) {
        return time_of(a) < time_of(b) ? -1 : 1;
    }
    size_t slots[] = {layout_slots(a->spec.training), layout_slots(b->spec.training)};
    return slots[0] != slots[1] ? (slots[0] < slots[1] ? -1 : 1)
           : a->spec.recomputes != b->spec.recomputes
               ? a->spec.recomputes - b->spec.recomputes
               : a->spec.outliers.recomputes - b->spec.outliers.recomputes;
}

/* Outliers can recompute alone, so that the other examples do not pay for them. */
static void list_recomputing(Plan plan, Bytes *plans) {
    BYTES_PUSH(plans, Plan, plan);
    if (plan.settings.recomputes == TOGGLE_AUTO) {
        plan.spec.outliers.recomputes = true;
        if (plan.spec.outliers.training.rows > 0) {
            BYTES_PUSH(plans, Plan, plan);
        }
        plan.spec.recomputes = true;
        BYTES_PUSH(plans, Plan, plan);
    }
}

/* Of the larger training layout that keeps to `cap`. One that does not is as small as it gets. */
static size_t slots_within(const Plan *plan, size_t cap) {
    size_t usual = layout_slots(plan->spec.training);
    size_t outliers = layout_slots(plan->spec.outliers.training);
    return larger(usual <= cap ? usual : 0, outliers <= cap ? outliers : 0);
}

static bool has_same_slots(const ProgramSpec *a, const ProgramSpec *b) {
    return layout_slots(a->training) == layout_slots(b->training) &&
           layout_slots(a->outliers.training) == layout_slots(b->outliers.training);
}

/* Lists the plan, and the same in ever smaller shapes. */
static bool list_shapes(Plan plan, Bytes *plans, Error *error) {
    list_recomputing(plan, plans);
    for (size_t slots = slots_within(&plan, SIZE_MAX); slots > 0;) {
        ProgramSpec before = plan.spec;
        size_t cap = slots - (slots + 3) / 4;
        if (!plan_shape_training(&plan, cap, error)) {
            return false;
        }
        if (!has_same_slots(&before, &plan.spec)) {
            list_recomputing(plan, plans);
        }
        slots = slots_within(&plan, cap);
    }
    return true;
}

/* The moments of a weight that trains are split with it. */
static bool split_weights_if_allowed(Plan *plan) {
    bool keeps_state_whole =
        plan->settings.splits_state == TOGGLE_OFF && plan->steps > 0 && !plan->spec.model->adapter;
    return plan->settings.splits_weights == TOGGLE_AUTO && !keeps_state_whole &&
           plan_split_weights(plan);
}

/* Appends, as Plans, `fastest` and those that its flags allow, in the order of estimated time. */
static bool list_candidates(const Plan *fastest, Bytes *plans, Error *error) {
    Plan plan = *fastest;
    /* Splitting costs almost no time, so all slower plans use it too. */
    bool splits = plan.settings.splits_state == TOGGLE_AUTO && !plan.spec.splits_state &&
                  plan_can_split(&plan);
    if (splits) {
        BYTES_PUSH(plans, Plan, plan);
        plan.spec.splits_state = true;
    }
    if (!list_shapes(plan, plans, error)) {
        return false;
    }
    /* A second shape needs summed gradients, which one shape may do without. */
    if (plan.spec.outliers.training.rows > 0 && plan.settings.outlier_length == OUTLIERS_BY_TIME) {
        plan.settings.outlier_length = 0;
        if (!plan_shape_training(&plan, SIZE_MAX, error)) {
            return false;
        }
        plan.settings = fastest->settings;
        list_recomputing(plan, plans);
    }
    for (size_t i = splits, count = BYTES_COUNT(plans, Plan); i < count; i++) {
        plan = BYTES_ITEMS(plans, Plan)[i];
        if (split_weights_if_allowed(&plan)) {
            BYTES_PUSH(plans, Plan, plan);
        }
    }
    if (plans->failed) {
        return FAIL_MEMORY(error);
    }
    qsort(BYTES_ITEMS(plans, Plan) + splits, BYTES_COUNT(plans, Plan) - splits, sizeof(Plan),
          faster_first);
    return true;
}

static bool fail_full(const MemoryFit *fit, Error *error) {
    const Plan *plan = fit->plan;
    Bytes text = {0};
    bytes_printf(&text,
                 "%s does not fit: ", program_trains(fit->fullest) ? "training" : "evaluation");
    if (plan->peak > fit->limit) {
        bytes_printf(&text, "it needs %s%s on each device, which is %s more than the limit of %s (",
                     fit->is_counted ? "" : "at least ", memory_text(plan->peak).text,
                     memory_text(plan->peak - fit->limit).text, memory_text(fit->limit).text);
        memory_estimate_describe(plan, fit->fullest, plan->peak, &text);
        bytes_printf(&text, "). ");
    } else {
        bytes_printf(&text, "the compiler ran out of device memory even for the smallest plan. ");
    }
    memory_estimate_advise(plan, fit->fullest, &text);
    error_set(error, ERROR_FULL, "%s", bytes_text(&text));
    bytes_free(&text);
    return false;
}

static bool check_state(MemoryFit *fit, ProgramKind kind, Error *error) {
    int64_t state = memory_estimate_state(fit->plan, kind);
    if (state <= fit->limit) {
        return true;
    }
    fit->plan->peak = state;
    fit->fullest = kind;
    fit->is_counted = false;
    return fail_full(fit, error);
}

static double estimate(const MemoryFit *fit, const Plan *plan) {
    return (double)memory_estimate_state(plan, PROGRAM_STEP) +
           fit->correction * (double)memory_estimate_activations(plan);
}

/* Weights that have been split on the devices stay so. */
static double estimate_candidate(const MemoryFit *fit, const Plan *plan) {
    return plan->spec.weight_parts < fit->plan->spec.weight_parts ? INFINITY : estimate(fit, plan);
}

/* Takes the fastest plan from `first` on that should fit, or else the smallest of all. */
static bool choose_training(MemoryFit *fit, size_t first, Error *error) {
    if (fit->plans.size == 0 && !list_candidates(fit->plan, &fit->plans, error)) {
        return false;
    }
    const Plan *plans = BYTES_ITEMS(&fit->plans, Plan);
    size_t count = BYTES_COUNT(&fit->plans, Plan);
    size_t chosen = fit->refusals < REFUSALS_TO_LAST_RESORT ? first : count;
    while (chosen < count && estimate_candidate(fit, &plans[chosen]) > (double)fit->limit) {
        chosen++;
    }
    fit->is_last_resort = chosen == count;
    for (size_t i = 0; fit->is_last_resort && i < count; i++) {
        if (i == 0 ||
            estimate_candidate(fit, &plans[i]) < estimate_candidate(fit, &plans[chosen])) {
            chosen = i;
        }
    }
    if (first > 0 && chosen == fit->chosen) {
        return fail_full(fit, error);
    }
    fit->chosen = chosen;
    *fit->plan = plans[chosen];
    return check_state(fit, PROGRAM_STEP, error) &&
           plan_shape_evaluation(fit->plan, SIZE_MAX, error);
}

/* Generation would widen every weight again for each token, so small ones are kept wide. */
static void hold_weights_for_use(MemoryFit *fit) {
    Plan *plan = fit->plan;
    ProgramSpec *spec = &plan->spec;
    double wide = (double)(parameters_total_size(spec_parameters(spec)) * sizeof(float));
    spec->widens_weights = spec->compute == DTYPE_F32 && spec->generation.devices > 0 &&
                           wide <= MOST_FOR_WIDE_WEIGHTS * (double)fit->limit;
    if ((double)state_bytes(spec, STATE_WEIGHTS) > MOST_FOR_WEIGHTS * (double)fit->limit) {
        split_weights_if_allowed(plan);
    }
}

bool fit_memory_by_estimate(MemoryFit *fit, Error *error) {
    fit->correction = 1;
    if (fit->plan->steps == 0) {
        hold_weights_for_use(fit);
        return check_state(fit, PROGRAM_EVALUATE, error);
    }
    return estimate(fit, fit->plan) <= (double)fit->limit || choose_training(fit, 0, error);
}

/* After ERROR_FULL the cost has only the peak that was refused, if the compiler told it. */
static bool measure(const MemoryFit *fit, ProgramKind kind, ProgramCost *cost, Error *error) {
    if (!stop_check(error)) {
        return false;
    }
    const ProgramSpec *spec = &fit->plan->spec;
    if (fit->topology) {
        event_note(fit->plan->inputs.listener, "Compiling the %s program for %s",
                   SIGNATURES[kind].name, topology_name(fit->topology));
        ProgramSource source;
        bool ok = build_program(spec, kind, &source, error) &&
                  topology_compile(fit->topology, &source, cost, error);
        bytes_free(&source.text);
        return ok;
    }
    fit->engine->spec = *spec;
    if (!engine_compile(fit->engine, kind, error)) {
        cost->peak = program_refused_peak(error);
        return false;
    }
    Error ignored; /* not every plugin can tell, and then only its refusals count */
    if (!program_cost(fit->engine->programs[kind], cost, &ignored)) {
        *cost = (ProgramCost){0};
    }
    return true;
}

/* The program's own peak, and all else that is on the device meanwhile. */
static int64_t peak_with(const MemoryFit *fit, ProgramKind kind) {
    const Plan *plan = fit->plan;
    if (fit->costs[kind].peak == 0) {
        return memory_estimate_state(plan, kind);
    }
    int64_t peak = fit->costs[kind].peak;
    for (StateGroup group = 0; group < STATE_GROUP_COUNT; group++) {
        if (SIGNATURES[kind].access[group] == ACCESS_NONE) {
            peak += memory_estimate_held(plan, kind, group);
        }
    }
    for (ProgramKind other = 0; other < PROGRAM_COUNT; other++) {
        peak += other == kind ? 0 : fit->costs[other].code;
    }
    return peak;
}

static void set_peak(MemoryFit *fit, ProgramKind kind) {
    fit->fullest = kind;
    fit->plan->peak = peak_with(fit, kind);
    fit->is_counted = fit->costs[kind].peak > 0;
}

/* Stops at the first program with which the plan does not fit. */
static bool measure_all(MemoryFit *fit, bool *fits, Error *error) {
    Plan *plan = fit->plan;
    *fits = true;
    for (ProgramKind kind = plan_next_program(plan, 0); *fits && kind < PROGRAM_COUNT;
         kind = plan_next_program(plan, kind + 1)) {
        if (fit->costs[kind].peak == 0 && !measure(fit, kind, &fit->costs[kind], error)) {
            *fits = false;
            set_peak(fit, kind);
            return error->kind == ERROR_FULL;
        }
        set_peak(fit, kind);
        for (ProgramKind earlier = 0; earlier < kind;
             earlier++) { /* this program's code adds to their peaks */
            if (plan_needs(plan, earlier) && peak_with(fit, earlier) > plan->peak) {
                set_peak(fit, earlier);
            }
        }
        *fits = plan->peak <= fit->limit;
    }
    return true;
}

static bool shrink_training(MemoryFit *fit, Error *error) {
    const Plan *plan = fit->plan;
    if (fit->is_last_resort) {
        return fail_full(fit, error);
    }
    double work = (double)(plan->peak - memory_estimate_state(plan, fit->fullest));
    fit->correction = plan->peak > fit->limit
                          ? MARGIN * work / (double)memory_estimate_activations(plan)
                          : 2 * fit->correction;
    fit->refusals++;
    return choose_training(fit, fit->chosen + 1, error);
}

/* Beside the state of training, these programs need memory in proportion to their size. */
static bool shrink_evaluation(MemoryFit *fit, Error *error) {
    Plan *plan = fit->plan;
    double fixed = (double)memory_estimate_state(plan, PROGRAM_EVALUATE);
    double room = fmax((double)fit->limit - fixed, 0) / ((double)plan->peak - fixed);
    double share = plan->peak > fit->limit && room < 1 ? fmin(room / MARGIN, 0.75) : 0.25;
    LayoutKind layout = SIGNATURES[fit->fullest].layout;
    ProgramSpec before = spec_in_layouts(&plan->spec, layout);
    if (SIGNATURES[fit->fullest].takes_integers) {
        int64_t cache_slots = before.generation.cache.slots;
        generation_limit(plan, layout, (size_t)(share * (double)cache_slots));
        return spec_in_layouts(&plan->spec, layout).generation.cache.slots < cache_slots ||
               fail_full(fit, error);
    }
    size_t slots = layout_slots(before.evaluation);
    return plan_shape_evaluation(plan, (size_t)fmax(share * (double)slots, 1), error) &&
           (layout_slots(spec_in_layouts(&plan->spec, layout).evaluation) < slots ||
            fail_full(fit, error));
}

/* Drops the programs that are out of date after the plan changed to make `cause` fit. */
static void unload_programs(MemoryFit *fit, ProgramKind cause, bool all) {
    for (ProgramKind kind = 0; kind < PROGRAM_COUNT; kind++) {
        bool is_alike = !program_trains(kind) &&
                        SIGNATURES[kind].takes_integers == SIGNATURES[cause].takes_integers;
        if (all || is_alike) {
            fit->costs[kind] = (ProgramCost){0};
            if (fit->engine) {
                engine_unload(fit->engine, kind);
            }
        }
    }
}

bool fit_memory_by_compiling(MemoryFit *fit, Error *error) {
    Plan *plan = fit->plan;
    for (bool fits = false; measure_all(fit, &fits, error);) {
        if (fits) {
            plan_drop_samples(plan);
            return !fit->engine || engine_follow_split(fit->engine, error);
        }
        ProgramKind cause = fit->fullest;
        int64_t excess = plan->peak - fit->limit;
        bool shrinks = (program_trains(cause) ? shrink_training : shrink_evaluation)(fit, error);
        if (!shrinks && !(error->kind == ERROR_FULL && split_weights_if_allowed(plan))) {
            return false;
        }
        unload_programs(fit, cause, program_trains(cause) || !shrinks);
        event_note(plan->inputs.listener,
                   "The %s program needs %s more memory than there is, so the plan changes",
                   SIGNATURES[cause].name, excess > 0 ? memory_text(excess).text : "some");
        describe_shapes(plan);
    }
    return false;
}

void fit_memory_free(MemoryFit *fit) {
    bytes_free(&fit->plans);
}
