#include "base/random.h"
#include "task/folds.h"
#include "task/tasks.h"

enum { CLASSES = 3 };

/* Row i is on line i. With `group_size`, so many rows in turn are a group. */
static Task *make_folds(const Options *options, size_t count, size_t group_size, uint64_t seed,
                        bool has_values) {
    Error error;
    Task *task =
        task_new(&CLASSIFY_TASK,
                 (TaskSetup){.options = options, .has_folds = true, .fold = ALL_FOLDS}, &error);
    assert_ok(task, error);
    for (size_t i = 0; i < count; i++) {
        double lot = random_uniform(seed, i);
        Row row = {.line = i, .group = group_size ? json_sprintf("%zu", i / group_size) : NULL};
        row.cells[task_label_role(task)] =
            has_values ? json_real(lot * lot) : json_sprintf("%d", (int)(CLASSES * lot * lot));
        assert_ok(rows_add(&task->rows[SPLIT_TRAIN], &row, &error), error);
    }
    assert_ok(folds_take(task, &error), error);
    assert_int_equal(rows_count(&task->rows[SPLIT_EVAL]), count);
    return task;
}

static void each_fold_has_its_share_of_rows_and_classes(void **state) {
    (void)state;
    Options *options = options_new();
    for (uint64_t seed = 0; seed < 200; seed++) {
        size_t folds = 2 + random_bits(seed, 1) % 6;
        size_t count = 120 + random_bits(seed, 2) % 300;
        size_t group_size = seed % 4;
        options->num_folds = (int64_t)folds;
        options->group_column = group_size ? "group" : NULL;
        Task *task = make_folds(options, count, group_size, seed, false);
        const Rows *rows = &task->rows[SPLIT_EVAL];
        double counts[MOST_FOLDS + 1][CLASSES + 1] = {{0}};
        for (size_t i = 0; i < count; i++) {
            const Row *row = rows_at(rows, i);
            require(row->line == i && row->fold < folds);
            require(!group_size || row->fold == rows_at(rows, i - i % group_size)->fold);
            int label = json_string_value(row->cells[task_label_role(task)])[0] - '0';
            for (size_t j = 0; j < 4; j++) {
                counts[j / 2 ? MOST_FOLDS : row->fold][j % 2 ? CLASSES : label]++;
            }
        }
        for (size_t i = 0; i < folds * (CLASSES + 1); i++) {
            assert_near(counts[i % folds][i / folds], counts[MOST_FOLDS][i / folds] / (double)folds,
                        group_size > 1 ? 2 * (double)group_size : 0.999);
        }
        task_free(task);
    }
    options_free(options);
}

/* At random, the means of 100 such values would differ by about 0.03. */
static void the_folds_of_a_regression_have_one_mean(void **state) {
    (void)state;
    Options *options = options_new();
    options->num_folds = 4;
    for (uint64_t seed = 0; seed < 50; seed++) {
        Task *task = make_folds(options, 400, 0, seed, true);
        double means[4] = {0};
        for (size_t i = 0; i < 400; i++) {
            const Row *row = rows_at(&task->rows[SPLIT_EVAL], i);
            means[row->fold] += json_real_value(row->cells[task_label_role(task)]) / 100;
        }
        for (size_t fold = 1; fold < 4; fold++) {
            assert_near(means[fold], means[0], 0.01);
        }
        task_free(task);
    }
    options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fold_has_its_share_of_rows_and_classes),
        cmocka_unit_test(the_folds_of_a_regression_have_one_mean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
