/* The runs whose programs are checked for accelerators. */
#ifndef PACKTRAIN_TESTS_TARGETS_ROWS_H
#define PACKTRAIN_TESTS_TARGETS_ROWS_H

#include "support/tiny_run.h"

enum { V2 = 1, V3 = 2, V5E = 4, V5E_16 = 8, OLD_V2 = 16, OLD_V5E = 32, H100 = 64, H100_8 = 128 };
enum { MAX_FLAGS = 8 };

typedef struct {
    const char *task;
    const char *family;
    unsigned usual; /* the columns in which `make test-targets` or `-cuda` compiles it */
    unsigned only;  /* if not 0, the columns that it makes sense in */
    const char *flags[MAX_FLAGS + 1];
    const char *compute; /* if not bf16 */
    const char *shows;   /* what the flags add to the step's text, given several devices */
    int64_t chunk;       /* of the head's targets, or 0 */
    size_t length;       /* of the rows, in place of the plan's; or 0 */
    size_t groups;       /* of an update with a joint loss, likewise */
} ProgramRow;

extern const ProgramRow ROWS[];
extern const size_t ROW_COUNT;

/* The caller frees it. */
Bytes row_name(const ProgramRow *row);

bool row_suits(const ProgramRow *row, Platform platform);

/* With dropout on. */
TinyRun row_open(const ProgramRow *row, Platform platform, int devices);

/* Its text must show the row's precision and collectives. The caller frees that. */
ProgramSource row_program(const ProgramRow *row, const ProgramSpec *spec, ProgramKind kind,
                          int devices);

#endif
