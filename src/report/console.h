/* Shows a run's events to a person: notes, warnings, log rows and progress. */
#ifndef PACKTRAIN_REPORT_CONSOLE_H
#define PACKTRAIN_REPORT_CONSOLE_H

#include <stdbool.h>
#include <stdio.h>

#include "base/event.h"

typedef struct Console Console;

/* With `bars`, progress is one line that is redrawn in place, which needs a terminal; without, it
 * is an occasional plain line. `quiet` keeps only warnings. NULL when memory runs out. */
Console *console_new(FILE *stream, bool bars, bool quiet);

/* Valid until console_free, for one thread at a time. Activities are told apart by name and may
 * nest, as an evaluation does in training. */
Listener console_listener(Console *console);

/* Ends the line of an unfinished bar, so call it before printing an error. Takes NULL. */
void console_free(Console *console);

#endif
