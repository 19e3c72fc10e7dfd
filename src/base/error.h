/* How failures travel: a function returns false or NULL and describes the cause in an Error. */
#ifndef PACKTRAIN_BASE_ERROR_H
#define PACKTRAIN_BASE_ERROR_H

#include <stdbool.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef enum {
    ERROR_NONE,
    ERROR_RUN,     /* the machine, the network or a device failed: exit status 1 */
    ERROR_INPUT,   /* the user's flags or files are wrong: exit status 2 */
    ERROR_FULL,    /* a device lacks the memory for something: exit status 1 */
    ERROR_STOPPED, /* the user asked for it */
} ErrorKind;

/* A message says what is wrong, where ("path:line: " first) and what to try. No final period. */
typedef struct {
    ErrorKind kind;
    char message[2048];
} Error;

/* Replaces the error. Control characters are escaped, as messages quote users' text. */
void error_set(Error *error, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3);

/* Puts context in front of the message and keeps the kind. */
void error_prefix(Error *error, const char *format, ...) PRINTF_LIKE(2);

/* These yield false, for `return FAIL_INPUT(error, ...);`. As macros, analysers see the false. */
#define FAIL_INPUT(error, ...) (error_set(error, ERROR_INPUT, __VA_ARGS__), error_false())
#define FAIL_RUN(error, ...) (error_set(error, ERROR_RUN, __VA_ARGS__), error_false())
#define FAIL_MEMORY(error) FAIL_RUN(error, "out of memory")

static inline bool error_false(void) {
    return false;
}

#endif
