#include "text/pipeline/decoders.h"

#include <string.h>

#include "base/strings.h"
#include "text/tokenizer_json.h"

/* Applied in this order, each to the whole text. */
static const struct {
    const char *loose, *tight;
} TIDYING[] = {
    {" .", "."},     {" ?", "?"},   {" !", "!"},   {" ,", ","},     {" ' ", "'"},
    {" n't", "n't"}, {" 'm", "'m"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"},
};

/* A new object with the special tokens as keys; NULL without memory. */
static json_t *special_tokens(json_t *added) {
    json_t *special = json_object();
    size_t index;
    json_t *token;
    json_array_foreach (added, index, token) {
        Text content = tokenizer_json_text(json_object_get(token, "content"));
        if (json_is_true(json_object_get(token, "special")) &&
            json_object_setn(special, content.data, content.size, json_true()) != 0) {
            json_decref(special);
            return NULL;
        }
    }
    return special;
}

/* A token is special by its spelling, so a piece that repeats one is too. False without memory. */
static bool keep_token(Text *kept, Text token, const json_t *special, Arena *arena) {
    if (json_object_getn(special, token.data, token.size)) {
        *kept = (Text){0};
        return true;
    }
    *kept = (Text){arena_copy(arena, token.data, token.size), token.size};
    return kept->data;
}

/* An added token that is found in normalized text comes back normalized. */
static bool keep_added(Decoder *decoder, const json_t *token, const json_t *special,
                       const Steps *steps, Arena *arena) {
    Text content = tokenizer_json_text(json_object_get(token, "content"));
    if (json_is_true(json_object_get(token, "normalized"))) {
        char *normalized = arena_alloc(arena, content.size, steps->room);
        if (!normalized) {
            return false;
        }
        content = (Text){normalized, steps->normalize(steps->state, content, normalized)};
    }
    json_int_t id = json_integer_value(json_object_get(token, "id"));
    return keep_token(&decoder->tokens[id], content, special, arena);
}

bool decoder_load(Decoder *decoder, json_t *description, int32_t size, const Steps *steps,
                  Arena *arena, Error *error) {
    *decoder = (Decoder){.size = size};
    json_t *step = json_object_get(description, "decoder");
    json_t *pieces = tokenizer_json_vocabulary(description);
    if (!json_is_array(pieces) || !tokenizer_json_has_type(step, "Metaspace") ||
        !string_equal(tokenizer_json_text(json_object_get(step, "replacement")).data, SPACE_MARK)) {
        return true;
    }
    decoder->marks_start =
        !json_is_false(json_object_get(step, "add_prefix_space")) &&
        !string_equal(tokenizer_json_text(json_object_get(step, "prepend_scheme")).data, "never");
    decoder->tokens = arena_alloc(arena, (size_t)size, sizeof *decoder->tokens);
    json_t *added = json_object_get(description, "added_tokens");
    json_t *special = special_tokens(added);
    bool ok = decoder->tokens && special;
    size_t index;
    json_t *item;
    json_array_foreach (pieces, index, item) {
        Text piece = tokenizer_json_text(json_array_get(item, 0));
        ok = ok && keep_token(&decoder->tokens[index], piece, special, arena);
    }
    json_array_foreach (added, index, item) {
        ok = ok && keep_added(decoder, item, special, steps, arena);
    }
    json_decref(special);
    return ok || FAIL_MEMORY(error);
}

static void append_replacing(Bytes *out, Text text, const char *pattern, const char *replacement) {
    size_t size = strlen(pattern);
    for (const char *found; (found = memmem(text.data, text.size, pattern, size));) {
        size_t before = (size_t)(found - text.data);
        bytes_append(out, text.data, before);
        bytes_append(out, replacement, strlen(replacement));
        text = text_slice(text, before + size, text.size);
    }
    bytes_append(out, text.data, text.size);
}

/* False without memory. */
static bool tidy_from(Bytes *text, size_t start) {
    Bytes tidied = {0};
    for (size_t i = 0; i < COUNT_OF(TIDYING); i++) {
        bytes_truncate(&tidied, 0);
        append_replacing(&tidied, (Text){bytes_text(text) + start, text->size - start},
                         TIDYING[i].loose, TIDYING[i].tight);
        bytes_truncate(text, start);
        bytes_append(text, bytes_text(&tidied), tidied.size);
    }
    bool ok = !tidied.failed;
    bytes_free(&tidied);
    return ok;
}

bool decoder_apply(const Decoder *decoder, const int32_t *ids, size_t count, bool tidy, Bytes *text,
                   Error *error) {
    if (!decoder->tokens) {
        return FAIL_INPUT(error, "this tokenizer cannot turn ids into text; use a Unigram "
                                 "tokenizer with the decoder Metaspace, such as T5's");
    }
    size_t start = text->size;
    /* The first token loses all its marks, not only a leading one. */
    const char *space = decoder->marks_start ? "" : " ";
    for (size_t i = 0; i < count; i++) {
        if (ids[i] >= 0 && ids[i] < decoder->size && decoder->tokens[ids[i]].data) {
            append_replacing(text, decoder->tokens[ids[i]], SPACE_MARK, space);
            space = " ";
        }
    }
    return ((!tidy || tidy_from(text, start)) && !text->failed) || FAIL_MEMORY(error);
}
