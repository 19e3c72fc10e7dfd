/* Events, ending and stopping, and a metric of the user's own. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/jobs.h"
#include "base/files.h"

#define WEIGHTS "/model.safetensors"

/* The run that others are compared with. It logs each update, and so waits for each. */
static Watcher whole;

static int run_whole(void **state) {
    (void)state;
    packtrain_job *job = training_job("whole");
    set(job, "logging_steps", "1");
    set(job, "save_steps", "2");
    watch(&whole, job);
    assert_status(job, packtrain_job_run(job), PACKTRAIN_OK);
    packtrain_job_free(job);
    return 0;
}

static void events_tell_of_the_whole_run(void **state) {
    (void)state;
    assert_string_equal(series(&whole, PACKTRAIN_EVENT_LOG, "step"), "1 2 2 3 4 4 5 6 6 7 8 8");
    assert_string_equal(series(&whole, PACKTRAIN_EVENT_EVALUATION, "step"), "2 4 6 8");
    assert_string_equal(series(&whole, PACKTRAIN_EVENT_SAVE, "step"), "2 4 6 8 8");
    assert_contains(series(&whole, PACKTRAIN_EVENT_SAVE, "path"),
                    scratch_path("whole/checkpoint-4"));
    assert_contains(series(&whole, PACKTRAIN_EVENT_NOTE, "text"), "38 examples");
    assert_contains(series(&whole, PACKTRAIN_EVENT_PROGRESS, "activity"), "Training Evaluating");
}

static void steps_that_are_read_late_are_those_of_the_log(void **state) {
    (void)state;
    packtrain_job *job = training_job("late");
    set(job, "eval_steps", "5");
    Watcher late = {0};
    watch(&late, job);
    assert_status(job, packtrain_job_run(job), PACKTRAIN_OK);
    assert_string_equal(series(&late, PACKTRAIN_EVENT_STEP, "step"), "1 2 3 4 5 6 7 8");
    static const char *const KEYS[] = {"loss", "grad_norm", "learning_rate"};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
        char *logged = strdup(series(&whole, PACKTRAIN_EVENT_LOG, KEYS[i]));
        assert_string_equal(series(&late, PACKTRAIN_EVENT_STEP, KEYS[i]), logged);
        free(logged);
    }
    assert_contains(series(&late, PACKTRAIN_EVENT_STEP, "real_tokens"), " 669 "); /* one epoch */
    watcher_free(&late);
    packtrain_job_free(job);
}

static void a_callback_ends_training_and_the_run_is_finished(void **state) {
    (void)state;
    packtrain_job *job = training_job("ended");
    set(job, "test_file", fixture_path("training/dev.conll"));
    Watcher watcher = {.kind = PACKTRAIN_EVENT_EVALUATION, .cue = "\"step\": 4"};
    watch(&watcher, job);
    for (int round = 0; round < 2; round++) { /* the second finds nothing to do */
        assert_status(job, packtrain_job_run(job), PACKTRAIN_OK);
        assert_string_equal(series(&watcher, PACKTRAIN_EVENT_STEP, "step"), "1 2 3 4");
        assert_string_equal(series(&watcher, PACKTRAIN_EVENT_EVALUATION, "step"), "2 4");
        assert_near(packtrain_job_result(job, "predict_samples"), 13, 0);
    }
    assert_true(same_files("ended" WEIGHTS, "whole/checkpoint-4" WEIGHTS));

    watcher_free(&watcher);
    watcher = (Watcher){.kind = PACKTRAIN_EVENT_STEP, .cue = "\"step\": 5"};
    watch(&watcher, job);
    set(job, "eval_strategy", "no");
    set(job, "restart", "true");
    assert_status(job, packtrain_job_run(job), PACKTRAIN_OK);
    assert_true(same_files("ended" WEIGHTS, "whole/checkpoint-6" WEIGHTS)); /* 6 was under way */
    assert_string_equal(series(&watcher, PACKTRAIN_EVENT_EVALUATION, "step"), "6");
    watcher_free(&watcher);
    packtrain_job_free(job);
}

