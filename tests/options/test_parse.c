#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "options/commands.h"
#include "options/row.h"

static void unset_fields_are_marked(void **state) {
    (void)state;
    Options *options = options_new();
    require(options);
    assert_null(options->train_file);
    assert_int_equal(options->max_seq_length, -1);
    assert_true(isnan(options->eval_steps));
    assert_true(options->packing);
    assert_false(options_given(options, "packing"));
    options_free(options);
    options_free(NULL);
}

static void set_is_exact_and_undoable(void **state) {
    (void)state;
    Options *options = options_new();
    require(options);
    Error error;
    assert_ok(options_set(options, "bf16", "false", &error), error);
    assert_true(options_given(options, "bf16"));
    assert_ok(options_set(options, "num-cores", "8", &error), error);
    assert_false(options_set(options, "tpu_num_cores", "0", &error));
    assert_false(options_set(options, "tpu_num_c", "4", &error));
    assert_false(options_set(options, "no_packing", "true", &error));
    assert_contains(error.message, "set packing to false");
    assert_int_equal(options->tpu_num_cores, 8);
    assert_ok(options_set(options, "tpu_num_cores", NULL, &error), error);
    assert_int_equal(options->tpu_num_cores, -1);
    assert_false(options_given(options, "num_cores"));
    options_free(options);
}

static void spellings_reach_one_field(void **state) {
    (void)state;
    const Options *options =
        accepted("--evaluation_strategy EPOCH --validation_file=dev --per_gpu_train 4 --learning "
                 "1e-3 --no-packing --optim adamw_hf --device GPU --report_to a b --seed 1")
            ->options;
    assert_string_equal(options->eval_strategy, "epoch");
    assert_int_equal(options->per_device_train_batch_size, 4);
    assert_near(options->learning_rate, 1e-3, 0);
    assert_false(options->packing);
    assert_string_equal(options->optim, "adamw");
    assert_string_equal(options->device, "cuda");
    assert_string_equal(options->report_to, "a,b");
    assert_int_equal(options->seed, 1);
}

static void paths_expand_the_home_folder(void **state) {
    (void)state;
    setenv("HOME", "/home/ada", 1);
    const Options *options =
        accepted("--output_dir=~/out --train_file ~x --id_column ~ --cache_dir=")->options;
    assert_string_equal(options->output_dir, "/home/ada/out");
    assert_string_equal(options->train_file, "~x");
    assert_string_equal(options->id_column, "~");
    assert_null(options->cache_dir);
}

static void mistakes_are_explained(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"--lerning_rate 1", "unknown flag --lerning_rate; did you mean --learning_rate?"},
        {"--do_trian", "did you mean --do_train?"},
        {"--DO_EVAL", "did you mean --do_eval?"},
        {"--epochs 2", "did you mean --num_train_epochs?"},
        {"--batch-size 2", "did you mean --per_device_train_batch_size?"},
        {"--lernin_rat 1", "did you mean --learning_rate?"},
        {"--numTrainEpochs 1", "did you mean --num_train_epochs?"},
        {"--num_epochs 1", "did you mean --num_train_epochs?"},
        {"--max_seq_lenght 1", "did you mean --max_seq_length?"},
        {"--grad_accum_steps 1", "did you mean --gradient_accumulation_steps?"},
        {"--ouput_dri x", "did you mean --output_dir?"},
        {"--guidance_scale 1", "--help lists the flags"},
        {"--vintage 1999", "--help lists the flags"},
        {"--min_seq_length 1", "--help lists the flags"},
        {"--zzzzqqqq", "--help lists the flags"},
        {"--", "unknown flag --;"},
        {"--no_seed", "unknown flag"},
        {"--adam 1", "ambiguous; it could be --adam_beta1, --adam_beta2, --adam_epsilon"},
        {"--seed --do_train", "--seed needs a value"},
        {"--seed 1e3", "--seed must be a whole number, not \"1e3\""},
        {"--seed 99999999999999999999", "at most 18 digits"},
        {"--max_seq_length 0", "must be at least 1, not \"0\""},
        {"--adam_beta1 1", "must be at least 0 and below 1"},
        {"--adam_epsilon 0", "must be above 0"},
        {"--warmup_ratio 1.01", "at most 1"},
        {"--learning_rate nan", "must be a number"},
        {"--learning_rate 1e999", "must be a number"},
        {"--device tup", "must be auto, tpu, cuda or cpu, not \"tup\""},
        {"--device \033[2J", "\\x1B[2J"},
        {"--output_dir=", "--output_dir is empty"},
        {"--lr_scheduler_kwargs {'a':1}", "must be a JSON object"},
        {"--lr_scheduler_kwargs [1]", "must be a JSON object"},
        {"--no_packing false", "--no_packing takes no value"},
        {"--output_dir my folder", "\"folder\" after --output_dir; flags start with --"},
        {"--train_file a -do_train", "\"-do_train\" after --train_file; flags start with --"},
        {"--train_file a \\ --do_train", "final backslash"},
        {"--train_file= b", "one of the names in --train_file is empty"},
        {"--seed 1 \\ --do_train", "final backslash"},
        {"\xe2\x80\x94"
         "do_train",
         "long dash"},
        {"--seed 1 args.json", "must come first"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_contains(refusal(CASES[i][0]), CASES[i][1]);
    }
}

