/* Byte-pair encoding: starts from a word's characters, and merges neighbours by rank. */
#include <stdatomic.h>

#include "text/pipeline/merges.h"

typedef struct {
    Merges merges;
    bool fuses_unknown;
    bool ignores_merges; /* for a word that is itself a token */
    /* For each slot of the vocabulary, whether merging has been seen to give that token from its
     * own text. Most words are such tokens, and then need no merging. Threads all store the same.
     */
    atomic_bool *stays_whole;
} Bpe;

/* As in the tokenizers package, spans follow one another even where a character was dropped. */
typedef struct {
    WordTokens tokens;
    size_t count, end;
    size_t unknown_size; /* of an unknown token that is still to be added */
} Symbols;

static void add_symbol(Symbols *symbols, int32_t id, size_t size) {
    word_tokens_add(symbols->tokens, id, symbols->end, symbols->end + size);
    symbols->end += size;
    symbols->count++;
}

static void end_unknown(const SubwordModel *model, Symbols *symbols) {
    if (symbols->unknown_size) {
        add_symbol(symbols, model->unknown, symbols->unknown_size);
        symbols->unknown_size = 0;
    }
}

static void add_character(const SubwordModel *model, Symbols *symbols, Text character) {
    const Bpe *bpe = model->state;
    int32_t id = vocabulary_find(&model->vocabulary, character);
    if (id >= 0) {
        end_unknown(model, symbols);
        add_symbol(symbols, id, character.size);
    } else if (subword_model_has_bytes(model, character)) {
        for (size_t i = 0; i < character.size; i++) {
            add_symbol(symbols, model->byte_ids[(uint8_t)character.data[i]], 1);
        }
    } else if (model->unknown >= 0) {
        if (!bpe->fuses_unknown) {
            end_unknown(model, symbols);
        }
        symbols->unknown_size += character.size;
    }
}

static void encode(const SubwordModel *model, Text word, WordTokens tokens) {
    const Bpe *bpe = model->state;
    size_t slot;
    int32_t whole = vocabulary_locate(&model->vocabulary, word, &slot);
    if (whole >= 0 && (bpe->ignores_merges ||
                       atomic_load_explicit(&bpe->stays_whole[slot], memory_order_relaxed))) {
        word_tokens_add(tokens, whole, 0, word.size);
        return;
    }
    Symbols symbols = {.tokens = tokens};
    for (size_t at = 0, next = 0; at < word.size; at = next) {
        text_next(word, &next);
        add_character(model, &symbols, text_slice(word, at, next));
    }
    end_unknown(model, &symbols);
    if (merges_apply(&bpe->merges, tokens, symbols.count) == 1 && symbols.end == word.size &&
        BYTES_ITEMS(tokens.ids, int32_t)[BYTES_COUNT(tokens.ids, int32_t) - 1] == whole) {
        atomic_store_explicit(&bpe->stays_whole[slot], true, memory_order_relaxed);
    }
}

bool bpe_load(SubwordModel *model, json_t *settings, Arena *arena, Error *error) {
    static const char *const unsupported[] = {"dropout", "continuing_subword_prefix",
                                              "end_of_word_suffix"};
    for (size_t i = 0; i < COUNT_OF(unsupported); i++) {
        if (!tokenizer_json_check_off(settings, unsupported[i], error)) {
            return false;
        }
    }
    json_t *ids = json_object_get(settings, "vocab");
    json_t *unknown = json_object_get(settings, "unk_token");
    if (!json_is_object(ids)) {
        return FAIL_DAMAGED(error, "BPE needs an object that maps tokens to ids");
    }
    model->unknown = tokenizer_json_find_id(ids, unknown);
    if (model->unknown < 0 && tokenizer_json_is_set(unknown)) {
        return FAIL_DAMAGED(error, "the vocabulary lacks the model's 'unk_token'");
    }
    Bpe *bpe = arena_alloc(arena, 1, sizeof *bpe);
    atomic_bool *stays_whole = arena_alloc(arena, model->vocabulary.mask + 1, sizeof *stays_whole);
    if (!bpe || !stays_whole) {
        return FAIL_MEMORY(error);
    }
    bpe->fuses_unknown = json_is_true(json_object_get(settings, "fuse_unk"));
    bpe->ignores_merges = json_is_true(json_object_get(settings, "ignore_merges"));
    bpe->stays_whole = stays_whole;
    model->encode = encode;
    model->state = bpe;
    model->is_never_tidied = true;
    return merges_load(&bpe->merges, json_object_get(settings, "merges"), ids, arena, error);
}
