#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "options/commands.h"
#include "options/row.h"

static void neutral_values_pass_in_silence(void **state) {
    (void)state;
    const Outcome *outcome =
        accepted("--fp16 false --push_to_hub no --fsdp= --resume_from_checkpoint False --report_to "
                 "None --save_strategy no --dataloader_num_workers 0 --optim adagrad --optim "
                 "adamw_torch --use_cpu --use_cpu false");
    assert_int_equal(outcome->notes.size + outcome->warnings.size, 0);
    assert_string_equal(outcome->options->device, "auto");
}

static void flags_without_effect_are_reported(void **state) {
    (void)state;
    const Outcome *outcome = accepted("--pad_to_max_length --group_by_length --full_determinism");
    assert_string_equal(bytes_text(&outcome->notes),
                        "--pad_to_max_length, --group_by_length have no effect: packing already "
                        "gives fixed shapes with little padding\n");
    assert_contains(bytes_text(&outcome->warnings), "--full_determinism has no effect: --seed");
    outcome = accepted("--train_sampling_strategy group_by_length");
    assert_string_equal(outcome->options->train_sampling_strategy, "balanced");
    assert_contains(bytes_text(&outcome->notes), "group_by_length is taken as balanced");
    assert_contains(bytes_text(&accepted("--eval_steps 5")->notes), "without --eval_strategy");
    assert_contains(bytes_text(&accepted("--max_steps 5 --num_train_epochs 3")->notes),
                    "--num_train_epochs has no effect");
    assert_contains(bytes_text(&accepted("--warmup_steps 5 --warmup_ratio 0.1")->notes),
                    "--warmup_ratio has no effect");
    assert_contains(
        bytes_text(&accepted("--warmup_steps 5 --lr_scheduler_type constant")->warnings),
        "constant_with_warmup");
}

static void only_tensorboard_is_reported_to(void **state) {
    (void)state;
    const Outcome *outcome = accepted("--report_to wandb tensorboard mlflow");
    assert_true(options_want_tensorboard(outcome->options));
    assert_contains(bytes_text(&outcome->warnings), "--report_to mlflow has no effect");
    assert_contains(bytes_text(&outcome->warnings), "pip install wandb");
    assert_true(options_want_tensorboard(accepted("--report_to all")->options));
    assert_true(options_want_tensorboard(accepted("--logging_dir runs")->options));
    assert_false(options_want_tensorboard(accepted("--report_to=")->options));
    outcome = accepted("--report_to none --logging_dir runs");
    assert_false(options_want_tensorboard(outcome->options));
    assert_contains(bytes_text(&outcome->notes), "--logging_dir has no effect");
}

static void assert_json(json_t *value, const char *expected) {
    char *text = json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS);
    assert_string_equal(text, expected);
    free(text);
    json_decref(value);
}

static void labels_may_hold_commas(void **state) {
    (void)state;
    assert_null(options_labels(accepted("--seed 1")->options));
    assert_json(options_labels(accepted("--label_list O,B,I")->options), "[\"O\",\"B\",\"I\"]");
    Options *options = accepted("--label_list a,b c")->options;
    assert_json(options_labels(options), "[\"a,b\",\"c\"]");
    Error error;
    assert_ok(options_set_json(options, "{\"label_list\": [\" a, b \"]}", &error), error);
    assert_json(options_labels(options), "[\" a, b \"]");
    assert_contains(refusal("--label_list a b a"), "has \"a\" twice");
    assert_contains(refusal("--label_list a,,b"), "label 2 of --label_list is empty");
}

static void the_given_flags_are_recorded_without_secrets(void **state) {
    (void)state;
    const Outcome *outcome =
        accepted("--seed 42 --token t --hub_token t --train_file a b\xff --test_file c d");
    assert_json(options_record_given(outcome->options),
                "{\"seed\":42,\"test_file\":[\"c\",\"d\"],\"train_file\":[\"a\",\"b\\\\xFF\"]}");
}

static const char *active_value(const OptionRow *row) {
    switch (row->type) {
    case OPTION_BOOL:
        return row->fallback && row->fallback[0] == 't' ? "false" : "true";
    case OPTION_CHOICE:
        return "epoch";
    case OPTION_OBJECT:
        return "{\"a\":1}";
    default:
        return "7";
    }
}

static void no_flag_is_dropped_silently(void **state) {
    (void)state;
    for (const OptionRow *row = OPTION_ROWS; row < OPTION_ROWS + OPTION_COUNT; row++) {
        char command[256];
        snprintf(command, sizeof command, "--%s %s", row->name, active_value(row));
        if (row->group == GROUP_REFUSED) {
            assert_contains(refusal(command), row->help);
        } else if (!option_works(row)) {
            const Outcome *outcome = accepted(command);
            const Bytes *said = row->group == GROUP_LACKING ? &outcome->warnings : &outcome->notes;
            assert_contains(bytes_text(said), row->name);
        }
    }
}

