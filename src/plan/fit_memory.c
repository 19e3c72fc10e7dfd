#include "plan/fit_memory.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/stop.h"
#include "base/strings.h"
#include "plan/describe.h"
#include "plan/memory_estimate.h"

enum { REFUSALS_TO_LAST_RESORT = 4 };

static const double SHARE_OF_MACHINE = 0.9; /* for CPU devices; the compiler needs the rest */
static const double MARGIN = 1.05;          /* on a corrected estimate, to save another compile */

int64_t fitting_limit(const Options *options, Hardware hardware, int64_t device_memory) {
    if (options->memory_limit > 0 &&
        (device_memory == 0 || options->memory_limit < device_memory)) {
        return options->memory_limit;
    }
    if (hardware.platform == PLATFORM_CPU) {
        return (int64_t)(SHARE_OF_MACHINE * (double)memory_of_machine() / (double)hardware.count);
    }
    return device_memory > 0 ? device_memory : INT64_MAX;
}

/* The backward pass takes twice the time of the forward pass. */
static double time_of(const Plan *plan) {
    return plan->choice.time * (plan->blueprint.recomputes ? 4.0 / 3 : 1);
}

static int faster_first(const void *left, const void *right) {
    const Plan *a = left;
    const Plan *b = right;
    if (time_of(a) != time_of(b)) {
        return time_of(a) < time_of(b) ? -1 : 1;
    }
    size_t slots[] = {layout_slots(a->blueprint.training), layout_slots(b->blueprint.training)};
    return slots[0] != slots[1] ? (slots[0] < slots[1] ? -1 : 1)
                                : a->blueprint.recomputes - b->blueprint.recomputes;
}

/* Appends, as Plans, `fastest` and those that its flags allow, in the order of estimated time. */
static bool economies_list(const Plan *fastest, Bytes *plans, Error *error) {
    const Options *options = fastest->blueprint.task->setup.options;
    Plan plan = *fastest;
    /* Splitting costs next to no time, so everything else comes on top of it. */
    bool splits = string_equal(options->shard_optimizer, "auto") && plan_can_split(&plan);
    if (splits) {
        BYTES_PUSH(plans, Plan, plan);
        plan.blueprint.splits_state = true;
    }
    for (size_t slots = SIZE_MAX; layout_slots(plan.blueprint.training) < slots;) {
        BYTES_PUSH(plans, Plan, plan);
        if (!options_given(options, "gradient_checkpointing")) {
            Plan recomputing = plan;
            recomputing.blueprint.recomputes = true;
            BYTES_PUSH(plans, Plan, recomputing);
        }
        slots = layout_slots(plan.blueprint.training);
        if (!plan_shape_training(&plan, slots - (slots + 3) / 4, error)) {
            return false;
        }
    }
    if (plans->failed) {
        return FAIL_MEMORY(error);
    }
    qsort(BYTES_ITEMS(plans, Plan) + splits, BYTES_COUNT(plans, Plan) - splits, sizeof(Plan),
          faster_first);
    return true;
}

static bool fail_full(const Fitting *fitting, Error *error) {
    const Plan *plan = fitting->plan;
    Bytes text = {0};
    bytes_printf(&text,
                 "%s does not fit: ", program_trains(fitting->fullest) ? "training" : "evaluation");
    if (plan->peak > fitting->limit) {
        bytes_printf(&text, "it needs %s%s on each device, which is %s more than the limit of %s (",
                     fitting->is_counted ? "" : "at least ", memory_text(plan->peak).text,
                     memory_text(plan->peak - fitting->limit).text,
                     memory_text(fitting->limit).text);
        footprint_describe(plan, fitting->fullest, plan->peak, &text);
        bytes_printf(&text, "). ");
    } else {
        bytes_printf(&text, "the compiler ran out of device memory even for the smallest plan. ");
    }
    footprint_advise(plan, fitting->fullest, &text);
    error_set(error, ERROR_FULL, "%s", bytes_text(&text));
    bytes_free(&text);
    return false;
}

