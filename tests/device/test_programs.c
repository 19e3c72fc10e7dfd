/* Replicas, donation and the compile cache, on the CPU plugin. */
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/execute.h"
#include "support/support.h"

static const Shape PAIR = {DTYPE_F32, {1, {2}}};

static void replicas_sum_their_parts(void **state) {
    (void)state;
    Error error;
    Devices *devices = open_cpu(8);
    Graph *graph = graph_new(8, &error);
    Tensor x = graph_input(graph, PAIR);
    Tensor result = tensor_subtract(tensor_sum_replicas(x), x);
    Tensor gradient = NULL;
    tensor_gradients(tensor_sum_all(result), &x, 1, &gradient);
    graph_output(result);
    graph_output(gradient);
    float parts[8][2];
    for (int device = 0; device < 8; device++) {
        parts[device][0] = (float)(1 << device);
        parts[device][1] = 1;
    }
    float others[8][2];
    float slopes[8][2];
    Program *program = compile_graph(devices, graph);
    execute(devices, program, &(Binding){x, parts}, 1,
            (Binding[]){{result, others}, {gradient, slopes}}, 2);
    for (int device = 0; device < 8; device++) {
        assert_near(others[device][0], 255 - (1 << device), 0);
        assert_near(others[device][1], 7, 0);
        assert_near(slopes[device][0], 7, 0);
    }
    program_free(program);
    graph_free(graph);
    devices_close(devices);
}

static Graph *adder(double amount) {
    Error error;
    Graph *graph = graph_new(1, &error);
    Tensor x = graph_input(graph, PAIR);
    graph_output_in_place(tensor_plus(x, amount), x);
    return graph;
}

/* Returns what the program makes of 10, and checks that it consumed its argument. */
static float apply(const Devices *devices, Program *program) {
    Error error;
    float values[2] = {10, 10};
    Array *given = array_replicate(devices, PAIR, values, &error);
    Array *result = NULL;
    require(program && given);
    Launch *launch = program_start(program, &given, &result, &error);
    assert_ok(launch && launch_finish(launch, &error), error);
    assert_false(array_read(given, 0, PAIR, values, &error));
    assert_ok(array_read(result, 0, PAIR, values, &error), error);
    array_free(given);
    array_free(result);
    program_free(program);
    return values[0];
}

static void for_each_entry(void (*action)(const char *path)) {
    glob_t entries = {0};
    require(glob(scratch_path("cache/packtrain/programs/*"), 0, NULL, &entries) == 0);
    for (size_t i = 0; i < entries.gl_pathc; i++) {
        action(entries.gl_pathv[i]);
    }
    globfree(&entries);
}

static void flip_a_byte(const char *path) {
    FILE *file = fopen(path, "r+");
    require(file && fseek(file, -20, SEEK_END) == 0);
    int byte = fgetc(file);
    require(fseek(file, -20, SEEK_END) == 0 && fputc(byte ^ 1, file) != EOF && fclose(file) == 0);
}

static void empty(const char *path) {
    require(truncate(path, 0) == 0);
}

static void the_cache_gives_back_only_whole_matching_programs(void **state) {
    (void)state;
    Devices *devices = open_cpu(1);
    Graph *graphs[] = {adder(1), adder(2)};
    ProgramSource sources[] = {source_of(graphs[0]), source_of(graphs[1])};
    assert_null(program_load_cached(devices, &sources[0]));
    assert_near(apply(devices, compile_graph(devices, graphs[0])), 11, 0);
    assert_near(apply(devices, program_load_cached(devices, &sources[0])), 11, 0);
    assert_null(program_load_cached(devices, &sources[1]));

    for_each_entry(flip_a_byte);
    assert_null(program_load_cached(devices, &sources[0]));
    for_each_entry(empty);
    assert_null(program_load_cached(devices, &sources[0]));
    assert_near(apply(devices, compile_graph(devices, graphs[0])), 11, 0);
    assert_near(apply(devices, program_load_cached(devices, &sources[0])), 11, 0);

    require(chmod(scratch_path("cache/packtrain/programs"), 0777) == 0);
    assert_null(program_load_cached(devices, &sources[0]));
    require(chmod(scratch_path("cache/packtrain/programs"), 0700) == 0);
    devices_close(devices);

    setenv("LIBTPU_INIT_ARGS", "--changed", 1);
    devices = open_cpu(1);
    assert_null(program_load_cached(devices, &sources[0]));
    unsetenv("LIBTPU_INIT_ARGS");
    for (size_t i = 0; i < COUNT_OF(graphs); i++) {
        bytes_free(&sources[i].text);
        graph_free(graphs[i]);
    }
    devices_close(devices);
}

