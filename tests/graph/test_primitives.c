/* Every primitive's values against plain C, and its gradients against finite differences. */
#include <math.h>

#include "base/random.h"
#include "support/execute.h"
#include "support/support.h"

/* The operands a and b are both [ROWS, COLUMNS]. */
enum { ROWS = 3, COLUMNS = 4, SIZE = ROWS * COLUMNS, MAX_RESULT = 64 };

typedef struct {
    const char *name;
    Tensor (*build)(Tensor a, Tensor b);
    double (*value)(const double *a, const double *b, int i); /* of the result's element i */
} Case;

static const double FACTORS[COLUMNS] = {0.1, -2, 0, 3};

static Tensor picked_rows(Tensor like) { /* 2, 0, 2 */
    Tensor index = graph_iota(tensor_graph(like), DTYPE_I32, 3);
    return tensor_select(tensor_compare(index, EQUAL, tensor_scalar(index, 1)),
                         tensor_scalar(index, 0), tensor_scalar(index, 2));
}

static Tensor bit_pattern(Tensor like) {
    Tensor bits = tensor_times(graph_iota(tensor_graph(like), DTYPE_U32, COLUMNS), 0x9E3779B9U);
    return tensor_convert(tensor_shift_right(tensor_xor(bits, tensor_scalar(bits, 0xF0000000U)),
                                             tensor_scalar(bits, 28)),
                          DTYPE_F32);
}

static double dot(const double *a, int a_stride, const double *b, int b_stride, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++, a += a_stride, b += b_stride) {
        sum += *a * *b;
    }
    return sum;
}

/* Element i of "qhd,khd->hqk", where a row is two heads of two. */
static double head_score(const double *a, const double *b, int i) {
    int head = i / 9 * 2;
    return dot(&a[i / 3 % 3 * COLUMNS + head], 1, &b[i % 3 * COLUMNS + head], 1, 2);
}

static double at(const double *values, int row, int column) {
    return values[row * COLUMNS + column];
}

static Tensor heads(Tensor x) {
    return tensor_reshape(x, DIMS(ROWS, 2, 2));
}

static Tensor where(Tensor a, Comparison comparison, Tensor b) {
    return tensor_select(tensor_compare(a, comparison, b), tensor_times(a, 2), b);
}

static Tensor recomputed(Tensor a, Tensor b) {
    Tensor first = tensor_checkpoint(tensor_exp(tensor_checkpoint(a)));
    return tensor_multiply(tensor_checkpoint(tensor_tanh(tensor_multiply(first, b))), a);
}

static Tensor index_of(Tensor like, int value) {
    return graph_constant(tensor_graph(like), DTYPE_I32, value);
}

static void multiply_once(const void *factor, Tensor index, Tensor *carried) {
    (void)index;
    carried[1] = tensor_multiply(carried[1], factor);
}

/* a times b to the power of `exponent`. */
static Tensor times_power(Tensor a, Tensor b, int exponent) {
    Tensor carried[] = {NULL, a};
    tensor_loop(index_of(a, 0), index_of(a, exponent), multiply_once, b, carried, 2);
    return carried[1];
}

static void power_gradients(const void *settings, const Tensor *saved, Tensor value, Tensor g,
                            Tensor *gradients) {
    int exponent = *(const int *)settings;
    gradients[0] = times_power(g, saved[2], exponent);
    gradients[2] = tensor_times(tensor_multiply(g, tensor_divide(value, saved[2])), exponent);
}

static Tensor with_power(Tensor a, Tensor b, int exponent) {
    return tensor_with_gradient(times_power(a, b, exponent),
                                (GradientRule){power_gradients, &exponent, sizeof exponent},
                                (Tensor[]){a, NULL, b}, 3);
}

