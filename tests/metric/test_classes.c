/* Against what tests/references/classes.py recorded from scikit-learn and SciPy. */
#include <math.h>

#include "base/json.h"
#include "base/random.h"
#include "metric/classes.h"
#include "support/support.h"

enum { MOST_CELLS = 160 };

/* A case's array, in each of the types that the scores take. */
typedef struct {
    size_t size;
    int32_t classes[MOST_CELLS];
    bool flags[MOST_CELLS];
    double reals[MOST_CELLS];
} Cells;

static Cells cells_of(const json_t *item, const char *key) {
    const json_t *array = json_object_get(item, key);
    Cells cells = {.size = json_array_size(array)};
    require(cells.size > 0 && cells.size <= MOST_CELLS);
    for (size_t i = 0; i < cells.size; i++) {
        cells.reals[i] = json_number_value(json_array_get(array, i));
        cells.classes[i] = (int32_t)cells.reals[i];
        cells.flags[i] = cells.classes[i] != 0;
    }
    return cells;
}

/* Both are [count, classes]. */
typedef struct {
    const bool *gold;
    const double *scores;
    size_t classes;
} Grid;

static void read_row(void *context, size_t example, bool *gold, double *scores) {
    const Grid *grid = context;
    for (size_t i = 0; i < grid->classes; i++) {
        gold[i] = grid->gold[example * grid->classes + i];
        scores[i] = grid->scores[example * grid->classes + i];
    }
}

#define SCORED(gold, scores, count, classes)                                                       \
    ((ScoredExamples){count, classes, read_row, &(Grid){gold, scores, classes}})

static size_t classes_of(const json_t *item) {
    json_int_t classes = json_integer_value(json_object_get(item, "classes"));
    require(classes > 0);
    return (size_t)classes;
}

/* An expected score that is null or absent is undefined. */
static void compare(const json_t *item, const char *key, const json_t *expected, double value) {
    double wanted = json_number_value(expected);
    if (json_is_number(expected) ? !(fabs(value - wanted) <= 1e-9 * fmax(1, fabs(wanted)))
                                 : !isnan(value)) {
        fail_test(__FILE__, __LINE__, "%s is %.15g in %s", key, value, json_dumps(item, 0));
    }
}

static void check_score(const json_t *item, const char *key, double value) {
    compare(item, key, json_object_get(item, key), value);
}

static void check_retrieval(const json_t *item, const char *key, Retrieval found) {
    const json_t *expected = json_object_get(item, key);
    compare(item, key, json_array_get(expected, 0), found.precision);
    compare(item, key, json_array_get(expected, 1), found.recall);
    compare(item, key, json_array_get(expected, 2), found.f1);
}

static void check_class_scores(const json_t *item, const ClassScores *scores) {
    check_score(item, "accuracy", scores->accuracy);
    check_score(item, "matthews", scores->matthews);
    check_retrieval(item, "binary", scores->binary);
    check_retrieval(item, "micro", scores->micro);
    check_retrieval(item, "macro", scores->macro);
    check_retrieval(item, "weighted", scores->weighted);
}

static void check_single(const json_t *item, const Cells *gold, const Cells *predicted) {
    ClassScores scores;
    Error error;
    assert_ok(classes_score(gold->classes, predicted->classes, gold->size, classes_of(item),
                            &scores, &error),
              error);
    check_class_scores(item, &scores);
    check_score(item, "kappa", grades_quadratic_kappa(gold->reals, predicted->reals, gold->size));
}

static void check_log_losses(const json_t *item, const Cells *gold, const Cells *scores) {
    size_t classes = classes_of(item);
    double share = (double)classes / (double)gold->size;
    double binary = 0;
    double single = 0;
    for (size_t row = 0; row < gold->size; row += classes) {
        float truth[MOST_CELLS];
        float one_hot[MOST_CELLS] = {0};
        double sigmoid[MOST_CELLS];
        double softmax[MOST_CELLS];
        double sum = 0;
        size_t first = 0;
        for (size_t id = classes; id-- > 0;) {
            truth[id] = gold->flags[row + id];
            first = gold->flags[row + id] ? id : first;
            sigmoid[id] = 1 / (1 + exp(-20 * scores->reals[row + id]));
            sum += exp(20 * scores->reals[row + id]);
        }
        for (size_t id = 0; id < classes; id++) {
            softmax[id] = exp(20 * scores->reals[row + id]) / sum;
        }
        one_hot[first] = 1;
        binary += share * classes_log_loss(truth, sigmoid, classes, true);
        single += share * classes_log_loss(one_hot, softmax, classes, false);
    }
    check_score(item, "binary_log_loss", binary);
    check_score(item, "log_loss", single);
}