static void a_cached_program_costs_what_it_did_when_compiled(void **state) {
    (void)state;
    Error error;
    Devices *devices = open_cpu(2);
    Graph *graph = graph_new(2, &error);
    Tensor x = graph_input(graph, (Shape){DTYPE_F32, DIMS(256, 4)});
    Tensor square = tensor_einsum("ai,bi->ab", x, x);
    graph_output_in_place(tensor_einsum("ab,bi->ai", square, x), x);
    ProgramSource source = source_of(graph);
    Program *programs[2] = {compile_graph(devices, graph)};
    programs[1] = program_load_cached(devices, &source);
    ProgramCost costs[2];
    for (int i = 0; i < 2; i++) {
        require(programs[i]);
        assert_ok(program_cost(programs[i], &costs[i], &error), error);
        assert_int_equal(costs[i].arguments, 256 * 4 * 4);
        assert_int_equal(costs[i].donated, 256 * 4 * 4);
        assert_true(costs[i].peak >= (int64_t)(256 * 256 + 256 * 4) * 4);
        program_free(programs[i]);
    }
    assert_int_equal(costs[1].temporaries, costs[0].temporaries);
    assert_int_equal(devices_memory_limit(devices), 0);
    bytes_free(&source.text);
    graph_free(graph);
    devices_close(devices);
}

/* Large enough for the plugin's fastest product, which could keep a copy of the first weights. */
static void a_product_sees_weights_that_changed_in_place(void **state) {
    (void)state;
    Error error;
    const Shape square = {DTYPE_F32, DIMS(768, 768)};
    const Shape wide = {DTYPE_F32, DIMS(216, 768)};
    Devices *devices = open_cpu(1);
    Graph *graph = graph_new(1, &error);
    Tensor weights = graph_input(graph, square);
    Tensor x = tensor_plus(graph_input(graph, wide), 1);
    Tensor largest = tensor_max(tensor_einsum("to,oi->ti", x, weights), DIMS(0, 1));
    graph_output_in_place(tensor_add(weights, tensor_plus(tensor_times(largest, 0), 1)), weights);
    graph_output(largest);
    Program *program = compile_graph(devices, graph);
    Array *arguments[] = {array_zeros(devices, square, &error), array_zeros(devices, wide, &error)};
    for (int step = 0; step < 3; step++) {
        Array *results[2];
        float value = -1;
        Launch *launch = program_start(program, arguments, results, &error);
        assert_ok(launch && launch_finish(launch, &error) &&
                      array_read(results[1], 0, tensor_shape(largest), &value, &error),
                  error);
        assert_near(value, 768.0 * step, 0);
        array_free(arguments[0]);
        array_free(results[1]);
        arguments[0] = results[0];
    }
    arrays_free(arguments, 2);
    program_free(program);
    graph_free(graph);
    devices_close(devices);
}

static void failures_carry_the_plugins_reason(void **state) {
    (void)state;
    Error error;
    Devices *devices = open_cpu(1);
    ProgramSource source = {0};
    bytes_printf(&source.text, "not a program");
    assert_null(program_compile(devices, &source, (Listener){0}, &error));
    assert_contains(error.message, "cannot compile for the CPU: ");
    bytes_free(&source.text);
    devices_close(devices);

    const char *junk = scratch_write_text("junk.so", "not a library");
    assert_null(devices_open((DeviceRequest){PLATFORM_CPU, junk, 0}, &error));
    assert_contains(error.message, "junk.so");
    assert_int_equal(error.kind, ERROR_RUN);
}

static void a_plugin_of_another_platform_is_refused(void **state) {
    (void)state;
    Error error;
    Path plugin;
    assert_ok(hardware_find_plugin(PLATFORM_CPU, &plugin, &error), error);
    assert_null(devices_open((DeviceRequest){PLATFORM_TPU, plugin.text, 0}, &error));
    assert_contains(error.message, "the plugin is for cpu, not tpu");
}

static void the_metadata_query_is_turned_off_without_a_tpu(void **state) {
    (void)state;
    unsetenv("TPU_SKIP_MDS_QUERY"); /* only the CPU plugin is loaded here */
    devices_close(open_cpu(1));
    assert_int_equal(getenv("TPU_SKIP_MDS_QUERY") == NULL, hardware_has_tpu());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replicas_sum_their_parts),
        cmocka_unit_test(the_cache_gives_back_only_whole_matching_programs),
        cmocka_unit_test(a_cached_program_costs_what_it_did_when_compiled),
        cmocka_unit_test(a_product_sees_weights_that_changed_in_place),
        cmocka_unit_test(failures_carry_the_plugins_reason),
        cmocka_unit_test(a_plugin_of_another_platform_is_refused),
        cmocka_unit_test(the_metadata_query_is_turned_off_without_a_tpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