// clang-format off
#define CASES(X) \
    X(negate, tensor_negate(a), -a[i]) \
    X(exp, tensor_exp(a), exp(a[i])) \
    X(expm1, tensor_expm1(a), expm1(a[i])) \
    X(log, tensor_log(a), log(a[i])) \
    X(tanh, tensor_tanh(a), tanh(a[i])) \
    X(sine, tensor_sine(a), sin(a[i])) \
    X(cosine, tensor_cosine(a), cos(a[i])) \
    X(vector, tensor_multiply(a, graph_vector(tensor_graph(a), DTYPE_F32, FACTORS, COLUMNS)), \
      a[i] * FACTORS[i % 4]) \
    X(erf, tensor_erf(a), erf(a[i])) \
    X(sqrt, tensor_sqrt(a), sqrt(a[i])) \
    X(rsqrt, tensor_rsqrt(a), 1 / sqrt(a[i])) \
    X(barrier, tensor_barrier(a), a[i]) \
    X(recomputed, recomputed(a, b), tanh(exp(a[i]) * b[i]) * a[i]) \
    X(add, tensor_add(a, b), a[i] + b[i]) \
    X(subtract, tensor_subtract(a, b), a[i] - b[i]) \
    X(multiply, tensor_multiply(a, b), a[i] * b[i]) \
    X(square, tensor_multiply(a, a), a[i] * a[i]) \
    X(divide, tensor_divide(a, b), a[i] / b[i]) \
    X(maximum, tensor_maximum(a, b), fmax(a[i], b[i])) \
    X(less, where(a, LESS, b), a[i] < b[i] ? 2 * a[i] : b[i]) \
    X(greater, where(a, GREATER, b), a[i] > b[i] ? 2 * a[i] : b[i]) \
    X(at_least, where(a, AT_LEAST, b), a[i] >= b[i] ? 2 * a[i] : b[i]) \
    X(not_equal, where(a, NOT_EQUAL, b), 2 * a[i]) \
    X(is_finite, tensor_select(tensor_is_finite(tensor_log(tensor_subtract(a, b))), a, b), \
      fmax(a[i], b[i])) \
    X(bits, tensor_multiply(a, bit_pattern(a)), \
      a[i] * ((((uint32_t)i % 4 * 0x9E3779B9U) ^ 0xF0000000U) >> 28)) \
    X(stretch_row, tensor_multiply(a, tensor_slice(b, 0, 1, 2)), a[i] * at(b, 1, i % 4)) \
    X(stretch_column, tensor_multiply(a, tensor_slice(b, 1, 2, 3)), a[i] * at(b, i / 4, 2)) \
    X(broadcast, tensor_broadcast(a, DIMS(3, 2, 4), DIMS(0, 2)), at(a, i / 8, i % 4)) \
    X(transpose, tensor_transpose(heads(a), DIMS(1, 2, 0)), at(a, i % 3, i / 3)) \
    X(slice, tensor_slice(a, 1, 1, 3), at(a, i / 2, 1 + i % 2)) \
    X(pad, tensor_pad(a, 0, 1, 2), i >= 4 && i < 16 ? a[i - 4] : 0) \
    X(slice_at, tensor_slice_at(a, index_of(a, 1), 2), a[i + 4]) \
    X(update_at, tensor_update_at(a, index_of(a, 1), tensor_slice(b, 0, 0, 1)), \
      i / 4 == 1 ? b[i - 4] : a[i]) \
    X(loop_with_rule, with_power(a, b, 3), a[i] * pow(b[i], 3)) \
    X(recomputed_loop, tensor_checkpoint(with_power(tensor_exp(tensor_checkpoint(a)), b, 2)), \
      exp(a[i]) * b[i] * b[i]) \
    X(sum, tensor_sum(a, DIMS(0)), a[i] + a[i + 4] + a[i + 8]) \
    X(sum_all, tensor_sum_all(tensor_multiply(a, b)), dot(a, 1, b, 1, SIZE)) \
    X(max, tensor_max(tensor_negate(a), DIMS(0)), -fmin(a[i], fmin(a[i + 4], a[i + 8]))) \
    X(take_rows, tensor_take_rows(a, picked_rows(a)), at(a, i / 4 == 1 ? 0 : 2, i % 4)) \
    X(add_rows, tensor_add_rows(a, picked_rows(a), b), \
      a[i] + (i < 4 ? b[i + 4] : i < 8 ? 0 : b[i - 8] + b[i])) \
    X(product, tensor_einsum("ti,oi->to", a, b), dot(a + i / 3 * 4L, 1, b + i % 3 * 4L, 1, 4)) \
    X(swapped_product, tensor_einsum("ti,to->oi", a, b), dot(a + i % 4, 4, b + i / 4, 4, 3)) \
    X(batched_product, tensor_einsum("qhd,khd->hqk", heads(a), heads(b)), head_score(a, b, i)) \
    X(transposed_product, tensor_einsum("qhd,khd->qhk", heads(a), heads(b)), \
      head_score(a, b, i / 3 % 2 * 9 + i / 6 * 3 + i % 3))

