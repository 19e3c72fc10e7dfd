/* What can only be judged once all flags are known. Refusals come before any note, so that an
 * error stands alone. */
#include <math.h>

#include "base/strings.h"
#include "options/lists.h"
#include "options/python_flags.h"
#include "options/row.h"
#include "options/task_rules.h"
#include "options/words.h"

static bool check_task(const Options *options, const char *task, Error *error) {
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const OptionRow *row = &OPTION_ROWS[i];
        if (!option_applies(row, task) && !option_is_neutral(options, row)) {
            return FAIL_INPUT(error, "--%s does not apply to %s; %s", row->name, task,
                              row == ROW(max_seq_length)
                                  ? "use --max_source_length and --max_target_length"
                                  : "leave it out");
        }
    }
    return true;
}

static bool check_precision(const Options *options, Error *error) {
    return !(options->fp16 && options->bf16) ||
           FAIL_INPUT(error, "--fp16 contradicts --bf16; leave one out");
}

/* Advises on the first refused flag and names the others, to save the user a run for each. */
static bool check_supported(const Options *options, Error *error) {
    Bytes message = {0};
    int count = 0;
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const OptionRow *row = &OPTION_ROWS[i];
        const char *choice = row->lacking ? option_text(options, row) : NULL;
        bool lacks_choice = choice && words_find(row->lacking, choice, NULL);
        if (!lacks_choice && (row->group != GROUP_REFUSED || option_is_neutral(options, row))) {
            continue;
        }
        const char *joint = count == 0 ? "" : count == 1 ? ". Also not supported: " : ", ";
        bytes_printf(&message, "%s--%s", joint, row->name);
        if (lacks_choice) {
            bytes_printf(&message, " %s", choice);
        } else if (row->type == OPTION_BOOL && string_equal(row->fallback, "true")) {
            bytes_printf(&message, " false");
        }
        if (count++ == 0) {
            bytes_printf(&message, " is not supported: %s", lacks_choice ? row->advice : row->help);
        }
    }
    bool ok = count == 0 || FAIL_INPUT(error, "%s", bytes_text(&message));
    bytes_free(&message);
    return ok;
}

/* Of accelerate's settings, only this one changes what is trained. */
static bool check_accelerator_config(const Options *options, Error *error) {
    if (!options->accelerator_config) {
        return true;
    }
    json_t *config = json_loads(options->accelerator_config, 0, NULL);
    json_t *split = json_object_get(config, "split_batches");
    bool splits = json_is_true(split) ||
                  (json_is_string(split) && words_find("true", json_string_value(split), NULL));
    json_decref(config);
    return !splits ||
           FAIL_INPUT(error, "split_batches in --accelerator_config is not supported: %s",
                      ROW(split_batches)->help);
}

static bool asks_for_tpu(const Options *options) {
    return !option_is_neutral(options, ROW(tpu));
}

static bool complete_device(Options *options, Error *error) {
    bool is_open = string_equal(options->device, "auto");
    if (options->use_cpu && !is_open && !string_equal(options->device, "cpu")) {
        return FAIL_INPUT(error, "--use_cpu (or --no_cuda) contradicts --device %s; leave one out",
                          options->device);
    }
    if (is_open && (options->use_cpu || asks_for_tpu(options))) {
        return option_assign(options, ROW(device), options->use_cpu ? "cpu" : "tpu", error);
    }
    return true;
}

static bool complete_optimizer(Options *options, Error *error) {
    if (options->adafactor && GIVEN(options, optim) && !string_equal(options->optim, "adafactor")) {
        return FAIL_INPUT(error, "--adafactor contradicts --optim %s; leave one out",
                          options->optim);
    }
    return !options->adafactor || option_assign(options, ROW(optim), "adafactor", error);
}

/* As in Transformers, a text's one label is a number. */
static bool complete_regression(Options *options, const char *task, Error *error) {
    return options->num_labels != 1 || GIVEN(options, do_regression) ||
           !option_applies(ROW(do_regression), task) ||
           option_assign(options, ROW(do_regression), "true", error);
}

