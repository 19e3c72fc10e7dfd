/* Tests as the cells of a matrix: a row of the test program's own, in the column of a target.
 *
 * Each test program takes [COMPILER [PATTERN]]. A process holds one compiler: tpu (the default),
 * oldest-tpu or cuda13. It runs the cells whose names match the pattern, as in 'v2-8 ner *', or
 * without a pattern those that were added as usual. */
#ifndef PACKTRAIN_TESTS_TARGETS_CELLS_H
#define PACKTRAIN_TESTS_TARGETS_CELLS_H

#include "device/topology.h"
#include "support/support.h"

typedef enum { NEWEST_TPU, OLDEST_TPU, CUDA } Compiler;

/* The state of a test. */
typedef struct {
    const char *target;
    const void *row;
    Topology *topology; /* open while the test runs */
} TargetCell;

/* Also moves the compile cache to an empty folder, so that the compiler is really asked. */
Compiler cells_start(int argc, char **argv);

/* The cell is named "TARGET ROW_NAME". */
void cells_add(CMUnitTestFunction test, const char *target, const char *row_name, const void *row,
               bool usual);

/* The exit status, which is a failure when no cell was chosen. */
int cells_run(void);

const char *cells_plugin(void);

#endif
