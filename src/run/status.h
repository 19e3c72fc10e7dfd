/* EVENT_STATE: a whole run as it stands, for the files that report on it. Its keys, each absent
 * where it does not apply:
 *
 *     stage (started, running, finished, stopped or failed), error, trains, saved (the run's model
 *     is in output_dir), task, output_dir, model, base_model (if from the hub), model_type, labels,
 *     problem_type, flags, samples, platform, devices, compute, global_batch, step, steps,
 *     first_step, best_step, history, results, real_tokens, slots, seconds, findings,
 *     fold (its number, in one fold's run), num_folds and folds (the finished ones' results, in the
 * run of all)
 */
#ifndef PACKTRAIN_RUN_STATUS_H
#define PACKTRAIN_RUN_STATUS_H

#include "checkpoint/progress.h"
#include "run/prepare.h"
#include "train/evaluate.h"

/* Set the first five and zero the rest. All is borrowed. */
typedef struct {
    const Preparation *ready;
    const TrainingProgress *training;
    const Evaluator *evaluator;
    json_t *results;
    double start; /* on clock_seconds */

    json_t *folds; /* NULL but in the run of all folds */
    bool is_saved;
    /* Private. */
    bool is_open;
    size_t first_step;
    double preparing_seconds, earlier_seconds;
} RunStatus;

/* Sends the first state. Call it only where the run may write its report; without it, the other
 * functions do nothing. */
void status_open(RunStatus *status);

void status_send(const RunStatus *status);

/* Sends the last state. `failure` is NULL if there is none. */
void status_close(const RunStatus *status, const Error *failure);

#endif
