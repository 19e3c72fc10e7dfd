/* Loading has two stages. The files are first resolved into one description, in the format of
 * tokenizer.json; the steps are then built from that alone, and it is what gets saved. */
#include "text/tokenizer.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "text/classes/classes.h"
#include "text/files/added_list.h"
#include "text/tokenizer_private.h"

/* Part of the digest. Raise it when the same files come to give other ids. */
static const char REVISION[] = "1";

static int32_t named_id(const TokenizerSettings *settings, json_t *description, const char *name) {
    json_t *token = settings_named(settings, name);
    int32_t id = added_list_id(json_object_get(description, "added_tokens"), token);
    return id >= 0 || !token
               ? id
               : tokenizer_json_find_id(tokenizer_json_vocabulary(description), token);
}

static bool continues_word(const Pipeline *pipeline, int32_t id) {
    Text token = pipeline->tokens[id], prefix = pipeline->model.prefix;
    if (!token.data || pipeline->added[id].data) {
        return false;
    }
    return prefix.data ? prefix.size > 0 && text_starts_with(token, prefix)
                       : id != pipeline->model.unknown &&
                             !text_starts_with(token, pipeline->pre_tokenizers.space_mark);
}

static bool describe_tokens(Tokenizer *tokenizer, const TokenizerSettings *settings,
                            json_t *description, Error *error) {
    Pipeline *pipeline = &tokenizer->pipeline;
    tokenizer->continues_word =
        arena_alloc(&pipeline->memory.arena, (size_t)pipeline->size, sizeof(bool));
    tokenizer->named_tokens = json_object();
    if (!tokenizer->continues_word || !tokenizer->named_tokens) {
        return FAIL_MEMORY(error);
    }
    for (int32_t id = 0; id < pipeline->size; id++) {
        tokenizer->continues_word[id] = continues_word(pipeline, id);
    }
    /* A named token is special even where tokenizer.json does not list it as added. */
    const char *name;
    json_t *token;
    json_object_foreach (settings->named, name, token) {
        int32_t id = named_id(settings, description, name);
        if (id >= 0) {
            tokenizer->continues_word[id] = false;
            json_object_set(tokenizer->named_tokens, name, settings_token_content(token));
        }
    }
    tokenizer->mask_id = named_id(settings, description, "mask_token");
    tokenizer->pad_id = named_id(settings, description, "pad_token");
    return true;
}

static bool prepare_saving(Tokenizer *tokenizer, const TokenizerSettings *settings,
                           json_t *description, const char *class_name, Error *error) {
    json_t *config = settings_for_saving(settings, class_name, tokenizer->max_length,
                                         json_object_get(description, "added_tokens"));
    bool ok = ((config && tokenizer_json_join_merges(description) &&
                (tokenizer->truncation == TRUNCATE_RIGHT ||
                 settings_save_truncation(config, tokenizer->truncation))) ||
               FAIL_MEMORY(error)) &&
              tokenizer_folder_set(&tokenizer->saved, FILE_SETTINGS, config, error);
    json_decref(config);
    if (ok && tokenizer->targets) {
        tokenizer_json_write(&tokenizer->description, description);
        return !tokenizer->description.failed || FAIL_MEMORY(error);
    }
    return ok && tokenizer_folder_set(&tokenizer->saved, FILE_TOKENIZER_JSON, description, error);
}

static bool load_targets(Tokenizer *tokenizer, TokenizerSettings *settings, Describe *describe,
                         PipelineSettings own, Error *error) {
    tokenizer->targets = calloc(1, sizeof *tokenizer);
    json_t *description =
        tokenizer->targets || FAIL_MEMORY(error) ? describe(settings, error) : NULL;
    bool ok =
        description && (pipeline_load(&tokenizer->targets->pipeline, description, own, error) ||
                        tokenizer_folder_blame(settings->folder, FILE_TARGET_SENTENCEPIECE, error));
    json_decref(description);
    return ok;
}

