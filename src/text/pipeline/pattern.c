/* PCRE2 and the package's engine, Oniguruma, know different versions of Unicode. So PCRE2 searches
 * a copy of the text, in which a character that they put in different categories is replaced by a
 * stand-in: one of the same size that both put in the package's category. */
#include "text/pipeline/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/strings.h"
#include "text/pipeline/category_table.h"

enum { CHARACTER_BYTES = 4, CATEGORY_COUNT = COUNT_OF(CATEGORY_NAMES), SURROGATES = 0xd800 };

static uint8_t disputed[UNICODE_END]; /* the package's category plus one; 0 where both agree */
static int32_t stand_ins[CATEGORY_COUNT][CHARACTER_BYTES + 1]; /* by size; 0 if there is none */
static bool is_compared;

static pcre2_code *compile(Text expression, uint32_t options, int *problem) {
    PCRE2_SIZE at;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)expression.data, expression.size,
                                     options | PCRE2_UTF | PCRE2_UCP, problem, &at, NULL);
    if (code) { /* without a JIT compiler, the interpreter runs */
        (void)pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    }
    return code;
}

/* False without memory. `code` matches any number of characters of the category. */
static bool compare_run(size_t run, const pcre2_code *code, pcre2_match_data *match) {
    uint8_t category = CATEGORY_RUNS[run].category;
    for (int32_t first = CATEGORY_RUNS[run].first; first < CATEGORY_RUNS[run + 1].first;) {
        char chunk[64 * CHARACTER_BYTES];
        size_t size = (size_t)(text_put(chunk, first) - chunk), count = 1;
        for (int32_t next = first + 1;
             count < 64 && next < CATEGORY_RUNS[run + 1].first &&
             text_put(chunk + count * size, next) == chunk + (count + 1) * size;
             next++) {
            count++;
        }
        if (pcre2_match(code, (PCRE2_SPTR)chunk, count * size, 0, PCRE2_NO_UTF_CHECK, match, NULL) <
            0) {
            return false;
        }
        size_t agreed = pcre2_get_ovector_pointer(match)[1] / size;
        if (agreed && !stand_ins[category][size]) {
            stand_ins[category][size] = first;
        }
        first += (int32_t)agreed;
        if (agreed < count) {
            disputed[first++] = category + 1;
        }
    }
    return true;
}

static bool compare_category(size_t category, pcre2_match_data *match) {
    /* PCRE2 also takes U+180E for white space, which is of the category Cf. */
    const char *name = CATEGORY_NAMES[category];
    char expression[32];
    int problem, size = snprintf(expression, sizeof expression,
                                 strcmp(name, "Cf") ? "\\p{%s}*+" : "[^\\s\\P{%s}]*+", name);
    pcre2_code *code = compile((Text){expression, (size_t)size}, PCRE2_ANCHORED, &problem);
    bool ok = code;
    for (size_t run = 0; ok && run + 1 < COUNT_OF(CATEGORY_RUNS); run++) {
        ok = CATEGORY_RUNS[run].category != category || CATEGORY_RUNS[run].first == SURROGATES ||
             compare_run(run, code, match);
    }
    pcre2_code_free(code);
    return ok;
}

static void compare_categories(void) {
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    is_compared = match;
    for (size_t category = 0; is_compared && category < CATEGORY_COUNT; category++) {
        is_compared = compare_category(category, match);
    }
    pcre2_match_data_free(match);
}

/* The size of an escape that both engines read alike, or 0. They differ on \w, \b, \h and on the
 * names of scripts. */
static size_t shared_escape_size(const char *escape) {
    if (escape[1] != 'p' && escape[1] != 'P') {
        return escape[1] && (!isalnum((uint8_t)escape[1]) || strchr("sSdDrntfAz", escape[1])) ? 2
                                                                                              : 0;
    }
    size_t size = escape[2] == '{' ? strcspn(escape + 3, "}") : 0;
    for (size_t i = 0; size > 0 && size <= 2 && escape[3 + size] && i < CATEGORY_COUNT; i++) {
        if (strncmp(escape + 3, CATEGORY_NAMES[i], size) == 0) {
            return size + 4;
        }
    }
    return 0;
}

