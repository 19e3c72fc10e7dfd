#include <string.h>
#include <sys/mman.h>

#include "support/support.h"
#include "support/tiny_run.h"
#include "task/mlm/mlm.h"

static void check_example(const Blocks *blocks, Dataset dataset, size_t index, const int32_t *ids) {
    Error error;
    Examples drawn = {0};
    assert_ok(dataset_draw(&dataset, (Selection){&index, 1}, 0, &drawn, &error), error);
    Example example = examples_at(&drawn, 0);
    int32_t unmasked[8];
    require(example.length <= COUNT_OF(unmasked));
    memcpy(unmasked, example.tokens, example.length * sizeof *unmasked);
    for (size_t i = 0; i < example.target_count; i++) {
        unmasked[example.targets[i].position] = example.targets[i].label;
    }
    assert_int_equal(blocks_row_at(blocks, index, 0), 1);
    assert_int_equal(example.length, 5);
    assert_memory_equal(unmasked + 1, ids, 3 * sizeof *ids);
    examples_free(&drawn);
}

/* The first row is 16 GiB of pages that are never touched. */
static void a_row_may_start_past_32_bits(void **state) {
    (void)state;
    static const int32_t ids[] = {20, 21, 22};
    const uint64_t far = ((uint64_t)1 << 32) + 62; /* with its two special tokens, whole blocks */
    const uint64_t starts[] = {0, far, far + COUNT_OF(ids)};
    size_t size = starts[2] * sizeof *ids;
    int32_t *tokens = mmap(NULL, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(tokens != MAP_FAILED);
    memcpy(tokens + far, ids, sizeof ids);
    TinyRun run = tiny_run_open(&MLM_TASK, "bert", (const char *[]){NULL},
                                (Hardware){.platform = PLATFORM_CPU, .count = 1});
    assert_int_equal(run.task->setup.max_length, 64);
    for (int by_line = 0; by_line <= 1; by_line++) {
        MaskedSplit masked = ((Mlm *)run.task)->splits[SPLIT_TRAIN];
        Blocks blocks = {{tokens, starts, 2, (const uint64_t[]){0, 1}, 2},
                         0,
                         2,
                         masked.blocks->frame,
                         64,
                         .by_line = by_line};
        masked.blocks = &blocks;
        check_example(&blocks, mlm_dataset(&masked, blocks_measure(&blocks, 2)),
                      by_line ? 1 : (far + 2) / 64, ids);
    }
    tiny_run_close(&run);
    munmap(tokens, size);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_row_may_start_past_32_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
