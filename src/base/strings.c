#include "base/strings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool string_equal(const char *a, const char *b) {
    return a && b && strcmp(a, b) == 0;
}

bool string_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool string_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

/* The size of the printable UTF-8 character at `at`, or 0 if there is none. */
static size_t printable_size(const unsigned char *at) {
    if (at[0] < 0x80) {
        return at[0] >= 0x20 && at[0] != 0x7f;
    }
    bool is_c1_control = at[0] == 0xc2 && at[1] < 0xa0;
    bool is_overlong = (at[0] == 0xe0 && at[1] < 0xa0) || (at[0] == 0xf0 && at[1] < 0x90);
    bool is_no_character = (at[0] == 0xed && at[1] > 0x9f) || (at[0] == 0xf4 && at[1] > 0x8f);
    if (at[0] < 0xc2 || at[0] > 0xf4 || is_c1_control || is_overlong || is_no_character) {
        return 0;
    }
    size_t size = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    for (size_t i = 1; i < size; i++) {
        if ((at[i] & 0xc0) != 0x80) {
            return 0;
        }
    }
    return size;
}

void string_printable(char *out, size_t capacity, const char *text) {
    enum { ESCAPE_SIZE = 4 };
    const unsigned char *at = (const unsigned char *)text;
    size_t used = 0;
    while (*at) {
        size_t size = printable_size(at);
        if (used + (size ? size : ESCAPE_SIZE) >= capacity) {
            break;
        }
        if (size) {
            memcpy(out + used, at, size);
            used += size;
            at += size;
        } else {
            used += (size_t)snprintf(out + used, capacity - used, "\\x%02X", *at++);
        }
    }
    out[used] = '\0';
}

const char *string_from_environment(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

const char *string_trim(const char *text, size_t *size) {
    static const char BLANKS[] = " \t\r\n";
    text += strspn(text, BLANKS);
    *size = strlen(text);
    while (*size > 0 && strchr(BLANKS, text[*size - 1])) {
        --*size;
    }
    return text;
}
