#include "report/markup.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

static const Figure DASH = {"\xe2\x80\x93"};

/* The caller frees it. NULL fails `out`. */
static char *printable_copy(Bytes *out, const char *text, size_t size) {
    char *part = strndup(text, size);
    char *copy = part ? malloc(4 * size + 1) : NULL;
    if (copy) {
        string_printable(copy, 4 * size + 1, part);
    }
    out->failed |= !copy;
    free(part);
    return copy;
}

void markup_html(Bytes *out, const char *text) {
    static const char SPECIAL[] = "&<>\"'\n\t";
    static const char *const ENTITIES[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;", "\n", "\t"};
    while (text && *text) {
        size_t size = strcspn(text, SPECIAL);
        char *plain = printable_copy(out, text, size);
        bytes_printf(out, "%s", plain ? plain : "");
        free(plain);
        text += size;
        if (*text) {
            bytes_printf(out, "%s", ENTITIES[strchr(SPECIAL, *text++) - SPECIAL]);
        }
    }
}

/* Marks that cannot mean anything where they stand are left alone, so the source reads well too. */
static bool is_markdown_mark(const char *text, size_t at) {
    bool is_inside =
        at > 0 && isalnum((unsigned char)text[at - 1]) && isalnum((unsigned char)text[at + 1]);
    bool follows_www = at >= 3 && strncmp(text + at - 3, "www", 3) == 0;
    return ispunct((unsigned char)text[at]) && !strchr(",/", text[at]) &&
           !(is_inside && !follows_www && strchr("_-.", text[at]));
}

void markup_markdown(Bytes *out, const char *text) {
    char *plain = text ? printable_copy(out, text, strlen(text)) : NULL;
    for (size_t i = 0; plain && plain[i]; i++) {
        bytes_printf(out, "%s%c", is_markdown_mark(plain, i) ? "\\" : "", plain[i]);
    }
    free(plain);
}

static bool is_bare_word(const char *text) {
    const char *at = text;
    while (*at && (isalnum((unsigned char)*at) || strchr("_-+./,:=@%", *at))) {
        at++;
    }
    return at > text && !*at;
}

static void append_escaped_word(Bytes *out, const char *text) {
    bytes_printf(out, "$'");
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool is_plain = isprint(*at) && !strchr("\\'", *at);
        bytes_printf(out, is_plain ? "%c" : "\\x%02x", *at);
    }
    bytes_printf(out, "'");
}

void markup_shell(Bytes *out, const char *text) {
    text = text ? text : "";
    char *plain = printable_copy(out, text, strlen(text));
    if (is_bare_word(text)) {
        bytes_printf(out, "%s", text);
    } else if (!string_equal(plain, text)) {
        append_escaped_word(out, text);
    } else {
        bytes_printf(out, "'");
        for (const char *at = text; *at; at++) {
            bytes_printf(out, *at == '\'' ? "'\\''" : "%c", *at);
        }
        bytes_printf(out, "'");
    }
    free(plain);
}

static Figure figure_format(const char *format, ...) PRINTF_LIKE(1);

static Figure figure_format(const char *format, ...) {
    Figure figure;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(figure.text, sizeof figure.text, format, arguments);
    va_end(arguments);
    return figure;
}

/* With no zeros that say nothing: 5e-5, not 5.000e-05. */
static Figure scientific(double value) {
    Figure full = figure_format("%.3e", value);
    char *mark = strchr(full.text, 'e');
    *mark = '\0';
    return figure_format("%ge%ld", strtod(full.text, NULL), strtol(mark + 1, NULL, 10));
}

Figure figure_of(double value) {
    double size = fabs(value);
    if (!isfinite(value)) {
        return DASH;
    }
    if (size >= 1e9 || (size > 0 && size < 1e-3)) {
        return scientific(value);
    }
    return size >= 1000 ? figure_count(value) : figure_format("%.*f", size >= 10 ? 2 : 4, value);
}

Figure figure_count(double count) {
    if (!(fabs(count) < 1e18)) {
        return isfinite(count) ? scientific(count) : DASH;
    }
    Figure digits = figure_format("%.0f", fabs(count));
    Figure figure = {"-"};
    size_t used = count <= -0.5;
    for (size_t i = 0, size = strlen(digits.text); i < size; i++) {
        if (i > 0 && (size - i) % 3 == 0) {
            figure.text[used++] = ',';
        }
        figure.text[used++] = digits.text[i];
    }
    return figure;
}

Figure figure_short(double value) {
    double size = fabs(value);
    if (!isfinite(value)) {
        return DASH;
    }
    if (size >= 1e9 || (size > 0 && size < 1e-3)) {
        return scientific(value);
    }
    return size >= 1e6   ? figure_format("%.5gM", value / 1e6)
           : size >= 1e3 ? figure_format("%.5gk", value / 1e3)
                         : figure_format("%.5g", size > 0 ? value : 0);
}

Figure figure_duration(double time) {
    if (!(time >= 0 && time < 1e12)) {
        return DASH;
    }
    long whole = lround(time);
    return whole < 60     ? figure_format("%.1f s", time)
           : whole < 3600 ? figure_format("%ld min %02ld s", whole / 60, whole % 60)
                          : figure_format("%ld h %02ld min", whole / 3600, whole / 60 % 60);
}
