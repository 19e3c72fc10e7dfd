/* Step numbers are those of M. F. Porter, "An algorithm for suffix stripping" (1980). */
#include "metric/stemmer.h"

#include <string.h>

#include "base/error.h"

typedef struct {
    char *letters;
    size_t size;
} Word;

typedef struct {
    const char *from;
    const char *to;
} Rule;

/* Of the start of a word. */
typedef struct {
    size_t measure;      /* how often a consonant follows a vowel */
    unsigned consonants; /* bit 0 for the last letter, bit 1 for the one before, and so on */
    bool has_vowel;
} Form;

static const Rule IRREGULAR[] = {
    {"sky", "sky"},          {"skies", "sky"},       {"dying", "die"},      {"lying", "lie"},
    {"tying", "tie"},        {"news", "news"},       {"howe", "howe"},      {"inning", "inning"},
    {"innings", "inning"},   {"outing", "outing"},   {"outings", "outing"}, {"canning", "canning"},
    {"cannings", "canning"}, {"proceed", "proceed"}, {"exceed", "exceed"},  {"succeed", "succeed"},
};

/* In each table, only the first suffix that matches is tried. */
static const Rule STEP_1A[] = {{"sses", "ss"}, {"ies", "i"}, {"ss", "ss"}, {"s", ""}};

static const Rule STEP_2[] = {
    {"ational", "ate"}, {"tional", "tion"}, {"enci", "ence"},   {"anci", "ance"},
    {"izer", "ize"},    {"bli", "ble"},     {"entli", "ent"},   {"eli", "e"},
    {"ousli", "ous"},   {"ization", "ize"}, {"ation", "ate"},   {"ator", "ate"},
    {"alism", "al"},    {"iveness", "ive"}, {"fulness", "ful"}, {"ousness", "ous"},
    {"aliti", "al"},    {"iviti", "ive"},   {"biliti", "ble"},  {"fulli", "ful"},
};

static const Rule STEP_3[] = {
    {"icate", "ic"}, {"ative", ""}, {"alize", "al"}, {"iciti", "ic"},
    {"ical", "ic"},  {"ful", ""},   {"ness", ""},
};

static const Rule STEP_4[] = {
    {"al", ""},   {"ance", ""}, {"ence", ""},  {"er", ""},   {"ic", ""},  {"able", ""},
    {"ible", ""}, {"ant", ""},  {"ement", ""}, {"ment", ""}, {"ent", ""}, {"ou", ""},
    {"ism", ""},  {"ate", ""},  {"iti", ""},   {"ous", ""},  {"ive", ""}, {"ize", ""},
};

/* Leaves out the last `dropped` letters. A y is a vowel after a consonant. */
static Form form_without(const Word *word, size_t dropped) {
    Form form = {0};
    for (size_t i = 0; i + dropped < word->size; i++) {
        bool after_consonant = form.consonants & 1;
        char letter = word->letters[i];
        bool consonant = letter == 'y' ? !after_consonant : !strchr("aeiou", letter);
        form.measure += consonant && i > 0 && !after_consonant;
        form.has_vowel |= !consonant;
        form.consonants = (form.consonants << 1 | consonant) & 7;
    }
    return form;
}

static bool ends_with(const Word *word, const char *suffix) {
    size_t size = strlen(suffix);
    return size <= word->size && memcmp(word->letters + word->size - size, suffix, size) == 0;
}

static void replace_end(Word *word, size_t dropped, const char *ending) {
    word->size -= dropped;
    for (; *ending; ending++) {
        word->letters[word->size++] = *ending;
    }
}

/* Whether the rest is one syllable such as "hop" or "at", which keeps or gains a final e. */
static bool is_short_without(const Word *word, size_t dropped) {
    Form form = form_without(word, dropped);
    size_t size = word->size - dropped;
    return form.measure == 1 &&
           (size == 2 || (form.consonants == 5 && !strchr("wxy", word->letters[size - 1])));
}

static void apply_rules(Word *word, const Rule *rules, size_t count, size_t least_measure) {
    for (size_t i = 0; i < count; i++) {
        if (ends_with(word, rules[i].from)) {
            size_t dropped = strlen(rules[i].from);
            if (form_without(word, dropped).measure >= least_measure) {
                replace_end(word, dropped, rules[i].to);
            }
            return;
        }
    }
}

static void strip_plural(Word *word) {
    if (word->size == 4 && ends_with(word, "ies")) {
        word->size--;
    } else {
        apply_rules(word, STEP_1A, COUNT_OF(STEP_1A), 0);
    }
}

/* Step 1b. */
static void strip_participle(Word *word) {
    if (ends_with(word, "ied")) {
        word->size -= word->size == 4 ? 1 : 2;
        return;
    }
    if (ends_with(word, "eed")) {
        word->size -= form_without(word, 3).measure > 0;
        return;
    }
    size_t dropped = ends_with(word, "ed") ? 2 : ends_with(word, "ing") ? 3 : 0;
    Form form = form_without(word, dropped);
    if (!dropped || !form.has_vowel) {
        return;
    }
    word->size -= dropped;
    char last = word->letters[word->size - 1];
    if (word->size > 1 && last == word->letters[word->size - 2] && (form.consonants & 1)) {
        word->size -= !strchr("lsz", last);
    } else if (ends_with(word, "at") || ends_with(word, "bl") || ends_with(word, "iz") ||
               is_short_without(word, 0)) {
        replace_end(word, 0, "e");
    }
}

/* Step 1c. */
static void turn_final_y(Word *word) {
    if (word->size > 2 && ends_with(word, "y") && (form_without(word, 1).consonants & 1)) {
        replace_end(word, 1, "i");
    }
}

static void shorten_double_suffix(Word *word) {
    if (ends_with(word, "alli") && form_without(word, 4).measure > 0) {
        word->size -= 2;
    }
    if (ends_with(word, "logi")) {
        word->size -= form_without(word, 3).measure > 0; /* the l counts, for "geology" */
    } else {
        apply_rules(word, STEP_2, COUNT_OF(STEP_2), 1);
    }
}

static void strip_last_suffix(Word *word) {
    if (ends_with(word, "sion") || ends_with(word, "tion")) {
        word->size -= form_without(word, 3).measure > 1 ? 3 : 0;
    } else {
        apply_rules(word, STEP_4, COUNT_OF(STEP_4), 2);
    }
}

/* Step 5. */
static void tidy_end(Word *word) {
    if (ends_with(word, "e") && form_without(word, 1).measure > 0 && !is_short_without(word, 1)) {
        word->size--;
    }
    if (ends_with(word, "ll") && form_without(word, 1).measure > 1) {
        word->size--;
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): written through `word`
size_t stem_word(char *letters, size_t size) {
    Word word = {letters, size};
    for (size_t i = 0; i < COUNT_OF(IRREGULAR); i++) {
        if (strlen(IRREGULAR[i].from) == size && ends_with(&word, IRREGULAR[i].from)) {
            replace_end(&word, size, IRREGULAR[i].to);
            return word.size;
        }
    }
    if (size > 2) {
        strip_plural(&word);
        strip_participle(&word);
        turn_final_y(&word);
        shorten_double_suffix(&word);
        apply_rules(&word, STEP_3, COUNT_OF(STEP_3), 1);
        strip_last_suffix(&word);
        tidy_end(&word);
    }
    return word.size;
}
