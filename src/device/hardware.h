/* Which platforms this machine has, and which plugin serves each. */
#ifndef PACKTRAIN_DEVICE_HARDWARE_H
#define PACKTRAIN_DEVICE_HARDWARE_H

#include "base/bytes.h"
#include "base/files.h"

typedef enum { PLATFORM_TPU, PLATFORM_CUDA, PLATFORM_CPU, PLATFORM_COUNT } Platform;

const char *platform_name(Platform platform);  /* "cuda", as flags and files spell it */
const char *platform_title(Platform platform); /* "GPU", as messages do */

/* PLATFORM_COUNT for any other name. */
Platform platform_named(const char *name);

/* Real chips of a known generation: no made-up machine counts. */
bool hardware_has_tpu(void);

/* Whether it is there, usable or not. */
bool hardware_has(Platform platform);

/* Fails if it is absent, or lacks a driver that any plugin could use. */
bool hardware_check(Platform platform, Error *error);

typedef struct {
    char text[96];
} Reason;

/* Why automatic selection came to `chosen`, as in "this machine has no TPU"; empty for a TPU. */
Reason hardware_passed_over(Platform chosen);

/* Appends what machine code compiled for this host's processor depends on. */
void hardware_describe_cpu(Bytes *description);

/* Needs no hardware. With a GPU, it is one that the driver can run. */
bool hardware_find_plugin(Platform platform, Path *path, Error *error);

#endif