static void secrets_are_never_shown(void **state) {
    (void)state;
    static const char *const MISTAKES[] = {"--tokn=SECRET", "--tokn SECRET",   "--tok SECRET",
                                           "token=SECRET",  "--token= SECRET", "-token SECRET"};
    for (size_t i = 0; i < COUNT_OF(MISTAKES); i++) {
        assert_null(strstr(refusal(MISTAKES[i]), "SECRET"));
    }
    const Outcome *outcome = command_run(NULL, 1, (const char *[]){"--token SECRET"});
    assert_contains(outcome->error.message, "one argument");
    assert_null(strstr(outcome->error.message, "SECRET"));

    outcome = accepted("--token SECRET --hub_token SECRET --use_auth_token SECRET");
    assert_string_equal(outcome->options->token, "SECRET");
    assert_contains(bytes_text(&outcome->notes), "--hub_token has no effect");
    assert_null(strstr(bytes_text(&outcome->notes), "SECRET"));
}

static const Outcome *run_json(const char *content) {
    const char *argv[] = {scratch_write_text("args.json", content), "--seed", "9"};
    return command_run("ner", COUNT_OF(argv), argv);
}

static void json_files_hold_flags(void **state) {
    (void)state;
    const Outcome *outcome = run_json(
        "\xef\xbb\xbf{\"seed\": 1, \"learning_rate\": 2e-5, \"max_steps\": 1e3, \"packing\": false,"
        "\r\n\"bf16\": null, \"adam_beta1\": \"0.8\", \"token\": true, \"report_to\": [\"none\"],"
        "\"lr_scheduler_kwargs\": {\"power\": 2}, \"resume_from_checkpoint\": false}");
    assert_ok(outcome->ok, outcome->error);
    const Options *options = outcome->options;
    assert_int_equal(options->seed, 9);
    assert_near(options->learning_rate, 2e-5, 0);
    assert_int_equal(options->max_steps, 1000);
    assert_false(options->packing);
    assert_false(options_given(options, "bf16"));
    assert_near(options->adam_beta1, 0.8, 0);
    assert_null(options->token);
    assert_string_equal(options->lr_scheduler_kwargs, "{\"power\": 2}");
    assert_int_equal(outcome->notes.size + outcome->warnings.size, 0);
}

static void data_flags_take_several_files(void **state) {
    (void)state;
    setenv("HOME", "/home/ada", 1);
    const Options *options = accepted("--train_file a,b.txt ~/c.json ~ --test_file=d e")->options;
    assert_string_equal(options->train_file, "a,b.txt\n/home/ada/c.json\n/home/ada");
    assert_string_equal(options->test_file, "d\ne");
    const Outcome *outcome =
        run_json("{\"validation_file\": [\"a b\", \"~/c\"], \"test_file\": []}");
    assert_ok(outcome->ok, outcome->error);
    assert_string_equal(outcome->options->validation_file, "a b\n/home/ada/c");
    assert_null(outcome->options->test_file);
}

static void json_mistakes_name_their_line(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"{\"run_name\": \"{\\\"\",\n\"sead\": 1,\n\"fsdp_config\": {\"sead\": 1}}",
         "args.json:2: unknown flag --sead; did you mean --seed?"},
        {"{\n\n\"max_steps\": 2.5}", "args.json:3: --max_steps must be a whole number"},
        {"{\"output_dir\": [\"a\", \"b\"]}", "args.json:1: --output_dir must be one string"},
        {"{\"train_file\": [\"a\", [\"b\"]]}", "must be a string or a list of strings"},
        {"{\"output_dir\": true}", "must be one string"},
        {"{\"output_dir\": \"a\\u0000b\"}", "NUL character"},
        {"{\"token\": [\"SECRET\"]}", "must be one string"},
        {"{\n\"token\": SECRET}", "args.json:2: not valid JSON"},
        {"\xff\xfe{", "UTF-16"},
        {"[]", "expected one object"},
        {"", "not valid JSON"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const Outcome *outcome = run_json(CASES[i][0]);
        assert_false(outcome->ok);
        assert_contains(outcome->error.message, CASES[i][1]);
        assert_null(strstr(outcome->error.message, "SECRET"));
    }
    assert_contains(refusal("no-such-folder/args.json"), "no-such-folder/args.json");
}

/* Under the sanitizers this also looks for overruns; command_run checks each failure's kind. */
static void damaged_commands_fail_with_one_printable_line(void **state) {
    (void)state;
    static const char *const VALUES[] = {"1", "-1", "0.5", "true", "", "{}", "no", "~", "\xff\n"};
    int successes = 0;
    for (uint64_t key = 0; key < 1000; key++) {
        Bytes flag = {0};
        bytes_printf(&flag, "--%s", OPTION_ROWS[random_bits(key, 0) % OPTION_COUNT].name);
        size_t at = random_bits(key, 1) % flag.size;
        if (key % 4 == 1) {
            flag.data[at] = (char)random_bits(key, 2);
        } else if (key % 4 == 2) {
            bytes_truncate(&flag, at);
        } else if (key % 16 == 3) {
            bytes_printf(&flag, "%05000d", 0);
        }
        const char *argv[] = {bytes_text(&flag), VALUES[random_bits(key, 3) % COUNT_OF(VALUES)]};
        const Outcome *outcome = command_run("ner", 2, argv);
        successes += outcome->ok;
        require(outcome->ok || (*outcome->error.message && !strchr(outcome->error.message, '\n')));
        bytes_free(&flag);
    }
    assert_in_range(successes, 100, 900);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unset_fields_are_marked),
        cmocka_unit_test(set_is_exact_and_undoable),
        cmocka_unit_test(spellings_reach_one_field),
        cmocka_unit_test(paths_expand_the_home_folder),
        cmocka_unit_test(mistakes_are_explained),
        cmocka_unit_test(secrets_are_never_shown),
        cmocka_unit_test(json_files_hold_flags),
        cmocka_unit_test(data_flags_take_several_files),
        cmocka_unit_test(json_mistakes_name_their_line),
        cmocka_unit_test(damaged_commands_fail_with_one_printable_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
