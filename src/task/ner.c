/* Token classification: a word's first piece carries its tag. */
#include "task/ner.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/strings.h"
#include "task/losses.h"
#include "task/pieces.h"

typedef struct {
    Ner *ner;
    Split split;
    size_t limit; /* sentences past it only contribute their tags */
    Pieces pieces;
    Bytes targets;
    size_t tagged_words;
    size_t label_count;
    size_t cut_examples;
    size_t first_cut_line;
    size_t vanished_words;
} Loading;

/* Classes are known only after the last file. Until then a target holds its tag's index, with a
 * low bit that marks a word's later pieces. */
static int32_t provisional_label(int32_t tag, bool later_piece) {
    return tag == NO_LABEL ? NO_LABEL : tag * 2 + later_piece;
}

static bool see_tag(Loading *loading, Sentence sentence, size_t word, int32_t *tag, Error *error) {
    const char *name = json_string_value(json_array_get(sentence.tags, word));
    size_t line = record_item_line(sentence.record, word);
    *tag = NO_LABEL;
    if (name && !tag_is_ignored(name) &&
        !labels_see(&loading->ner->labels, name, loading->split, line, tag, error)) {
        error_prefix(error, "%s:%zu: ", sentence.record->path, line);
        return false;
    }
    return true;
}

static void add_word(Loading *loading, Span span, int32_t tag) {
    bool trains = loading->split == SPLIT_TRAIN;
    size_t count = loading->ner->task.setup.options->label_all_tokens ? span.count : span.count > 0;
    count = trains && tag == NO_LABEL ? 0 : count;
    for (size_t piece = 0; piece < count; piece++) {
        Target target = {(int32_t)(span.first + piece), provisional_label(tag, piece > 0)};
        BYTES_PUSH(&loading->targets, Target, target);
    }
    loading->tagged_words += tag != NO_LABEL;
    loading->label_count += tag == NO_LABEL ? 0 : count;
    if (!trains) {
        Word word = {tag, (int32_t)count};
        BYTES_PUSH(&loading->ner->alignments[loading->split].words, Word, word);
    }
}

static bool add_example(Loading *loading, Sentence sentence, Error *error) {
    Ner *ner = loading->ner;
    const Pieces *pieces = &loading->pieces;
    Alignment *alignment = &ner->alignments[loading->split];
    if (pieces->cut && loading->cut_examples++ == 0) {
        loading->first_cut_line = sentence.record->line;
    }
    loading->vanished_words += pieces->vanished;
    if (loading->split != SPLIT_TRAIN) {
        BYTES_PUSH(&alignment->word_counts, size_t, json_array_size(sentence.words));
    }
    bool failed =
        loading->targets.failed || alignment->words.failed || alignment->word_counts.failed;
    if (loading->split == SPLIT_PREDICT) {
        json_t *id =
            sentence.id ? json_pack("{s:O}", sentence.id_column, sentence.id) : json_object();
        failed |= json_array_append_new(ner->ids, id) != 0;
    }
    Example example = {BYTES_ITEMS(&pieces->tokens, int32_t), BYTES_COUNT(&pieces->tokens, int32_t),
                       BYTES_ITEMS(&loading->targets, Target),
                       BYTES_COUNT(&loading->targets, Target), 0};
    return failed ? FAIL_MEMORY(error)
                  : examples_add(&ner->task.examples[loading->split], example, error);
}

static bool load_sentence(void *context, Sentence sentence, Error *error) {
    Loading *loading = context;
    bool taken = sentence.index < loading->limit;
    if (taken && !pieces_split(&loading->pieces, sentence, &loading->ner->task.setup, error)) {
        return false;
    }
    bytes_truncate(&loading->targets, 0);
    for (size_t word = 0; word < json_array_size(sentence.words); word++) {
        int32_t tag = NO_LABEL;
        if (!see_tag(loading, sentence, word, &tag, error)) {
            return false;
        }
        if (taken) {
            add_word(loading, BYTES_ITEMS(&loading->pieces.spans, Span)[word], tag);
        }
    }
    return !taken || add_example(loading, sentence, error);
}

