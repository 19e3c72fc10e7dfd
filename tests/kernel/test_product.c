/* The product kernel against plain loops, with every set of instructions that this processor has.
 * Operands are small whole numbers, so that each type and each order of summing is exact. */
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "kernel/kernel.h"
#include "support/execute.h"
#include "support/support.h"

typedef struct {
    char letters[3][MAX_RANK + 1];
    int64_t sizes[8]; /* of the letters a to h */
} Case;

static Dims dims_of(const Case *product, int array) {
    Dims dims = NO_DIMS;
    for (const char *letter = product->letters[array]; *letter; letter++) {
        dims.at[dims.rank++] = product->sizes[*letter - 'a'];
    }
    return dims;
}

static float *whole_numbers(Dims dims, uint64_t key) {
    float *values = malloc(dims_product(dims) * sizeof *values);
    require(values);
    for (size_t i = 0; i < dims_product(dims); i++) {
        values[i] = (float)(random_bits(key, i) % 15) - 7;
    }
    return values;
}

static void add_products(const Case *product, int letter, const float *a, const float *b, float *c,
                         size_t strides[3][8]) {
    if (letter == 8 || product->sizes[letter] == 0) {
        *c += *a * *b;
        return;
    }
    for (size_t i = 0; i < (size_t)product->sizes[letter]; i++) {
        add_products(product, letter + 1, a + i * strides[0][letter], b + i * strides[1][letter],
                     c + i * strides[2][letter], strides);
    }
}

static float *plain_product(const Case *product, const float *a, const float *b) {
    size_t strides[3][8] = {0};
    for (int array = 0; array < 3; array++) {
        Dims dims = dims_of(product, array);
        size_t stride = 1;
        for (int axis = dims.rank - 1; axis >= 0; stride *= (size_t)dims.at[axis--]) {
            strides[array][product->letters[array][axis] - 'a'] = stride;
        }
    }
    float *c = calloc(dims_product(dims_of(product, 2)), sizeof *c);
    require(c);
    add_products(product, 0, a, b, c, strides);
    return c;
}

static void assert_same(const float *found, const float *expected, size_t count, const char *what) {
    for (size_t i = 0; i < count; i++) {
        if (found[i] != expected[i]) {
            fail_test(__FILE__, __LINE__, "%s: value %zu is %g, not %g", what, i, found[i],
                      expected[i]);
        }
    }
}

static KernelArray stored_as(DType dtype, Dims dims, const float *values) {
    size_t bytes = dtype_size(dtype);
    char *data = malloc(dims_product(dims) * bytes);
    require(data);
    for (size_t i = 0; i < dims_product(dims); i++) { /* bf16 is the upper half of f32 */
        memcpy(data + i * bytes, (const char *)(values + i + 1) - bytes, bytes);
    }
    return (KernelArray){{dtype, dims}, data};
}

static void run_kernel(const KernelCall *call) {
    const Kernel *kernel = kernel_named("product", 7);
    void *scratch = aligned_alloc(4096, KERNEL_SCRATCH_BYTES);
    require(kernel && scratch);
    memset(scratch, 0xFF, KERNEL_SCRATCH_BYTES);
    memset(call->arrays[2].data, 0xFF, shape_bytes(call->arrays[2].shape));
    for (size_t task = kernel->count_tasks(call); task-- > 0;) {
        kernel->run_task(call, task, scratch);
    }
    free(scratch);
}

static Instructions best_or_skip(void) {
    Error error;
    Instructions best = INSTRUCTIONS_NONE;
    assert_ok(instructions_choose(&best, &error), error);
    if (best == INSTRUCTIONS_NONE) {
        skip();
    }
    return best;
}

