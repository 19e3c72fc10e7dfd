/* The alphabet of byte-level BPE. A visible Latin-1 character stands for its own byte. The other
 * bytes take the characters from U+0100 on, in order, which makes the space U+0120. */
#ifndef PACKTRAIN_TEXT_BYTE_LEVEL_H
#define PACKTRAIN_TEXT_BYTE_LEVEL_H

#include "base/bytes.h"
#include "text/common/unicode.h"

#define BYTE_LEVEL_SPACE "\u0120"

static inline int32_t byte_level_character(uint8_t byte) {
    if (byte <= ' ') {
        return 0x100 + byte;
    }
    return byte == 0xad ? 0x143 : byte >= 0x7f && byte <= 0xa0 ? 0x121 + (byte - 0x7f) : byte;
}

/* Appends the bytes that a token stands for. A token with other characters stands for itself. */
void byte_level_append(Bytes *bytes, Text token);

/* With byte fallback, the tokens "<0x00>" to "<0xFF>" stand for bytes. -1 for any other token. */
int byte_fallback_value(Text token);

#endif
