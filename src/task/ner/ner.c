/* Token classification: a word's first piece carries its tag. */
#include "task/ner/ner.h"

#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "base/strings.h"
#include "task/average.h"
#include "task/losses.h"
#include "text/prefix_space.h"

enum { LONG_SENTENCES, VANISHED_WORDS, TAGGED_WORDS };

static const ColumnRole ROLES[] = {
    {"words", "words", "words", TYPE_WORDS, true, "text_column_name", .usual = "tokens",
     .names = "words text sentence", .read = ner_read_words},
    {"tags", "tags", "tags", TYPE_TAGS, true, "label_column_name", .usual = "ner_tags",
     .names = "ner tags labels label tag", .token_name = "labels", .read = ner_read_tags},
    {0}};

/* From spans, every token is trained on, as Transformers' pipeline reads the tag of each. */
static bool trains_all_pieces(const Task *task) {
    const Options *options = task->setup.options;
    return options->label_all_tokens || (((const Ner *)task)->units != UNITS_LONE_WORDS &&
                                         !options_given(options, "label_all_tokens"));
}

/* A later piece of a B-X word is I-X, if there is such a class. */
static bool attach_head(Task *task, Error *error) {
    Ner *ner = (Ner *)task;
    if (!labels_attach_head(task, error)) {
        return false;
    }
    size_t count = json_array_size(task->classes);
    for (size_t id = 0; id < count; id++) {
        const char *name = model_label(task->setup.model, id);
        size_t continuation = id;
        bool begins = trains_all_pieces(task) && string_starts_with(name, "B-");
        for (size_t other = 0; begins && other < count; other++) {
            const char *candidate = model_label(task->setup.model, other);
            continuation =
                candidate[0] == 'I' && string_equal(candidate + 1, name + 1) ? other : continuation;
        }
        BYTES_PUSH(&ner->continuations, int32_t, (int32_t)continuation);
    }
    task->output_width =
        NER_LOGITS + (task->setup.wants_metric_arrays || task->setup.is_averaged ? count : 0);
    return !ner->continuations.failed || FAIL_MEMORY(error);
}

static bool add_window(const Task *task, const Row *row, const Sentence *sentence,
                       PieceWindow window, Encoding *encoding, Error *error) {
    pieces_frame(&sentence->pieces, window.tokens, &encoding->framed);
    encoding->framed.cut = false;
    bool has_all_pieces = encoding->split == SPLIT_TRAIN && trains_all_pieces(task);
    for (size_t i = window.first_word; i < window.end_word; i++) {
        Word word = sentence->words[i];
        size_t first = word.span.first - window.tokens.first + sentence->pieces.frame.before_count;
        bool is_wanted = word.tag || encoding->split != SPLIT_TRAIN;
        size_t pieces =
            has_all_pieces ? smaller(word.span.count, sentence->pieces.room) : word.target_count;
        for (size_t piece = 0; is_wanted && piece < pieces; piece++) {
            int32_t label = ner_gold_class(task, word, piece);
            Target target = {(int32_t)(first + piece), label, label == NO_LABEL ? 0 : 1};
            BYTES_PUSH(&encoding->targets, Target, target);
        }
        encoding->framed.cut |= word.span.count > window.tokens.count;
        encoding->counts[VANISHED_WORDS].count += word.span.count == 0 && (word.text || word.tag);
        encoding->counts[TAGGED_WORDS].count += word.tag != NULL;
    }
    return encoding_add(encoding, row, NULL, error);
}

static bool encode(Task *task, const Row *row, Encoding *encoding, Error *error) {
    Sentence sentence = {0};
    bool ok = sentence_read(&sentence, task, row, error);
    size_t windows = 0;
    for (size_t word = 0; ok && (word < sentence.count || windows == 0); windows++) {
        PieceWindow window = pieces_window(&sentence.pieces, word);
        ok = add_window(task, row, &sentence, window, encoding, error);
        word = window.end_word;
    }
    encoding->counts[LONG_SENTENCES].count += windows > 1;
    sentence_free(&sentence);
    return ok;
}

static void warn_unless_entities(const Task *task) {
    for (size_t id = 0; id < json_array_size(task->classes); id++) {
        const char *name = model_label(task->setup.model, id);
        if (name[0] && !(strchr("BIOES", name[0]) && (name[1] == '\0' || name[1] == '-'))) {
            event_warning(task->setup.listener,
                          "the tag \"%s\" is not written like O, B-PER or I-PER, which precision, "
                          "recall and F1 rely on; accuracy does not",
                          name);
            return;
        }
    }
}

