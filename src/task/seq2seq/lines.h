/* Files in which line N of one is the source, and line N of each other a target. */
#ifndef PACKTRAIN_TASK_SEQ2SEQ_LINES_H
#define PACKTRAIN_TASK_SEQ2SEQ_LINES_H

#include "task/seq2seq/seq2seq.h"

typedef struct {
    const char *source;
    const char *const *targets;
    size_t target_count;
} AlignedFiles;

/* Appends to the rows until there are `limit`, but compares the lengths of the whole files. */
bool aligned_read(Task *task, AlignedFiles files, Rows *rows, size_t limit, Error *error);

/* Whether the name marks a file of sources, as a.en and a.source do. If so, `target` is the name
 * that goes with it: a file that need not exist, or "" when the target language is unknown. */
bool aligned_target_name(const char *source, PairNames languages, Path *target);

/* Whether the name promises columns, which reading by the line would not find. */
bool aligned_is_named_as_table(const char *path);

#endif
