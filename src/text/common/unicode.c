#include "text/common/unicode.h"

#include <pthread.h>
#include <string.h>

#include "base/error.h"
#include "text/common/unicode_tables.h"

enum { CASED_END = 0x20000 };

/* Filled only where they are not zero, so most of their pages are never touched. */
uint16_t unicode_class_table[UNICODE_END];
static int32_t lower_shifts[CASED_END];

static void fill_tables(void) {
    for (size_t i = 0; i + 1 < COUNT_OF(CLASS_RUNS); i++) {
        uint16_t classes = CLASS_RUNS[i].classes;
        for (int32_t at = CLASS_RUNS[i].first; classes && at < CLASS_RUNS[i + 1].first; at++) {
            unicode_class_table[at] = classes;
        }
    }
    for (size_t i = 0; i < COUNT_OF(LOWER_RUNS); i++) {
        for (int32_t at = LOWER_RUNS[i].first; at <= LOWER_RUNS[i].last; at += LOWER_RUNS[i].step) {
            lower_shifts[at] = LOWER_RUNS[i].shift;
        }
    }
}

void unicode_prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
}

int32_t unicode_lower(int32_t character) {
    return character < CASED_END ? character + lower_shifts[character] : character;
}

/* Unicode never changes an assigned character's decomposition or combining class, so any utf8proc
 * is right about the characters that the tables mark. */
size_t unicode_decompose(int32_t character, bool compatible,
                         int32_t parts[UNICODE_MAX_DECOMPOSED]) {
    unsigned classes = unicode_classes(character);
    compatible = compatible && classes & UNICODE_COMPATIBLE;
    parts[0] = character;
    if (!compatible && !(classes & UNICODE_NORMALIZES)) {
        return 1;
    }
    return (size_t)utf8proc_decompose_char(character, parts, UNICODE_MAX_DECOMPOSED,
                                           UTF8PROC_DECOMPOSE | (compatible ? UTF8PROC_COMPAT : 0),
                                           NULL);
}

/* Some versions of utf8proc let a Hangul syllable swallow U+11A7. */
int32_t unicode_compose(int32_t first, int32_t second) {
    int32_t pair[] = {first, second};
    bool composes = utf8proc_normalize_utf32(pair, 2, UTF8PROC_COMPOSE | UTF8PROC_STABLE) == 1;
    return composes && pair[0] != first && unicode_classes(pair[0]) & UNICODE_NORMALIZES ? pair[0]
                                                                                         : 0;
}

int unicode_combining_class(int32_t character) {
    return unicode_classes(character) & UNICODE_NORMALIZES
               ? utf8proc_get_property(character)->combining_class
               : 0;
}

size_t text_skip_ascii(Text text, size_t offset) {
    for (uint64_t eight; text.size - offset >= sizeof eight; offset += sizeof eight) {
        memcpy(&eight, text.data + offset, sizeof eight);
        if (eight & 0x8080808080808080U) {
            break;
        }
    }
    while (offset < text.size && (uint8_t)text.data[offset] < 0x80) {
        offset++;
    }
    return offset;
}

size_t text_valid_size(Text text) {
    size_t offset = 0;
    while ((offset = text_skip_ascii(text, offset)) < text.size) {
        int32_t character;
        utf8proc_ssize_t size =
            utf8proc_iterate((const uint8_t *)text.data + offset,
                             (utf8proc_ssize_t)(text.size - offset), &character);
        if (size < 0) {
            break;
        }
        offset += (size_t)size;
    }
    return offset;
}

/* The second byte's range rules out long forms, surrogates and what is past U+10FFFF. */
size_t text_broken_size(Text text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    uint8_t lowest = bytes[0] == 0xe0 ? 0xa0 : bytes[0] == 0xf0 ? 0x90 : 0x80;
    uint8_t highest = bytes[0] == 0xed ? 0x9f : bytes[0] == 0xf4 ? 0x8f : 0xbf;
    if (bytes[0] < 0xe0 || bytes[0] > 0xf4 || text.size < 2 || bytes[1] < lowest ||
        bytes[1] > highest) {
        return 1;
    }
    return bytes[0] >= 0xf0 && text.size > 2 && text_is_inside_character(text.data[2]) ? 3 : 2;
}

uint32_t text_little_endian(const char *bytes) {
    uint32_t number = 0;
    for (size_t i = 0; i < sizeof number; i++) {
        number |= (uint32_t)(uint8_t)bytes[i] << (8 * i);
    }
    return number;
}

int32_t text_previous(Text text, size_t *offset) {
    do {
        --*offset;
    } while (text_is_inside_character(text.data[*offset]));
    size_t start = *offset;
    return text_next(text, &start);
}

size_t text_skip_spaces(Text text, size_t offset) {
    size_t next = offset;
    while (next < text.size && unicode_classes(text_next(text, &next)) & UNICODE_SPACE) {
        offset = next;
    }
    return offset;
}

size_t text_skip_spaces_back(Text text, size_t offset) {
    size_t next = offset;
    while (next > 0 && unicode_classes(text_previous(text, &next)) & UNICODE_SPACE) {
        offset = next;
    }
    return offset;
}

/* The tables decide about single characters. utf8proc adds the sequences: Hangul syllables, flags,
 * emoji and, from version 2.9, Indic conjuncts. */
static bool joins(int32_t previous, int32_t character, int32_t *state) {
    unsigned before = unicode_classes(previous), after = unicode_classes(character);
    if ((before | after) & UNICODE_JOINS_NONE) {
        return previous == '\r' && character == '\n';
    }
    bool in_sequence =
        character >= 0x80 && !utf8proc_grapheme_break_stateful(previous, character, state);
    if (before & UNICODE_JOINS_NEXT || after & UNICODE_JOINS_PREVIOUS) {
        return true;
    }
    /* Not if utf8proc's version of Unicode joins one of the two to anything. */
    return in_sequence && utf8proc_grapheme_break(previous, 'a') &&
           utf8proc_grapheme_break('a', character);
}

size_t text_grapheme_end(Text text, size_t offset) {
    int32_t state = 0;
    int32_t previous = text_next(text, &offset);
    for (size_t next = offset; offset < text.size; offset = next) {
        int32_t character = text_next(text, &next);
        if (!joins(previous, character, &state)) {
            break;
        }
        previous = character;
    }
    return offset;
}
