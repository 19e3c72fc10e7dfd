/* Finds a row's spans in its text, and says what is wrong with them. */
#include "task/ner/spans.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

/* Each unit's name in --span_offsets, and what is counted where spans show it or only fit it. */
static const struct {
    const char *name;
    SpanFact shown, fits;
} UNITS[OFFSET_UNIT_COUNT] = {
    [OFFSET_CODE_POINTS] = {.name = "code_points"},
    [OFFSET_UTF16] = {"utf16", SPANS_IN_UTF16, SPANS_FIT_UTF16},
    [OFFSET_CRLF] = {"crlf", SPANS_IN_CRLF, SPANS_FIT_CRLF},
};

typedef struct {
    SpanReader *reader;
    const char *text;
    Bytes offsets[OFFSET_UNIT_COUNT];
    Bytes found; /* Found */
} Locator;

typedef struct {
    LabelledSpan span;
    const json_t *given;
    bool is_tagged;
} Found;

static json_int_t number_in(const json_t *given, const char *key) {
    return json_integer_value(json_object_get(given, key));
}

static const char *text_in(const json_t *given, const char *key) {
    return json_string_value(json_object_get(given, key));
}

static void count(const Locator *locator, SpanFact fact, const json_t *given) {
    SpanReader *reader = locator->reader;
    if (reader->facts[fact].count == 0) {
        json_t *label = json_excerpt(text_in(given, "label"), 60);
        snprintf(reader->examples[fact], sizeof reader->examples[fact], " [%lld, %lld, \"%s\"]",
                 (long long)number_in(given, "start"), (long long)number_in(given, "end"),
                 label ? json_string_value(label) : "");
        json_decref(label);
    }
    tally_add(&reader->facts[fact], 1, reader->place);
}

static bool locate(const Locator *locator, const json_t *given, OffsetUnit unit, TextSpan *span) {
    const Bytes *offsets = &locator->offsets[unit];
    json_int_t start = number_in(given, "start");
    json_int_t end = number_in(given, "end");
    if (start < 0 || end < start || (size_t)end >= BYTES_COUNT(offsets, size_t)) {
        return false;
    }
    *span = (TextSpan){BYTES_ITEMS(offsets, size_t)[start], BYTES_ITEMS(offsets, size_t)[end]};
    return span->start != NO_OFFSET && span->end != NO_OFFSET;
}

/* Label Studio spells a line break in a span's own text as a backslash and an n. */
static const char *skip_blanks(const char *at, const char *end) {
    while (at < end && (isspace((unsigned char)*at) || (at + 1 < end && !memcmp(at, "\\n", 2)))) {
        at += *at == '\\' ? 2 : 1;
    }
    return at;
}

/* Whether the span's own text, if it has one, is what the offsets point at, but for white space. */
static bool is_quoted(const Locator *locator, const json_t *given, TextSpan span) {
    const char *own = text_in(given, "text");
    if (!own) {
        return true;
    }
    TextSpan inner = offsets_trim(own, (TextSpan){0, strlen(own)});
    span = offsets_trim(locator->text, span);
    const char *own_end = own + inner.end;
    const char *end = locator->text + span.end;
    const char *at = skip_blanks(locator->text + span.start, end);
    own = skip_blanks(own + inner.start, own_end);
    while (at < end && own < own_end && *at == *own) {
        at = skip_blanks(at + 1, end);
        own = skip_blanks(own + 1, own_end);
    }
    return at == end && own == own_end;
}

static bool quotes_show(const Locator *locator, const json_t *spans, OffsetUnit unit) {
    bool fits = true;
    for (size_t i = 0; fits && i < json_array_size(spans); i++) {
        const json_t *given = json_array_get(spans, i);
        TextSpan span;
        fits = !text_in(given, "text") ||
               (locate(locator, given, unit, &span) && is_quoted(locator, given, span));
    }
    return fits;
}

