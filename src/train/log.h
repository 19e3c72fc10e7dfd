/* What the loop tells of itself: rows of the history, progress, and an event for each update. */
#ifndef PACKTRAIN_TRAIN_LOG_H
#define PACKTRAIN_TRAIN_LOG_H

#include "run/status.h"
#include "train/updates.h"

typedef struct {
    TrainingProgress *training;
    const Updater *updater;
    const RunStatus *status;
    Listener listener;
    Totals at_last_progress;
    Totals at_last_answer; /* when an update's loss last came back */
    Totals running;        /* right after the running update was started; zeroed if none runs */
    double recent_loss;    /* smoothed, for the progress bar */
} Logger;

Logger log_open(TrainingProgress *training, const Updater *updater, const RunStatus *status);

/* Call it whenever the updater has advanced or settled. Sends EVENT_STEP for an update that has
 * finished since: step, epoch, loss, grad_norm, learning_rate, and so far real_tokens, slots and
 * seconds. */
void log_finished_update(Logger *logger, double seconds);

/* `finished` is what the devices are known to have done. */
void log_progress(Logger *logger, Totals finished, double seconds);

/* Each adds a row to the history. The updater must have settled. */
bool log_loss(Logger *logger, Error *error);
bool log_scores(Logger *logger, json_t *scores, Error *error);

/* The last row, which also becomes the training's results. */
bool log_summary(Logger *logger, Error *error);

#endif
