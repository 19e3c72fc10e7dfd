/* The packed programs against what Transformers gave for the first batch, padded. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/execute.h"
#include "support/support.h"
#include "support/tiny_run.h"
#include "train/engine.h"

enum { LABELS = 5, MAX_VALUES = 8192 };

typedef struct {
    TinyRun run;
    Devices *devices;
    Engine engine;
    Weights *reference;
    Packing packing;
} Comparing;

static Weights *open_reference(const char *family) {
    Error error;
    Path path;
    Bytes content = {0};
    assert_ok(path_format(&path, &error, "%s/%s.safetensors", fixture_path("training"), family) &&
                  file_read(path.text, SIZE_MAX - 1, &content, &error),
              error);
    scratch_write("reference/model.safetensors", content.data, content.size);
    bytes_free(&content);
    Repo *repo = repo_open((RepoRequest){.name = scratch_path("reference")}, &error);
    Weights *weights = repo ? weights_open(repo, &error) : NULL;
    assert_ok(weights, error);
    repo_close(repo);
    return weights;
}

static void start(Comparing *comparing, const char *family, const char *flag) {
    Error error;
    const char *const flags[] = {"--max_train_samples=4", "--max_eval_samples=4", flag, NULL};
    *comparing =
        (Comparing){.run = tiny_run_open(family, flags, (Hardware){PLATFORM_CPU, 1, false}),
                    .devices = open_cpu(1),
                    .reference = open_reference(family)};
    const Sources *sources = &comparing->run.sources;
    Pretrained *pretrained =
        pretrained_open(sources->model, sources->repo, (PretrainedPolicy){0}, &error);
    assert_ok(pretrained && engine_open(&comparing->engine, comparing->devices,
                                        comparing->run.plan.blueprint, pretrained, &error),
              error);
    pretrained_close(pretrained);
}

static void finish(Comparing *comparing) {
    packing_free(&comparing->packing);
    weights_close(comparing->reference);
    engine_close(&comparing->engine);
    devices_close(comparing->devices);
    tiny_run_close(&comparing->run);
}

static Pending run_program(Comparing *comparing, ProgramKind kind, Layout layout) {
    static const size_t FIRST[] = {0, 1, 2, 3};
    Selection batch = {&comparing->run.task->examples[SPLIT_TRAIN], FIRST, COUNT_OF(FIRST)};
    float settings[STEP_SETTING_COUNT] = {[SETTING_LOSS_SCALE] =
                                              1.0F / (float)selection_label_count(batch)};
    Error error;
    Pending pending;
    assert_ok(packing_make(&comparing->packing, batch, layout, &error), error);
    assert_int_equal(comparing->packing.micro_steps, 1);
    assert_true(comparing->packing.rows_used < COUNT_OF(FIRST));
    assert_ok(engine_start(&comparing->engine, kind, (Feed){&comparing->packing, 0, 0, settings},
                           &pending, &error) &&
                  pending_wait(&pending, &error),
              error);
    return pending;
}

static void check_agrees(const Comparing *comparing, const char *name, const float *values,
                         double tolerance) {
    Error error;
    static float expected[MAX_VALUES];
    const StoredTensor *stored = weights_find(comparing->reference, name);
    require(stored && dims_product(stored->dims) <= MAX_VALUES);
    assert_ok(weights_read(comparing->reference, stored, expected, &error), error);
    double difference = 0;
    double size = 0;
    for (size_t i = 0; i < dims_product(stored->dims); i++) {
        difference += pow(values[i] - expected[i], 2);
        size += pow(expected[i], 2);
    }
    if (!(sqrt(difference / size) <= tolerance)) {
        fail_msg("%s is off by %g", name, sqrt(difference / size));
    }
}

static void check_gradients(const char *family, const char *flag, const char *loss,
                            double tolerance) {
    Comparing comparing;
    start(&comparing, family, flag);
    const Blueprint *blueprint = &comparing.engine.blueprint;
    Pending pending = run_program(&comparing, PROGRAM_ACCUMULATE, blueprint->training);
    const Parameters *parameters = &comparing.run.sources.model->parameters;
    for (size_t i = 0; i <= parameters_count(parameters); i++) {
        Error error;
        static float values[MAX_VALUES];
        assert_ok(array_read(comparing.engine.state[STATE_SUMS][i], 0,
                             state_shape(blueprint, STATE_SUMS, i), values, &error),
                  error);
        if (i == parameters_count(parameters)) {
            check_agrees(&comparing, loss, values, tolerance);
            continue;
        }
        char name[256];
        snprintf(name, sizeof name, "gradient/%s", parameters_at(parameters, i)->name);
        bool truly_zero = strstr(name, "key.bias") || strstr(name, "k_lin.bias");
        if (strcmp(loss, "loss") == 0 && !truly_zero) {
            check_agrees(&comparing, name, values, tolerance);
        }
    }
    pending_free(&pending);
    finish(&comparing);
}

static Objective keep_logits(const Task *task, Tensor logits, Tensor labels) {
    return (Objective){NER_TASK.objective(task, logits, labels).losses, logits};
}

static void check_logits(const char *family) {
    Comparing comparing;
    start(&comparing, family, NULL);
    TaskKind revealing = NER_TASK;
    revealing.objective = keep_logits;
    comparing.run.task->kind = &revealing;
    Layout layout = comparing.engine.blueprint.evaluation;
    Pending pending = run_program(&comparing, PROGRAM_EVALUATE, layout);
    Error error;
    static float packed[MAX_VALUES / LABELS][LABELS];
    static float ordered[MAX_VALUES / LABELS][LABELS];
    assert_ok(array_read(pending.answers[ANSWER_OUTPUTS], 0,
                         (Shape){DTYPE_F32, DIMS((int64_t)layout.targets, LABELS)}, packed, &error),
              error);
    for (size_t i = 0; i < comparing.packing.count; i++) {
        Placement place = comparing.packing.placements[i];
        Example example = examples_at(comparing.packing.examples, place.example);
        memcpy(ordered[example.first_target], packed[place.target],
               example.target_count * sizeof packed[0]);
    }
    check_agrees(&comparing, "logits", ordered[0], 1e-4);
    pending_free(&pending);
    finish(&comparing);
}

static void bert_agrees(void **state) {
    (void)state;
    check_logits("bert");
    check_gradients("bert", NULL, "loss", 1e-4);
}

static void distilbert_agrees(void **state) {
    (void)state;
    check_logits("distilbert");
    check_gradients("distilbert", NULL, "loss", 1e-4);
}

static void label_smoothing_agrees(void **state) {
    (void)state;
    check_gradients("distilbert", "--label_smoothing_factor=0.1", "smoothed_loss", 1e-6);
}

static void bf16_is_near(void **state) {
    (void)state;
    check_gradients("distilbert", "--bf16", "loss", 5e-2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bert_agrees),
        cmocka_unit_test(distilbert_agrees),
        cmocka_unit_test(label_smoothing_agrees),
        cmocka_unit_test(bf16_is_near),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