static OffsetUnit choose_unit(const Locator *locator, const json_t *spans) {
    const char *named = locator->reader->offsets;
    for (OffsetUnit unit = 0; unit < OFFSET_UNIT_COUNT; unit++) {
        if (named ? string_equal(named, UNITS[unit].name) : quotes_show(locator, spans, unit)) {
            return unit;
        }
    }
    return OFFSET_CODE_POINTS;
}

static bool fits_words(const Locator *locator, const json_t *given, OffsetUnit unit) {
    TextSpan span;
    return locate(locator, given, unit, &span) && offsets_fit_words(locator->text, span);
}

/* Where nothing names the unit, the spans that fit the words in just one are signs of it. */
static void weigh_units(const Locator *locator, const json_t *given) {
    bool fits = fits_words(locator, given, OFFSET_CODE_POINTS);
    for (OffsetUnit unit = OFFSET_UTF16; unit < OFFSET_UNIT_COUNT; unit++) {
        bool also_fits = fits_words(locator, given, unit);
        locator->reader->misfits[unit] += fits && !also_fits;
        if (also_fits && !fits) {
            count(locator, UNITS[unit].fits, given);
        }
    }
    TextSpan span;
    locator->reader->weighed++;
    if (locate(locator, given, OFFSET_CODE_POINTS, &span) &&
        (offsets_split_letters(locator->text, span.start) ||
         offsets_split_letters(locator->text, span.end))) {
        count(locator, SPANS_INSIDE_WORDS, given);
    }
}

static void add_found(Locator *locator, const json_t *given, OffsetUnit unit) {
    TextSpan span;
    if (string_equal(text_in(given, "label"), "O")) {
        count(locator, SPANS_OF_NO_ENTITY, given);
        return;
    }
    if (!locator->reader->offsets && unit == OFFSET_CODE_POINTS && !text_in(given, "text")) {
        weigh_units(locator, given);
    }
    bool is_inside = locate(locator, given, unit, &span);
    if (!is_inside || !is_quoted(locator, given, span)) {
        count(locator, is_inside ? SPANS_MISQUOTED : SPANS_OUTSIDE, given);
        return;
    }
    TextSpan inner = offsets_trim(locator->text, span);
    if (inner.start == inner.end) {
        count(locator, SPANS_BLANK, given);
        return;
    }
    if (inner.end - inner.start < span.end - span.start) {
        count(locator, SPANS_TRIMMED, given);
    }
    Found found = {{inner.start, inner.end, text_in(given, "label"), 0}, given, true};
    BYTES_PUSH(&locator->found, Found, found);
}

static int by_place(const void *left, const void *right) {
    return labelled_span_order(&((const Found *)left)->span, &((const Found *)right)->span);
}

static int shortest_first(const void *left, const void *right) {
    json_int_t sizes[2];
    for (size_t i = 0; i < 2; i++) {
        const json_t *given = ((const Found *)(i ? right : left))->given;
        sizes[i] = number_in(given, "end") - number_in(given, "start");
    }
    return sizes[0] == sizes[1] ? by_place(left, right) : sizes[0] < sizes[1] ? -1 : 1;
}

static int longest_first(const void *left, const void *right) {
    return shortest_first(right, left);
}

static bool settle_overlaps(Locator *locator, Found *found, size_t total) {
    char *is_taken = calloc(strlen(locator->text) + 1, 1);
    bool keeps_shortest = string_equal(locator->reader->overlaps, "shortest");
    qsort(found, total, sizeof *found, keeps_shortest ? shortest_first : longest_first);
    for (Found *own = found; is_taken && own < found + total; own++) {
        size_t size = own->span.end - own->span.start;
        own->is_tagged = !memchr(is_taken + own->span.start, 1, size);
        if (own->is_tagged) {
            memset(is_taken + own->span.start, 1, size);
        } else {
            count(locator, SPANS_OVERLAPPING, own->given);
        }
    }
    qsort(found, total, sizeof *found, by_place);
    bool ok = is_taken != NULL;
    free(is_taken);
    return ok;
}

