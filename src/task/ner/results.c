/* From the class predicted at each target back to words: scores and prediction files.
 * A word without a target is tagged O, so its entity counts as missed and no tag shifts. */
#include "base/json.h"
#include "metric/entities.h"
#include "task/ner/ner.h"

/* Steps through a split, word by word. */
typedef struct {
    const Ner *ner;
    const Word *word;
    const float *output;
} Cursor;

static const char *predicted_tag(const Cursor *cursor, int32_t piece) {
    const Task *task = &cursor->ner->task;
    size_t at = (size_t)piece * task->output_width + NER_BEST_CLASS;
    return cursor->word->target_count > 0
               ? model_label(task->setup.model, (size_t)cursor->output[at])
               : "O";
}

const char *ner_gold_tag(const Ner *ner, Word word, int32_t piece) {
    const SeenLabel *label = labels_at(&ner->labels, (size_t)word.tag);
    if (label->class_id == NO_LABEL) {
        return label->name;
    }
    int32_t id =
        piece > 0 ? BYTES_ITEMS(&ner->continuations, int32_t)[label->class_id] : label->class_id;
    return model_label(ner->task.setup.model, (size_t)id);
}

static void advance(Cursor *cursor) {
    cursor->output += (size_t)cursor->word->target_count * cursor->ner->task.output_width;
    cursor->word++;
}

static size_t word_count(const Alignment *alignment, size_t sentence) {
    return BYTES_ITEMS(&alignment->sentences, SentenceEntry)[sentence].word_count;
}

/* With --label_all_tokens every piece is scored, as in Transformers' script. */
static bool score_sentence(Cursor *cursor, size_t words, EntityScorer *scorer, size_t *scored,
                           Error *error) {
    Bytes gold = {0};
    Bytes predicted = {0};
    for (size_t i = 0; i < words; i++, advance(cursor)) {
        int32_t pieces = cursor->word->target_count > 0 ? cursor->word->target_count : 1;
        for (int32_t piece = 0; cursor->word->tag != NO_LABEL && piece < pieces; piece++) {
            BYTES_PUSH(&gold, const char *, ner_gold_tag(cursor->ner, *cursor->word, piece));
            BYTES_PUSH(&predicted, const char *, predicted_tag(cursor, piece));
        }
    }
    size_t count = BYTES_COUNT(&gold, const char *);
    *scored += count;
    bool ok = gold.failed || predicted.failed
                  ? FAIL_MEMORY(error)
                  : entities_add(scorer, BYTES_ITEMS(&gold, const char *),
                                 BYTES_ITEMS(&predicted, const char *), count, error);
    bytes_free(&gold);
    bytes_free(&predicted);
    return ok;
}

/* Under "`prefix`_precision" and so on; a type also gets its count. */
static bool put_score(json_t *scores, const char *prefix, EntityScore score) {
    json_t *values = json_pack("{s:f, s:f, s:f, s:o*}", "precision", score.precision, "recall",
                               score.recall, "f1", score.f1, "number",
                               score.type ? json_integer((json_int_t)score.support) : NULL);
    bool ok = json_update_prefixed(scores, prefix, values);
    json_decref(values);
    return ok;
}

static bool put_scores(const EntityScorer *scorer, bool by_type, json_t *scores) {
    bool ok = true;
    for (size_t i = 0; by_type && i < entities_type_count(scorer); i++) {
        EntityScore score = entities_of_type(scorer, i);
        ok = ok && put_score(scores, score.type, score);
    }
    return ok && put_score(scores, by_type ? "overall" : NULL, entities_overall(scorer)) &&
           json_object_set_new(scores, by_type ? "overall_accuracy" : "accuracy",
                               json_real(entities_accuracy(scorer))) == 0;
}

EntityScorer *ner_count_entities(const Ner *ner, Split split, Outputs outputs, size_t *scored,
                                 Error *error) {
    const Alignment *alignment = &ner->alignments[split];
    Cursor cursor = {ner, BYTES_ITEMS(&alignment->words, Word), outputs.values};
    EntityScorer *scorer = entities_new(error);
    for (size_t i = 0; scorer && i < ner->task.samples[split]; i++) {
        if (!score_sentence(&cursor, word_count(alignment, i), scorer, scored, error)) {
            entities_free(scorer);
            return NULL;
        }
    }
    return scorer;
}

bool ner_score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error) {
    size_t scored = 0;
    EntityScorer *scorer = ner_count_entities((const Ner *)task, split, outputs, &scored, error);
    bool ok = scorer != NULL;
    if (ok && scored > 0 &&
        !put_scores(scorer, task->setup.options->return_entity_level_metrics, scores)) {
        ok = FAIL_MEMORY(error);
    }
    entities_free(scorer);
    return ok;
}

static bool write_sentence(Cursor *cursor, size_t words, json_t *id, FILE *text, FILE *lines,
                           Error *error) {
    json_t *tags = json_array();
    size_t count = 0;
    for (size_t i = 0; i < words; i++, advance(cursor)) {
        if (!cursor->word->is_silent) {
            fprintf(text, "%s%s", count++ ? " " : "", predicted_tag(cursor, 0));
            json_array_append_new(tags, json_string(predicted_tag(cursor, 0)));
        }
    }
    fputc('\n', text);
    json_t *row = json_copy(id);
    bool whole = json_array_size(tags) == count;
    bool ok = json_object_set_new(row, "tags", tags) == 0 && whole
                  ? json_write_line(lines, row, error)
                  : FAIL_MEMORY(error);
    json_decref(row);
    return ok;
}

bool ner_write_predictions(const Task *task, Outputs outputs, const char *folder, Error *error) {
    const Ner *ner = (const Ner *)task;
    const Alignment *alignment = &ner->alignments[SPLIT_PREDICT];
    AtomicFile text;
    AtomicFile lines;
    if (!atomic_file_open_in(&text, folder, "predictions.txt", error)) {
        return false;
    }
    if (!atomic_file_open_in(&lines, folder, "predictions.jsonl", error)) {
        return atomic_file_finish(&text, false, error);
    }
    Cursor cursor = {ner, BYTES_ITEMS(&alignment->words, Word), outputs.values};
    bool ok = true;
    for (size_t i = 0; ok && i < task->samples[SPLIT_PREDICT]; i++) {
        ok = write_sentence(&cursor, word_count(alignment, i), json_array_get(ner->ids, i),
                            text.stream, lines.stream, error);
    }
    return atomic_file_finish(&text, atomic_file_finish(&lines, ok, error), error);
}
