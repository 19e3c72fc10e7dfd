#include "checkpoint/fingerprint.h"
#include "support/support.h"

static void assert_changes(const char *earlier_text, const char *expected) {
    json_t *earlier = json_loads(earlier_text, 0, NULL);
    json_t *now = json_pack(
        "{s:{s:O*}, s:{}}", "training_flags", "metric_for_best_model",
        json_object_get(json_object_get(earlier, "training_flags"), "metric_for_best_model"),
        "scoring_flags");
    require(earlier && now);
    Bytes changes = {0};
    fingerprint_compare(earlier, now, (Strictness){.scoring = true}, &changes);
    assert_string_equal(bytes_text(&changes), expected);
    bytes_free(&changes);
    json_decref(earlier);
    json_decref(now);
}

static void only_flags_that_have_the_role_today_are_compared(void **state) {
    (void)state;
    assert_changes("{\"training_flags\": {\"packing\": false, \"withdrawn\": 1, \"seed\": 1}}",
                   "--seed (1 then, the default now)");
    assert_changes("{\"training_flags\": {\"metric_for_best_model\": \"bleu\"}, \"scoring_flags\": "
                   "{\"encoding\": \"cp1252\", \"output_logits\": true, \"num_beams\": 2}}",
                   "--num_beams (2 then, the default now)");
}

static void flags_of_scoring_count_only_if_a_score_chose_the_model(void **state) {
    (void)state;
    assert_changes("{\"scoring_flags\": {\"num_beams\": 2}}", "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_flags_that_have_the_role_today_are_compared),
        cmocka_unit_test(flags_of_scoring_count_only_if_a_score_chose_the_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