#define DEFINE(name, tensor, number) \
    static Tensor build_##name(Tensor a, Tensor b) { (void)b; return tensor; } \
    static double value_##name(const double *a, const double *b, int i) { \
        (void)b; (void)i; return number; \
    }
#define ROW(name, tensor, number) {#name, build_##name, value_##name},
// clang-format on

CASES(DEFINE)
static const Case TABLE[] = {CASES(ROW)};

/* The loss weighs each element differently, so that a misplaced gradient shows. */
static double loss_in_c(const Case *row, const double *operands, int count) {
    double loss = 0;
    for (int i = 0; i < count; i++) {
        loss += (i + 1) * row->value(operands, operands + SIZE, i);
    }
    return loss;
}

static void check_case(const Devices *devices, const Case *row) {
    Error error;
    Graph *graph = graph_new(1, &error);
    Tensor inputs[2];
    inputs[0] = graph_input(graph, (Shape){DTYPE_F32, DIMS(ROWS, COLUMNS)});
    inputs[1] = graph_input(graph, (Shape){DTYPE_F32, DIMS(ROWS, COLUMNS)});
    Tensor result = row->build(inputs[0], inputs[1]);
    int count = (int)dims_product(tensor_shape(result).dims);
    Tensor weights = tensor_plus(graph_iota(graph, DTYPE_F32, count), 1);
    Tensor gradients[2];
    tensor_gradients(tensor_sum_all(tensor_multiply(tensor_reshape(result, DIMS(count)), weights)),
                     inputs, 2, gradients);
    graph_output(result);
    graph_output(gradients[0]);
    graph_output(gradients[1]);

    /* All different and positive: away from ties and poles. */
    float given[2 * SIZE];
    double operands[2 * SIZE];
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        given[i] =
            0.25F + (float)random_permute(random_named(1, row->name), i, COUNT_OF(given)) / 16;
        operands[i] = given[i];
    }
    float values[MAX_RESULT];
    float slopes[2 * SIZE];
    Program *program = compile_graph(devices, graph);
    execute(devices, program, (Binding[]){{inputs[0], given}, {inputs[1], given + SIZE}}, 2,
            (Binding[]){{result, values}, {gradients[0], slopes}, {gradients[1], slopes + SIZE}},
            3);

    for (int i = 0; i < count; i++) {
        double expected = row->value(operands, operands + SIZE, i);
        if (!(fabs(values[i] - expected) <= 1e-5 * (1 + fabs(expected)))) {
            fail_msg("%s: element %d is %g, not %g", row->name, i, values[i], expected);
        }
    }
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        operands[i] = given[i] + 1e-5;
        double above = loss_in_c(row, operands, count);
        operands[i] = given[i] - 1e-5;
        double expected = (above - loss_in_c(row, operands, count)) / 2e-5;
        operands[i] = given[i];
        if (!(fabs(slopes[i] - expected) <= 1e-5 * (1 + fabs(expected)))) {
            fail_msg("%s: slope %zu is %g, not %g", row->name, i, slopes[i], expected);
        }
    }
    program_free(program);
    graph_free(graph);
}

static void values_and_gradients_match(void **state) {
    (void)state;
    Devices *devices = open_cpu(1);
    for (size_t i = 0; i < COUNT_OF(TABLE); i++) {
        check_case(devices, &TABLE[i]);
    }
    devices_close(devices);
}

/* The slope at x = 0, 1, 2. */
static void check_slopes(Tensor (*function)(Tensor), double first, double second, double third) {
    Error error;
    Tensor x = graph_iota(graph_new(1, &error), DTYPE_F32, 3);
    Tensor gradient = NULL;
    tensor_gradients(tensor_sum_all(function(x)), &x, 1, &gradient);
    float slopes[3];
    evaluate_once(gradient, slopes);
    assert_near(slopes[0], first, 0);
    assert_near(slopes[1], second, 0);
    assert_near(slopes[2], third, 0);
}

