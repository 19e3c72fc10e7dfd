/* A tokenizer's folder, with a part for each file. What loads then encodes, splits and decodes the
 * part "text", and must give the same ids after it is saved and loaded again. */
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

/* Valid text is refused only where the steps make it too long or a pattern takes too long. */
static bool check_outcome(bool ok, Text text, const Error *error) {
    if (text_valid_size(text) < text.size) {
        FUZZ_CHECK(!ok);
    } else if (!ok) {
        fuzz_refused(error, strstr(error->message, "times as long") ? "" : "too many steps");
    }
    return ok;
}

static Bytes encode(const Tokenizer *tokenizer, Text text) {
    Bytes ids = {0};
    Error error = {0};
    bool ok = tokenizer_encode(tokenizer, text.data, text.size, &ids, &error) &&
              tokenizer_encode_word(tokenizer, text.data, text.size, &ids, &error);
    check_outcome(ok, text, &error);
    check_ids(tokenizer, BYTES_ITEMS(&ids, int32_t), BYTES_COUNT(&ids, int32_t));
    return ids;
}

/* Each is whole characters of the text. Words are also in order, and not empty. */
static void check_spans(Text text, const Bytes *spans, bool are_words) {
    for (size_t i = 0, end = 0; i < BYTES_COUNT(spans, TextSpan); i++) {
        TextSpan span = BYTES_ITEMS(spans, TextSpan)[i];
        FUZZ_CHECK(span.start <= span.end && span.end <= text.size);
        FUZZ_CHECK(text_valid_size(text_slice(text, span.start, span.end)) ==
                   span.end - span.start);
        FUZZ_CHECK(!are_words || (span.start >= end && span.start < span.end));
        end = span.end;
    }
}

/* `expected` starts with the ids of the text. */
static void check_offsets_and_words(const Tokenizer *tokenizer, Text text, const Bytes *expected) {
    Bytes ids = {0}, offsets = {0}, words = {0};
    Error error = {0};
    if (check_outcome(
            tokenizer_encode_with_offsets(tokenizer, text.data, text.size, &ids, &offsets, &error),
            text, &error)) {
        FUZZ_CHECK(ids.size <= expected->size &&
                   memcmp(bytes_text(&ids), bytes_text(expected), ids.size) == 0);
        FUZZ_CHECK(BYTES_COUNT(&offsets, TextSpan) == BYTES_COUNT(&ids, int32_t));
        check_spans(text, &offsets, false);
    }
    if (check_outcome(tokenizer_split_words(tokenizer, text.data, text.size, &words, &error), text,
                      &error)) {
        check_spans(text, &words, true);
    }
    bytes_free(&ids);
    bytes_free(&offsets);
    bytes_free(&words);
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
    check_offsets_and_words(tokenizer, text, &ids);
    /* A model can generate ids that no text gives. */
    int32_t size = tokenizer_size(tokenizer);
    int32_t others[] = {-1, 0, 1, 2, 3, size / 2, size - 1, size, INT32_MAX};
    check_decoding(tokenizer, others, COUNT_OF(others));
    check_saved_copy(tokenizer, text, &ids);
    bytes_free(&ids);
    tokenizer_free(tokenizer);
    return true;
}

static void add_folder(const char *folder) {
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

static void add_tokenizer(json_t *files) {
    add_folder(sample_folder(files));
}

static void add_seeds(void) {
    add_folder("tests/fixtures/marian");
    fuzz_each_tokenizer(add_tokenizer);
}

const FuzzTarget FUZZ_TARGET = {"tokenizer", run, add_seeds};
