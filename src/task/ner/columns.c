/* The columns that the shared finder cannot know: those of --task_name, and a text with spans. */
#include "base/strings.h"
#include "task/ner/ner.h"

static const char SPAN_NAMES[] = "entities spans label labels annotations annotation ner";
static const char TEXT_NAMES[] = "text data.text tokens " TEXT_COLUMN_NAMES " data";

/* What the tools write beside the spans, also as lists of objects. */
static const char OTHER_NAMES[] = "tokens relations comments predictions drafts";

typedef struct {
    const ColumnQuestion *question;
    const ColumnRole *roles;
    json_t *named;
} Naming;

static const Column *column_in(Naming naming, const json_t *columns, size_t role) {
    return survey_find(naming.question->survey, columns_name(columns, naming.roles[role].key, 0));
}

static const json_t *earlier_columns(Naming naming) {
    const json_t *before = naming.question->before;
    return before ? before : task_saved_settings(naming.question->task);
}

static void name(Naming naming, size_t role, const Column *column) {
    json_object_set_new(naming.named, naming.roles[role].key, json_string(column->name));
}

/* Any text may happen to read like a printed list. */
static bool holds_text(const Column *column) {
    return column && column->objects == 0 &&
           2 * (column->lists + column->span_objects) < column->filled;
}

static bool holds_words(const Column *column) {
    return !holds_text(column) && column->lists > column->nested_lists && column->texts > 0;
}

static bool holds_spans(const Column *column) {
    size_t flat_lists = column->lists - column->nested_lists - column->empty_lists;
    return (2 * column->lists > column->filled && column->nested_lists >= flat_lists) ||
           (column->span_objects > 0 &&
            2 * (column->objects + column->span_objects) > column->filled);
}

static const Column *find_text(Naming naming) {
    const Survey *survey = naming.question->survey;
    const Column *known = column_in(naming, naming.named, NER_WORDS);
    const Column *earlier = column_in(naming, earlier_columns(naming), NER_WORDS);
    if (known || holds_text(earlier)) {
        return !known ? earlier : holds_text(known) ? known : NULL;
    }
    const Column *only = NULL;
    size_t phrases = 0;
    for (size_t i = 0, most = 0; i < survey_count(survey); i++) {
        const Column *column = survey_at(survey, i);
        size_t rank = holds_text(column) ? column_name_rank(TEXT_NAMES, column->name) : 0;
        known = rank > most ? column : known;
        most = rank > most ? rank : most;
        if (holds_text(column) && column_wording(column) >= WORDING_PHRASE) {
            only = column;
            phrases++;
        }
    }
    return known ? known : phrases == 1 ? only : NULL;
}

/* A list that is empty in every row is the answer only where no other is, and a test file's answers
 * need a known name. Sets `count` to the number of columns that are as likely. */
static const Column *find_spans(Naming naming, size_t *count) {
    const Survey *survey = naming.question->survey;
    const Column *earlier = column_in(naming, earlier_columns(naming), NER_TAGS);
    const Column *best = NULL;
    *count = 0;
    for (size_t i = 0, most = 0; i < survey_count(survey); i++) {
        const Column *column = survey_at(survey, i);
        size_t rank = column == earlier ? 999 : column_name_rank(SPAN_NAMES, column->name);
        bool may_be =
            rank || (naming.question->split != SPLIT_PREDICT && column->span_objects == 0 &&
                     !column_name_rank(OTHER_NAMES, column->name));
        size_t merit = !may_be || !holds_spans(column)        ? 0
                       : column->empty_lists < column->filled ? 1000 * (1 + rank)
                                                              : rank;
        *count = merit > most ? 1 : *count + (merit > 0 && merit == most);
        best = merit > most ? column : best;
        most = merit > most ? merit : most;
    }
    return best;
}

/* A file that has words and tags as well is read by those, and so are a test file's words, unless
 * the model learnt from spans. Predictions are the exception, as their entities are what a person
 * would correct. */