static bool check_interval(const char *kind, const char *strategy, double steps, Error *error) {
    if (!string_equal(strategy, "steps")) {
        return true;
    }
    if (steps == 0) {
        return FAIL_INPUT(error, "--%s_steps must be above 0, unless --%s_strategy is no or epoch",
                          kind, kind);
    }
    return steps < 1 || steps == floor(steps) ||
           FAIL_INPUT(error, "--%s_steps must be a whole number or a share below 1, not %.10g",
                      kind, steps);
}

static bool complete_intervals(Options *options, Error *error) {
    if (isnan(options->eval_steps) || options->eval_steps == 0) {
        options->eval_steps = options->logging_steps;
    }
    return check_interval("logging", options->logging_strategy, options->logging_steps, error) &&
           check_interval("eval", options->eval_strategy, options->eval_steps, error) &&
           check_interval("save", options->save_strategy, options->save_steps, error);
}

static bool complete_saving(Options *options, Error *error) {
    const char *judging = options->early_stopping_patience > 0           ? "early_stopping_patience"
                          : options->load_best_model_at_end              ? "load_best_model_at_end"
                          : string_equal(options->save_strategy, "best") ? "save_strategy best"
                                                                         : NULL;
    if (judging && string_equal(options->eval_strategy, "no")) {
        return FAIL_INPUT(error, "--%s needs evaluations; add --eval_strategy epoch or steps",
                          judging);
    }
    if (!GIVEN(options, load_best_model_at_end)) {
        options->load_best_model_at_end = options->early_stopping_patience > 0;
    }
    if (string_equal(options->save_strategy, "no") && !GIVEN(options, save_every)) {
        options->save_every = 0;
    }
    if (option_is_neutral(options, ROW(resume_from_checkpoint))) {
        options->resume_from_checkpoint = NULL;
    }
    if (options->max_time == 0) {
        return FAIL_INPUT(error, "--max_time 0 leaves no time; leave it out for no limit");
    }
    return !(options->restart && options->resume_from_checkpoint) ||
           FAIL_INPUT(error, "--restart contradicts --resume_from_checkpoint; leave one out");
}

static bool check_file(bool is_needed, const char *need, const char *file, const char *flag,
                       Error *error) {
    return !is_needed || file || FAIL_INPUT(error, "--%s needs --%s", need, flag);
}

static bool check_validation(const Options *options, bool is_needed, const char *need,
                             Error *error) {
    if (!is_needed || options->validation_file) {
        return true;
    }
    if (options->validation_split_percentage == 0) {
        return FAIL_INPUT(
            error, "--%s needs --validation_file, or a --validation_split_percentage above 0",
            need);
    }
    return options->train_file ||
           FAIL_INPUT(error, "--%s needs --validation_file, or a --train_file to split", need);
}

static bool complete_actions(Options *options, Error *error) {
    bool has_action = options->do_train || options->do_eval || options->do_predict;
    bool has_strategy = !string_equal(options->eval_strategy, "no");
    if (!check_file(options->do_train, "do_train", options->train_file, "train_file", error) ||
        !check_validation(options, options->do_eval, "do_eval", error) ||
        !check_validation(options, has_strategy, "eval_strategy", error) ||
        !check_validation(options, options->eval_on_start, "eval_on_start", error) ||
        !check_file(options->sample_submission, "sample_submission", options->test_file,
                    "test_file", error) ||
        !check_file(options->do_predict, "do_predict", options->test_file, "test_file", error)) {
        return false;
    }
    options->do_eval |= has_action && has_strategy;
    bool may_train = options->do_train || (!has_action && options->train_file);
    if (may_train && options->num_train_epochs == 0 && options->max_steps <= 0) {
        return FAIL_INPUT(error,
                          "--num_train_epochs 0 trains nothing; raise it or set --max_steps");
    }
    return true;
}

/* In Transformers this is the type of the weights, and so of the products unless a flag names one.
 */