static bool list_found(Locator *locator, json_t *spans) {
    Found *found = BYTES_ITEMS(&locator->found, Found);
    size_t total = BYTES_COUNT(&locator->found, Found);
    if (total == 0) {
        return true;
    }
    qsort(found, total, sizeof *found, by_place);
    size_t kept = 1;
    for (size_t i = 1; i < total; i++) {
        if (by_place(&found[kept - 1], &found[i]) == 0) {
            count(locator, SPANS_REPEATED, found[i].given);
        } else {
            found[kept++] = found[i];
        }
    }
    bool ok = settle_overlaps(locator, found, kept);
    for (const Found *own = found; ok && own < found + kept; own++) {
        json_t *item = json_pack("[I, I, s, b]", (json_int_t)own->span.start,
                                 (json_int_t)own->span.end, own->span.label, own->is_tagged);
        ok = json_array_append_new(spans, item) == 0;
    }
    return ok;
}

bool spans_read(SpanReader *reader, const Record *record, const char *column, const char *text,
                json_t **spans, Error *error) {
    json_t *given = NULL;
    bool ok = spans_gather(reader, record, column, &given, error);
    *spans = NULL;
    if (ok && given) {
        Locator locator = {.reader = reader, .text = text};
        for (OffsetUnit unit = 0; unit < OFFSET_UNIT_COUNT; unit++) {
            offsets_list(text, unit, &locator.offsets[unit]);
            ok &= !locator.offsets[unit].failed;
        }
        OffsetUnit chosen = choose_unit(&locator, given);
        if (chosen != OFFSET_CODE_POINTS && !reader->offsets) {
            tally_add(&reader->facts[UNITS[chosen].shown], 1, reader->place);
        }
        for (size_t i = 0; i < json_array_size(given); i++) {
            add_found(&locator, json_array_get(given, i), chosen);
        }
        *spans = json_array();
        ok = (ok && *spans && !locator.found.failed && list_found(&locator, *spans)) ||
             FAIL_MEMORY(error);
        for (OffsetUnit unit = 0; unit < OFFSET_UNIT_COUNT; unit++) {
            bytes_free(&locator.offsets[unit]);
        }
        bytes_free(&locator.found);
    }
    json_decref(given);
    return ok;
}

LabelledSpan spans_at(const json_t *spans, size_t index, bool *is_tagged) {
    const json_t *item = json_array_get(spans, index);
    if (is_tagged) {
        *is_tagged = json_is_true(json_array_get(item, 3));
    }
    return (LabelledSpan){(size_t)json_integer_value(json_array_get(item, 0)),
                          (size_t)json_integer_value(json_array_get(item, 1)),
                          json_string_at(item, 2), 0};
}

typedef enum { SAY_NOTHING, SAY_NOTE, SAY_WARNING, SAY_ERROR } Gravity;

typedef struct {
    Gravity gravity;
    const char *subject, *problem, *outcome;
} Remark;

/* Some sloppy spans fit another unit by chance, or cut a word. */
static bool may_be_slips(const SpanReader *reader, SpanFact fact) {
    size_t total = reader->facts[fact].count;
    for (OffsetUnit unit = OFFSET_UTF16; unit < OFFSET_UNIT_COUNT; unit++) {
        if (fact == UNITS[unit].fits) {
            return total <= 2 * reader->misfits[unit];
        }
    }
    return fact == SPANS_INSIDE_WORDS && (total < 2 || 2 * total <= reader->weighed);
}

