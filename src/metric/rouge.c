#include "metric/rouge.h"

#include <math.h>
#include <string.h>

#include "base/strings.h"
#include "metric/sentences.h"
#include "metric/stemmer.h"
#include "metric/subsequence.h"
#include "metric/words.h"

enum { SHORTEST_STEMMED = 4 };

/* The only characters outside ASCII whose lower case has an ASCII letter. That of the dotted I is
 * an i and a combining dot, which ends the word. */
static const char KELVIN_SIGN[] = "\u212a";
static const char DOTTED_I[] = "\u0130";

typedef struct {
    Words all;
    Words *sentences; /* parts of `all` */
    size_t sentence_count;
} Summary;

/* In lower case, or 0 for all but ASCII letters and digits. */
static char word_letter(char c) {
    if (c >= 'A' && c <= 'Z') {
        return (char)(c - 'A' + 'a');
    }
    return (char)((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ? c : 0);
}

/* Stems and closes the word that began at `start`, if it has a letter. */
static void end_word(Bytes *words, size_t start) {
    size_t size = words->size - start;
    if (size >= SHORTEST_STEMMED) {
        bytes_truncate(words, start + stem_word(words->data + start, size));
    }
    if (size) {
        bytes_append(words, "", 1);
    }
}

static void split_sentence(const char *at, const char *end, Bytes *words) {
    size_t start = words->size;
    for (; at < end; at++) {
        char letter = word_letter(*at);
        if (letter) {
            bytes_append(words, &letter, 1);
        } else if (string_starts_with(at, KELVIN_SIGN)) {
            bytes_append(words, "k", 1);
            at += strlen(KELVIN_SIGN) - 1;
        } else {
            if (string_starts_with(at, DOTTED_I)) {
                bytes_append(words, "i", 1);
            }
            end_word(words, start);
            start = words->size;
        }
    }
    end_word(words, start);
}

/* An empty word follows each sentence, and the one of an empty text. So it is always there, and
 * as the first in order it gets the id SENTENCE_END. */
enum { SENTENCE_END = 0 };

static void split_stems(const char *text, Bytes *words) {
    do {
        const char *end = text + sentence_size(text);
        split_sentence(text, end, words);
        bytes_append(words, "", 1);
        text = end;
    } while (*text);
}

/* Takes the sentence ends out of `words`, in place. */
static bool summary_of(Words words, Arena *arena, Summary *summary, Error *error) {
    *summary = (Summary){{words.ids, 0}, arena_alloc(arena, words.count, sizeof(Words)), 0};
    if (!summary->sentences) {
        return FAIL_MEMORY(error);
    }
    size_t start = 0;
    for (size_t i = 0; i < words.count; i++) {
        if (words.ids[i] != SENTENCE_END) {
            words.ids[summary->all.count++] = words.ids[i];
        } else if (summary->all.count > start) {
            summary->sentences[summary->sentence_count++] =
                (Words){words.ids + start, summary->all.count - start};
            start = summary->all.count;
        }
    }
    return true;
}

static void keep_best(double *best, size_t shared, size_t in_output, size_t in_reference) {
    if (shared) {
        *best = fmax(*best, 2 * (double)shared / (double)(in_output + in_reference));
    }
}

static bool score_grams(Words output, Words reference, size_t order, double *best, Error *error) {
    size_t shared;
    if (!words_shared_grams(output, &reference, 1, order, &shared, error)) {
        return false;
    }
    keep_best(best, shared, words_gram_count(output, order), words_gram_count(reference, order));
    return true;
}

/* Counts the reference's words that are in the longest common subsequence of their sentence and
 * any sentence of the output, each no more often than the output has it. */
static bool score_subsequences(const Summary *output, const Summary *reference, Arena *arena,
                               double *best, Error *error) {
    bool *marks = arena_alloc(arena, reference->all.count, sizeof *marks);
    Words marked = {arena_alloc(arena, reference->all.count, sizeof *marked.ids), 0};
    if (!marks || !marked.ids) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < reference->sentence_count; i++) {
        Words sentence = reference->sentences[i];
        for (size_t j = 0; j < output->sentence_count; j++) {
            if (!subsequence_mark(sentence, output->sentences[j], marks, error)) {
                return false;
            }
        }
        for (size_t j = 0; j < sentence.count; j++) {
            if (*marks++) {
                marked.ids[marked.count++] = sentence.ids[j];
            }
        }
    }
    size_t shared;
    if (!words_shared_grams(output->all, &marked, 1, 1, &shared, error)) {
        return false;
    }
    keep_best(best, shared, output->all.count, reference->all.count);
    return true;
}

static Summary as_one_sentence(Summary *summary) {
    return (Summary){summary->all, &summary->all, 1};
}

/* Raises each of `best` to the text's F-measure against its best reference. */
static bool score_text(const ScoredText *text, Arena *arena, Rouge *best, Error *error) {
    NumberedText numbered;
    Summary output;
    if (!words_number(text, split_stems, arena, &numbered, error) ||
        !summary_of(numbered.output, arena, &output, error)) {
        return false;
    }
    Summary whole_output = as_one_sentence(&output);
    for (size_t i = 0; i < numbered.reference_count; i++) {
        Summary reference;
        if (!summary_of(numbered.references[i], arena, &reference, error)) {
            return false;
        }
        Summary whole_reference = as_one_sentence(&reference);
        if (!score_grams(output.all, reference.all, 1, &best->rouge1, error) ||
            !score_grams(output.all, reference.all, 2, &best->rouge2, error) ||
            !score_subsequences(&whole_output, &whole_reference, arena, &best->rougeL, error) ||
            !score_subsequences(&output, &reference, arena, &best->rougeLsum, error)) {
            return false;
        }
    }
    return true;
}

bool rouge_score(const ScoredText *texts, size_t count, Rouge *rouge, Error *error) {
    Rouge sum = {0};
    for (size_t i = 0; i < count; i++) {
        Arena arena = {0};
        Rouge best = {0};
        bool ok = score_text(&texts[i], &arena, &best, error);
        arena_free(&arena);
        if (!ok) {
            return false;
        }
        sum.rouge1 += best.rouge1;
        sum.rouge2 += best.rouge2;
        sum.rougeL += best.rougeL;
        sum.rougeLsum += best.rougeLsum;
    }
    double divisor = count ? (double)count : 1;
    *rouge = (Rouge){100 * sum.rouge1 / divisor, 100 * sum.rouge2 / divisor,
                     100 * sum.rougeL / divisor, 100 * sum.rougeLsum / divisor};
    return true;
}

bool rouge_can_read(const char *text) {
    size_t seen = 0;
    size_t unseen = 0;
    for (; *text; text++) {
        seen += word_letter(*text) != 0;
        unseen += (unsigned char)*text >= 0xc0; /* the first byte of a character */
    }
    return seen > unseen;
}
