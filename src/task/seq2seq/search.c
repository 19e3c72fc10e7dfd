/* The search's settings: from the flags and generation_config.json, and back into that file. */
#include <math.h>
#include <strings.h>

#include "base/json.h"
#include "base/strings.h"
#include "model/config.h"
#include "task/seq2seq/seq2seq.h"

static const char FILE_NAME[] = "generation_config.json";

/* Keys that change what Transformers generates, with the number at which they do not. */
static const struct {
    const char *key;
    double neutral;
} LACKING[] = {
    {"do_sample", 0},
    {"repetition_penalty", 1},
    {"encoder_repetition_penalty", 1},
    {"encoder_no_repeat_ngram_size", 0},
    {"bad_words_ids", NAN},
    {"force_words_ids", NAN},
    {"constraints", NAN},
    {"forced_bos_token_id", NAN},
    {"forced_eos_token_id", NAN},
    {"forced_decoder_ids", NAN},
    {"suppress_tokens", NAN},
    {"begin_suppress_tokens", NAN},
    {"sequence_bias", NAN},
    {"exponential_decay_length_penalty", NAN},
    {"renormalize_logits", 0},
    {"num_beam_groups", 1},
    {"num_return_sequences", 1},
    {"penalty_alpha", 0},
    {"guidance_scale", 1},
    {"dola_layers", NAN},
    {"watermarking_config", NAN},
    {"stop_strings", NAN},
    {"max_time", NAN},
};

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
    bool ok = repo && repo_fetch(repo, FILE_NAME, path, NULL, error);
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
              : setup->repo && !repo_fetch(setup->repo, FILE_NAME, path, &found, error)) {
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

static size_t flag_or_key(int64_t flag, ConfigReader *file, const char *key, int64_t otherwise,
                          int64_t least, int64_t most) {
    return (size_t)(flag >= 0 ? flag : config_count(file, key, otherwise, least, most));
}

/* The keys for new tokens do not count the start token, and win over those that do. */
static int64_t flag_or_new_tokens(int64_t flag, ConfigReader *file, const char *key,
                                  int64_t least) {
    return flag >= 0 || !config_value(file, key)
               ? flag
               : 1 + config_count(file, key, least, least, LONGEST_TEXT - 1);
}

static size_t read_max_length(const Seq2Seq *seq2seq, ConfigReader *file) {
    const TaskSetup *setup = &seq2seq->task.setup;
    const Options *options = setup->options;
    int64_t asked = flag_or_new_tokens(options->generation_max_length, file, "max_new_tokens", 1);
    int64_t usual = (int64_t)seq2seq->target_lengths[SPLIT_EVAL];
    /* A published model's max_length is mostly Transformers' default of 20, which cuts texts. */
    bool has_flag =
        options->val_max_target_length > 0 || options_given(options, "max_target_length");
    if (!has_flag && (options->generation_config || seq2seq->recalls_lengths)) {
        return flag_or_key(asked, file, "max_length", usual, 2, LONGEST_TEXT);
    }
    const json_t *passed_over = config_value(file, "max_length");
    if (asked < 0 && options->generation_config && passed_over &&
        json_integer_value(passed_over) != usual) {
        event_note(setup->listener,
                   "max_length in --generation_config has no effect: the limit is the targets' "
                   "length of %lld, unless --generation_max_length sets another",
                   (long long)usual);
    }
    return (size_t)(asked >= 0 ? asked : usual);
}

static double read_length_penalty(double flag, ConfigReader *file) {
    const json_t *value = isnan(flag) ? config_value(file, "length_penalty") : NULL;
    if (value && (!json_is_number(value) || fabs(json_number_value(value)) > 100)) {
        file->ok = FAIL_INPUT(file->error, "length_penalty must be a number from -100 to 100");
    }
    return value ? json_number_value(value) : isnan(flag) ? 1 : flag;
}

static Stopping read_stopping(const char *flag, ConfigReader *file) {
    const json_t *value = flag ? NULL : config_value(file, "early_stopping");
    const char *word = flag ? flag : json_string_value(value);
    if (word && string_equal(word, "never")) {
        return STOP_WHEN_IMPOSSIBLE;
    }
    if (value && !json_is_boolean(value)) {
        file->ok = FAIL_INPUT(file->error, "early_stopping must be true, false or \"never\"");
    }
    return (flag ? string_equal(flag, "true") : json_is_true(value)) ? STOP_AT_ONCE
                                                                     : STOP_WHEN_UNLIKELY;
}

/* Of a list, the first. */
static int32_t read_token(ConfigReader *file, const char *key, int64_t otherwise,
                          int64_t vocabulary) {
    const json_t *value = config_value(file, key);
    const json_t *token = json_is_array(value) ? json_array_get(value, 0) : value;
    int64_t id = json_integer_value(token);
    if (value && (!json_is_integer(token) || id < 0 || id >= vocabulary)) {
        file->ok = FAIL_INPUT(file->error, "%s must be one of the model's ids, from 0 to %lld", key,
                              (long long)vocabulary - 1);
    }
    return (int32_t)(value && file->ok ? id : otherwise);
}

static SearchSettings read_search(const Seq2Seq *seq2seq, ConfigReader *file) {
    const Options *options = seq2seq->task.setup.options;
    const ModelConfig *model = &seq2seq->task.setup.model->config;
    int64_t beams = options->num_beams > 0 ? options->num_beams : options->generation_num_beams;
    int64_t least = flag_or_new_tokens(options->generation_min_length, file, "min_new_tokens", 0);
    return (SearchSettings){
        .beams = flag_or_key(beams, file, "num_beams", 1, 1, MOST_BEAMS),
        .max_length = read_max_length(seq2seq, file),
        .min_length = flag_or_key(least, file, "min_length", 0, 0, LONGEST_TEXT),
        .no_repeat_size = flag_or_key(options->no_repeat_ngram_size, file, "no_repeat_ngram_size",
                                      0, 0, LONGEST_TEXT),
        .length_penalty = read_length_penalty(options->length_penalty, file),
        .stopping = read_stopping(options->generation_early_stopping, file),
        .start_token =
            read_token(file, "decoder_start_token_id", model->start_token, model->vocabulary),
        .end_token = read_token(file, "eos_token_id", model->end_token, model->vocabulary),
    };
}

static bool has_effect(const json_t *value, double neutral) {
    if (json_is_array(value)) {
        return json_array_size(value) > 0;
    }
    return value && !json_is_false(value) &&
           !(json_is_number(value) && json_number_value(value) == neutral);
}

static void warn_of_lacking(const ConfigReader *file, const char *path, Listener listener) {
    Bytes keys = {0};
    for (size_t i = 0; i < COUNT_OF(LACKING); i++) {
        if (has_effect(config_value(file, LACKING[i].key), LACKING[i].neutral)) {
            bytes_printf(&keys, "%s%s", keys.size ? ", " : "", LACKING[i].key);
        }
    }
    if (json_array_size(config_value(file, "eos_token_id")) > 1) {
        bytes_printf(&keys, "%sall but the first eos_token_id", keys.size ? ", " : "");
    }
    if (keys.size > 0) {
        event_warning(listener,
                      "%s: the texts may differ from Transformers', as the search ignores %s", path,
                      bytes_text(&keys));
    }
    bytes_free(&keys);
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
        warn_of_lacking(&file, path.text, setup->listener);
    }
    return true;
}

