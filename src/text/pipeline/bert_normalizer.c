#include "text/pipeline/bert_normalizer.h"

#include <limits.h>
#include <string.h>

#include "text/tokenizer_json.h"

enum { CAPITAL_I_WITH_DOT = 0x130, DOT_ABOVE = 0x307 };

bool bert_normalizer_read(BertNormalizer *normalizer, json_t *description, Error *error) {
    *normalizer = (BertNormalizer){0};
    if (!tokenizer_json_is_set(description)) {
        return true;
    }
    if (!tokenizer_json_has_type(description, "BertNormalizer")) {
        return tokenizer_json_refuse(description, "normalizer", "BertNormalizer", error);
    }
    int clean, ideographs, lower;
    json_t *strip = NULL;
    if (json_unpack(description, "{s:b, s:b, s:b, s?o}", "clean_text", &clean,
                    "handle_chinese_chars", &ideographs, "lowercase", &lower, "strip_accents",
                    &strip) != 0 ||
        (tokenizer_json_is_set(strip) && !json_is_boolean(strip))) {
        return FAIL_DAMAGED(error, "each setting of the normalizer must be true or false");
    }
    *normalizer = (BertNormalizer){
        clean, ideographs, tokenizer_json_is_set(strip) ? json_is_true(strip) : lower, lower};
    return true;
}

typedef struct {
    const BertNormalizer *normalizer;
    char *end;
    size_t marks_size; /* the bytes of combining marks before the end */
} Output;

/* Canonical order: a stable sort by combining class. Few marks outlive the stripping of accents,
 * and those have few classes, so there is a pass for each. */
static void sort_marks(Output *output) {
    size_t size = output->marks_size;
    char *out = output->end - size;
    Text marks = {memcpy(output->end, out, size), size};
    for (int current = 0, following; current != INT_MAX; current = following) {
        following = INT_MAX;
        for (size_t offset = 0; offset < size;) {
            int32_t mark = text_next(marks, &offset);
            int order = unicode_combining_class(mark);
            if (order == current) {
                out = text_put(out, mark);
            } else if (order > current && order < following) {
                following = order;
            }
        }
    }
}

static void end_marks(Output *output) {
    if (output->marks_size) {
        sort_marks(output);
        output->marks_size = 0;
    }
}

static void put_cased(Output *output, int32_t character) {
    bool lower = output->normalizer->lower;
    output->end = text_put(output->end, lower ? unicode_lower(character) : character);
    if (lower && character == CAPITAL_I_WITH_DOT) {
        output->end = text_put(output->end, DOT_ABOVE);
    }
}

static void put_without_accents(Output *output, int32_t character) {
    int32_t parts[UNICODE_MAX_DECOMPOSED];
    size_t count = unicode_decompose(character, parts);
    for (size_t i = 0; i < count; i++) {
        bool combines = unicode_combining_class(parts[i]) != 0;
        if (!combines) {
            end_marks(output);
        }
        if (unicode_classes(parts[i]) & UNICODE_ACCENT) {
            continue;
        }
        const char *start = output->end;
        put_cased(output, parts[i]);
        output->marks_size += combines ? (size_t)(output->end - start) : 0;
    }
}

static void put_ascii(Output *output, int32_t character) {
    end_marks(output);
    bool lowers = output->normalizer->lower && character >= 'A' && character <= 'Z';
    *output->end++ = (char)(lowers ? character - 'A' + 'a' : character);
}

static void put_character(Output *output, int32_t character) {
    const BertNormalizer *normalizer = output->normalizer;
    unsigned classes = unicode_classes(character);
    if (normalizer->clean && classes & (UNICODE_CONTROL | UNICODE_SPACE)) {
        if (!(classes & UNICODE_CONTROL)) {
            put_ascii(output, ' ');
        }
        return;
    }
    bool apart = normalizer->space_ideographs && classes & UNICODE_IDEOGRAPH;
    if (apart) {
        put_ascii(output, ' ');
    }
    if (normalizer->strip_accents) {
        put_without_accents(output, character);
    } else {
        put_cased(output, character);
    }
    if (apart) {
        put_ascii(output, ' ');
    }
}

size_t bert_normalizer_apply(const BertNormalizer *normalizer, Text text, char *out) {
    Output output = {.normalizer = normalizer};
    output.end = out;
    for (size_t offset = 0; offset < text.size;) {
        int32_t character = text_next(text, &offset);
        if (character >= ' ' && character <= '~') {
            put_ascii(&output, character);
        } else {
            put_character(&output, character);
        }
    }
    end_marks(&output);
    return (size_t)(output.end - out);
}
