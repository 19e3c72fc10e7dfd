/* An evaluation in detail: findings for the report, and arrays for a user's metric. */
#include <string.h>

#include "base/sizes.h"
#include "base/strings.h"
#include "task/findings.h"
#include "task/ner/ner.h"

/* The targets of one sentence. */
typedef struct {
    const Ner *ner;
    const Alignment *alignment;
    const SentenceEntry *sentence;
    const Word *words;
    const Target *targets;
    const float *outputs;
} View;

static View view_sentence(const Ner *ner, Split split, Outputs outputs, size_t index) {
    const Alignment *alignment = &ner->alignments[split];
    const SentenceEntry *sentence = &BYTES_ITEMS(&alignment->sentences, SentenceEntry)[index];
    if (sentence->target_count == 0) {
        return (View){.ner = ner, .alignment = alignment, .sentence = sentence};
    }
    return (View){ner,
                  alignment,
                  sentence,
                  BYTES_ITEMS(&alignment->words, Word) + sentence->first_word,
                  BYTES_ITEMS(&ner->examples[split].targets, Target) + sentence->first_target,
                  outputs.values + sentence->first_target * ner->task.output_width};
}

static size_t word_count(View view) {
    return view.words ? view.sentence->word_count : 0;
}

static int32_t predicted_class(View view, size_t target) {
    return (int32_t)view.outputs[target * view.ner->task.output_width + NER_BEST_CLASS];
}

static bool score_types(const Ner *ner, Split split, Outputs outputs, json_t *findings,
                        Error *error) {
    size_t scored = 0;
    EntityScorer *scorer = ner_count_entities(ner, split, outputs, &scored, error);
    Bytes scores = {0};
    for (size_t i = 0; scorer && i < entities_type_count(scorer); i++) {
        EntityScore type = entities_of_type(scorer, i);
        LabelScore score = {type.type, {type.precision, type.recall, type.f1}, type.support};
        BYTES_PUSH(&scores, LabelScore, score);
    }
    bool ok = scorer && (!scores.failed || FAIL_MEMORY(error)) &&
              (scored == 0 || findings_set_labels(findings, BYTES_ITEMS(&scores, LabelScore),
                                                  BYTES_COUNT(&scores, LabelScore), error));
    bytes_free(&scores);
    entities_free(scorer);
    return ok;
}

/* Adds a verdict for each tagged target. Returns how many of them have a loss. */
static size_t judge(View view, Bytes *verdicts) {
    int32_t unknown = (int32_t)json_array_size(view.ner->task.setup.model->labels);
    size_t weighed = 0;
    for (size_t word = 0, target = 0; word < word_count(view); word++) {
        for (int32_t piece = 0; piece < view.words[word].target_count; piece++, target++) {
            int32_t gold = view.targets[target].label;
            Verdict verdict = {gold == NO_LABEL ? unknown : gold, predicted_class(view, target)};
            if (view.words[word].tag != NO_LABEL) {
                BYTES_PUSH(verdicts, Verdict, verdict);
            }
            weighed += gold != NO_LABEL;
        }
    }
    return weighed;
}

static void add_tagged(Bytes *text, const char *word, const char *tag) {
    bytes_printf(text, "%s%s/%s", text->size ? " " : "", word, tag);
}

typedef struct {
    Bytes text, expected, predicted;
} Spelled;

/* Both taggings show the words that either has in an entity. */
static void spell_sentence(View view, const json_t *spellings, Spelled *spelled) {
    const Ner *ner = view.ner;
    const char *next = bytes_text(&view.alignment->texts) + view.sentence->text_start;
    for (size_t i = 0, target = 0; i < word_count(view);
         target += (size_t)view.words[i++].target_count) {
        Word word = view.words[i];
        const char *name = next;
        if (spellings) {
            name = token_spelling(spellings, word.token);
            tokens_spell_next(&ner->task, spellings, word.token, &spelled->text);
        } else {
            bytes_printf(&spelled->text, "%s%s", i > 0 ? " " : "", name);
            next += strlen(next) + 1;
        }
        const char *gold = word.tag == NO_LABEL ? NULL : ner_gold_tag(ner, word, 0);
        const char *found =
            word.target_count > 0
                ? model_label(ner->task.setup.model, (size_t)predicted_class(view, target))
                : "O";
        if (gold && !(string_equal(gold, "O") && string_equal(found, "O"))) {
            add_tagged(&spelled->expected, name, gold);
            add_tagged(&spelled->predicted, name, found);
        }
    }
}

