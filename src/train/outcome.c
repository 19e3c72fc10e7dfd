#include "train/outcome.h"

bool outcome_check(const Updater *updater, Error *error) {
    Listener listener = updater->plan->blueprint.task->setup.listener;
    Totals totals = updater->totals;
    if (totals.not_finite > totals.applied) {
        return FAIL_RUN(error,
                        "the gradient was not finite in %zu of %zu updates, so the model is not "
                        "saved; %s",
                        totals.not_finite, totals.steps, updater_advice(updater));
    }
    if (totals.applied == 0 && totals.overflows > 0) {
        return FAIL_RUN(error,
                        "all %zu updates overflowed in fp16 while the loss scale was being "
                        "lowered; train for longer, or leave out --fp16",
                        totals.overflows);
    }
    if (totals.overflows > 0) {
        event_note(listener, "%zu of %zu updates were skipped to lower the loss scale of fp16",
                   totals.overflows, totals.steps);
    }
    if (totals.applied == 0) {
        return FAIL_RUN(error,
                        "none of the %zu updates had a label to learn from; train for longer",
                        totals.steps);
    }
    if (totals.without_labels > 0) {
        event_warning(listener, "%zu of %zu updates had no labels and were skipped",
                      totals.without_labels, totals.steps);
    }
    if (totals.not_finite > 0) {
        event_warning(listener,
                      "%zu of %zu updates had gradients that were not finite and were skipped",
                      totals.not_finite, totals.steps);
    }
    return true;
}
