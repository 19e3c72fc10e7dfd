/* Token classification: a word's first piece carries its tag. */
#include "task/ner/ner.h"

#include <string.h>

#include "base/strings.h"
#include "task/losses.h"
#include "task/windows.h"
#include "text/prefix_space.h"

typedef struct {
    Ner *ner;
    Split split;
    size_t limit; /* sentences past it only contribute their tags */
    Pieces pieces;
    Framed framed;
    Bytes tags; /* int32_t, for each word of the sentence */
    Bytes targets;
    size_t tagged_words;
    size_t label_count;
    size_t long_sentences;
    size_t window_length;
    size_t cut_words; /* each longer than a whole window */
    size_t vanished_words;
} Loading;

/* Classes are known only after the last file. Until then a target holds its tag's index, with a
 * low bit that marks a word's later pieces. */
static int32_t provisional_label(int32_t tag, bool later_piece) {
    return tag == NO_LABEL ? NO_LABEL : tag * 2 + later_piece;
}

static bool see_tags(Loading *loading, Sentence sentence, Error *error) {
    bytes_truncate(&loading->tags, 0);
    for (size_t word = 0; word < sentence_word_count(sentence); word++) {
        const char *name = json_string_value(json_array_get(sentence.tags, word));
        Place place = {sentence.record->path, record_item_line(sentence.record, word)};
        int32_t tag = NO_LABEL;
        if (name && !tag_is_ignored(name) && !tag_is_hidden(name) &&
            !labels_see(&loading->ner->labels, name, loading->split, place, &tag, error)) {
            return false;
        }
        BYTES_PUSH(&loading->tags, int32_t, tag);
    }
    return loading->tags.failed ? FAIL_MEMORY(error) : true;
}

/* `span` is the word's place in its example. */
static void add_word(Loading *loading, size_t index, Span span) {
    int32_t tag = BYTES_ITEMS(&loading->tags, int32_t)[index];
    bool trains = loading->split == SPLIT_TRAIN;
    size_t count = loading->ner->task.setup.options->label_all_tokens ? span.count : span.count > 0;
    count = trains && tag == NO_LABEL ? 0 : count;
    for (size_t piece = 0; piece < count; piece++) {
        Target target = {(int32_t)(span.first + piece), provisional_label(tag, piece > 0), 0};
        BYTES_PUSH(&loading->targets, Target, target);
    }
    loading->tagged_words += tag != NO_LABEL;
    loading->label_count += tag == NO_LABEL ? 0 : count;
    if (!trains) {
        size_t position = BYTES_ITEMS(&loading->pieces.spans, Span)[index].first +
                          loading->pieces.frame.before_count;
        Word word = {.tag = tag, .target_count = (int32_t)count, .position = (int32_t)position};
        BYTES_PUSH(&loading->ner->alignments[loading->split].words, Word, word);
    }
}

static bool add_window(Loading *loading, PieceWindow window, Error *error) {
    bytes_truncate(&loading->targets, 0);
    for (size_t word = window.first_word; word < window.end_word; word++) {
        Span span = BYTES_ITEMS(&loading->pieces.spans, Span)[word];
        loading->cut_words += span.count > window.tokens.count;
        span.count = span.count < window.tokens.count ? span.count : window.tokens.count;
        span.first = span.first - window.tokens.first + loading->pieces.frame.before_count;
        add_word(loading, word, span);
    }
    pieces_frame(&loading->pieces, window.tokens, &loading->framed);
    Example example = framed_example(&loading->framed);
    example.targets = BYTES_ITEMS(&loading->targets, Target);
    example.target_count = BYTES_COUNT(&loading->targets, Target);
    return loading->targets.failed || loading->framed.tokens.failed
               ? FAIL_MEMORY(error)
               : examples_add(&loading->ner->examples[loading->split], example, error);
}

static bool add_sentence(Loading *loading, Sentence sentence, Error *error) {
    Ner *ner = loading->ner;
    size_t words = sentence_word_count(sentence);
    bool ok = pieces_split(&loading->pieces, sentence, &ner->task.setup, error);
    size_t windows = 0;
    for (size_t word = 0; ok && (word < words || windows == 0); windows++) {
        PieceWindow window = pieces_window(&loading->pieces, word);
        ok = add_window(loading, window, error);
        word = window.end_word;
    }
    ner->task.samples[loading->split]++;
    loading->long_sentences += windows > 1;
    loading->vanished_words += loading->pieces.vanished;
    if (windows > 1) {
        const TaskSetup *setup = &ner->task.setup;
        loading->window_length = sentence.tokens ? tokenized_limit(setup) : setup->max_length;
    }
    if (ok && loading->split == SPLIT_PREDICT) {
        json_t *id = record_id(sentence.record, ner->task.setup.options, error);
        ok = id && (json_array_append_new(ner->ids, id) == 0 || FAIL_MEMORY(error));
    }
    return ok && (loading->split == SPLIT_TRAIN ||
                  ner_align(ner, loading->split, sentence, &loading->pieces, error));
}

