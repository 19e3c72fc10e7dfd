/* Loading has two stages. The files are first resolved into one description, in the format of
 * tokenizer.json; the steps are then built from that alone, and it is what gets saved. */
#include "text/tokenizer.h"

#include <stdlib.h>

#include "base/files.h"
#include "text/added_tokens.h"
#include "text/description.h"
#include "text/frame.h"
#include "text/scheme.h"

/* Enough to normalize a sentence without allocating. */
enum { STACK_BYTES = 16 * 1024 };

struct Tokenizer {
    Arena arena;
    Steps steps;
    AddedTokens as_written;
    AddedTokens normalized;
    TokenFrame frame;
    int32_t size;
    int32_t max_length;
    TokenizerFolder saved;
};

static bool measure(Tokenizer *tokenizer, json_t *description, Error *error) {
    json_t *ids = json_object_get(json_object_get(description, "model"), "vocab");
    if (!description_check_ids(ids, &tokenizer->size, error)) {
        return false;
    }
    size_t index;
    json_t *token;
    json_array_foreach (json_object_get(description, "added_tokens"), index, token) {
        int32_t id = (int32_t)json_integer_value(json_object_get(token, "id"));
        tokenizer->size = id < tokenizer->size ? tokenizer->size : id + 1;
    }
    return true;
}

static bool build(Tokenizer *tokenizer, json_t *description, bool split_special, Error *error) {
    const Scheme *scheme = scheme_find(description, error);
    json_t *added = json_object_get(description, "added_tokens");
    Arena *arena = &tokenizer->arena;
    Steps *steps = &tokenizer->steps;
    return scheme && measure(tokenizer, description, error) &&
           scheme->load(description, arena, steps, error) &&
           added_tokens_load(&tokenizer->as_written, added, false, split_special, steps, arena,
                             error) &&
           added_tokens_load(&tokenizer->normalized, added, true, split_special, steps, arena,
                             error) &&
           frame_load(&tokenizer->frame, json_object_get(description, "post_processor"),
                      tokenizer->size, arena, error);
}

static bool prepare_saving(Tokenizer *tokenizer, const TokenizerSettings *settings,
                           json_t *description, const char *class_name, Error *error) {
    json_t *config = settings_for_saving(settings, class_name, tokenizer->max_length,
                                         json_object_get(description, "added_tokens"));
    bool ok = (config || FAIL_MEMORY(error)) &&
              tokenizer_folder_set(&tokenizer->saved, FILE_SETTINGS, config, error) &&
              tokenizer_folder_set(&tokenizer->saved, FILE_DESCRIPTION, description, error);
    json_decref(config);
    return ok;
}

static bool load_from_settings(Tokenizer *tokenizer, TokenizerSettings *settings, Error *error) {
    const TokenizerFolder *folder = settings->folder;
    TokenizerFile source = folder->json[FILE_DESCRIPTION] ? FILE_DESCRIPTION : FILE_VOCABULARY;
    if (!folder->content[source].data) {
        return FAIL_INPUT(error,
                          "%s: there is no tokenizer.json or vocab.txt; copy the tokenizer's files "
                          "there, or use a model that has them",
                          folder->path);
    }
    bool split_special = false;
    if (!settings_flag(settings, "split_special_tokens", &split_special, error) ||
        !settings_max_length(settings, &tokenizer->max_length, error)) {
        return false;
    }
    const char *class_name;
    json_t *description = scheme_describe(settings, &class_name, error);
    bool ok = description &&
              (build(tokenizer, description, split_special, error) ||
               tokenizer_folder_blame(folder, source, error)) &&
              prepare_saving(tokenizer, settings, description, class_name, error);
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
        arena_free(&tokenizer->arena);
        free(tokenizer);
    }
}

bool tokenizer_save(const Tokenizer *tokenizer, const char *folder, Error *error) {
    return tokenizer_folder_write(&tokenizer->saved, folder, error);
}

static void encode_normalized(const Tokenizer *tokenizer, Text text, Bytes *ids) {
    AddedSearch search = {.text = text};
    for (;;) {
        Text plain;
        int32_t id = added_tokens_next(&tokenizer->normalized, &search, &plain);
        tokenizer->steps.encode(tokenizer->steps.state, plain, ids);
        if (id < 0) {
            return;
        }
        BYTES_PUSH(ids, int32_t, id);
    }
}

static void encode_as_written(const Tokenizer *tokenizer, Text text, char *scratch, Bytes *ids) {
    AddedSearch search = {.text = text};
    for (;;) {
        Text plain;
        int32_t id = added_tokens_next(&tokenizer->as_written, &search, &plain);
        size_t size = tokenizer->steps.normalize(tokenizer->steps.state, plain, scratch);
        encode_normalized(tokenizer, (Text){scratch, size}, ids);
        if (id < 0) {
            return;
        }
        BYTES_PUSH(ids, int32_t, id);
    }
}

bool tokenizer_encode(const Tokenizer *tokenizer, const char *text, size_t size, Bytes *ids,
                      Error *error) {
    if (size == 0) {
        return true;
    }
    size_t valid = text_valid_size((Text){text, size});
    if (valid < size) {
        return FAIL_INPUT(error, "byte %zu of the text is not UTF-8; save the file as UTF-8",
                          valid + 1);
    }
    char stack[STACK_BYTES];
    size_t room = tokenizer->steps.room;
    char *scratch = size * room <= sizeof stack ? stack : reallocarray(NULL, size, room);
    if (!scratch) {
        return FAIL_MEMORY(error);
    }
    encode_as_written(tokenizer, (Text){text, size}, scratch, ids);
    if (scratch != stack) {
        free(scratch);
    }
    return !ids->failed || FAIL_MEMORY(error);
}

TokenFrame tokenizer_frame(const Tokenizer *tokenizer) {
    return tokenizer->frame;
}

int32_t tokenizer_size(const Tokenizer *tokenizer) {
    return tokenizer->size;
}

int32_t tokenizer_max_length(const Tokenizer *tokenizer) {
    return tokenizer->max_length;
}
