/* Private to src/options. */
#ifndef PACKTRAIN_OPTIONS_PYTHON_FLAGS_H
#define PACKTRAIN_OPTIONS_PYTHON_FLAGS_H

#include "options/options.h"

/* Refuses what only the Python package can do. It has unset the flags that it saw to. */
bool python_flags_check(const Options *options, const char *task, Error *error);

/* Notes the flags that have no effect without another. */
void python_flags_report(const Options *options, Listener listener);

#endif
