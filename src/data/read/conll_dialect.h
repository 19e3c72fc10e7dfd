/* CoNLL is a family of formats. Tables of words belong to it: a row for each word, and between
 * sentences an empty row or a new value in a column of sentence ids. */
#ifndef PACKTRAIN_DATA_READ_CONLL_DIALECT_H
#define PACKTRAIN_DATA_READ_CONLL_DIALECT_H

#include "data/read/conll_row.h"
#include "data/read/format.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

typedef struct {
    Fit fit;
    TableSyntax syntax;     /* of a table of words; CoNLL proper has no delimiter */
    size_t sentence_column; /* SIZE_MAX when there is none */
    size_t columns;
    size_t word_column;
    size_t tag_column;  /* equal to word_column when there are no tags */
    size_t header_line; /* 0 when there is none; lines above it are a title */
    size_t stray_line;  /* a first row unlike all others, such as an unknown header; or 0 */
    size_t wide_line;   /* the first tagged row with more columns than the limit; or 0 */
    bool has_tabs;      /* most rows do */
    bool has_only_entity_tags;
    bool has_lower_case_tags; /* other than entity tags */
    bool has_several_tags;    /* several columns hold entity tags, and no header chooses one */
    bool is_numbered;         /* the first column counts the words */
    bool is_universal;        /* CoNLL-U */
    bool is_quoted;           /* as a spreadsheet writes cells */
} Dialect;

/* Tells from a file's start which dialect it has, if any. */
Dialect conll_detect(const Sample *sample);

/* A NUL or LF must follow the line. `cells` gets a table's row; in `row` they keep their quotes. */
void conll_split(const Dialect *dialect, Cell line, TableRow *cells, ConllRow *row);

/* A walk over the sample's rows below the header that surely hold data. In CoNLL proper, a row that
 * starts with # does only if it ends in an entity tag. */
typedef struct {
    const Sample *sample;
    const Dialect *dialect;
    size_t offset;
    size_t line;
    ConllRow row;
    bool follows_blank;
} Walk;

bool conll_walk_next(Walk *walk);

/* Counts over the rows below the header. All but the first two are of rows that fit the columns. */
typedef struct {
    size_t rows;
    size_t breaks; /* between sentences */
    size_t fitting;
    size_t lower_case_tags; /* that are no entity tags */
    size_t entity_tags;
    size_t prefixed_tags;
    size_t quoted_tags;
    size_t doubled_quotes; /* the word " as a spreadsheet writes it */
    size_t bare_quotes;
    size_t phrases;    /* in place of a word or its tag */
    size_t delimited;  /* a word with a comma or the like in it */
    size_t numbers;    /* in the first column */
    size_t successors; /* those that count on from the row before, or start at 0 or 1 */
    size_t repeats;    /* the first column is as in the row before, the second is not */
    size_t first_line_if_untagged;
} Evidence;

Evidence conll_gather_evidence(const Sample *sample, const Dialect *dialect);

#endif
