/* What every C test includes: cmocka, scratch files, fixtures and a listener that records. */
#ifndef PACKTRAIN_TESTS_SUPPORT_H
#define PACKTRAIN_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/event.h"

/* Returned paths last until the test program ends, and so does its scratch folder. */
const char *scratch_path(const char *name);
const char *scratch_write(const char *name, const void *data, size_t size); /* makes parents */
const char *scratch_write_text(const char *name, const char *text);
const char *fixture_path(const char *name); /* under tests/fixtures */

/* Appends each note and warning to `lines`, one a line. */
Listener recording_listener(Bytes *lines);

/* cmocka does not declare that failing never returns, which misleads analysers. */
_Noreturn void fail_test(const char *file, int line, const char *format, ...) PRINTF_LIKE(3);

#define require(condition)                                                                         \
    ((condition) ? (void)0 : fail_test(__FILE__, __LINE__, "%s is false", #condition))

/* Fails with the error's message when `result` is false or NULL. */
#define assert_ok(result, error)                                                                   \
    ((result) ? (void)0 : fail_test(__FILE__, __LINE__, "%s", (error).message))

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file, int line);

#define assert_near(value, expected, tolerance)                                                    \
    check_near(value, expected, tolerance, __FILE__, __LINE__)
void check_near(double value, double expected, double tolerance, const char *file, int line);

#endif
