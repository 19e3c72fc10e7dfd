#include "train/evaluate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "plan/plan.h"
#include "task/search.h"
#include "train/generate.h"

typedef struct {
    Engine *engine;
    const Task *task;
    Examples run; /* those that are being evaluated */
    Packing packings[LAYOUT_KINDS];
    float *run_outputs, *run_losses; /* in one allocation */
    SplitOutputs *outputs;           /* so far */
    float *step_losses;              /* of one micro-step, device by device, like the next */
    float *step_outputs;
    double loss_sum;
    Progress progress;
    double start;
} Evaluation;

static void keep_answers(Evaluation *evaluation, const Packing *packing, Placement place) {
    size_t width = evaluation->task->output_width;
    size_t first = place.device * packing->layout.targets + place.target;
    Example example = examples_at(packing->examples, place.example);
    memcpy(evaluation->run_outputs + example.first_target * width,
           evaluation->step_outputs + first * width, example.target_count * width * sizeof(float));
    for (size_t target = 0; target < example.target_count; target++) {
        evaluation->run_losses[example.first_target + target] =
            evaluation->step_losses[first + target];
        evaluation->loss_sum += evaluation->step_losses[first + target];
    }
    evaluation->progress.done++;
}

static bool collect(Evaluation *evaluation, const Packing *packing, Pending *pending,
                    size_t micro_step, Error *error) {
    Layout layout = packing->layout;
    Dims dims =
        DIMS((int64_t)(layout.devices * layout.targets), (int64_t)evaluation->task->output_width);
    bool ok = pending_wait(pending, error) &&
              array_read(pending->answers[ANSWER_LOSSES], 0, (Shape){DTYPE_F32, DIMS(dims.at[0])},
                         evaluation->step_losses, error) &&
              array_read(pending->answers[ANSWER_OUTPUTS], 0, (Shape){DTYPE_F32, dims},
                         evaluation->step_outputs, error);
    Placements places = packing_micro_step(packing, micro_step);
    for (size_t i = 0; ok && i < places.count; i++) {
        keep_answers(evaluation, packing, places.at[i]);
    }
    evaluation->outputs->micro_steps++;
    evaluation->progress.seconds = clock_seconds() - evaluation->start;
    event_progress(evaluation->engine->listener, evaluation->progress);
    return ok;
}

/* Each micro-step is collected while the next one runs. */
static bool evaluate_packing(Evaluation *evaluation, LayoutKind kind, Error *error) {
    const Packing *packing = &evaluation->packings[kind];
    ProgramKind program = program_in_layout(PROGRAM_EVALUATE, kind);
    bool ok = true;
    Pending earlier = {0};
    for (size_t step = 0; ok && step <= packing->micro_steps; step++) {
        Pending later = {0};
        Feed feed = {.packing = packing, .micro_step = step};
        ok = (step == packing->micro_steps ||
              engine_start(evaluation->engine, program, feed, &later, error)) &&
             (step == 0 || collect(evaluation, packing, &earlier, step - 1, error));
        pending_free(&earlier);
        earlier = later;
    }
    pending_free(&earlier);
    return ok;
}

static bool evaluate_run(Evaluation *evaluation, Error *error) {
    evaluation->outputs->weight += examples_weight(&evaluation->run);
    size_t targets = examples_target_count(&evaluation->run);
    size_t values = targets * evaluation->task->output_width;
    evaluation->run_outputs = calloc(values + targets + 1, sizeof(float));
    if (!evaluation->run_outputs) {
        return FAIL_MEMORY(error);
    }
    evaluation->run_losses = evaluation->run_outputs + values;
    const ProgramSpec *spec = &evaluation->engine->spec;
    bool ok = packings_make(evaluation->packings, &evaluation->run, spec->evaluation,
                            spec->outliers.evaluation, error) &&
              evaluate_packing(evaluation, LAYOUT_USUAL, error) &&
              evaluate_packing(evaluation, LAYOUT_LONG, error);
    bytes_append(&evaluation->outputs->values, evaluation->run_outputs,
                 ok ? values * sizeof(float) : 0);
    bytes_append(&evaluation->outputs->losses, evaluation->run_losses,
                 ok ? targets * sizeof(float) : 0);
    free(evaluation->run_outputs);
    return ok && (!(evaluation->outputs->values.failed || evaluation->outputs->losses.failed) ||
                  FAIL_MEMORY(error));
}

