/* The public interface, through the shared library. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/jobs.h"
#include "base/clock.h"
#include "base/files.h"

static double result(const packtrain_job *job, const char *key) {
    json_t *results = json_loads(packtrain_job_results(job), 0, NULL);
    require(json_is_number(json_object_get(results, key)));
    double value = json_number_value(json_object_get(results, key));
    json_decref(results);
    return value;
}

static void a_job_runs_again_with_other_flags(void **state) {
    (void)state;
    packtrain_job *job = evaluation_job("out");
    assert_string_equal(packtrain_job_results(job), "{}");
    assert_int_equal(packtrain_job_run(job), PACKTRAIN_OK); /* the model tells the task */
    assert_near(result(job, "eval_samples"), 13, 0);
    assert_true(path_is_file(scratch_path("out/eval_results.json")));

    assert_int_equal(packtrain_job_parse(job, 2, (const char *[]){"--max_eval_samples", "5"}),
                     PACKTRAIN_OK);
    assert_int_equal(packtrain_job_run(job), PACKTRAIN_OK);
    assert_near(result(job, "eval_samples"), 5, 0);
    assert_near(packtrain_job_result(job, "eval_loss"), result(job, "eval_loss"), 1e-12);
    assert_true(isnan(packtrain_job_result(job, "eval_nothing")));
    assert_true(path_is_file(scratch_path("out/run_stats.json")));

    assert_status(job, packtrain_job_predict(job, NULL, NULL), PACKTRAIN_BAD_INPUT);
    assert_contains(packtrain_job_error(job), "--test_file");
    assert_string_equal(packtrain_job_results(job), "{}");
    packtrain_job_free(job);
}

static char *predict_loaded(packtrain_job *job) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    require(out);
    assert_status(job,
                  packtrain_job_predict_loaded(job, NULL, fixture_path("training/dev.conll"), out),
                  PACKTRAIN_OK);
    fclose(out);
    return text;
}

/* Predicts as before, and tells whether that took a program from the cache or the compiler. */
static bool needs_a_program(packtrain_job *job, const char *expected) {
    Watcher watcher = {0};
    watch(&watcher, job);
    char *text = predict_loaded(job);
    assert_string_equal(text, expected);
    bool needs = strstr(series(&watcher, PACKTRAIN_EVENT_NOTE, "text"), "evaluate program") != NULL;
    packtrain_job_on_event(job, NULL, NULL);
    watcher_free(&watcher);
    free(text);
    return needs;
}

static void a_model_stays_loaded_while_the_devices_do(void **state) {
    (void)state;
    packtrain_job *job = evaluation_job("unwritten");
    char *first = predict_loaded(job);
    assert_near(result(job, "predict_samples"), 13, 0);
    assert_false(path_is_folder(scratch_path("unwritten")));
    assert_false(needs_a_program(job, first));
    packtrain_job_unload(job);
    assert_true(needs_a_program(job, first));
    set(job, "num_devices", "2");
    assert_true(needs_a_program(job, first));
    set(job, "num_devices", NULL);
    assert_true(needs_a_program(job, first));

    assert_status(job, packtrain_job_predict(job, NULL, fixture_path("training/dev.conll")),
                  PACKTRAIN_OK);
    assert_string_equal(content_of("unwritten/predictions.jsonl"), first);
    assert_true(needs_a_program(job, first));
    free(first);
    packtrain_job_free(job);
}

static void errors_last_until_the_next_call(void **state) {
    (void)state;
    packtrain_job *job = evaluation_job("out");
    assert_int_equal(packtrain_job_set(job, "lerning_rate", "1"), PACKTRAIN_BAD_INPUT);
    assert_contains(packtrain_job_error(job), "learning_rate");
    assert_int_equal(packtrain_job_set_task(job, "tagging"), PACKTRAIN_BAD_INPUT);
    assert_int_equal(packtrain_job_set_task(job, "examples/run_ner.py"), PACKTRAIN_OK);
    assert_string_equal(packtrain_job_error(job), "");
    set(job, "plugin", scratch_write_text("junk.so", "not a library"));
    assert_int_equal(packtrain_job_run(job), PACKTRAIN_FAILED);
    packtrain_job_free(job);
    packtrain_job_free(NULL);
}