static void a_stop_in_any_phase_loses_nothing(void **state) {
    (void)state;
    static const struct {
        const char *cue;
        packtrain_event_kind kind;
        int answer;
        const char *steps, *message;
    } PHASES[] = {
        {"38 examples", PACKTRAIN_EVENT_NOTE, 0, "", "stopped on request"},
        {"Evaluating", PACKTRAIN_EVENT_PROGRESS, 1, "1 2", "stopped after update 2 of 8"},
        {"\"step\": 3", PACKTRAIN_EVENT_STEP, 1, "3 4", "stopped after update 4 of 8"},
        {"Predicting", PACKTRAIN_EVENT_PROGRESS, 0, "5 6 7 8", "the trained model is saved"},
    };
    packtrain_job *job = training_job("stopped");
    set(job, "test_file", fixture_path("training/dev.conll"));
    for (size_t i = 0; i < COUNT_OF(PHASES); i++) {
        Watcher watcher = {.kind = PHASES[i].kind, .cue = PHASES[i].cue, .stops = true};
        watch(&watcher, job);
        assert_status(job, packtrain_job_run(job), PACKTRAIN_STOPPED);
        assert_contains(packtrain_job_error(job), PHASES[i].message);
        assert_int_equal(watcher.stop_answer, PHASES[i].answer);
        assert_string_equal(series(&watcher, PACKTRAIN_EVENT_STEP, "step"), PHASES[i].steps);
        assert_false(path_is_file(scratch_path("stopped/predictions.jsonl")));
        watcher_free(&watcher);
    }
    packtrain_job_on_event(job, NULL, NULL);
    assert_status(job, packtrain_job_run(job), PACKTRAIN_OK);
    assert_true(path_is_file(scratch_path("stopped/predictions.jsonl")));
    assert_true(same_files("stopped" WEIGHTS, "whole" WEIGHTS));
    packtrain_job_free(job);
}

static void a_stop_comes_between_two_compiles(void **state) {
    (void)state;
    packtrain_job *job = training_job("planned");
    Watcher watcher = {.kind = PACKTRAIN_EVENT_NOTE, .cue = "step program", .stops = true};
    watch(&watcher, job);
    assert_status(job, packtrain_job_plan(job, stdout), PACKTRAIN_STOPPED);
    assert_null(strstr(series(&watcher, PACKTRAIN_EVENT_NOTE, "text"), "evaluate program"));
    watcher_free(&watcher);
    packtrain_job_free(job);
}

static void a_stop_ends_generation(void **state) {
    (void)state;
    packtrain_job *job = evaluation_job("generated");
    Watcher watcher = {.kind = PACKTRAIN_EVENT_PROGRESS, .cue = "Generating", .stops = true};
    watch(&watcher, job);
    assert_status(
        job,
        packtrain_job_predict(job, fixture_path("t5"),
                              scratch_write_text("sources.jsonl", "{\"text\": \"Oslo\"}\n")),
        PACKTRAIN_STOPPED);
    assert_null(watcher.cue);
    assert_false(path_is_file(scratch_path("generated/predictions.jsonl")));
    watcher_free(&watcher);
    packtrain_job_free(job);
}

typedef struct {
    int calls;
    int failing_call;
    const char *name;
} Metric;

/* The cross-entropy by its definition, and a score that peaks at the second call. */
static int score(void *context, packtrain_outputs *outputs) {
    Metric *metric = context;
    if (++metric->calls == metric->failing_call) {
        return packtrain_outputs_fail(outputs, "no luck");
    }
    const packtrain_array *logits = packtrain_outputs_array(outputs, "predictions");
    const packtrain_array *labels = packtrain_outputs_array(outputs, "label_ids");
    require(logits->rank == 3 && logits->shape[0] == 13 && logits->shape[2] == 5);
    require(labels->rank == 2 && labels->shape[1] == logits->shape[1]);
    assert_string_equal(logits->type, "float32");
    assert_string_equal(labels->type, "int32");
    assert_string_equal(packtrain_outputs_label(outputs, 3), "B-LOC");
    assert_null(packtrain_outputs_label(outputs, 5));
    double sum = 0;
    int count = 0;
    for (int64_t i = 0; i < labels->shape[0] * labels->shape[1]; i++) {
        int32_t label = ((const int32_t *)labels->data)[i];
        const float *row = (const float *)logits->data + 5 * i;
        double total = 0;
        for (int k = 0; k < 5; k++) {
            total += exp((double)row[k]);
        }
        sum += label == -100 ? 0 : log(total) - row[label];
        count += label != -100;
    }
    packtrain_outputs_add_score(outputs, "eval_entropy", sum / count);
    packtrain_outputs_add_score(outputs, metric->name, metric->calls == 2);
    return 0;
}

static void a_metric_picks_the_best_model_and_stops_early(void **state) {
    (void)state;
    packtrain_job *job = training_job("metric");
    set(job, "metric_for_best_model", "peak");
    set(job, "early_stopping_patience", "1");
    Watcher watcher = {0};
    watch(&watcher, job);
    packtrain_job_on_metric(job, score, &(Metric){.name = "peak"});
    assert_status(job, packtrain_job_run(job), PACKTRAIN_OK);
    assert_string_equal(series(&watcher, PACKTRAIN_EVENT_LOG, "eval_peak"), "0 1 0");
    assert_string_equal(series(&watcher, PACKTRAIN_EVENT_EVALUATION, "step"), "2 4 6 4");
    assert_true(same_files("metric" WEIGHTS, "whole/checkpoint-4" WEIGHTS));
    assert_near(packtrain_job_result(job, "eval_entropy"), packtrain_job_result(job, "eval_loss"),
                1e-5);
    assert_contains(content_of("metric/eval_results.json"), "\"eval_peak\"");
    watcher_free(&watcher);
    packtrain_job_free(job);
}

