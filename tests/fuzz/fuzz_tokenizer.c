/* A tokenizer's folder, with a part for each file. What loads then encodes and decodes the part
 * "text", and must give the same ids after it is saved and loaded again. */
#include <string.h>

#include "base/files.h"
#include "fuzz/fuzz.h"
#include "text/samples.h"
#include "text/tokenizer.h"

static const char SAMPLE[] = "The caf\xc3\xa9's  \xef\xac\x81ne e\xcc\x81, isn't it? [MASK] <mask>"
                             "<extra_id_0></s>\t\xe6\x9d\xb1\xe4\xba\xac 12 \xf0\x9f\x99\x82 ";

static void check_ids(const Tokenizer *tokenizer, const int32_t *ids, size_t count) {
    for (size_t i = 0; i < count; i++) {
        FUZZ_CHECK(ids[i] >= 0 && ids[i] < tokenizer_size(tokenizer));
        tokenizer_continues_word(tokenizer, ids[i]);
    }
}

static void check_special_tokens(const Tokenizer *tokenizer) {
    TokenFrame frame = tokenizer_frame(tokenizer);
    check_ids(tokenizer, frame.before, frame.before_count);
    check_ids(tokenizer, frame.after, frame.after_count);
    PairFrame pair = tokenizer_pair_frame(tokenizer);
    check_ids(tokenizer, pair.before, pair.before_count);
    check_ids(tokenizer, pair.between, pair.between_count);
    check_ids(tokenizer, pair.after, pair.after_count);
    int32_t named[] = {tokenizer_mask_id(tokenizer), tokenizer_pad_id(tokenizer)};
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        check_ids(tokenizer, &named[i], named[i] != -1);
    }
    FUZZ_CHECK(pair.second_type >= 0 && tokenizer_max_length(tokenizer) >= 0);
}

static Bytes encode(const Tokenizer *tokenizer, Text text) {
    Bytes ids = {0};
    Error error = {0};
    bool ok = tokenizer_encode(tokenizer, text.data, text.size, &ids, &error) &&
              tokenizer_encode_word(tokenizer, text.data, text.size, &ids, &error);
    FUZZ_CHECK_WITH(ok == (text_valid_size(text) == text.size), error.message);
    check_ids(tokenizer, BYTES_ITEMS(&ids, int32_t), BYTES_COUNT(&ids, int32_t));
    return ids;
}

static void check_decoding(const Tokenizer *tokenizer, const int32_t *ids, size_t count) {
    for (int tidy = 0; tidy <= 1; tidy++) {
        Bytes text = {0};
        Error error = {0};
        if (tokenizer_decode(tokenizer, ids, count, tidy, &text, &error)) {
            FUZZ_CHECK(text_valid_size(fuzz_text(&text)) == text.size);
        } else {
            fuzz_refused(&error, "");
        }
        bytes_free(&text);
    }
}

static void check_saved_copy(const Tokenizer *tokenizer, Text text, const Bytes *ids) {
    Error error = {0};
    FUZZ_CHECK_WITH(tokenizer_save(tokenizer, fuzz_folder(), &error), error.message);
    Tokenizer *copy = tokenizer_load(fuzz_folder(), &error);
    FUZZ_CHECK_WITH(copy, error.message);
    Bytes again = encode(copy, text);
    FUZZ_CHECK(again.size == ids->size &&
               memcmp(bytes_text(&again), bytes_text(ids), again.size) == 0);
    FUZZ_CHECK(tokenizer_size(copy) == tokenizer_size(tokenizer));
    bytes_free(&again);
    tokenizer_free(copy);
}

static bool run(Text input) {
    fuzz_write_parts(input, TOKENIZER_FILES);
    Error error = {0};
    Tokenizer *tokenizer = tokenizer_load(fuzz_folder(), &error);
    if (!tokenizer) {
        return fuzz_refused(&error, fuzz_folder());
    }
    check_special_tokens(tokenizer);
    Text text = fuzz_part(input, "text");
    text = text.data ? text : (Text){SAMPLE, strlen(SAMPLE)};
    Bytes ids = encode(tokenizer, text);
    check_decoding(tokenizer, BYTES_ITEMS(&ids, int32_t), BYTES_COUNT(&ids, int32_t));
    /* A model can generate ids that no text gives. */
    int32_t size = tokenizer_size(tokenizer);
    int32_t others[] = {-1, 0, 1, 2, 3, size / 2, size - 1, size, INT32_MAX};
    check_decoding(tokenizer, others, COUNT_OF(others));
    check_saved_copy(tokenizer, text, &ids);
    bytes_free(&ids);
    tokenizer_free(tokenizer);
    return true;
}

static void add_tokenizer(json_t *files) {
    const char *folder = sample_folder(files);
    Bytes seed = {0};
    for (const char *const *name = TOKENIZER_FILES; *name; name++) {
        Path path;
        Error error;
        Bytes content = {0};
        if (path_format(&path, &error, "%s/%s", folder, *name) &&
            file_read(path.text, 1 << 20, &content, &error)) {
            fuzz_append_part(&seed, *name, fuzz_text(&content));
        }
        bytes_free(&content);
    }
    fuzz_append_part(&seed, "text", (Text){SAMPLE, strlen(SAMPLE)});
    fuzz_add_seed(fuzz_text(&seed));
    bytes_free(&seed);
}

static void add_seeds(void) {
    fuzz_each_tokenizer(add_tokenizer);
}

const FuzzTarget FUZZ_TARGET = {"tokenizer", run, add_seeds};
