/* Private to src/api: what the Python package does for one command, through the job's callback.
 * python/packtrain/_assistant.py is the other side, and describes the messages. */
#ifndef PACKTRAIN_API_PYTHON_H
#define PACKTRAIN_API_PYTHON_H

#include "api/job.h"

/* With only `job` set, Python has no part in the command. */
typedef struct {
    packtrain_job *job;
    const Options *options;
    json_t *given; /* the flags as the user gave them */
    json_t *reply; /* to the first message */
    bool sends_logs;
} PythonWork;

/* If the flags need Python and the job can call it, Python replaces those flags by ones that the
 * library can act on. `command` is "run", "plan", "inspect" or "predict". */
bool python_start(PythonWork *work, const char *command, const TaskKind *kind, Options *options,
                  Listener listener, Error *error);

/* As copies.h describes them, or NULL. */
json_t *python_copies(const PythonWork *work);

/* A new reference to a run's state as the user knows it, with the given flags and rows. */
json_t *python_restore_state(const PythonWork *work, json_t *state);

/* Passes on what a logging service needs. */
void python_notify(const PythonWork *work, const Event *event);

/* Scores a data set's second validation and test splits, if it has such, and adds to `results`. */
bool python_score_other_splits(PythonWork *work, const TaskKind *kind, Caller caller,
                               json_t *results, Error *error);

/* After a run that succeeded: uploads the model, if that was asked for. */
bool python_finish(const PythonWork *work, Error *error);

void python_free(PythonWork *work);

#endif
