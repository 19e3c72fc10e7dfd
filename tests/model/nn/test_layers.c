/* What the comparisons with Transformers leave out: dropout, other activations and ties. */
#include <math.h>

#include "model/nn/attention.h"
#include "model/nn/layers.h"
#include "support/execute.h"
#include "support/support.h"

enum { TOKENS = 256, FEATURES = 768, CELLS = TOKENS * FEATURES };

static Scope training_scope(void) {
    Error error;
    return (Scope){.graph = graph_new(1, &error), .training = true};
}

/* Keys 0, 1, 2 and so on are as alike as keys can be. */
static void drop_from_ones(const char *site, double rate, float *values) {
    Scope scope = scope_enter(training_scope(), "%s", site);
    Tensor ones =
        tensor_plus(graph_zeros(scope.graph, (Shape){DTYPE_F32, DIMS(TOKENS, FEATURES)}), 1);
    Tensor keys = tensor_reshape(graph_iota(scope.graph, DTYPE_U32, TOKENS), DIMS(TOKENS, 1));
    evaluate_once(layer_dropout(scope, ones, rate, keys), values);
}

static void check_share_of_zeros(const float *a, const float *b, size_t shift, double expected) {
    double both = 0;
    for (size_t i = 0; i < CELLS; i++) {
        both += a[i] == 0 && b[(i + shift) % CELLS] == 0;
    }
    assert_near(both / CELLS, expected, 4.5 * sqrt(expected * (1 - expected) / CELLS));
}

static void dropout_has_its_rate_and_no_pattern(void **state) {
    (void)state;
    static float first[CELLS];
    static float second[CELLS];
    const double rates[] = {0.1, 0.5};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        double rate = rates[i];
        drop_from_ones("layer.0", rate, first);
        drop_from_ones("layer.1", rate, second);
        for (size_t cell = 0; cell < CELLS; cell++) {
            require(first[cell] == 0 || fabs(first[cell] * (1 - rate) - 1) < 1e-6);
        }
        check_share_of_zeros(first, first, 0, rate);
        check_share_of_zeros(first, second, 0, rate * rate);
        const size_t shifts[] = {1, 2, 3, 8, 64, 256, FEATURES, FEATURES + 1};
        for (size_t j = 0; j < COUNT_OF(shifts); j++) {
            check_share_of_zeros(first, first, shifts[j], rate * rate);
        }
    }
}

/* With equal scores and a one-hot value for each token, the output is the mask itself. */
static void attention_dropout_differs_by_query_head_and_key(void **state) {
    (void)state;
    enum { HEADS = FEATURES / TOKENS };
    Scope scope = training_scope();
    Tensor index = graph_iota(scope.graph, DTYPE_I32, TOKENS);
    Tensor row = tensor_reshape(index, DIMS(1, TOKENS));
    Tensor one_hot = tensor_convert(
        tensor_compare(tensor_reshape(index, DIMS(TOKENS, 1)), EQUAL, index), DTYPE_F32);
    Tensor value = tensor_broadcast(one_hot, DIMS(1, TOKENS, HEADS, TOKENS), DIMS(1, 3));
    Attention attention = {tensor_times(value, 0), value, value, .dropout = 0.25};
    static float mask[CELLS];
    evaluate_once(layer_attention(scope, attention,
                                  (RowPlaces){tensor_plus(tensor_times(row, 0), 1), row,
                                              tensor_convert(row, DTYPE_U32)}),
                  mask);
    check_share_of_zeros(mask, mask, 0, 0.25);
    check_share_of_zeros(mask, mask, 1, 0.0625);
    check_share_of_zeros(mask, mask, TOKENS, 0.0625);
    check_share_of_zeros(mask, mask, FEATURES, 0.0625);
}

static Tensor all_ones(const Scope *scope, const char *name, ParameterKind kind, Dims dims) {
    (void)name;
    (void)kind;
    return tensor_plus(graph_zeros(scope->graph, (Shape){DTYPE_F32, dims}), 1);
}

/* Of features between -1 and 1, plus `offset` on all and `outlier` on the first three. */
static void normalise(float offset, float outlier, float *x, float *normal) {
    for (size_t i = 0; i < FEATURES; i++) {
        x[i] = sinf((float)i) + offset + (i < 3 ? outlier : 0);
    }
    Scope scope = training_scope();
    scope.look_up = all_ones;
    Tensor input = graph_input(scope.graph, (Shape){DTYPE_F32, DIMS(1, FEATURES)});
    Tensor result = layer_norm_without_bias(scope, input, 1e-12);
    graph_output(result);
    Devices *devices = open_cpu(1);
    Program *program = compile_graph(devices, scope.graph);
    execute(devices, program, &(Binding){input, x}, 1, &(Binding){result, normal}, 1);
    program_free(program);
    devices_close(devices);
    graph_free(scope.graph);
}

static void the_norm_bears_large_activations(void **state) {
    (void)state;
    static const float CASES[][2] = {{0, 0}, {3, 0}, {0, 5e4F}, {-100, 5e4F}};
    float x[FEATURES];
    float normal[FEATURES];
    for (size_t which = 0; which < COUNT_OF(CASES); which++) {
        normalise(CASES[which][0], CASES[which][1], x, normal);
        double mean = 0;
        double variance = 0;
        for (size_t i = 0; i < FEATURES; i++) {
            mean += (double)x[i] / FEATURES;
        }
        for (size_t i = 0; i < FEATURES; i++) {
            variance += pow(x[i] - mean, 2) / FEATURES;
        }
        for (size_t i = 0; i < FEATURES; i++) {
            double expected = (x[i] - mean) / sqrt(variance);
            assert_near(normal[i], expected, 1e-5 * (1 + fabs(expected)));
        }
    }
    normalise(1e5F, 0, x, normal); /* rounding leaves nothing of the variance */
    for (size_t i = 0; i < FEATURES; i++) {
        require(fabsf(normal[i]) < 2);
    }
}

static void activations_follow_their_formulas(void **state) {
    (void)state;
    static const char *const NAMES[] = {"gelu", "gelu_new", "relu", "silu"};
    for (size_t which = 0; which < COUNT_OF(NAMES); which++) {
        float values[9];
        evaluate_once(activation_named(NAMES[which])(
                          tensor_plus(graph_iota(training_scope().graph, DTYPE_F32, 9), -4)),
                      values);
        for (int i = 0; i < 9; i++) {
            double x = i - 4;
            const double expected[] = {x * erfc(-x / sqrt(2)) / 2,
                                       x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) /
                                           2,
                                       fmax(x, 0), x / (1 + exp(-x))};
            assert_near(values[i], expected[which], 2e-6);
        }
    }
    assert_true(activation_named("mish") == NULL);
}

static void argmax_takes_the_first_of_equal_maxima(void **state) {
    (void)state;
    Tensor x = tensor_reshape(graph_iota(training_scope().graph, DTYPE_F32, 12), DIMS(3, 4));
    Tensor capped = tensor_negate(tensor_maximum(tensor_negate(x), tensor_scalar(x, -5)));
    float indexes[3];
    evaluate_once(layer_argmax(capped), indexes);
    assert_true(indexes[0] == 3 && indexes[1] == 1 && indexes[2] == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dropout_has_its_rate_and_no_pattern),
        cmocka_unit_test(attention_dropout_differs_by_query_head_and_key),
        cmocka_unit_test(the_norm_bears_large_activations),
        cmocka_unit_test(activations_follow_their_formulas),
        cmocka_unit_test(argmax_takes_the_first_of_equal_maxima),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
