/* Text files as token ids, in a mapped cache: tokenized once, on all cores, and then reused. */
#ifndef PACKTRAIN_DATA_CORPUS_CORPUS_H
#define PACKTRAIN_DATA_CORPUS_CORPUS_H

#include <stdint.h>

#include "base/event.h"
#include "data/read/reader.h"
#include "text/tokenizer.h"

typedef struct Corpus Corpus;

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

/* A file without rows is an input error. */
Corpus *corpus_open(CorpusRequest request, Error *error);
void corpus_close(Corpus *corpus); /* takes NULL */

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

CorpusRows corpus_rows(const Corpus *corpus);

/* Whether UTF-8 text is all white space, as Python's str.isspace has it, or empty. */
bool corpus_is_blank(const char *text, size_t size);

#endif
