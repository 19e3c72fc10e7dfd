/* What the loop tells of itself: rows of the history, progress, and an event for each update. */
#ifndef PACKTRAIN_TRAIN_LOG_H
#define PACKTRAIN_TRAIN_LOG_H

#include "run/status.h"
#include "train/updates.h"

typedef struct {
    Training *training;
    const Updater *updater;
    const Bulletin *bulletin;
    Listener listener;
    Totals at_last_progress;
    Totals at_last_answer; /* when an update's loss last came back */
    Totals running;        /* right after the running update was started; zeroed if none runs */
    double recent_loss;    /* smoothed, for the progress bar */
} Journal;

Journal journal_open(Training *training, const Updater *updater, const Bulletin *bulletin);

/* Call it whenever the updater has advanced or settled. Sends EVENT_STEP for an update that has
 * finished since: step, epoch, loss, grad_norm, learning_rate, and so far real_tokens, slots and
 * seconds. */
void journal_follow_updates(Journal *journal, double seconds);

/* `finished` is what the devices are known to have done. */
void journal_show_progress(Journal *journal, Totals finished, double seconds);

/* Each adds a row to the history. The updater must have settled. */
bool journal_log_loss(Journal *journal, Error *error);
bool journal_log_scores(Journal *journal, json_t *scores, Error *error);

/* The last row, which also becomes the training's results. */
bool journal_conclude(Journal *journal, Error *error);

#endif
