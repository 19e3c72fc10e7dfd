/* The packed programs against what Transformers gave for the first batch, padded: every family
 * with every head. */
#include <math.h>
#include <string.h>

#include "base/strings.h"
#include "program/engine.h"
#include "program/stored_case.h"
#include "support/execute.h"
#include "support/support.h"

enum { MAX_VALUES = 1 << 16 };

typedef struct {
    const char *name;
    StoredCase stored;
    Devices *devices;
    Engine engine;
    Examples batch;
    Packing packings[LAYOUT_KINDS];
} Comparing;

static void start(Comparing *comparing, const json_t *row, const char *flag) {
    Error error;
    *comparing = (Comparing){.name = json_string_value(json_object_get(row, "name")),
                             .stored = stored_case_open(row, flag),
                             .devices = open_cpu(1)};
    TinyRun *run = &comparing->stored.run;
    Pretrained *pretrained =
        pretrained_open(run->files.model, run->files.repo, (PretrainedPolicy){0}, &error);
    ProgramSpec spec = run->plan.spec;
    assert_ok(dataset_draw(&run->task->datasets[SPLIT_TRAIN], sampler_update(run->plan.sampler, 0),
                           dataset_epoch_key((uint64_t)run->options->seed, 0), &comparing->batch,
                           &error),
              error);
    /* One row for all, so that every example has neighbours, and then some padding. */
    size_t targets = examples_target_count(&comparing->batch);
    size_t second = spec.training.target_length > 0 ? targets : 0;
    size_t length = examples_token_count(&comparing->batch) - second + 5;
    spec.training = spec.evaluation = (Layout){
        1, 1, length, targets + 3, true, spec.training.value_width, second ? second + 3 : 0};
    comparing->engine = (Engine){.devices = comparing->devices, .spec = spec};
    assert_ok(pretrained && engine_load_weights(&comparing->engine, pretrained, &error), error);
    pretrained_close(pretrained);
    assert_ok(
        packings_make(comparing->packings, &comparing->batch, spec.training, (Layout){0}, &error),
        error);
    assert_int_equal(comparing->packings[LAYOUT_USUAL].micro_steps, 1);
}

static void finish(Comparing *comparing) {
    packings_free(comparing->packings);
    examples_free(&comparing->batch);
    engine_close(&comparing->engine);
    devices_close(comparing->devices);
    stored_case_close(&comparing->stored);
}

static Pending run_program(Comparing *comparing, ProgramKind kind) {
    float settings[STEP_SETTING_COUNT] = {[SETTING_LOSS_SCALE] =
                                              (float)(1 / examples_weight(&comparing->batch))};
    Error error;
    Pending pending;
    assert_ok(engine_start(&comparing->engine, kind,
                           (Feed){&comparing->packings[LAYOUT_USUAL], .settings = settings},
                           &pending, &error) &&
                  pending_wait(&pending, &error),
              error);
    return pending;
}

static void check_agrees(const Comparing *comparing, const char *name, const float *values,
                         double tolerance) {
    Error error;
    static float expected[MAX_VALUES];
    const StoredTensor *stored = weights_find(comparing->stored.reference, name);
    require(stored && dims_product(stored->dims) <= MAX_VALUES);
    assert_ok(weights_read(comparing->stored.reference, stored, expected, &error), error);
    double difference = 0;
    double size = 0;
    for (size_t i = 0; i < dims_product(stored->dims); i++) {
        difference += pow(values[i] - expected[i], 2);
        size += pow(expected[i], 2);
    }
    if (!(sqrt(difference / size) <= tolerance)) {
        fail_msg("%s: %s is off by %g", comparing->name, name, sqrt(difference / size));
    }
}

static const float *read_sum(const Comparing *comparing, size_t index) {
    Error error;
    static float values[MAX_VALUES];
    assert_ok(array_read(comparing->engine.state[STATE_SUMS][index], 0,
                         state_shape(&comparing->engine.spec, STATE_SUMS, index), values, &error),
              error);
    return values;
}

static void check_loss(Comparing *comparing, const char *name, double tolerance) {
    Pending pending = run_program(comparing, PROGRAM_ACCUMULATE);
    check_agrees(comparing, name,
                 read_sum(comparing, state_count(&comparing->engine.spec, STATE_SUMS) - 1),
                 tolerance);
    pending_free(&pending);
}

