/* The flags whose work is done by Python's packages. */
#include "options/python_flags.h"

#include "options/lists.h"
#include "options/task_rules.h"
#include "options/words.h"

#include "options/row.h"

#define FROM_PIP "the packtrain command that pip installs"

/* Beside the user's own files, the name of a GLUE task only chooses the scores. */
static bool loads_glue(const Options *options, const char *task) {
    bool only_predicts = options->test_file && !options->do_train && !options->do_eval;
    return options->task_name && task && words_find(ROW(task_name)->glue_in, task, NULL) &&
           !options->dataset_name && !options->train_file && !options->validation_file &&
           !only_predicts;
}

bool options_need_python(const Options *options, const char *task) {
    return options->dataset_name || loads_glue(options, task) || options->push_to_hub ||
           lists_reports_to(options, "wandb");
}

json_t *options_for_python(Options *options, const char *task, Error *error) {
    if (!task_rules_complete_name(options, task, error)) {
        return NULL;
    }
    const char *hub_token = option_is_neutral(options, ROW(hub_token)) ? NULL : options->hub_token;
    json_t *described = json_pack(
        "{s:o, s:s?, s:s?, s:s?, s:o?, s:o, s:s?}", "flags", options_record_given(options), "token",
        options->token, "hub_token", hub_token, "glue_task",
        loads_glue(options, task) ? options->task_name : NULL, "label_list",
        options_labels(options), "options", options_catalogue(task), "script", options->script);
    return described || FAIL_INPUT(error, "the hub token is not UTF-8") ? described : NULL;
}

bool python_flags_check(const Options *options, const char *task, Error *error) {
    static const OptionRow *const PARTS[] = {ROW(dataset_config_name), ROW(train_split_name),
                                             ROW(validation_split_name), ROW(test_split_name),
                                             ROW(remove_splits)};
    if (options->dataset_name || loads_glue(options, task)) {
        return FAIL_INPUT(error,
                          "--%s loads its data only in " FROM_PIP
                          ", after `pip install datasets`; use that, or give files as "
                          "--train_file and --validation_file",
                          options->dataset_name ? "dataset_name" : "task_name");
    }
    for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
        if (!option_is_neutral(options, PARTS[i])) {
            return FAIL_INPUT(error,
                              "--%s needs --dataset_name; without one, give each split as "
                              "--train_file, --validation_file or --test_file",
                              PARTS[i]->name);
        }
    }
    return !options->push_to_hub ||
           FAIL_INPUT(error, "--push_to_hub uploads only in " FROM_PIP
                             ", after `pip install huggingface_hub`; use that, or leave it out");
}

void python_flags_report(const Options *options, Listener listener) {
    static const OptionRow *const UPLOAD[] = {ROW(hub_model_id), ROW(push_to_hub_organization),
                                              ROW(hub_token),    ROW(hub_private_repo),
                                              ROW(hub_revision), ROW(hub_strategy)};
    for (size_t i = 0; i < COUNT_OF(UPLOAD); i++) {
        if (!option_is_neutral(options, UPLOAD[i])) {
            event_note(listener, "--%s has no effect without --push_to_hub", UPLOAD[i]->name);
        }
    }
    if (options->streaming) {
        event_note(listener, "--streaming has no effect without --dataset_name: the tokens of a "
                             "text are mapped from disk, so a corpus need not fit in memory");
    }
    if (lists_reports_to(options, "wandb")) {
        event_warning(listener, "--report_to wandb has no effect here: it needs " FROM_PIP
                                ", and `pip install wandb`");
    }
}