static void report(const Loading *loading, const char *path) {
    const TaskSetup *setup = &loading->ner->task.setup;
    const Examples *examples = &loading->ner->task.examples[loading->split];
    const char *fate = loading->split == SPLIT_TRAIN ? "are not trained on" : "are tagged O";
    event_note(setup->listener, "%s: %zu examples, %zu tokens, longest %zu, %zu cut", path,
               examples_count(examples), examples_token_count(examples), examples->longest,
               loading->cut_examples);
    if (loading->cut_examples > 0) {
        event_warning(
            setup->listener,
            "%s:%zu: the first of the examples cut at %zu tokens; the words past the cut %s", path,
            loading->first_cut_line, setup->max_length, fate);
    }
    if (loading->vanished_words > 0) {
        event_note(setup->listener, "%s: words that give no token %s: %zu", path, fate,
                   loading->vanished_words);
    }
}

static bool load_split(Ner *ner, Split split, Error *error) {
    const TaskSetup *setup = &ner->task.setup;
    SplitInfo info = split_info(setup->options, split);
    bool wanted = setup->wanted[split];
    if (!wanted && !(split == SPLIT_TRAIN && labels_need_training_file(setup))) {
        return true;
    }
    Loading loading = {.ner = ner, .split = split, .limit = wanted ? info.limit : 0};
    SentenceVisitor visitor = {split, split != SPLIT_PREDICT,
                               split == SPLIT_TRAIN ? SIZE_MAX : info.limit, load_sentence,
                               &loading};
    bool ok = sentences_read(setup, visitor, error);
    if (ok && wanted && split != SPLIT_PREDICT && loading.label_count == 0) {
        ok = FAIL_INPUT(error, "%s: %s, so there is nothing to %s", info.file,
                        loading.tagged_words > 0 ? "every tagged word is cut off or gives no token"
                                                 : "no word has a tag other than -100",
                        split == SPLIT_TRAIN ? "learn from" : "score");
    }
    ner->is_scored |= split != SPLIT_TRAIN && loading.tagged_words > 0;
    if (ok && wanted) {
        report(&loading, info.file);
    }
    pieces_free(&loading.pieces);
    bytes_free(&loading.targets);
    return ok;
}

/* A later piece of a B-X word is I-X, if there is such a class. */
static bool find_continuations(Ner *ner, Error *error) {
    const json_t *classes = ner->task.setup.model->labels;
    for (size_t id = 0; id < json_array_size(classes); id++) {
        const char *name = json_string_value(json_array_get(classes, id));
        size_t continuation = id;
        bool begins = ner->task.setup.options->label_all_tokens && string_starts_with(name, "B-");
        for (size_t other = 0; begins && other < json_array_size(classes); other++) {
            const char *candidate = json_string_value(json_array_get(classes, other));
            continuation =
                candidate[0] == 'I' && string_equal(candidate + 1, name + 1) ? other : continuation;
        }
        BYTES_PUSH(&ner->continuations, int32_t, (int32_t)continuation);
    }
    return ner->continuations.failed ? FAIL_MEMORY(error) : true;
}

static void assign_classes(Ner *ner, Examples *examples) {
    Target *targets = BYTES_ITEMS(&examples->targets, Target);
    for (size_t i = 0; i < examples_target_count(examples); i++) {
        int32_t label = targets[i].label;
        int32_t class_id =
            label == NO_LABEL ? NO_LABEL : labels_at(&ner->labels, (size_t)label / 2)->class_id;
        bool continues = class_id != NO_LABEL && label % 2 == 1;
        targets[i].label =
            continues ? BYTES_ITEMS(&ner->continuations, int32_t)[class_id] : class_id;
    }
}