bool seq2seq_save_search(const Task *task, const char *folder, Error *error) {
    /* The first makes Transformers prefer config.json. It will not save the last two again beside
     * a greedy search. */
    static const char *const OUTDATED[] = {"_from_model_config", "max_new_tokens", "min_new_tokens",
                                           "length_penalty", "early_stopping"};
    json_t *earlier = ((const Seq2Seq *)task)->generation_config;
    json_t *json = earlier ? json_copy(earlier) : json_object();
    for (size_t i = 0; i < COUNT_OF(OUTDATED); i++) {
        json_object_del(json, OUTDATED[i]);
    }
    SearchSettings search = task->search;
    int64_t pad = task->setup.model->config.pad_token;
    json_t *changes = json_pack(
        "{s:i, s:i, s:o*, s:I, s:I, s:I, s:I}", "decoder_start_token_id", search.start_token,
        "eos_token_id", search.end_token, "pad_token_id", pad < 0 ? NULL : json_integer(pad),
        "num_beams", (json_int_t)search.beams, "max_length", (json_int_t)search.max_length,
        "min_length", (json_int_t)search.min_length, "no_repeat_ngram_size",
        (json_int_t)search.no_repeat_size);
    bool ok = json_object_update_new(json, changes) == 0;
    if (ok && search.beams > 1) {
        json_t *stopping = search.stopping == STOP_WHEN_IMPOSSIBLE
                               ? json_string("never")
                               : json_boolean(search.stopping == STOP_AT_ONCE);
        ok = json_object_update_new(json,
                                    json_pack("{s:f, s:o}", "length_penalty", search.length_penalty,
                                              "early_stopping", stopping)) == 0;
    }
    Path path;
    ok = (ok || FAIL_MEMORY(error)) && path_format(&path, error, "%s/%s", folder, FILE_NAME) &&
         json_write(path.text, json, JSON_INDENT(2) | JSON_SORT_KEYS | JSON_SHORT_REALS, error);
    json_decref(json);
    return ok;
}
