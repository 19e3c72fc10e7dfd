/* The words of a raw text, for tagging it. */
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
    Text word = text_slice(text, start, end);
    TextSpan span = {start + text_skip_spaces(word, 0),
                     start + text_skip_spaces_back(word, word.size)};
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

bool tokenizer_split_words(const Tokenizer *tokenizer, const char *text, size_t size, Bytes *spans,
                           Error *error) {
    Bytes words = {0};
    PipelineOutput output = {.words = &words};
    /* Whatever its steps are, this shows whether the tokenizer splits at more than spaces. */
    bool ok = pipeline_encode(&tokenizer->pipeline, TEXT_OF("a,b"), output, error);
    bool is_coarse = BYTES_COUNT(&words, PipelineWord) < 2;
    bytes_truncate(&words, 0);
    ok = ok && pipeline_encode(&tokenizer->pipeline, (Text){text, size}, output, error);
    if (ok) {
        add_words((Text){text, size}, BYTES_ITEMS(&words, PipelineWord),
                  BYTES_COUNT(&words, PipelineWord), is_coarse, spans);
    }
    bytes_free(&words);
    return ok && (!spans->failed || FAIL_MEMORY(error));
}
