/* Rows with spans: the tags that their labels become, and what a tag is given to. */
#include "base/strings.h"
#include "task/ner/ner.h"

/* In the settings of a model that was trained on spans. */
static const char UNITS_KEY[] = "tagged_units";
static const char *const UNIT_NAMES[] = {[UNITS_WORDS] = "words", [UNITS_TOKENS] = "tokens"};

/* A few spans inside words are slips. More show a language whose words hold more than the name. */
static const double SHARE_OF_SLIPS = 0.02;

bool ner_has_spans(const Row *row) {
    return json_is_string(row->cells[NER_WORDS]) && row->cells[NER_TAGS];
}

const char *ner_span_tag(const Task *task, const char *label, bool begins) {
    return json_string_at(json_object_get(((const Ner *)task)->span_tags, label), !begins);
}

/* As far as the classes are known while a file is read. */
static bool is_class(const Task *task, const json_t *tag) {
    const TaskSetup *setup = &task->setup;
    const json_t *names = task->label_list.names;
    if (!names && (setup->wanted[SPLIT_TRAIN] || labels_need_training_file(setup))) {
        return json_object_get(task->labels.numbers, json_string_value(tag)) != NULL;
    }
    names = names || !setup->model ? names : setup->model->stored_labels;
    size_t id = 0;
    while (id < json_array_size(names) && !json_equal(json_array_get(names, id), tag)) {
        id++;
    }
    return id < json_array_size(names);
}

/* Classes that come from elsewhere may have only one of B-X and I-X, which then stands for both. */
static bool see_label(Task *task, const char *label, Split split, Place place, Error *error) {
    json_t *tags = json_pack("[o, o]", json_sprintf("B-%s", label), json_sprintf("I-%s", label));
    bool defines = split == SPLIT_TRAIN && !task->label_list.names;
    if (tags && !defines) {
        bool has_inside = is_class(task, json_array_get(tags, 1));
        if (has_inside != is_class(task, json_array_get(tags, 0))) {
            json_array_set(tags, !has_inside, json_array_get(tags, has_inside));
        }
    }
    return (json_object_set_new(((Ner *)task)->span_tags, label, tags) == 0 ||
            FAIL_MEMORY(error)) &&
           labels_see(task, json_string_at(tags, 0), split, place, error) &&
           labels_see(task, json_string_at(tags, 1), split, place, error);
}

/* One label may well start with B-, as B-cell does. A pair of them shows tags. */
static bool check_not_tags(const Ner *ner, const char *label, Place place, Error *error) {
    if (!string_starts_with(label, "B-") && !string_starts_with(label, "I-")) {
        return true;
    }
    json_t *twin = json_sprintf("%c%s", label[0] == 'B' ? 'I' : 'B', label + 1);
    bool ok =
        !twin || !json_object_get(ner->span_tags, json_string_value(twin)) ||
        FAIL_INPUT(
            error,
            "%s:%zu: the spans' labels \"%.100s\" and \"%.100s\" are tags of words; give each "
            "entity one span with the label \"%.100s\", or give lists of words and tags",
            place.path, place.line, json_string_value(twin), label, label + 2);
    json_decref(twin);
    return ok;
}

bool ner_read_spans(const CellSource *source, json_t **cell, Error *error) {
    Task *task = source->task;
    Ner *ner = (Ner *)task;
    const Options *options = task->setup.options;
    SpanReader *reader = &ner->span_readers[source->split];
    reader->offsets = options->span_offsets;
    reader->overlaps = options->overlapping_spans;
    reader->annotation = options->annotation;
    reader->place = row_place(source->row);
    ner->span_tags = ner->span_tags ? ner->span_tags : json_object();
    bool ok = spans_read(reader, source->record, source->name,
                         json_string_value(source->row->cells[NER_WORDS]), cell, error) &&
              (!*cell || labels_see(task, "O", source->split, reader->place, error));
    for (size_t i = 0; ok && i < json_array_size(*cell); i++) {
        const char *label = spans_at(*cell, i, NULL).label;
        ok = json_object_get(ner->span_tags, label) ||
             (check_not_tags(ner, label, reader->place, error) &&
              see_label(task, label, source->split, reader->place, error));
    }
    return ok;
}

typedef struct {
    size_t rows, spans;
    Tally cut;
    const Row *row; /* of the first that is cut */
    LabelledSpan first;
} Cuts;

static bool count_cuts(const Task *task, Split split, Cuts *cuts, Error *error) {
    Sentence sentence = {0};
    bool ok = true;
    *cuts = (Cuts){0};
    for (size_t i = 0; ok && i < rows_count(&task->rows[split]); i++) {
        const Row *row = rows_at(&task->rows[split], i);
        cuts->rows += ner_has_spans(row);
        if (ner_has_spans(row) && json_array_size(row->cells[NER_TAGS]) > 0) {
            ok = sentence_read(&sentence, task, row, error) || row_fail(row, error);
            cuts->spans += json_array_size(row->cells[NER_TAGS]);
            cuts->row = cuts->cut.count == 0 ? row : cuts->row;
            cuts->first = cuts->cut.count == 0 ? sentence.first_cut : cuts->first;
            tally_add(&cuts->cut, sentence.cut_count, row_place(row));
        }
    }
    sentence_free(&sentence);
    return ok;
}

