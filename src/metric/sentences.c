#include "metric/sentences.h"

#include <string.h>
#include <strings.h>

#include "metric/words.h"

static const char *const OPENERS[] = {"\"", "'", "(", "[", "\u201c", "\u2018", "\u00ab"};
static const char *const CLOSERS[] = {"\"", "'", ")", "]", "\u201d", "\u2019", "\u00bb"};

/* Those that often end a sentence as plain words, such as "no" and "sat", are left out. */
static const char *const ABBREVIATIONS[] = {
    "al",   "approx", "apr", "aug", "ave", "capt", "cf",  "co",  "col",  "corp", "dec",
    "dept", "dr",     "eq",  "etc", "feb", "fig",  "gen", "gov", "inc",  "jan",  "jr",
    "lt",   "ltd",    "mr",  "mrs", "ms",  "mt",   "nov", "oct", "ph.d", "pp",   "prof",
    "rep",  "resp",   "rev", "sen", "sep", "sept", "sgt", "sr",  "st",   "vol",  "vs",
};

/* The size of the mark that starts (or with `at_end`, ends) the word, or 0. */
static size_t mark_size(const char *word, size_t size, const char *const *marks, size_t count,
                        bool at_end) {
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(marks[i]);
        if (length <= size && memcmp(word + (at_end ? size - length : 0), marks[i], length) == 0) {
            return length;
        }
    }
    return 0;
}

/* "J." or "e.g.", final period included. */
static bool is_initials(const char *word, size_t size) {
    for (size_t i = 0; i < size; i += 2) {
        bool letter = (word[i] >= 'a' && word[i] <= 'z') || (word[i] >= 'A' && word[i] <= 'Z');
        if (!letter || word[i + 1] != '.') {
            return false;
        }
    }
    return true;
}

static bool is_abbreviation(const char *word, size_t size) {
    for (size_t i = 0; i < COUNT_OF(ABBREVIATIONS); i++) {
        if (strlen(ABBREVIATIONS[i]) == size && strncasecmp(word, ABBREVIATIONS[i], size) == 0) {
            return true;
        }
    }
    return false;
}

static bool ends_sentence(const char *word, size_t size) {
    size_t mark;
    while ((mark = mark_size(word, size, CLOSERS, COUNT_OF(CLOSERS), true))) {
        size -= mark;
    }
    while ((mark = mark_size(word, size, OPENERS, COUNT_OF(OPENERS), false))) {
        word += mark;
        size -= mark;
    }
    if (!size) {
        return false;
    }
    if (word[size - 1] != '.') {
        return word[size - 1] == '!' || word[size - 1] == '?';
    }
    bool ellipsis = size > 1 && word[size - 2] == '.';
    return !ellipsis && !is_initials(word, size) && !is_abbreviation(word, size - 1);
}

size_t sentence_size(const char *text) {
    const char *at = text;
    for (bool ended = false; *at && !ended;) {
        size_t size = words_size(at);
        ended = at[size] == '\n' || ends_sentence(at, size);
        at += size + words_space_size(at + size);
    }
    return (size_t)(at - text);
}