static Tensor half_stopped_square(Tensor x) {
    return tensor_multiply(x, tensor_stop_gradient(x));
}

static Tensor square_in_bf16(Tensor x) {
    Tensor narrow = tensor_convert(x, DTYPE_BF16);
    return tensor_convert(tensor_sum_all(tensor_multiply(narrow, narrow)), DTYPE_F32);
}

static Tensor rectified(Tensor x) {
    return tensor_maximum(x, tensor_scalar(x, 0));
}

static Tensor tied_maximum(Tensor x) {
    return tensor_max(tensor_multiply(tensor_plus(x, -1), tensor_plus(x, -1)), DIMS(0));
}

static void gradients_that_differences_cannot_tell(void **state) {
    (void)state;
    check_slopes(half_stopped_square, 0, 1, 2);
    check_slopes(tensor_stop_gradient, 0, 0, 0);
    check_slopes(square_in_bf16, 0, 2, 4);
    check_slopes(rectified, 0, 1, 1);
    check_slopes(tied_maximum, -1, 0, 1);
}

static void rows_are_set_unless_past_the_end(void **state) {
    (void)state;
    Error error;
    Graph *graph = graph_new(1, &error);
    Tensor table = tensor_reshape(graph_iota(graph, DTYPE_F32, 8), DIMS(4, 2));
    Tensor rows = tensor_times(graph_iota(graph, DTYPE_I32, 4), 2);
    float values[8];
    evaluate_once(tensor_set_rows(table, rows, tensor_plus(table, 10)), values);
    assert_memory_equal(values, ((float[]){10, 11, 2, 3, 12, 13, 6, 7}), sizeof values);
}

static void add_index(const void *context, Tensor index, Tensor *sum) {
    (void)context;
    *sum = tensor_add(*sum, tensor_reshape(index, DIMS(1)));
}

static void store_sum_from_two(const void *context, Tensor index, Tensor *sums) {
    Tensor sum = tensor_slice_at(*sums, index, 1);
    tensor_loop(index_of(index, 2), index, add_index, context, &sum, 1);
    *sums = tensor_update_at(*sums, index, sum);
}

static void an_inner_loop_runs_as_often_as_the_outer_says(void **state) {
    (void)state;
    Error error;
    Tensor sums = graph_zeros(graph_new(1, &error), (Shape){DTYPE_I32, DIMS(7)});
    tensor_loop(index_of(sums, 0), index_of(sums, 6), store_sum_from_two, NULL, &sums, 1);
    int32_t values[7];
    evaluate_once(sums, values);
    assert_memory_equal(values, ((int32_t[]){0, 0, 0, 2, 5, 9, 0}), sizeof values);
}

/* Of -(x - 2.25)^2, for x in the rows 0 to 4 and 5 to 9. */
static void take_top(Tensor (*take)(Tensor, int64_t), void *result) {
    Error error;
    Tensor x = tensor_plus(graph_iota(graph_new(1, &error), DTYPE_F32, 10), -2.25);
    evaluate_once(take(tensor_reshape(tensor_negate(tensor_multiply(x, x)), DIMS(2, 5)), 2),
                  result);
}

static void the_top_comes_in_falling_order(void **state) {
    (void)state;
    float values[4];
    int32_t places[4];
    take_top(tensor_top, values);
    take_top(tensor_top_places, places);
    assert_memory_equal(values, ((float[]){-0.0625F, -0.5625F, -7.5625F, -14.0625F}),
                        sizeof values);
    assert_memory_equal(places, ((int32_t[]){2, 3, 0, 1}), sizeof places);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_and_gradients_match),
        cmocka_unit_test(gradients_that_differences_cannot_tell),
        cmocka_unit_test(rows_are_set_unless_past_the_end),
        cmocka_unit_test(an_inner_loop_runs_as_often_as_the_outer_says),
        cmocka_unit_test(the_top_comes_in_falling_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
