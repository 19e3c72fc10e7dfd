#include "train/economies.h"

#include <stdlib.h>

#include "base/strings.h"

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

bool economies_list(const Plan *fastest, Bytes *plans, Error *error) {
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
