/* From the logits of a question's windows to its answer, by the rules of Transformers' script. */
#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "task/qa/qa.h"
#include "text/offsets.h"

typedef struct {
    float logit;
    size_t position;
} RankedToken;

static int by_logit(const void *left, const void *right) {
    const RankedToken *a = left;
    const RankedToken *b = right;
    if (a->logit != b->logit) {
        return a->logit > b->logit ? -1 : 1;
    }
    return a->position > b->position ? -1 : a->position < b->position;
}

static float score_of(const Candidate *candidate) {
    return candidate->logits[QA_START] + candidate->logits[QA_END];
}

static int by_score(const void *left, const void *right) {
    const Candidate *a = left;
    const Candidate *b = right;
    if (score_of(a) != score_of(b)) {
        return score_of(a) > score_of(b) ? -1 : 1;
    }
    return a->order < b->order ? -1 : a->order > b->order;
}

static void add(Reply *reply, Candidate candidate) {
    candidate.order = BYTES_COUNT(&reply->candidates, Candidate);
    bytes_append(&reply->candidates, &candidate, sizeof candidate);
}

/* Pairs the window's best starts with its best ends. Tokens outside the context take places among
 * those too. */
static void add_window(Reply *reply, const Options *options, const char *context,
                       ContextWindow window, const float *logits) {
    const Passage *passage = &reply->passage;
    RankedToken *starts = calloc(QA_ENDS * window.length, sizeof *starts);
    if (!starts) {
        reply->candidates.failed = true;
        return;
    }
    RankedToken *ends = starts + window.length;
    for (size_t i = 0; i < window.length; i++) {
        starts[i] = (RankedToken){logits[i * QA_ENDS + QA_START], i};
        ends[i] = (RankedToken){logits[i * QA_ENDS + QA_END], i};
    }
    qsort(starts, window.length, sizeof *starts, by_logit);
    qsort(ends, window.length, sizeof *ends, by_logit);
    const TextSpan *spans = BYTES_ITEMS(&passage->spans, TextSpan);
    size_t best = smaller((size_t)options->n_best_size, window.length);
    for (size_t i = 0; i < best; i++) {
        for (size_t j = 0; j < best; j++) {
            size_t first = starts[i].position;
            size_t last = ends[j].position;
            if (first < passage->head || last >= passage->head + window.count || last < first ||
                last - first >= (size_t)options->max_answer_length) {
                continue;
            }
            TextSpan span =
                offsets_trim(context, (TextSpan){spans[window.first + first - passage->head].start,
                                                 spans[window.first + last - passage->head].end});
            if (span.end > span.start) {
                add(reply, (Candidate){.span = span, .logits = {starts[i].logit, ends[j].logit}});
            }
        }
    }
    free(starts);
}

static void keep_best(Reply *reply, size_t most) {
    size_t count = BYTES_COUNT(&reply->candidates, Candidate);
    if (count > 0) {
        qsort(reply->candidates.data, count, sizeof(Candidate), by_score);
        bytes_truncate(&reply->candidates, smaller(count, most) * sizeof(Candidate));
    }
}

static void set_probabilities(Candidate *candidates, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        candidates[i].probability =
            exp((double)score_of(&candidates[i]) - score_of(&candidates[0]));
        sum += candidates[i].probability;
    }
    for (size_t i = 0; i < count; i++) {
        candidates[i].probability /= sum;
    }
}

/* The first candidate that is an answer, or the first that is not; empty if there is none. */
static Candidate first_of(const Reply *reply, bool is_answer) {
    const Candidate *candidates = BYTES_ITEMS(&reply->candidates, Candidate);
    for (size_t i = 0; i < BYTES_COUNT(&reply->candidates, Candidate); i++) {
        if ((candidates[i].span.end > 0) == is_answer) {
            return candidates[i];
        }
    }
    return (Candidate){0};
}

bool reply_find(Reply *reply, const Task *task, RowOutputs outputs, Error *error) {
    const Options *options = task->setup.options;
    if (!passage_read(&reply->passage, task, outputs.row, error)) {
        return false;
    }
    bytes_truncate(&reply->candidates, 0);
    /* Any window that finds an answer outweighs those that do not. */
    Candidate none = {0};
    const float *logits = outputs.values;
    for (size_t i = 0; i < reply->passage.window_count; i++) {
        ContextWindow window = passage_window(&reply->passage, i);
        Candidate own = {.logits = {logits[QA_START], logits[QA_END]}};
        none = i == 0 || score_of(&own) < score_of(&none) ? own : none;
        add_window(reply, options, json_string_value(outputs.row->cells[QA_CONTEXT]), window,
                   logits);
        logits += window.length * QA_ENDS;
    }
    bool allows_none = ((const Qa *)task)->allows_no_answer;
    size_t most = (size_t)options->n_best_size;
    keep_best(reply, most);
    if (allows_none) { /* it takes a place among the best, but never that of the only answer */
        size_t count = BYTES_COUNT(&reply->candidates, Candidate);
        bool displaces =
            count > 1 && count == most &&
            score_of(&none) > score_of(BYTES_ITEMS(&reply->candidates, Candidate) + most - 1);
        bytes_truncate(&reply->candidates, (count - displaces) * sizeof none);
        none.order = SIZE_MAX;
        bytes_append(&reply->candidates, &none, sizeof none);
        keep_best(reply, SIZE_MAX);
    }
    set_probabilities(BYTES_ITEMS(&reply->candidates, Candidate),
                      BYTES_COUNT(&reply->candidates, Candidate));
    reply->best = first_of(reply, true);
    reply->null_odds = score_of(&none) - score_of(&reply->best);
    bool abstains = reply->best.span.end == 0 ||
                    (allows_none && reply->null_odds > (float)options->null_score_diff_threshold);
    reply->chosen = first_of(reply, !abstains);
    return !reply->candidates.failed || FAIL_MEMORY(error);
}

json_t *candidate_text(Candidate candidate, const Row *row) {
    return json_stringn(json_string_value(row->cells[QA_CONTEXT]) + candidate.span.start,
                        candidate.span.end - candidate.span.start);
}

void reply_free(Reply *reply) {
    passage_free(&reply->passage);
    bytes_free(&reply->candidates);
}
