/* The expected values are those of SQuAD's scripts; tests/parity/test_qa.py compares live. */
#include "metric/squad.h"
#include "support/support.h"

static json_t *report(SquadScorer *scorer) {
    Error error;
    json_t *scores = json_object();
    assert_ok(squad_report(scorer, scores, &error), error);
    squad_free(scorer);
    return scores;
}

static void add(SquadScorer *scorer, const char *output, const char *const references[2],
                double null_odds) {
    Error error;
    size_t count = references[1] ? 2 : references[0] != NULL;
    assert_ok(squad_add(scorer, &(ScoredText){output, references, count}, null_odds > 0, null_odds,
                        &error),
              error);
}

static void check(const json_t *scores, const char *key, double expected) {
    require(json_object_get(scores, key));
    assert_near(json_number_value(json_object_get(scores, key)), expected, 1e-9);
}

static void answers_are_compared_as_plain_words(void **state) {
    (void)state;
    static const struct {
        const char *output, *references[2];
        double exact, f1;
    } CASES[] = {
        {"The  Old\u00a0Mill.", {"an old mill"}, 100, 100},
        {"mill old", {"old mill"}, 0, 100},
        {"o'clock 3,5", {"oclock 35"}, 100, 100},
        {"old old mill", {"old house"}, 0, 40},
        {"old mill", {"house", "the mill"}, 0, 200.0 / 3},
        {"another theme", {"other me"}, 0, 0},
        {"x\u2013the\u2013y", {"x\u2013 \u2013y"}, 100, 100},
        {"\u039f\u0394\u039f\u03a3 \u00c9", {"\u03bf\u03b4\u03bf\u03c2 \u00e9"}, 100, 100},
        {"\u00abmill\u00bb", {"mill"}, 0, 0},
        {"the", {"a"}, 100, 0},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        SquadScorer scorer = {0};
        add(&scorer, CASES[i].output, CASES[i].references, 0);
        json_t *scores = report(&scorer);
        assert_int_equal(json_object_size(scores), 2);
        check(scores, "exact_match", CASES[i].exact);
        check(scores, "f1", CASES[i].f1);
        json_decref(scores);
    }
}

static void the_second_version_finds_the_best_threshold(void **state) {
    (void)state;
    SquadScorer scorer = {.allows_no_answer = true};
    add(&scorer, "mill", (const char *[2]){NULL}, 5);
    add(&scorer, "mill", (const char *[2]){"mill"}, 2);
    add(&scorer, "mill", (const char *[2]){"mill"}, -3);
    add(&scorer, "old mill", (const char *[2]){"old house"}, 3);
    json_t *scores = report(&scorer);
    check(scores, "exact", 50);
    check(scores, "total", 4);
    check(scores, "HasAns_f1", 100.0 / 3);
    check(scores, "NoAns_exact", 100);
    check(scores, "best_exact", 75);
    check(scores, "best_exact_thresh", 2);
    check(scores, "best_f1", 87.5);
    check(scores, "best_f1_thresh", 3);
    json_decref(scores);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(answers_are_compared_as_plain_words),
        cmocka_unit_test(the_second_version_finds_the_best_threshold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
