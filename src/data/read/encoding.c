#include "data/read/encoding.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "data/read/source.h"
#include "data/read/western.h"
#include "data/read/wrong_formats.h"

enum { LONGEST_CHARACTER = 4, BYTE_ORDER_MARK = 0xfeff, SHOWN_BYTES = 24 };

typedef enum { UTF8, UTF16_LITTLE, UTF16_BIG, WESTERN } Encoding;

struct Decoder {
    const char *path;
    Listener listener;
    Source *source;
    bool is_drained; /* the source has no more */
    Encoding encoding;
    bool has_text;       /* a character other than a byte-order mark has come */
    size_t non_ascii;    /* characters so far */
    size_t western_line; /* where that encoding showed */
    size_t line;         /* of the next character, once the held CRs are added */
    size_t held_returns; /* CRs that an LF may still join */
    size_t raw_size;
    size_t clean_size;
    uint8_t raw[DECODER_CHUNK_BYTES];
    uint8_t clean[3 * DECODER_CHUNK_BYTES + 2]; /* the euro sign triples; two CRs may be held */
};

static bool fill(Decoder *decoder, Error *error) {
    size_t size = decoder->is_drained ? 0 : sizeof decoder->raw - decoder->raw_size;
    if (!source_read(decoder->source, decoder->raw + decoder->raw_size, &size, error)) {
        return false;
    }
    decoder->raw_size += size;
    decoder->is_drained |= decoder->raw_size < sizeof decoder->raw;
    return true;
}

/* Without a mark, UTF-16 shows in its ASCII characters: many zero bytes, nearly all on one side. */
static Encoding detect_encoding(const uint8_t *raw, size_t size) {
    if (size >= 2 && memcmp(raw, "\xff\xfe", 2) == 0) {
        return UTF16_LITTLE;
    }
    if (size >= 2 && memcmp(raw, "\xfe\xff", 2) == 0) {
        return UTF16_BIG;
    }
    size_t zeros[2] = {0, 0};
    for (size_t i = 0; i < size; i++) {
        zeros[i % 2] += raw[i] == 0;
    }
    size_t side = zeros[1] > zeros[0];
    if (zeros[side] < 4 || zeros[side] < size / 8 || zeros[!side] > zeros[side] / 8) {
        return UTF8;
    }
    return side ? UTF16_LITTLE : UTF16_BIG;
}

Decoder *decoder_open(const char *path, Listener listener, Error *error) {
    Decoder *decoder = calloc(1, sizeof *decoder);
    if (!decoder) {
        FAIL_MEMORY(error);
        return NULL;
    }
    decoder->path = path;
    decoder->listener = listener;
    decoder->line = 1;
    decoder->source = source_open(path, error);
    if (!decoder->source || !fill(decoder, error) ||
        !signatures_check(path, decoder->raw, decoder->raw_size, error)) {
        decoder_close(decoder);
        return NULL;
    }
    decoder->encoding = detect_encoding(decoder->raw, decoder->raw_size);
    return decoder;
}

void decoder_close(Decoder *decoder) {
    if (decoder) {
        source_close(decoder->source);
    }
    free(decoder);
}

static int32_t utf16_unit(Encoding encoding, const uint8_t *at) {
    return encoding == UTF16_BIG ? at[0] << 8 | at[1] : at[1] << 8 | at[0];
}

/* Returns the bytes that the character takes, or 0 if they are not valid. */
static size_t decode(Encoding encoding, const uint8_t *at, size_t left, int32_t *character) {
    if (encoding == UTF8 && at[0] < 0x80) {
        *character = at[0];
        return 1;
    }
    if (encoding == UTF8) {
        utf8proc_ssize_t size = utf8proc_iterate(at, (utf8proc_ssize_t)left, character);
        return size > 0 ? (size_t)size : 0;
    }
    if (encoding == WESTERN) {
        *character = western_character(at, left);
        return *character >= 0;
    }
    if (left < 2) {
        return 0;
    }
    *character = utf16_unit(encoding, at);
    if (*character < 0xd800 || *character > 0xdfff) {
        return 2;
    }
    int32_t low = left < 4 ? 0 : utf16_unit(encoding, at + 2);
    if (*character > 0xdbff || low < 0xdc00 || low > 0xdfff) {
        return 0;
    }
    *character = 0x10000 + ((*character - 0xd800) << 10) + (low - 0xdc00);
    return 4;
}

static void end_line(Decoder *decoder) {
    decoder->clean[decoder->clean_size++] = '\n';
    decoder->line++;
}

static void release_returns(Decoder *decoder, size_t kept) {
    for (; decoder->held_returns > kept; decoder->held_returns--) {
        end_line(decoder);
    }
}

/* CR CR LF is one line end too: it is CR LF written through a Windows text stream. */
static void emit(Decoder *decoder, int32_t character) {
    decoder->non_ascii += character > 0x7f;
    if (character == BYTE_ORDER_MARK && !decoder->has_text) {
        return;
    }
    decoder->has_text = true;
    if (character == '\r') {
        release_returns(decoder, 1);
        decoder->held_returns++;
        return;
    }
    if (character == '\n') {
        decoder->held_returns = 0;
        end_line(decoder);
        return;
    }
    release_returns(decoder, 0);
    uint8_t *out = decoder->clean + decoder->clean_size;
    decoder->clean_size += (size_t)utf8proc_encode_char(character, out);
}

