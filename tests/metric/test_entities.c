#include "base/arena.h"
#include "base/json.h"
#include "metric/entities.h"
#include "support/support.h"

static const char **copy_tags(Arena *arena, const json_t *list) {
    const char **tags = arena_alloc(arena, json_array_size(list), sizeof *tags);
    require(tags);
    for (size_t i = 0; i < json_array_size(list); i++) {
        tags[i] = arena_printf(arena, "%s", json_string_value(json_array_get(list, i)));
    }
    return tags;
}

/* Each sentence's strings are freed at once, so that the sanitizer sees any that are kept. */
static EntityScorer *score_case(const json_t *item) {
    Error error;
    EntityScorer *scorer = entities_new(&error);
    assert_ok(scorer, error);
    size_t i;
    json_t *gold;
    json_array_foreach (json_object_get(item, "gold"), i, gold) {
        Arena arena = {0};
        json_t *predicted = json_array_get(json_object_get(item, "predicted"), i);
        assert_ok(entities_add(scorer, copy_tags(&arena, gold), copy_tags(&arena, predicted),
                               json_array_size(gold), &error),
                  error);
        arena_free(&arena);
    }
    return scorer;
}

static void check_score(EntityScore score, const json_t *expected) {
    const double values[] = {score.precision, score.recall, score.f1, (double)score.support};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        assert_near(values[i], json_number_value(json_array_get(expected, i)), 1e-11);
    }
}

static void scores_equal_seqeval(void **state) {
    (void)state;
    Error error;
    json_t *reference = json_read_object(fixture_path("metric/entities.json"), &error);
    assert_ok(reference, error);
    size_t i;
    json_t *item;
    json_array_foreach (json_object_get(reference, "cases"), i, item) {
        EntityScorer *scorer = score_case(item);
        assert_null(entities_overall(scorer).type);
        check_score(entities_overall(scorer), json_object_get(item, "overall"));
        assert_near(entities_accuracy(scorer), json_number_value(json_object_get(item, "accuracy")),
                    1e-11);
        json_t *types = json_object_get(item, "types");
        assert_int_equal(entities_type_count(scorer), json_object_size(types));
        size_t index = 0;
        const char *type;
        json_t *expected;
        json_object_foreach (types, type, expected) {
            EntityScore score = entities_of_type(scorer, index++);
            assert_string_equal(score.type, type);
            check_score(score, expected);
        }
        entities_free(scorer);
    }
    require(i > 0);
    json_decref(reference);
}

static void nothing_to_find_scores_zero_and_an_empty_tag_is_refused(void **state) {
    (void)state;
    Error error;
    EntityScorer *scorer = entities_new(&error);
    assert_near(entities_accuracy(scorer), 0, 0);
    const char *outside[] = {"O", "O"};
    const char *empty[] = {"B-LOC", ""};
    assert_ok(entities_add(scorer, outside, outside, 2, &error), error);
    assert_false(entities_add(scorer, empty, outside, 2, &error));
    assert_contains(error.message, "empty tag");
    assert_near(entities_overall(scorer).f1, 0, 0);
    assert_near(entities_accuracy(scorer), 1, 0);
    assert_int_equal(entities_type_count(scorer), 0);
    entities_free(scorer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_equal_seqeval),
        cmocka_unit_test(nothing_to_find_scores_zero_and_an_empty_tag_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
