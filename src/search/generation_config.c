#include "search/generation_config.h"

#include <math.h>

#include "base/files.h"
#include "base/json.h"
#include "base/strings.h"

typedef struct {
    const char *key;
    double neutral; /* at which it changes nothing */
} LackingKey;

/* Keys that change what Transformers generates. */
static const LackingKey LACKING[] = {
    {"encoder_repetition_penalty", 1},
    {"encoder_no_repeat_ngram_size", 0},
    {"force_words_ids", NAN},
    {"constraints", NAN},
    {"forced_bos_token_id", NAN},
    {"forced_decoder_ids", NAN},
    {"suppress_tokens", NAN},
    {"begin_suppress_tokens", NAN},
    {"sequence_bias", NAN},
    {"exponential_decay_length_penalty", NAN},
    {"num_beam_groups", 1},
    {"penalty_alpha", 0},
    {"guidance_scale", 1},
    {"dola_layers", NAN},
    {"watermarking_config", NAN},
    {"stop_strings", NAN},
    {"max_time", NAN},
    {"token_healing", 0},
};

static const LackingKey LACKING_IN_SAMPLING[] = {
    {"min_p", 0}, {"top_h", NAN}, {"typical_p", 1}, {"epsilon_cutoff", 0}, {"eta_cutoff", 0},
};

/* Of the penalty and the temperature, as the flags allow. */
static const double LEAST_FACTOR = 1e-6, MOST_FACTOR = 1000;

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

/* Each of these settings is 1 by default. */
static double real_flag_or_key(double flag, ConfigReader *file, const char *key, double least,
                               double most) {
    const json_t *value = isnan(flag) ? config_value(file, key) : NULL;
    double number = json_number_value(value);
    if (value && (!json_is_number(value) || number < least || number > most)) {
        file->ok = FAIL_INPUT(file->error, "%s must be a number from %g to %g", key, least, most);
    }
    return value ? number : isnan(flag) ? 1 : flag;
}

static bool samples(SearchFlags flags, ConfigReader *file) {
    return flags.samples < 0 ? config_flag(file, "do_sample", false) : flags.samples > 0;
}

