/* Replays the updates that tests/references/optimizers.py stored. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "base/strings.h"
#include "optim/optimizer.h"
#include "run/settings.h"
#include "support/execute.h"
#include "support/support.h"

enum { TENSORS = 7, MAX_VALUES = 24, MAX_STATE = TENSORS * (1 + MAX_MOMENTS) + 1 };

typedef struct {
    float weights[TENSORS][MAX_VALUES];
    float moments[TENSORS][MAX_MOMENTS][MAX_VALUES];
    int32_t step_count;
} State;

typedef struct {
    json_t *stored;
    Devices *devices;
    Instructions kernels;
    Program *program; /* kept while the cases have the same text */
    Bytes text;
    size_t compiles;

    State state;
    float gradients[TENSORS][MAX_VALUES];
    float settings[SETTING_COUNT];
    Binding arguments[MAX_STATE + TENSORS + 1]; /* the state comes first, as in the results */
    Binding results[MAX_STATE];
    size_t state_count;
} Replay;

static const json_t *stored_row(const Replay *replay, const char *part, size_t index) {
    return json_array_get(json_object_get(replay->stored, part), index);
}

static Dims dims_of(const Replay *replay, size_t tensor) {
    const json_t *sizes = json_object_get(stored_row(replay, "tensors", tensor), "dims");
    Dims dims = {.rank = (int)json_array_size(sizes)};
    for (int axis = 0; axis < dims.rank; axis++) {
        dims.at[axis] = json_integer_value(json_array_get(sizes, (size_t)axis));
    }
    require(dims.rank > 0 && dims_product(dims) <= MAX_VALUES);
    return dims;
}

static void unflatten(const Replay *replay, const json_t *list, float values[][MAX_VALUES]) {
    size_t next = 0;
    for (size_t tensor = 0; tensor < TENSORS; tensor++) {
        for (size_t i = 0; i < dims_product(dims_of(replay, tensor)); i++) {
            values[tensor][i] = (float)json_number_value(json_array_get(list, next++));
        }
    }
    assert_int_equal(next, json_array_size(list));
}

static Graph *build(Replay *replay, const Optimizer *optimizer) {
    Error error;
    Graph *graph = graph_new(1, &error);
    graph_use_kernels(graph, replay->kernels);
    Trained trained[TENSORS] = {0};
    Tensor step_count = NULL;
    Tensor *places[MAX_STATE];
    Binding *next = replay->arguments;
    for (size_t i = 0; i < TENSORS; i++) {
        Dims dims = dims_of(replay, i);
        trained[i].decays =
            json_is_true(json_object_get(stored_row(replay, "tensors", i), "decays"));
        places[next - replay->arguments] = &trained[i].weight;
        *next++ = (Binding){graph_input(graph, (Shape){DTYPE_F32, dims}), replay->state.weights[i]};
        for (size_t moment = 0; moment < optimizer->moment_count; moment++) {
            Shape shape = {DTYPE_F32, optimizer_moment_dims(optimizer, dims, moment)};
            places[next - replay->arguments] = &trained[i].moments[moment];
            *next++ = (Binding){graph_input(graph, shape), replay->state.moments[i][moment]};
        }
    }
    places[next - replay->arguments] = &step_count;
    *next++ = (Binding){graph_input(graph, (Shape){DTYPE_I32, NO_DIMS}), &replay->state.step_count};
    size_t state_count = (size_t)(next - replay->arguments);
    for (size_t i = 0; i < state_count; i++) {
        *places[i] = replay->arguments[i].tensor;
    }

    Tensor gradients[TENSORS];
    for (size_t i = 0; i < TENSORS; i++) {
        gradients[i] = graph_input(graph, tensor_shape(trained[i].weight));
        *next++ = (Binding){gradients[i], replay->gradients[i]};
    }
    *next =
        (Binding){graph_input(graph, (Shape){DTYPE_F32, DIMS(SETTING_COUNT)}), replay->settings};
    Tensor settings[SETTING_COUNT];
    for (int i = 0; i < SETTING_COUNT; i++) {
        settings[i] = tensor_reshape(tensor_slice(next->tensor, 0, i, i + 1), NO_DIMS);
    }
    for (size_t i = 0; i < TENSORS; i++) {
        trained[i].optimizer = optimizer;
        trained[i].settings = settings;
    }
    optimizer_apply(trained, gradients, TENSORS, &step_count);
    for (size_t i = 0; i < state_count; i++) {
        graph_output_in_place(*places[i], replay->arguments[i].tensor);
        replay->results[i] = (Binding){*places[i], replay->arguments[i].data};
    }
    replay->state_count = state_count;
    return graph;
}