static bool finish_split(Task *task, Encoding *encoding, Error *error) {
    const TaskSetup *setup = &task->setup;
    Split split = encoding->split;
    const Row *first = rows_at(&task->rows[split], 0);
    const Tally *counts = encoding->counts;
    if (split != SPLIT_PREDICT && examples_weight(encoding->examples) == 0) {
        return FAIL_INPUT(error, "%s: %s, so there is nothing to %s", first->file->path,
                          counts[TAGGED_WORDS].count > 0 ? "no tagged word gives a token"
                                                         : "no word has a tag other than -100",
                          split == SPLIT_TRAIN ? "learn from" : "score");
    }
    if (counts[LONG_SENTENCES].count > 0) {
        event_note(
            setup->listener,
            "%s: sentences of more than %zu tokens go in overlapping windows, each an example: %zu",
            first->file->path, first->tokens ? pretokenized_limit(setup) : setup->max_length,
            counts[LONG_SENTENCES].count);
    }
    if (counts[VANISHED_WORDS].count > 0) {
        event_note(setup->listener, "%s: words that give no token %s: %zu", first->file->path,
                   split == SPLIT_TRAIN ? "are not trained on" : "are tagged O",
                   counts[VANISHED_WORDS].count);
    }
    Ner *ner = (Ner *)task;
    if (split != SPLIT_TRAIN && counts[TAGGED_WORDS].count > 0 && !ner->has_checked_tags &&
        !setup->options->prediction_loss_only) {
        ner->has_checked_tags = true;
        warn_unless_entities(task);
    }
    return true;
}

static Objective objective(const Task *task, Tensor logits, Truth truth) {
    Tensor losses =
        loss_cross_entropy(logits, truth.labels, task->setup.options->label_smoothing_factor);
    Dims column = DIMS(tensor_size(logits, 0), 1);
    Tensor best = tensor_reshape(layer_argmax(logits), column);
    Tensor score =
        tensor_reshape(tensor_exp(tensor_max(layer_log_softmax(logits), DIMS(1))), column);
    Tensor both = tensor_add(tensor_pad(best, 1, 0, 1), tensor_pad(score, 1, NER_SCORE, 0));
    if (task->output_width == NER_LOGITS) {
        return (Objective){losses, both};
    }
    return (Objective){losses, tensor_add(tensor_pad(both, 1, 0, tensor_size(logits, 1)),
                                          tensor_pad(logits, 1, NER_LOGITS, 0))};
}

static void average(const Task *task, float *mean, const float *values, double share) {
    float *logits = mean + NER_LOGITS;
    size_t count = task->output_width - NER_LOGITS;
    average_softmax(logits, values + NER_LOGITS, count, share);
    size_t best = 0;
    for (size_t id = 1; id < count; id++) {
        best = logits[id] > logits[best] ? id : best;
    }
    mean[NER_BEST_CLASS] = (float)best;
    mean[NER_SCORE] = expf(logits[best]);
}

/* A raw text comes back with its words and entities, so the file can be read as spans again. */
static json_t *predict(const Task *task, RowOutputs outputs, Error *error) {
    Sentence sentence = {0};
    bool ok = sentence_read(&sentence, task, outputs.row, error);
    json_t *tags = json_array();
    for (size_t i = 0; ok && i < sentence.count; i++) {
        Word word = sentence.words[i];
        ok = word.is_silent ||
             json_array_append_new(tags, json_string(ner_predicted_tag(task, outputs, word, 0))) ==
                 0 ||
             FAIL_MEMORY(error);
    }
    json_t *raw = outputs.row->cells[NER_WORDS];
    Bytes entities = {0};
    json_t *prediction = NULL;
    if (ok && json_is_string(raw)) {
        ner_predicted_entities(task, &sentence, outputs, &entities);
        prediction = json_pack("{s:O, s:o, s:O, s:O}", "text", raw, "entities",
                               ner_entities_as_json(json_string_value(raw), &entities, true),
                               "tokens", sentence.texts, "tags", tags);
    } else if (ok) {
        prediction = json_pack("{s:O}", "tags", tags);
    }
    bytes_free(&entities);
    json_decref(tags);
    sentence_free(&sentence);
    return ok ? json_checked(prediction, error) : NULL;
}

static bool write_script_line(const Task *task, size_t index, RowOutputs outputs,
                              const json_t *prediction, FILE *out, Error *error) {
    (void)task, (void)index, (void)outputs, (void)error;
    const json_t *tags = json_object_get(prediction, "tags");
    for (size_t i = 0; i < json_array_size(tags); i++) {
        fprintf(out, "%s%s", i ? " " : "", json_string_at(tags, i));
    }
    fputc('\n', out);
    return true;
}

static bool save(const Task *task, const char *folder, Error *error) {
    return ((const Ner *)task)->units != UNITS_LONE_WORDS || prefix_space_turn_on(folder, error);
}

