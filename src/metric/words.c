#include "metric/words.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

typedef struct {
    const char *spelling;
    size_t *id;
} Occurrence;

typedef struct {
    const size_t *ids;
    size_t order;
    size_t owner; /* 0 for the output, then the references */
} Gram;

static int compare_spellings(const void *a, const void *b) {
    return strcmp(((const Occurrence *)a)->spelling, ((const Occurrence *)b)->spelling);
}

/* Sizes `words`, and lists the places that wait for an id. */
static bool list_words(const char *text, WordSplitter *split, Arena *arena, Words *words,
                       Bytes *occurrences) {
    Bytes spellings = {0};
    split(text, &spellings);
    words->count = 0;
    for (size_t i = 0; i < spellings.size; i++) {
        words->count += spellings.data[i] == '\0';
    }
    const char *spelling =
        spellings.failed ? NULL : arena_copy(arena, bytes_text(&spellings), spellings.size);
    bytes_free(&spellings);
    words->ids = arena_alloc(arena, words->count, sizeof *words->ids);
    if (!spelling || !words->ids) {
        return false;
    }
    for (size_t i = 0; i < words->count; i++) {
        Occurrence occurrence = {spelling, &words->ids[i]};
        bytes_append(occurrences, &occurrence, sizeof occurrence);
        spelling += strlen(spelling) + 1;
    }
    return !occurrences->failed;
}

static void assign_ids(Occurrence *occurrences, size_t count) {
    if (!count) {
        return;
    }
    qsort(occurrences, count, sizeof *occurrences, compare_spellings);
    size_t id = 0;
    for (size_t i = 0; i < count; i++) {
        id += i > 0 && !string_equal(occurrences[i - 1].spelling, occurrences[i].spelling);
        *occurrences[i].id = id;
    }
}

bool words_number(const ScoredText *text, WordSplitter *split, Arena *arena, NumberedText *numbered,
                  Error *error) {
    if (!text->reference_count) {
        return FAIL_INPUT(error, "a text has no reference to be scored against");
    }
    *numbered = (NumberedText){
        .references = arena_alloc(arena, text->reference_count, sizeof(Words)),
        .reference_count = text->reference_count,
    };
    Bytes occurrences = {0};
    bool ok = numbered->references &&
              list_words(text->output, split, arena, &numbered->output, &occurrences);
    for (size_t i = 0; ok && i < text->reference_count; i++) {
        ok = list_words(text->references[i], split, arena, &numbered->references[i], &occurrences);
    }
    if (ok) {
        assign_ids(BYTES_ITEMS(&occurrences, Occurrence), BYTES_COUNT(&occurrences, Occurrence));
    }
    bytes_free(&occurrences);
    return ok || FAIL_MEMORY(error);
}

size_t words_gram_count(Words words, size_t order) {
    return words.count < order ? 0 : words.count - order + 1;
}

static int compare_ids(const Gram *a, const Gram *b) {
    return memcmp(a->ids, b->ids, a->order * sizeof *a->ids);
}

static int compare_grams(const void *left, const void *right) {
    const Gram *a = left;
    const Gram *b = right;
    int by_ids = compare_ids(a, b);
    return by_ids ? by_ids : (a->owner > b->owner) - (a->owner < b->owner);
}

static size_t count_shared(Gram *grams, size_t count) {
    if (!count) {
        return 0;
    }
    qsort(grams, count, sizeof *grams, compare_grams);
    size_t shared = 0;
    for (size_t start = 0, end = 0; start < count; start = end) {
        size_t in_output = 0;
        size_t in_owner = 0;
        size_t in_best_reference = 0;
        for (; end < count && compare_ids(&grams[start], &grams[end]) == 0; end++) {
            in_owner = end > start && grams[end].owner == grams[end - 1].owner ? in_owner + 1 : 1;
            if (grams[end].owner == 0) {
                in_output = in_owner;
            } else if (in_owner > in_best_reference) {
                in_best_reference = in_owner;
            }
        }
        shared += in_output < in_best_reference ? in_output : in_best_reference;
    }
    return shared;
}

bool words_shared_grams(Words output, const Words *references, size_t reference_count, size_t order,
                        size_t *shared, Error *error) {
    Bytes grams = {0};
    for (size_t owner = 0; owner <= reference_count; owner++) {
        Words words = owner ? references[owner - 1] : output;
        for (size_t i = 0; i < words_gram_count(words, order); i++) {
            Gram gram = {words.ids + i, order, owner};
            bytes_append(&grams, &gram, sizeof gram);
        }
    }
    bool ok = !grams.failed;
    *shared = count_shared(BYTES_ITEMS(&grams, Gram), BYTES_COUNT(&grams, Gram));
    bytes_free(&grams);
    return ok || FAIL_MEMORY(error);
}

size_t words_space_size(const char *text) {
    static const char *const wide_spaces[] = {
        "\xc2\x85", "\u00a0", "\u1680", "\u2000", "\u2001", "\u2002", "\u2003",
        "\u2004",   "\u2005", "\u2006", "\u2007", "\u2008", "\u2009", "\u200a",
        "\u2028",   "\u2029", "\u202f", "\u205f", "\u3000",
    };
    unsigned char first = (unsigned char)*text;
    if (first < 0x80) {
        return (first >= '\t' && first <= '\r') || (first >= 0x1c && first <= ' ');
    }
    for (size_t i = 0; i < COUNT_OF(wide_spaces); i++) {
        if (*text == *wide_spaces[i] && string_starts_with(text, wide_spaces[i])) {
            return strlen(wide_spaces[i]);
        }
    }
    return 0;
}

size_t words_size(const char *text) {
    size_t size = 0;
    while (text[size] && !words_space_size(text + size)) {
        size++;
    }
    return size;
}