static bool check_state(Fitting *fitting, ProgramKind kind, Error *error) {
    int64_t state = footprint_state(fitting->plan, kind);
    if (state <= fitting->limit) {
        return true;
    }
    fitting->plan->peak = state;
    fitting->fullest = kind;
    fitting->is_counted = false;
    return fail_full(fitting, error);
}

static double estimate(const Fitting *fitting, const Plan *plan) {
    return (double)footprint_state(plan, PROGRAM_STEP) +
           fitting->correction * (double)footprint_work(plan);
}

/* Takes the fastest plan from `first` on that should fit, or else the smallest of all. */
static bool choose_training(Fitting *fitting, size_t first, Error *error) {
    if (fitting->plans.size == 0 && !economies_list(fitting->plan, &fitting->plans, error)) {
        return false;
    }
    const Plan *plans = BYTES_ITEMS(&fitting->plans, Plan);
    size_t count = BYTES_COUNT(&fitting->plans, Plan);
    size_t chosen = fitting->refusals < REFUSALS_TO_LAST_RESORT ? first : count;
    while (chosen < count && estimate(fitting, &plans[chosen]) > (double)fitting->limit) {
        chosen++;
    }
    fitting->is_last_resort = chosen == count;
    for (size_t i = 0; fitting->is_last_resort && i < count; i++) {
        if (i == 0 || estimate(fitting, &plans[i]) < estimate(fitting, &plans[chosen])) {
            chosen = i;
        }
    }
    if (first > 0 && chosen == fitting->chosen) {
        return fail_full(fitting, error);
    }
    fitting->chosen = chosen;
    *fitting->plan = plans[chosen];
    return check_state(fitting, PROGRAM_STEP, error) &&
           plan_shape_evaluation(fitting->plan, SIZE_MAX, error);
}

bool fitting_guess(Fitting *fitting, Error *error) {
    fitting->correction = 1;
    if (fitting->plan->steps == 0) {
        return check_state(fitting, PROGRAM_EVALUATE, error);
    }
    return estimate(fitting, fitting->plan) <= (double)fitting->limit ||
           choose_training(fitting, 0, error);
}

/* After ERROR_FULL the cost has only the peak that was refused, if the compiler told it. */
static bool measure(const Fitting *fitting, ProgramKind kind, ProgramCost *cost, Error *error) {
    if (!stop_check(error)) {
        return false;
    }
    const Blueprint *blueprint = &fitting->plan->blueprint;
    if (fitting->topology) {
        event_note(blueprint->task->setup.listener, "Compiling the %s program for %s",
                   SIGNATURES[kind].name, topology_name(fitting->topology));
        ProgramSource source;
        bool ok = programs_write(blueprint, kind, &source, error) &&
                  topology_compile(fitting->topology, &source.text, cost, error);
        bytes_free(&source.text);
        return ok;
    }
    fitting->engine->blueprint = *blueprint;
    if (!engine_compile(fitting->engine, kind, error)) {
        cost->peak = program_refused_peak(error);
        return false;
    }
    Error ignored; /* not every plugin can tell, and then only its refusals count */
    if (!program_cost(fitting->engine->programs[kind], cost, &ignored)) {
        *cost = (ProgramCost){0};
    }
    return true;
}

/* The program's own peak, and all else that is on the device meanwhile. */
static int64_t peak_with(const Fitting *fitting, ProgramKind kind) {
    const Plan *plan = fitting->plan;
    if (fitting->costs[kind].peak == 0) {
        return footprint_state(plan, kind);
    }
    int64_t peak = fitting->costs[kind].peak;
    for (StateGroup group = 0; group < STATE_GROUP_COUNT; group++) {
        if (SIGNATURES[kind].access[group] == ACCESS_NONE && footprint_holds(plan, kind, group)) {
            peak += state_bytes(&plan->blueprint, group);
        }
    }
    for (ProgramKind other = 0; other < PROGRAM_COUNT; other++) {
        peak += other == kind ? 0 : fitting->costs[other].code;
    }
    return peak;
}

static void set_peak(Fitting *fitting, ProgramKind kind) {
    fitting->fullest = kind;
    fitting->plan->peak = peak_with(fitting, kind);
    fitting->is_counted = fitting->costs[kind].peak > 0;
}