static bool load_from_settings(Tokenizer *tokenizer, TokenizerSettings *settings, Error *error) {
    const TokenizerFolder *folder = settings->folder;
    const TokenizerClass *class = class_find(folder, error);
    PipelineSettings own = {0};
    if (!class ||
        !settings_flag(settings, "split_special_tokens", &own.splits_special_tokens, error) ||
        !settings_truncation(settings, &tokenizer->truncation, error) ||
        !settings_max_length(settings, &tokenizer->max_length, error)) {
        return false;
    }
    TokenizerFile source = folder->json[FILE_TOKENIZER_JSON] && !class->describe_targets
                               ? FILE_TOKENIZER_JSON
                               : class->vocabulary;
    own.gives_types = settings_gives_types(settings, class->gives_types);
    own.has_exact_scores = class->exact_scores;
    own.has_language_codes = class->has_language_codes;
    tokenizer->ends_once = class->ends_once;
    json_t *description = class->describe(settings, error);
    bool ok = description &&
              (pipeline_load(&tokenizer->pipeline, description, own, error) ||
               tokenizer_folder_blame(folder, source, error)) &&
              (!class->describe_targets ||
               load_targets(tokenizer, settings, class->describe_targets, own, error)) &&
              prepare_saving(tokenizer, settings, description, class->name, error) &&
              describe_tokens(tokenizer, settings, description, error);
    json_decref(description);
    return ok;
}

Tokenizer *tokenizer_load(const char *folder, Error *error) {
    if (!path_is_folder(folder)) {
        error_set(error, ERROR_INPUT, "%s: there is no such folder; check the path", folder);
        return NULL;
    }
    Tokenizer *tokenizer = calloc(1, sizeof *tokenizer);
    if (!tokenizer) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    unicode_prepare();
    TokenizerSettings settings = {0};
    bool ok = tokenizer_folder_read(&tokenizer->saved, folder, error) &&
              settings_read(&settings, &tokenizer->saved, error) &&
              load_from_settings(tokenizer, &settings, error);
    settings_free(&settings);
    tokenizer_folder_trim(&tokenizer->saved);
    if (!ok) {
        tokenizer_free(tokenizer);
        return NULL;
    }
    return tokenizer;
}

void tokenizer_free(Tokenizer *tokenizer) {
    if (tokenizer) {
        tokenizer_folder_free(&tokenizer->saved);
        pipeline_free(&tokenizer->pipeline);
        json_decref(tokenizer->named_tokens);
        tokenizer_free(tokenizer->targets);
        bytes_free(&tokenizer->description);
        free(tokenizer);
    }
}

const Tokenizer *tokenizer_for_targets(const Tokenizer *tokenizer) {
    return tokenizer && tokenizer->targets ? tokenizer->targets : tokenizer;
}

bool tokenizer_save(const Tokenizer *tokenizer, const char *folder, Error *error) {
    return tokenizer_folder_write(&tokenizer->saved, folder, error);
}

static bool encode(const Tokenizer *tokenizer, Text text, PipelineOutput output, Error *error) {
    size_t before = BYTES_COUNT(output.ids, int32_t);
    if (!pipeline_encode(&tokenizer->pipeline, text, output, error)) {
        return false;
    }
    size_t count = BYTES_COUNT(output.ids, int32_t);
    if (tokenizer->ends_once && count > before &&
        BYTES_ITEMS(output.ids, int32_t)[count - 1] == tokenizer_frame(tokenizer).after[0]) {
        bytes_truncate(output.ids, output.ids->size - sizeof(int32_t)); /* the frame has it */
        if (output.offsets) {
            bytes_truncate(output.offsets, output.offsets->size - sizeof(TextSpan));
        }
    }
    return true;
}

bool tokenizer_encode(const Tokenizer *tokenizer, const char *text, size_t size, Bytes *ids,
                      Error *error) {
    return tokenizer_encode_with_offsets(tokenizer, text, size, ids, NULL, error);
}

bool tokenizer_encode_with_offsets(const Tokenizer *tokenizer, const char *text, size_t size,
                                   Bytes *ids, Bytes *spans, Error *error) {
    PipelineOutput output = {.ids = ids, .offsets = spans};
    return encode(tokenizer, (Text){text, size}, output, error);
}

bool tokenizer_encode_word(const Tokenizer *tokenizer, const char *text, size_t size, Bytes *ids,
                           Error *error) {
    PipelineOutput output = {.ids = ids, .is_word = true};
    return encode(tokenizer, (Text){text, size}, output, error);
}

