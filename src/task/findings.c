#include "task/findings.h"

#include <string.h>

#include "base/sizes.h"

enum { LONGEST_EXCERPT = 600 };

void ranking_offer(Ranking *ranking, size_t index, double loss) {
    size_t place = ranking->count;
    while (place > 0 && ranking->at[place - 1].loss < loss) {
        place--;
    }
    if (place == MOST_WORST) {
        return;
    }
    ranking->count = smaller(ranking->count + 1, MOST_WORST);
    memmove(&ranking->at[place + 1], &ranking->at[place],
            (ranking->count - 1 - place) * sizeof *ranking->at);
    ranking->at[place] = (Ranked){index, loss};
}

bool findings_add_mistake(json_t *findings, size_t line, Mistake *mistake, double loss,
                          Error *error) {
    static const char *const KEYS[] = {"text", "expected", "predicted"};
    Bytes *texts[] = {&mistake->text, &mistake->expected, &mistake->predicted};
    if (!json_object_get(findings, "worst")) {
        json_object_set_new(findings, "worst", json_array());
    }
    json_t *row = json_pack("{s:o*}", "line", line ? json_integer((json_int_t)line) : NULL);
    bool ok = json_array_append_new(json_object_get(findings, "worst"), row) == 0;
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
        ok = ok && !texts[i]->failed &&
             json_object_set_new(row, KEYS[i],
                                 json_excerpt(bytes_text(texts[i]), LONGEST_EXCERPT)) == 0;
        bytes_free(texts[i]);
    }
    return (ok && json_object_set_new(row, "loss", json_real_or_null(loss)) == 0) ||
           FAIL_MEMORY(error);
}

/* A row's loss is the mean over its targets that have a label. */
bool findings_examine(const Task *task, Split split, Outputs outputs, json_t *findings,
                      Error *error) {
    const TaskKind *kind = task->kind;
    Ranking worst = {0};
    for (size_t i = 0; kind->describe && i < rows_count(&task->rows[split]); i++) {
        RowOutputs own = task_row_outputs(task, split, outputs, i);
        double sum = 0;
        size_t weighed = 0;
        for (size_t target = 0; target < own.count; target++) {
            sum += own.losses[target];
            weighed += own.targets[target].weight > 0;
        }
        if (weighed > 0) {
            ranking_offer(&worst, i, sum / (double)weighed);
        }
    }
    bool ok = !kind->examine || kind->examine(task, split, outputs, findings, error);
    for (size_t i = 0; ok && i < worst.count; i++) {
        RowOutputs own = task_row_outputs(task, split, outputs, worst.at[i].index);
        Mistake mistake = {0};
        ok = kind->describe(task, own, &mistake, error);
        ok &= findings_add_mistake(findings, own.row->line, &mistake, worst.at[i].loss, error);
    }
    return ok;
}
