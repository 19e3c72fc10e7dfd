/* An evaluation of tags: scores, findings for the report, and arrays for a user's metric. */
#include <string.h>

#include "base/sizes.h"
#include "base/strings.h"
#include "metric/entities.h"
#include "task/findings.h"
#include "task/ner/ner.h"

/* A split's tags beside the model's. */
typedef struct {
    EntityScorer *scorer;
    size_t scored;
    Bytes verdicts; /* for each tagged target */
    Sentence sentence;
    Bytes gold, predicted; /* const char *, of one sentence */
} Taggings;

/* Spans are compared by their characters, so one that the words cannot express is missed. */
static bool compare_spans(Taggings *taggings, const Task *task, RowOutputs outputs, Error *error) {
    for (size_t i = 0; i < BYTES_COUNT(&taggings->gold, const char *); i++) {
        entities_add_tag(taggings->scorer, BYTES_ITEMS(&taggings->gold, const char *)[i],
                         BYTES_ITEMS(&taggings->predicted, const char *)[i]);
    }
    Bytes gold = {0};
    Bytes predicted = {0};
    ner_gold_entities(task, &taggings->sentence, outputs.row, &gold);
    ner_predicted_entities(task, &taggings->sentence, outputs, &predicted);
    bool ok = entities_add_spans(taggings->scorer, &gold, &predicted, error);
    bytes_free(&gold);
    bytes_free(&predicted);
    return ok;
}

/* With --label_all_tokens every piece is scored, as in Transformers' script. */
static bool compare_sentence(Taggings *taggings, const Task *task, RowOutputs outputs,
                             Error *error) {
    bytes_truncate(&taggings->gold, 0);
    bytes_truncate(&taggings->predicted, 0);
    for (size_t i = 0; i < taggings->sentence.count; i++) {
        Word word = taggings->sentence.words[i];
        for (size_t piece = 0; word.tag && piece < larger(word.target_count, !word.is_silent);
             piece++) {
            BYTES_PUSH(&taggings->gold, const char *, ner_gold_tag(task, word, piece));
            BYTES_PUSH(&taggings->predicted, const char *,
                       ner_predicted_tag(task, outputs, word, piece));
        }
        for (size_t piece = 0; word.tag && piece < word.target_count; piece++) {
            int32_t gold = ner_gold_class(task, word, piece);
            Verdict verdict = {gold == NO_LABEL ? (int32_t)json_array_size(task->classes) : gold,
                               ner_predicted_class(task, outputs, word.target + piece)};
            BYTES_PUSH(&taggings->verdicts, Verdict, verdict);
        }
    }
    size_t count = BYTES_COUNT(&taggings->gold, const char *);
    taggings->scored += count;
    return taggings->gold.failed || taggings->predicted.failed || taggings->verdicts.failed
               ? FAIL_MEMORY(error)
           : ner_has_spans(outputs.row)
               ? compare_spans(taggings, task, outputs, error)
               : entities_add(taggings->scorer, BYTES_ITEMS(&taggings->gold, const char *),
                              BYTES_ITEMS(&taggings->predicted, const char *), count, error);
}

static bool compare(Taggings *taggings, const Task *task, Split split, Outputs outputs,
                    Error *error) {
    *taggings = (Taggings){.scorer = entities_new(error)};
    bool ok = taggings->scorer != NULL;
    for (size_t i = 0; ok && i < task->samples[split]; i++) {
        RowOutputs own = task_row_outputs(task, split, outputs, i);
        ok = !own.row->cells[NER_TAGS] ||
             (sentence_read(&taggings->sentence, task, own.row, error) &&
              compare_sentence(taggings, task, own, error));
    }
    return ok;
}

static void taggings_free(Taggings *taggings) {
    entities_free(taggings->scorer);
    sentence_free(&taggings->sentence);
    bytes_free(&taggings->verdicts);
    bytes_free(&taggings->gold);
    bytes_free(&taggings->predicted);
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

bool ner_score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error) {
    Taggings taggings;
    bool by_type = task->setup.options->return_entity_level_metrics;
    bool ok = compare(&taggings, task, split, outputs, error) &&
              (taggings.scored == 0 || put_scores(taggings.scorer, by_type, scores) ||
               FAIL_MEMORY(error));
    taggings_free(&taggings);
    return ok;
}

bool ner_examine(const Task *task, Split split, Outputs outputs, json_t *findings, Error *error) {
    Taggings taggings;
    bool ok = compare(&taggings, task, split, outputs, error);
    Bytes scores = {0};
    for (size_t i = 0; ok && i < entities_type_count(taggings.scorer); i++) {
        EntityScore type = entities_of_type(taggings.scorer, i);
        LabelScore score = {type.type, {type.precision, type.recall, type.f1}, type.support};
        BYTES_PUSH(&scores, LabelScore, score);
    }
    const Bytes *verdicts = &taggings.verdicts;
    ok = ok && (!scores.failed || FAIL_MEMORY(error)) &&
         (taggings.scored == 0 || breakdown_set_labels(findings, BYTES_ITEMS(&scores, LabelScore),
                                                       BYTES_COUNT(&scores, LabelScore), error)) &&
         (verdicts->size == 0 ||
          breakdown_set_confusion(findings, task->classes, BYTES_ITEMS(verdicts, Verdict),
                                  BYTES_COUNT(verdicts, Verdict), error));
    bytes_free(&scores);
    taggings_free(&taggings);
    return ok;
}

