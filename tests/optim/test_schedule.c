#include <jansson.h>
#include <stdlib.h>

#include "optim/schedule.h"
#include "run/settings.h"
#include "support/support.h"

static Options *options_of(const char *type, const char *kwargs) {
    Error error;
    Options *options = options_new();
    require(options);
    assert_ok(options_set(options, "lr_scheduler_type", type, &error) &&
                  options_set(options, "lr_scheduler_kwargs", kwargs, &error),
              error);
    return options;
}

static void rates_equal_those_of_transformers(void **state) {
    (void)state;
    json_t *traces = json_load_file(fixture_path("optim/schedules.json"), 0, NULL);
    require(json_array_size(traces) > 0);
    size_t index = 0;
    json_t *trace = NULL;
    json_array_foreach (traces, index, trace) {
        char *kwargs = json_dumps(json_object_get(trace, "kwargs"), 0);
        Options *options = options_of(json_string_value(json_object_get(trace, "type")), kwargs);
        double peak = json_number_value(json_object_get(trace, "learning_rate"));
        options->warmup_steps = json_number_value(json_object_get(trace, "warmup"));
        const json_t *rates = json_object_get(trace, "rates");
        Error error;
        Schedule schedule;
        assert_ok(schedule_init(&schedule, settings_for_schedule(options), peak,
                                json_array_size(rates), &error),
                  error);
        for (size_t step = 0; step < json_array_size(rates); step++) {
            assert_near(schedule_rate(&schedule, step),
                        json_number_value(json_array_get(rates, step)), 1e-15);
        }
        options_free(options);
        free(kwargs);
    }
    json_decref(traces);
}

static void a_warm_up_can_be_a_share_of_the_run(void **state) {
    (void)state;
    static const double CASES[][3] = {
        {0.25, 0, 3}, {0, 0.25, 3}, {4, 0.25, 4}, {0, 1, 10}, {1, 0, 1}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Options *options = options_of("linear", NULL);
        options->warmup_steps = CASES[i][0];
        options->warmup_ratio = CASES[i][1];
        Error error;
        Schedule schedule;
        assert_ok(schedule_init(&schedule, settings_for_schedule(options), 1, 10, &error), error);
        assert_near(schedule.warmup, CASES[i][2], 0);
        options_free(options);
    }
}

static void wrong_settings_are_named(void **state) {
    (void)state;
    static const char *const CASES[][3] = {
        {"linear", "{\"power\": 2}", "\"power\" is unknown; the linear schedule takes no settings"},
        {"cosine", "{\"cycles\": 2}", "takes num_cycles"},
        {"cosine", "{\"num_cycles\": \"2\"}", "num_cycles must be a positive number"},
        {"cosine_with_min_lr", "{}", "needs just one of min_lr, min_lr_rate"},
        {"cosine_with_min_lr", "{\"min_lr\": 0, \"min_lr_rate\": 0}", "needs just one of"},
        {"inverse_sqrt", "{\"timescale\": 0}", "timescale must be a positive number"},
        {"warmup_stable_decay", "{}", "needs num_decay_steps"},
        {"warmup_stable_decay", "{\"decay_type\": \"step\"}", "must be linear, cosine or 1-sqrt"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Options *options = options_of(CASES[i][0], CASES[i][1]);
        Error error;
        Schedule schedule;
        assert_false(schedule_init(&schedule, settings_for_schedule(options), 1, 10, &error));
        assert_int_equal(error.kind, ERROR_INPUT);
        assert_contains(error.message, CASES[i][2]);
        options_free(options);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rates_equal_those_of_transformers),
        cmocka_unit_test(a_warm_up_can_be_a_share_of_the_run),
        cmocka_unit_test(wrong_settings_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
