#include "cells.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/strings.h"

enum { MAX_CELLS = 512 };

static const struct {
    const char *name;
    const char *plugin;
} COMPILERS[] = {
    [NEWEST_TPU] = {"tpu", PLUGIN_DIR "/libtpu.so"},
    [OLDEST_TPU] = {"oldest-tpu", PLUGIN_DIR "/oldest-tpu/libtpu.so"},
    [CUDA] = {"cuda13", PLUGIN_DIR "/cuda13/jax_plugins/xla_cuda13/xla_cuda_plugin.so"},
};

static Compiler compiler;
static const char *pattern;
static Arena names;
static TargetCell cells[MAX_CELLS];
static struct CMUnitTest tests[MAX_CELLS];
static size_t count;

Compiler cells_start(int argc, char **argv) {
    while (argc > 1 && !string_equal(argv[1], COMPILERS[compiler].name)) {
        if (++compiler == COUNT_OF(COMPILERS)) {
            fprintf(stderr, "usage: %s [tpu|oldest-tpu|cuda13 [PATTERN]]\n", argv[0]);
            exit(2);
        }
    }
    pattern = argc > 2 ? argv[2] : NULL;
    setenv("TPU_SKIP_MDS_QUERY", "1", 1);
    setenv("XDG_CACHE_HOME", scratch_path("cache"), 1);
    return compiler;
}

const char *cells_plugin(void) {
    return COMPILERS[compiler].plugin;
}

static int open_target(void **state) {
    TargetCell *cell = *state;
    Error error;
    cell->topology = topology_open(cell->target, cells_plugin(), &error);
    assert_ok(cell->topology, error);
    return 0;
}

static int close_target(void **state) {
    TargetCell *cell = *state;
    topology_close(cell->topology);
    return 0;
}

void cells_add(CMUnitTestFunction test, const char *target, const char *row_name, const void *row,
               bool usual) {
    const char *name = arena_printf(&names, "%s %s", target, row_name);
    require(name && count < MAX_CELLS);
    if (pattern ? fnmatch(pattern, name, 0) == 0 : usual) {
        cells[count] = (TargetCell){.target = target, .row = row};
        tests[count] = (struct CMUnitTest){name, test, open_target, close_target, &cells[count]};
        count++;
    }
}

int cells_run(void) {
    if (count == 0) {
        fprintf(stderr, "no cell is chosen; try the pattern '*'\n");
        return 2;
    }
    return _cmocka_run_group_tests(COMPILERS[compiler].name, tests, count, NULL, NULL) != 0;
}