/* Whether eight bytes are all ASCII, and none a control character up to CR. */
static bool is_plain_word(const uint8_t *at) {
    static const uint64_t each_byte = 0x0101010101010101;
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return !((word | (word - ('\r' + 1) * each_byte)) & 0x80 * each_byte);
}

/* Copies the UTF-8 that needs no change, which is nearly all, and returns where it ends. */
static size_t copy_clean_run(Decoder *decoder, size_t start, size_t end) {
    if (decoder->encoding != UTF8 || !decoder->has_text || decoder->held_returns) {
        return start;
    }
    const uint8_t *raw = decoder->raw;
    size_t at = start;
    while (at < end) {
        int32_t character = 1;
        size_t size = at + sizeof(uint64_t) <= end && is_plain_word(raw + at)
                          ? sizeof(uint64_t)
                          : decode(UTF8, raw + at, decoder->raw_size - at, &character);
        if (!size || !character || character == '\r') {
            break;
        }
        decoder->line += character == '\n';
        decoder->non_ascii += character > 0x7f;
        at += size;
    }
    memcpy(decoder->clean + decoder->clean_size, raw + start, at - start);
    decoder->clean_size += at - start;
    return at;
}

static bool fail_character(const Decoder *decoder, bool is_nul, uint8_t byte, Error *error) {
    size_t line = decoder->line + decoder->held_returns;
    if (is_nul) {
        return FAIL_INPUT(error,
                          "%s:%zu: the line holds a NUL character, so the file is damaged or not "
                          "text; save it as UTF-8 text",
                          decoder->path, line);
    }
    if (decoder->encoding == WESTERN) {
        return FAIL_INPUT(
            error,
            "%s:%zu: not valid UTF-8 on line %zu, and not Windows-1252 here (byte 0x%02X); the "
            "file has another encoding or mixes two, so save it as UTF-8",
            decoder->path, line, decoder->western_line, byte);
    }
    if (decoder->encoding != UTF8) {
        return FAIL_INPUT(error,
                          "%s:%zu: not valid UTF-16: half of a character is missing; repair the "
                          "line and save the file as UTF-8",
                          decoder->path, line);
    }
    return FAIL_INPUT(error,
                      "%s:%zu: not valid UTF-8 (byte 0x%02X); repair the line or, if the file has "
                      "another encoding, convert it, as with 'iconv -f ENCODING -t UTF-8'",
                      decoder->path, line, byte);
}

/* Any guess can be wrong, so the user sees a piece of what it gives. */
static void turn_western(Decoder *decoder) {
    decoder->encoding = WESTERN;
    decoder->western_line = decoder->line + decoder->held_returns;
    uint8_t shown[LONGEST_CHARACTER * SHOWN_BYTES];
    size_t size = 0;
    for (size_t at = 0; at < decoder->raw_size && at < SHOWN_BYTES; at++) {
        int32_t character = western_character(decoder->raw + at, decoder->raw_size - at);
        if (character < ' ') {
            break;
        }
        size += (size_t)utf8proc_encode_char(character, shown + size);
    }
    event_warning(decoder->listener,
                  "%s:%zu: not UTF-8, so the file is read as Windows-1252, which gives \"%.*s\" "
                  "here; if that is wrong, save it as UTF-8",
                  decoder->path, decoder->western_line, (int)size, (const char *)shown);
}

bool decoder_read(Decoder *decoder, Bytes *text, Error *error) {
    if (!fill(decoder, error)) {
        return false;
    }
    /* The last bytes of a chunk wait for the next, which may complete their character. */
    bool is_last = decoder->is_drained;
    size_t end = is_last ? decoder->raw_size : decoder->raw_size - LONGEST_CHARACTER;
    size_t at = 0;
    decoder->clean_size = 0;
    while (at < end) {
        int32_t character = 0;
        size_t size =
            decode(decoder->encoding, decoder->raw + at, decoder->raw_size - at, &character);
        /* The first byte beyond ASCII settles the encoding, once it starts a chunk to judge by. */
        bool is_open = !size && decoder->encoding == UTF8 && !decoder->non_ascii;
        if (is_open && at > 0) {
            break;
        }
        if (is_open && western_character(decoder->raw, decoder->raw_size) >= 0 &&
            western_is_likely(decoder->raw, decoder->raw_size)) {
            turn_western(decoder);
            continue;
        }
        if (!size || !character) {
            fail_character(decoder, size != 0, decoder->raw[at], error);
            source_blame_damage(decoder->source, error);
            return false;
        }
        emit(decoder, character);
        at = copy_clean_run(decoder, at + size, end);
    }
    if (is_last && at == end) {
        release_returns(decoder, 0);
    }
    if (is_last && decoder->encoding == WESTERN) {
        event_note(decoder->listener, "%s: converted %zu character%s from Windows-1252",
                   decoder->path, decoder->non_ascii, decoder->non_ascii == 1 ? "" : "s");
    }
    decoder->raw_size -= at;
    memmove(decoder->raw, decoder->raw + at, decoder->raw_size);
    bytes_append(text, decoder->clean, decoder->clean_size);
    return !text->failed || FAIL_MEMORY(error);
}

bool decoder_at_end(const Decoder *decoder) {
    return decoder->is_drained && decoder->raw_size == 0;
}