static void check_case(const Case *product, Instructions best, size_t threads) {
    float *a = whole_numbers(dims_of(product, 0), 1);
    float *b = whole_numbers(dims_of(product, 1), 2);
    float *expected = plain_product(product, a, b);
    for (Instructions set = INSTRUCTIONS_AVX512; set <= best; set++) {
        bool is_f32 = set == INSTRUCTIONS_AVX512;
        for (int narrow = 0; narrow < (is_f32 ? 1 : 3); narrow++) {
            KernelCall call = {
                set,
                "",
                {stored_as(narrow == 1 ? DTYPE_BF16 : DTYPE_F32, dims_of(product, 0), a),
                 stored_as(narrow == 2 ? DTYPE_BF16 : DTYPE_F32, dims_of(product, 1), b),
                 stored_as(DTYPE_F32, dims_of(product, 2), expected)},
                threads};
            snprintf(call.settings, sizeof call.settings, "%s %s,%s->%s", is_f32 ? "f32" : "bf16",
                     product->letters[0], product->letters[1], product->letters[2]);
            run_kernel(&call);
            assert_same(call.arrays[2].data, expected, dims_product(dims_of(product, 2)),
                        call.settings);
            for (int i = 0; i < 3; i++) {
                free(call.arrays[i].data);
            }
        }
    }
    free(a);
    free(b);
    free(expected);
}

static void matrices_of_several_blocks(void **state) {
    (void)state;
    Instructions best = best_or_skip();
    const Case cases[] = {{{"ac", "bc", "ab"}, {101, 67, 1601}},
                          {{"ca", "cb", "ab"}, {67, 101, 1601}},
                          {{"ac", "cb", "ba"}, {1403, 35, 767}},
                          {{"ac", "bc", "ab"}, {192, 256, 512}},
                          {{"ac", "cb", "ab"}, {1, 1, 1}}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        check_case(&cases[i], best, 1 + 2 * i);
    }
}

/* Each case has one or two axes of each kind, in any order. */
static void random_formulas(void **state) {
    (void)state;
    Instructions best = best_or_skip();
    static const char *const LETTERS[][3] = {{"acd", "bcd", "abd"},
                                             {"acdef", "bcdf", "abde"},
                                             {"ace", "bcde", "abd"},
                                             {"ac", "bc", "ab"}};
    for (uint64_t seed = 0; seed < 120; seed++) {
        Case product = {0};
        for (int array = 0; array < 3; array++) {
            const char *letters = LETTERS[seed % COUNT_OF(LETTERS)][array];
            for (size_t i = 0; letters[i]; i++) {
                size_t letter = (size_t)(letters[i] - 'a');
                product.sizes[letter] =
                    1 + (int64_t)(random_bits(seed, letter) % (letter < 3 ? 70 : 3));
                product.letters[array][random_permute(3 * seed + (uint64_t)array, i,
                                                      strlen(letters))] = letters[i];
            }
        }
        check_case(&product, best, 1 + seed % 3);
    }
}

/* 1 + 2^-8 lies halfway between two values of bf16, and so does 1 + 3 * 2^-8. */
static void f32_is_exact_and_bf16_rounds_to_even(void **state) {
    (void)state;
    Instructions best = best_or_skip();
    float a[] = {1 + 0x1p-23F, 1 + 0x1p-8F, 1 + 0x3p-8F};
    float one = 1;
    float found[3];
    for (Instructions set = INSTRUCTIONS_AVX512; set <= best; set++) {
        KernelCall call = {set,
                           "f32 ac,cb->ab",
                           {{{DTYPE_F32, DIMS(3, 1)}, a},
                            {{DTYPE_F32, DIMS(1, 1)}, &one},
                            {{DTYPE_F32, DIMS(3, 1)}, found}},
                           1};
        run_kernel(&call);
        assert_same(found, a, 3, call.settings);
        if (set > INSTRUCTIONS_AVX512) {
            snprintf(call.settings, sizeof call.settings, "bf16 ac,cb->ab");
            run_kernel(&call);
            assert_same(found, (float[]){1, 1, 1 + 0x1p-6F}, 3, call.settings);
        }
    }
}

static void the_number_of_threads_changes_no_bit(void **state) {
    (void)state;
    enum { SIDE = 210, DEPTH = 1000 };
    static float a[SIDE * DEPTH];
    static float found[2][SIDE * SIDE];
    random_fill_normal(1, 1, a, COUNT_OF(a));
    for (Instructions set = best_or_skip(); set >= INSTRUCTIONS_AVX512; set--) {
        for (size_t i = 0; i < 2; i++) {
            KernelArray operand = {{DTYPE_F32, DIMS(SIDE, DEPTH)}, a};
            KernelCall call = {
                set, "", {operand, operand, {{DTYPE_F32, DIMS(SIDE, SIDE)}, found[i]}}, 1 + 5 * i};
            snprintf(call.settings, sizeof call.settings, "%s ac,bc->ab",
                     set == INSTRUCTIONS_AVX512 ? "f32" : "bf16");
            run_kernel(&call);
        }
        assert_same(found[0], found[1], COUNT_OF(found[0]), "threads");
    }
}

