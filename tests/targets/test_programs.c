/* Every program of every task and family, with dropout on, through the real compilers. */
#include <stdio.h>
#include <string.h>

#include "base/strings.h"
#include "cells.h"
#include "rows.h"

static const struct {
    unsigned bit;
    Compiler compiler;
    const char *target;
    bool whole; /* otherwise only the rows that name it in `usual` */
} COLUMNS[] = {
    {V2, NEWEST_TPU, "v2-8", true},     {V3, NEWEST_TPU, "v3-8", false},
    {V5E, NEWEST_TPU, "v5e-8", true},   {V5E_16, NEWEST_TPU, "v5e-16", true},
    {OLD_V2, OLDEST_TPU, "v2-8", true}, {OLD_V5E, OLDEST_TPU, "v5e-8", true},
    {H100, CUDA, "h100", true},
};

static int64_t replaced_bytes(const ProgramSpec *spec, ProgramKind kind) {
    int64_t bytes = 0;
    for (StateGroup group = 0; group < STATE_GROUP_COUNT; group++) {
        bytes += SIGNATURES[kind].access[group] == ACCESS_REPLACE ? state_bytes(spec, group) : 0;
    }
    return bytes;
}

static void check_text(const char *text, ProgramKind kind, const ProgramRow *row, int devices) {
    const Signature *signature = &SIGNATURES[kind];
    const char *compute = row->compute ? row->compute : "bf16";
    bool runs_model = signature->takes_batch || signature->takes_integers;
    bool updates = signature->access[STATE_WEIGHTS] == ACCESS_REPLACE;
    char replicas[32];
    snprintf(replicas, sizeof replicas, "num_replicas = %d ", devices);
    require(strstr(text, replicas));
    assert_int_equal(strstr(text, "xbf16>") != NULL, runs_model && string_equal(compute, "bf16"));
    assert_int_equal(strstr(text, "xf16>") != NULL, runs_model && string_equal(compute, "f16"));
    assert_int_equal(strstr(text, "all_reduce") != NULL, updates && devices > 1);
    if (row->shows && kind == PROGRAM_STEP && devices > 1) {
        require(strstr(text, row->shows));
    }
}

static void check_program(const TargetCell *cell, const ProgramSpec *spec, ProgramKind kind) {
    Error error;
    ProgramSource source;
    ProgramCost cost;
    assert_ok(build_program(spec, kind, &source, &error), error);
    check_text(source.text.data, kind, cell->row, topology_device_count(cell->topology));
    if (!topology_compile(cell->topology, &source.text, &cost, &error)) {
        fail_test(__FILE__, __LINE__, "%s: %s", SIGNATURES[kind].name, error.message);
    }
    assert_true(cost.donated >= replaced_bytes(spec, kind));
    assert_int_equal(cost.donated > 0, kind != PROGRAM_EVALUATE);
    bytes_free(&source.text);
}

static void compiles(void **state) {
    const TargetCell *cell = *state;
    int devices = topology_device_count(cell->topology);
    TinyRun run = row_open(cell->row, topology_platform(cell->topology), devices);
    for (ProgramKind kind = 0; kind < PROGRAM_COUNT; kind++) {
        bool wanted = !SIGNATURES[kind].takes_integers || run.task->kind->head == HEAD_SEQ2SEQ;
        assert_int_equal(program_devices(&run.plan.spec, kind), wanted ? devices : 0);
        if (wanted) {
            check_program(cell, &run.plan.spec, kind);
        }
    }
    tiny_run_close(&run);
}

int main(int argc, char **argv) {
    Compiler compiler = cells_start(argc, argv);
    for (const ProgramRow *row = ROWS; row < ROWS + ROW_COUNT; row++) {
        Bytes name = row_name(row);
        for (size_t i = 0; i < COUNT_OF(COLUMNS); i++) {
            bool usual = row->usual & COLUMNS[i].bit;
            bool belongs = row->only ? row->only & COLUMNS[i].bit : COLUMNS[i].whole;
            if (COLUMNS[i].compiler == compiler && (usual || belongs)) {
                cells_add(compiles, COLUMNS[i].target, bytes_text(&name), row, usual);
            }
        }
        bytes_free(&name);
    }
    return cells_run();
}
