#include "options/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/sizes.h"
#include "base/strings.h"

enum { NAME_CAPACITY = 64, MOST_LISTED = 6, UNLIKE = 1000 };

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

/* Takes the word at `*rest` off a name. */
static Name take_word(const char **rest) {
    Word word = {*rest, (int)strcspn(*rest, "_")};
    *rest += word.size;
    *rest += strspn(*rest, "_");
    return name_from(word);
}

static Name without_underscores(const Name *name) {
    Name joined = {0};
    char *end = joined.text;
    for (const char *rest = name->text; *rest;) {
        end = stpcpy(end, take_word(&rest).text);
    }
    return joined;
}

/* The slips that make `typed` of `word`: one in a word, two in a long one, none in a short one.
 * A word cut short counts as one. */
static size_t word_slips(const Name *typed, const Name *word) {
    size_t size = strlen(word->text);
    size_t distance = edit_distance(typed, word);
    if (distance > 0 && strlen(typed->text) >= 3 && string_starts_with(word->text, typed->text)) {
        return 1;
    }
    return distance <= (size >= 8 ? 2 : size >= 3) ? distance : UNLIKE;
}

/* A name is like a flag if it has the flag's words in order, each with a slip at most. It may
 * leave words out, as --epochs does, which counts for more than a slip. */
static size_t unlikeness(const Name *typed, const Name *flag) {
    enum { LEFT_OUT = 3, SHORTEST_PART = 4, SHORTEST_PART_WITH_SLIP = 7 };
    Name joined = without_underscores(typed), joined_flag = without_underscores(flag);
    size_t size = strlen(joined.text), distance = edit_distance(&joined, &joined_flag);
    if (distance <= 1) {
        return distance;
    }
    const char *rest = typed->text, *flag_rest = flag->text;
    size_t slips = 0;
    bool is_part = false, is_misspelled = false;
    while (*rest && *flag_rest) {
        const char *after = rest;
        Name word = take_word(&after), flag_word = take_word(&flag_rest);
        size_t own = word_slips(&word, &flag_word);
        if (own == UNLIKE) {
            is_part = true;
        } else {
            is_misspelled |= !string_starts_with(flag_word.text, word.text);
            slips += own;
            rest = after;
        }
    }
    is_part |= *flag_rest != '\0';
    if (*rest || (is_part && size < (is_misspelled ? SHORTEST_PART_WITH_SLIP : SHORTEST_PART))) {
        return UNLIKE;
    }
    return slips + (is_part ? LEFT_OUT : 0);
}

static bool find_nearest(Name name, Name *nearest) {
    for (char *letter = name.text; *letter; letter++) {
        *letter = (char)tolower((unsigned char)*letter);
    }
    size_t best = UNLIKE;
    for (Spelling at = {0}; spelling_next(&at);) {
        size_t own = unlikeness(&name, &at.name);
        if (own < best) {
            best = own;
            *nearest = at.name;
        }
    }
    return best < UNLIKE;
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