static bool load_sentence(void *context, Sentence sentence, Error *error) {
    Loading *loading = context;
    return see_tags(loading, sentence, error) &&
           (sentence.index >= loading->limit || add_sentence(loading, sentence, error));
}

static void report(const Loading *loading, const char *path) {
    Task *task = &loading->ner->task;
    task_report_split(task, loading->split,
                      examples_token_count(&loading->ner->examples[loading->split]),
                      loading->cut_words);
    if (loading->long_sentences > 0) {
        event_note(
            task->setup.listener,
            "%s: sentences of more than %zu tokens go in overlapping windows, each an example: %zu",
            path, loading->window_length, loading->long_sentences);
    }
    if (loading->vanished_words > 0) {
        event_note(task->setup.listener, "%s: words that give no token %s: %zu", path,
                   loading->split == SPLIT_TRAIN ? "are not trained on" : "are tagged O",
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
    bool ok = sentences_read(&ner->task, visitor, error);
    if (ok && wanted && split != SPLIT_PREDICT && loading.label_count == 0) {
        ok = FAIL_INPUT(error, "%s: %s, so there is nothing to %s", info.file,
                        loading.tagged_words > 0 ? "no tagged word gives a token"
                                                 : "no word has a tag other than -100",
                        split == SPLIT_TRAIN ? "learn from" : "score");
    }
    ner->is_scored |= split != SPLIT_TRAIN && loading.tagged_words > 0;
    ner->task.datasets[split] = dataset_of(&ner->examples[split]);
    if (ok && wanted) {
        report(&loading, info.file);
    }
    pieces_free(&loading.pieces);
    bytes_free(&loading.framed.tokens);
    bytes_free(&loading.tags);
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
        targets[i].weight = class_id == NO_LABEL ? 0 : 1;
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
        examples_free(&ner->examples[split]);
        bytes_free(&ner->alignments[split].words);
        bytes_free(&ner->alignments[split].sentences);
        bytes_free(&ner->alignments[split].texts);
    }
    labels_free(&ner->labels);
    bytes_free(&ner->continuations);
    json_decref(ner->ids);
}

static bool ner_load(Task *task, Error *error) {
    Ner *ner = (Ner *)task;
    ner->ids = json_array();
    bool ok = true;
    for (Split split = 0; ok && split < SPLIT_COUNT; split++) {
        ok = load_split(ner, split, error);
    }
    if (!ok || !labels_settle(&ner->labels, task, error) || !find_continuations(ner, error)) {
        return false;
    }
    task->output_width =
        NER_LOGITS + (task->setup.lays_out ? json_array_size(task->setup.model->labels) : 0);
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        assign_classes(ner, &ner->examples[split]);
    }
    if (ner->is_scored && !task->setup.options->prediction_loss_only) {
        warn_unless_entities(ner);
    }
    return true;
}

static Objective ner_objective(const Task *task, Tensor logits, Truth truth) {
    Tensor losses =
        loss_cross_entropy(logits, truth.labels, task->setup.options->label_smoothing_factor);
    Tensor best = tensor_reshape(layer_argmax(logits), DIMS(tensor_size(logits, 0), 1));
    if (!task->setup.lays_out) {
        return (Objective){losses, best};
    }
    return (Objective){losses, tensor_add(tensor_pad(best, 1, 0, tensor_size(logits, 1)),
                                          tensor_pad(logits, 1, NER_LOGITS, 0))};
}

static bool ner_save(const Task *task, const char *folder, Error *error) {
    (void)task;
    return prefix_space_turn_on(folder, error);
}

static void name_prediction_files(const Options *options, json_t *names) {
    (void)options;
    json_array_append_new(names, json_string("predictions.txt"));
}

const TaskKind NER_TASK = {
    .name = "ner",
    .scripts = {"run_ner.py"},
    .head = &TOKEN_HEAD,
    .size = sizeof(Ner),
    .load = ner_load,
    .close = ner_close,
    .objective = ner_objective,
    .score = ner_score,
    .write_predictions = ner_write_predictions,
    .name_prediction_files = name_prediction_files,
    .examine = ner_examine,
    .lay_out = ner_lay_out,
    .save = ner_save,
    .inspect = ner_inspect,
};
