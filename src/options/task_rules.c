#include "options/task_rules.h"

#include <string.h>

#include "base/strings.h"
#include "options/row.h"
#include "options/words.h"

static const char GLUE_TASKS[] = "cola sst2=sst-2 mrpc stsb=sts-b qqp mnli qnli rte wnli";

static const struct {
    const OptionRow *first;
    const OptionRow *second;
    const char *advice;
} CLASHES[] = {
    {ROW(label_column_name), ROW(label_column_names), "leave one out"},
    {ROW(text_template), ROW(text_column_name), "leave one out"},
    {ROW(text_template), ROW(text_column_names), "leave one out"},
    {ROW(max_new_tokens), ROW(generation_max_length), "leave one out"},
    {ROW(min_new_tokens), ROW(generation_min_length), "leave one out"},
    {ROW(fold_column), ROW(group_column), "leave one out"},
    {ROW(multi_label), ROW(do_regression), "a regression has no classes"},
    {ROW(multi_label), ROW(soft_labels), "soft labels add up to 1, for one class a row"},
    {ROW(soft_labels), ROW(do_regression), "a regression has no classes"},
    {ROW(class_weights), ROW(do_regression), "a regression has no classes"},
};

static bool is_among(const char *task, const char *tasks) {
    return task && words_find(tasks, task, NULL);
}

static bool check_clashes(const Options *options, Error *error) {
    for (size_t i = 0; i < COUNT_OF(CLASHES); i++) {
        if (!option_is_neutral(options, CLASHES[i].first) &&
            !option_is_neutral(options, CLASHES[i].second)) {
            return FAIL_INPUT(error, "--%s cannot go with --%s: %s", CLASHES[i].first->name,
                              CLASHES[i].second->name, CLASHES[i].advice);
        }
    }
    return true;
}

static bool check_groups(const Options *options, Error *error) {
    return !options->group_column || options->num_folds > 0 ||
           FAIL_INPUT(error, "--group_column needs --num_folds");
}

static bool names_configuration(const Options *options) {
    return options->model_name_or_path || options->config_name;
}

static bool check_from_scratch(const Options *options, Error *error) {
    return !options->model_type || names_configuration(options) || options->tokenizer_name ||
           FAIL_INPUT(error, "--model_type needs --tokenizer_name, as no tokenizer is trained");
}

static bool check_replacements(const Options *options, Error *error) {
    return options->mask_replace_prob + options->random_replace_prob <= 1 + 1e-12 ||
           FAIL_INPUT(error,
                      "--mask_replace_prob %.10g and --random_replace_prob %.10g add up to more "
                      "than 1; lower one",
                      options->mask_replace_prob, options->random_replace_prob);
}

static bool complete_glue_task(Options *options, Error *error) {
    Word name;
    if (!words_find(GLUE_TASKS, options->task_name, &name)) {
        return FAIL_INPUT(error,
                          "--task_name must be cola, sst2, mrpc, stsb, qqp, mnli, qnli, rte or "
                          "wnli, not \"%.200s\"; your own data needs none",
                          options->task_name);
    }
    const char *canonical = arena_copy(&options->strings, name.text, (size_t)name.size);
    if (!canonical) {
        return FAIL_MEMORY(error);
    }
    options->task_name = canonical;
    return true;
}

bool task_rules_complete_name(Options *options, const char *task, Error *error) {
    return !is_among(task, ROW(task_name)->glue_in) || !options->task_name ||
           complete_glue_task(options, error);
}

bool task_rules_check(Options *options, const char *task, Error *error) {
    if (is_among(task, ROW(task_name)->own_name_in) && !options->task_name) {
        options->task_name = task; /* as checkpoints record it */
    }
    if (!task_rules_complete_name(options, task, error)) {
        return false;
    }
    if (options->text_column_name && options->text_column_names &&
        !string_equal(options->text_column_name, options->text_column_names)) {
        return FAIL_INPUT(error,
                          "--text_column_name cannot go with --text_column_names: leave one out");
    }
    return check_clashes(options, error) && check_groups(options, error) &&
           check_from_scratch(options, error) && check_replacements(options, error);
}

void task_rules_report(Options *options, const char *task, Listener listener) {
    const char *columns = options->text_column_names;
    bool joins = (columns && strchr(columns, ',')) || options->test_text_column_names;
    const char *caching = ROW(overwrite_cache)->matters_in;
    const struct {
        const OptionRow *row;
        bool is_overruled;
        const char *reason;
    } CASES[] = {
        {ROW(model_type), names_configuration(options), ": the configuration tells the family"},
        {ROW(validation_split_percentage), options->validation_file, " beside --validation_file"},
        {ROW(overwrite_cache), task && !is_among(task, caching), ": this task caches no tokens"},
        {ROW(text_column_delimiter), !joins, " without several --text_column_names"},
        {ROW(test_text_column_names), !options->test_file, " without --test_file"},
        {ROW(shuffle_seed), !options->shuffle_train_dataset, " without --shuffle_train_dataset"},
        {ROW(train_target_file), !options->train_file, " without --train_file"},
        {ROW(validation_target_file), !options->validation_file, " without --validation_file"},
        {ROW(test_target_file), !options->test_file, " without --test_file"},
        {ROW(generation_num_beams),
         options->num_beams > 0 && options->num_beams != options->generation_num_beams,
         " beside --num_beams"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        if (CASES[i].is_overruled && !option_is_neutral(options, CASES[i].row)) {
            event_note(listener, "--%s has no effect%s", CASES[i].row->name, CASES[i].reason);
        }
    }
    if (names_configuration(options)) {
        options->model_type = NULL;
    }
}
