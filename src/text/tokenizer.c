/* Loading has two stages. The files are first resolved into one description, in the format of
 * tokenizer.json; the steps are then built from that alone, and it is what gets saved. */
#include "text/tokenizer.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "text/classes/classes.h"
#include "text/files/added_list.h"
#include "text/pipeline/added_tokens.h"
#include "text/pipeline/decoders.h"
#include "text/pipeline/post_processors.h"
#include "text/pipeline/scheme.h"
#include "text/pipeline/workspace.h"
#include "text/tokenizer_json.h"

/* Part of the digest. Raise it when the same files come to give other ids. */
static const char REVISION[] = "1";

struct Tokenizer {
    Arena arena;
    Steps steps;
    AddedTokens as_written;
    AddedTokens normalized;
    Frames frames;
    Decoder decoder;
    int32_t mask_id;
    int32_t pad_id;
    int32_t size;
    int32_t max_length;
    TokenizerFolder saved;
};

static bool load_steps(Tokenizer *tokenizer, const Scheme *scheme, json_t *description, json_t *ids,
                       Error *error) {
    if (!tokenizer_json_check_vocabulary(ids, &tokenizer->size, error)) {
        return false;
    }
    json_t *added = json_object_get(description, "added_tokens");
    size_t index;
    json_t *token;
    json_array_foreach (added, index, token) {
        int32_t id = (int32_t)json_integer_value(json_object_get(token, "id"));
        tokenizer->size = id < tokenizer->size ? tokenizer->size : id + 1;
    }
    Steps *steps = &tokenizer->steps;
    steps->continues_word = arena_alloc(&tokenizer->arena, (size_t)tokenizer->size, sizeof(bool));
    if (!steps->continues_word) {
        return FAIL_MEMORY(error);
    }
    if (!scheme->load(description, ids, &tokenizer->arena, steps, error)) {
        return false;
    }
    json_array_foreach (added, index, token) {
        steps->continues_word[json_integer_value(json_object_get(token, "id"))] = false;
    }
    return true;
}

static int32_t named_id(const TokenizerSettings *settings, json_t *description, const char *name) {
    json_t *token = settings_named(settings, name);
    int32_t id = added_list_id(json_object_get(description, "added_tokens"), token);
    return id >= 0 || !token
               ? id
               : tokenizer_json_find_id(tokenizer_json_vocabulary(description), token);
}

/* A named token is special even where tokenizer.json does not list it as added. */
static void find_named(Tokenizer *tokenizer, const TokenizerSettings *settings,
                       json_t *description) {
    tokenizer->mask_id = named_id(settings, description, "mask_token");
    tokenizer->pad_id = named_id(settings, description, "pad_token");
    const char *name;
    json_t *token;
    json_object_foreach (settings->named, name, token) {
        int32_t id = named_id(settings, description, name);
        if (id >= 0) {
            tokenizer->steps.continues_word[id] = false;
        }
    }
}

static bool build(Tokenizer *tokenizer, json_t *description, bool split_special, bool gives_types,
                  Error *error) {
    const Scheme *scheme = scheme_find(description, error);
    json_t *ids = tokenizer_json_vocabulary(description);
    json_t *added = json_object_get(description, "added_tokens");
    Arena *arena = &tokenizer->arena;
    Steps *steps = &tokenizer->steps;
    return scheme && load_steps(tokenizer, scheme, description, ids, error) &&
           added_tokens_load(&tokenizer->as_written, added, false, split_special, steps, arena,
                             error) &&
           added_tokens_load(&tokenizer->normalized, added, true, split_special, steps, arena,
                             error) &&
           frames_load(&tokenizer->frames, json_object_get(description, "post_processor"),
                       gives_types, tokenizer->size, arena, error) &&
           decoder_load(&tokenizer->decoder, description, tokenizer->size, steps, arena, error);
}

static bool prepare_saving(Tokenizer *tokenizer, const TokenizerSettings *settings,
                           json_t *description, const char *class_name, Error *error) {
    json_t *config = settings_for_saving(settings, class_name, tokenizer->max_length,
                                         json_object_get(description, "added_tokens"));
    bool ok = ((config && tokenizer_json_join_merges(description)) || FAIL_MEMORY(error)) &&
              tokenizer_folder_set(&tokenizer->saved, FILE_SETTINGS, config, error) &&
              tokenizer_folder_set(&tokenizer->saved, FILE_TOKENIZER_JSON, description, error);
    json_decref(config);
    return ok;
}

