/* A split's text on its way into the token cache, and from there into blocks. */
#ifndef PACKTRAIN_TASK_CORPUS_SPLIT_H
#define PACKTRAIN_TASK_CORPUS_SPLIT_H

#include "task/corpus_blocks.h"
#include "task/task.h"

/* A zeroed CorpusSplit is empty. */
typedef struct {
    Corpus corpus; /* empty for rows that are held out */
    Blocks blocks;
} CorpusSplit;

/* A new reference to the first file's columns, or NULL, as for a pipe. The caller frees `first`,
 * the first row. Whatever is wrong with the files, reading them in earnest will tell. */
json_t *corpus_split_peek(Task *task, Split split, Row *first);

/* Opens splits[split], and gives splits[SPLIT_EVAL] the rows that are held out. `columns` are those
 * of the peek, and `group_rows` is as in Blocks. */
bool corpus_split_open(Task *task, Split split, json_t *columns, size_t group_rows,
                       CorpusSplit *splits, Error *error);
void corpus_split_close(CorpusSplit *own);

/* Sets the task's Dataset, but for its source and functions. */
bool corpus_split_measure(Task *task, Blocks *blocks, Encoding *encoding, Error *error);

/* Sets the line of each of these rows of the validation split, unless its files cannot be read
 * again. */
void corpus_split_find_lines(const Task *task, const size_t *rows, size_t *lines, size_t count);

#endif
