#include "text/unicode.h"

#include <pthread.h>
#include <string.h>

#include "base/error.h"
#include "text/unicode_tables.h"

enum { CASED_END = 0x20000 };

/* Filled only where they are not zero, so most of their pages are never touched. */
uint8_t unicode_class_table[UNICODE_END];
static int32_t lower_shifts[CASED_END];

static void fill_tables(void) {
    for (size_t i = 0; i + 1 < COUNT_OF(CLASS_RUNS); i++) {
        if (CLASS_RUNS[i].classes) {
            memset(unicode_class_table + CLASS_RUNS[i].first, CLASS_RUNS[i].classes,
                   (size_t)(CLASS_RUNS[i + 1].first - CLASS_RUNS[i].first));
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
size_t unicode_decompose(int32_t character, int32_t parts[UNICODE_MAX_DECOMPOSED]) {
    parts[0] = character;
    if (!(unicode_classes(character) & UNICODE_NORMALIZES)) {
        return 1;
    }
    return (size_t)utf8proc_decompose_char(character, parts, UNICODE_MAX_DECOMPOSED,
                                           UTF8PROC_DECOMPOSE, NULL);
}

int unicode_combining_class(int32_t character) {
    return unicode_classes(character) & UNICODE_NORMALIZES
               ? utf8proc_get_property(character)->combining_class
               : 0;
}

size_t text_valid_size(Text text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t offset = 0;
    while (offset < text.size) {
        int32_t character;
        utf8proc_ssize_t size =
            bytes[offset] < 0x80
                ? 1
                : utf8proc_iterate(bytes + offset, (utf8proc_ssize_t)(text.size - offset),
                                   &character);
        if (size < 0) {
            break;
        }
        offset += (size_t)size;
    }
    return offset;
}

int32_t text_previous(Text text, size_t *offset) {
    do {
        --*offset;
    } while ((text.data[*offset] & 0xc0) == 0x80);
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