static void compile_if_new(Replay *replay, const Graph *graph) {
    Bytes text = source_of(graph).text;
    if (!string_equal(bytes_text(&text), bytes_text(&replay->text))) {
        program_free(replay->program);
        replay->program = compile_graph(replay->devices, graph);
        replay->compiles++;
    }
    bytes_free(&replay->text);
    replay->text = text;
}

static void update(Replay *replay) {
    execute(replay->devices, replay->program, replay->arguments, replay->state_count + TENSORS + 1,
            replay->results, replay->state_count);
}

static Optimizer optimizer_of(const json_t *stored) {
    Error error;
    Options *options = options_new();
    require(options);
    options->optim = json_string_value(json_object_get(stored, "optim"));
    options->optim_args = json_string_value(json_object_get(stored, "optim_args"));
    options->max_grad_norm = json_number_value(json_object_get(stored, "max_grad_norm"));
    Optimizer optimizer;
    OptimizerFlags flags = settings_for_optimizer(options);
    assert_ok(optimizer_init(&optimizer, &flags, &error), error);
    options_free(options);
    return optimizer;
}

static void compare(const Replay *replay, const json_t *stored) {
    float start[TENSORS][MAX_VALUES] = {0};
    float expected[TENSORS][MAX_VALUES] = {0};
    unflatten(replay, stored_row(replay, "start", 0), start);
    unflatten(replay, json_object_get(stored, "weights"), expected);
    for (size_t tensor = 0; tensor < TENSORS; tensor++) {
        double difference = 0;
        double change = 0;
        for (size_t i = 0; i < MAX_VALUES; i++) {
            difference = hypot(difference, replay->state.weights[tensor][i] - expected[tensor][i]);
            change = hypot(change, expected[tensor][i] - start[tensor][i]);
        }
        if (!(difference <= 1e-4 * change)) {
            fail_test(__FILE__, __LINE__, "%s: tensor %zu is off by %g in a change of %g",
                      json_string_value(json_object_get(stored, "optim_args")), tensor, difference,
                      change);
        }
    }
}

/* Before each update comes one that is not finite, and must leave no trace. */
static void replay_case(Replay *replay, const json_t *stored) {
    Optimizer optimizer = optimizer_of(stored);
    Graph *graph = build(replay, &optimizer);
    compile_if_new(replay, graph);
    replay->state = (State){0};
    unflatten(replay, stored_row(replay, "start", 0), replay->state.weights);
    optimizer_settings(&optimizer, optimizer.peak_rate, replay->settings);
    for (size_t step = 0; stored_row(replay, "gradients", step); step++) {
        State before = replay->state;
        replay->gradients[step % TENSORS][1] = step % 2 ? NAN : INFINITY;
        update(replay);
        assert_memory_equal(&replay->state, &before, sizeof before);
        unflatten(replay, stored_row(replay, "gradients", step), replay->gradients);
        update(replay);
    }
    assert_int_equal(replay->state.step_count, 10);
    compare(replay, stored);
    graph_free(graph);
}

static void replay_all(bool with_kernels) {
    Replay replay = {.stored = json_load_file(fixture_path("optim/updates.json"), 0, NULL),
                     .devices = open_cpu(1)};
    replay.kernels = with_kernels ? devices_kernels(replay.devices) : INSTRUCTIONS_NONE;
    for (size_t i = 0; stored_row(&replay, "cases", i); i++) {
        replay_case(&replay, stored_row(&replay, "cases", i));
    }
    assert_int_equal(replay.compiles, 9); /* cases that differ only in numbers share a program */
    program_free(replay.program);
    bytes_free(&replay.text);
    devices_close(replay.devices);
    json_decref(replay.stored);
}

static void ten_updates_equal_the_stored_ones(void **state) {
    (void)state;
    replay_all(false);
    replay_all(true);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(ten_updates_equal_the_stored_ones)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
