/* Plugins write harmless but alarming lines to stderr as they start. These hold them back.
 * stderr is the whole process's, so the lines of other threads are held back too.
 * They also put back the handlers of SIGINT, SIGTERM and SIGHUP, which libtpu replaces. */
#ifndef PACKTRAIN_DEVICE_QUIET_STDERR_H
#define PACKTRAIN_DEVICE_QUIET_STDERR_H

#include <stdbool.h>

/* Whether plugins that this thread starts from now on write freely. At first they do not. */
void quiet_stderr_disable(bool shown);
bool quiet_stderr_is_disabled(void);

/* Pairs may nest. The lines do appear if one of them failed, or if the process dies meanwhile. */
void quiet_stderr_begin(void);
void quiet_stderr_end(bool failed);

#endif