static bool apply_dtype(Options *options, Listener listener, Error *error) {
    const OptionRow *row = string_equal(options->torch_dtype, "bfloat16")  ? ROW(bf16)
                           : string_equal(options->torch_dtype, "float16") ? ROW(fp16)
                                                                           : NULL;
    if (!row || options->bf16 || options->fp16) {
        return true;
    }
    event_note(listener,
               "--dtype %s is taken as --%s: weights that train are kept and saved in f32",
               options->torch_dtype, row->name);
    return option_assign(options, row, "true", error);
}

static bool replace_needless_choices(Options *options, Listener listener, Error *error) {
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const OptionRow *row = &OPTION_ROWS[i];
        const char *choice = row->needless ? option_text(options, row) : NULL;
        if (choice && words_find(row->needless, choice, NULL)) {
            event_note(listener, "--%s %s is taken as %s: %s", row->name, choice, row->fallback,
                       row->advice);
            if (!option_assign(options, row, NULL, error)) {
                return false;
            }
        }
    }
    return true;
}

/* One line for each run of rows that share a reason. */
static void report_without_effect(const Options *options, Listener listener) {
    Bytes names = {0};
    int count = 0;
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const OptionRow *row = &OPTION_ROWS[i];
        if (!option_works(row) && !option_is_neutral(options, row)) {
            bytes_printf(&names, "%s--%s", count++ ? ", " : "", row->name);
        }
        if (count && (i + 1 == OPTION_COUNT || !option_same_reason(row, row + 1))) {
            (row->group == GROUP_LACKING ? event_warning : event_note)(
                listener, "%s %s no effect: %s", bytes_text(&names), count > 1 ? "have" : "has",
                row->help);
            bytes_truncate(&names, 0);
            count = 0;
        }
    }
    bytes_free(&names);
}

static void report_overruled(const Options *options, Listener listener) {
    if (asks_for_tpu(options)) {
        event_note(listener, "--tpu: only a TPU attached to this machine can be used, so no "
                             "address is contacted");
    }
    if (options->max_steps > 0 && GIVEN(options, num_train_epochs)) {
        event_note(listener, "--num_train_epochs has no effect: --max_steps sets the run's length");
    }
    if (options->warmup_steps > 0 && options->warmup_ratio > 0) {
        event_note(listener, "--warmup_ratio has no effect: --warmup_steps sets the warm-up");
    }
    if (options->warmup_steps + options->warmup_ratio > 0 &&
        string_equal(options->lr_scheduler_type, "constant")) {
        event_warning(listener, "--lr_scheduler_type constant has no warm-up; for one, use "
                                "constant_with_warmup");
    }
    if (GIVEN(options, save_steps) && !string_equal(options->save_strategy, "steps")) {
        event_note(listener, "--save_steps has no effect without --save_strategy steps");
    }
    if (options->metric_for_best_model && string_equal(options->eval_strategy, "no")) {
        event_note(listener, "--metric_for_best_model has no effect without --eval_strategy");
    }
    if (GIVEN(options, eval_steps) && !string_equal(options->eval_strategy, "steps")) {
        event_note(listener, "--eval_steps has no effect without --eval_strategy steps");
    }
}

bool options_check_support(const Options *options, const char *task, Error *error) {
    return check_task(options, task, error) && check_supported(options, error) &&
           check_accelerator_config(options, error);
}

bool options_check(Options *options, const char *task, Listener listener, Error *error) {
    if (!options_check_support(options, task, error) || !check_precision(options, error) ||
        !complete_regression(options, task, error) || !complete_device(options, error) ||
        !complete_optimizer(options, error) || !complete_intervals(options, error) ||
        !complete_saving(options, error) || !lists_check_labels(options, error) ||
        !task_rules_check(options, task, error) || !python_flags_check(options, task, error) ||
        !complete_actions(options, error)) {
        return false;
    }
    report_overruled(options, listener);
    task_rules_report(options, task, listener);
    lists_report_integrations(options, listener);
    python_flags_report(options, listener);
    report_without_effect(options, listener);
    return apply_dtype(options, listener, error) &&
           replace_needless_choices(options, listener, error);
}