static void output_goes_to_the_given_streams(void **state) {
    (void)state;
    packtrain_job *job = evaluation_job("out");
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    require(stream);
    packtrain_job_report_to(job, stream);
    set(job, "pad_to_max_length", "true");
    assert_int_equal(packtrain_job_inspect(job, stream), PACKTRAIN_OK);
    assert_int_equal(packtrain_job_help(job, stream), PACKTRAIN_OK);
    assert_int_equal(packtrain_job_describe_model(job, stream), PACKTRAIN_OK);
    fclose(stream);
    assert_contains(text,
                    "{\"task\": \"ner\", \"model_type\": \"distilbert\", \"labels\": [\"O\", ");
    assert_contains(text, "--pad_to_max_length has no effect");
    assert_contains(text, "\"input_ids\": [");
    assert_contains(text, "--learning_rate");
    free(text);
    packtrain_job_free(job);
}

static void the_listed_options_can_be_set_to_their_defaults(void **state) {
    (void)state;
    packtrain_job *job = packtrain_job_new();
    assert_contains(packtrain_job_options(job), "\"mlm_probability\"");
    assert_status(job, packtrain_job_set_task(job, "ner"), PACKTRAIN_OK);
    const char *text = packtrain_job_options(job);
    assert_null(strstr(text, "\"mlm_probability\""));
    assert_contains(text,
                    "{\"name\": \"eval_strategy\", \"type\": \"choice\", \"default\": \"no\"");
    assert_contains(text,
                    "\"aliases\": [\"evaluation_strategy\"], \"choices\": [\"no\", \"steps\"");
    json_t *options = json_loads(text, 0, NULL);
    require(json_array_size(options) > 100);
    for (size_t i = 0; i < json_array_size(options); i++) {
        json_t *option = json_array_get(options, i);
        set(job, json_string_value(json_object_get(option, "name")),
            json_string_value(json_object_get(option, "default")));
    }
    json_decref(options);
    packtrain_job_free(job);
}

static void bad_json_is_refused_without_quoting_it(void **state) {
    (void)state;
    packtrain_job *job = packtrain_job_new();
    assert_status(job, packtrain_job_set_json(job, "{\"token\": hfsecret}"), PACKTRAIN_BAD_INPUT);
    assert_null(strstr(packtrain_job_error(job), "hfsecret"));
    assert_status(job, packtrain_job_set_json(job, "[1]"), PACKTRAIN_BAD_INPUT);
    assert_status(job, packtrain_job_set_json(job, "{\"sead\": 1, \"seed\": 1}"),
                  PACKTRAIN_BAD_INPUT);
    assert_contains(packtrain_job_error(job), "did you mean --seed");
    packtrain_job_free(job);
}

/* A machine need have no locale but C, so this writes one in glibc's format: a magic number, the
 * count and offsets of the items, then the point, the separator, the grouping, the first two as
 * wide characters, and the encoding. */
static void use_decimal_commas(void) {
    struct {
        uint32_t head[8];
        char texts[4];
        uint32_t wide[2];
        char encoding[16];
    } numeric = {{0x20031114, 6, 32, 34, 35, 36, 40, 44}, ",", {',', 0}, "ANSI_X3.4-1968"};
    scratch_write("locales/commas/LC_NUMERIC", &numeric, sizeof numeric);
    setenv("LOCPATH", scratch_path("locales"), 1);
    require(setlocale(LC_NUMERIC, "commas"));
}

static packtrain_reply expect_commas(void *context, packtrain_event_kind kind,
                                     packtrain_event *event) {
    char half[8];
    snprintf(half, sizeof half, "%.1f", 0.5);
    assert_string_equal(half, "0,5");
    if (kind == PACKTRAIN_EVENT_NOTE) {
        bytes_printf(context, "%s\n", packtrain_event_text(event, "text"));
    }
    return PACKTRAIN_CONTINUE;
}

