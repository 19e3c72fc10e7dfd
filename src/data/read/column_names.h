/* What a column's name or one of its cells says about it. */
#ifndef PACKTRAIN_DATA_READ_COLUMN_NAMES_H
#define PACKTRAIN_DATA_READ_COLUMN_NAMES_H

#include "data/read/cell.h"

/* Lists of names are in lower case, with spaces between the names, and the surest first. */
#define TEXT_COLUMN_NAMES                                                                          \
    "text sentence content commenttext tweet review reviewtext comment fulltext tweettext body "   \
    "message document article passage paragraph phrase utterance premise question questiontext "   \
    "texts sentences hypothesis abstract description headline title"
#define LABEL_COLUMN_NAMES "label labels goldlabel"
#define LIKELY_LABEL_COLUMN_NAMES                                                                  \
    "target class category sentiment isduplicate quality score rating labeltext labelname"

/* Higher for an earlier name of the list, and 0 for none. Letter case and separators do not count.
 * The list may be NULL. */
size_t column_name_rank(const char *list, const char *name);

/* Whether the list has the name, perhaps but for a number at its end. */
bool column_name_is_numbered(const char *list, const char *name);

typedef enum { NAME_UNKNOWN, NAME_TEXT, NAME_LABEL, NAME_ID } NameKind;

/* Letter case, separators and a final number do not count: "Comment Text" and "sentence2" are
 * texts. */
NameKind column_name_kind(Cell name);

/* A name with a role, or another that shows its row to be a header. */
bool column_name_is_usual(Cell name);

bool cell_is_missing(Cell cell); /* such as NA, null or - */

#endif