static Remark remark_on(const SpanReader *reader, SpanFact fact, bool trains) {
    static const Remark REMARKS[SPAN_FACT_COUNT] = {
        [SPANS_DISPUTED] = {SAY_ERROR, "the row", "has annotations that differ",
                            "keep one or mark it as the ground truth, or add --annotation first or "
                            "--annotation last"},
        [SPANS_OUTSIDE] = {SAY_ERROR, "the span", "lies outside its text",
                           "correct the offsets, which count characters from 0 and leave out the "
                           "end. For units of UTF-16, add --span_offsets utf16"},
        [SPANS_MISQUOTED] = {SAY_ERROR, "the span",
                             "has another \"text\" than its offsets point at",
                             "correct one of them; was the row's text changed after labelling?"},
        [SPANS_FIT_UTF16] =
            {SAY_ERROR, "the span",
             "fits the words only if an emoji or the like counts twice, as in UTF-16",
             "to say what you mean, add --span_offsets utf16 or --span_offsets "
             "code_points"},
        [SPANS_FIT_CRLF] =
            {SAY_ERROR, "the span", "fits the words only if a line break counts twice, as CR LF",
             "to say what you mean, add --span_offsets crlf or --span_offsets code_points"},
        [SPANS_INSIDE_WORDS] =
            {SAY_ERROR, "the span", "begins or ends inside a word, as most do",
             "offsets count characters, not words or bytes, from 0 and leave out the end. Correct "
             "them, or if they are right, add --span_offsets code_points"},
        [SPANS_OVERLAPPING] = {SAY_ERROR, "the span", "overlaps another",
                               "a word can have only one tag, so to say which to train on, add "
                               "--overlapping_spans longest or --overlapping_spans shortest"},
        [SPANS_BLANK] = {SAY_WARNING, "the span", "is empty or only white space", "it is left out"},
        [SPANS_DECLINED_ROWS] = {SAY_NOTE, "the row", "has the answer reject or ignore",
                                 "it counts as one without a label"},
        [SPANS_UNANNOTATED_ROWS] = {SAY_NOTE, "the row", "has no annotation",
                                    "it counts as one without a label"},
        [SPANS_EMPTY_CELLS] = {SAY_NOTE, "the row", "has no list of spans",
                               "it counts as one without entities"},
        [SPANS_CANCELLED] = {SAY_NOTE, "an annotation",
                             "was cancelled, or gives way to the ground truth", "it is left out"},
        [SPANS_OTHER_RESULTS] = {SAY_NOTE, "a result", "is no labelled span, or was rejected",
                                 "it is left out"},
        [SPANS_IN_UTF16] = {SAY_NOTE, "the row",
                            "has offsets in units of UTF-16, as the texts of its spans show",
                            "they are converted"},
        [SPANS_IN_CRLF] =
            {SAY_NOTE, "the row",
             "has offsets that count a line break twice, as the texts of its spans show",
             "they are converted"},
        [SPANS_OF_NO_ENTITY] = {SAY_NOTE, "the span", "has the label of words outside entities",
                                "it is left out"},
        [SPANS_TRIMMED] = {SAY_NOTE, "the span", "has white space at an edge", "that is trimmed"},
        [SPANS_REPEATED] = {SAY_NOTE, "the span", "is there twice", "it counts once"},
    };
    Remark remark = REMARKS[fact];
    if (fact == SPANS_DISPUTED && reader->annotation) {
        remark.gravity = SAY_NOTE;
        remark.outcome = "--annotation chooses";
    } else if (fact == SPANS_OVERLAPPING && (reader->overlaps || !trains)) {
        remark.gravity = SAY_WARNING;
        remark.outcome = "it gives no tags, but counts in the scores";
    } else if (may_be_slips(reader, fact)) {
        remark.gravity = SAY_NOTHING;
    }
    return remark;
}

/* Of several errors, the first ends the run and the others come before it as warnings. */
bool spans_report(const SpanReader *reader, bool trains, Listener listener, Error *error) {
    bool ok = true;
    for (SpanFact fact = 0; fact < SPAN_FACT_COUNT; fact++) {
        Tally tally = reader->facts[fact];
        Remark remark = remark_on(reader, fact, trains);
        if (tally.count == 0 || remark.gravity == SAY_NOTHING) {
            continue;
        }
        Bytes line = {0};
        bytes_printf(&line, "%s:%zu: %s%s %s (%zu in all); %s", tally.first.path, tally.first.line,
                     remark.subject, reader->examples[fact], remark.problem, tally.count,
                     remark.outcome);
        if (remark.gravity == SAY_ERROR && ok) {
            ok = FAIL_INPUT(error, "%s", bytes_text(&line));
        } else {
            (remark.gravity == SAY_NOTE ? event_note : event_warning)(listener, "%s",
                                                                      bytes_text(&line));
        }
        bytes_free(&line);
    }
    return ok;
}
