#include "text/pipeline/byte_level.h"

#include <ctype.h>
#include <stdlib.h>

/* -1 for a character outside the alphabet. */
static int byte_of(int32_t character) {
    int32_t rank = character - 0x100;
    int32_t byte = rank < 0      ? character
                   : rank <= ' ' ? rank
                   : rank < 0x43 ? rank - 0x21 + 0x7f
                                 : 0xad;
    return byte_level_character((uint8_t)byte) == character ? byte : -1;
}

void byte_level_append(Bytes *bytes, Text token) {
    size_t start = bytes->size;
    for (size_t offset = 0; offset < token.size;) {
        int byte = byte_of(text_next(token, &offset));
        if (byte < 0) {
            bytes_truncate(bytes, start);
            bytes_append(bytes, token.data, token.size);
            return;
        }
        BYTES_PUSH(bytes, uint8_t, (uint8_t)byte);
    }
}

int byte_fallback_value(Text token) {
    bool is_byte = token.size == 6 && text_starts_with(token, TEXT_OF("<0x")) &&
                   token.data[5] == '>' && isxdigit((uint8_t)token.data[3]) &&
                   isxdigit((uint8_t)token.data[4]);
    return is_byte ? (int)strtol(token.data + 3, NULL, 16) : -1;
}
