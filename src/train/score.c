/* From a split's outputs to its scores, findings and files of predictions. */
#include <math.h>
#include <stdlib.h>

#include "base/json.h"
#include "checkpoint/result_files.h"
#include "task/findings.h"
#include "train/evaluate.h"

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
    MetricInput input = {split_name(split), &arrays, task->setup.model->labels};
    json_t *own = json_object();
    bool ok = (own || FAIL_MEMORY(error)) &&
              task->kind->metric_arrays(task, split, outputs, &arrays, error) &&
              metric.compute(metric.context, input, own, error);
    Error later;
    ok = (!evaluator->hosts || agree(evaluator->hosts, ok ? own : NULL, ok ? error : &later)) &&
         ok && (json_object_update(scores, own) == 0 || FAIL_MEMORY(error));
    json_decref(own);
    metric_arrays_free(&arrays);
    return ok;
}

static bool score(Evaluator *evaluator, Split split, Outputs outputs, json_t *scores,
                  Error *error) {
    const Task *task = evaluator->task;
    if (!task->kind->score(task, split, outputs, scores, error)) {
        return false;
    }
    evaluator->metric_has_failed = evaluator->metric.compute && evaluator->newest.weight > 0 &&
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
        event_warning(task->setup.listener, "the report lacks the details of this evaluation: %s",
                      error.message);
        json_decref(findings);
        findings = NULL;
    }
    json_decref(evaluator->findings);
    evaluator->findings = findings;
}

/* Says when this begins and when it ends. */
static void watch_for_constant(Evaluator *evaluator, size_t step, Outputs outputs) {
    const Task *task = evaluator->task;
    Listener listener = task->setup.listener;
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

static json_t *summarise(Evaluator *evaluator, Split split, Outputs outputs, Error *error) {
    const Task *task = evaluator->task;
    const SplitOutputs *own = &evaluator->newest;
    bool has_loss = own->weight > 0 && outputs.losses;
    double loss = 0;
    for (size_t i = 0; has_loss && i < outputs.count; i++) {
        loss += outputs.losses[i];
    }
    loss /= own->weight;
    json_t *values = json_pack("{s:o*}", "loss", has_loss ? json_real(loss) : NULL);
    /* The evaluation's has no prefix, as in run_mlm.py. */
    json_t *results =
        json_pack("{s:o*}", split == SPLIT_PREDICT ? "predict_perplexity" : "perplexity",
                  task->kind->reports_perplexity && has_loss ? json_real_or_null(exp(loss)) : NULL);
    bool ok = values && results
                  ? evaluator->gives_only_loss || score(evaluator, split, outputs, values, error)
                  : FAIL_MEMORY(error);
    double seconds = fmax(own->seconds, 1e-9);
    json_t *speed = json_pack("{s:f, s:f, s:f}", "runtime", seconds, "samples_per_second",
                              (double)task->datasets[split].count / seconds, "steps_per_second",
                              (double)own->micro_steps / seconds);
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

json_t *evaluator_score(Evaluator *evaluator, Split split, size_t step, const char *folder,
                        Error *error) {
    const Task *task = evaluator->task;
    Outputs outputs = split_outputs_view(&evaluator->newest, task, split);
    bool ok = (!folder || task_write_predictions(task, outputs, folder, error)) &&
              (!evaluator->predictions ||
               task_print_predictions(task, split, outputs, evaluator->predictions, error));
    json_t *results = ok ? summarise(evaluator, split, outputs, error) : NULL;
    if (results && evaluator->examines && outputs.losses && evaluator->newest.weight > 0 &&
        !evaluator->gives_only_loss) {
        examine(evaluator, split, step, outputs);
    }
    if (results && split == SPLIT_EVAL) {
        watch_for_constant(evaluator, step, outputs);
    }
    return results;
}

bool evaluator_add_results(Evaluator *evaluator, Split split, const char *folder, json_t *results,
                           Error *error) {
    json_t *scores =
        evaluator_score(evaluator, split, 0, split == SPLIT_PREDICT ? folder : NULL, error);
    SplitResults own = {split_name(split), evaluator->task->samples[split], 0, scores};
    bool ok = scores && results_add(own, results, folder, error);
    json_decref(scores);
    return ok;
}
