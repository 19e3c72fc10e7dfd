#include "metric/breakdown.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/sizes.h"

enum { MOST_SCORED_LABELS = 500, MOST_IN_MATRIX = 50, LONGEST_NAME = 120 };

typedef struct {
    size_t index;
    size_t frequency;
} Candidate;

static int by_index(const void *left, const void *right) {
    const Candidate *a = left;
    const Candidate *b = right;
    return (a->index > b->index) - (a->index < b->index);
}

static int by_frequency(const void *left, const void *right) {
    const Candidate *a = left;
    const Candidate *b = right;
    return a->frequency == b->frequency ? by_index(a, b) : a->frequency > b->frequency ? -1 : 1;
}

/* Moves the most frequent to the front, in their order, and says how many those are. */
static size_t keep_frequent(Candidate *candidates, size_t count, size_t most) {
    qsort(candidates, count, sizeof *candidates, by_frequency);
    size_t kept = smaller(count, most);
    qsort(candidates, kept, sizeof *candidates, by_index);
    return kept;
}

static Candidate *candidates_new(size_t count) {
    Candidate *candidates = calloc(count + 1, sizeof *candidates);
    for (size_t i = 0; candidates && i < count; i++) {
        candidates[i].index = i;
    }
    return candidates;
}

bool breakdown_set_labels(json_t *findings, const LabelScore *scores, size_t count, Error *error) {
    Candidate *candidates = candidates_new(count);
    json_t *rows = json_array();
    bool ok = json_object_set_new(findings, "labels", rows) == 0 && candidates;
    for (size_t i = 0; ok && i < count; i++) {
        candidates[i].frequency = scores[i].support;
    }
    size_t kept = ok ? keep_frequent(candidates, count, MOST_SCORED_LABELS) : 0;
    for (size_t i = 0; ok && i < kept; i++) {
        LabelScore score = scores[candidates[i].index];
        json_t *row =
            json_pack("{s:o, s:f, s:f, s:f, s:I}", "label", json_excerpt(score.name, LONGEST_NAME),
                      "precision", score.retrieval.precision, "recall", score.retrieval.recall,
                      "f1", score.retrieval.f1, "support", (json_int_t)score.support);
        ok = json_array_append_new(rows, row) == 0;
    }
    free(candidates);
    return ok || FAIL_MEMORY(error);
}

/* The classes that are shown. Row and column `kept` are for all the others. */
typedef struct {
    const Candidate *shown;
    size_t kept;
    size_t size;
    size_t counts[MOST_IN_MATRIX + 1][MOST_IN_MATRIX + 1];
} Matrix;

static size_t place_in(Matrix *matrix, int32_t class_id) {
    const Candidate *found = bsearch(&(Candidate){.index = (size_t)class_id}, matrix->shown,
                                     matrix->kept, sizeof *found, by_index);
    matrix->size = found ? matrix->size : matrix->kept + 1;
    return found ? (size_t)(found - matrix->shown) : matrix->kept;
}

static json_t *matrix_as_json(const Matrix *matrix, const json_t *classes) {
    json_t *names = json_array();
    json_t *rows = json_array();
    int failures = 0;
    for (size_t row = 0; row < matrix->size; row++) {
        const char *name =
            row < matrix->kept ? json_string_at(classes, matrix->shown[row].index) : "(others)";
        json_t *cells = json_array();
        for (size_t column = 0; column < matrix->size; column++) {
            json_t *cell = json_integer((json_int_t)matrix->counts[row][column]);
            failures += json_array_append_new(cells, cell) != 0;
        }
        failures += json_array_append_new(names, json_excerpt(name, LONGEST_NAME)) != 0;
        failures += json_array_append_new(rows, cells) != 0;
    }
    json_t *whole = failures == 0 ? json_pack("{s:O, s:O}", "labels", names, "counts", rows) : NULL;
    json_decref(names);
    json_decref(rows);
    return whole;
}

bool breakdown_set_confusion(json_t *findings, const json_t *classes, const Verdict *verdicts,
                             size_t count, Error *error) {
    Candidate *candidates = candidates_new(json_array_size(classes));
    if (!candidates) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        candidates[verdicts[i].gold].frequency++;
        candidates[verdicts[i].predicted].frequency++;
    }
    size_t kept = keep_frequent(candidates, json_array_size(classes), MOST_IN_MATRIX);
    Matrix matrix = {.shown = candidates, .kept = kept, .size = kept};
    for (size_t i = 0; i < count; i++) {
        size_t row = place_in(&matrix, verdicts[i].gold);
        matrix.counts[row][place_in(&matrix, verdicts[i].predicted)]++;
    }
    bool ok = json_object_set_new(findings, "confusion", matrix_as_json(&matrix, classes)) == 0;
    free(candidates);
    return ok || FAIL_MEMORY(error);
}
