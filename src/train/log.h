/* What the loop reports: rows of the history, progress, and an event for each update. */
#ifndef PACKTRAIN_TRAIN_LOG_H
#define PACKTRAIN_TRAIN_LOG_H

#include "train/updates.h"

/* Called after each new row of the history. */
typedef struct {
    void (*call)(void *context);
    void *context;
} LogHook;

typedef struct {
    TrainingProgress *training;
    const Updater *updater;
    LogHook hook;
    Listener listener;
    Totals at_last_progress;
    Totals at_last_answer; /* when an update's loss last came back */
    Totals running;        /* right after the running update was started; zeroed if none runs */
    double recent_loss;    /* smoothed, for the progress bar */
} Logger;

Logger log_open(TrainingProgress *training, const Updater *updater, LogHook hook);

/* Call it whenever the updater has advanced or waited. Sends EVENT_STEP for an update that has
 * finished since: step, epoch, loss, grad_norm, learning_rate, and so far real_tokens, slots and
 * seconds. */
void log_finished_update(Logger *logger, double seconds);

/* `finished` is what the devices are known to have done. */
void log_progress(Logger *logger, Totals finished, double seconds);

/* Each adds a row to the history. No update may be running. */
bool log_loss(Logger *logger, Error *error);
bool log_scores(Logger *logger, json_t *scores, Error *error);

/* The last row, which also becomes the training's results. */
bool log_summary(Logger *logger, Error *error);

#endif
