#include "options/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/sizes.h"
#include "base/strings.h"

enum { NAME_CAPACITY = 64, MOST_LISTED = 6 };

/* Longer than any flag's name, so one that had to be cut matches nothing. */
typedef struct {
    char text[NAME_CAPACITY];
} Name;

/* A walk over every way to spell every flag. Start with it zeroed. */
typedef struct {
    Flag flag;
    Name name;
    const char *old; /* the row's old spellings that are still to come */
} Spelling;

static bool spelling_next(Spelling *at) {
    const OptionRow *row = at->flag.row;
    Word old;
    if (words_next(&at->old, &old)) {
        snprintf(at->name.text, NAME_CAPACITY, "%.*s", old.size, old.text);
    } else if (row && row->type == OPTION_BOOL && !at->flag.negated) {
        at->flag.negated = true;
        snprintf(at->name.text, NAME_CAPACITY, "no_%s", row->name);
    } else if (row == &OPTION_ROWS[OPTION_COUNT - 1]) {
        return false;
    } else {
        row = row ? row + 1 : OPTION_ROWS;
        *at = (Spelling){.flag = {row, false}, .old = row->old};
        snprintf(at->name.text, NAME_CAPACITY, "%s", row->name);
    }
    return true;
}

static Name name_from(Word typed) {
    Name name = {0};
    for (int i = 0; i < typed.size && i < NAME_CAPACITY - 1; i++) {
        name.text[i] = (char)(typed.text[i] == '-' ? '_' : typed.text[i]);
    }
    return name;
}

/* Insertions, deletions, replacements and swaps of neighbours that turn one into the other. */
static size_t edit_distance(const Name *from, const Name *to) {
    const char *a = from->text;
    const char *b = to->text;
    size_t a_size = strlen(a);
    size_t b_size = strlen(b);
    unsigned char cost[NAME_CAPACITY][NAME_CAPACITY] = {{0}};
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0) {
                best = smaller(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = smaller(best, (size_t)cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                best = smaller(best, (size_t)cost[i - 2][j - 2] + 1);
            }
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[a_size][b_size];
}

/* A slip of a letter or two is likeliest, then a name's middle or end, as in --epochs. */
static bool find_nearest(Name name, Name *nearest) {
    enum { SLIP = 2, SHORTEST_PART = 4 };
    for (char *letter = name.text; *letter; letter++) {
        *letter = (char)tolower((unsigned char)*letter);
    }
    size_t size = strlen(name.text);
    size_t too_far = size / 2 + 1;
    size_t best = too_far;
    for (Spelling at = {0}; spelling_next(&at);) {
        size_t distance = edit_distance(&name, &at.name);
        if (size >= SHORTEST_PART && strstr(at.name.text, name.text)) {
            distance = smaller(distance, SLIP);
        }
        if (distance < best) {
            best = distance;
            *nearest = at.name;
        }
    }
    return best < too_far;
}

static bool fail_unknown(Word typed, Error *error) {
    int shown = typed.size < NAME_CAPACITY ? typed.size : NAME_CAPACITY;
    Name nearest;
    if (find_nearest(name_from(typed), &nearest)) {
        return FAIL_INPUT(error, "unknown flag --%.*s; did you mean --%s?", shown, typed.text,
                          nearest.text);
    }
    return FAIL_INPUT(error, "unknown flag --%.*s; --help lists the flags", shown, typed.text);
}

static bool find_whole(const Name *name, Flag *flag) {
    for (Spelling at = {0}; spelling_next(&at);) {
        if (string_equal(at.name.text, name->text)) {
            *flag = at.flag;
            return true;
        }
    }
    return false;
}

const OptionRow *names_find(const char *name, Error *error) {
    Word typed = {name, (int)strnlen(name, NAME_CAPACITY)};
    Name wanted = name_from(typed);
    Flag flag;
    if (!find_whole(&wanted, &flag)) {
        fail_unknown(typed, error);
        return NULL;
    }
    if (flag.negated) {
        error_set(error, ERROR_INPUT, "--%s is for the command line; set %s to false instead", name,
                  flag.row->name);
        return NULL;
    }
    return flag.row;
}

bool names_find_flag(Word name, Flag *flag, Error *error) {
    Name start = name_from(name);
    if (find_whole(&start, flag)) {
        return true;
    }
    Bytes listed = {0};
    int count = 0;
    for (Spelling at = {0}; name.size && spelling_next(&at);) {
        bool is_counted = count && flag->row == at.flag.row && flag->negated == at.flag.negated;
        if (string_starts_with(at.name.text, start.text) && !is_counted) {
            *flag = at.flag;
            if (++count <= MOST_LISTED) {
                bytes_printf(&listed, "%s--%s", count > 1 ? ", " : "", at.name.text);
            }
        }
    }
    if (count > 1) {
        error_set(error, ERROR_INPUT, "--%.*s is ambiguous; it could be %s%s", name.size, name.text,
                  bytes_text(&listed), count > MOST_LISTED ? " or others" : "");
    }
    bytes_free(&listed);
    return count == 0 ? fail_unknown(name, error) : count == 1;
}
