/* Characters as the tokenizers package sees them. It mixes several versions of Unicode, so its
 * classes come from tables of its answers and not from the installed utf8proc. */
#ifndef PACKTRAIN_TEXT_COMMON_UNICODE_H
#define PACKTRAIN_TEXT_COMMON_UNICODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <utf8proc.h>

/* Borrowed UTF-8, not ended by a NUL. */
typedef struct {
    const char *data;
    size_t size;
} Text;

#define TEXT_OF(literal) ((Text){literal, sizeof(literal) - 1})

/* The generated tables hold these numbers. */
enum {
    UNICODE_CONTROL = 1, /* what BERT's cleaning removes */
    UNICODE_SPACE = 2,
    UNICODE_PUNCTUATION = 4, /* with every ASCII symbol */
    UNICODE_ACCENT = 8,
    UNICODE_IDEOGRAPH = 16,
    UNICODE_WORD = 32,        /* \w */
    UNICODE_NORMALIZES = 64,  /* NFD splits or reorders it */
    UNICODE_COMPATIBLE = 128, /* NFKD changes it further */
    UNICODE_NUMBER = 256,     /* what the pre-tokenizer Digits splits off */
    /* What it does to a neighbour in a grapheme. */
    UNICODE_JOINS_PREVIOUS = 512,
    UNICODE_JOINS_NEXT = 1024,
    UNICODE_JOINS_NONE = 2048,
    UNICODE_MARK = 4096, /* what StripAccents removes: spacing marks too */
};

enum { UNICODE_END = 0x110000, UNICODE_MAX_DECOMPOSED = 18 };

/* Call before any lookup; any thread may, any number of times. */
void unicode_prepare(void);

extern uint16_t unicode_class_table[UNICODE_END];

static inline unsigned unicode_classes(int32_t character) {
    return unicode_class_table[character];
}

/* The mapping to one character, which ignores context. */
int32_t unicode_lower(int32_t character);

/* Writes the decomposition, or the character itself, and returns the count. */
size_t unicode_decompose(int32_t character, bool compatible, int32_t parts[UNICODE_MAX_DECOMPOSED]);

/* The character that NFC makes of two, or 0. */
int32_t unicode_compose(int32_t first, int32_t second);
int unicode_combining_class(int32_t character);

/* The offset of the first byte from `offset` on that is not ASCII, or the text's size. */
size_t text_skip_ascii(Text text, size_t offset);

/* How many leading bytes are valid UTF-8. */
size_t text_valid_size(Text text);

/* For a text that starts with a broken character, how many bytes of it are there. */
size_t text_broken_size(Text text);

static inline bool text_starts_with(Text text, Text start) {
    return text.size >= start.size && memcmp(text.data, start.data, start.size) == 0;
}

static inline bool text_is_inside_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

/* Four bytes as a number. */
uint32_t text_little_endian(const char *bytes);

/* The functions below need valid UTF-8. */

static inline Text text_slice(Text text, size_t start, size_t end) {
    return (Text){text.data + start, end - start};
}

static inline size_t text_count_characters(Text text) {
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++) {
        count += !text_is_inside_character(text.data[i]);
    }
    return count;
}

/* The character at `*offset`, which moves past it. */
static inline int32_t text_next(Text text, size_t *offset) {
    const uint8_t *bytes = (const uint8_t *)text.data + *offset;
    int32_t character = bytes[0];
    size_t size = character < 0x80 ? 1 : character < 0xe0 ? 2 : character < 0xf0 ? 3 : 4;
    if (size > 1) {
        character &= 0x7f >> size;
        for (size_t i = 1; i < size; i++) {
            character = character << 6 | (bytes[i] & 0x3f);
        }
    }
    *offset += size;
    return character;
}

/* The character that ends at `*offset`, which moves to its start. */
int32_t text_previous(Text text, size_t *offset);

/* The offset after, or before, the white space that touches `offset`. */
size_t text_skip_spaces(Text text, size_t offset);
size_t text_skip_spaces_back(Text text, size_t offset);

/* The offset after the extended grapheme cluster that starts at `offset`. */
size_t text_grapheme_end(Text text, size_t offset);

/* Writes a character and returns the position after it. */
static inline char *text_put(char *out, int32_t character) {
    if (character < 0x80) {
        *out = (char)character;
        return out + 1;
    }
    return out + utf8proc_encode_char(character, (uint8_t *)out);
}

#endif
