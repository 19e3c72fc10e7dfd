/* The flags of mlm, classify and seq2seq. */
#include <math.h>

#include "options/commands.h"
#include "options/names.h"
#include "options/words.h"

#define SHARED_FLAGS                                                                               \
    "model_name_or_path config_name tokenizer_name train_file validation_file test_file "          \
    "dataset_name dataset_config_name max_train_samples max_eval_samples max_predict_samples "     \
    "cache_dir overwrite_cache preprocessing_num_workers use_fast_tokenizer model_revision token " \
    "use_auth_token trust_remote_code pad_to_max_length "

static void the_scripts_flags_are_known(void **state) {
    (void)state;
    static const char *const FLAGS[][2] = {
        {"mlm", SHARED_FLAGS
         "validation_split_percentage line_by_line mlm_probability model_type "
         "max_seq_length config_overrides streaming low_cpu_mem_usage torch_dtype tpu_name "
         "tpu_zone gcp_project poly_power xla"},
        {"clm", SHARED_FLAGS "validation_split_percentage block_size keep_linebreaks model_type "
                             "config_overrides streaming low_cpu_mem_usage dtype"},
        {"classify", SHARED_FLAGS "ignore_mismatched_sizes task_name text_column_names "
                                  "text_column_delimiter label_column_name do_regression "
                                  "metric_name shuffle_train_dataset shuffle_seed remove_columns "
                                  "remove_splits train_split_name validation_split_name "
                                  "test_split_name max_seq_length"},
        {"qa", SHARED_FLAGS "max_seq_length doc_stride version_2_with_negative "
                            "null_score_diff_threshold n_best_size max_answer_length"},
        {"seq2seq", SHARED_FLAGS
         "text_column summary_column source_lang target_lang source_prefix "
         "max_source_length max_target_length val_max_target_length "
         "ignore_pad_token_for_loss predict_with_generate num_beams generation_num_beams "
         "generation_max_length generation_config sortish_sampler lang forced_bos_token "
         "resize_position_embeddings label_smoothing_factor"},
    };
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++) {
        const char *rest = FLAGS[i][1];
        for (Word name; words_next(&rest, &name);) {
            Flag flag;
            Error error;
            assert_ok(names_find_flag(name, &flag, &error), error);
            require(option_applies(flag.row, FLAGS[i][0]));
        }
    }
}

static void published_mlm_commands_pass(void **state) {
    (void)state;
    const Outcome *outcome = accepted_by(
        "mlm", "--model_name_or_path bert-base-cased --validation_split_percentage 20 "
               "--line_by_line --do_train --do_eval --tpu_num_cores 8 --learning_rate 2e-5 "
               "--per_device_train_batch_size 64 --per_device_eval_batch_size 128 "
               "--num_train_epochs 4 --output_dir output --train_file text.txt "
               "--overwrite_output_dir");
    assert_int_equal(outcome->notes.size + outcome->warnings.size, 0);
    assert_near(outcome->options->validation_split_percentage, 20, 0);
    assert_true(outcome->options->line_by_line);
    outcome = accepted_by("mlm", "--validation_split_percentage 20 --line_by_line --train_file "
                                 "text.csv --tpu ADDRESS");
    assert_string_equal(outcome->options->device, "tpu");
    assert_string_equal(outcome->options->train_file, "text.csv");
}

static void fields_are_completed(void **state) {
    (void)state;
    assert_string_equal(accepted("")->options->task_name, "ner");
    const Options *options =
        accepted_by("classify", "--text_column_name a --train_file t --do_train --eval_on_start "
                                "--eval_strategy epoch")
            ->options;
    assert_null(options->task_name);
    assert_string_equal(options->text_column_name, "a");
    assert_string_equal(options->text_column_delimiter, " ");
    assert_true(options->do_eval);
    assert_true(isnan(options->validation_split_percentage));
    assert_false(options_given(options, "do_regression"));
    options = accepted_by("classify", "--task_name SST-2 --validation_file v")->options;
    assert_string_equal(options->task_name, "sst2");
    options = accepted_by("mlm", "--model_type bert --tokenizer_name t --config_overrides a=1,b=2 "
                                 "--whole_word_masking --mask_replace_prob 0.9")
                  ->options;
    assert_string_equal(options->model_type, "bert");
    assert_true(options->whole_word_mask);
    assert_null(accepted_by("mlm", "--model_type bert --config_name c")->options->model_type);
}

