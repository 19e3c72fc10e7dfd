/* A row word by word: its tokens, its tags, and its targets among the model's outputs. */
#include "base/sizes.h"
#include "base/strings.h"
#include "task/ner/ner.h"

/* A new list of the words that the model's tokenizer finds in a raw text. */
static json_t *split_text(const Tokenizer *tokenizer, const json_t *raw, Error *error) {
    const char *text = json_string_value(raw);
    Bytes spans = {0};
    json_t *words = json_array();
    bool ok = tokenizer_split_words(tokenizer, text, json_string_length(raw), &spans, error);
    for (size_t i = 0; ok && i < BYTES_COUNT(&spans, TextSpan); i++) {
        TextSpan span = BYTES_ITEMS(&spans, TextSpan)[i];
        ok = json_array_append_new(words, json_stringn(text + span.start, span.end - span.start)) ==
                 0 ||
             FAIL_MEMORY(error);
    }
    bytes_free(&spans);
    if (!ok) {
        json_decref(words);
    }
    return ok ? words : NULL;
}

/* As in Transformers' script, tokens at -100 get no prediction, unless all of them are. */
static bool is_ignored(const Row *row, size_t index) {
    const char *tag = json_string_at(row->cells[NER_TAGS], index);
    return row->tokens && tag && string_equal(tag, "-100");
}

bool sentence_read(Sentence *sentence, const Task *task, const Row *row, Error *error) {
    json_t *cell = row->cells[NER_WORDS];
    Pieces *pieces = &sentence->pieces;
    json_decref(sentence->texts);
    sentence->count = 0;
    sentence->texts =
        json_is_string(cell) ? split_text(task->setup.tokenizer, cell, error) : json_incref(cell);
    if ((cell && !sentence->texts) ||
        !pieces_split(pieces, sentence->texts, row->tokens, &task->setup, error)) {
        return false;
    }
    size_t count = BYTES_COUNT(&pieces->spans, Span);
    size_t ignored = 0;
    while (ignored < count && is_ignored(row, ignored)) {
        ignored++;
    }
    bytes_truncate(&sentence->list, 0);
    for (size_t i = 0, target = 0; i < count; i++) {
        const char *tag = json_string_at(row->cells[NER_TAGS], i);
        Span span = BYTES_ITEMS(&pieces->spans, Span)[i];
        Word word = {json_string_at(sentence->texts, i),
                     ner_tag_is_label(tag) ? tag : NULL,
                     span,
                     target,
                     smaller(span.count, task->setup.options->label_all_tokens ? pieces->room : 1),
                     ignored < count && is_ignored(row, i)};
        target += word.target_count;
        BYTES_PUSH(&sentence->list, Word, word);
    }
    sentence->words = BYTES_ITEMS(&sentence->list, Word);
    sentence->count = BYTES_COUNT(&sentence->list, Word);
    return !sentence->list.failed || FAIL_MEMORY(error);
}

void sentence_free(Sentence *sentence) {
    json_decref(sentence->texts);
    pieces_free(&sentence->pieces);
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