static void list_entities(const char *text, const Bytes *entities, Bytes *list) {
    for (size_t i = 0; i < BYTES_COUNT(entities, LabelledSpan); i++) {
        LabelledSpan span = BYTES_ITEMS(entities, LabelledSpan)[i];
        bytes_printf(list, "%s%.*s/%s", i > 0 ? ", " : "", (int)(span.end - span.start),
                     text + span.start, span.label);
    }
}

/* Both taggings show the words that either has in an entity. Without the tag O, as in parts of
 * speech, every word would be highlighted. */
bool ner_describe(const Task *task, RowOutputs outputs, Mistake *mistake, Error *error) {
    const TokenRow *tokens = outputs.row->tokens;
    const json_t *spellings = tokens ? task_spellings(task, error) : NULL;
    Sentence sentence = {0};
    bool ok = (spellings || !tokens) && sentence_read(&sentence, task, outputs.row, error);
    const char *raw = json_string_value(outputs.row->cells[NER_WORDS]);
    if (ok && !tokens && labels_class(&task->labels, "O") != NO_LABEL) {
        ner_gold_entities(task, &sentence, outputs.row, &mistake->expected_spans);
        ner_predicted_entities(task, &sentence, outputs, &mistake->predicted_spans);
    }
    if (raw) {
        bytes_printf(&mistake->text, "%s", raw);
        list_entities(raw, &mistake->expected_spans, &mistake->expected);
        list_entities(raw, &mistake->predicted_spans, &mistake->predicted);
    }
    for (size_t i = 0; ok && !raw && i < sentence.count; i++) {
        Word word = sentence.words[i];
        if (tokens) {
            int32_t id = framed_example(&tokens->framed).tokens[i];
            word.text = token_spelling(spellings, id);
            tokens_spell_next(task, spellings, id, &mistake->text);
        } else {
            bytes_printf(&mistake->text, "%s%s", i > 0 ? " " : "", word.text);
        }
        const char *gold = ner_gold_tag(task, word, 0);
        const char *found = ner_predicted_tag(task, outputs, word, 0);
        if (gold && !(string_equal(gold, "O") && string_equal(found, "O"))) {
            const char *space = mistake->expected.size ? " " : "";
            bytes_printf(&mistake->expected, "%s%s/%s", space, word.text, gold);
            bytes_printf(&mistake->predicted, "%s%s/%s", space, word.text, found);
        }
    }
    sentence_free(&sentence);
    return ok;
}

static void fill_arrays(const Task *task, const Sentence *sentence, RowOutputs outputs,
                        float *logits, int32_t *ids) {
    size_t classes = task->output_width - NER_LOGITS;
    for (const Word *word = sentence->words; word < sentence->words + sentence->count; word++) {
        for (size_t piece = 0; piece < word->target_count; piece++) {
            size_t position = sentence->pieces.frame.before_count + word->span.first + piece;
            int32_t gold = ner_gold_class(task, *word, piece);
            ids[position] = gold == NO_LABEL ? IGNORE_INDEX : gold;
            memcpy(logits + position * classes,
                   outputs.values + (word->target + piece) * task->output_width + NER_LOGITS,
                   classes * sizeof *logits);
        }
    }
}

/* A row is a whole sentence, however many windows it went through the model in. */
bool ner_metric_arrays(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                       Error *error) {
    size_t rows = task->samples[split];
    size_t length = 1;
    size_t classes = task->output_width - NER_LOGITS;
    Sentence sentence = {0};
    const Pieces *pieces = &sentence.pieces;
    bool ok =
        task->setup.wants_metric_arrays || FAIL_RUN(error, "the logits were not kept for a metric");
    for (size_t i = 0; ok && i < rows; i++) {
        ok = sentence_read(&sentence, task, rows_at(&task->rows[split], i), error);
        length = larger(length, pieces->frame.before_count + BYTES_COUNT(&pieces->ids, int32_t) +
                                    pieces->frame.after_count);
    }
    Dims dims = DIMS((int64_t)rows, (int64_t)length, (int64_t)classes);
    float *logits = ok ? host_array_pad(&arrays->predictions, DTYPE_F32, dims, error) : NULL;
    int32_t *ids =
        logits ? host_array_pad(&arrays->label_ids, DTYPE_I32, DIMS(dims.at[0], dims.at[1]), error)
               : NULL;
    ok = ids != NULL;
    for (size_t i = 0; ok && i < rows; i++) {
        RowOutputs own = task_row_outputs(task, split, outputs, i);
        ok = sentence_read(&sentence, task, own.row, error);
        fill_arrays(task, &sentence, own, logits + i * length * classes, ids + i * length);
    }
    sentence_free(&sentence);
    return ok;
}
