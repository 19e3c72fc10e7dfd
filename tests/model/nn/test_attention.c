/* Attention at once against its formula in plain C, and attention in blocks against that. */
#include <math.h>

#include "base/random.h"
#include "model/nn/attention.h"
#include "model/nn/layers.h"
#include "support/execute.h"
#include "support/support.h"

enum { ROWS = 2, LENGTH = 21, SHORT = 10, HEADS = 2, SIZE = 4, BLOCK = 4 };
enum { WIDTH = HEADS * SIZE, CELLS = ROWS * LENGTH * WIDTH };
enum { QUERY, KEY, VALUE, BIAS, RELATIVE_KEYS, RELATIVE_QUERIES, SOURCES };

/* Examples that start and end within blocks and span several, and a block of padding alone. */
static const int32_t SEGMENTS[ROWS * LENGTH] = {
    1,  1,  1,  4,  4,  4,  4,  4,  4,  4,  4,  4,  4,  4, 4, 4, 4, 18, 18, 18, 18,
    22, 22, 22, 22, 22, 22, 22, 22, 30, 31, 31, 31, 31, 0, 0, 0, 0, 0,  0,  0,  0};
/* Of a decoder, in another order. */
static const int32_t SHORT_SEGMENTS[ROWS * SHORT] = {18, 1,  1,  1,  1,  4,  4, 4, 4, 4,
                                                     22, 22, 30, 31, 31, 31, 0, 0, 0, 0};

typedef struct {
    DType compute;
    double dropout;
    bool crosses, causal, relative, recomputes, for_cpu;
    int64_t window;
} Case;

typedef struct {
    float values[CELLS];
    float gradients[SOURCES][CELLS];
} Results;

/* Several tests share these, and so their compiled programs. */
static const Case WINDOWED = {DTYPE_F32, .relative = true, .window = BLOCK + 1};
static const Case CAUSAL = {DTYPE_F32, 0.25, .causal = true, .recomputes = true, .for_cpu = true};

static float given[SOURCES][CELLS];

static int fill_given(void **state) {
    (void)state;
    for (size_t i = 0; i < SOURCES; i++) {
        random_fill_normal(random_bits(7, i), 1, given[i], CELLS);
    }
    return 0;
}

static RowPlaces places(Graph *graph, int64_t length) {
    Tensor segments = graph_input(graph, (Shape){DTYPE_I32, DIMS(ROWS, length)});
    Tensor slots = tensor_reshape(graph_iota(graph, DTYPE_I32, ROWS * length), DIMS(ROWS, length));
    return (RowPlaces){segments, tensor_subtract(slots, segments),
                       tensor_convert(slots, DTYPE_U32)};
}

/* The result without its padding, and the gradients of its sum of squares. */
static Results run(Case row, int64_t block) {
    Error error;
    Graph *graph = graph_new(1, &error);
    Devices *devices = open_cpu(1);
    graph_aim_at_cpu(graph, row.for_cpu);
    graph_use_kernels(graph, row.for_cpu ? devices_kernels(devices) : INSTRUCTIONS_NONE);
    Scope scope = {graph, row.compute, .training = true, .recomputes = row.recomputes};
    int64_t queries = row.crosses ? SHORT : LENGTH;
    const Dims dims[SOURCES] = {DIMS(ROWS, queries, HEADS, SIZE), DIMS(ROWS, LENGTH, HEADS, SIZE),
                                DIMS(ROWS, LENGTH, HEADS, SIZE),  DIMS(2L * LENGTH, HEADS),
                                DIMS(2L * LENGTH, HEADS, SIZE),   DIMS(2L * LENGTH, HEADS, SIZE)};
    Tensor x[SOURCES];
    Binding arguments[SOURCES + 2];
    for (size_t i = 0; i < SOURCES; i++) {
        x[i] = graph_input(graph, (Shape){DTYPE_F32, dims[i]});
        arguments[i] = (Binding){x[i], given[i]};
    }
    RowPlaces own = places(graph, queries);
    RowPlaces others = places(graph, LENGTH);
    arguments[SOURCES] = (Binding){own.segments, (void *)(row.crosses ? SHORT_SEGMENTS : SEGMENTS)};
    arguments[SOURCES + 1] = (Binding){others.segments, (void *)SEGMENTS};

    Attention attention = {layer_boundary(scope, x[QUERY]),
                           x[KEY],
                           x[VALUE],
                           row.dropout,
                           .attended = row.crosses ? &others : NULL,
                           .block = block,
                           .causal = row.causal,
                           .window = row.window};
    if (row.relative) {
        attention.relative = (RelativeTerms){x[BIAS], x[RELATIVE_KEYS], x[RELATIVE_QUERIES]};
    }
    Tensor y =
        layer_boundary(scope, tensor_convert(layer_attention(scope, attention, own), DTYPE_F32));
    Tensor is_real = tensor_compare(own.segments, GREATER, tensor_scalar(own.segments, 0));
    y = tensor_select(tensor_reshape(is_real, DIMS(ROWS, queries, 1, 1)), y, tensor_scalar(y, 0));
    Tensor gradients[SOURCES];
    tensor_gradients(tensor_sum_all(tensor_square(y)), x, SOURCES, gradients);

    Results results = {0};
    Binding outputs[SOURCES + 1] = {{y, results.values}};
    graph_output(y);
    for (size_t i = 0; i < SOURCES; i++) {
        graph_output(gradients[i]);
        outputs[i + 1] = (Binding){gradients[i], results.gradients[i]};
    }
    Program *program = compile_graph(devices, graph);
    execute(devices, program, arguments, COUNT_OF(arguments), outputs, COUNT_OF(outputs));
    program_free(program);
    devices_close(devices);
    graph_free(graph);
    return results;
}

