/* Text files as token ids, in a mapped cache: tokenized once, on all cores, and then reused. */
#ifndef PACKTRAIN_DATA_CORPUS_CORPUS_H
#define PACKTRAIN_DATA_CORPUS_CORPUS_H

#include <stdint.h>

#include "base/files.h"
#include "data/read/reader.h"
#include "text/tokenizer.h"

/* The path must last as long as the opening, and the text until the next row is read. */
typedef struct {
    const char *path;
    size_t line;
    const char *text;
    size_t size;
} CorpusText;

typedef struct {
    const char *files;   /* as file_list_expand takes them */
    const char *reading; /* any text that changes with how `next` reads them */
    /* Gives their rows in turn, and is not called if the cache has them. What the listener hears is
     * told again whenever they are reused. */
    ReadResult (*next)(void *context, Listener listener, CorpusText *text, Error *error);
    void *context;
    const char *cache_dir; /* NULL: the user's cache folder */
    bool rebuild;          /* ignore what the cache holds */
    const Tokenizer *tokenizer;
    Listener listener;
} CorpusRequest;

/* A view of the mapped file. A row is a line of a text file or a record of another format, and
 * has no special tokens around it. Row i is tokens[starts[i]] up to tokens[starts[i + 1]]. */
typedef struct {
    const int32_t *tokens;
    const uint64_t *starts; /* row_count + 1 */
    size_t row_count;       /* blank rows too */
    /* The rows that hold more than white space, in order; their tokens may still be none. */
    const uint64_t *filled_rows;
    size_t filled_count;
} CorpusRows;

typedef struct {
    MappedFile mapping;
    CorpusRows rows;
    const char *warnings; /* of the first reading; see saved_warnings.c */
} Corpus;

/* Fills a zeroed Corpus; unmap it even if this fails. A file without rows is an input error. */
bool corpus_open(CorpusRequest request, Corpus *corpus, Error *error);

/* Whether valid UTF-8 text is all white space, as Python's str.isspace has it, or empty. */
bool corpus_is_blank(const char *text, size_t size);

#endif
