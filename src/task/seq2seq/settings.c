/* What a saved model remembers of its run, so that it predicts without that run's flags. */
#include "base/strings.h"
#include "model/config_reader.h"
#include "task/seq2seq/seq2seq.h"

static const char STORED[] = "packtrain_seq2seq";

static const char *recall_name(Seq2Seq *seq2seq, ConfigReader *stored, const char *key) {
    const char *name = config_name(stored, key, NULL);
    const char *copy = name ? arena_printf(&seq2seq->strings, "%s", name) : NULL;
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
               (string_starts_with(model, "t5-") || string_starts_with(model, "google-t5/"))) {
        event_warning(setup->listener,
                      "%s was trained with a prefix that names the task, and has been given none; "
                      "add one such as --source_prefix 'summarize: ' or 'translate English to "
                      "German: '",
                      model);
    }
}

static void recall_columns(Seq2Seq *seq2seq, ConfigReader *stored) {
    const Options *options = seq2seq->task.setup.options;
    seq2seq->languages = (PairNames){options->source_lang, options->target_lang};
    if (!options->source_lang && !options->target_lang) {
        seq2seq->languages = (PairNames){recall_name(seq2seq, stored, "source_lang"),
                                         recall_name(seq2seq, stored, "target_lang")};
        seq2seq->known_columns = (PairNames){recall_name(seq2seq, stored, "source_column"),
                                             recall_name(seq2seq, stored, "target_column")};
    }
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
    seq2seq->target_lengths[SPLIT_TRAIN] = (size_t)options->max_target_length;
    seq2seq->target_lengths[SPLIT_EVAL] = (size_t)later;
    seq2seq->target_lengths[SPLIT_PREDICT] = (size_t)later;
}

bool seq2seq_recall_settings(Seq2Seq *seq2seq, Error *error) {
    const TaskSetup *setup = &seq2seq->task.setup;
    const Options *options = setup->options;
    ConfigReader stored = {setup->model ? json_object_get(setup->model->json, STORED) : NULL, error,
                           true};
    recall_prefix(seq2seq, &stored);
    if (setup->wanted[SPLIT_TRAIN]) { /* new data has its own columns and lengths */
        stored.json = NULL;
    }
    recall_columns(seq2seq, &stored);
    recall_lengths(seq2seq, &stored);
    if (!stored.ok) {
        error_prefix(error, "%s/config.json: in %s, ",
                     options->config_name ? options->config_name : options->model_name_or_path,
                     STORED);
    }
    return stored.ok;
}

bool seq2seq_store_settings(const Seq2Seq *seq2seq, Error *error) {
    const TaskSetup *setup = &seq2seq->task.setup;
    json_t *stored = json_pack(
        "{s:s, s:s*, s:s*, s:s*, s:s*, s:I, s:I}", "source_prefix", seq2seq->prefix, "source_lang",
        seq2seq->languages.source, "target_lang", seq2seq->languages.target, "source_column",
        seq2seq->known_columns.source, "target_column", seq2seq->known_columns.target,
        "max_source_length", (json_int_t)setup->max_length, "val_max_target_length",
        (json_int_t)seq2seq->target_lengths[SPLIT_EVAL]);
    return json_object_set_new(setup->model->json, STORED, stored) == 0 || FAIL_MEMORY(error);
}
