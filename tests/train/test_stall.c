/* Stalls that real training is too slow to bring about. tests/cli has whole runs. */
#include <stdlib.h>
#include <string.h>

#include "run/settings.h"
#include "support/execute.h"
#include "support/support.h"
#include "support/tiny_run.h"
#include "train/advice.h"
#include "train/stall.h"

enum { EVALUATIONS = 10 };

typedef struct {
    size_t interval; /* updates between evaluations */
    const char *warmup;
    double losses[EVALUATIONS];
    const char *expected; /* or NULL */
} Series;

static const Series SERIES[] = {
    {100, "0", {2, 2, 2, 2, 2, 2, 2, 2, 2, 2}, "not changed at all: it was 2 at all 2 evaluations"},
    {1, "0", {2, 2, 2, 2.000001, 2, 2, 2, 2, 2, 2}, "at all 10 evaluations from update 1 to 10"},
    {100, "0", {3, 2, 2, 2, 2, 2, 2, 2, 2, 2}, "stopped changing: it was 2 at all 3 evaluations"},
    {100, "0", {9, 8, 7, 6, 5, 4, 3, 2, 2, 2}, NULL},   /* the schedule runs out */
    {100, "0", {9, 8, 8, 6, 5, 5, 3, 4, 3, 2}, NULL},   /* repeats by chance */
    {20, "150", {9, 9, 8, 7, 6, 5, 4, 3, 2, 1}, NULL},  /* a slow warm-up */
    {1, "10000", {9, 9, 9, 9, 9, 9, 9, 9, 9, 9}, NULL}, /* nothing but warm-up */
};

static TinyRun open_run(const char *const *flags) {
    return tiny_run_open(&NER_TASK, "bert", flags,
                         (Hardware){.platform = PLATFORM_CPU, .count = 1});
}

static void only_a_loss_that_should_have_moved_is_reported_once(void **state) {
    (void)state;
    TinyRun run = open_run((const char *[]){NULL});
    for (const Series *series = SERIES; series < SERIES + COUNT_OF(SERIES); series++) {
        Error error;
        Bytes said = {0};
        run.plan.inputs.listener = recording_listener(&said);
        run.plan.steps = series->interval * EVALUATIONS;
        assert_ok(options_set(run.options, "warmup_steps", series->warmup, &error) &&
                      schedule_init(&run.plan.schedule, settings_for_schedule(run.options), 1,
                                    run.plan.steps, &error),
                  error);
        StallWatch watch = {.plan = &run.plan};
        for (Totals totals = {.norm = 1}; totals.steps < run.plan.steps;) {
            totals.effort += schedule_rate(&run.plan.schedule, totals.steps++);
            if (totals.steps % series->interval == 0) {
                stall_check_loss(&watch, totals,
                                 series->losses[totals.steps / series->interval - 1]);
            }
        }
        if (series->expected) {
            assert_contains(bytes_text(&said), series->expected);
            assert_ptr_equal(strchr(said.data, '\n'), said.data + said.size - 1);
        } else {
            assert_string_equal(bytes_text(&said), "");
        }
        run.plan.inputs.listener = (Listener){0};
        bytes_free(&said);
    }
    tiny_run_close(&run);
}

static void fill_weights(Engine *engine, float value) {
    const Parameters *parameters = &engine->spec.model->parameters;
    size_t size = parameters_total_size(parameters);
    float *values = calloc(size, sizeof *values);
    require(values);
    for (size_t i = 0; i < size; i++) {
        values[i] = value;
    }
    for (size_t i = 0; i < parameters_count(parameters); i++) {
        Error error;
        Array **weight = &engine->state[STATE_WEIGHTS][i];
        array_free(*weight);
        *weight = array_replicate(engine->devices, state_shape(&engine->spec, STATE_WEIGHTS, i),
                                  values, &error);
        assert_ok(*weight, error);
    }
    free(values);
}

static void weights_that_stop_late_are_reported_once(void **state) {
    (void)state;
    Error error;
    Bytes said = {0};
    TinyRun run = open_run((const char *[]){"--max_steps=1000", NULL});
    run.plan.inputs.listener = recording_listener(&said);
    Devices *devices = open_cpu(1);
    Engine engine = {.devices = devices, .spec = run.plan.spec};
    engine.state[STATE_WEIGHTS] = calloc(state_count(&engine.spec, STATE_WEIGHTS), sizeof(Array *));
    require(engine.state[STATE_WEIGHTS]);
    fill_weights(&engine, 0);
    StallWatch watch;
    assert_ok(stall_open(&watch, &run.plan, &engine, &error), error);
    size_t readings = 0;
    for (size_t step = 1; step <= run.plan.steps; step++) {
        Totals totals = {.steps = step, .effort = (double)step};
        if (stall_weights_are_due(&watch, totals)) {
            fill_weights(&engine, 1e-6F * (float)(step < 200 ? step : 200));
            assert_ok(stall_check_weights(&watch, &engine, totals, &error), error);
            readings++;
        }
    }
    assert_int_equal(readings, 4);
    assert_contains(bytes_text(&said), "the weights have stopped changing: updates 211 to 310");
    assert_contains(bytes_text(&said), "The gradient's norm is only 0");
    stall_free(&watch);
    engine_close(&engine);
    devices_close(devices);
    tiny_run_close(&run);
    bytes_free(&said);
}

static void a_low_rate_is_pointed_out_beforehand(void **state) {
    (void)state;
    static const char *const CASES[][3] = {
        {"--optim_args=scale_parameter=True", "--learning_rate=3e-4", "With scale_parameter"},
        {"--optim_args=scale_parameter=True", "--learning_rate=1e-2"},
        {"--optim_args=scale_parameter=False", "--learning_rate=3e-4"},
        {"--optim_args=relative_step=True,warmup_init=True", "--max_steps=50",
         "only reaches 5e-05"},
        {"--optim_args=relative_step=True,warmup_init=True", "--max_steps=5000"},
        {"--warmup_steps=1", "--max_steps=1", "the learning rate is zero at every update"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Bytes said = {0};
        TinyRun run = open_run((const char *[]){"--adafactor", CASES[i][0], CASES[i][1], NULL});
        run.plan.inputs.listener = recording_listener(&said);
        advice_before_training(&run.plan);
        if (CASES[i][2]) {
            assert_contains(bytes_text(&said), CASES[i][2]);
        } else {
            assert_string_equal(bytes_text(&said), "");
        }
        tiny_run_close(&run);
        bytes_free(&said);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_loss_that_should_have_moved_is_reported_once),
        cmocka_unit_test(weights_that_stop_late_are_reported_once),
        cmocka_unit_test(a_low_rate_is_pointed_out_beforehand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
