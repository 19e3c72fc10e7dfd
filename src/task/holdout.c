#include "task/holdout.h"

#include <math.h>
#include <stdlib.h>

#include "base/strings.h"
#include "task/strata.h"

bool holdout_is_assumed(const TaskKind *kind, const Options *options) {
    double percent = options->validation_split_percentage;
    return isnan(percent) ? kind->holdout != HOLDOUT_ON_REQUEST : percent > 0;
}

double holdout_percent(const Task *task) {
    const TaskSetup *setup = &task->setup;
    double percent = setup->options->validation_split_percentage;
    bool takes_first = task->holdout == HOLDOUT_FIRST_ROWS;
    bool applies = setup->wanted[SPLIT_EVAL] ||
                   (setup->wanted[SPLIT_TRAIN] && (takes_first || !isnan(percent)));
    return setup->options->validation_file || setup->has_folds || !applies ? 0
           : !isnan(percent)                                               ? percent
           : takes_first                                                   ? 5
                                                                           : 10;
}

size_t holdout_first_rows(const Task *task, size_t count) {
    size_t held = (size_t)nearbyint(holdout_percent(task) * (double)count / 100);
    if (held > 0) {
        event_note(task->setup.listener,
                   "Holding out the first %zu of %zu rows for validation "
                   "(--validation_split_percentage %g)",
                   held, count, holdout_percent(task));
    }
    return held;
}

/* Marks rows at even distances, which gives each class its share and leaves it a row. The rows of a
 * group go together. */
static bool mark_evenly(const Task *task, bool *is_held, Error *error) {
    size_t role = task_label_role(task);
    size_t count = rows_count(&task->rows[SPLIT_TRAIN]);
    RankedRow *keys = strata_rank(task, "hold out", error);
    if (!keys) {
        return false;
    }
    bool has_classes = strata_are_classes(task);
    double percent = holdout_percent(task);
    size_t held = 0;
    for (size_t i = 0, end = 0; i < count;) {
        while (end < count && keys[end].lot == keys[i].lot) {
            end++;
        }
        bool opens_class = i == 0 || (has_classes && keys[i].stratum != keys[i - 1].stratum);
        bool holds =
            !opens_class && (double)held + 0.5 * (double)(end - i) <= (double)end * percent / 100;
        for (; i < end; i++) {
            is_held[keys[i].index] = holds;
            held += holds;
        }
    }
    free(keys);
    if (held > 0) {
        event_note(
            task->setup.listener,
            "Holding out %zu of %zu rows for validation%s (--validation_split_percentage %g)", held,
            count,
            role < MOST_ROLES && task->kind->roles[role].type == TYPE_LABEL
                ? ", evenly over the labels"
                : "",
            percent);
    }
    return true;
}

bool holdout_take(Task *task, Error *error) {
    Rows *rows = &task->rows[SPLIT_TRAIN];
    size_t count = rows_count(rows);
    if (count == 0 || holdout_percent(task) == 0) {
        return true;
    }
    bool takes_first = task->holdout == HOLDOUT_FIRST_ROWS;
    size_t first = takes_first ? holdout_first_rows(task, count) : 0;
    bool *is_held = calloc(count, sizeof *is_held);
    bool ok = (is_held || FAIL_MEMORY(error)) && (takes_first || mark_evenly(task, is_held, error));
    size_t kept = 0;
    for (size_t i = 0; ok && i < count; i++) {
        Row row = *rows_at(rows, i);
        *rows_at(rows, i) = (Row){0};
        if (i < first || is_held[i]) {
            ok = rows_add(&task->rows[SPLIT_EVAL], &row, error);
        } else {
            *rows_at(rows, kept++) = row;
        }
    }
    free(is_held);
    rows_truncate(rows, kept);
    if (ok && kept == 0) {
        return FAIL_INPUT(error,
                          "%s: all the text is in the rows that are held out; lower "
                          "--validation_split_percentage, or give --validation_file",
                          task->setup.options->train_file);
    }
    return ok && (kept < count || !task->setup.wanted[SPLIT_EVAL] ||
                  holdout_skip_evaluation(task, error));
}

bool holdout_skip_evaluation(Task *task, Error *error) {
    TaskSetup *setup = &task->setup;
    const Options *options = setup->options;
    if (!setup->assumed || options->eval_on_start || !string_equal(options->eval_strategy, "no")) {
        return FAIL_INPUT(error,
                          "%s: the part that is held out has no examples; raise "
                          "--validation_split_percentage, or give --validation_file",
                          options->train_file);
    }
    event_note(setup->listener, "Nothing is evaluated, as no example is held out");
    setup->wanted[SPLIT_EVAL] = false;
    return true;
}
