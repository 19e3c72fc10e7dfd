/* The input of every format: a file's decoded text, taken by the line or in pieces of any size,
 * with the line number kept either way. */
#ifndef PACKTRAIN_DATA_READ_LINES_H
#define PACKTRAIN_DATA_READ_LINES_H

#include <stddef.h>

#include "base/bytes.h"
#include "base/error.h"
#include "data/read/encoding.h"

/* The most text that a line or a record may hold. */
enum { RECORD_LIMIT_MIB = 16, RECORD_LIMIT_BYTES = RECORD_LIMIT_MIB * 1024 * 1024 };

typedef struct {
    const char *path;
    size_t number; /* the line on which the unread text starts, from 1 */
    Source *source;
    Decoder *decoder;
    Bytes buffer;
    size_t used; /* the buffer's bytes before the unread text */
    Error failure;
} Lines;

/* Borrows `path` and `encoding`, which may be NULL. Close it even if this fails. */
bool lines_open(Lines *lines, const char *path, const char *encoding, Error *error);
void lines_close(Lines *lines);

/* Unread text, borrowed until the next peek or line. */
typedef struct {
    const char *text; /* whole characters, followed by a NUL */
    size_t size;
    bool is_last; /* nothing follows it in the file */
} Window;

/* Shows at least `wanted` bytes, or all that is left. The text ends where reading fails. */
Window lines_peek(Lines *lines, size_t wanted);

/* False, with the cause, once a peek has failed. */
bool lines_check(const Lines *lines, Error *error);

/* As FAIL_INPUT, with the path and the line in front. */
#define FAIL_AT(lines, line, error, ...)                                                           \
    (error_set(error, ERROR_INPUT, __VA_ARGS__),                                                   \
     error_prefix(error, "%s:%zu: ", (lines)->path, line), error_false())

/* Passes over the first `size` bytes of the last window. */
void lines_skip(Lines *lines, size_t size);

/* Borrowed until the next peek or line. The caller may write to the text. */
typedef struct {
    char *text; /* without its line end; NULL at the end of the file */
    size_t number;
} Line;

bool lines_next(Lines *lines, Line *line, Error *error);

#endif
