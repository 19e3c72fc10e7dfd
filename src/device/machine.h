/* The accelerators that the kernel shows, found without starting them. */
#ifndef PACKTRAIN_DEVICE_MACHINE_H
#define PACKTRAIN_DEVICE_MACHINE_H

#include <glob.h>

#include "base/files.h"

/* $PACKTRAIN_SYSTEM_ROOT, or "". Tests put a made-up machine there, and it stands for / wherever
 * accelerators and their plugins are looked for. */
const char *machine_root(void);

/* The paths that match `pattern` under `folder`, which is taken literally. Call globfree. */
glob_t machine_glob(const char *folder, const char *pattern);

typedef struct {
    char text[256];
} Line;

/* The first line of a file of /sys or /proc, fit to print; empty if there is none. */
Line machine_line(const char *folder, const char *name);

typedef struct {
    int count;
    char generation[32]; /* such as "v5e" */
    bool are_known;      /* otherwise only their vendor and class suggest a TPU */
} TpuChips;

TpuChips machine_tpu(const char *root);

typedef struct {
    int count;
    bool hidden;     /* by CUDA_VISIBLE_DEVICES */
    bool has_driver; /* in the kernel, as far as this process can see */
    Line model;      /* may be empty, like the next */
    Line driver;     /* such as "550.54.15" */
} Gpus;

Gpus machine_gpus(void);

#endif
