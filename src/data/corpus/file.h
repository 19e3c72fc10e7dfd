/* Private to the token cache: the format of its files, which docs/mlm.md describes. */
#ifndef PACKTRAIN_DATA_CORPUS_FILE_H
#define PACKTRAIN_DATA_CORPUS_FILE_H

#include "base/files.h"
#include "data/corpus/key.h"

/* Starts each file. Raise the number when the layout or the meaning of a row changes. */
#define CORPUS_FORMAT "packtrain tokens format 1\n"

typedef struct CorpusWriter CorpusWriter;

/* Borrows three empty files: the result, and two that hold offsets until the tokens are written. */
CorpusWriter *corpus_writer_new(FILE *file, FILE *starts, FILE *filled_rows, Error *error);
void corpus_writer_free(CorpusWriter *writer); /* takes NULL */

typedef struct {
    size_t token_count;
    bool is_filled;
} RowShape;

/* `tokens` holds those of all the rows. */
bool corpus_writer_add(CorpusWriter *writer, const int32_t *tokens, const RowShape *rows,
                       size_t row_count, Error *error);

typedef struct {
    MappedFile mapping;
    CorpusRows rows;
    const char *warnings; /* as they were given to the writer */
} CorpusFile;

/* Completes the file and maps it. */
bool corpus_writer_finish(CorpusWriter *writer, const CorpusKey *key, const char *warnings,
                          CorpusFile *file, Error *error);

/* Maps the file if it is whole, has this key and holds only ids below `id_limit`. */
bool corpus_file_load(const char *path, const CorpusKey *key, int32_t id_limit, CorpusFile *file);

#endif