/* The weights are replaced in place, as in training. */
static void check_program(const Devices *devices, DType compute) {
    const Case product = {{"acd", "bc", "dab"}, {70, 130, 300, 3}};
    Error error;
    Graph *graph = graph_new(devices_count(devices), &error);
    graph_use_kernels(graph, devices_kernels(devices));
    Tensor x = graph_input(graph, (Shape){DTYPE_F32, dims_of(&product, 0)});
    Tensor weight = graph_input(graph, (Shape){DTYPE_F32, dims_of(&product, 1)});
    Tensor y = tensor_einsum("acd,bc->dab", tensor_convert(tensor_negate(x), compute),
                             tensor_convert(weight, compute));
    graph_output_in_place(tensor_plus(weight, 1), weight);
    y = tensor_negate(tensor_convert(y, DTYPE_F32));
    graph_output(y);
    ProgramSource source = source_of(graph);
    assert_contains(bytes_text(&source.text), "custom_call");
    program_free(compile_graph(devices, graph));
    Program *program = program_load_cached(devices, &source);
    require(program);

    float *a = whole_numbers(dims_of(&product, 0), 1);
    float *b = whole_numbers(dims_of(&product, 1), 2);
    float *found = whole_numbers(dims_of(&product, 2), 3);
    Array *arguments[] = {array_replicate(devices, tensor_shape(x), a, &error),
                          array_replicate(devices, tensor_shape(weight), b, &error)};
    for (int step = 0; step < 3; step++) {
        Array *results[2];
        Launch *launch = program_start(program, arguments, results, &error);
        assert_ok(launch && launch_finish(launch, &error), error);
        float *expected = plain_product(&product, a, b);
        for (int device = 0; device < devices_count(devices); device++) {
            assert_ok(array_read(results[1], device, tensor_shape(y), found, &error), error);
            assert_same(found, expected, dims_product(dims_of(&product, 2)), dtype_name(compute));
        }
        for (size_t i = 0; i < dims_product(dims_of(&product, 1)); i++) {
            b[i]++;
        }
        free(expected);
        arrays_free(&arguments[1], 1);
        arrays_free(&results[1], 1);
        arguments[1] = results[0];
    }
    arrays_free(arguments, 2);
    free(a);
    free(b);
    free(found);
    program_free(program);
    bytes_free(&source.text);
    graph_free(graph);
}

static void cached_programs_see_the_weights_change(void **state) {
    (void)state;
    Instructions best = best_or_skip();
    for (int count = 1; count <= 8; count += 7) {
        Devices *devices = open_cpu(count);
        assert_int_equal(devices_kernels(devices), best);
        check_program(devices, DTYPE_F32);
        if (best >= INSTRUCTIONS_AVX512_BF16) {
            check_program(devices, DTYPE_BF16);
        }
        devices_close(devices);
    }
}

static void the_environment_can_limit_the_kernels(void **state) {
    (void)state;
    Error error;
    setenv("PACKTRAIN_CPU_KERNELS", "none", 1);
    Devices *devices = open_cpu(1);
    assert_int_equal(devices_kernels(devices), INSTRUCTIONS_NONE);
    devices_close(devices);
    setenv("PACKTRAIN_CPU_KERNELS", "fastest", 1);
    assert_null(devices_open((DeviceRequest){PLATFORM_CPU, NULL, 1}, &error));
    assert_contains(error.message, "PACKTRAIN_CPU_KERNELS must be");
    unsetenv("PACKTRAIN_CPU_KERNELS");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(matrices_of_several_blocks),
                                       cmocka_unit_test(random_formulas),
                                       cmocka_unit_test(f32_is_exact_and_bf16_rounds_to_even),
                                       cmocka_unit_test(the_number_of_threads_changes_no_bit),
                                       cmocka_unit_test(cached_programs_see_the_weights_change),
                                       cmocka_unit_test(the_environment_can_limit_the_kernels)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
