#include "train/evaluate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/sizes.h"
#include "plan/plan.h"
#include "task/findings.h"
#include "train/generate.h"

typedef struct {
    Evaluator *evaluator;
    Engine *engine;
    const Task *task;
    Examples run; /* those that are being evaluated */
    Packing packings[LAYOUT_KINDS];
    float *run_outputs, *run_losses; /* in one allocation */
    Bytes outputs, losses;           /* of the split so far, in input order */
    float *step_losses;              /* of one micro-step, device by device, like the next */
    float *step_outputs;
    Generated generated;
    double loss_sum;
    double weight;
    size_t micro_steps;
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
    evaluation->micro_steps++;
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
    evaluation->weight += examples_weight(&evaluation->run);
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
    bytes_append(&evaluation->outputs, evaluation->run_outputs, ok ? values * sizeof(float) : 0);
    bytes_append(&evaluation->losses, evaluation->run_losses, ok ? targets * sizeof(float) : 0);
    free(evaluation->run_outputs);
    return ok && (!(evaluation->outputs.failed || evaluation->losses.failed) || FAIL_MEMORY(error));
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

/* Hosts with different scores could choose different best models, or end at different updates. */
static bool agree(Hosts *hosts, const json_t *scores, Error *error) {
    Bytes text = {0};
    char *spelled = scores ? json_dumps(scores, JSON_SORT_KEYS) : NULL;
    bytes_printf(&text, "%s", spelled ? spelled : "failed");
    bool ok = hosts_agree(hosts, &text,
                          "the metric callback failed on another host, or gave other scores there",
                          error);
    if (!ok) {
        error->kind = ERROR_RUN;
    }
    free(spelled);
    bytes_free(&text);
    return ok;
}

/* Adds the metric's scores to `scores`. If it fails or differs on one host, it fails on all. */
static bool score_custom_metric(const Evaluator *evaluator, Split split, Outputs outputs,
                                json_t *scores, Error *error) {
    const Task *task = evaluator->task;
    CustomMetric metric = evaluator->metric;
    MetricArrays arrays = {0};
    MetricInput input = {split_name(split), &arrays, evaluator->engine->spec.model->labels};
    json_t *own = json_object();
    bool ok = (own || FAIL_MEMORY(error)) &&
              task->kind->metric_arrays(task, split, outputs, &arrays, error) &&
              metric.compute(metric.context, input, own, error);
    Error later;
    ok = agree(evaluator->hosts, ok ? own : NULL, ok ? error : &later) && ok &&
         (json_object_update(scores, own) == 0 || FAIL_MEMORY(error));
    json_decref(own);
    metric_arrays_free(&arrays);
    return ok;
}

static bool score(const Evaluation *evaluation, Split split, Outputs outputs, json_t *scores,
                  Error *error) {
    Evaluator *evaluator = evaluation->evaluator;
    const Task *task = evaluation->task;
    if (!task->kind->score(task, split, outputs, scores, error)) {
        return false;
    }
    evaluator->metric_has_failed = evaluator->metric.compute && evaluation->weight > 0 &&
                                   !score_custom_metric(evaluator, split, outputs, scores, error);
    return !evaluator->metric_has_failed;
}

/* Only the report shows the findings, so a failure here is only a warning. */
static void examine(Evaluator *evaluator, Split split, size_t step, Outputs outputs) {
    const Task *task = evaluator->task;
    Error error;
    json_t *findings =
        json_pack("{s:s, s:I}", "split", split_name(split), "step", (json_int_t)step);
    if (findings && !findings_examine(task, split, outputs, findings, &error)) {
        event_warning(evaluator->engine->listener,
                      "the report lacks the details of this evaluation: %s", error.message);
        json_decref(findings);
        findings = NULL;
    }
    json_decref(evaluator->findings);
    evaluator->findings = findings;
}

/* Says when this begins and when it ends. */
static void watch_for_constant(Evaluator *evaluator, size_t step, Outputs outputs) {
    const Task *task = evaluator->task;
    Listener listener = evaluator->engine->listener;
    if (!task->kind->is_constant || (step == 0 && task->setup.wanted[SPLIT_TRAIN])) {
        return;
    }
    Bytes answer = {0};
    bool is_constant = task->kind->is_constant(task, SPLIT_EVAL, outputs, &answer);
    if (is_constant && !evaluator->was_constant) {
        event_warning(
            listener,
            "the validation predictions are all the same (%s), though the labels differ%s",
            bytes_text(&answer),
            step > 0 ? "; if that lasts, try a lower --learning_rate, a warm-up or more updates"
                     : "");
    } else if (!is_constant && evaluator->was_constant) {
        event_note(listener, "The validation predictions are no longer all the same");
    }
    evaluator->was_constant = is_constant;
    bytes_free(&answer);
}

static json_t *summarise(const Evaluation *evaluation, Split split, Outputs outputs, Error *error) {
    const Task *task = evaluation->task;
    double loss = evaluation->loss_sum / evaluation->weight;
    json_t *values = json_pack("{s:o*}", "loss", evaluation->weight > 0 ? json_real(loss) : NULL);
    /* Without a prefix, as in run_mlm.py. */
    json_t *results = json_pack("{s:o*}", "perplexity",
                                task->kind->reports_perplexity && evaluation->weight > 0
                                    ? json_real_or_null(exp(loss))
                                    : NULL);
    bool ok = values && results ? evaluation->evaluator->gives_only_loss ||
                                      score(evaluation, split, outputs, values, error)
                                : FAIL_MEMORY(error);
    double seconds = fmax(clock_seconds() - evaluation->start, 1e-9);
    json_t *speed = json_pack("{s:f, s:f, s:f}", "runtime", seconds, "samples_per_second",
                              (double)evaluation->progress.total / seconds, "steps_per_second",
                              (double)evaluation->micro_steps / seconds);
    const char *prefix = split_name(split);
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

json_t *evaluate_split(Evaluator *evaluator, Split split, size_t step, const char *folder,
                       Error *error) {
    Engine *engine = evaluator->engine;
    const Task *task = evaluator->task;
    Evaluation evaluation = {.evaluator = evaluator, .engine = engine, .task = task};
    evaluation.progress = (Progress){.activity = split == SPLIT_EVAL ? "Evaluating" : "Predicting",
                                     .unit = PROGRESS_EXAMPLES,
                                     .total = task->datasets[split].count,
                                     .loss = NAN};
    const Dataset *dataset = &task->datasets[split];
    bool ok = prepare(engine, task, split, error);
    evaluation.start = clock_seconds();
    ok = ok && (!has_losses(task, split) || evaluate_all(&evaluation, dataset, error)) &&
         (!task->generates[split] ||
          generate_all(engine, task->search, dataset, &evaluation.generated,
                       &evaluation.micro_steps, error));
    Outputs outputs = {BYTES_ITEMS(&evaluation.outputs, float),
                       BYTES_COUNT(&evaluation.outputs, float) / task->output_width,
                       task->generates[split] ? &evaluation.generated.first : NULL,
                       BYTES_ITEMS(&evaluation.losses, float), &evaluation.generated.further};
    ok = ok && (!folder || task_write_predictions(task, outputs, folder, error)) &&
         (!evaluator->predictions ||
          task_print_predictions(task, outputs, evaluator->predictions, error));
    json_t *results = ok ? summarise(&evaluation, split, outputs, error) : NULL;
    if (results && evaluator->examines && evaluation.weight > 0 && !evaluator->gives_only_loss) {
        examine(evaluator, split, step, outputs);
    }
    if (results && split == SPLIT_EVAL) {
        watch_for_constant(evaluator, step, outputs);
    }
    evaluator->seconds += clock_seconds() - evaluation.start;
    packings_free(evaluation.packings);
    examples_free(&evaluation.run);
    examples_free(&evaluation.generated.first);
    examples_free(&evaluation.generated.further);
    bytes_free(&evaluation.outputs);
    bytes_free(&evaluation.losses);
    free(evaluation.step_losses);
    free(evaluation.step_outputs);
    return results;
}
