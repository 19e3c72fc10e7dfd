/* Callbacks that act on one host of two, each a process with a fake TPU. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/jobs.h"
#include "base/files.h"

static Path fake_plugin; /* it is built beside this program */

static int accept_all(void *context, packtrain_outputs *outputs) {
    (void)context;
    return packtrain_outputs_add_score(outputs, "one", 1) != PACKTRAIN_OK;
}

static int fail_always(void *context, packtrain_outputs *outputs) {
    (void)context;
    return packtrain_outputs_fail(outputs, "no luck");
}

static int stop_at_second_call(void *job, packtrain_outputs *outputs) {
    static int calls;
    if (++calls == 2) {
        packtrain_job_stop(job);
    }
    return accept_all(job, outputs);
}

/* Host 1 has that metric, and asks for the end at update 3. Each host writes its status, its
 * updates and its error to "hostN". */
static _Noreturn void play_host(int host, const char *folder, packtrain_metric_callback metric) {
    /* A failure must end this process, and not return to its copy of cmocka. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    signal(SIGSEGV, SIG_DFL);
    alarm(120);
    setenv("FAKE_TPU_HOST", host ? "1" : "0", 1);
    packtrain_job *job = training_job(folder);
    set(job, "device", "tpu");
    set(job, "plugin", fake_plugin.text);
    set(job, "per_device_train_batch_size", "1");
    set(job, "test_file", fixture_path("training/dev.conll"));
    Watcher watcher = {.kind = PACKTRAIN_EVENT_STEP, .cue = host ? "\"step\": 3" : NULL};
    watch(&watcher, job);
    packtrain_job_on_metric(job, host ? metric : accept_all, job);
    packtrain_status status = packtrain_job_run(job);
    Bytes text = {0};
    bytes_printf(&text, "%d: %s: %s", status, series(&watcher, PACKTRAIN_EVENT_STEP, "step"),
                 packtrain_job_error(job));
    scratch_write_text(host ? "host1" : "host0", bytes_text(&text));
    _exit(0);
}

static void run_slice(const char *folder, packtrain_metric_callback metric) {
    char name[32];
    snprintf(name, sizeof name, "%s-slice", folder);
    Error error;
    assert_ok(folder_create(scratch_path(name), 0700, &error), error);
    setenv("FAKE_TPU_FOLDER", scratch_path(name), 1);
    setenv("FAKE_TPU_HOSTS", "2", 1);
    setenv("FAKE_TPU_DEVICES", "2", 1);
    for (int host = 0; host < 2; host++) {
        if (fork() == 0) {
            play_host(host, folder, metric);
        }
    }
    int statuses[2] = {-1, -1};
    wait(&statuses[0]);
    wait(&statuses[1]);
    require(statuses[0] == 0 && statuses[1] == 0);
}

static void both_end_at_the_next_evaluation_and_stop_before_predicting(void **state) {
    (void)state;
    run_slice("ended", stop_at_second_call);
    assert_contains(content_of("host0"), "3: 1 2 3 4: stopped on request; the trained model is");
    assert_string_equal(content_of("host0"), content_of("host1"));
}

static void both_fail_with_the_metric_and_save(void **state) {
    (void)state;
    run_slice("failed", fail_always);
    assert_contains(content_of("host0"), "1: 1 2: the metric callback failed on another host");
    assert_contains(content_of("host1"), "1: 1 2: the metric callback failed: no luck");
    assert_true(path_is_file(scratch_path("failed/checkpoint-2/optimizer.safetensors")));
}

int main(int count, char **arguments) {
    (void)count;
    Error ignored;
    const char *self = arguments[0];
    (void)path_format(&fake_plugin, &ignored, "%.*sfake_tpu.so", (int)(path_name(self) - self),
                      self);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_end_at_the_next_evaluation_and_stop_before_predicting),
        cmocka_unit_test(both_fail_with_the_metric_and_save),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
