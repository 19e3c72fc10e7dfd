/* Exact match and F1 of answers, as the scripts of SQuAD 1.1 and 2.0 give them. */
#ifndef PACKTRAIN_METRIC_SQUAD_H
#define PACKTRAIN_METRIC_SQUAD_H

#include <jansson.h>

#include "base/bytes.h"
#include "metric/texts.h"

/* Set the first member and zero the rest. */
typedef struct {
    bool allows_no_answer; /* version 2.0 */
    Bytes questions;
} SquadScorer;

/* The output is the best answer, even if `abstains` says that none was given. A question without
 * references is unanswerable. `null_odds` is by how much the model prefers to give none. */
bool squad_add(SquadScorer *scorer, const ScoredText *text, bool abstains, double null_odds,
               Error *error);

/* Adds the scores, in percent, under the scripts' keys; nothing without questions. */
bool squad_report(SquadScorer *scorer, json_t *scores, Error *error);
void squad_free(SquadScorer *scorer);

#endif
