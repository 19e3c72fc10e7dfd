/* A row word by word: its tokens, its tags, and its targets among the model's outputs. */
#include "base/sizes.h"
#include "base/strings.h"
#include "task/ner/ner.h"

static bool split_text(Sentence *sentence, const Task *task, const json_t *raw, Error *error) {
    const char *text = json_string_value(raw);
    Units units = ((const Ner *)task)->units;
    Bytes *places = &sentence->places;
    sentence->texts = json_checked(json_array(), error);
    bool ok =
        sentence->texts && (units == UNITS_LONE_WORDS
                                ? tokenizer_split_words(task->setup.tokenizer, text,
                                                        json_string_length(raw), places, error)
                                : pieces_split_text(&sentence->pieces, raw, units == UNITS_TOKENS,
                                                    &task->setup, places, error));
    for (size_t i = 0; ok && i < BYTES_COUNT(places, TextSpan); i++) {
        TextSpan place = BYTES_ITEMS(places, TextSpan)[i];
        ok = place.start == place.end ||
             json_array_append_new(
                 sentence->texts, json_stringn(text + place.start, place.end - place.start)) == 0 ||
             FAIL_MEMORY(error);
    }
    return ok && (units != UNITS_LONE_WORDS ||
                  pieces_split(&sentence->pieces, sentence->texts, NULL, &task->setup, error));
}

static bool take_words(Sentence *sentence, const Task *task, const Row *row, Error *error) {
    sentence->texts = json_incref(row->cells[NER_WORDS]);
    bool ok = pieces_split(&sentence->pieces, sentence->texts, row->tokens, &task->setup, error);
    for (size_t i = 0, start = 0; i < BYTES_COUNT(&sentence->pieces.spans, Span); i++) {
        TextSpan place = {start, start + json_string_length(json_array_get(sentence->texts, i))};
        start = place.end + 1;
        BYTES_PUSH(&sentence->places, TextSpan, place);
    }
    return ok && (!sentence->places.failed || FAIL_MEMORY(error));
}

/* A span tags the words that it touches, unless an earlier span has. White space between them
 * continues it. */
static void tag_by_spans(Sentence *sentence, const Task *task, const json_t *spans) {
    Word *words = BYTES_ITEMS(&sentence->list, Word);
    for (size_t i = 0, next = 0; i < json_array_size(spans); i++) {
        bool is_tagged = false;
        LabelledSpan span = spans_at(spans, i, &is_tagged);
        if (!is_tagged) {
            continue;
        }
        while (next < sentence->count &&
               (words[next].is_silent ? words[next].place.end < span.end
                                      : words[next].place.end <= span.start)) {
            next++;
        }
        size_t first = next;
        for (; next < sentence->count && words[next].place.start < span.end; next++) {
            words[next].tag = ner_span_tag(task, span.label, next == first);
        }
        if (next == first || words[first].place.start != span.start ||
            words[next - 1].place.end != span.end) {
            sentence->first_cut = sentence->cut_count++ == 0 ? span : sentence->first_cut;
        }
    }
}

/* As in Transformers' script, tokens at -100 get no prediction, unless all of them are. */
static bool is_ignored(const Row *row, size_t index) {
    const char *tag = json_string_at(row->cells[NER_TAGS], index);
    return row->tokens && tag && string_equal(tag, "-100");
}

bool sentence_read(Sentence *sentence, const Task *task, const Row *row, Error *error) {
    json_t *cell = row->cells[NER_WORDS];
    Pieces *pieces = &sentence->pieces;
    bool is_raw = json_is_string(cell);
    json_decref(sentence->texts);
    bytes_truncate(&sentence->places, 0);
    sentence->count = sentence->cut_count = 0;
    if (!(is_raw ? split_text(sentence, task, cell, error)
                 : take_words(sentence, task, row, error))) {
        return false;
    }
    size_t count = BYTES_COUNT(&pieces->spans, Span);
    size_t ignored = 0;
    while (ignored < count && is_ignored(row, ignored)) {
        ignored++;
    }
    bytes_truncate(&sentence->list, 0);
    size_t most = task->setup.options->label_all_tokens ? pieces->room : 1;
    for (size_t i = 0, target = 0, shown = 0; i < count; i++) {
        const char *tag = ner_has_spans(row) ? "O" : json_string_at(row->cells[NER_TAGS], i);
        Span span = BYTES_ITEMS(&pieces->spans, Span)[i];
        TextSpan place = BYTES_ITEMS(&sentence->places, TextSpan)[i];
        bool is_blank = is_raw && place.start == place.end;
        Word word = {is_blank ? "" : json_string_at(sentence->texts, shown++),
                     ner_tag_is_label(tag) ? tag : NULL,
                     place,
                     span,
                     target,
                     is_blank ? 0 : smaller(span.count, most),
                     is_blank || (ignored < count && is_ignored(row, i))};
        target += word.target_count;
        BYTES_PUSH(&sentence->list, Word, word);
    }
    sentence->words = BYTES_ITEMS(&sentence->list, Word);
    sentence->count = BYTES_COUNT(&sentence->list, Word);
    if (is_raw) {
        tag_by_spans(sentence, task, row->cells[NER_TAGS]);
    }
    return !sentence->list.failed || FAIL_MEMORY(error);
}

void sentence_free(Sentence *sentence) {
    json_decref(sentence->texts);
    pieces_free(&sentence->pieces);
    bytes_free(&sentence->places);
    bytes_free(&sentence->list);
}

int32_t ner_gold_class(const Task *task, Word word, size_t piece) {
    int32_t id = word.tag ? labels_class(&task->labels, word.tag) : NO_LABEL;
    return id != NO_LABEL && piece > 0
               ? BYTES_ITEMS(&((const Ner *)task)->continuations, int32_t)[id]
               : id;
}

const char *ner_gold_tag(const Task *task, Word word, size_t piece) {
    int32_t id = ner_gold_class(task, word, piece);
    return id == NO_LABEL ? word.tag : model_label(task->setup.model, (size_t)id);
}

int32_t ner_predicted_class(const Task *task, RowOutputs outputs, size_t target) {
    return (int32_t)outputs.values[target * task->output_width + NER_BEST_CLASS];
}

const char *ner_predicted_tag(const Task *task, RowOutputs outputs, Word word, size_t piece) {
    return word.target_count == 0
               ? "O"
               : model_label(task->setup.model,
                             (size_t)ner_predicted_class(task, outputs, word.target + piece));
}