static bool load_from_settings(Tokenizer *tokenizer, TokenizerSettings *settings, Error *error) {
    const TokenizerFolder *folder = settings->folder;
    const TokenizerClass *class = class_find(folder, error);
    bool split_special = false;
    if (!class || !settings_flag(settings, "split_special_tokens", &split_special, error) ||
        !settings_max_length(settings, &tokenizer->max_length, error)) {
        return false;
    }
    TokenizerFile source =
        folder->json[FILE_TOKENIZER_JSON] ? FILE_TOKENIZER_JSON : class->vocabulary;
    bool gives_types = settings_gives_types(settings, class->gives_types);
    tokenizer->steps.exact_scores = class->exact_scores;
    json_t *description = class->describe(settings, error);
    bool ok = description &&
              (build(tokenizer, description, split_special, gives_types, error) ||
               tokenizer_folder_blame(folder, source, error)) &&
              prepare_saving(tokenizer, settings, description, class->name, error);
    if (ok) {
        find_named(tokenizer, settings, description);
    }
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

static void encode_normalized(const Tokenizer *tokenizer, Text text, bool word, Bytes *ids) {
    AddedSearch search = {.text = text};
    for (;;) {
        Text plain;
        int32_t id = added_tokens_next(&tokenizer->normalized, &search, &plain);
        const Steps *steps = &tokenizer->steps;
        (word ? steps->encode_word : steps->encode)(steps->state, plain, ids);
        if (id < 0) {
            return;
        }
        BYTES_PUSH(ids, int32_t, id);
    }
}

static void encode_as_written(const Tokenizer *tokenizer, Text text, bool word, char *scratch,
                              Bytes *ids) {
    AddedSearch search = {.text = text};
    for (;;) {
        Text plain;
        int32_t id = added_tokens_next(&tokenizer->as_written, &search, &plain);
        size_t size = tokenizer->steps.normalize(tokenizer->steps.state, plain, scratch);
        encode_normalized(tokenizer, (Text){scratch, size}, word, ids);
        if (id < 0) {
            return;
        }
        BYTES_PUSH(ids, int32_t, id);
    }
}

static bool encode(const Tokenizer *tokenizer, const char *text, size_t size, bool word, Bytes *ids,
                   Error *error) {
    if (size == 0) {
        return true;
    }
    size_t valid = text_valid_size((Text){text, size});
    if (valid < size) {
        return FAIL_INPUT(error, "byte %zu of the text is not UTF-8; save the file as UTF-8",
                          valid + 1);
    }
    Workspace workspace;
    char *scratch = workspace_open(&workspace, size, tokenizer->steps.room, ids);
    if (scratch) {
        encode_as_written(tokenizer, (Text){text, size}, word, scratch, ids);
        workspace_close(&workspace);
    }
    return !ids->failed || FAIL_MEMORY(error);
}

bool tokenizer_encode(const Tokenizer *tokenizer, const char *text, size_t size, Bytes *ids,
                      Error *error) {
    return encode(tokenizer, text, size, false, ids, error);
}

bool tokenizer_encode_word(const Tokenizer *tokenizer, const char *text, size_t size, Bytes *ids,
                           Error *error) {
    return encode(tokenizer, text, size, true, ids, error);
}

static size_t first_bert_word_size(Text text) {
    size_t end = 0;
    for (size_t next = 0; end < text.size; end = next) {
        if (unicode_classes(text_next(text, &next)) &
            (UNICODE_SPACE | UNICODE_PUNCTUATION | UNICODE_IDEOGRAPH)) {
            return end ? end : next;
        }
    }
    return end;
}

static void split_plain(const Steps *steps, Text text, size_t start, size_t end, Bytes *spans) {
    while (start < end) {
        Text word = text_slice(text, start, end);
        word.size = (steps->first_word_size ? steps->first_word_size : first_bert_word_size)(word);
        TextSpan span = {start + text_skip_spaces(word, 0),
                         start + text_skip_spaces_back(word, word.size)};
        bytes_append(spans, &span, span.start < span.end ? sizeof span : 0);
        start += word.size;
    }
}

bool tokenizer_split_words(const Tokenizer *tokenizer, const char *text, size_t size, Bytes *spans,
                           Error *error) {
    Text whole = {size ? text : "", size};
    if (text_valid_size(whole) < size) {
        return FAIL_INPUT(error, "byte %zu of the text is not UTF-8; save the file as UTF-8",
                          text_valid_size(whole) + 1);
    }
    AddedSearch search = {.text = whole};
    for (int32_t id = 0; id >= 0;) {
        Text plain;
        id = added_tokens_next(&tokenizer->as_written, &search, &plain);
        size_t start = (size_t)(plain.data - whole.data);
        split_plain(&tokenizer->steps, whole, start, start + plain.size, spans);
        TextSpan token = {text_skip_spaces(whole, start + plain.size), search.searched};
        bytes_append(spans, &token, id >= 0 && token.start < token.end ? sizeof token : 0);
    }
    return !spans->failed || FAIL_MEMORY(error);
}

bool tokenizer_decode(const Tokenizer *tokenizer, const int32_t *ids, size_t count, bool tidy,
                      Bytes *text, Error *error) {
    return decoder_apply(&tokenizer->decoder, ids, count, tidy, text, error);
}

TokenFrame tokenizer_frame(const Tokenizer *tokenizer) {
    return tokenizer->frames.single;
}

PairFrame tokenizer_pair_frame(const Tokenizer *tokenizer) {
    return tokenizer->frames.pair;
}

int32_t tokenizer_mask_id(const Tokenizer *tokenizer) {
    return tokenizer->mask_id;
}

int32_t tokenizer_pad_id(const Tokenizer *tokenizer) {
    return tokenizer->pad_id;
}

bool tokenizer_continues_word(const Tokenizer *tokenizer, int32_t id) {
    return id >= 0 && id < tokenizer->size && tokenizer->steps.continues_word[id];
}

/* The two files that saving writes anew decide the ids, with utf8proc's graphemes. */
bool tokenizer_digest(const Tokenizer *tokenizer, Digest *digest, Error *error) {
    const Bytes *content = tokenizer->saved.content;
    Hash hash = hash_start(HASH_SHA256);
    hash_add(&hash, REVISION, sizeof REVISION);
    hash_add(&hash, utf8proc_version(), strlen(utf8proc_version()));
    hash_add(&hash, content[FILE_TOKENIZER_JSON].data, content[FILE_TOKENIZER_JSON].size);
    hash_add(&hash, content[FILE_SETTINGS].data, content[FILE_SETTINGS].size);
    return hash_finish(&hash, digest, error);
}

int32_t tokenizer_size(const Tokenizer *tokenizer) {
    return tokenizer->size;
}

int32_t tokenizer_max_length(const Tokenizer *tokenizer) {
    return tokenizer->max_length;
}

const char *tokenizer_description(const Tokenizer *tokenizer) {
    return bytes_text(&tokenizer->saved.content[FILE_TOKENIZER_JSON]);
}
