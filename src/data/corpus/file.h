/* Private to the token cache: the format of its files, which docs/mlm.md describes. */
#ifndef PACKTRAIN_DATA_CORPUS_FILE_H
#define PACKTRAIN_DATA_CORPUS_FILE_H

#include "data/corpus/folder.h"

/* Starts each file. Raise the number when the layout or the meaning of a row changes. */
#define CORPUS_FORMAT "packtrain tokens format 2\n"

/* Then come the tokens, padded to 8 bytes, the starts, the filled rows, and the warnings. */
typedef struct {
    char format[32];
    char key[CORPUS_KEY_DIGITS];
    uint64_t token_count;
    uint64_t row_count;
    uint64_t filled_count;
    uint64_t warning_bytes; /* with their NUL */
    uint64_t checksum;      /* of all that follows the header, and then of the fields above */
} CorpusHeader;

typedef struct {
    Draft result;
    Draft starts; /* these two hold offsets until the tokens are written */
    Draft filled_rows;
    CorpusHeader header;
} CorpusWriter;

/* Once the three drafts are open. */
void corpus_writer_start(CorpusWriter *writer);

typedef struct {
    size_t token_count;
    bool is_filled;
} RowShape;

/* `tokens` holds the int32 ids of all the rows. */
bool corpus_writer_add(CorpusWriter *writer, const Bytes *tokens, const RowShape *rows,
                       size_t row_count, Error *error);

/* Completes the file and maps it. */
bool corpus_writer_finish(CorpusWriter *writer, const Digest *key, const char *warnings,
                          Corpus *corpus, Error *error);

/* Maps the file if it is whole, has this key and holds only ids below `id_limit`. */
bool corpus_file_load(const char *path, const Digest *key, int32_t id_limit, Corpus *corpus);

#endif
