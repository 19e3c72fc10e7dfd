/* Private to src/api: the listeners of one command: console, run files, Python and callback. */
#ifndef PACKTRAIN_API_LISTENERS_H
#define PACKTRAIN_API_LISTENERS_H

#include "api/python.h"
#include "report/console.h"
#include "report/run_files.h"

typedef struct {
    packtrain_job *job;
    Console *console; /* or NULL, like the next */
    RunFiles *run_files;
    PythonWork python;
} Listeners;

/* The listener is valid until listeners_close, and `listeners` must not move meanwhile. */
Listener listeners_open(Listeners *listeners, packtrain_job *job);

/* Adds the files that report on a run. */
bool listeners_add_run_files(Listeners *listeners, const Options *options, Error *error);

/* For work that those files are not about. */
void listeners_drop_run_files(Listeners *listeners);

void listeners_close(Listeners *listeners);

#endif
