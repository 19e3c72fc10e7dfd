/* Turns the text of a value into its field, by the row's type. */
#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/strings.h"
#include "options/row.h"
#include "options/words.h"

typedef union {
    bool flag;
    int64_t integer;
    double real;
    const char *text;
} Value;

/* A boolean, a number or a choice, without surrounding spaces. Empty if it is too long for one. */
typedef struct {
    char text[128];
} Token;

static Token token_from(const char *text) {
    static const char SPACES[] = " \t\r\n";
    text += strspn(text, SPACES);
    size_t size = strlen(text);
    while (size && strchr(SPACES, text[size - 1])) {
        size--;
    }
    Token token = {0};
    if (size < sizeof token.text) {
        memcpy(token.text, text, size);
    }
    return token;
}

/* Python allows an underscore between two digits, as in 10_000. */
static Token number_from(const char *text) {
    Token token = token_from(text);
    Token number = {0};
    size_t size = 0;
    for (size_t i = 0; token.text[i]; i++) {
        bool separates = token.text[i] == '_' && i > 0 &&
                         isdigit((unsigned char)token.text[i - 1]) &&
                         isdigit((unsigned char)token.text[i + 1]);
        if (!separates) {
            number.text[size++] = token.text[i];
        }
    }
    return number;
}

/* strtod with a decimal point, whatever the locale of the program that embeds the library. */
static double read_real(const char *text, char **end) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) {
        return strtod(text, end);
    }
    double value = strtod_l(text, end, plain);
    freelocale(plain);
    return value;
}

static bool in_range(const char *range, double value) {
    if (!range) {
        return true;
    }
    char *comma;
    char *close;
    double low = read_real(range + 1, &comma);
    double high = read_real(comma + 1, &close);
    bool above = range[0] == '[' ? value >= low : value > low;
    bool below = *close == ']' ? value <= high : value < high;
    return above && (close == comma + 1 || below);
}

static void describe_range(const char *range, Bytes *text) {
    const char *high = strchr(range, ',') + 1;
    int high_size = (int)strcspn(high, "])");
    bytes_printf(text, "%s %.*s", range[0] == '[' ? "at least" : "above", (int)(high - range - 2),
                 range + 1);
    if (high_size) {
        bytes_printf(text, " and %s %.*s", high[high_size] == ']' ? "at most" : "below", high_size,
                     high);
    }
}

void option_describe_values(const OptionRow *row, Bytes *text) {
    if (row->range) {
        describe_range(row->range, text);
    }
    const char *rest = row->choices;
    for (Word word; words_next(&rest, &word);) {
        const char *joint = word.text == row->choices ? "" : *rest ? ", " : " or ";
        bytes_printf(text, "%s%.*s", joint, word_canonical(word).size, word.text);
    }
}

static bool fail_expected(const OptionRow *row, const char *expected, const char *text,
                          Error *error) {
    return FAIL_INPUT(error, "--%s must be %s, not \"%.200s\"", row->name, expected, text);
}

static bool fail_outside(const OptionRow *row, const char *text, Error *error) {
    Bytes allowed = {0};
    option_describe_values(row, &allowed);
    fail_expected(row, bytes_text(&allowed), text, error);
    bytes_free(&allowed);
    return false;
}

static bool parse_bool(const OptionRow *row, const char *text, bool *flag, Error *error) {
    Token token = token_from(text);
    *flag = words_find("true t yes y 1", token.text, NULL);
    return *flag || words_find("false f no n 0", token.text, NULL) ||
           fail_expected(row, "true or false", text, error);
}

static bool parse_integer(const OptionRow *row, const char *text, int64_t *integer, Error *error) {
    Token number = number_from(text);
    char *end;
    errno = 0;
    *integer = strtoll(number.text, &end, 10);
    if (end == number.text || *end) {
        return fail_expected(row, "a whole number", text, error);
    }
    if (errno) {
        return fail_expected(row, "a whole number of at most 18 digits", text, error);
    }
    return in_range(row->range, (double)*integer) || fail_outside(row, text, error);
}

static bool parse_real(const OptionRow *row, const char *text, double *real, Error *error) {
    Token number = number_from(text);
    char *end;
    *real = read_real(number.text, &end);
    bool is_hexadecimal = strpbrk(number.text, "xX");
    if (end == number.text || *end || is_hexadecimal || !isfinite(*real)) {
        return fail_expected(row, "a number such as 3, 0.1 or 2e-5", text, error);
    }
    return in_range(row->range, *real) || fail_outside(row, text, error);
}

