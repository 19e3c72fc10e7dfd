#include "run/unused_flags.h"

static void report_unused(const TaskSetup *setup, const char *const flags[3], const char *reason) {
    Bytes names = {0};
    int count = 0;
    for (size_t i = 0; i < 3; i++) {
        if (options_given(setup->options, flags[i])) {
            bytes_printf(&names, "%s--%s", count++ ? ", " : "", flags[i]);
        }
    }
    if (count > 0) {
        event_note(setup->listener, "%s %s no effect: %s", bytes_text(&names),
                   count > 1 ? "have" : "has", reason);
    }
    bytes_free(&names);
}

void unused_flags_report(const TaskSetup *setup, const Plan *plan) {
    static const char *const HEAD[] = {"head_optim", "head_optim_args", "head_learning_rate"};
    static const char *const ADAM[] = {"adam_beta1", "adam_beta2", "adam_epsilon"};
    static const char *const SCHEDULE[] = {"lr_scheduler_type", "warmup_steps", "warmup_ratio"};
    const Optimizer *optimizer = &plan->spec.optimizer;
    if (parameters_trained_size(&setup->model->parameters, true) == 0) {
        report_unused(setup, HEAD, "the head has no weights of its own to train");
    }
    if (optimizer->kind != OPTIMIZER_ADAMW && plan->spec.head_optimizer.kind != OPTIMIZER_ADAMW) {
        report_unused(setup, ADAM, "the optimizer is not AdamW, and --optim_args has its settings");
    }
    if (optimizer->relative_step) {
        report_unused(setup, SCHEDULE, "relative_step sets the rate; warmup_init=True warms it up");
    }
    if (optimizer->dampening > 0 && optimizer->moment_count == 0) {
        event_note(setup->listener, "dampening in --optim_args has no effect without momentum");
    }
}