/* Whether the engines differ on what starts here: classes within classes, some counts, options. */
static bool starts_unshared(const char *at, bool in_class) {
    static const char *const INSIDE[] = {"[", "&&", NULL}, *const OUTSIDE[] = {"{,", "}+", "}?",
                                                                               "(*", NULL};
    for (const char *const *part = in_class ? INSIDE : OUTSIDE; *part; part++) {
        if (string_starts_with(at, *part)) {
            return true;
        }
    }
    return !in_class && string_starts_with(at, "(?") && !strchr(":=!<>", at[2]) &&
           !string_starts_with(at, "(?i:");
}

/* The first part of an expression that the engines read differently, or NULL. */
static const char *find_unshared(Text expression) {
    bool in_class = false;
    for (const char *at = expression.data; at < expression.data + expression.size;) {
        size_t size = *at == '\\' ? shared_escape_size(at) : 1;
        if (size == 0 || starts_unshared(at, in_class)) {
            return at;
        }
        in_class = *at == '[' || (in_class && *at != ']');
        at += size;
    }
    return NULL;
}

bool pattern_compile(Pattern *pattern, Text expression, Error *error) {
    *pattern = (Pattern){0};
    const char *unshared = find_unshared(expression);
    if (unshared) {
        return FAIL_INPUT(error,
                          "the regular expression '%.200s' is not supported, from byte %zu on; "
                          "docs/tokenizers.md says which are",
                          expression.data, (size_t)(unshared - expression.data) + 1);
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compare_categories);
    if (!is_compared) {
        return FAIL_MEMORY(error);
    }
    int problem;
    pattern->code = compile(expression, PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C, &problem);
    if (!pattern->code) {
        PCRE2_UCHAR message[160];
        pcre2_get_error_message(problem, message, sizeof message);
        return FAIL_INPUT(error, "the regular expression '%.200s' is not valid: %s",
                          expression.data, (const char *)message);
    }
    size_t jit_size = 0;
    pcre2_pattern_info(pattern->code, PCRE2_INFO_JITSIZE, &jit_size);
    pattern->has_jit = jit_size > 0;
    return true;
}

void pattern_free(Pattern *pattern) {
    pcre2_code_free(pattern->code);
    pattern->code = NULL;
}

static void respell(PatternSearch *search) {
    Text text = search->text;
    for (size_t at = 0, next; (at = text_skip_ascii(text, at)) < text.size; at = next) {
        next = at;
        uint8_t category = disputed[text_next(text, &next)];
        int32_t stand_in = category ? stand_ins[category - 1][next - at] : 0;
        if (stand_in && !search->respelled.data) {
            bytes_append(&search->respelled, text.data, text.size);
        }
        if (stand_in && !search->respelled.failed) {
            text_put(search->respelled.data + at, stand_in);
        }
    }
}

static bool find_literal(PatternSearch *search) {
    Text text = search->text, literal = search->pattern->literal;
    const char *end = text.data + text.size;
    for (const char *at = text.data + search->end;
         (at = memchr(at, literal.data[0], (size_t)(end - at))); at++) {
        if (text_starts_with((Text){at, (size_t)(end - at)}, literal)) {
            search->start = (size_t)(at - text.data);
            search->end = search->start + literal.size;
            return true;
        }
    }
    return false;
}

bool pattern_search_next(PatternSearch *search) {
    if (!search->pattern->code) {
        return find_literal(search);
    }
    if (!search->match) {
        search->match = pcre2_match_data_create(1, NULL);
        respell(search);
        search->failed = !search->match || search->respelled.failed;
    }
    Text text = {search->respelled.data ? search->respelled.data : search->text.data,
                 search->text.size};
    for (size_t from = search->end; !search->failed; text_next(text, &from)) {
        int status = (search->pattern->has_jit ? pcre2_jit_match : pcre2_match)(
            search->pattern->code, (PCRE2_SPTR)text.data, text.size, from, PCRE2_NO_UTF_CHECK,
            search->match, NULL);
        if (status < 0) {
            search->failed = status != PCRE2_ERROR_NOMATCH;
            break;
        }
        const PCRE2_SIZE *span = pcre2_get_ovector_pointer(search->match);
        /* As in the package, an empty match right after another does not count. */
        if (!search->has_matched || span[1] > search->end) {
            search->start = span[0];
            search->end = span[1];
            search->has_matched = true;
            return true;
        }
        if (from == text.size) {
            break;
        }
    }
    return false;
}

bool pattern_search_end(PatternSearch *search) {
    pcre2_match_data_free(search->match);
    bytes_free(&search->respelled);
    return !search->failed;
}
