/* The words of a raw text, for tagging it. */
#include "base/sizes.h"
#include "text/offsets.h"
#include "text/tokenizer_private.h"

/* Taggers learn from words without their punctuation, and from single characters of these scripts:
 * Thai and Lao, Myanmar, Khmer, kana, and half-width kana. */
static bool stands_alone(int32_t character) {
    static const int32_t UNSPACED[][2] = {
        {0xe00, 0xeff}, {0x1000, 0x109f}, {0x1780, 0x17ff}, {0x3040, 0x30ff}, {0xff66, 0xff9f}};
    for (size_t i = 0; i < COUNT_OF(UNSPACED); i++) {
        if (character >= UNSPACED[i][0] && character <= UNSPACED[i][1]) {
            return true;
        }
    }
    return unicode_classes(character) & (UNICODE_PUNCTUATION | UNICODE_IDEOGRAPH);
}

static void add_trimmed(Text text, size_t start, size_t end, Bytes *spans) {
    TextSpan span = offsets_trim(text.data, (TextSpan){start, end});
    if (span.start < span.end) {
        bytes_append(spans, &span, sizeof span);
    }
}

static void add_parts(Text text, size_t start, size_t end, Bytes *spans) {
    text.size = end;
    for (size_t at = start, next; at < end; at = next) {
        next = at;
        int32_t character = text_next(text, &next);
        bool is_alone = stands_alone(character);
        if (is_alone || unicode_classes(character) & UNICODE_SPACE) {
            next = is_alone ? text_grapheme_end(text, at) : next;
            add_trimmed(text, start, at, spans);
            add_trimmed(text, at, next, spans);
            start = next;
        }
    }
    add_trimmed(text, start, end, spans);
}

/* Normalizing can drop a word's last characters, or fold them into an earlier one, as with accents.
 * They are still part of the word. */
static size_t true_end(Text text, size_t end, size_t next_start) {
    for (size_t next = end; end < next_start && !(unicode_classes(text_next(text, &next)) &
                                                  (UNICODE_SPACE | UNICODE_CONTROL));) {
        end = next;
    }
    return end;
}

static void add_words(Text text, const PipelineWord *words, size_t count, bool is_coarse,
                      Bytes *spans) {
    for (size_t i = 0; i < count;) {
        PipelineWord word = words[i++];
        /* Normalizing can also make several words of one character, such as U+00BD. */
        for (; i < count && words[i].span.start < word.span.end; i++) {
            word.span.end = words[i].span.end > word.span.end ? words[i].span.end : word.span.end;
            word.is_added |= words[i].is_added;
        }
        size_t end = true_end(text, word.span.end, i < count ? words[i].span.start : text.size);
        (is_coarse && !word.is_added ? add_parts : add_trimmed)(text, word.span.start, end, spans);
    }
}

static bool split_words(const Tokenizer *tokenizer, Text text, bool is_coarse, Bytes *spans,
                        Error *error) {
    Bytes words = {0};
    bool ok = pipeline_encode(&tokenizer->pipeline, text, (PipelineOutput){.words = &words}, error);
    if (ok) {
        add_words(text, BYTES_ITEMS(&words, PipelineWord), BYTES_COUNT(&words, PipelineWord),
                  is_coarse, spans);
    }
    bytes_free(&words);
    return ok && (!spans->failed || FAIL_MEMORY(error));
}

bool tokenizer_split_words(const Tokenizer *tokenizer, const char *text, size_t size, Bytes *spans,
                           Error *error) {
    Bytes words = {0};
    PipelineOutput output = {.words = &words};
    /* Whatever its steps are, this shows whether the tokenizer splits at more than spaces. */
    bool ok = pipeline_encode(&tokenizer->pipeline, TEXT_OF("a,b"), output, error);
    bool is_coarse = BYTES_COUNT(&words, PipelineWord) < 2;
    bytes_free(&words);
    return ok && split_words(tokenizer, (Text){text, size}, is_coarse, spans, error);
}

/* A group reaches to the end of its word, or to the next group in that word. So it also has the
 * characters that normalizing drops. */
static void group_tokens(const char *text, const Bytes *offsets, const Bytes *words, bool by_token,
                         Bytes *groups) {
    const TextSpan *spans = BYTES_ITEMS(words, TextSpan);
    TokenGroup group = {0};
    size_t covered = 0; /* by the tokens so far */
    for (size_t i = 0, word = 0; i < BYTES_COUNT(offsets, TextSpan); i++) {
        TextSpan token = offsets_trim(text, BYTES_ITEMS(offsets, TextSpan)[i]);
        bool is_blank = token.start == token.end;
        bool is_in_word = token.start < group.span.end && group.span.start < group.span.end;
        if (i == 0 || !is_in_word || (by_token && !is_blank && token.start >= covered)) {
            group.span.end = is_in_word ? token.start : group.span.end;
            bytes_append(groups, &group, i > 0 ? sizeof group : 0);
            group = (TokenGroup){0, token};
        }
        group.count++;
        if (!is_blank) {
            while (word < BYTES_COUNT(words, TextSpan) && spans[word].start < token.end) {
                word++;
            }
            covered = larger(covered, token.end);
            group.span.end = larger(covered, word > 0 ? spans[word - 1].end : 0);
        }
    }
    bytes_append(groups, &group, group.count > 0 ? sizeof group : 0);
}

bool tokenizer_encode_in_groups(const Tokenizer *tokenizer, const char *text, size_t size,
                                bool by_token, Bytes *ids, Bytes *groups, Error *error) {
    Bytes offsets = {0};
    Bytes words = {0};
    bool ok = tokenizer_encode_with_offsets(tokenizer, text, size, ids, &offsets, error) &&
              split_words(tokenizer, (Text){text, size}, true, &words, error);
    if (ok) {
        group_tokens(text, &offsets, &words, by_token, groups);
    }
    bytes_free(&offsets);
    bytes_free(&words);
    return ok && (!groups->failed || FAIL_MEMORY(error));
}
