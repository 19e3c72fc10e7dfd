#include "train/intervals.h"

#include "base/strings.h"

static bool is_due(const Plan *plan, size_t step, const char *strategy, double interval) {
    if (string_equal(strategy, "epoch")) {
        return step % sampler_updates_per_epoch(plan->sampler) == 0 || step == plan->steps;
    }
    return string_equal(strategy, "steps") && step % schedule_steps(interval, plan->steps) == 0;
}

bool interval_logs(const Plan *plan, size_t step) {
    const Options *options = plan->spec.task->setup.options;
    return is_due(plan, step, options->logging_strategy, options->logging_steps) ||
           (step == 1 && options->logging_first_step);
}

bool interval_evaluates(const Plan *plan, size_t step) {
    const Options *options = plan->spec.task->setup.options;
    bool by_steps = string_equal(options->eval_strategy, "steps");
    double waited =
        (double)step / (by_steps ? 1 : (double)sampler_updates_per_epoch(plan->sampler));
    return waited >= options->eval_delay &&
           (is_due(plan, step, options->eval_strategy, options->eval_steps) ||
            (by_steps && step == plan->steps));
}

bool interval_saves(const Plan *plan, size_t step, bool is_last) {
    const Options *options = plan->spec.task->setup.options;
    const char *strategy = options->save_strategy;
    return is_due(plan, step, strategy, options->save_steps) ||
           (is_last && (string_equal(strategy, "steps") || string_equal(strategy, "epoch")));
}
