/* A few updates of a tiny tagger, with dropout. The devices get their examples packed; one CPU
 * device gets all of them, each in its own row, and its answers are the truth. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "model/model.h"
#include "selftest/selftest.h"
#include "task/losses.h"

enum { VOCABULARY = 50, LABELS = 3, LENGTH = 16, EXAMPLES_EACH = 4, UPDATES = 5, SEED = 1 };
enum { PART_TOKENS, PART_SEGMENTS, PART_POSITIONS, PART_KEYS, PART_LABELS, PART_COUNT };

static const double RATE = 0.1;
static const double DEVIATION = 0.1;

/* The relative error, of the losses and of the weights' change, that rounding explains. */
static const double F32_TOLERANCE = 1e-3;
static const double BF16_TOLERANCE = 0.1;

typedef struct {
    const Model *model;
    const Devices *devices;
    DType compute;
    size_t examples; /* on all devices together */
    size_t per_row;
} Exercise;

typedef struct {
    float losses[UPDATES];
    float *changes; /* of all weights, for each of this host's devices */
} Outcome;

static size_t count_slots(Exercise exercise) {
    return exercise.examples * LENGTH / (size_t)devices_count(exercise.devices);
}

static Shape batch_shape(Exercise exercise) {
    return (Shape){DTYPE_I32, DIMS(PART_COUNT, (int64_t)count_slots(exercise))};
}

static Tensor batch_part(Exercise exercise, Tensor batch, int part) {
    int64_t length = (int64_t)exercise.per_row * LENGTH;
    return tensor_reshape(tensor_slice(batch, 0, part, part + 1),
                          DIMS((int64_t)count_slots(exercise) / length, length));
}

static Tensor build_loss(Exercise exercise, Graph *graph, const Tensor *weights) {
    int64_t slots = (int64_t)count_slots(exercise);
    Tensor batch = graph_input(graph, batch_shape(exercise));
    ModelInputs inputs = {.tokens = batch_part(exercise, batch, PART_TOKENS),
                          .targets = graph_iota(graph, DTYPE_I32, slots)};
    inputs.types = graph_zeros(graph, tensor_shape(inputs.tokens));
    inputs.rows.segments = batch_part(exercise, batch, PART_SEGMENTS);
    inputs.rows.positions = batch_part(exercise, batch, PART_POSITIONS);
    inputs.rows.keys = tensor_convert(batch_part(exercise, batch, PART_KEYS), DTYPE_U32);
    Scope scope = {
        .graph = graph, .compute = exercise.compute, .training = true, .weights = weights};
    Tensor labels = tensor_reshape(batch_part(exercise, batch, PART_LABELS), DIMS(slots));
    States states = model_states(exercise.model, scope, inputs);
    Tensor losses = loss_cross_entropy(model_logits(exercise.model, scope, states), labels, 0);
    return tensor_times(tensor_sum_all(losses), 1.0 / (double)(exercise.examples * LENGTH));
}

/* Takes the weights and a batch, and gives the new weights and the loss. Plain SGD, since Adam
 * turns the rounding noise in a zero gradient into full steps. */
static Program *compile_step(Exercise exercise, Error *error) {
    const Parameters *parameters = &exercise.model->parameters;
    size_t count = parameters_count(parameters);
    Graph *graph = graph_new(devices_count(exercise.devices), error);
    if (!graph) {
        return NULL;
    }
    Tensor *weights = graph_tensors(graph, count);
    Tensor *gradients = graph_tensors(graph, count);
    if (weights && gradients) {
        for (size_t i = 0; i < count; i++) {
            weights[i] = graph_input(graph, (Shape){DTYPE_F32, parameters_at(parameters, i)->dims});
        }
        Tensor loss = build_loss(exercise, graph, weights);
        tensor_gradients(loss, weights, count, gradients);
        for (size_t i = 0; i < count; i++) {
            Tensor step = tensor_times(tensor_sum_replicas(gradients[i]), RATE);
            graph_output_in_place(tensor_subtract(weights[i], step), weights[i]);
        }
        graph_output(tensor_sum_replicas(loss));
    }
    return selftest_compile(exercise.devices, graph, error);
}

