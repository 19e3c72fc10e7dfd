/* The public interface, through the shared library. */
#include <jansson.h>
#include <stdlib.h>

#include "base/files.h"
#include "packtrain.h"
#include "support/support.h"

static void set(packtrain_job *job, const char *name, const char *value) {
    assert_int_equal(packtrain_job_set(job, name, value), PACKTRAIN_OK);
}

static packtrain_job *evaluation_job(void) {
    setenv("XDG_CACHE_HOME", scratch_path("cache"), 1);
    packtrain_job *job = packtrain_job_new();
    require(job);
    set(job, "model_name_or_path", fixture_path("distilbert"));
    set(job, "validation_file", fixture_path("training/dev.conll"));
    set(job, "output_dir", scratch_path("out"));
    set(job, "device", "cpu");
    return job;
}

static double result(const packtrain_job *job, const char *key) {
    json_t *results = json_loads(packtrain_job_results(job), 0, NULL);
    require(json_is_number(json_object_get(results, key)));
    double value = json_number_value(json_object_get(results, key));
    json_decref(results);
    return value;
}

static void a_job_runs_again_with_other_flags(void **state) {
    (void)state;
    packtrain_job *job = evaluation_job();
    assert_string_equal(packtrain_job_results(job), "{}");
    assert_int_equal(packtrain_job_run(job), PACKTRAIN_OK); /* the model tells the task */
    assert_near(result(job, "eval_samples"), 13, 0);
    assert_true(path_is_file(scratch_path("out/eval_results.json")));

    assert_int_equal(packtrain_job_parse(job, 2, (const char *[]){"--max_eval_samples", "5"}),
                     PACKTRAIN_OK);
    assert_int_equal(packtrain_job_run(job), PACKTRAIN_OK);
    assert_near(result(job, "eval_samples"), 5, 0);
    packtrain_job_free(job);
}

static void errors_last_until_the_next_call(void **state) {
    (void)state;
    packtrain_job *job = evaluation_job();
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
    packtrain_job *job = evaluation_job();
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    require(stream);
    packtrain_job_report_to(job, stream);
    set(job, "pad_to_max_length", "true");
    assert_int_equal(packtrain_job_inspect(job, stream), PACKTRAIN_OK);
    assert_int_equal(packtrain_job_help(job, stream), PACKTRAIN_OK);
    fclose(stream);
    assert_contains(text, "--pad_to_max_length has no effect");
    assert_contains(text, "\"input_ids\": [");
    assert_contains(text, "--learning_rate");
    free(text);
    packtrain_job_free(job);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_runs_again_with_other_flags),
        cmocka_unit_test(errors_last_until_the_next_call),
        cmocka_unit_test(output_goes_to_the_given_streams),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
