/* Every program, in bf16 with dropout on 8 replicas, through the real TPU compiler. */
#include <string.h>

#include "device/topology.h"
#include "support/support.h"
#include "support/tiny_run.h"

static void check_programs(const char *slice, const TaskKind *task, const char *family) {
    Error error;
    Topology *topology = topology_open(slice, NULL, &error);
    assert_ok(topology, error);
    assert_int_equal(topology_device_count(topology), 8);
    bool is_t5 = task == &SEQ2SEQ_TASK;
    const char *flags[] = {is_t5 ? "--predict_with_generate" : NULL, "--num_beams=4",
                           "--optim=adafactor", NULL};
    TinyRun run = tiny_run_open(task, family, flags, (Hardware){PLATFORM_TPU, 8, true});
    ModelConfig *config = &run.sources.model->config;
    config->dropout = config->attention_dropout = config->token_dropout = config->sequence_dropout =
        0.1;
    int64_t weight_bytes = 4 * (int64_t)parameters_total_size(&run.sources.model->parameters);
    for (ProgramKind kind = 0; kind < PROGRAM_COUNT; kind++) {
        if (program_devices(&run.plan.blueprint, kind) == 0) {
            assert_false(is_t5);
            continue;
        }
        ProgramSource source;
        ProgramCost memory;
        assert_ok(programs_write(&run.plan.blueprint, kind, &source, &error) &&
                      topology_compile(topology, &source.text, &memory, &error),
                  error);
        bool updates = SIGNATURES[kind].access[STATE_WEIGHTS] == ACCESS_REPLACE;
        assert_contains(source.text.data, "num_replicas = 8");
        assert_int_equal(strstr(source.text.data, "xbf16>") != NULL, kind != PROGRAM_UPDATE);
        assert_int_equal(strstr(source.text.data, "all_reduce") != NULL, updates);
        int64_t copies = is_t5 ? 1 : 3; /* Adafactor's state is small */
        assert_true(memory.donated >=
                    (updates ? copies : kind == PROGRAM_ACCUMULATE) * weight_bytes);
        assert_int_equal(memory.donated > 0, kind != PROGRAM_EVALUATE);
        bytes_free(&source.text);
    }
    tiny_run_close(&run);
    topology_close(topology);
}

static void compiles_for_v3_8(void **state) {
    (void)state;
    check_programs("v3-8", &NER_TASK, "distilbert");
    check_programs("v3-8", &MLM_TASK, "bert");
    check_programs("v3-8", &CLASSIFY_TASK, "xlm-roberta");
}

static void compiles_for_v5e_8(void **state) {
    (void)state;
    check_programs("v5e-8", &NER_TASK, "bert");
    check_programs("v5e-8", &MLM_TASK, "roberta");
    check_programs("v5e-8", &CLASSIFY_TASK, "distilbert");
}

static void t5_compiles_tied_and_untied(void **state) {
    (void)state;
    check_programs("v3-8", &SEQ2SEQ_TASK, "t5");
    check_programs("v3-8", &SEQ2SEQ_TASK, "flan-t5");
    check_programs("v5e-8", &SEQ2SEQ_TASK, "t5");
    check_programs("v5e-8", &SEQ2SEQ_TASK, "flan-t5");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compiles_for_v3_8),
        cmocka_unit_test(compiles_for_v5e_8),
        cmocka_unit_test(t5_compiles_tied_and_untied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