/* A token's label follows from the token, so there is something to learn. */
static Array *upload_batch(Exercise exercise, Error *error) {
    size_t slots = count_slots(exercise);
    int32_t *data = calloc(exercise.examples * LENGTH * PART_COUNT, sizeof *data);
    if (!data) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    for (size_t i = 0; i < exercise.examples * LENGTH; i++) {
        uint64_t bits = random_bits(SEED, i);
        int32_t *slot = data + i / slots * slots * PART_COUNT + i % slots;
        slot[PART_TOKENS * slots] = (int32_t)(bits % VOCABULARY);
        slot[PART_SEGMENTS * slots] = (int32_t)(1 + i / LENGTH % exercise.per_row);
        slot[PART_POSITIONS * slots] = (int32_t)(i % LENGTH);
        slot[PART_KEYS * slots] = (int32_t)(bits >> 33);
        slot[PART_LABELS * slots] = (int32_t)(bits % VOCABULARY % LABELS);
    }
    Array *array = array_distribute(exercise.devices, batch_shape(exercise), data, error);
    free(data);
    return array;
}

static bool run_updates(Exercise exercise, Array **arrays, size_t count, float *losses,
                        Error *error) {
    Array **results = calloc(count + 1, sizeof *results);
    Program *program = results || FAIL_MEMORY(error) ? compile_step(exercise, error) : NULL;
    bool ok = program != NULL;
    for (int update = 0; ok && update < UPDATES; update++) {
        ok = selftest_run(program, arrays, results, error) &&
             array_read(results[count], 0, (Shape){DTYPE_F32, NO_DIMS}, &losses[update], error);
        arrays_free(arrays, count);
        memcpy(arrays, results, count * sizeof *results);
        arrays_free(results + count, 1);
    }
    program_free(program);
    free(results);
    return ok;
}

static bool read_changes(Exercise exercise, Array *const *weights, const float *start,
                         float *changes, Error *error) {
    const Parameters *parameters = &exercise.model->parameters;
    for (int device = 0; device < devices_own_count(exercise.devices); device++) {
        const float *before = start;
        for (size_t i = 0; i < parameters_count(parameters); i++) {
            Shape shape = {DTYPE_F32, parameters_at(parameters, i)->dims};
            if (!array_read(weights[i], device, shape, changes, error)) {
                return false;
            }
            for (size_t left = dims_product(shape.dims); left > 0; left--) {
                *changes++ -= *before++;
            }
        }
    }
    return true;
}

/* The caller frees the changes, even after a failure. */
static bool train(Exercise exercise, Outcome *outcome, Error *error) {
    const Parameters *parameters = &exercise.model->parameters;
    size_t count = parameters_count(parameters);
    size_t size = parameters_total_size(parameters);
    float *start = calloc(size, sizeof *start);
    Array **arrays = calloc(count + 1, sizeof *arrays);
    outcome->changes = calloc(size * (size_t)devices_own_count(exercise.devices), sizeof(float));
    bool ok = (start && arrays && outcome->changes) || FAIL_MEMORY(error);
    for (size_t i = 0, offset = 0; ok && i < count; i++) {
        const Parameter *parameter = parameters_at(parameters, i);
        parameter_initialise(parameter, SEED, DEVIATION, start + offset);
        arrays[i] = array_replicate(exercise.devices, (Shape){DTYPE_F32, parameter->dims},
                                    start + offset, error);
        ok = arrays[i] != NULL;
        offset += dims_product(parameter->dims);
    }
    if (ok) {
        arrays[count] = upload_batch(exercise, error);
        ok = arrays[count] && run_updates(exercise, arrays, count, outcome->losses, error) &&
             read_changes(exercise, arrays, start, outcome->changes, error);
    }
    arrays_free(arrays, count + 1);
    free(arrays);
    free(start);
    return ok;
}