static void check_close(const float *values, const float *expected, double tolerance) {
    double difference = 0;
    double size = 0;
    for (size_t i = 0; i < CELLS; i++) {
        difference += pow(values[i] - expected[i], 2);
        size += pow(expected[i], 2);
    }
    assert_near(sqrt(difference), 0, tolerance * sqrt(size));
}

static double product(int a, int a_token, int b, int b_token, int head) {
    double sum = 0;
    for (int i = head * SIZE; i < (head + 1) * SIZE; i++) {
        sum += (double)given[a][a_token * WIDTH + i] * given[b][b_token * WIDTH + i];
    }
    return sum;
}

/* Softmax's numerator for two slots, with all relative terms. */
static double power_in_c(Case row, int query, int key, int head) {
    int offset = key - query;
    if (SEGMENTS[query] != SEGMENTS[key] || SEGMENTS[query] == 0 || abs(offset) > row.window ||
        (row.causal && offset > 0)) {
        return 0;
    }
    double products = product(QUERY, query, KEY, key, head) +
                      product(QUERY, query, RELATIVE_KEYS, LENGTH - 1 + offset, head) +
                      product(KEY, key, RELATIVE_QUERIES, LENGTH - 1 - offset, head);
    return exp(products / sqrt(SIZE) + given[BIAS][(LENGTH - 1 + offset) * HEADS + head]);
}

static void attention_follows_the_formula(void **state) {
    (void)state;
    const Case cases[] = {WINDOWED,
                          {DTYPE_F32, .causal = true, .relative = true, .window = LENGTH}};
    for (size_t which = 0; which < COUNT_OF(cases); which++) {
        Case row = cases[which];
        float expected[CELLS];
        for (int i = 0; i < CELLS; i++) {
            double sum = 0;
            double mixed = 0;
            for (int key = 0; key < ROWS * LENGTH; key++) {
                double power = power_in_c(row, i / WIDTH, key, i % WIDTH / SIZE);
                sum += power;
                mixed += power * given[VALUE][key * WIDTH + i % WIDTH];
            }
            expected[i] = sum > 0 ? (float)(mixed / sum) : 0;
        }
        Results results = run(row, 0);
        check_close(results.values, expected, 1e-6);
    }
}

static void blocks_change_no_value_or_gradient(void **state) {
    (void)state;
    const Case cases[] = {
        WINDOWED,
        CAUSAL,
        {DTYPE_F32, 0.25, .crosses = true},
        {DTYPE_BF16, 0.25, .relative = true, .for_cpu = true},
        {DTYPE_F16, 0.25, .window = BLOCK},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        DType compute = cases[i].compute;
        double tolerance = compute == DTYPE_F32 ? 2e-6 : compute == DTYPE_F16 ? 3e-3 : 2e-2;
        Results in_blocks = run(cases[i], BLOCK);
        Results at_once = run(cases[i], 0);
        check_close(in_blocks.values, at_once.values, tolerance);
        for (size_t source = 0; source < SOURCES; source++) {
            check_close(in_blocks.gradients[source], at_once.gradients[source], tolerance);
        }
    }
}

/* Whether the query in one slot is spoilt by a NaN in the value of another. A weight of zero would
 * not hide it, so this tells whether their blocks are multiplied. */
static bool meets(Case row, size_t query, size_t key) {
    float kept = given[VALUE][key * WIDTH];
    given[VALUE][key * WIDTH] = NAN;
    Results results = run(row, BLOCK);
    given[VALUE][key * WIDTH] = kept;
    return isnan(results.values[query * WIDTH]) || isnan(results.gradients[QUERY][query * WIDTH]);
}

static void hidden_blocks_are_not_visited(void **state) {
    (void)state;
    assert_true(meets(WINDOWED, 0, 4));   /* another example, but in a block that 3 sees */
    assert_false(meets(WINDOWED, 4, 16)); /* past the window */
    assert_false(meets(WINDOWED, 16, 4));
    assert_false(meets(WINDOWED, 12, 20)); /* only other examples */
    assert_false(meets(WINDOWED, 33, 37)); /* only padding */
    assert_false(meets(CAUSAL, 4, 8));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(attention_follows_the_formula),
        cmocka_unit_test(blocks_change_no_value_or_gradient),
        cmocka_unit_test(hidden_blocks_are_not_visited),
    };
    return cmocka_run_group_tests(tests, fill_given, NULL);
}
