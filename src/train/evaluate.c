#include "train/evaluate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "train/plan.h"

typedef struct {
    Engine *engine;
    const Task *task;
    Packing packing;
    float *outputs;       /* of the whole split, in input order */
    float *device_losses; /* of one device and micro-step, like the next */
    float *device_outputs;
    double loss_sum;
    size_t label_count;
    size_t micro_steps;
    Progress progress;
    double start;
} Evaluation;

static bool collect_device(Evaluation *evaluation, const Pending *pending, size_t micro_step,
                           size_t device, Error *error) {
    const Packing *packing = &evaluation->packing;
    size_t width = evaluation->task->kind->output_width;
    int64_t targets = (int64_t)packing->layout.targets;
    if (!array_read(pending->answers[ANSWER_LOSSES], (int)device, (Shape){DTYPE_F32, DIMS(targets)},
                    evaluation->device_losses, error) ||
        !array_read(pending->answers[ANSWER_OUTPUTS], (int)device,
                    (Shape){DTYPE_F32, DIMS(targets, (int64_t)width)}, evaluation->device_outputs,
                    error)) {
        return false;
    }
    for (size_t i = 0; i < packing->count; i++) {
        Placement place = packing->placements[i];
        if (place.micro_step == micro_step && place.device == device) {
            Example example = examples_at(packing->examples, place.example);
            memcpy(evaluation->outputs + example.first_target * width,
                   evaluation->device_outputs + place.target * width,
                   example.target_count * width * sizeof(float));
            for (size_t target = 0; target < example.target_count; target++) {
                evaluation->loss_sum += evaluation->device_losses[place.target + target];
            }
            evaluation->progress.done++;
        }
    }
    return true;
}

static bool collect(Evaluation *evaluation, Pending *pending, size_t micro_step, Error *error) {
    bool ok = pending_wait(pending, error);
    for (size_t device = 0; ok && device < evaluation->packing.layout.devices; device++) {
        ok = collect_device(evaluation, pending, micro_step, device, error);
    }
    evaluation->micro_steps++;
    evaluation->progress.seconds = clock_seconds() - evaluation->start;
    event_progress(evaluation->task->setup.listener, evaluation->progress);
    return ok;
}

/* Each micro-step is collected while the next one runs. */
static bool evaluate_selection(Evaluation *evaluation, Selection selection, Error *error) {
    evaluation->label_count += selection_label_count(selection);
    bool ok = packing_make(&evaluation->packing, selection,
                           evaluation->engine->blueprint.evaluation, error);
    Pending earlier = {0};
    for (size_t step = 0; ok && step <= evaluation->packing.micro_steps; step++) {
        Pending later = {0};
        Feed feed = {.packing = &evaluation->packing, .micro_step = step};
        ok = (step == evaluation->packing.micro_steps ||
              engine_start(evaluation->engine, PROGRAM_EVALUATE, feed, &later, error)) &&
             (step == 0 || collect(evaluation, &earlier, step - 1, error));
        pending_free(&earlier);
        earlier = later;
    }
    pending_free(&earlier);
    return ok;
}

static bool evaluate_all(Evaluation *evaluation, const Examples *examples, Error *error) {
    size_t width = evaluation->task->kind->output_width;
    size_t targets = evaluation->engine->blueprint.evaluation.targets;
    evaluation->outputs = calloc(examples_target_count(examples) + 1, width * sizeof(float));
    evaluation->device_losses = calloc(targets, sizeof(float));
    evaluation->device_outputs = calloc(targets, width * sizeof(float));
    if (!evaluation->outputs || !evaluation->device_losses || !evaluation->device_outputs) {
        return FAIL_MEMORY(error);
    }
    Sampler *sampler = plan_evaluation_sampler(examples, error);
    bool ok = sampler && engine_prepare(evaluation->engine, PROGRAM_EVALUATE, error);
    evaluation->start = clock_seconds();
    event_progress(evaluation->task->setup.listener, evaluation->progress);
    for (size_t i = 0; ok && i < sampler_updates_per_epoch(sampler); i++) {
        ok = evaluate_selection(evaluation, sampler_update(sampler, i), error);
    }
    sampler_free(sampler);
    if (ok && !isfinite(evaluation->loss_sum)) {
        return FAIL_RUN(error, "the model's outputs are not finite, so there is nothing to score; "
                               "if it was just trained, lower --learning_rate");
    }
    return ok;
}

static json_t *summarise(const Evaluation *evaluation, Split split, Error *error) {
    const Task *task = evaluation->task;
    json_t *loss = evaluation->label_count > 0
                       ? json_real(evaluation->loss_sum / (double)evaluation->label_count)
                       : NULL;
    json_t *values = json_pack("{s:o*}", "loss", loss);
    json_t *results = json_object();
    bool ok = values && results
                  ? task->setup.options->prediction_loss_only ||
                        task->kind->score(task, split, evaluation->outputs, values, error)
                  : FAIL_MEMORY(error);
    double seconds = fmax(clock_seconds() - evaluation->start, 1e-9);
    json_t *speed = json_pack("{s:f, s:f, s:f}", "runtime", seconds, "samples_per_second",
                              (double)evaluation->progress.done / seconds, "steps_per_second",
                              (double)evaluation->micro_steps / seconds);
    const char *prefix = split_info(task->setup.options, split).name;
    ok = ok && ((json_update_prefixed(results, prefix, values) &&
                 json_update_prefixed(results, prefix, speed)) ||
                FAIL_MEMORY(error));
    json_decref(values);
    json_decref(speed);
    if (!ok) {
        json_decref(results);
    }
    return ok ? results : NULL;
}

json_t *evaluate_split(Engine *engine, Split split, const char *folder, Error *error) {
    const Task *task = engine->blueprint.task;
    Evaluation evaluation = {.engine = engine, .task = task};
    evaluation.progress = (Progress){.activity = split == SPLIT_EVAL ? "Evaluating" : "Predicting",
                                     .unit = PROGRESS_EXAMPLES,
                                     .total = examples_count(&task->examples[split]),
                                     .loss = NAN};
    bool ok = evaluate_all(&evaluation, &task->examples[split], error) &&
              (!folder || task->kind->write_predictions(task, evaluation.outputs, folder, error));
    json_t *results = ok ? summarise(&evaluation, split, error) : NULL;
    packing_free(&evaluation.packing);
    free(evaluation.outputs);
    free(evaluation.device_losses);
    free(evaluation.device_outputs);
    return results;
}