static Sampling read_sampling(SearchFlags flags, ConfigReader *file) {
    enum { USUAL_TOP_K = 50 };
    if (!samples(flags, file)) {
        return (Sampling){0};
    }
    return (Sampling){.is_on = true,
                      .temperature = real_flag_or_key(flags.temperature, file, "temperature",
                                                      LEAST_FACTOR, MOST_FACTOR),
                      .top_k = flag_or_key(flags.top_k, file, "top_k", USUAL_TOP_K, 0, MAX_ROWS),
                      .top_p = real_flag_or_key(flags.top_p, file, "top_p", 0, 1),
                      .seed = flags.seed};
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

static bool is_token(const json_t *value, int64_t vocabulary) {
    return json_is_integer(value) && json_integer_value(value) >= 0 &&
           json_integer_value(value) < vocabulary;
}

/* The key has one token or a list. Returns how many there are. */
static size_t read_tokens(ConfigReader *file, const char *key, int64_t vocabulary,
                          int32_t tokens[MOST_END_TOKENS]) {
    const json_t *value = config_value(file, key);
    size_t count = json_is_array(value) ? json_array_size(value) : value != NULL;
    if (count > MOST_END_TOKENS) {
        file->ok = FAIL_INPUT(file->error, "%s must have at most %d ids", key, MOST_END_TOKENS);
        return 0;
    }
    for (size_t i = 0; i < count; i++) {
        const json_t *token = json_is_array(value) ? json_array_get(value, i) : value;
        if (!is_token(token, vocabulary)) {
            file->ok = FAIL_INPUT(file->error, "%s must be one of the model's ids, from 0 to %lld",
                                  key, (long long)vocabulary - 1);
            return 0;
        }
        tokens[i] = (int32_t)json_integer_value(token);
    }
    return count;
}

static const json_t *read_bad_words(ConfigReader *file, int64_t vocabulary) {
    const json_t *words = config_value(file, "bad_words_ids");
    bool is_valid = !words || json_is_array(words);
    for (size_t i = 0; is_valid && i < json_array_size(words); i++) {
        const json_t *word = json_array_get(words, i);
        is_valid = json_array_size(word) > 0;
        for (size_t j = 0; is_valid && j < json_array_size(word); j++) {
            is_valid = is_token(json_array_get(word, j), vocabulary);
        }
    }
    if (!is_valid) {
        file->ok = FAIL_INPUT(
            file->error, "bad_words_ids must be a list of lists of the model's ids, from 0 to %lld",
            (long long)vocabulary - 1);
    }
    return is_valid && json_array_size(words) > 0 ? words : NULL;
}

static void read_special_tokens(ConfigReader *file, const ModelConfig *model,
                                SearchSettings *search) {
    int32_t starts[MOST_END_TOKENS] = {(int32_t)model->start_token};
    if (!search->continues_source) {
        read_tokens(file, "decoder_start_token_id", model->vocabulary, starts);
        search->start_token = starts[0];
    }
    search->end_token_count =
        read_tokens(file, "eos_token_id", model->vocabulary, search->end_tokens);
    if (search->end_token_count == 0 && model->end_token >= 0 &&
        model->end_token < model->vocabulary) {
        search->end_tokens[search->end_token_count++] = (int32_t)model->end_token;
    }
    int32_t forced[MOST_END_TOKENS] = {0};
    search->forces_end = read_tokens(file, "forced_eos_token_id", model->vocabulary, forced) > 0;
    search->forced_end = forced[0];
}

SearchSettings generation_config_read(ConfigReader *file, SearchFlags flags,
                                      const ModelConfig *model) {
    int64_t most = flag_or_new_tokens(flags.max_length, file, "max_new_tokens", 1);
    int64_t least = flag_or_new_tokens(flags.min_length, file, "min_new_tokens", 0);
    bool takes_max_length = flags.takes_max_length && !flags.continues_source;
    SearchSettings search = {
        .beams = flag_or_key(flags.beams, file, "num_beams", 1, 1, MOST_BEAMS),
        .returned = flag_or_key(flags.returned, file, "num_return_sequences", 1, 1, MOST_RETURNED),
        .max_length = flag_or_key(most, file, takes_max_length ? "max_length" : NULL,
                                  flags.usual_length, 2, LONGEST_TEXT),
        .min_length = flag_or_key(least, file, flags.continues_source ? NULL : "min_length", 0, 0,
                                  LONGEST_TEXT),
        .no_repeat_size =
            flag_or_key(flags.no_repeat_size, file, "no_repeat_ngram_size", 0, 0, LONGEST_TEXT),
        .repetition_penalty = real_flag_or_key(flags.repetition_penalty, file, "repetition_penalty",
                                               LEAST_FACTOR, MOST_FACTOR),
        .length_penalty = real_flag_or_key(flags.length_penalty, file, "length_penalty", -100, 100),
        .stopping = read_stopping(flags.early_stopping, file),
        .sampling = read_sampling(flags, file),
        .continues_source = flags.continues_source,
        .bad_words = read_bad_words(file, model->vocabulary),
        .renormalises = config_flag(file, "renormalize_logits", false),
    };
    read_special_tokens(file, model, &search);
    return search;
}

static bool has_effect(const json_t *value, double neutral) {
    if (json_is_array(value)) {
        return json_array_size(value) > 0;
    }
    return value && !json_is_false(value) &&
           !(json_is_number(value) && json_number_value(value) == neutral);
}

static void name_lacking(const ConfigReader *file, const LackingKey *lacking, size_t count,
                         Bytes *keys) {
    for (size_t i = 0; i < count; i++) {
        if (has_effect(config_value(file, lacking[i].key), lacking[i].neutral)) {
            bytes_printf(keys, "%s%s", keys->size ? ", " : "", lacking[i].key);
        }
    }
}

void generation_config_warn(const ConfigReader *file, SearchFlags flags, const char *path,
                            Listener listener) {
    Bytes keys = {0};
    ConfigReader reader = *file;
    name_lacking(file, LACKING, COUNT_OF(LACKING), &keys);
    if (samples(flags, &reader)) {
        name_lacking(file, LACKING_IN_SAMPLING, COUNT_OF(LACKING_IN_SAMPLING), &keys);
    }
    if (flags.continues_source && flags.max_length < 0 && !config_value(file, "max_new_tokens")) {
        name_lacking(file, &(LackingKey){"max_length", NAN}, 1, &keys);
    }
    if (flags.continues_source && flags.min_length < 0 && !config_value(file, "min_new_tokens")) {
        name_lacking(file, &(LackingKey){"min_length", 0}, 1, &keys);
    }
    if (keys.size > 0) {
        event_warning(listener,
                      "%s: the texts may differ from Transformers', as the search ignores %s", path,
                      bytes_text(&keys));
    }
    bytes_free(&keys);
}

static json_t *end_tokens_of(const SearchSettings *search) {
    if (search->end_token_count < 2) {
        return search->end_token_count ? json_integer(search->end_tokens[0]) : json_null();
    }
    json_t *list = json_array();
    for (size_t i = 0; i < search->end_token_count; i++) {
        json_array_append_new(list, json_integer(search->end_tokens[i]));
    }
    return list;
}

static json_t *lengths_of(const SearchSettings *search) {
    json_int_t most = (json_int_t)search->max_length;
    json_int_t least = (json_int_t)search->min_length;
    return search->continues_source
               ? json_pack("{s:I, s:o*}", "max_new_tokens", most - 1, "min_new_tokens",
                           least > 1 ? json_integer(least - 1) : NULL)
               : json_pack("{s:i, s:I, s:I}", "decoder_start_token_id", search->start_token,
                           "max_length", most, "min_length", least);
}

/* Takes over `keys`. */
static bool add_keys(json_t *json, json_t *keys) {
    return json_object_update_new(json, keys) == 0;
}

static bool add_search(json_t *json, const SearchSettings *search, int64_t pad) {
    Sampling sampling = search->sampling;
    bool ok =
        add_keys(json, lengths_of(search)) &&
        add_keys(json,
                 json_pack("{s:o, s:o*, s:I, s:I, s:o*, s:o*}", "eos_token_id",
                           end_tokens_of(search), "pad_token_id",
                           pad < 0 ? NULL : json_integer(pad), "num_beams",
                           (json_int_t)search->beams, "no_repeat_ngram_size",
                           (json_int_t)search->no_repeat_size, "num_return_sequences",
                           search->returned > 1 ? json_integer((json_int_t)search->returned) : NULL,
                           "repetition_penalty",
                           search->repetition_penalty != 1 ? json_real(search->repetition_penalty)
                                                           : NULL));
    ok = ok &&
         add_keys(json, json_pack("{s:o*, s:o*, s:o*}", "bad_words_ids",
                                  json_deep_copy(search->bad_words), "forced_eos_token_id",
                                  search->forces_end ? json_integer(search->forced_end) : NULL,
                                  "renormalize_logits", search->renormalises ? json_true() : NULL));
    if (ok && search->beams > 1) {
        json_t *stopping = search->stopping == STOP_WHEN_IMPOSSIBLE
                               ? json_string("never")
                               : json_boolean(search->stopping == STOP_AT_ONCE);
        ok = add_keys(json, json_pack("{s:f, s:o}", "length_penalty", search->length_penalty,
                                      "early_stopping", stopping));
    }
    return ok && (!sampling.is_on ||
                  add_keys(json, json_pack("{s:b, s:f, s:I, s:f}", "do_sample", true, "temperature",
                                           sampling.temperature, "top_k",
                                           (json_int_t)sampling.top_k, "top_p", sampling.top_p)));
}

bool generation_config_write(json_t *earlier, SearchSettings search, int64_t pad,
                             const char *folder, Error *error) {
    /* The first makes Transformers prefer config.json. It will not save those of beams or of
     * sampling again beside a search that has none. */
    static const char *const OUTDATED[] = {"_from_model_config",
                                           "max_length",
                                           "max_new_tokens",
                                           "min_new_tokens",
                                           "length_penalty",
                                           "early_stopping",
                                           "do_sample",
                                           "temperature",
                                           "top_k",
                                           "top_p",
                                           "repetition_penalty",
                                           "num_return_sequences"};
    json_t *json = earlier ? json_copy(earlier) : json_object();
    for (size_t i = 0; i < COUNT_OF(OUTDATED); i++) {
        json_object_del(json, OUTDATED[i]);
    }
    for (size_t i = 0; !search.sampling.is_on && i < COUNT_OF(LACKING_IN_SAMPLING); i++) {
        json_object_del(json, LACKING_IN_SAMPLING[i].key);
    }
    bool ok = add_search(json, &search, pad);
    Path path;
    ok = (ok || FAIL_MEMORY(error)) &&
         path_format(&path, error, "%s/%s", folder, GENERATION_CONFIG) &&
         json_write(path.text, json, JSON_INDENT(2) | JSON_SORT_KEYS | JSON_SHORT_REALS, error);
    json_decref(json);
    return ok;
}