static void a_delimiter_is_kept_as_given(void **state) {
    (void)state;
    static const char *const DELIMITERS[] = {" ", "\n", "\t ", "", " | "};
    for (size_t i = 0; i < COUNT_OF(DELIMITERS); i++) {
        const char *argv[] = {"--text_column_names", "a", "b", "--text_column_delimiter",
                              DELIMITERS[i]};
        const Outcome *outcome = command_run("classify", COUNT_OF(argv), argv);
        assert_ok(outcome->ok, outcome->error);
        assert_string_equal(outcome->options->text_column_names, "a,b");
        assert_string_equal(outcome->options->text_column_delimiter, DELIMITERS[i]);
        assert_int_equal(outcome->notes.size, 0);
    }
}

static void overruled_flags_get_a_note(void **state) {
    (void)state;
    static const char *const CASES[][3] = {
        {"mlm", "--model_type bert --model_name_or_path m", "--model_type has no effect"},
        {"mlm", "--validation_split_percentage 5 --validation_file v", "beside --validation_file"},
        {"mlm", "--streaming", "need not fit in memory"},
        {"ner", "--overwrite_cache", "this task caches no tokens"},
        {"classify", "--text_column_delimiter | --text_column_names a", "without several"},
        {"classify", "--test_text_column_names a", "without --test_file"},
        {"classify", "--shuffle_seed 1", "without --shuffle_train_dataset"},
        {"seq2seq", "--test_target_file t", "without --test_file"},
        {"seq2seq", "--num_beams 2 --generation_num_beams 4", "no effect beside --num_beams"},
        {"seq2seq", "--forced_bos_token de", "is for mBART"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_contains(bytes_text(&accepted_by(CASES[i][0], CASES[i][1])->notes), CASES[i][2]);
    }
    assert_int_equal(accepted_by("mlm", "--overwrite_cache")->notes.size, 0);
}

static void contradictions_are_refused(void **state) {
    (void)state;
    static const char *const CASES[][3] = {
        {"mlm", "--model_type bert", "needs --tokenizer_name"},
        {"mlm", "--mask_replace_prob 1", "--random_replace_prob 0.1 add up to more than 1"},
        {"mlm", "--mlm_probability 0", "above 0 and at most 1"},
        {"mlm", "--validation_split_percentage 100", "below 100"},
        {"mlm", "--do_eval", "or a --train_file to split"},
        {"mlm", "--do_eval --train_file t --validation_split_percentage 0", "percentage above 0"},
        {"mlm", "--soft_labels", "does not apply to mlm"},
        {"ner", "--label_delimiter ,", "does not apply to ner"},
        {"ner", "--text_template {a} --text_column_name a", "leave one out"},
        {"classify", "--multi_label --soft_labels", "add up to 1"},
        {"classify", "--line_by_line", "does not apply to classify"},
        {"classify", "--task_name MRPC --do_train", "pip install datasets"},
        {"classify", "--task_name imdb --train_file t", "must be cola, sst2"},
        {"classify", "--text_column_name a --text_column_names b", "leave one out"},
        {"classify", "--label_column_name a --label_column_names b c", "leave one out"},
        {"classify", "--do_regression --soft_labels", "no classes"},
        {"classify", "--do_regression --class_weights balanced", "no classes"},
        {"classify", "--metric_name bleu", "qwk or map_at_k"},
        {"classify", "--sample_submission s.csv", "needs --test_file"},
        {"classify", "--validation_split_name test", "give each split"},
        {"classify", "--num_beams 4", "does not apply to classify"},
        {"seq2seq", "--max_seq_length 64", "--max_source_length and --max_target_length"},
        {"seq2seq", "--fp16_full_eval", "use --bf16"},
        {"seq2seq", "--no_ignore_pad_token_for_loss", "no padding to learn from"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_contains(refusal_by(CASES[i][0], CASES[i][1]), CASES[i][2]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_scripts_flags_are_known),
        cmocka_unit_test(published_mlm_commands_pass),
        cmocka_unit_test(fields_are_completed),
        cmocka_unit_test(a_delimiter_is_kept_as_given),
        cmocka_unit_test(overruled_flags_get_a_note),
        cmocka_unit_test(contradictions_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
