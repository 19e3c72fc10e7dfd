/* The kernel against the formula in plain C, and against the graph's form with its gradients. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "model/nn/attention.h"
#include "support/execute.h"
#include "support/support.h"

enum { ROWS = 2, LENGTH = 450, SHORT = 60, HEADS = 4, SIZE = 22 };
enum { CELLS = ROWS * LENGTH * HEADS * SIZE };
enum { QUERY, KEY, VALUE, BIAS, SOURCES };

/* An example longer than a panel's depth, some that share a block, and padding. */
static const struct {
    int32_t row, segment, length;
} EXAMPLES[] = {{0, 1, 3}, {0, 2, 401}, {0, 3, 46}, {1, 4, 1},   {1, 5, 16},
                {1, 6, 9}, {1, 7, 17},  {1, 8, 97}, {1, 9, 200}, {1, 10, 2}};

typedef struct {
    DType compute;
    int key_heads;
    double dropout;
    bool crosses, causal, has_bias;
    int64_t window;
} Case;

typedef struct {
    float values[CELLS];
    float gradients[SOURCES][CELLS];
} Results;

static float given[SOURCES][CELLS];
static int32_t segments[ROWS * LENGTH];
static int32_t short_segments[ROWS * SHORT]; /* of a decoder, in the opposite order */

static int fill_given(void **state) {
    (void)state;
    for (size_t i = 0; i < SOURCES; i++) {
        random_fill_normal(random_bits(7, i), 1, given[i], CELLS);
    }
    int filled[ROWS] = {0};
    int left[ROWS] = {SHORT, SHORT - 5};
    for (size_t i = 0; i < COUNT_OF(EXAMPLES); i++) {
        int row = EXAMPLES[i].row;
        for (int token = 0; token < EXAMPLES[i].length; token++) {
            segments[row * LENGTH + filled[row]++] = EXAMPLES[i].segment;
        }
        for (int token = 0; token < 7; token++) {
            short_segments[row * SHORT + --left[row]] = EXAMPLES[i].segment;
        }
    }
    return 0;
}

static RowPlaces places(Graph *graph, int64_t length) {
    Tensor ids = graph_input(graph, (Shape){DTYPE_I32, DIMS(ROWS, length)});
    Tensor slots = tensor_reshape(graph_iota(graph, DTYPE_I32, ROWS * length), DIMS(ROWS, length));
    return (RowPlaces){ids, tensor_add(slots, ids), tensor_convert(slots, DTYPE_U32)};
}