static bool parse_size(const OptionRow *row, const char *text, int64_t *size, Error *error) {
    static const char PREFIXES[] = "kmgt";
    Token token = number_from(text);
    char *unit;
    double bytes = read_real(token.text, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(PREFIXES, tolower((unsigned char)*unit)) : NULL;
    unit += prefix != NULL;
    bool is_decimal = strcasecmp(unit, "b") == 0;
    bool is_known = is_decimal || !*unit || (prefix && words_find("i ib", unit, NULL));
    bytes *= prefix ? pow(is_decimal ? 1000 : 1024, (double)(prefix - PREFIXES + 1)) : 1;
    /* A small bare number was surely meant as gigabytes. */
    if (!is_known || strpbrk(token.text, "xX") || !(bytes >= 1000 && bytes <= 0x1p60)) {
        return fail_expected(row, "a size with its unit, such as 8GiB or 500MB", text, error);
    }
    *size = (int64_t)bytes;
    return true;
}

static bool parse_duration(const OptionRow *row, const char *text, double *seconds, Error *error) {
    static const char UNITS[] = "dhms";
    static const double SECONDS[] = {86400, 3600, 60, 1};
    Token token = number_from(text);
    const char *units = UNITS; /* those that may still come */
    bool ok = token.text[0] != '\0' && !strpbrk(token.text, "xX");
    *seconds = 0;
    for (char *at = token.text; ok && *at;) {
        bool is_first = at == token.text;
        ok = isdigit((unsigned char)*at) || *at == '.';
        char *start = at;
        double count = read_real(start, &at);
        ok = ok && at != start;
        at += strspn(at, " ");
        /* Without a unit, the 30 of 11h30 could be minutes or seconds. */
        const char *unit = strchr(units, *at ? tolower((unsigned char)*at) : is_first ? 's' : '?');
        ok = ok && unit;
        if (ok) {
            at += strncasecmp(at, "min", 3) == 0 ? 3 : *at != '\0';
            at += strspn(at, " ");
            *seconds += count * SECONDS[unit - UNITS];
            units = unit + 1;
        }
    }
    return (ok && isfinite(*seconds)) ||
           fail_expected(row, "a time such as 90s, 20m or 11h30m", text, error);
}

static bool check_object(const OptionRow *row, const char *text, Error *error) {
    json_t *json = json_loads(text, 0, NULL);
    bool is_object = json_is_object(json);
    json_decref(json);
    return is_object || fail_expected(row, "a JSON object such as '{\"name\": 1}'", text, error);
}

/* No shell expands the ~ in --flag=~/path or in a JSON file. */
static bool parse_paths(const OptionRow *row, const char *text, Arena *strings, const char **string,
                        Error *error) {
    const char *home = string_from_environment("HOME");
    Bytes paths = {0};
    bool has_gap = false;
    for (bool more = true; more;) {
        int size = (int)strcspn(text, row->several ? "\n" : "");
        int tilde = home && text[0] == '~' && (size == 1 || text[1] == '/');
        more = text[size] != '\0';
        has_gap |= size == 0;
        bytes_printf(&paths, "%s%.*s", tilde ? home : "", size - tilde + more, text + tilde);
        text += size + more;
    }
    *string = paths.failed ? NULL : arena_copy(strings, paths.data, paths.size);
    bytes_free(&paths);
    return has_gap ? FAIL_INPUT(error, "one of the names in --%s is empty", row->name)
                   : *string || FAIL_MEMORY(error);
}

static bool parse_string(const OptionRow *row, const char *text, Arena *strings,
                         const char **string, Error *error) {
    Word kept = {text, (int)strlen(text)};
    if (row->type == OPTION_CHOICE) {
        Token token = token_from(text);
        if (!words_find(row->choices, token.text, &kept) &&
            !words_find(row->lacking, token.text, &kept) &&
            !words_find(row->needless, token.text, &kept)) {
            return fail_outside(row, text, error);
        }
    } else if (!*text && !row->may_be_empty) {
        /* Scripts pass an empty string for "none", but it may also be a forgotten variable. */
        *string = NULL;
        return !row->fallback || !option_works(row) ||
               FAIL_INPUT(error, "--%s is empty; give it a value or leave it out", row->name);
    } else if (row->type == OPTION_OBJECT && !check_object(row, text, error)) {
        return false;
    } else if (row->type == OPTION_PATH) {
        return parse_paths(row, text, strings, string, error);
    }
    *string = arena_copy(strings, kept.text, (size_t)kept.size);
    return *string || FAIL_MEMORY(error);
}

/* NULL gives the type's unset value. Only strings need `strings`. */
static bool parse_value(const OptionRow *row, const char *text, Arena *strings, Value *value,
                        Error *error) {
    switch (row->type) {
    case OPTION_BOOL:
        value->flag = false;
        return !text || parse_bool(row, text, &value->flag, error);
    case OPTION_INTEGER:
        value->integer = -1;
        return !text || parse_integer(row, text, &value->integer, error);
    case OPTION_SIZE:
        value->integer = -1;
        return !text || parse_size(row, text, &value->integer, error);
    case OPTION_REAL:
        value->real = NAN;
        return !text || parse_real(row, text, &value->real, error);
    case OPTION_DURATION:
        value->real = NAN;
        return !text || parse_duration(row, text, &value->real, error);
    default:
        value->text = NULL;
        return !text || parse_string(row, text, strings, &value->text, error);
    }
}

static size_t field_size(const OptionRow *row) {
    switch (row->type) {
    case OPTION_BOOL:
        return sizeof(bool);
    case OPTION_INTEGER:
    case OPTION_SIZE:
        return sizeof(int64_t);
    case OPTION_REAL:
    case OPTION_DURATION:
        return sizeof(double);
    default:
        return sizeof(const char *);
    }
}

bool option_assign(Options *options, const OptionRow *row, const char *value, Error *error) {
    Value parsed;
    if (!parse_value(row, value ? value : row->fallback, &options->strings, &parsed, error)) {
        return false;
    }
    memcpy((char *)options + row->offset, &parsed, field_size(row));
    options->given[row - OPTION_ROWS] = value != NULL;
    return true;
}

const char *option_text(const Options *options, const OptionRow *row) {
    const char *text;
    memcpy(&text, (const char *)options + row->offset, sizeof text);
    return text;
}

bool option_is_neutral(const Options *options, const OptionRow *row) {
    if (row->type >= OPTION_TEXT) {
        const char *text = option_text(options, row);
        return !text || (row->fallback && strcasecmp(row->fallback, text) == 0) ||
               words_find(row->neutral, text, NULL);
    }
    Value fallback;
    Error error;
    return parse_value(row, row->fallback, NULL, &fallback, &error) &&
           memcmp((const char *)options + row->offset, &fallback, field_size(row)) == 0;
}