static void the_hosts_locale_applies_only_to_the_host(void **state) {
    (void)state;
    use_decimal_commas();
    packtrain_job *job = training_job("commas");
    set(job, "save_steps", "2"); /* in the background */
    Bytes notes = {0};
    packtrain_job_on_event(job, expect_commas, &notes);
    assert_status(job, packtrain_job_run(job), PACKTRAIN_OK);
    expect_commas(NULL, PACKTRAIN_EVENT_STEP, NULL);
    setlocale(LC_NUMERIC, "C");
    assert_contains(bytes_text(&notes), "weights 30.5 KiB");
    assert_contains(content_of("commas/checkpoint-2/packtrain_state.json"), "\"epoch\": 0.4");

    packtrain_job_on_event(job, NULL, NULL);
    set(job, "output_dir", scratch_path("points"));
    assert_status(job, packtrain_job_run(job), PACKTRAIN_OK);
    assert_true(same_files("commas/model.safetensors", "points/model.safetensors"));
    bytes_free(&notes);
    packtrain_job_free(job);
}

static void internal_names_cannot_clash_with_the_hosts(void **state) {
    (void)state;
    assert_non_null(dlsym(RTLD_DEFAULT, "packtrain_event_json"));
    static const char *const NAMES[] = {"error_set", "options_new", "run_task", "job_begin"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        assert_null(dlsym(RTLD_DEFAULT, NAMES[i]));
    }
}

static void *stop_soon(void *job) {
    usleep(200000);
    packtrain_job_stop(job);
    return NULL;
}

static void another_thread_stops_the_wait_for_a_silent_hub(void **state) {
    (void)state;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int hub = socket(AF_INET, SOCK_STREAM, 0);
    require(hub >= 0 && bind(hub, (struct sockaddr *)&address, size) == 0 && listen(hub, 8) == 0 &&
            getsockname(hub, (struct sockaddr *)&address, &size) == 0);
    char url[32];
    snprintf(url, sizeof url, "http://127.0.0.1:%d", ntohs(address.sin_port));
    setenv("HF_ENDPOINT", url, 1);
    setenv("HF_HOME", scratch_path("hub"), 1);
    setenv("no_proxy", "*", 1);
    unsetenv("HF_HUB_OFFLINE");
    unsetenv("TRANSFORMERS_OFFLINE");
    packtrain_job *job = evaluation_job("waiting");
    pthread_t thread;
    double start = clock_seconds();
    require(pthread_create(&thread, NULL, stop_soon, job) == 0);
    assert_status(job, packtrain_job_evaluate(job, "owner/model", NULL), PACKTRAIN_STOPPED);
    assert_true(clock_seconds() - start < 8); /* the first attempt alone would take 10 */
    pthread_join(thread, NULL);
    close(hub);
    packtrain_job_free(job);
}

static void the_tasks_are_described(void **state) {
    (void)state;
    static const char *const TASKS[][3] = {{"classify", "text_or_pair", "true"},
                                           {"ner", "words", "true"},
                                           {"mlm", "text", "false"},
                                           {"seq2seq", "text", "false"},
                                           {"clm", "text_or_chat", "false"},
                                           {"qa", "question_and_context", "false"},
                                           {"embed", "text_or_pair", "false"}};
    for (int i = 0; i < (int)COUNT_OF(TASKS); i++) {
        assert_string_equal(packtrain_task_property(i, "name"), TASKS[i][0]);
        assert_string_equal(packtrain_task_property(i, "input"), TASKS[i][1]);
        assert_string_equal(packtrain_task_property(i, "has_labels"), TASKS[i][2]);
    }
    assert_null(packtrain_task_property(COUNT_OF(TASKS), "name"));
    assert_null(packtrain_task_property(-1, "name"));
    assert_null(packtrain_task_property(0, "colour"));
    assert_null(packtrain_task_property(0, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tasks_are_described),
        cmocka_unit_test(a_job_runs_again_with_other_flags),
        cmocka_unit_test(a_model_stays_loaded_while_the_devices_do),
        cmocka_unit_test(errors_last_until_the_next_call),
        cmocka_unit_test(output_goes_to_the_given_streams),
        cmocka_unit_test(the_listed_options_can_be_set_to_their_defaults),
        cmocka_unit_test(bad_json_is_refused_without_quoting_it),
        cmocka_unit_test(the_hosts_locale_applies_only_to_the_host),
        cmocka_unit_test(internal_names_cannot_clash_with_the_hosts),
        cmocka_unit_test(another_thread_stops_the_wait_for_a_silent_hub),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
