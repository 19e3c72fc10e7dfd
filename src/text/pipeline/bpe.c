/* RoBERTa's scheme: split into runs of one kind of character, then merge the bytes of each. */
#include <pthread.h>
#include <string.h>

#include "base/strings.h"
#include "text/pipeline/merges.h"
#include "text/pipeline/pattern.h"
#include "text/pipeline/scheme.h"
#include "text/pipeline/workspace.h"
#include "text/tokenizer_json.h"

typedef struct {
    bool add_prefix_space;
    int32_t byte_ids[256]; /* -1 for a byte that the vocabulary lacks */
    int32_t unknown;       /* -1 if such a byte is dropped */
    bool fuse_unknown;
    Merges merges;
} ByteBpe;

static size_t normalize(const void *state, Text text, char *out) {
    (void)state;
    memcpy(out, text.data, text.size);
    return text.size;
}

static Pattern words;

static void compile_words(void) {
    static const char text[] =
        "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+";
    pattern_compile(&words, (Text){text, strlen(text)}, &(Error){0});
}

static size_t first_word_size(Text text) {
    PatternSearch search = {.pattern = &words, .text = text};
    size_t size = pattern_search_next(&search) ? search.end : text.size;
    pattern_search_end(&search);
    return size;
}

static void merge_word(const ByteBpe *model, Text word, Bytes *ids) {
    size_t first = BYTES_COUNT(ids, int32_t);
    bool fuses = false;
    for (size_t i = 0; i < word.size; i++) {
        int32_t id = model->byte_ids[(uint8_t)word.data[i]];
        if (id >= 0 || (model->unknown >= 0 && !fuses)) {
            BYTES_PUSH(ids, int32_t, id >= 0 ? id : model->unknown);
        }
        fuses = id < 0 && model->fuse_unknown;
    }
    merges_apply(&model->merges, ids, first);
}

static void merge_words(const ByteBpe *model, Text text, Bytes *ids) {
    PatternSearch search = {.pattern = &words, .text = text};
    while (pattern_search_next(&search)) {
        merge_word(model, text_slice(text, search.start, search.end), ids);
    }
    ids->failed |= !pattern_search_end(&search);
}

static void encode_after_space(const void *state, Text text, Bytes *ids) {
    if (text.size == 0 || text.data[0] == ' ') {
        merge_words(state, text, ids);
        return;
    }
    Workspace workspace;
    char *spaced = workspace_open(&workspace, text.size + 1, 1, ids);
    if (spaced) {
        spaced[0] = ' ';
        memcpy(spaced + 1, text.data, text.size);
        merge_words(state, (Text){spaced, text.size + 1}, ids);
        workspace_close(&workspace);
    }
}

static void encode(const void *state, Text text, Bytes *ids) {
    const ByteBpe *model = state;
    if (model->add_prefix_space) {
        encode_after_space(model, text, ids);
    } else {
        merge_words(model, text, ids);
    }
}

/* In tokens, a visible Latin-1 character stands for its own byte. The other bytes take the
 * characters from U+0100 on, which makes the space U+0120. */
static void read_vocabulary(ByteBpe *model, json_t *ids, bool *continues_word) {
    for (int32_t byte = 0, spare = 0x100; byte < 256; byte++) {
        bool visible = (byte > ' ' && byte <= '~') || (byte > 0xa0 && byte != 0xad);
        char token[4];
        char *end = text_put(token, visible ? byte : spare++);
        json_t *id = json_object_getn(ids, token, (size_t)(end - token));
        model->byte_ids[byte] = id ? (int32_t)json_integer_value(id) : -1;
    }
    const char *token;
    json_t *id;
    json_object_foreach (ids, token, id) {
        continues_word[json_integer_value(id)] =
            !string_starts_with(token, "\u0120") && json_integer_value(id) != model->unknown;
    }
}

static bool read_settings(ByteBpe *model, json_t *settings, json_t *ids, Error *error) {
    static const char *const unsupported[] = {"dropout", "continuing_subword_prefix",
                                              "end_of_word_suffix", "byte_fallback",
                                              "ignore_merges"};
    for (size_t i = 0; i < COUNT_OF(unsupported); i++) {
        if (!tokenizer_json_check_off(settings, unsupported[i], error)) {
            return false;
        }
    }
    json_t *unknown = json_object_get(settings, "unk_token");
    model->unknown = tokenizer_json_find_id(ids, unknown);
    model->fuse_unknown = json_is_true(json_object_get(settings, "fuse_unk"));
    return model->unknown >= 0 || !tokenizer_json_is_set(unknown) ||
           FAIL_DAMAGED(error, "the vocabulary lacks the model's 'unk_token'");
}

static bool read_steps(ByteBpe *model, json_t *description, Error *error) {
    StepList normalizers = {json_object_get(description, "normalizer"), "normalizers", 0};
    if (tokenizer_json_next_step(&normalizers)) {
        return tokenizer_json_refuse(tokenizer_json_next_step(&normalizers), "normalizer",
                                     "no normalizer before BPE", error);
    }
    json_t *splitter = json_object_get(description, "pre_tokenizer");
    if (!tokenizer_json_has_type(splitter, "ByteLevel")) {
        return tokenizer_json_refuse(splitter, "pre-tokenizer", "ByteLevel before BPE", error);
    }
    int prefix, splits = true;
    if (json_unpack(splitter, "{s:b, s?b}", "add_prefix_space", &prefix, "use_regex", &splits) !=
            0 ||
        !splits) {
        return FAIL_INPUT(error, "this ByteLevel is not supported; use a tokenizer that sets "
                                 "'add_prefix_space' and leaves 'use_regex' true");
    }
    model->add_prefix_space = prefix;
    return true;
}

static bool load(json_t *description, json_t *ids, Arena *arena, Steps *steps, Error *error) {
    if (!json_is_object(ids)) {
        return FAIL_DAMAGED(error, "BPE needs an object that maps tokens to ids");
    }
    ByteBpe *model = arena_alloc(arena, 1, sizeof *model);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile_words);
    if (!model || !words.code) {
        return FAIL_MEMORY(error);
    }
    json_t *settings = json_object_get(description, "model");
    if (!read_steps(model, description, error) || !read_settings(model, settings, ids, error)) {
        return false;
    }
    read_vocabulary(model, ids, steps->continues_word);
    *steps = (Steps){
        model,          1, normalize, encode, encode_after_space, steps->continues_word, false,
        first_word_size};
    return merges_load(&model->merges, json_object_get(settings, "merges"), ids, arena, error);
}

const Scheme BYTE_BPE = {"BPE", "merges", load};