static bool evaluate_all(Evaluation *evaluation, const Dataset *dataset, Error *error) {
    size_t width = evaluation->task->output_width;
    const ProgramSpec *spec = &evaluation->engine->spec;
    size_t targets = spec->evaluation.devices *
                     larger(spec->evaluation.targets, spec->outliers.evaluation.targets);

    evaluation->step_losses = calloc(targets, sizeof(float));
    evaluation->step_outputs = calloc(targets, width * sizeof(float));
    if (!evaluation->step_losses || !evaluation->step_outputs) {
        return FAIL_MEMORY(error);
    }
    Sampler *sampler = plan_evaluation_sampler(dataset, error);
    bool ok = sampler != NULL;
    event_progress(evaluation->engine->listener, evaluation->progress);
    for (size_t i = 0; ok && i < sampler_updates_per_epoch(sampler); i++) {
        ok = dataset_draw(dataset, sampler_update(sampler, i), 0, &evaluation->run, error) &&
             evaluate_run(evaluation, error);
    }
    sampler_free(sampler);
    if (ok && !isfinite(evaluation->loss_sum)) {
        return FAIL_RUN(error, "the model's outputs are not finite, so there is nothing to score; "
                               "if it was just trained, lower --learning_rate");
    }
    return ok;
}

static bool has_losses(const Task *task, Split split) {
    return task->setup.wanted[split] && plan_evaluates(&task->datasets[split]);
}

/* Before the clock starts. */
static bool prepare(Engine *engine, const Task *task, Split split, Error *error) {
    bool ok = true;
    for (ProgramKind kind = 0; ok && kind < PROGRAM_COUNT; kind++) {
        bool is_used = SIGNATURES[kind].takes_integers
                           ? task->generates[split]
                           : !program_trains(kind) && has_losses(task, split);
        ok = !is_used || program_devices(&engine->spec, kind) == 0 ||
             engine_compile(engine, kind, error);
    }
    return ok;
}

bool evaluate_outputs(Engine *engine, const Task *task, Split split, SplitOutputs *outputs,
                      Error *error) {
    const Dataset *dataset = &task->datasets[split];
    Evaluation evaluation = {.engine = engine, .task = task, .outputs = outputs};
    evaluation.progress = (Progress){.activity = split == SPLIT_EVAL ? "Evaluating" : "Predicting",
                                     .unit = PROGRESS_EXAMPLES,
                                     .total = dataset_example_count(dataset),
                                     .loss = NAN};
    split_outputs_free(outputs);
    bool ok = prepare(engine, task, split, error);
    evaluation.start = clock_seconds();
    ok =
        ok && (!has_losses(task, split) || evaluate_all(&evaluation, dataset, error)) &&
        (!task->generates[split] || generate_all(engine, task->search, dataset, &outputs->generated,
                                                 &outputs->micro_steps, error));
    ok = ok && (!task->kind->compare ||
                task->kind->compare(task, split, BYTES_ITEMS(&outputs->values, float),
                                    BYTES_ITEMS(&outputs->losses, float), error));
    if (ok && task->generates[split]) {
        task_warn_of_unfinished(task, &outputs->generated.first);
    }
    outputs->seconds = clock_seconds() - evaluation.start;
    packings_free(evaluation.packings);
    examples_free(&evaluation.run);
    free(evaluation.step_losses);
    free(evaluation.step_outputs);
    return ok;
}

json_t *evaluate_split(Evaluator *evaluator, Split split, size_t step, const char *folder,
                       Error *error) {
    bool ok =
        evaluate_outputs(evaluator->engine, evaluator->task, split, &evaluator->newest, error);
    double start = clock_seconds();
    json_t *results = ok ? evaluator_score(evaluator, split, step, folder, error) : NULL;
    evaluator->seconds += evaluator->newest.seconds + clock_seconds() - start;
    if (!evaluator->task->setup.is_averaged) {
        split_outputs_free(&evaluator->newest);
    }
    return results;
}

void evaluator_free(Evaluator *evaluator) {
    json_decref(evaluator->findings);
    split_outputs_free(&evaluator->newest);
}