static void refusals_say_what_to_try(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"--fp16_full_eval --pad_to_max_length", "--fp16_full_eval is not supported: use --bf16"},
        {"--optim Adagrad", "--optim adagrad is not supported: use --optim adamw, adafactor or"},
        {"--adafactor --optim sgd", "--adafactor contradicts --optim sgd"},
        {"--use_dora --fsdp --deepspeed d", "Also not supported: --deepspeed, --fsdp"},
        {"--dataset_name wnut_17 --do_train", "pip install datasets"},
        {"--dataset_config en", "--dataset_config_name needs --dataset_name"},
        {"--push_to_hub", "pip install huggingface_hub"},
        {"--resume_from_checkpoint --restart", "--restart contradicts --resume_from_checkpoint"},
        {"--save_steps 2.5", "--save_steps must be a whole number"},
        {"--max_time 0", "leaves no time"},
        {"--no_average_tokens_across_devices", "--average_tokens_across_devices false is not"},
        {"--accelerator_config {\"split_batches\":true}", "divide --per_device_train_batch_size"},
        {"--no_cuda --device tpu", "contradicts --device tpu"},
        {"--do_train", "--do_train needs --train_file"},
        {"--do_eval --train_file a --validation_split_percentage 0",
         "--do_eval needs --validation_file"},
        {"--do_predict", "--do_predict needs --test_file"},
        {"--eval_strategy epoch", "--eval_strategy needs --validation_file"},
        {"--eval_on_start", "--eval_on_start needs --validation_file"},
        {"--logging_steps 0", "--logging_steps must be above 0"},
        {"--logging_steps 2.5", "whole number or a share below 1, not 2.5"},
        {"--eval_strategy steps --logging_strategy no --logging_steps 0", "--eval_steps must be"},
        {"--train_file a --num_train_epochs 0", "trains nothing"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_contains(refusal(CASES[i][0]), CASES[i][1]);
    }
    const Outcome *outcome = command_run("mlm", 1, (const char *[]){"--label_all_tokens"});
    assert_contains(outcome->error.message, "--label_all_tokens does not apply to mlm");
}

static void the_device_follows_from_older_flags(void **state) {
    (void)state;
    assert_string_equal(accepted("--no_cuda")->options->device, "cpu");
    assert_string_equal(accepted("--use_cpu --device cpu")->options->device, "cpu");
    assert_string_equal(accepted("--tpu_name node --device cpu")->options->device, "cpu");
    const Outcome *outcome = accepted("--tpu ADDRESS");
    assert_string_equal(outcome->options->device, "tpu");
    assert_contains(bytes_text(&outcome->notes), "attached to this machine");
    assert_null(strstr(bytes_text(&outcome->notes), "ADDRESS"));
}

static void the_optimizer_follows_from_its_older_flag(void **state) {
    (void)state;
    assert_string_equal(accepted("--adafactor")->options->optim, "adafactor");
    assert_string_equal(accepted("--adafactor --optim Adafactor")->options->optim, "adafactor");
    assert_string_equal(accepted("--adafactor false --optim sgd")->options->optim, "sgd");
}

static void the_precision_follows_from_the_dtype_unless_a_flag_names_it(void **state) {
    (void)state;
    static const struct {
        const char *flags;
        bool bf16, fp16;
    } CASES[] = {{"--dtype bfloat16", true, false},
                 {"--torch_dtype float16", false, true},
                 {"--dtype float16 --bf16 false", false, true},
                 {"--dtype float16 --bf16", true, false},
                 {"--dtype bfloat16 --fp16", false, true},
                 {"--dtype float32 --bf16", true, false},
                 {"--dtype auto", false, false}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const Options *options = accepted(CASES[i].flags)->options;
        assert_int_equal(options->bf16, CASES[i].bf16);
        assert_int_equal(options->fp16, CASES[i].fp16);
    }
}

static void a_strategy_completes_evaluation(void **state) {
    (void)state;
    const Options *options = accepted("--do_train --train_file a --validation_file b "
                                      "--eval_strategy steps --logging_steps 0.1")
                                 ->options;
    assert_true(options->do_eval);
    assert_near(options->eval_steps, 0.1, 0);
    options = accepted("--validation_file b --eval_strategy steps --eval_steps 7")->options;
    assert_false(options->do_eval);
    assert_near(options->eval_steps, 7, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neutral_values_pass_in_silence),
        cmocka_unit_test(flags_without_effect_are_reported),
        cmocka_unit_test(only_tensorboard_is_reported_to),
        cmocka_unit_test(labels_may_hold_commas),
        cmocka_unit_test(the_given_flags_are_recorded_without_secrets),
        cmocka_unit_test(no_flag_is_dropped_silently),
        cmocka_unit_test(refusals_say_what_to_try),
        cmocka_unit_test(the_device_follows_from_older_flags),
        cmocka_unit_test(the_optimizer_follows_from_its_older_flag),
        cmocka_unit_test(the_precision_follows_from_the_dtype_unless_a_flag_names_it),
        cmocka_unit_test(a_strategy_completes_evaluation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
