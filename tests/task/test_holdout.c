#include "base/random.h"
#include "task/holdout.h"
#include "task/tasks.h"

/* Row i is on line i, and the first `rare` rows have the class "rare". */
static Task *hold_out(const TaskKind *kind, const Options *options, size_t count, size_t rare) {
    Error error;
    Task *task = task_new(kind, (TaskSetup){.options = options, .wanted = {true, true}}, &error);
    assert_ok(task, error);
    for (size_t i = 0; i < count; i++) {
        Row row = {.line = i};
        if (kind == &CLASSIFY_TASK) {
            row.cells[task_label_role(task)] = json_string(i < rare ? "rare" : "common");
        }
        assert_ok(rows_add(&task->rows[SPLIT_TRAIN], &row, &error), error);
    }
    assert_ok(holdout_take(task, &error), error);
    return task;
}

static void every_task_splits_its_rows_in_their_order(void **state) {
    (void)state;
    static const TaskKind *const KINDS[] = {&CLASSIFY_TASK, &NER_TASK, &SEQ2SEQ_TASK, &MLM_TASK};
    Options *options = options_new();
    for (uint64_t seed = 0; seed < 200; seed++) {
        size_t count = 20 + random_bits(seed, 0) % 300;
        size_t rare = 1 + random_bits(seed, 1) % (count / 2);
        double percent = options->validation_split_percentage =
            (double)(10 + random_bits(seed, 2) % 40);
        options->data_seed = (int64_t)seed;
        Task *task = hold_out(KINDS[seed % COUNT_OF(KINDS)], options, count, rare);
        const Rows *kept = &task->rows[SPLIT_TRAIN];
        const Rows *held = &task->rows[SPLIT_EVAL];
        assert_near((double)rows_count(held), (double)count * percent / 100, 1);
        size_t next_held = 0;
        size_t rare_held = 0;
        for (size_t line = 0; line < count; line++) {
            bool is_held = next_held < rows_count(held) && rows_at(held, next_held)->line == line;
            require(is_held || rows_at(kept, line - next_held)->line == line);
            require(task->kind != &MLM_TASK || is_held == (line < rows_count(held)));
            next_held += is_held;
            rare_held += is_held && line < rare;
        }
        assert_int_equal(rows_count(kept) + rows_count(held), count);
        if (task->kind == &CLASSIFY_TASK) {
            assert_near((double)rare_held, (double)rare * percent / 100, 1.01);
            require(rare_held < rare);
        }
        task_free(task);
    }
    options_free(options);
}

static void only_some_tasks_hold_out_unasked(void **state) {
    (void)state;
    Options *options = options_new();
    require(holdout_is_assumed(&CLASSIFY_TASK, options) && holdout_is_assumed(&MLM_TASK, options));
    require(!holdout_is_assumed(&NER_TASK, options) && !holdout_is_assumed(&SEQ2SEQ_TASK, options));
    options->validation_split_percentage = 5;
    require(holdout_is_assumed(&NER_TASK, options));
    options->validation_file = "dev.conll";
    Task *task = hold_out(&NER_TASK, options, 100, 0);
    assert_int_equal(rows_count(&task->rows[SPLIT_TRAIN]), 100);
    task_free(task);
    options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_task_splits_its_rows_in_their_order),
        cmocka_unit_test(only_some_tasks_hold_out_unasked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
