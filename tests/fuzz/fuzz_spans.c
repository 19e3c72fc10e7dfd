/* A row with a "text" and its "spans", in any of the labelling tools' forms. */
#include <string.h>

#include "fuzz/fuzz.h"
#include "task/ner/spans.h"

/* Spans are whole characters of the text, in order, and those that give tags do not overlap. */
static void check_spans(const json_t *spans, const char *text) {
    LabelledSpan before = {0};
    for (size_t i = 0, tagged_end = 0; i < json_array_size(spans); i++) {
        bool is_tagged = false;
        LabelledSpan span = spans_at(spans, i, &is_tagged);
        FUZZ_CHECK(span.start < span.end && span.end <= strlen(text) && span.label[0]);
        FUZZ_CHECK(!text_is_inside_character(text[span.start]) &&
                   !text_is_inside_character(text[span.end]));
        FUZZ_CHECK(text[span.start] != ' ' && text[span.end - 1] != ' ');
        FUZZ_CHECK(i == 0 || labelled_span_order(&before, &span) < 0);
        FUZZ_CHECK(!is_tagged || span.start >= tagged_end);
        tagged_end = is_tagged ? span.end : tagged_end;
        before = span;
    }
}

static bool read_with(SpanReader reader, const Record *record, const char *text) {
    Error error;
    json_t *spans = NULL;
    reader.place = (Place){record->path, record->line};
    bool ok = spans_read(&reader, record, "spans", text, &spans, &error);
    check_spans(spans, text);
    json_decref(spans);
    return (ok && spans_report(&reader, true, fuzz_listener(), &error)) ||
           fuzz_refused(&error, "fuzz:1");
}

static bool run(Text input) {
    Record record = {"fuzz", 1, .fields = json_loadb(input.data, input.size, 0, NULL)};
    const char *text = json_string_value(json_object_get(record.fields, "text"));
    bool ok = text && read_with((SpanReader){0}, &record, text);
    ok |= text && read_with((SpanReader){"utf16", "shortest", .annotation = "last"}, &record, text);
    json_decref(record.fields);
    return ok;
}

const FuzzTarget FUZZ_TARGET = {"spans", run, NULL};
