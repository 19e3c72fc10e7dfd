/* Clipping and skipping. Whole runs are compared with Transformers in tests/cli. */
#include <math.h>

#include "optim/optimizer.h"
#include "run/settings.h"
#include "support/execute.h"
#include "support/support.h"

typedef struct {
    float weight[2];
    float mean[2];
    float mean_square[2];
    int32_t step_count;
    float norm;
} Outcome;

/* The first update of the weights (1, 1), at a rate of 0.5. */
static Outcome first_update(bool by_kernel, float first, float second, double max_norm) {
    Error error;
    Options *options = options_new();
    require(options);
    options->max_grad_norm = max_norm;
    Optimizer adamw;
    OptimizerFlags flags = settings_for_optimizer(options);
    assert_ok(optimizer_init(&adamw, &flags, &error), error);
    float numbers[SETTING_COUNT];
    optimizer_settings(&adamw, 0.5, numbers);
    options_free(options);

    Devices *devices = open_cpu(1);
    Graph *graph = graph_new(1, &error);
    graph_use_kernels(graph, by_kernel ? devices_kernels(devices) : INSTRUCTIONS_NONE);
    Tensor settings[SETTING_COUNT];
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        settings[i] = graph_constant(graph, DTYPE_F32, numbers[i]);
    }
    Tensor gradient = graph_input(graph, (Shape){DTYPE_F32, DIMS(1, 2)});
    Tensor zeros = graph_zeros(graph, tensor_shape(gradient));
    Trained trained = {tensor_plus(zeros, 1), {zeros, zeros}, &adamw, settings, true, false};
    Tensor step_count = graph_constant(graph, DTYPE_I32, 0);
    Tensor norm = optimizer_apply(&trained, &gradient, 1, &step_count);

    Outcome outcome;
    Binding results[] = {{trained.weight, outcome.weight},
                         {trained.moments[0], outcome.mean},
                         {trained.moments[1], outcome.mean_square},
                         {step_count, &outcome.step_count},
                         {norm, &outcome.norm}};
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        graph_output(results[i].tensor);
    }
    Program *program = compile_graph(devices, graph);
    execute(devices, program, &(Binding){gradient, (float[]){first, second}}, 1, results,
            COUNT_OF(results));
    program_free(program);
    graph_free(graph);
    devices_close(devices);
    return outcome;
}

static void only_large_gradients_are_clipped(void **state) {
    (void)state;
    static const double CASES[][2] = {{1, 0.06}, {10, 0.3}, {0, 0.3}}; /* limit, first mean */
    for (size_t i = 0; i < 2 * COUNT_OF(CASES); i++) {
        Outcome outcome = first_update(i % 2, 3, -4, CASES[i / 2][0]);
        assert_near(outcome.norm, 5, 1e-6);
        assert_near(outcome.mean[0], CASES[i / 2][1], 1e-6);
        assert_near(outcome.weight[0], 0.5, 1e-6);
        assert_near(outcome.weight[1], 1.5, 1e-6);
        assert_int_equal(outcome.step_count, 1);
    }
}

static void a_gradient_that_is_not_finite_changes_nothing(void **state) {
    (void)state;
    const float bad[] = {NAN, INFINITY};
    for (size_t i = 0; i < 2 * COUNT_OF(bad); i++) {
        Outcome outcome = first_update(i % 2, 1, bad[i / 2], 1);
        require(!isfinite(outcome.norm));
        for (size_t j = 0; j < 2; j++) {
            assert_true(outcome.weight[j] == 1 && outcome.mean[j] == 0 &&
                        outcome.mean_square[j] == 0);
        }
        assert_int_equal(outcome.step_count, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_large_gradients_are_clipped),
        cmocka_unit_test(a_gradient_that_is_not_finite_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