static void check_gradients(Comparing *comparing, double tolerance) {
    check_loss(comparing, "loss", tolerance);
    const Model *model = comparing->stored.run.files.model;
    for (size_t i = 0; i < parameters_count(&model->parameters); i++) {
        char name[256];
        snprintf(name, sizeof name, "gradient/%s", parameters_at(&model->parameters, i)->name);
        bool is_unused = !model->config.ties_decoder && string_ends_with(name, "predictions.bias");
        is_unused |= parameters_at(&model->parameters, i)->kind == PARAMETER_BUFFER;
        bool is_unrotated_key =
            model->head == HEAD_SEQ2SEQ && string_ends_with(name, "k_proj.bias");
        if (model->head == HEAD_SPAN && !weights_find(comparing->stored.reference, name)) {
            /* It shifts all logits alike. */
            const float *values = read_sum(comparing, i);
            for (size_t j = 0; j < dims_product(parameters_at(&model->parameters, i)->dims); j++) {
                assert_near(values[j], 0, 1e-5);
            }
        } else if (!is_unused && !is_unrotated_key && !string_ends_with(name, "key.bias") &&
                   !string_ends_with(name, "k_lin.bias") &&
                   !string_ends_with(name, "attn.k.bias")) { /* truly zero */
            check_agrees(comparing, name, read_sum(comparing, i), tolerance);
        }
    }
}

static Objective keep_logits(const Task *task, Tensor logits, Truth truth) {
    (void)task;
    (void)truth;
    return (Objective){tensor_sum(logits, DIMS(1)), logits};
}

static void check_logits(Comparing *comparing) {
    Task *task = comparing->stored.run.task;
    const TaskKind *kind = task->kind;
    TaskKind revealing = {.objective = keep_logits};
    task->kind = &revealing;
    Pending pending = run_program(comparing, PROGRAM_EVALUATE);
    task->kind = kind;
    const StoredTensor *stored = weights_find(comparing->stored.reference, "logits");
    require(stored && (size_t)stored->dims.at[0] == examples_target_count(&comparing->batch));
    size_t width = (size_t)stored->dims.at[1];
    Shape shape = {DTYPE_F32,
                   DIMS((int64_t)comparing->packings[LAYOUT_USUAL].layout.targets, (int64_t)width)};
    Error error;
    static float packed[MAX_VALUES];
    static float ordered[MAX_VALUES];
    require(shape_bytes(shape) <= sizeof packed);
    assert_ok(array_read(pending.answers[ANSWER_OUTPUTS], 0, shape, packed, &error), error);
    for (size_t i = 0; i < comparing->packings[LAYOUT_USUAL].count; i++) {
        Placement place = comparing->packings[LAYOUT_USUAL].placements[i];
        Example example = examples_at(&comparing->batch, place.example);
        memcpy(ordered + example.first_target * width, packed + place.target * width,
               example.target_count * width * sizeof(float));
    }
    check_agrees(comparing, "logits", ordered, 1e-4);
    pending_free(&pending);
}

/* Other cases have the same formulas as the first two, without chunks. */
static bool runs_in_chunks(const char *name) {
    return string_equal(name, "roberta-mlm") || string_equal(name, "mt5") ||
           string_equal(name, "gemma2-clm");
}

static bool stores_logits(const json_t *row) {
    Error error;
    Weights *reference = weights_open_file(
        fixture_path(json_string_value(json_object_get(row, "reference"))), &error);
    assert_ok(reference, error);
    bool found = weights_find(reference, "logits") != NULL;
    weights_close(reference);
    return found;
}

static void logits_and_gradients_agree(void **state) {
    enum { CHUNK = 7 }; /* the last one is not full */
    size_t whole = 0;
    size_t chunked = 0;
    for (size_t i = 0; i < json_array_size(*state); i++) {
        if (!stores_logits(json_array_get(*state, i))) {
            continue;
        }
        Comparing comparing;
        start(&comparing, json_array_get(*state, i), NULL);
        if (runs_in_chunks(comparing.name)) {
            comparing.engine.spec.head_chunk = CHUNK;
            chunked += examples_target_count(&comparing.batch) > CHUNK;
        } else {
            whole++;
        }
        check_logits(&comparing);
        check_gradients(&comparing, 1e-4);
        finish(&comparing);
    }
    require(whole >= 14 && chunked == 3);
}

static void label_smoothing_agrees(void **state) {
    Comparing comparing;
    start(&comparing, json_array_get(*state, 1), "--label_smoothing_factor=0.1");
    check_loss(&comparing, "smoothed_loss", 1e-6);
    finish(&comparing);
}

static void bf16_is_near(void **state) {
    Comparing comparing;
    start(&comparing, json_array_get(*state, 1), "--bf16");
    check_gradients(&comparing, 5e-2);
    finish(&comparing);
}

static int read_cases(void **state) {
    *state = json_load_file(fixture_path("training/cases.json"), 0, NULL);
    return *state == NULL;
}

static int free_cases(void **state) {
    json_decref(*state);
    return 0;
}

int main(int argc, char **argv) {
    cmocka_set_test_filter(argc > 1 ? argv[1] : "*");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(logits_and_gradients_agree),
        cmocka_unit_test(label_smoothing_agrees),
        cmocka_unit_test(bf16_is_near),
    };
    return cmocka_run_group_tests(tests, read_cases, free_cases);
}