static bool prefers_words(Naming naming) {
    const Survey *survey = naming.question->survey;
    const Column *tokens = survey_find(survey, naming.roles[NER_WORDS].usual);
    bool has_words = survey_find(survey, INPUT_IDS) != NULL;
    bool has_tags = false;
    for (size_t i = 0; i < survey_count(survey); i++) {
        const Column *column = survey_at(survey, i);
        bool is_tags = (column != tokens && column->tag_lists > column->empty_lists) ||
                       column_name_rank(naming.roles[NER_TAGS].names, column->name) ||
                       string_ends_with(column->name, "_tags");
        has_words |= column == tokens ? column->lists > column->nested_lists + column->empty_lists
                                      : !is_tags && holds_words(column);
        has_tags |= is_tags && column->lists > 0 && !holds_spans(column);
    }
    bool had_spans = json_object_get(earlier_columns(naming), COLUMNS_SPANS) != NULL;
    bool is_predictions = survey_find(survey, "text") && survey_find(survey, "tokens") &&
                          survey_find(survey, "tags") && survey_find(survey, "entities") &&
                          (had_spans || !naming.question->task->setup.resumed);
    bool are_tested =
        naming.question->split == SPLIT_PREDICT && !had_spans && tokens && holds_words(tokens);
    return ((has_words && has_tags) || are_tested) && !is_predictions;
}

static void name_spans(Naming naming) {
    const Survey *survey = naming.question->survey;
    const Column *spans = column_in(naming, naming.named, NER_TAGS);
    const Column *text = find_text(naming);
    bool is_test = naming.question->split == SPLIT_PREDICT;
    bool is_named = json_object_get(naming.named, naming.roles[NER_TAGS].key) != NULL;
    if (!text || (spans ? !holds_spans(spans) : (is_named && !is_test) || prefers_words(naming))) {
        return;
    }
    size_t count = 1;
    spans = spans ? spans : find_spans(naming, &count);
    const Column *tokens = survey_find(survey, naming.roles[NER_WORDS].usual);
    bool has_other_name = !is_test && !column_in(naming, naming.named, NER_WORDS) &&
                          json_object_get(naming.named, naming.roles[NER_WORDS].key);
    if ((spans || (tokens && tokens->nested_lists > 0)) && !has_other_name) {
        name(naming, NER_WORDS, text);
    }
    if (spans && count == 1) { /* of several, the finder lets the user choose */
        name(naming, NER_TAGS, spans);
        json_object_set_new(naming.named, COLUMNS_SPANS, json_true());
        json_object_set_new(naming.named, COLUMNS_ALSO_READ, json_pack("[s]", "answer"));
    }
}

/* --task_name pos names the column pos_tags or, failing that, pos. */
static void name_task_column(Naming naming, const char *kind) {
    const Survey *survey = naming.question->survey;
    const ColumnRole *role = &naming.roles[NER_TAGS];
    json_t *column = json_sprintf("%s_tags", kind);
    bool is_found = survey_find(survey, json_string_value(column)) != NULL;
    if (is_found || survey_find(survey, kind)) {
        json_object_set_new(naming.named, role->key,
                            is_found ? json_incref(column) : json_string(kind));
    } else if (survey_find(survey, role->usual) && survey_count(survey) > 2) {
        json_object_set(naming.named, role->key, column); /* its absence is the error */
    }
    json_decref(column);
}

void ner_name_columns(const ColumnQuestion *question, json_t *named) {
    const Options *options = question->task->setup.options;
    Naming naming = {question, question->task->kind->roles, named};
    if (options->task_name && !string_equal(options->task_name, "ner") &&
        !json_object_get(named, naming.roles[NER_TAGS].key)) {
        name_task_column(naming, options->task_name);
    }
    if (!options->text_template) {
        name_spans(naming);
    }
}
