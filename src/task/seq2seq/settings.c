/* What a saved model remembers of its run, so that it predicts without that run's flags. */
#include "base/sizes.h"
#include "base/strings.h"
#include "model/config.h"
#include "task/seq2seq/seq2seq.h"

enum { LONGEST_DEFAULT = 1024 }; /* of a target, as of a source */

static const char *recall_name(Seq2Seq *seq2seq, ConfigReader *stored, const char *key) {
    const char *name = config_name(stored, key, NULL);
    const char *copy = name ? arena_printf(&seq2seq->task.strings, "%s", name) : NULL;
    stored->ok = stored->ok && (copy || !name || FAIL_MEMORY(stored->error));
    return copy;
}

static void recall_prefix(Seq2Seq *seq2seq, ConfigReader *stored) {
    const TaskSetup *setup = &seq2seq->task.setup;
    const char *given = setup->options->source_prefix;
    const char *saved = given ? NULL : recall_name(seq2seq, stored, "source_prefix");
    seq2seq->prefix = given ? given : saved ? saved : "";
    const char *model = setup->options->model_name_or_path;
    if (saved && *saved) {
        event_note(setup->listener, "Using the model's own --source_prefix \"%s\"", saved);
    } else if (!given && !saved && model && !path_is_folder(model) &&
               model_expects_prefix(setup->model, model)) {
        event_warning(setup->listener,
                      "%s was trained with a prefix that names the task, and has been given none; "
                      "add one such as --source_prefix 'summarize: ' or 'translate English to "
                      "German: '",
                      model);
    }
}

static void recall_languages(Seq2Seq *seq2seq, ConfigReader *stored) {
    const Options *options = seq2seq->task.setup.options;
    seq2seq->languages = (PairNames){options->source_lang, options->target_lang};
    if (!options->source_lang && !options->target_lang) {
        seq2seq->languages = (PairNames){recall_name(seq2seq, stored, "source_lang"),
                                         recall_name(seq2seq, stored, "target_lang")};
    }
}

/* No more than the model has positions. There is a warning if that overrules the `flag`, which may
 * be NULL. */
static size_t within_positions(const TaskSetup *setup, size_t length, const char *flag) {
    size_t positions = setup->model ? model_max_length(setup->model) : 0;
    if (positions == 0 || length <= positions) {
        return length;
    }
    if (flag && options_given(setup->options, flag)) {
        event_warning(setup->listener, "--%s %zu is more than the model has positions; using %zu",
                      flag, length, positions);
    }
    return positions;
}

static void recall_lengths(Seq2Seq *seq2seq, ConfigReader *stored) {
    TaskSetup *setup = &seq2seq->task.setup;
    const Options *options = setup->options;
    if (!options_given(options, "max_source_length")) {
        setup->max_length = (size_t)config_count(stored, "max_source_length",
                                                 options->max_source_length, 2, LONGEST_TEXT);
    }
    int64_t later = options->val_max_target_length;
    if (later < 0 && options_given(options, "max_target_length")) {
        later = options->max_target_length;
    }
    seq2seq->recalls_lengths = later < 0 && stored->json;
    if (later < 0) {
        later = config_count(stored, "val_max_target_length", options->max_target_length, 2,
                             LONGEST_TEXT);
    }
    setup->max_length = within_positions(setup, setup->max_length, "max_source_length");
    seq2seq->target_lengths[SPLIT_TRAIN] =
        within_positions(setup, (size_t)options->max_target_length, "max_target_length");
    seq2seq->target_lengths[SPLIT_EVAL] = seq2seq->target_lengths[SPLIT_PREDICT] =
        within_positions(setup, (size_t)later, "val_max_target_length");
}

bool seq2seq_recall_settings(Seq2Seq *seq2seq, Error *error) {
    const TaskSetup *setup = &seq2seq->task.setup;
    const Options *options = setup->options;
    const char *key = seq2seq->task.kind->settings_key;
    ConfigReader stored = {setup->model ? json_object_get(setup->model->json, key) : NULL, error,
                           true};
    recall_prefix(seq2seq, &stored);
    if (setup->wanted[SPLIT_TRAIN]) { /* new data has its own columns and lengths */
        stored.json = NULL;
    }
    recall_languages(seq2seq, &stored);
    recall_lengths(seq2seq, &stored);
    if (!stored.ok) {
        error_prefix(error, "%s/config.json: in %s, ",
                     options->config_name ? options->config_name : options->model_name_or_path,
                     key);
    }
    return stored.ok;
}

bool seq2seq_fit_lengths(Seq2Seq *seq2seq, Error *error) {
    const Task *task = &seq2seq->task;
    const Options *options = task->setup.options;
    size_t length = seq2seq->target_lengths[SPLIT_TRAIN];
    if (options->script || options_given(options, "max_target_length") ||
        seq2seq->recalls_lengths) {
        return true;
    }
    bool ok = true;
    if (task->setup.resumed) {
        ConfigReader resumed = {task_saved_settings(task), error, true};
        length =
            (size_t)config_count(&resumed, "max_target_length", (int64_t)length, 2, LONGEST_TEXT);
        ok = resumed.ok;
    }
    Framed framed = {0};
    for (const Rows *rows = task->rows; !task->setup.resumed && rows < task->rows + SPLIT_PREDICT;
         rows++) {
        for (size_t i = 0; ok && i < rows_count(rows); i++) {
            const Row *row = rows_at(rows, i);
            bool may_be_longer =
                row->tokens ||
                json_string_length(json_array_get(row->cells[SEQ2SEQ_TARGETS], 0)) + 3 > length;
            ok = !may_be_longer ||
                 seq2seq_frame_target(task, row, 0, LONGEST_DEFAULT, &framed, error) ||
                 row_fail(row, error);
            /* An output has the start token too. */
            length = larger(length, smaller(framed_example(&framed).length + 1, LONGEST_DEFAULT));
        }
    }
    bytes_free(&framed.tokens);
    for (Split split = 0; split < (options->val_max_target_length > 0 ? SPLIT_EVAL : SPLIT_COUNT);
         split++) {
        seq2seq->target_lengths[split] = within_positions(&task->setup, length, NULL);
    }
    return ok;
}

bool seq2seq_store_settings(Seq2Seq *seq2seq, Error *error) {
    json_t *stored = json_pack(
        "{s:s, s:s*, s:s*, s:I, s:I, s:I}", "source_prefix", seq2seq->prefix, "source_lang",
        seq2seq->languages.source, "target_lang", seq2seq->languages.target, "max_source_length",
        (json_int_t)seq2seq->task.setup.max_length, "max_target_length",
        (json_int_t)seq2seq->target_lengths[SPLIT_TRAIN], "val_max_target_length",
        (json_int_t)seq2seq->target_lengths[SPLIT_EVAL]);
    return json_object_update_new(seq2seq->task.settings, stored) == 0 || FAIL_MEMORY(error);
}
