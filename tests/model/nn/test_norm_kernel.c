/* The kernel against the graph's form, whose gradients are derived by the general rules. */
#include <math.h>

#include "base/random.h"
#include "model/nn/layers.h"
#include "support/execute.h"
#include "support/support.h"

enum { TOKENS = 75, FEATURES = 43, CELLS = TOKENS * FEATURES };
enum { INPUT, SCALE, RESULT, ARRAYS };

typedef Tensor (*Norm)(Scope scope, Tensor x, double epsilon);

static Tensor scale;

static Tensor the_scale(const Scope *scope, const char *name, ParameterKind kind, Dims dims) {
    (void)scope;
    (void)name;
    (void)kind;
    return tensor_reshape(scale, dims);
}

/* The result, and the gradients of its sum with random weights. */
static void run(const Devices *devices, Norm norm, Instructions kernels, float found[][CELLS]) {
    static float given[ARRAYS][CELLS];
    Error error;
    Scope scope = {.graph = graph_new(1, &error), .look_up = the_scale};
    graph_use_kernels(scope.graph, kernels);
    Tensor x[ARRAYS];
    Binding arguments[ARRAYS];
    for (size_t i = 0; i < ARRAYS; i++) {
        random_fill_normal(random_bits(3, i), 1, given[i], CELLS);
        Dims dims = i == SCALE ? DIMS(FEATURES) : DIMS(3, TOKENS / 3, FEATURES);
        x[i] = graph_input(scope.graph, (Shape){DTYPE_F32, dims});
        arguments[i] = (Binding){x[i], given[i]};
    }
    scale = x[SCALE];
    Tensor y[ARRAYS] = {[RESULT] = norm(scope, tensor_plus(x[INPUT], 0.5), 0.1)};
    tensor_gradients(tensor_sum_all(tensor_multiply(y[RESULT], x[RESULT])), x, RESULT, y);
    Binding outputs[ARRAYS];
    for (size_t i = 0; i < ARRAYS; i++) {
        graph_output(y[i]);
        outputs[i] = (Binding){y[i], found[i]};
    }
    Program *program = compile_graph(devices, scope.graph);
    execute(devices, program, arguments, ARRAYS, outputs, ARRAYS);
    program_free(program);
    graph_free(scope.graph);
}

static void the_kernel_changes_no_value_or_gradient(void **state) {
    (void)state;
    static float by_kernel[ARRAYS][CELLS];
    static float expected[ARRAYS][CELLS];
    const Norm norms[] = {layer_norm_without_bias, layer_rms_norm};
    Devices *devices = open_cpu(1);
    Instructions kernels = devices_kernels(devices);
    for (size_t which = 0; kernels != INSTRUCTIONS_NONE && which < COUNT_OF(norms); which++) {
        run(devices, norms[which], kernels, by_kernel);
        run(devices, norms[which], INSTRUCTIONS_NONE, expected);
        for (size_t array = 0; array < ARRAYS; array++) {
            for (size_t i = 0; i < CELLS; i++) {
                float value = expected[array][i];
                assert_near(by_kernel[array][i], value, 5e-6 * (1 + fabsf(value)));
            }
        }
    }
    devices_close(devices);
    if (kernels == INSTRUCTIONS_NONE) {
        skip();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_kernel_changes_no_value_or_gradient)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
