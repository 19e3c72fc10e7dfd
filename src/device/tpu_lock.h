/* A TPU serves one process at a time, for the files of this folder only. */
#ifndef PACKTRAIN_DEVICE_TPU_LOCK_H
#define PACKTRAIN_DEVICE_TPU_LOCK_H

#include "base/error.h"

/* After a TPU failed to start: if another process has it, puts that in front of the message. */
void tpu_lock_explain(Error *error);

#endif
