/* The environment variables that steer the fake. README.md describes them. */
#ifndef PACKTRAIN_TESTS_FAKE_SETTINGS_H
#define PACKTRAIN_TESTS_FAKE_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/files.h"

typedef enum {
    FAULT_NONE,
    FAULT_COMPILE_FULL,
    FAULT_UPLOAD_FULL,
    FAULT_UPLOAD_FULL_LATE,
    FAULT_LAUNCH_FULL,
    FAULT_LAUNCH_FULL_LATE,
    FAULT_LAUNCH_LATE,
    FAULT_REPLICA,
    FAULT_HANG,
    FAULT_COUNT,
} Fault;

typedef struct {
    int devices;
    int hosts;
    int host;
    int64_t memory; /* 0: no limit */
    bool hollow;
    Fault fault;
    int64_t fault_at;
    Path folder;
    Path report; /* empty: none */
} Settings;

int64_t settings_number(const char *variable, int64_t fallback);
bool settings_read(Settings *settings, Error *error);

/* Whether the compile, upload or launch of this number has the fault. */
bool settings_inject(const Settings *settings, Fault fault, int64_t number);

#endif