static void warn_unless_entities(const Ner *ner) {
    const TaskSetup *setup = &ner->task.setup;
    size_t id = 0;
    json_t *label = NULL;
    json_array_foreach (setup->model->labels, id, label) {
        const char *name = json_string_value(label);
        if (name[0] && !(strchr("BIOES", name[0]) && (name[1] == '\0' || name[1] == '-'))) {
            event_warning(setup->listener,
                          "the tag \"%s\" is not written like O, B-PER or I-PER, which precision, "
                          "recall and F1 rely on; accuracy does not",
                          name);
            return;
        }
    }
}

static void ner_close(Task *task) {
    Ner *ner = (Ner *)task;
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        examples_free(&task->examples[split]);
        bytes_free(&ner->alignments[split].words);
        bytes_free(&ner->alignments[split].word_counts);
    }
    labels_free(&ner->labels);
    bytes_free(&ner->continuations);
    json_decref(ner->ids);
    free(ner);
}

static Task *ner_open(TaskSetup setup, Error *error) {
    Ner *ner = calloc(1, sizeof *ner);
    if (!ner) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    ner->task = (Task){.kind = &NER_TASK, .setup = setup};
    ner->ids = json_array();
    bool ok = true;
    for (Split split = 0; ok && split < SPLIT_COUNT; split++) {
        ok = load_split(ner, split, error);
    }
    if (!ok || !labels_settle(&ner->labels, &setup, NER_TASK.head, error) ||
        !find_continuations(ner, error)) {
        ner_close(&ner->task);
        return NULL;
    }
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        assign_classes(ner, &ner->task.examples[split]);
    }
    if (ner->is_scored && !setup.options->prediction_loss_only) {
        warn_unless_entities(ner);
    }
    return &ner->task;
}

static Objective ner_objective(const Task *task, Tensor logits, Tensor labels) {
    Tensor losses = loss_cross_entropy(logits, labels, task->setup.options->label_smoothing_factor);
    return (Objective){losses,
                       tensor_reshape(layer_argmax(logits), DIMS(tensor_size(logits, 0), 1))};
}

typedef struct {
    const TaskSetup *setup;
    FILE *out;
    Pieces pieces;
} Inspection;

static bool inspect_sentence(void *context, Sentence sentence, Error *error) {
    Inspection *inspection = context;
    json_t *ids = NULL;
    if (inspection->setup->tokenizer) {
        if (!pieces_split(&inspection->pieces, sentence, inspection->setup, error)) {
            return false;
        }
        ids = json_array();
        for (size_t i = 0; i < BYTES_COUNT(&inspection->pieces.tokens, int32_t); i++) {
            json_array_append_new(
                ids, json_integer(BYTES_ITEMS(&inspection->pieces.tokens, int32_t)[i]));
        }
    }
    bool whole = json_array_size(ids) == BYTES_COUNT(&inspection->pieces.tokens, int32_t);
    json_t *row = json_pack("{s:I, s:O, s:O*, s:o*}", "line", (json_int_t)sentence.record->line,
                            "words", sentence.words, "tags", sentence.tags, "input_ids", ids);
    bool ok = row && whole ? json_write_line(inspection->out, row, error) : FAIL_MEMORY(error);
    json_decref(row);
    return ok;
}

static bool ner_inspect(TaskSetup setup, Split split, FILE *out, Error *error) {
    Inspection inspection = {.setup = &setup, .out = out};
    SentenceVisitor visitor = {split, false, split_info(setup.options, split).limit,
                               inspect_sentence, &inspection};
    bool ok = sentences_read(&setup, visitor, error);
    pieces_free(&inspection.pieces);
    return ok;
}

const TaskKind NER_TASK = {
    .name = "ner",
    .script = "run_ner.py",
    .head = &TOKEN_HEAD,
    .output_width = 1,
    .open = ner_open,
    .close = ner_close,
    .objective = ner_objective,
    .score = ner_score,
    .write_predictions = ner_write_predictions,
    .inspect = ner_inspect,
};
