#include "plan/intervals.h"

size_t interval_length(const Plan *plan, Interval interval) {
    return interval.kind == INTERVAL_STEPS   ? schedule_steps(interval.steps, plan->steps)
           : interval.kind == INTERVAL_EPOCH ? sampler_updates_per_epoch(plan->sampler)
                                             : 0;
}

static bool is_due(const Plan *plan, Interval interval, size_t step) {
    size_t length = interval_length(plan, interval);
    return (length > 0 && step % length == 0) ||
           (interval.kind == INTERVAL_EPOCH && step == plan->steps);
}

bool interval_logs(const Plan *plan, size_t step) {
    const Intervals *intervals = &plan->settings.intervals;
    return is_due(plan, intervals->log, step) || (step == 1 && intervals->logs_first_step);
}

bool interval_evaluates(const Plan *plan, size_t step) {
    const Intervals *intervals = &plan->settings.intervals;
    bool by_steps = intervals->evaluate.kind == INTERVAL_STEPS;
    double waited =
        (double)step / (by_steps ? 1 : (double)sampler_updates_per_epoch(plan->sampler));
    return waited >= intervals->evaluation_delay &&
           (is_due(plan, intervals->evaluate, step) || (by_steps && step == plan->steps));
}

bool interval_saves(const Plan *plan, size_t step, bool is_last) {
    Interval interval = plan->settings.intervals.save;
    return is_due(plan, interval, step) || (is_last && interval.kind != INTERVAL_NEVER);
}
