#include "support/tiny_run.h"

#include "model/pretrained.h"
#include "run/settings.h"
#include "support/support.h"

TinyRun tiny_run_open(const TaskKind *kind, const char *family, const char *const *flags,
                      Hardware hardware) {
    Error error;
    TinyRun run = {.options = options_new()};
    int count = 0;
    while (flags[count]) {
        count++;
    }
    const char *file =
        fixture_path(kind == &NER_TASK                            ? "training/train.conll"
                     : kind == &EMBED_TASK                        ? "embed/train.scored.jsonl"
                     : kind == &QA_TASK                           ? "training/train.qa.jsonl"
                     : kind == &MLM_TASK                          ? "training/train.txt"
                     : kind == &SEQ2SEQ_TASK || kind == &CLM_TASK ? "training/train.seq2seq.jsonl"
                                                                  : "training/train.jsonl");
    require(run.options);
    assert_ok(options_set(run.options, "model_name_or_path", fixture_path(family), &error) &&
                  options_set(run.options, "cache_dir", scratch_path("tokens"), &error) &&
                  options_set(run.options, "train_file", file, &error) &&
                  options_set(run.options, "validation_file", file, &error) &&
                  options_parse(run.options, count, flags, &error) &&
                  (run.options->max_new_tokens < 0 ||
                   options_set(run.options, "test_file", file, &error)) &&
                  options_check(run.options, kind->name, (Listener){0}, &error),
              error);
    TaskSetup setup = {.options = run.options,
                       .wanted = {true, true, run.options->test_file != NULL}};
    assert_ok(model_files_open(&run.files, kind, &setup, &error), error);
    run.task = task_new(kind, setup, &error);
    assert_ok(run.task && task_load(run.task, &error) &&
                  pretrained_assume(run.files.model, &error) &&
                  plan_make(&run.plan, settings_for_plan(run.options),
                            settings_plan_inputs(run.task), hardware, &error),
              error);
    return run;
}

void tiny_run_close(TinyRun *run) {
    plan_free(&run->plan);
    task_free(run->task);
    model_files_close(&run->files);
    options_free(run->options);
}
