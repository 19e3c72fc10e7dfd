#include "search/generation_config.h"

#include <math.h>

#include "base/files.h"
#include "base/json.h"
#include "base/strings.h"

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

SearchSettings generation_config_read(ConfigReader *file, SearchFlags flags,
                                      const ModelConfig *model) {
    int64_t most = flag_or_new_tokens(flags.max_length, file, "max_new_tokens", 1);
    int64_t least = flag_or_new_tokens(flags.min_length, file, "min_new_tokens", 0);
    return (SearchSettings){
        .beams = flag_or_key(flags.beams, file, "num_beams", 1, 1, MOST_BEAMS),
        .max_length = flag_or_key(most, file, flags.takes_max_length ? "max_length" : NULL,
                                  flags.usual_length, 2, LONGEST_TEXT),
        .min_length = flag_or_key(least, file, "min_length", 0, 0, LONGEST_TEXT),
        .no_repeat_size =
            flag_or_key(flags.no_repeat_size, file, "no_repeat_ngram_size", 0, 0, LONGEST_TEXT),
        .length_penalty = read_length_penalty(flags.length_penalty, file),
        .stopping = read_stopping(flags.early_stopping, file),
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

void generation_config_warn(const ConfigReader *file, const char *path, Listener listener) {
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

bool generation_config_write(json_t *earlier, SearchSettings search, int64_t pad,
                             const char *folder, Error *error) {
    /* The first makes Transformers prefer config.json. It will not save the last two again beside
     * a greedy search. */
    static const char *const OUTDATED[] = {"_from_model_config", "max_new_tokens", "min_new_tokens",
                                           "length_penalty", "early_stopping"};
    json_t *json = earlier ? json_copy(earlier) : json_object();
    for (size_t i = 0; i < COUNT_OF(OUTDATED); i++) {
        json_object_del(json, OUTDATED[i]);
    }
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
    ok = (ok || FAIL_MEMORY(error)) &&
         path_format(&path, error, "%s/%s", folder, GENERATION_CONFIG) &&
         json_write(path.text, json, JSON_INDENT(2) | JSON_SORT_KEYS | JSON_SHORT_REALS, error);
    json_decref(json);
    return ok;
}
