/* Which accelerators this machine has, and where their plugins lie. */
#ifndef PACKTRAIN_DEVICE_HARDWARE_H
#define PACKTRAIN_DEVICE_HARDWARE_H

#include "base/bytes.h"
#include "base/files.h"

typedef enum { PLATFORM_TPU, PLATFORM_CUDA, PLATFORM_CPU, PLATFORM_COUNT } Platform;

const char *platform_name(Platform platform);  /* "cuda", as flags and files spell it */
const char *platform_title(Platform platform); /* "GPU", as messages do */

/* PLATFORM_COUNT for any other name. */
Platform platform_named(const char *name);

bool hardware_has_tpu(void);
bool hardware_has(Platform platform);

/* Appends what machine code compiled for this host's processor depends on. */
void hardware_describe_cpu(Bytes *description);

bool hardware_find_plugin(Platform platform, Path *path, Error *error);

#endif
