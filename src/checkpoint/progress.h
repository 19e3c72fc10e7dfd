/* How far a run has come. With the weights and the moments, that is all a checkpoint needs: the
 * order of examples, the masks and the dropout follow from the seed and the number of the update.
 */
#ifndef PACKTRAIN_CHECKPOINT_PROGRESS_H
#define PACKTRAIN_CHECKPOINT_PROGRESS_H

#include <jansson.h>
#include <stdbool.h>

typedef struct {
    size_t steps;
    size_t examples;
    size_t real_tokens;
    size_t slots;
    size_t micro_steps;
    size_t without_labels; /* updates that were left out */
    size_t not_finite;     /* updates that the devices skipped */
    size_t overflows;      /* and those that they skipped to lower the loss scale of fp16 */
    size_t applied;
    double loss_sum; /* over the applied updates */
    double effort;   /* the same updates, each counting as its rate over the peak rate */
    double norm;     /* of the last gradient, before clipping */
    double rate;     /* that the schedule gave the last update */
    size_t failures_in_a_row;
    size_t overflows_in_a_row;
} Totals;

typedef struct {
    size_t step; /* 0 until there is a score */
    double score;
    size_t saved_step; /* of the best weights that have a checkpoint, or 0 */
    size_t misses;     /* evaluations since the last clear gain */
} Best;

/* A zeroed TrainingProgress is that of a run which has trained nothing. */
typedef struct {
    Totals totals;
    Totals at_last_log;
    Best best;
    bool evaluation_is_due; /* after the last update */
    double epoch;
    double step_seconds; /* without compiling, evaluating and saving */
    double runtime;
    json_t *history; /* trainer_state.json's log_history */

    /* Of the updates that this process made, and not in checkpoints. */
    double saving_seconds; /* that the run waited for */
    bool has_timed_devices;
    double host_wait_share; /* of step_seconds in which the devices had nothing to run */

    /* When the loop has ended. */
    bool is_interrupted;
    json_t *results;     /* train_loss and so on */
    json_t *last_scores; /* if the loop evaluated the final weights */
} TrainingProgress;

#endif
