/* The training loop: updates, with logs and evaluations between them. */
#ifndef PACKTRAIN_TRAIN_LOOP_H
#define PACKTRAIN_TRAIN_LOOP_H

#include "train/updates.h"

/* A zeroed Training is that of a run which trains nothing. */
typedef struct {
    Totals totals;
    double epoch;
    double step_seconds; /* without compiling and evaluating */
    json_t *history;     /* trainer_state.json's log_history */
    json_t *results;     /* train_loss and so on */
    json_t *last_scores; /* if the loop evaluated the final weights */
} Training;

/* Free it even after a failure. */
bool loop_train(Training *training, Engine *engine, const Plan *plan, Error *error);
void training_free(Training *training);

#endif
