/* A sentence's entities at their places in its text: those of the data, and those of the model. */
#include <string.h>
#include <strings.h>

#include "base/strings.h"
#include "task/ner/ner.h"
#include "text/offsets.h"

typedef struct {
    const char *label; /* NULL outside entities */
    bool begins, ends;
} Tag;

/* Of BIO, BIOES or BILOU. A tag without a prefix continues, as in Transformers' pipeline. */
static Tag parse_tag(const char *tag) {
    if (!tag || strcasecmp(tag, "O") == 0) {
        return (Tag){0};
    }
    bool has_prefix = tag[0] && tag[1] == '-' && strchr("BIESLUbieslu", tag[0]);
    return (Tag){has_prefix ? tag + 2 : tag, has_prefix && strchr("BSUbsu", tag[0]),
                 has_prefix && strchr("ESLUeslu", tag[0])};
}

/* With NULL for `outputs`, by the words' own tags. A score is the mean over the entity's words. */
static void group_words(const Task *task, const Sentence *sentence, const RowOutputs *outputs,
                        Bytes *entities) {
    LabelledSpan entity = {0};
    size_t words = 0;
    bool has_ended = false;
    for (const Word *word = sentence->words; word < sentence->words + sentence->count; word++) {
        if (word->is_silent || (outputs && word->target_count == 0)) {
            continue;
        }
        Tag tag = parse_tag(outputs ? ner_predicted_tag(task, *outputs, *word, 0)
                                    : ner_gold_tag(task, *word, 0));
        if (entity.label && (has_ended || tag.begins || !string_equal(tag.label, entity.label))) {
            BYTES_PUSH(entities, LabelledSpan, entity);
            entity.label = NULL;
        }
        if (!entity.label) {
            entity = (LabelledSpan){.start = word->place.start, .label = tag.label};
            words = 0;
        }
        double score = outputs ? outputs->values[word->target * task->output_width + NER_SCORE] : 0;
        entity.score += (score - entity.score) / (double)++words;
        entity.end = word->place.end;
        has_ended = tag.ends;
    }
    if (entity.label) {
        BYTES_PUSH(entities, LabelledSpan, entity);
    }
}

void ner_predicted_entities(const Task *task, const Sentence *sentence, RowOutputs outputs,
                            Bytes *entities) {
    group_words(task, sentence, &outputs, entities);
}

/* A label is spelled as the model spells it, as tags match in any letter case. */
void ner_gold_entities(const Task *task, const Sentence *sentence, const Row *row,
                       Bytes *entities) {
    if (!ner_has_spans(row)) {
        group_words(task, sentence, NULL, entities);
        return;
    }
    for (size_t i = 0; i < json_array_size(row->cells[NER_TAGS]); i++) {
        LabelledSpan span = spans_at(row->cells[NER_TAGS], i, NULL);
        int32_t id = labels_class(&task->labels, ner_span_tag(task, span.label, true));
        const char *name = id == NO_LABEL ? NULL : model_label(task->setup.model, (size_t)id);
        span.label = parse_tag(name).label ? parse_tag(name).label : span.label;
        BYTES_PUSH(entities, LabelledSpan, span);
    }
}

json_t *ner_entities_as_json(const char *text, const Bytes *entities, bool has_scores) {
    Bytes offsets = {0};
    offsets_list(text, OFFSET_CODE_POINTS, &offsets);
    json_t *list = json_array();
    bool ok = !offsets.failed && !entities->failed;
    for (size_t i = 0; ok && i < BYTES_COUNT(entities, LabelledSpan); i++) {
        LabelledSpan span = BYTES_ITEMS(entities, LabelledSpan)[i];
        json_t *entity = json_pack("{s:I, s:I, s:s%, s:s, s:o*}", "start",
                                   (json_int_t)offsets_find(&offsets, span.start), "end",
                                   (json_int_t)offsets_find(&offsets, span.end), "text",
                                   text + span.start, span.end - span.start, "label", span.label,
                                   "score", has_scores ? json_real_or_null(span.score) : NULL);
        ok = json_array_append_new(list, entity) == 0;
    }
    bytes_free(&offsets);
    if (!ok) {
        json_decref(list);
    }
    return ok ? list : NULL;
}
