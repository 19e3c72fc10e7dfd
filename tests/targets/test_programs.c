/* Every program of every task and family, with dropout on, through the real compilers. */
#include <stdio.h>
#include <string.h>

#include "base/strings.h"
#include "cells.h"
#include "support/tiny_run.h"

enum { V2 = 1, V3 = 2, V5E = 4, V5E_16 = 8, OLD_V2 = 16, OLD_V5E = 32, H100 = 64, MAX_FLAGS = 8 };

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

typedef struct {
    const char *task;
    const char *family;
    unsigned usual; /* the columns in which `make test-targets` compiles it */
    unsigned only;  /* if not 0, the columns that it makes sense in */
    const char *flags[MAX_FLAGS + 1];
    const char *compute; /* if not bf16 */
    const char *shows;   /* what the flags add to the step's text, given several devices */
} Row;

static const Row ROWS[] = {
    {"ner", "bert", .usual = V5E},
    {"ner", "distilbert", .usual = V3},
    {"ner", "roberta", .usual = 0},
    {"ner", "xlm-roberta", .usual = 0},
    {"mlm", "bert", .usual = V3},
    {"mlm", "distilbert", .usual = OLD_V2},
    {"mlm", "roberta", .usual = V5E},
    {"mlm", "xlm-roberta", .usual = 0},
    {"classify", "bert", .usual = OLD_V5E},
    {"classify", "distilbert", .usual = V5E},
    {"classify", "roberta", .usual = 0},
    {"classify", "xlm-roberta", .usual = V3},
    {"classify", "bert", .flags = {"--label_column_name=topics", "--optim=sgd"}},
    {"classify", "bert", .flags = {"--label_column_name=score", "--bf16=false"}, .compute = "f32"},
    {"ner", "bert", .only = V5E, .flags = {"--packing=false", "--label_smoothing_factor=0.1"}},
    {"mlm", "xlm-roberta", .usual = V2 | OLD_V5E,
     .flags = {"--shard_optimizer", "--gradient_checkpointing"}, .shows = "reduce_scatter"},
    {"classify", "bert", .only = V2 | H100,
     .flags = {"--optim=sgd", "--head_optim=adamw", "--freeze=embeddings"}},
    {"ner", "bert", .only = H100, .flags = {"--fp16"}, .compute = "f16"},
    {"seq2seq", "t5", .usual = V3 | V5E | OLD_V2,
     .flags = {"--predict_with_generate", "--num_beams=4", "--optim=adafactor"}},
    {"seq2seq", "flan-t5", .usual = V3 | V5E,
     .flags = {"--predict_with_generate", "--num_beams=1"}},
};

static int64_t replaced_bytes(const Blueprint *blueprint, ProgramKind kind) {
    int64_t bytes = 0;
    for (StateGroup group = 0; group < STATE_GROUP_COUNT; group++) {
        bytes +=
            SIGNATURES[kind].access[group] == ACCESS_REPLACE ? state_bytes(blueprint, group) : 0;
    }
    return bytes;
}

static void check_text(const char *text, ProgramKind kind, const Row *row, int devices) {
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

static void check_program(const Cell *cell, const Blueprint *blueprint, ProgramKind kind) {
    Error error;
    ProgramSource source;
    ProgramCost cost;
    assert_ok(programs_write(blueprint, kind, &source, &error), error);
    check_text(source.text.data, kind, cell->row, topology_device_count(cell->topology));
    if (!topology_compile(cell->topology, &source.text, &cost, &error)) {
        fail_test(__FILE__, __LINE__, "%s: %s", SIGNATURES[kind].name, error.message);
    }
    assert_true(cost.donated >= replaced_bytes(blueprint, kind));
    assert_int_equal(cost.donated > 0, kind != PROGRAM_EVALUATE);
    bytes_free(&source.text);
}

static void compiles(void **state) {
    const Cell *cell = *state;
    const Row *row = cell->row;
    Error error;
    const TaskKind *task = task_named(row->task, &error);
    assert_ok(task, error);
    Hardware hardware = {.platform = topology_platform(cell->topology),
                         .count = (size_t)topology_device_count(cell->topology),
                         .has_bf16 = true};
    TinyRun run = tiny_run_open(task, row->family, row->flags, hardware);
    ModelConfig *config = &run.sources.model->config;
    config->dropout = config->attention_dropout = config->token_dropout = config->sequence_dropout =
        0.1;
    for (ProgramKind kind = 0; kind < PROGRAM_COUNT; kind++) {
        bool wanted = !SIGNATURES[kind].takes_integers || task->head->needs_decoder;
        assert_int_equal(program_devices(&run.plan.blueprint, kind), wanted ? hardware.count : 0);
        if (wanted) {
            check_program(cell, &run.plan.blueprint, kind);
        }
    }
    tiny_run_close(&run);
}

int main(int argc, char **argv) {
    Compiler compiler = cells_start(argc, argv);
    for (const Row *row = ROWS; row < ROWS + COUNT_OF(ROWS); row++) {
        Bytes name = {0};
        bytes_printf(&name, "%s %s", row->task, row->family);
        for (const char *const *flag = row->flags; *flag; flag++) {
            bytes_printf(&name, " %s", *flag);
        }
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
