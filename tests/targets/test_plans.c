/* `packtrain plan --target`, and what each way of saving memory does to libtpu's own count. */
#include <signal.h>
#include <stdio.h>

#include "base/json.h"
#include "cells.h"
#include "run/commands.h"

/* For the tiny BERT with these changes to its config, and flags that end with NULL. */
static json_t *plan(const TargetCell *cell, json_t *changes, const char *const *flags) {
    Error error;
    json_t *config = json_read_object(fixture_path("bert/config.json"), &error);
    require(json_object_update_new(config, changes) == 0);
    assert_ok(json_write(scratch_path("config.json"), config, 0, &error), error);
    json_decref(config);
    Bytes rows = {0};
    for (int i = 0; i < 256; i++) {
        bytes_printf(&rows, "to\tO\nLima\tB-LOC\n\nOslo\tB-LOC\n\n");
    }
    assert_ok(file_write(scratch_path("train.conll"), rows.data, rows.size, &error), error);
    bytes_free(&rows);
    int count = 0;
    while (flags[count]) {
        count++;
    }
    Options *options = options_new();
    FILE *out = tmpfile();
    require(options && out);
    assert_ok(options_set(options, "config_name", scratch_path(""), &error) &&
                  options_set(options, "tokenizer_name", fixture_path("bert"), &error) &&
                  options_set(options, "train_file", scratch_path("train.conll"), &error) &&
                  options_set(options, "target", cell->target, &error) &&
                  options_set(options, "plugin", cells_plugin(), &error) &&
                  options_set(options, "json", "true", &error) &&
                  options_parse(options, count, flags, &error) &&
                  options_check(options, "ner", (Listener){0}, &error) &&
                  command_plan(&NER_TASK, options, (Listener){0}, out, &error),
              error);
    rewind(out);
    json_t *answer = json_loadf(out, 0, NULL);
    fclose(out);
    options_free(options);
    require(answer);
    return answer;
}

static double number(const json_t *answer, const char *key) {
    require(json_is_number(json_object_get(answer, key)));
    return json_number_value(json_object_get(answer, key));
}

static void a_plan_has_the_compilers_figures(void **state) {
    json_t *answer = plan(*state, json_object(), (const char *[]){NULL});
    require(json_is_true(json_object_get(answer, "fits")));
    require(json_is_true(json_object_get(answer, "peak_is_counted")));
    assert_near(number(answer, "limit_bytes") / (1 << 30), 7.48, 0.01);
    assert_near(number(answer, "global_batch"), 64, 0);
    require(number(answer, "flops") > 0 && number(answer, "estimated_cycles") > 0);
    json_decref(answer);
}

static double peak(const TargetCell *cell, int width, const char *batch, const char *accumulation,
                   const char *flag) {
    json_t *sizes = json_pack("{s:i, s:i, s:i}", "hidden_size", width, "intermediate_size",
                              4 * width, "num_hidden_layers", 4);
    /* One example a row, so that the flags set the shape. */
    json_t *answer =
        plan(cell, sizes,
             (const char *[]){"--packing=false", "--per_device_train_batch_size", batch,
                              "--gradient_accumulation_steps", accumulation, flag, NULL});
    double bytes = number(answer, "peak_bytes");
    print_message("width %d, batch %s x %s %s: %.1f MiB\n", width, batch, accumulation,
                  flag ? flag : "", bytes / (1 << 20));
    json_decref(answer);
    return bytes;
}

static void splitting_helps_a_wide_model(void **state) {
    require(peak(*state, 1024, "1", "1", NULL) <
            0.8 * peak(*state, 1024, "1", "1", "--shard_optimizer=false"));
}

static void the_others_help_a_large_batch(void **state) {
    double plain = peak(*state, 256, "64", "1", NULL);
    require(peak(*state, 256, "64", "1", "--gradient_checkpointing") < 0.8 * plain);
    require(peak(*state, 256, "16", "4", NULL) < 0.8 * plain);
}

static void the_signal_handlers_stay_the_programs_own(void **state) {
    (void)state;
    require(signal(SIGTERM, SIG_DFL) == SIG_DFL && signal(SIGHUP, SIG_DFL) == SIG_DFL);
}

int main(int argc, char **argv) {
    signal(SIGTERM, SIG_DFL);
    signal(SIGHUP, SIG_DFL);
    if (cells_start(argc, argv) == NEWEST_TPU) {
        cells_add(the_signal_handlers_stay_the_programs_own, "v2-8", "signals", NULL, true);
        cells_add(a_plan_has_the_compilers_figures, "v2-8", "plan", NULL, true);
        cells_add(splitting_helps_a_wide_model, "v2-8", "split state", NULL, false);
        cells_add(the_others_help_a_large_batch, "v2-8", "recomputation and micro-steps", NULL,
                  false);
    }
    return cells_run();
}