static void a_failing_metric_costs_no_update(void **state) {
    (void)state;
    packtrain_job *job = training_job("failed");
    Watcher watcher = {0};
    watch(&watcher, job);
    Metric metric = {.name = "peak", .failing_call = 2};
    packtrain_job_on_metric(job, score, &metric);
    assert_status(job, packtrain_job_run(job), PACKTRAIN_FAILED);
    assert_contains(packtrain_job_error(job), "metric callback failed: no luck; update 4 is saved");
    metric.name = "loss";
    assert_status(job, packtrain_job_run(job), PACKTRAIN_FAILED);
    assert_contains(packtrain_job_error(job), "\"loss\" is the name of packtrain's own result");
    metric.name = "peak";
    assert_status(job, packtrain_job_run(job), PACKTRAIN_OK);
    assert_string_equal(series(&watcher, PACKTRAIN_EVENT_STEP, "step"), "1 2 3 4 5 6 7 8");
    assert_string_equal(series(&watcher, PACKTRAIN_EVENT_EVALUATION, "step"), "2 4 6 8");
    assert_true(same_files("failed" WEIGHTS, "whole" WEIGHTS));
    watcher_free(&watcher);
    packtrain_job_free(job);
}

static void using_a_model_leaves_the_record_of_its_training(void **state) {
    (void)state;
    packtrain_job *job = training_job("used");
    set(job, "load_best_model_at_end", "true");
    set(job, "report_to", "tensorboard");
    set(job, "run_name", "First try");
    set(job, "token", "hf_never_shown");
    assert_status(job, packtrain_job_run(job), PACKTRAIN_OK);
    double loss = packtrain_job_result(job, "eval_loss");
    assert_true(path_is_folder(scratch_path("used/runs")));
    assert_contains(content_of("used/report.html"), "First try");
    assert_contains(content_of("used/README.md"), "--max_steps 8");
    static const char *const RECORDS[] = {"used/report.html", "used/README.md",
                                          "used/run_stats.json"};
    const char *before[COUNT_OF(RECORDS)];
    for (size_t i = 0; i < COUNT_OF(RECORDS); i++) {
        before[i] = content_of(RECORDS[i]);
        assert_null(strstr(before[i], "hf_never_shown"));
    }
    assert_status(job, packtrain_job_evaluate(job, NULL, NULL), PACKTRAIN_OK);
    assert_near(packtrain_job_result(job, "eval_loss"), loss, 1e-5);
    assert_true(isnan(packtrain_job_result(job, "train_loss")));
    assert_status(job, packtrain_job_evaluate(job, fixture_path("distilbert"), NULL), PACKTRAIN_OK);
    assert_true(packtrain_job_result(job, "eval_loss") > loss + 0.01);
    assert_status(job, packtrain_job_predict(job, NULL, fixture_path("training/dev.conll")),
                  PACKTRAIN_OK);
    assert_contains(content_of("used/predictions.jsonl"), "\"tags\"");
    for (size_t i = 0; i < COUNT_OF(RECORDS); i++) {
        assert_string_equal(content_of(RECORDS[i]), before[i]);
    }

    /* It is finished, but the scores in the folder are the other model's, so it evaluates again. */
    assert_status(job, packtrain_job_run(job), PACKTRAIN_OK);
    assert_near(packtrain_job_result(job, "eval_loss"), loss, 1e-5);
    assert_string_equal(content_of("used/run_stats.json"), before[2]);
    assert_contains(content_of("used/README.md"), "--max_steps 8");
    assert_contains(content_of("used/report.html"), "Gradient norm");

    set(job, "max_steps", "6");
    set(job, "overwrite_output_dir", "true");
    assert_status(job, packtrain_job_run(job), PACKTRAIN_OK);
    assert_contains(content_of("used/README.md"), "--max_steps 6");
    packtrain_job_free(job);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_tell_of_the_whole_run),
        cmocka_unit_test(steps_that_are_read_late_are_those_of_the_log),
        cmocka_unit_test(a_callback_ends_training_and_the_run_is_finished),
        cmocka_unit_test(a_stop_in_any_phase_loses_nothing),
        cmocka_unit_test(a_stop_comes_between_two_compiles),
        cmocka_unit_test(a_stop_ends_generation),
        cmocka_unit_test(a_metric_picks_the_best_model_and_stops_early),
        cmocka_unit_test(a_failing_metric_costs_no_update),
        cmocka_unit_test(using_a_model_leaves_the_record_of_its_training),
    };
    return cmocka_run_group_tests(tests, run_whole, NULL);
}
