#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/strings.h"

void error_set(Error *error, ErrorKind kind, const char *format, ...) {
    char text[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    error->kind = kind;
    string_printable(error->message, sizeof error->message, text);
}

void error_prefix(Error *error, const char *format, ...) {
    char prefix[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    error_set(error, error->kind, "%s%s", prefix, error->message);
}