static double relative_error(const float *values, const float *truth, size_t count) {
    double wrong = 0;
    double whole = 0;
    for (size_t i = 0; i < count; i++) {
        wrong += pow((double)values[i] - truth[i], 2);
        whole += pow(truth[i], 2);
    }
    return sqrt(wrong / whole);
}

static bool check(Exercise exercise, const Outcome *truth, Bytes *finding, Error *error) {
    const char *type = exercise.compute == DTYPE_BF16 ? "bf16" : "f32";
    double tolerance = exercise.compute == DTYPE_BF16 ? BF16_TOLERANCE : F32_TOLERANCE;
    size_t size = parameters_total_size(&exercise.model->parameters);
    Outcome outcome = {0};
    bool ok = train(exercise, &outcome, error);
    ok = ok && (relative_error(outcome.losses, truth->losses, UPDATES) < tolerance ||
                FAIL_RUN(error, "in %s the loss goes from %g to %g, and on the CPU from %g to %g",
                         type, outcome.losses[0], outcome.losses[UPDATES - 1], truth->losses[0],
                         truth->losses[UPDATES - 1]));
    double worst = 0;
    for (int device = 0; ok && device < devices_own_count(exercise.devices); device++) {
        double off = relative_error(outcome.changes + (size_t)device * size, truth->changes, size);
        worst = fmax(worst, off);
        ok = off < tolerance ||
             FAIL_RUN(error,
                      "in %s the change of the weights on device %d is off the CPU's by %.1e, "
                      "where rounding explains %.0e",
                      type, devices_first_own(exercise.devices) + device, off, tolerance);
    }
    bytes_printf(finding, "%s%.0e in %s", exercise.compute == DTYPE_BF16 ? " and " : "", worst,
                 type);
    free(outcome.changes);
    return ok;
}

static bool find_truth(Exercise exercise, Outcome *truth, Error *error) {
    Devices *cpu = devices_open((DeviceRequest){.platform = PLATFORM_CPU}, error);
    Exercise plain = {exercise.model, cpu, DTYPE_F32, exercise.examples, 1};
    bool ok = cpu && train(plain, truth, error) &&
              (truth->losses[UPDATES - 1] < truth->losses[0] ||
               FAIL_RUN(error, "the loss goes from %g to %g", truth->losses[0],
                        truth->losses[UPDATES - 1]));
    if (!ok) {
        error_prefix(error, "the CPU gives no answers to compare with: ");
    }
    devices_close(cpu);
    return ok;
}

static Model *tiny_model(const Family *family, Error *error) {
    Model *model = model_from_scratch(family->model_type, HEAD_MASKED, NULL, VOCABULARY, 0, error);
    if (model) {
        ModelConfig *config = &model->config;
        config->embedding_size = config->hidden = 32;
        config->layers = 1;
        config->heads = 2;
        config->intermediate = 64;
        config->positions = LENGTH;
    }
    return model;
}

bool selftest_training(const Devices *devices, Bytes *finding, Error *error) {
    const Family *family = family_with_head(HEAD_TOKEN);
    Model *model = tiny_model(family, error);
    json_t *labels = json_pack("[s, s, s]", "a", "b", "c");
    Exercise exercise = {model, devices, DTYPE_F32, (size_t)devices_count(devices) * EXAMPLES_EACH,
                         2};
    Outcome truth = {0};
    bool ok = model && (labels || FAIL_MEMORY(error)) &&
              model_attach_head(model, HEAD_TOKEN, labels, error) &&
              find_truth(exercise, &truth, error);
    bytes_printf(finding, "%d updates of a tiny %s, loss %.3f to %.3f, off the CPU's by ", UPDATES,
                 family->name, truth.losses[0], truth.losses[UPDATES - 1]);
    ok = ok && check(exercise, &truth, finding, error);
    exercise.compute = DTYPE_BF16;
    ok = ok && (!devices_have_bf16(devices) || check(exercise, &truth, finding, error));
    free(truth.changes);
    json_decref(labels);
    model_close(model);
    return ok;
}