bool tokenizer_decode(const Tokenizer *tokenizer, const int32_t *ids, size_t count, bool tidy,
                      Bytes *text, Error *error) {
    return pipeline_decode(&tokenizer->pipeline, ids, count, tidy, text, error);
}

TokenFrame tokenizer_frame(const Tokenizer *tokenizer) {
    return tokenizer->pipeline.post_processors.single;
}

PairFrame tokenizer_pair_frame(const Tokenizer *tokenizer) {
    return tokenizer->pipeline.post_processors.pair;
}

int32_t tokenizer_mask_id(const Tokenizer *tokenizer) {
    return tokenizer->mask_id;
}

int32_t tokenizer_pad_id(const Tokenizer *tokenizer) {
    return tokenizer->pad_id;
}

const char *tokenizer_named_token(const Tokenizer *tokenizer, const char *name) {
    return json_string_value(json_object_get(tokenizer->named_tokens, name));
}

bool tokenizer_continues_word(const Tokenizer *tokenizer, int32_t id) {
    return id >= 0 && id < tokenizer->pipeline.size && tokenizer->continues_word[id];
}

static const Bytes *description_of(const Tokenizer *tokenizer) {
    return tokenizer->targets ? &tokenizer->description
                              : &tokenizer->saved.content[FILE_TOKENIZER_JSON];
}

/* The description and the saved settings decide the ids, with utf8proc's graphemes. */
bool tokenizer_digest(const Tokenizer *tokenizer, Digest *digest, Error *error) {
    const Bytes *content = tokenizer->saved.content;
    Hash hash = hash_start(HASH_SHA256);
    hash_add(&hash, REVISION, sizeof REVISION);
    hash_add(&hash, utf8proc_version(), strlen(utf8proc_version()));
    hash_add(&hash, description_of(tokenizer)->data, description_of(tokenizer)->size);
    hash_add(&hash, content[FILE_SETTINGS].data, content[FILE_SETTINGS].size);
    if (tokenizer->targets) {
        hash_add(&hash, content[FILE_TARGET_SENTENCEPIECE].data,
                 content[FILE_TARGET_SENTENCEPIECE].size);
    }
    return hash_finish(&hash, digest, error);
}

int32_t tokenizer_size(const Tokenizer *tokenizer) {
    return tokenizer->pipeline.size;
}

int32_t tokenizer_max_length(const Tokenizer *tokenizer) {
    return tokenizer->max_length;
}

Truncation tokenizer_truncation(const Tokenizer *tokenizer) {
    return tokenizer->truncation;
}

static json_t *saved_settings(const Tokenizer *tokenizer) {
    const Bytes *content = &tokenizer->saved.content[FILE_SETTINGS];
    return json_loadb(bytes_text(content), content->size, JSON_ALLOW_NUL, NULL);
}

bool tokenizer_set_truncation(Tokenizer *tokenizer, Truncation truncation, Error *error) {
    json_t *config = saved_settings(tokenizer);
    bool ok = (settings_save_truncation(config, truncation) || FAIL_MEMORY(error)) &&
              tokenizer_folder_set(&tokenizer->saved, FILE_SETTINGS, config, error);
    json_decref(config);
    tokenizer->truncation = truncation;
    return ok;
}

/* Naming an ordinary token would make it an added one, which splits texts in another way. */
bool tokenizer_set_pad(Tokenizer *tokenizer, int32_t id, Error *error) {
    if (id < 0 || id >= tokenizer->pipeline.size || !tokenizer->pipeline.added[id].data) {
        return true;
    }
    Text token = tokenizer->pipeline.added[id];
    json_t *config = saved_settings(tokenizer);
    bool ok =
        (json_object_set_new(config, "pad_token", json_stringn(token.data, token.size)) == 0 ||
         FAIL_MEMORY(error)) &&
        tokenizer_folder_set(&tokenizer->saved, FILE_SETTINGS, config, error);
    json_decref(config);
    tokenizer->pad_id = id;
    return ok;
}

const char *tokenizer_description(const Tokenizer *tokenizer) {
    return bytes_text(description_of(tokenizer));
}
