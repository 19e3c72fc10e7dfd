#ifndef PACKTRAIN_CLI_COMMANDS_H
#define PACKTRAIN_CLI_COMMANDS_H

#include "packtrain.h"

typedef struct {
    const char *const *words;
    int count;
} Arguments;

static inline Arguments arguments_after(Arguments arguments, int skipped) {
    return (Arguments){arguments.words + skipped, arguments.count - skipped};
}

/* Each gets the arguments from its own name on. main prints the job's error. */
packtrain_status command_task(packtrain_job *job, Arguments arguments);
packtrain_status command_launcher(packtrain_job *job, Arguments arguments);
packtrain_status command_plan(packtrain_job *job, Arguments arguments);
packtrain_status command_predict(packtrain_job *job, Arguments arguments);
packtrain_status command_inspect(packtrain_job *job, Arguments arguments);
packtrain_status command_devices(packtrain_job *job, Arguments arguments);
packtrain_status command_setup(packtrain_job *job, Arguments arguments);
packtrain_status command_help(packtrain_job *job, Arguments arguments);

packtrain_status take_task_and_flags(packtrain_job *job, Arguments arguments);

/* Runs the job with these flags and prints its results. */
packtrain_status run_with_flags(packtrain_job *job, Arguments flags);

/* Lets the job call on Python, if this is the command that pip installs. */
void python_offer(packtrain_job *job);
void python_dismiss(void);

void signals_watch(packtrain_job *job);

/* Ends the process by the signal that stopped the job, if one did, so that a shell knows. */
void signals_conclude(void);

/* For a mistake that the library never sees. */
packtrain_status usage_error(const char *message);

#endif
