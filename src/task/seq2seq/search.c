/* The search's settings: from the flags and generation_config.json, and back into that file. */
#include <math.h>
#include <strings.h>

#include "base/strings.h"
#include "search/generation_config.h"
#include "task/seq2seq/seq2seq.h"

static bool fetch_named(const TaskSetup *setup, Path *path, Error *error) {
    const Options *options = setup->options;
    const char *name = options->generation_config;
    if (path_is_file(name) || string_ends_with(name, ".json")) {
        return path_format(path, error, "%s", name);
    }
    const char *token =
        options->token && strcasecmp(options->token, "true") != 0 ? options->token : NULL;
    Repo *repo =
        repo_open((RepoRequest){name, NULL, options->cache_dir, token, setup->listener}, error);
    bool ok = repo && repo_fetch(repo, GENERATION_CONFIG, path, NULL, error);
    repo_close(repo);
    if (!ok) {
        error_prefix(error, "--generation_config: ");
    }
    return ok;
}

/* Leaves `generation_config` NULL when there is no such file. `path` names what is read. */
static bool read_file(Seq2Seq *seq2seq, Path *path, Error *error) {
    const TaskSetup *setup = &seq2seq->task.setup;
    const Options *options = setup->options;
    bool found = options->generation_config != NULL;
    if (found ? !fetch_named(setup, path, error)
              : setup->repo && !repo_fetch(setup->repo, GENERATION_CONFIG, path, &found, error)) {
        return false;
    }
    if (!found) {
        return path_format(path, error, "%s/config.json",
                           options->config_name ? options->config_name
                                                : options->model_name_or_path);
    }
    seq2seq->generation_config = json_read_object(path->text, error);
    return seq2seq->generation_config != NULL;
}

static SearchSettings read_search(const Seq2Seq *seq2seq, ConfigReader *file) {
    const TaskSetup *setup = &seq2seq->task.setup;
    const Options *options = setup->options;
    /* A published model's max_length is mostly Transformers' default of 20, which cuts texts. */
    bool has_flag =
        options->val_max_target_length > 0 || options_given(options, "max_target_length");
    SearchFlags flags = {options->num_beams > 0 ? options->num_beams
                                                : options->generation_num_beams,
                         options->generation_max_length,
                         options->generation_min_length,
                         options->no_repeat_ngram_size,
                         options->length_penalty,
                         options->generation_early_stopping,
                         (int64_t)seq2seq->target_lengths[SPLIT_EVAL],
                         !has_flag && (options->generation_config || seq2seq->recalls_lengths)};
    const json_t *passed_over = config_value(file, "max_length");
    if (has_flag && options->generation_config && flags.max_length < 0 && passed_over &&
        !config_value(file, "max_new_tokens") &&
        json_integer_value(passed_over) != flags.usual_length) {
        event_note(setup->listener,
                   "max_length in --generation_config has no effect: the limit is the targets' "
                   "length of %lld, unless --generation_max_length sets another",
                   (long long)flags.usual_length);
    }
    return generation_config_read(file, flags, &setup->model->config);
}

static void describe(const Task *task) {
    const Options *options = task->setup.options;
    SearchSettings search = task->search;
    Bytes text = {0};
    search.beams == 1
        ? bytes_printf(&text, "greedy")
        : bytes_printf(&text, "%zu beams, length penalty %g", search.beams, search.length_penalty);
    if (search.no_repeat_size > 0) {
        bytes_printf(&text, ", no %zu-gram twice", search.no_repeat_size);
    }
    event_note(task->setup.listener, "Search: %s, %zu to %zu tokens", bytes_text(&text),
               search.min_length, search.max_length);
    bytes_free(&text);
    if (search.min_length >= search.max_length) {
        event_warning(task->setup.listener, "no output can end before the length limit; lower "
                                            "--generation_min_length or raise "
                                            "--generation_max_length");
    }
    if (search.beams == 1 &&
        (!isnan(options->length_penalty) || options->generation_early_stopping)) {
        event_note(task->setup.listener, "--length_penalty and --generation_early_stopping have no "
                                         "effect without --num_beams above 1");
    }
}

bool seq2seq_choose_search(Seq2Seq *seq2seq, Error *error) {
    Task *task = &seq2seq->task;
    const TaskSetup *setup = &task->setup;
    const Options *options = setup->options;
    Path path;
    if (!read_file(seq2seq, &path, error)) {
        return false;
    }
    /* Older models have these keys in config.json. */
    ConfigReader file = {
        seq2seq->generation_config ? seq2seq->generation_config : setup->model->json, error, true};
    task->search = read_search(seq2seq, &file);
    if (!file.ok) {
        error_prefix(error, "%s: ", path.text);
        return false;
    }
    bool scores = setup->wanted[SPLIT_EVAL] && !options->prediction_loss_only;
    task->generates[SPLIT_EVAL] = scores && options->predict_with_generate;
    task->generates[SPLIT_PREDICT] = setup->wanted[SPLIT_PREDICT];
    if (scores && !options->predict_with_generate) {
        event_note(setup->listener,
                   "Evaluation gives the loss alone; --predict_with_generate adds BLEU and ROUGE");
    }
    if (task->generates[SPLIT_EVAL] || task->generates[SPLIT_PREDICT]) {
        describe(task);
        generation_config_warn(&file, path.text, setup->listener);
    }
    return true;
}

bool seq2seq_save_search(const Task *task, const char *folder, Error *error) {
    return generation_config_write(((const Seq2Seq *)task)->generation_config, task->search,
                                   task->setup.model->config.pad_token, folder, error);
}
