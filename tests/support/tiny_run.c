#include "support/tiny_run.h"

#include "support/support.h"

TinyRun tiny_run_open(const char *family, const char *const *flags, Hardware hardware) {
    Error error;
    TinyRun run = {.options = options_new()};
    int count = 0;
    while (flags[count]) {
        count++;
    }
    const char *file = fixture_path("training/train.conll");
    require(run.options);
    assert_ok(options_set(run.options, "model_name_or_path", fixture_path(family), &error) &&
                  options_set(run.options, "train_file", file, &error) &&
                  options_set(run.options, "validation_file", file, &error) &&
                  options_parse(run.options, count, flags, &error) &&
                  options_check(run.options, "ner", (Listener){0}, &error),
              error);
    TaskSetup setup = {.options = run.options, .wanted = {true, true, false}};
    assert_ok(sources_open(&run.sources, &setup, &error), error);
    run.task = NER_TASK.open(setup, &error);
    assert_ok(run.task && plan_make(&run.plan, run.task, hardware, &error), error);
    return run;
}

void tiny_run_close(TinyRun *run) {
    plan_free(&run->plan);
    NER_TASK.close(run->task);
    sources_close(&run->sources);
    options_free(run->options);
}
