/* CoNLL is a family of formats. This tells from a file's start which one it has, if any. */
#ifndef PACKTRAIN_DATA_READ_CONLL_DIALECT_H
#define PACKTRAIN_DATA_READ_CONLL_DIALECT_H

#include "data/read/conll_row.h"
#include "data/read/format.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

typedef struct {
    Fit fit;
    size_t columns;
    size_t word_column;
    size_t tag_column;    /* equal to word_column when there are no tags */
    size_t header_line;   /* 0 when there is none; lines above it are a title */
    size_t stray_line;    /* a first row unlike all others, such as an unknown header; or 0 */
    size_t wide_line;     /* the first tagged row with more columns than the limit; or 0 */
    bool has_tabs;        /* most rows do */
    bool has_entity_tags; /* most rows do */
    bool has_only_entity_tags;
    bool has_lower_case_tags; /* other than entity tags */
    bool has_rival_tags;      /* several columns hold entity tags, and no header chooses one */
    bool is_numbered;         /* the first column counts the words */
    bool is_universal;        /* CoNLL-U */
    bool is_quoted;           /* as a spreadsheet writes cells */
} Dialect;

Dialect conll_detect(const Sample *sample);

#endif
