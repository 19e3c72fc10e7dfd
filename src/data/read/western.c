#include "data/read/western.h"

#include <string.h>
#include <utf8proc.h>

enum {
    FIRST_OWN = 0x80,
    FIRST_LATIN = 0xa0,
    FIRST_LETTER = 0xc0,
    FOREIGN_RUN = 4,
    FOREIGN_LETTERS = 3
};

static const int32_t OWN_CHARACTERS[FIRST_LATIN - FIRST_OWN] = {
    0x20ac, -1,     0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
    0x2039, 0x0152, -1,     0x017d, -1,     -1,     0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
    0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, -1,     0x017e, 0x0178,
};

/* Only for lead bytes that would read as Â, Ã, â, ï or ð before symbols. Others are valid UTF-8
 * by chance, as is the end of „groß“. */
static bool starts_utf8(const uint8_t *at, size_t left) {
    int32_t character;
    return strchr("\xc2\xc3\xe2\xef\xf0", at[0]) &&
           utf8proc_iterate(at, (utf8proc_ssize_t)left, &character) > 1;
}

int32_t western_character(const uint8_t *at, size_t left) {
    if (at[0] < FIRST_OWN) {
        return at[0];
    }
    if (at[0] < FIRST_LATIN) {
        return OWN_CHARACTERS[at[0] - FIRST_OWN];
    }
    return starts_utf8(at, left) ? -1 : at[0];
}

/* Accented letters stand among ASCII ones. Cyrillic, Greek, Arabic and CJK make whole words. */
bool western_is_likely(const uint8_t *bytes, size_t size) {
    size_t western = 0;
    size_t foreign = 0;
    for (size_t start = 0, end = 0; start < size; start = ++end) {
        size_t letters = 0;
        bool varies = false;
        for (; end < size && bytes[end] >= FIRST_OWN; end++) {
            letters += bytes[end] >= FIRST_LETTER;
            varies |= bytes[end] != bytes[start];
        }
        bool is_cut_utf8 = end == size && bytes[start] >= 0xe0 && letters == 1;
        if (varies && (end - start >= FOREIGN_RUN || letters >= FOREIGN_LETTERS || is_cut_utf8)) {
            foreign += end - start;
        } else {
            western += end > start;
        }
    }
    return foreign <= western;
}