/* The result without its padding, and the gradients of its sum of squares. */
static void run(const Devices *devices, Case row, Instructions kernels, Results *results) {
    Error error;
    Graph *graph = graph_new(1, &error);
    graph_aim_at_cpu(graph, true);
    graph_use_kernels(graph, kernels);
    int64_t queries = row.crosses ? SHORT : LENGTH;
    Dims of_keys = DIMS(ROWS, LENGTH, row.key_heads, SIZE);
    const Dims dims[SOURCES] = {DIMS(ROWS, queries, HEADS, SIZE), of_keys, of_keys,
                                DIMS(2L * LENGTH, HEADS)};
    Tensor x[SOURCES];
    Binding arguments[SOURCES + 2];
    for (size_t i = 0; i < SOURCES; i++) {
        x[i] = graph_input(graph, (Shape){DTYPE_F32, dims[i]});
        arguments[i] = (Binding){x[i], given[i]};
    }
    RowPlaces own = places(graph, queries);
    RowPlaces others = places(graph, LENGTH);
    arguments[SOURCES] = (Binding){own.segments, row.crosses ? short_segments : segments};
    arguments[SOURCES + 1] = (Binding){others.segments, segments};

    Attention attention = {.query = x[QUERY],
                           .key = x[KEY],
                           .value = x[VALUE],
                           .dropout = row.dropout,
                           .attended = row.crosses ? &others : NULL,
                           .causal = row.causal,
                           .window = row.window,
                           .relative = {.bias = row.has_bias ? x[BIAS] : NULL}};
    Scope scope = {graph, row.compute, .training = true};
    Tensor y = tensor_convert(layer_attention(scope, attention, own), DTYPE_F32);
    Tensor is_real = tensor_compare(own.segments, GREATER, tensor_scalar(own.segments, 0));
    y = tensor_select(tensor_reshape(is_real, DIMS(ROWS, queries, 1, 1)), y, tensor_scalar(y, 0));
    Tensor gradients[SOURCES];
    tensor_gradients(tensor_sum_all(tensor_square(y)), x, SOURCES, gradients);

    memset(results, 0, sizeof *results);
    Binding outputs[SOURCES + 1] = {{y, results->values}};
    graph_output(y);
    for (size_t i = 0; i < SOURCES; i++) {
        graph_output(gradients[i]);
        outputs[i + 1] = (Binding){gradients[i], results->gradients[i]};
    }
    Program *program = compile_graph(devices, graph);
    execute(devices, program, arguments, COUNT_OF(arguments), outputs, COUNT_OF(outputs));
    program_free(program);
    graph_free(graph);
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

static void attend_in_c(Case row, int query, int head, float *result) {
    double sum = 0;
    double mixed[SIZE] = {0};
    for (int key = 0; key < ROWS * LENGTH; key++) {
        int offset = key - query;
        if (segments[key] != segments[query] || segments[key] == 0 || abs(offset) > row.window ||
            (row.causal && offset > 0)) {
            continue;
        }
        int at = (key * row.key_heads + head / (HEADS / row.key_heads)) * SIZE;
        double product = 0;
        for (int i = 0; i < SIZE; i++) {
            product += (double)given[QUERY][(query * HEADS + head) * SIZE + i] * given[KEY][at + i];
        }
        double power =
            exp(product / sqrt(SIZE) + given[BIAS][(LENGTH - 1 + offset) * HEADS + head]);
        sum += power;
        for (int i = 0; i < SIZE; i++) {
            mixed[i] += power * given[VALUE][at + i];
        }
    }
    for (int i = 0; i < SIZE; i++) {
        result[(query * HEADS + head) * SIZE + i] = sum > 0 ? (float)(mixed[i] / sum) : 0;
    }
}

static Devices *open_with_kernels(void) {
    Devices *devices = open_cpu(1);
    if (devices_kernels(devices) == INSTRUCTIONS_NONE) {
        devices_close(devices);
        skip();
    }
    return devices;
}

static Results by_kernel, expected;

static void the_kernel_follows_the_formula(void **state) {
    (void)state;
    const Case cases[] = {{DTYPE_F32, HEADS, .has_bias = true, .window = 20},
                          {DTYPE_F32, 2, .causal = true, .has_bias = true, .window = LENGTH}};
    Devices *devices = open_with_kernels();
    for (size_t which = 0; which < COUNT_OF(cases); which++) {
        for (int i = 0; i < ROWS * LENGTH * HEADS; i++) {
            attend_in_c(cases[which], i / HEADS, i % HEADS, expected.values);
        }
        run(devices, cases[which], devices_kernels(devices), &by_kernel);
        check_close(by_kernel.values, expected.values, 1e-6);
    }
    devices_close(devices);
}

static void the_kernel_changes_no_value_or_gradient(void **state) {
    (void)state;
    const Case cases[] = {
        {DTYPE_F32, HEADS, 0.25, .has_bias = true},
        {DTYPE_F32, 2, .causal = true, .window = 30},
        {DTYPE_F32, 1, 0.25, .crosses = true},
        {DTYPE_BF16, 2, 0.25, .has_bias = true, .window = 200},
    };
    Devices *devices = open_with_kernels();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double tolerance = cases[i].compute == DTYPE_F32 ? 2e-6 : 2e-2;
        run(devices, cases[i], devices_kernels(devices), &by_kernel);
        run(devices, cases[i], INSTRUCTIONS_NONE, &expected);
        check_close(by_kernel.values, expected.values, tolerance);
        for (size_t source = 0; source < SOURCES; source++) {
            check_close(by_kernel.gradients[source], expected.gradients[source], tolerance);
        }
    }
    devices_close(devices);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernel_follows_the_formula),
        cmocka_unit_test(the_kernel_changes_no_value_or_gradient),
    };
    return cmocka_run_group_tests(tests, fill_given, NULL);
}
