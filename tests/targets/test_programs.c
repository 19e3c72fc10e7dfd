/* Every program of every task and family, with dropout on, through the real compilers. */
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
    {H100, CUDA, "h100", true},         {H100_8, CUDA, "h100-8", false},
};

static int64_t replaced_bytes(const ProgramSpec *spec, ProgramKind kind) {
    int64_t bytes = 0;
    for (StateGroup group = 0; group < STATE_GROUP_COUNT; group++) {
        bytes += SIGNATURES[kind].access[group] == ACCESS_REPLACE ? state_bytes(spec, group) : 0;
    }
    return bytes;
}

static void check_program(const TargetCell *cell, const ProgramSpec *spec, ProgramKind kind) {
    Error error;
    ProgramCost cost;
    ProgramSource source =
        row_program(cell->row, spec, kind, topology_device_count(cell->topology));
    if (!topology_compile(cell->topology, &source, &cost, &error)) {
        fail_test(__FILE__, __LINE__, "%s: %s", SIGNATURES[kind].name, error.message);
    }
    assert_true(cost.donated >= replaced_bytes(spec, kind));
    assert_true(cost.peak >= cost.arguments && cost.arguments >= cost.donated);
    assert_int_equal(cost.donated > 0, kind != PROGRAM_EVALUATE);
    bytes_free(&source.text);
}

static void compiles(void **state) {
    const TargetCell *cell = *state;
    int devices = topology_device_count(cell->topology);
    TinyRun run = row_open(cell->row, topology_platform(cell->topology), devices);
    for (ProgramKind kind = 0; kind < PROGRAM_COUNT; kind++) {
        bool generates = run.task->kind->head == HEAD_SEQ2SEQ || run.options->max_new_tokens > 0;
        bool wanted =
            SIGNATURES[kind].layout == LAYOUT_USUAL &&
            (!SIGNATURES[kind].takes_integers || generates) &&
            ((kind != PROGRAM_EMBED && kind != PROGRAM_COMPARE) || run.task->kind->joint_loss);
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