/* Stops at the first program with which the plan does not fit. */
static bool measure_all(Fitting *fitting, bool *fits, Error *error) {
    Plan *plan = fitting->plan;
    *fits = true;
    for (ProgramKind kind = 0; *fits && kind < PROGRAM_COUNT; kind++) {
        if (!plan_needs(plan, kind)) {
            continue;
        }
        if (fitting->costs[kind].peak == 0 &&
            !measure(fitting, kind, &fitting->costs[kind], error)) {
            *fits = false;
            set_peak(fitting, kind);
            return error->kind == ERROR_FULL;
        }
        set_peak(fitting, kind);
        for (ProgramKind earlier = 0; earlier < kind; earlier++) { /* there is more code now */
            if (plan_needs(plan, earlier) && peak_with(fitting, earlier) > plan->peak) {
                set_peak(fitting, earlier);
            }
        }
        *fits = plan->peak <= fitting->limit;
    }
    return true;
}

static bool shrink_training(Fitting *fitting, Error *error) {
    const Plan *plan = fitting->plan;
    if (fitting->is_last_resort) {
        return fail_full(fitting, error);
    }
    double work = (double)(plan->peak - footprint_state(plan, fitting->fullest));
    fitting->correction = plan->peak > fitting->limit ? MARGIN * work / (double)footprint_work(plan)
                                                      : 2 * fitting->correction;
    fitting->refusals++;
    return choose_training(fitting, fitting->chosen + 1, error);
}

/* Beside the state of training, these programs need memory in proportion to their size. */
static bool shrink_evaluation(Fitting *fitting, Error *error) {
    Plan *plan = fitting->plan;
    double fixed = (double)footprint_state(plan, PROGRAM_EVALUATE);
    double room = fmax((double)fitting->limit - fixed, 0) / ((double)plan->peak - fixed);
    double share = plan->peak > fitting->limit && room < 1 ? fmin(room / MARGIN, 0.75) : 0.25;
    if (SIGNATURES[fitting->fullest].takes_integers) {
        int64_t cache_slots = plan->blueprint.generation.cache.slots;
        plan_shape_generation(plan, (size_t)(share * (double)cache_slots));
        return plan->blueprint.generation.cache.slots < cache_slots || fail_full(fitting, error);
    }
    size_t slots = layout_slots(plan->blueprint.evaluation);
    return plan_shape_evaluation(plan, (size_t)fmax(share * (double)slots, 1), error) &&
           (layout_slots(plan->blueprint.evaluation) < slots || fail_full(fitting, error));
}

/* Drops the programs that a change of plan for the sake of `cause` has outdated. */
static void forget_programs(Fitting *fitting, ProgramKind cause) {
    for (ProgramKind kind = 0; kind < PROGRAM_COUNT; kind++) {
        bool is_alike = !program_trains(kind) &&
                        SIGNATURES[kind].takes_integers == SIGNATURES[cause].takes_integers;
        if (program_trains(cause) || is_alike) {
            fitting->costs[kind] = (ProgramCost){0};
            if (fitting->engine) {
                engine_forget(fitting->engine, kind);
            }
        }
    }
}

bool fitting_confirm(Fitting *fitting, Error *error) {
    Plan *plan = fitting->plan;
    for (bool fits = false; measure_all(fitting, &fits, error);) {
        if (fits) {
            plan_drop_samples(plan);
            return true;
        }
        ProgramKind cause = fitting->fullest;
        int64_t excess = plan->peak - fitting->limit;
        if (!(program_trains(cause) ? shrink_training : shrink_evaluation)(fitting, error)) {
            return false;
        }
        forget_programs(fitting, cause);
        event_note(plan->blueprint.task->setup.listener,
                   "The %s program needs %s more memory than there is, so the plan changes",
                   SIGNATURES[cause].name, excess > 0 ? memory_text(excess).text : "some");
        describe_shapes(plan);
    }
    return false;
}

void fitting_free(Fitting *fitting) {
    bytes_free(&fitting->plans);
}