static void check_average_precisions(const json_t *item, const Cells *gold, const Cells *scores) {
    size_t classes = classes_of(item);
    for (size_t k = 1; k <= 3; k++) {
        double sum = 0;
        for (size_t row = 0; row < gold->size; row += classes) {
            sum += classes_average_precision(gold->flags + row, scores->reals + row, classes, k);
        }
        compare(item, "map", json_array_get(json_object_get(item, "map"), k - 1),
                sum * (double)classes / (double)gold->size);
    }
}

static void check_sets(const json_t *item, const Cells *gold, const Cells *predicted) {
    size_t classes = classes_of(item);
    size_t count = gold->size / classes;
    ClassScores scores;
    Error error;
    assert_ok(
        classes_score_sets(SCORED(gold->flags, predicted->reals, count, classes), &scores, &error),
        error);
    check_class_scores(item, &scores);
    Cells confidences = cells_of(item, "scores");
    double area;
    assert_ok(
        classes_roc_auc(SCORED(gold->flags, confidences.reals, count, classes), &area, &error),
        error);
    check_score(item, "roc_auc", area);
    check_log_losses(item, gold, &confidences);
    check_average_precisions(item, gold, &confidences);
}

static void check_values(const json_t *item, const Cells *gold, const Cells *predicted) {
    ValueScores scores;
    Error error;
    assert_ok(values_score(gold->reals, predicted->reals, gold->size, &scores, &error), error);
    check_score(item, "mse", scores.mse);
    check_score(item, "rmse", scores.rmse);
    check_score(item, "pearson", scores.pearson);
    check_score(item, "spearman", scores.spearman);
}

static void scores_equal_the_references(void **state) {
    (void)state;
    static const struct {
        const char *name;
        void (*check)(const json_t *item, const Cells *gold, const Cells *predicted);
    } GROUPS[] = {{"single", check_single}, {"sets", check_sets}, {"values", check_values}};
    Error error;
    json_t *fixture = json_read_object(fixture_path("metric/classes.json"), &error);
    assert_ok(fixture, error);
    for (size_t group = 0; group < COUNT_OF(GROUPS); group++) {
        const json_t *cases = json_object_get(fixture, GROUPS[group].name);
        require(json_array_size(cases) > 20);
        for (size_t i = 0; i < json_array_size(cases); i++) {
            const json_t *item = json_array_get(cases, i);
            Cells gold = cells_of(item, "gold");
            Cells predicted = cells_of(item, "predicted");
            GROUPS[group].check(item, &gold, &predicted);
        }
    }
    json_decref(fixture);
}

static void the_area_is_the_share_of_pairs_in_order(void **state) {
    (void)state;
    enum { COUNT = 30 };
    for (uint64_t key = 0; key < 100; key++) {
        bool gold[COUNT];
        double scores[COUNT];
        for (size_t i = 0; i < COUNT; i++) {
            gold[i] = i < 2 ? i == 0 : random_uniform(key, 2 * i) < 0.3;
            scores[i] = (double)(random_bits(key, 2 * i + 1) % (key + 1));
        }
        double points = 0;
        double pairs = 0;
        for (size_t i = 0; i < COUNT; i++) {
            for (size_t j = 0; gold[i] && j < COUNT; j++) {
                pairs += !gold[j];
                points += gold[j] ? 0 : scores[i] == scores[j] ? 0.5 : scores[i] > scores[j];
            }
        }
        double area;
        Error error;
        assert_ok(classes_roc_auc(SCORED(gold, scores, COUNT, 1), &area, &error), error);
        assert_near(area, points / pairs, 1e-12);
    }
}

static void nothing_and_nan_have_no_score(void **state) {
    (void)state;
    Error error;
    ClassScores scores;
    assert_ok(classes_score(NULL, NULL, 0, 2, &scores, &error), error);
    assert_true(isnan(scores.accuracy) && isnan(scores.macro.f1));
    assert_ok(classes_score_sets(SCORED(NULL, NULL, 0, 2), &scores, &error), error);
    assert_true(isnan(scores.accuracy));
    assert_false(classes_score((int32_t[]){2}, (int32_t[]){0}, 1, 2, &scores, &error));
    assert_false(classes_score((int32_t[]){0}, (int32_t[]){-1}, 1, 2, &scores, &error));

    const double diverged[] = {1, NAN, 3};
    for (size_t count = 0; count <= 3; count += 3) {
        double area;
        assert_ok(classes_roc_auc(SCORED(((bool[]){0, 1, 1}), diverged, count, 1), &area, &error),
                  error);
        ValueScores values;
        assert_ok(values_score((double[]){1, 2, 3}, diverged, count, &values, &error), error);
        assert_true(isnan(area) && isnan(values.mse));
        assert_true(isnan(grades_quadratic_kappa((double[]){1, 2, 3}, diverged, count)));
        assert_true(isnan(values.pearson) && isnan(values.spearman));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_equal_the_references),
        cmocka_unit_test(the_area_is_the_share_of_pairs_in_order),
        cmocka_unit_test(nothing_and_nan_have_no_score),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