static void warn_of_cuts(const Task *task, const Cuts *cuts) {
    const char *unit = ((const Ner *)task)->units == UNITS_TOKENS ? "token" : "word";
    const char *text = json_string_value(cuts->row->cells[NER_WORDS]);
    json_t *whole = json_stringn(text + cuts->first.start, cuts->first.end - cuts->first.start);
    json_t *excerpt = whole ? json_excerpt(json_string_value(whole), 60) : NULL;
    event_warning(task->setup.listener,
                  "%s:%zu: the span \"%s\" cuts a token or word of the model's (%zu in all); the "
                  "whole %s gets its tag, and in the scores it counts as missed",
                  cuts->cut.first.path, cuts->cut.first.line,
                  excerpt ? json_string_value(excerpt) : "", cuts->cut.count, unit);
    json_decref(excerpt);
    json_decref(whole);
}

/* Leaves the cuts of the training file under the units that it chooses. */
static bool choose_units(Task *task, Cuts *cuts, Error *error) {
    Ner *ner = (Ner *)task;
    ner->units = UNITS_WORDS;
    bool ok = count_cuts(task, SPLIT_TRAIN, cuts, error);
    double slips = SHARE_OF_SLIPS * (double)cuts->spans;
    if (!ok || (double)cuts->cut.count <= slips) {
        ner->units = cuts->rows > 0 ? UNITS_WORDS : UNITS_LONE_WORDS;
        return ok;
    }
    Cuts finer;
    ner->units = UNITS_TOKENS;
    ok = count_cuts(task, SPLIT_TRAIN, &finer, error);
    if (ok && (double)finer.cut.count + slips < (double)cuts->cut.count) {
        event_note(task->setup.listener,
                   "%s:%zu: %zu of %zu spans begin or end inside a word, so the model tags tokens",
                   cuts->cut.first.path, cuts->cut.first.line, cuts->cut.count, cuts->spans);
        *cuts = finer;
    } else {
        ner->units = UNITS_WORDS;
    }
    return ok;
}

static bool check_any_span(const Task *task, const Cuts *cuts, Error *error) {
    size_t labelled = 0;
    for (size_t i = 0; i < rows_count(&task->rows[SPLIT_TRAIN]); i++) {
        labelled += rows_at(&task->rows[SPLIT_TRAIN], i)->cells[NER_TAGS] != NULL;
    }
    return task->is_inspected || cuts->spans > 0 || cuts->rows == 0 || cuts->rows < labelled ||
           FAIL_INPUT(error, "%s: no row has a span, so there is nothing to learn from",
                      rows_at(&task->rows[SPLIT_TRAIN], 0)->file->path);
}

/* A tool exports texts that nobody has labelled yet with empty lists, which would score 0. */
static void unlabel_if_no_span(Task *task) {
    const Rows *rows = &task->rows[SPLIT_PREDICT];
    for (size_t i = 0; i < rows_count(rows); i++) {
        if (json_array_size(rows_at(rows, i)->cells[NER_TAGS]) > 0) {
            return;
        }
    }
    for (size_t i = 0; i < rows_count(rows); i++) {
        Row *row = rows_at(rows, i);
        if (ner_has_spans(row)) {
            json_decref(row->cells[NER_TAGS]);
            row->cells[NER_TAGS] = NULL;
        }
    }
}

bool ner_settle_spans(Task *task, Error *error) {
    Ner *ner = (Ner *)task;
    const TaskSetup *setup = &task->setup;
    bool trains = setup->wanted[SPLIT_TRAIN] ||
                  (task->is_inspected && rows_count(&task->rows[SPLIT_TRAIN]) > 0);
    const char *saved = json_string_value(json_object_get(task_saved_settings(task), UNITS_KEY));
    ner->units = string_equal(saved, UNIT_NAMES[UNITS_WORDS])    ? UNITS_WORDS
                 : string_equal(saved, UNIT_NAMES[UNITS_TOKENS]) ? UNITS_TOKENS
                                                                 : UNITS_LONE_WORDS;
    unlabel_if_no_span(task);
    bool ok = true;
    for (Split split = 0; ok && split < SPLIT_COUNT; split++) {
        bool is_trained = trains && split == SPLIT_TRAIN;
        Cuts cuts = {0};
        ok = spans_report(&ner->span_readers[split], is_trained, setup->listener, error) &&
             (!setup->tokenizer ||
              (is_trained && !setup->resumed
                   ? choose_units(task, &cuts, error) && check_any_span(task, &cuts, error)
                   : count_cuts(task, split, &cuts, error)));
        if (ok && cuts.cut.count > 0) {
            warn_of_cuts(task, &cuts);
        }
    }
    return ok && (ner->units == UNITS_LONE_WORDS ||
                  json_object_set_new(task->settings, UNITS_KEY,
                                      json_string(UNIT_NAMES[ner->units])) == 0 ||
                  FAIL_MEMORY(error));
}