/* The cells of a row with spans, as predictions have them. With a model, its words' tags too. */
static bool show_spans(const Row *row, const Sentence *sentence, json_t *shown) {
    json_t *text = row->cells[NER_WORDS];
    Bytes spans = {0};
    for (size_t i = 0; i < json_array_size(row->cells[NER_TAGS]); i++) {
        BYTES_PUSH(&spans, LabelledSpan, spans_at(row->cells[NER_TAGS], i, NULL));
    }
    json_t *tags = sentence->texts ? json_array() : NULL;
    bool ok = true;
    for (size_t i = 0; i < sentence->count; i++) {
        Word word = sentence->words[i];
        ok &= word.is_silent || json_array_append_new(tags, json_string(word.tag)) == 0;
    }
    json_object_del(shown, "words");
    json_object_del(shown, "tags");
    json_t *cells = json_pack("{s:O, s:o, s:O*, s:o*}", "text", text, "entities",
                              ner_entities_as_json(json_string_value(text), &spans, false), "words",
                              sentence->texts, "tags", tags);
    bytes_free(&spans);
    return json_object_update_new(shown, cells) == 0 && ok;
}

/* A raw text shows its words, and a long sentence its ids as the tokenizer would cut them. */
static bool show(Task *task, Split split, const Row *row, json_t *lines, Error *error) {
    if (split != SPLIT_PREDICT && json_is_string(row->cells[NER_WORDS]) && !ner_has_spans(row)) {
        return json_array_clear(lines) == 0; /* rejected, or never annotated */
    }
    Sentence sentence = {0};
    Framed framed = {0};
    bool ok = !task->setup.tokenizer || sentence_read(&sentence, task, row, error);
    if (ok && task->setup.tokenizer) {
        pieces_frame(&sentence.pieces, (Span){0, BYTES_COUNT(&sentence.pieces.ids, int32_t)},
                     &framed);
        Example cut = framed_example(&framed);
        json_t *changes = json_pack("{s:O*, s:o}", "words", sentence.texts, INPUT_IDS,
                                    tokens_as_json(cut.tokens, cut.length));
        ok = json_object_update_new(json_array_get(lines, 0), changes) == 0 || FAIL_MEMORY(error);
    }
    ok = ok && (!ner_has_spans(row) || show_spans(row, &sentence, json_array_get(lines, 0)) ||
                FAIL_MEMORY(error));
    bytes_free(&framed.tokens);
    sentence_free(&sentence);
    return ok;
}

static void close_ner(Task *task) {
    bytes_free(&((Ner *)task)->continuations);
    json_decref(((Ner *)task)->span_tags);
}

/* Outside WordPiece, the words of Transformers' pipeline keep the punctuation that follows them. */
static bool joins_punctuation(const Tokenizer *tokenizer) {
    Bytes ids = {0};
    Error ignored;
    bool joins =
        tokenizer && tokenizer_encode(tokenizer, "a.", 2, &ids, &ignored) && ids.size > 0 &&
        tokenizer_continues_word(tokenizer,
                                 BYTES_ITEMS(&ids, int32_t)[BYTES_COUNT(&ids, int32_t) - 1]);
    bytes_free(&ids);
    return joins;
}

/* "first" reads a word's first token, as predictions here do. "simple" reads every token. */
static json_t *describe_use(const Task *task) {
    bool reads_all = ((const Ner *)task)->units == UNITS_TOKENS ||
                     (trains_all_pieces(task) && joins_punctuation(task->setup.tokenizer));
    return json_pack("{s:o}", "pipeline_argument",
                     json_sprintf("aggregation_strategy=\"%s\"", reads_all ? "simple" : "first"));
}

const TaskKind NER_TASK = {
    .name = "ner",
    .title = "Token classification",
    .pipeline_tag = "token-classification",
    .summary = "A tag for each word",
    .place = 1,
    .scripts = {"run_ner.py"},
    .script_file = "predictions.txt",
    .head = HEAD_TOKEN,
    .size = sizeof(Ner),
    .roles = ROLES,
    .contents = {CONTENT_SENTENCES, CONTENT_SENTENCES_OR_TEXT},
    .layout_hint =
        "Tagged sentences are CoNLL, with a word and its tag on each line and an empty "
        "line after each sentence; or JSON Lines or CSV with lists of words and of tags; "
        "or a table with the columns sentence_id, word and tag; or a text with a list of spans",
    .settings_key = "packtrain_columns",
    .name_columns = ner_name_columns,
    .settle = ner_settle,
    .attach_head = attach_head,
    .encode = encode,
    .finish_split = finish_split,
    .objective = objective,
    .score = ner_score,
    .examine = ner_examine,
    .describe = ner_describe,
    .metric_arrays = ner_metric_arrays,
    .average = average,
    .predict = predict,
    .write_script_line = write_script_line,
    .describe_use = describe_use,
    .save = save,
    .show = show,
    .close = close_ner,
};
