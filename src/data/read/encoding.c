#include "data/read/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "data/read/wrong_formats.h"
#include "text/common/unicode.h"

struct Decoder {
    const char *path;
    const char *encoding;
    Source *source;
    iconv_t converter;
    bool is_marked;      /* a byte-order mark named the encoding */
    bool is_drained;     /* the source has no more */
    size_t line;         /* of the next character, once the held CRs are added */
    size_t held_returns; /* CRs that an LF may still join */
    size_t raw_size;
    char raw[DECODER_CHUNK_BYTES];
    char converted[16 * DECODER_CHUNK_BYTES]; /* in no encoding does a byte give more than 12 */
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

static void drop_raw(Decoder *decoder, size_t size) {
    decoder->raw_size -= size;
    memmove(decoder->raw, decoder->raw + size, decoder->raw_size);
}

static bool use_encoding(Decoder *decoder, const char *encoding, Error *error) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        return FAIL_INPUT(error,
                          "%s: '%s' is no encoding that iconv knows; give --encoding a name that "
                          "'iconv -l' lists, such as utf-8, cp1252, latin1 or gbk",
                          decoder->path, encoding);
    }
    if (decoder->converter) {
        iconv_close(decoder->converter);
    }
    decoder->converter = converter;
    decoder->encoding = encoding;
    return true;
}

/* A mark speaks of this file, so it wins over a flag that speaks of all of a run's files. */
static bool obey_mark(Decoder *decoder, Error *error) {
    static const struct {
        const char *bytes;
        size_t size;
        const char *encoding;
    } marks[] = {{"\xef\xbb\xbf", 3, "UTF-8"},
                 {"\xff\xfe\0\0", 4, "UTF-32LE"},
                 {"\0\0\xfe\xff", 4, "UTF-32BE"},
                 {"\xff\xfe", 2, "UTF-16LE"},
                 {"\xfe\xff", 2, "UTF-16BE"}};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        size_t size = marks[i].size;
        while (decoder->raw_size >= size && memcmp(decoder->raw, marks[i].bytes, size) == 0) {
            decoder->is_marked = true;
            drop_raw(decoder, size);
        }
        if (decoder->is_marked) {
            return use_encoding(decoder, marks[i].encoding, error);
        }
    }
    return true;
}

Decoder *decoder_open(const char *path, const char *encoding, Source *source, Error *error) {
    Decoder *decoder = calloc(1, sizeof *decoder);
    if (!decoder) {
        FAIL_MEMORY(error);
        return NULL;
    }
    decoder->path = path;
    decoder->source = source;
    decoder->line = 1;
    if (!use_encoding(decoder, encoding ? encoding : "UTF-8", error) || !fill(decoder, error) ||
        !obey_mark(decoder, error) ||
        !wrong_formats_check(path, decoder->raw, decoder->raw_size, error)) {
        decoder_close(decoder);
        return NULL;
    }
    return decoder;
}

void decoder_close(Decoder *decoder) {
    if (decoder && decoder->converter) {
        iconv_close(decoder->converter);
    }
    free(decoder);
}

static void release_returns(Decoder *decoder, size_t kept, Bytes *text) {
    for (; decoder->held_returns > kept; decoder->held_returns--, decoder->line++) {
        bytes_append(text, "\n", 1);
    }
}

/* Appends up to the first NUL, and returns its place. CR CR LF is one line end too: it is CR LF
 * written through a Windows text stream. */
static const char *append_lines(Decoder *decoder, const char *at, Bytes *text) {
    while (*at) {
        size_t size = strcspn(at, "\r\n");
        if (size) {
            release_returns(decoder, 0, text);
            bytes_append(text, at, size);
        } else {
            decoder->held_returns = *at == '\r' ? decoder->held_returns + 1 : 1;
            release_returns(decoder, *at == '\r' ? 2 : 0, text);
        }
        at += size ? size : 1;
    }
    return at;
}

static bool fail_bytes(const Decoder *decoder, bool is_nul, Error *error) {
    const char *advice =
        decoder->is_marked
            ? "repair the line: the file's byte-order mark names that encoding, whatever "
              "--encoding says"
            : "name the file's encoding, as in --encoding cp1252 for Western European "
              "text from Windows or --encoding cp1250 for Central European, or repair the line";
    size_t line = decoder->line + decoder->held_returns;
    if (is_nul) {
        FAIL_INPUT(
            error,
            "%s:%zu: the line holds a NUL character, so the file is damaged or not text; if it "
            "is UTF-16 without a byte-order mark, give --encoding utf-16le or utf-16be",
            decoder->path, line);
    } else {
        FAIL_INPUT(error, "%s:%zu: not valid %s; %s", decoder->path, line, decoder->encoding,
                   advice);
    }
    source_report_damage(decoder->source, error);
    return false;
}

bool decoder_read(Decoder *decoder, Bytes *text, Error *error) {
    if (!fill(decoder, error)) {
        return false;
    }
    char *in = decoder->raw;
    char *out = decoder->converted;
    size_t left = decoder->raw_size;
    size_t room = sizeof decoder->converted;
    /* A character that the chunk's end cuts waits for the next chunk. */
    bool is_valid = iconv(decoder->converter, &in, &left, &out, &room) != (size_t)-1 ||
                    (errno == EINVAL && !decoder->is_drained);
    drop_raw(decoder, decoder->raw_size - left);
    if (decoder_at_end(decoder)) { /* some converters hold a letter back for its accent */
        iconv(decoder->converter, NULL, NULL, &out, &room);
    }
    /* glibc lets code points beyond Unicode's last through. */
    char *end = decoder->converted +
                text_valid_size((Text){decoder->converted, (size_t)(out - decoder->converted)});
    *end = '\0';
    bool has_nul = append_lines(decoder, decoder->converted, text) < end;
    if (has_nul || !is_valid || end < out) {
        return fail_bytes(decoder, has_nul, error);
    }
    release_returns(decoder, decoder_at_end(decoder) ? 0 : 2, text);
    return !text->failed || FAIL_MEMORY(error);
}

bool decoder_at_end(const Decoder *decoder) {
    return decoder->is_drained && decoder->raw_size == 0;
}
