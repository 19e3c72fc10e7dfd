#include "task/findings.h"

#include <string.h>

#include "base/sizes.h"
#include "metric/entities.h"
#include "text/common/unicode.h"

enum { LONGEST_EXCERPT = 600, CONTEXT = 100 };

void ranking_offer(Ranking *ranking, size_t index, double loss) {
    size_t place = ranking->count;
    while (place > 0 && ranking->at[place - 1].loss < loss) {
        place--;
    }
    if (place == MOST_WORST) {
        return;
    }
    ranking->count = smaller(ranking->count + 1, MOST_WORST);
    memmove(&ranking->at[place + 1], &ranking->at[place],
            (ranking->count - 1 - place) * sizeof *ranking->at);
    ranking->at[place] = (Ranked){index, loss};
}

/* Bits, as spans may overlap. */
enum { MISSED = 1, WRONG = 2, AGREED = 4 };

typedef struct {
    LabelledSpan span;
    unsigned kind;
} Highlight;

/* Both lists are sorted, and so is the result. */
static void merge_spans(const Mistake *mistake, Bytes *highlights) {
    const LabelledSpan *expected = BYTES_ITEMS(&mistake->expected_spans, LabelledSpan);
    const LabelledSpan *predicted = BYTES_ITEMS(&mistake->predicted_spans, LabelledSpan);
    size_t expected_count = BYTES_COUNT(&mistake->expected_spans, LabelledSpan);
    size_t predicted_count = BYTES_COUNT(&mistake->predicted_spans, LabelledSpan);
    for (size_t i = 0, j = 0; i < expected_count || j < predicted_count;) {
        int order = i == expected_count    ? 1
                    : j == predicted_count ? -1
                                           : labelled_span_order(&expected[i], &predicted[j]);
        Highlight highlight = {order > 0 ? predicted[j] : expected[i], order < 0   ? MISSED
                                                                       : order > 0 ? WRONG
                                                                                   : AGREED};
        BYTES_PUSH(highlights, Highlight, highlight);
        i += order <= 0;
        j += order >= 0;
    }
}

static size_t character_start(const char *text, size_t at) {
    while (at > 0 && text_is_inside_character(text[at])) {
        at--;
    }
    return at;
}

/* Of a long text, the part with its first error. */
static TextSpan choose_excerpt(const Bytes *text, const Highlight *all, size_t count) {
    size_t first = 0;
    while (first < count && all[first].kind == AGREED) {
        first++;
    }
    bool is_late = first < count && all[first].span.end > LONGEST_EXCERPT;
    size_t start = is_late ? larger(all[first].span.start, CONTEXT) - CONTEXT : 0;
    return (TextSpan){character_start(text->data, start),
                      character_start(text->data, smaller(start + LONGEST_EXCERPT, text->size))};
}

static bool add_part(json_t *parts, const char *text, size_t size, unsigned kind,
                     const char *label) {
    static const char *const KINDS[] = {NULL, "missed", "wrong", "missed wrong", "agreed"};
    json_t *part = json_pack("{s:s%, s:s*, s:o*}", "text", text, size, "kind",
                             KINDS[kind == AGREED ? kind : kind & (MISSED | WRONG)], "label",
                             label ? json_excerpt(label, CONTEXT) : NULL);
    return json_array_append_new(parts, part) == 0;
}

static bool add_parts(json_t *parts, const Bytes *text, const Highlight *all, size_t count) {
    static const char ELLIPSIS[] = "\u2026";
    TextSpan excerpt = choose_excerpt(text, all, count);
    bool ok = excerpt.start == 0 || add_part(parts, ELLIPSIS, strlen(ELLIPSIS), 0, NULL);
    for (size_t start = excerpt.start, end; ok && start < excerpt.end; start = end) {
        unsigned kind = 0;
        end = excerpt.end;
        for (size_t i = 0; i < count; i++) {
            LabelledSpan span = all[i].span;
            kind |= span.start <= start && start < span.end ? all[i].kind : 0;
            end =
                span.end <= start ? end : smaller(end, span.start > start ? span.start : span.end);
        }
        ok = add_part(parts, text->data + start, end - start, kind, NULL);
        for (size_t i = 0; ok && i < count && json_array_size(parts) < LONGEST_EXCERPT; i++) {
            ok = all[i].span.end != end || add_part(parts, "", 0, all[i].kind, all[i].span.label);
        }
    }
    return ok &&
           (excerpt.end == text->size || add_part(parts, ELLIPSIS, strlen(ELLIPSIS), 0, NULL));
}

static bool add_highlights(json_t *row, const Mistake *mistake) {
    Bytes all = {0};
    merge_spans(mistake, &all);
    bool ok = !all.failed && !mistake->expected_spans.failed && !mistake->predicted_spans.failed;
    if (ok && all.size > 0 && mistake->text.size > 0) {
        json_t *parts = json_array();
        ok = json_object_set_new(row, "highlights", parts) == 0 &&
             add_parts(parts, &mistake->text, BYTES_ITEMS(&all, Highlight),
                       BYTES_COUNT(&all, Highlight));
    }
    bytes_free(&all);
    return ok;
}

bool findings_add_mistake(json_t *findings, size_t line, Mistake *mistake, double loss,
                          Error *error) {
    static const char *const KEYS[] = {"text", "expected", "predicted"};
    Bytes *texts[] = {&mistake->text, &mistake->expected, &mistake->predicted};
    if (!json_object_get(findings, "worst")) {
        json_object_set_new(findings, "worst", json_array());
    }
    json_t *row = json_pack("{s:o*}", "line", line ? json_integer((json_int_t)line) : NULL);
    bool ok = json_array_append_new(json_object_get(findings, "worst"), row) == 0 &&
              !mistake->text.failed && add_highlights(row, mistake);
    bytes_free(&mistake->expected_spans);
    bytes_free(&mistake->predicted_spans);
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
        ok = ok && !texts[i]->failed &&
             json_object_set_new(row, KEYS[i],
                                 json_excerpt(bytes_text(texts[i]), LONGEST_EXCERPT)) == 0;
        bytes_free(texts[i]);
    }
    return (ok && json_object_set_new(row, "loss", json_real_or_null(loss)) == 0) ||
           FAIL_MEMORY(error);
}

/* A row's loss is the mean over its targets that have a label. */
bool findings_examine(const Task *task, Split split, Outputs outputs, json_t *findings,
                      Error *error) {
    const TaskKind *kind = task->kind;
    Ranking worst = {0};
    for (size_t i = 0; kind->describe && i < rows_count(&task->rows[split]); i++) {
        RowOutputs own = task_row_outputs(task, split, outputs, i);
        double sum = 0;
        size_t weighed = 0;
        for (size_t target = 0; target < own.count; target++) {
            sum += own.losses[target];
            weighed += own.targets[target].weight > 0;
        }
        if (weighed > 0) {
            ranking_offer(&worst, i, sum / (double)weighed);
        }
    }
    bool ok = !kind->examine || kind->examine(task, split, outputs, findings, error);
    for (size_t i = 0; ok && i < worst.count; i++) {
        RowOutputs own = task_row_outputs(task, split, outputs, worst.at[i].index);
        Mistake mistake = {0};
        ok = kind->describe(task, own, &mistake, error);
        ok &= findings_add_mistake(findings, own.row->line, &mistake, worst.at[i].loss, error);
    }
    return ok;
}
