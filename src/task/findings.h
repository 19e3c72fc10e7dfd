/* What an evaluation shows beyond its scores, as JSON of a bounded size. */
#ifndef PACKTRAIN_TASK_FINDINGS_H
#define PACKTRAIN_TASK_FINDINGS_H

#include "metric/breakdown.h"
#include "task/task.h"

/* Adds "worst", and what else the task can say, such as "labels" and "confusion". */
bool findings_examine(const Task *task, Split split, Outputs outputs, json_t *findings,
                      Error *error);

enum { MOST_WORST = 20 };

typedef struct {
    size_t index;
    double loss;
} Ranked;

/* The highest losses so far, highest first. A zeroed Ranking is empty. */
typedef struct {
    Ranked at[MOST_WORST];
    size_t count;
} Ranking;

void ranking_offer(Ranking *ranking, size_t index, double loss);

/* Appends to "worst", and frees the mistake. `line` is 0 if unknown. Spans become "highlights": the
 * text in parts, each with its "text", and perhaps a "kind" and the "label" of a span that ends
 * there. */
bool findings_add_mistake(json_t *findings, size_t line, Mistake *mistake, double loss,
                          Error *error);

#endif