static bool add_mistake(View view, double loss, json_t *findings, Error *error) {
    bool is_tokenized = view.sentence->is_tokenized;
    const json_t *spellings = is_tokenized ? task_spellings(&view.ner->task, error) : NULL;
    if (is_tokenized && !spellings) {
        return false;
    }
    Spelled spelled = {0};
    spell_sentence(view, spellings, &spelled);
    Mistake mistake = {view.sentence->line, bytes_text(&spelled.text),
                       bytes_text(&spelled.expected), bytes_text(&spelled.predicted), loss};
    bool ok = spelled.text.failed || spelled.expected.failed || spelled.predicted.failed
                  ? FAIL_MEMORY(error)
                  : findings_add_mistake(findings, mistake, error);
    bytes_free(&spelled.text);
    bytes_free(&spelled.expected);
    bytes_free(&spelled.predicted);
    return ok;
}

bool ner_examine(const Task *task, Split split, Outputs outputs, json_t *findings, Error *error) {
    const Ner *ner = (const Ner *)task;
    Ranking worst = {0};
    Bytes verdicts = {0};
    for (size_t i = 0; i < task->samples[split]; i++) {
        View view = view_sentence(ner, split, outputs, i);
        size_t weighed = judge(view, &verdicts);
        size_t count = view.sentence->target_count;
        if (weighed > 0) {
            double mean = losses_mean(outputs.losses + view.sentence->first_target, count);
            ranking_offer(&worst, i, mean * (double)count / (double)weighed);
        }
    }
    bool ok =
        (!verdicts.failed || FAIL_MEMORY(error)) &&
        score_types(ner, split, outputs, findings, error) &&
        (verdicts.size == 0 || findings_set_confusion(findings, task->setup.model->labels,
                                                      BYTES_ITEMS(&verdicts, Verdict),
                                                      BYTES_COUNT(&verdicts, Verdict), error));
    bytes_free(&verdicts);
    for (size_t i = 0; ok && i < worst.count; i++) {
        View view = view_sentence(ner, split, outputs, worst.at[i].index);
        ok = add_mistake(view, worst.at[i].loss, findings, error);
    }
    return ok;
}

static void lay_out_sentence(View view, float *logits, int32_t *ids) {
    size_t width = view.ner->task.output_width;
    size_t classes = width - NER_LOGITS;
    for (size_t word = 0, target = 0; word < word_count(view); word++) {
        for (int32_t piece = 0; piece < view.words[word].target_count; piece++, target++) {
            size_t position = (size_t)view.words[word].position + (size_t)piece;
            int32_t gold = view.targets[target].label;
            ids[position] = gold == NO_LABEL ? IGNORE_INDEX : gold;
            memcpy(logits + position * classes, view.outputs + target * width + NER_LOGITS,
                   classes * sizeof *logits);
        }
    }
}

/* A row is a whole sentence, however many windows it went through the model in. */
bool ner_lay_out(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                 Error *error) {
    const Ner *ner = (const Ner *)task;
    if (!task->setup.lays_out) {
        return FAIL_RUN(error, "the logits were not kept for a metric");
    }
    size_t rows = task->samples[split];
    size_t length = larger(ner->alignments[split].longest, 1);
    size_t classes = task->output_width - NER_LOGITS;
    float *logits = host_array_pad(&arrays->predictions, DTYPE_F32,
                                   DIMS((int64_t)rows, (int64_t)length, (int64_t)classes), error);
    int32_t *ids = logits ? host_array_pad(&arrays->label_ids, DTYPE_I32,
                                           DIMS((int64_t)rows, (int64_t)length), error)
                          : NULL;
    for (size_t row = 0; ids && row < rows; row++) {
        lay_out_sentence(view_sentence(ner, split, outputs, row), logits + row * length * classes,
                         ids + row * length);
    }
    return ids != NULL;
}
