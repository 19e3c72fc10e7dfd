/* Places in a UTF-8 text, as bytes and as other programs count them. */
#ifndef PACKTRAIN_TEXT_OFFSETS_H
#define PACKTRAIN_TEXT_OFFSETS_H

#include "base/bytes.h"
#include "text/common/tokens.h"

/* Python counts code points, and JavaScript units of UTF-16. OFFSET_CRLF counts code points as if
 * each line ended in CR LF, since a table's cells lose their CRs. */
typedef enum { OFFSET_CODE_POINTS, OFFSET_UTF16, OFFSET_CRLF, OFFSET_UNIT_COUNT } OffsetUnit;

#define NO_OFFSET SIZE_MAX

/* Appends a size_t for each unit and for the text's end: its byte, or NO_OFFSET for the second half
 * of a surrogate pair or of such a line end. */
void offsets_list(const char *text, OffsetUnit unit, Bytes *offsets);

/* The code point at a byte, from that list of code points. */
size_t offsets_find(const Bytes *offsets, size_t byte);

/* Without the white space at its edges. */
TextSpan offsets_trim(const char *text, TextSpan span);

/* Whether the span has no white space at an edge, and no edge between two letters or digits. */
bool offsets_fit_words(const char *text, TextSpan span);

/* Whether a small letter follows another letter at this byte. Scripts without letter case are left
 * out, as their words often hold a name and more. */
bool offsets_split_letters(const char *text, size_t at);

#endif
