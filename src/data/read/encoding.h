/* A file's bytes as clean text: valid UTF-8 with no byte-order mark, no NUL, and LF line ends. */
#ifndef PACKTRAIN_DATA_READ_ENCODING_H
#define PACKTRAIN_DATA_READ_ENCODING_H

#include "base/bytes.h"
#include "base/error.h"
#include "data/read/source.h"

enum { DECODER_CHUNK_BYTES = 64 * 1024 };

typedef struct Decoder Decoder;

/* Borrows its arguments. A byte-order mark names the encoding; else `encoding`; else it is UTF-8.
 */
Decoder *decoder_open(const char *path, const char *encoding, Source *source, Error *error);
void decoder_close(Decoder *decoder);

/* Appends the whole characters of the next chunk to `text`. */
bool decoder_read(Decoder *decoder, Bytes *text, Error *error);
bool decoder_at_end(const Decoder *decoder);

#endif
