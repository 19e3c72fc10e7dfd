/* Which columns hold a row's texts and score, and their cells. Where names do not tell, the order
 * does, as in sentence-transformers. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "task/cells.h"
#include "task/column_search.h"
#include "task/embed/embed.h"

enum { MOST_NEGATIVES = 1000 }; /* in a row */
enum { MOST_VERDICTS = 4 };     /* such as entailment, neutral, contradiction and unsure */

#define QUERY_NAMES "anchor query question"
#define POSITIVE_NAMES "positive pos positives"
#define ANSWER_NAMES POSITIVE_NAMES " passage context document doc paragraph answer response"
#define NEGATIVE_NAMES "negative neg negatives hardnegative hardnegatives hardneg"
#define SCORE_NAMES                                                                                \
    "score scores label labels similarity similarityscore relatednessscore sim goldlabel "         \
    "isduplicate relevance relevant isrelevant"

/* A new reference to the cell as a list of texts, also if it is a printed one. Otherwise NULL. */
static json_t *texts_in(json_t *cell) {
    json_t *list = cell_list(cell);
    for (size_t i = 0; json_is_string(cell) && i < json_array_size(list); i++) {
        if (!json_string_at(list, i)) { /* a text such as "[1]" */
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

static bool read_text(const CellSource *source, json_t **cell, Error *error) {
    const Record *record = source->record;
    if (!source->name || (source->key == EMBED_ROLES[EMBED_TEXT].key &&
                          json_object_get(source->columns, COLUMNS_TEMPLATE))) {
        return columns_read_text(source, cell, error);
    }
    json_t *given = cell_named(record, source->name);
    if (!given) {
        return FAIL_INPUT(error, "%s:%zu: no column \"%.200s\" in this row; add it", record->path,
                          record->line, source->name);
    }
    /* Some training sets keep each positive in a list. */
    json_t *list = column_name_rank(ANSWER_NAMES, source->name) ? texts_in(given) : NULL;
    size_t count = json_array_size(list);
    *cell = json_string_at(list, 0) && count == 1 ? json_incref(json_array_get(list, 0)) : NULL;
    json_decref(list);
    if (count > 1) {
        return FAIL_INPUT(error, "%s:%zu: \"%.200s\" lists %zu texts; give each a row of its own",
                          record->path, record->line, source->name, count);
    }
    return *cell || columns_read_text(source, cell, error);
}

static bool add_negatives(const Record *record, const char *name, json_t *all, Error *error) {
    json_t *given = cell_named(record, name);
    json_t *list = texts_in(given);
    bool ok = true;
    for (size_t i = 0; ok && i < (list ? json_array_size(list) : 1); i++) {
        const json_t *item = list ? json_array_get(list, i) : given;
        if (!cell_is_empty(item)) {
            Bytes text = {0};
            json_t *negative =
                json_take_text(&text, cell_append_item(record, name, item, &text, error), error);
            ok = negative && (json_array_append_new(all, negative) == 0 || FAIL_MEMORY(error));
        }
    }
    json_decref(list);
    return ok;
}

static bool read_negatives(const CellSource *source, json_t **cell, Error *error) {
    const Record *record = source->record;
    *cell = source->name ? json_array() : NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < columns_count(source->columns, source->key); i++) {
        ok = add_negatives(record, columns_name(source->columns, source->key, i), *cell, error);
    }
    return ok && (json_array_size(*cell) <= MOST_NEGATIVES ||
                  FAIL_INPUT(error, "%s:%zu: the row has more than the limit of %d negatives",
                             record->path, record->line, MOST_NEGATIVES));
}

/* Null where the file has scores, but not in this row. */
static bool read_score(const CellSource *source, json_t **cell, Error *error) {
    const Record *record = source->record;
    json_t *given = cell_named(record, source->name);
    const char *text = json_string_value(given);
    if (cell_is_empty(given) ||
        (text && cell_is_missing(cell_from(text)) && !strpbrk(text, "0123456789"))) {
        *cell = source->name ? json_null() : NULL;
        return true;
    }
    json_t *dotted = cell_with_point(given);
    double score = 0;
    bool ok = cell_number(dotted ? dotted : given, &score) && fabs(score) <= FLT_MAX;
    json_decref(dotted);
    if (!ok) {
        char *spelled = json_dumps(given, JSON_ENCODE_ANY | JSON_SHORT_REALS);
        error_set(
            error, ERROR_INPUT,
            "%s:%zu: the score in \"%.200s\" is %.80s, but must be a number that is higher for "
            "closer texts. If all pairs belong together, leave it out with --remove_columns",
            record->path, record->line, source->name, spelled ? spelled : "");
        free(spelled);
        return false;
    }
    *cell = json_checked(json_real(score), error);
    return *cell != NULL;
}

const ColumnRole EMBED_ROLES[] = {
    {"text", "text", "text", TYPE_TEXT, true, "text_column_name", .names = TEXT_COLUMN_NAMES,
     .read = read_text},
    {"text_pair", "text_pair", "second text", TYPE_SECOND_TEXT, false, "text_pair_column_name",
     .read = read_text},
    {"negatives", "negatives", "negatives", TYPE_TEXT, false, "negative_column_names",
     "negative_column_names", .read = read_negatives},
    {"score", "score", "scores", TYPE_NUMBER, false, "label_column_name", .read = read_score},
    {0}};

void embed_name_columns(const ColumnQuestion *question, json_t *named) {
    const char *list = question->task->setup.options->negative_column_names;
    if (list) {
        json_object_set_new(named, EMBED_ROLES[EMBED_NEGATIVES].key, options_split(list));
    }
}

static const char *name_of(const ColumnSearch *search, size_t role) {
    return columns_name(search->found, search->roles[role].key, 0);
}

static bool is_free(const ColumnSearch *search, const Column *column) {
    return !search_has_taken(search, column) && column->filled > 0 && column->objects == 0 &&
           !search_is_id(search, column);
}

/* Members of nested objects and lists are used only by their names. */
static bool is_plain(const ColumnSearch *search, const Column *column) {
    return is_free(search, column) && 2 * column->lists <= column->filled &&
           !strchr(column->name, '.');
}

/* A new array with the names of the plain columns that have such a wording, in the file's order. */
static json_t *free_columns(const ColumnSearch *search, Wording least, Wording most) {
    json_t *names = json_array();
    for (size_t i = 0; i < survey_count(search->question.survey); i++) {
        const Column *column = survey_at(search->question.survey, i);
        Wording wording = column_wording(column);
        if (is_plain(search, column) && wording >= least && wording <= most) {
            json_array_append_new(names, json_string(column->name));
        }
    }
    return names;
}

static void take_listed(ColumnSearch *search, size_t role, const json_t *names, size_t index) {
    search_take(search, role, survey_find(search->question.survey, json_string_at(names, index)),
                FROM_CONTENT);
}

static void take_named(ColumnSearch *search, size_t role, const char *names) {
    const Column *column = search->origins[role] ? NULL : search_find_text(search, names);
    if (column) {
        search_take(search, role, column, FROM_NAME);
    }
}

static const Column *column_of(const ColumnSearch *search, size_t role) {
    return survey_find(search->question.survey, name_of(search, role));
}

/* The origin does not tell, as an earlier file's columns also count as the user's. */
static bool has_flag(const ColumnSearch *search, size_t role) {
    const Options *options = search->question.task->setup.options;
    return options_text(options, search->roles[role].flag) ||
           (role == EMBED_TEXT && options->text_template);
}

static void take_negatives(ColumnSearch *search) {
    bool is_open = !search->origins[EMBED_NEGATIVES] || !has_flag(search, EMBED_NEGATIVES);
    for (size_t i = 0; is_open && i < survey_count(search->question.survey); i++) {
        const Column *column = survey_at(search->question.survey, i);
        if (is_free(search, column) && column->texts > 0 &&
            column_name_is_numbered(NEGATIVE_NAMES, column->name)) {
            search_take(search, EMBED_NEGATIVES, column, FROM_NAME);
        }
    }
}

static bool has_header(const ColumnSearch *search) {
    return !survey_find(search->question.survey, "column_2");
}

/* Without a header, an earlier file's columns say nothing about a file of another kind. */
static void release_misfits(ColumnSearch *search) {
    if (has_header(search) || json_object_get(search->found, COLUMNS_TEMPLATE)) {
        return;
    }
    bool fits = true;
    for (size_t role = EMBED_TEXT; role <= EMBED_SCORE; role++) {
        const Column *column = column_of(search, role);
        fits &= !column || (column_wording(column) == WORDING_NONE) == (role == EMBED_SCORE);
    }
    for (size_t role = EMBED_TEXT; !fits && role <= EMBED_SCORE; role++) {
        if (!has_flag(search, role)) {
            search_release(search, role);
        }
    }
}

/* Phrases, if there are enough of them for the roles that are open, and else single words too. */
static void take_in_order(ColumnSearch *search) {
    size_t open = (size_t)!search->origins[EMBED_TEXT] + !search->origins[EMBED_PAIR];
    json_t *names = free_columns(search, WORDING_PHRASE, WORDING_RUNNING);
    if (json_array_size(names) < open) {
        json_decref(names);
        names = free_columns(search, WORDING_WORD, WORDING_RUNNING);
    }
    bool takes_all = !has_header(search) && !has_flag(search, EMBED_TEXT) &&
                     !has_flag(search, EMBED_PAIR) && !has_flag(search, EMBED_NEGATIVES);
    for (size_t i = 0; i < json_array_size(names) && (i < open || takes_all); i++) {
        size_t role = !search->origins[EMBED_TEXT]   ? EMBED_TEXT
                      : !search->origins[EMBED_PAIR] ? EMBED_PAIR
                                                     : EMBED_NEGATIVES;
        take_listed(search, role, names, i);
    }
    json_decref(names);
}

/* Without a header, numbers that stand before the texts and do not repeat could be ids. */
static void take_score(ColumnSearch *search) {
    const Column *best = NULL;
    for (size_t i = 0; i < survey_count(search->question.survey); i++) {
        const Column *column = survey_at(search->question.survey, i);
        if (!search_has_taken(search, column) &&
            column_name_rank(SCORE_NAMES, column->name) >
                (best ? column_name_rank(SCORE_NAMES, best->name) : 0)) {
            best = column;
        }
    }
    json_t *numbers = free_columns(search, WORDING_NONE, WORDING_NONE);
    const Column *only = json_array_size(numbers) == 1
                             ? survey_find(search->question.survey, json_string_at(numbers, 0))
                             : NULL;
    if (best) {
        search_take(search, EMBED_SCORE, best, FROM_NAME);
    } else if (only && !has_header(search) &&
               (only > column_of(search, EMBED_PAIR) || column_repeats(only))) {
        search_take(search, EMBED_SCORE, only, FROM_CONTENT);
    }
    json_decref(numbers);
}

static void append_pair_flags(const ColumnSearch *search, Bytes *readings) {
    for (size_t role = EMBED_TEXT; role <= EMBED_PAIR; role++) {
        if (search->origins[role] != FROM_USER) {
            columns_append_flag(readings, search->roles[role].flag, name_of(search, role));
        }
    }
}

/* Sentence-transformers would take each further text for a negative, even a title or a category. */
static bool check_other_texts(const ColumnSearch *search, Error *error) {
    bool is_by_order =
        search->origins[EMBED_TEXT] == FROM_CONTENT || search->origins[EMBED_PAIR] == FROM_CONTENT;
    bool is_named =
        search->origins[EMBED_TEXT] < FROM_NAME && search->origins[EMBED_PAIR] < FROM_NAME;
    json_t *others =
        free_columns(search, is_by_order ? WORDING_PHRASE : WORDING_RUNNING, WORDING_RUNNING);
    bool ok = is_named || json_array_size(others) == 0;
    if (!ok) {
        Bytes list = {0};
        Bytes doubt = {0};
        Bytes readings = {0};
        for (size_t i = 0; i < json_array_size(others); i++) {
            bytes_printf(&list, "%s%s", i ? "," : "", json_string_at(others, i));
        }
        bytes_printf(
            &doubt,
            "more than two columns hold text, and their names do not tell what each is for");
        bytes_printf(&readings, "add");
        append_pair_flags(search, &readings);
        bytes_printf(&readings, " for these two alone, and");
        columns_append_flag(&readings, search->roles[EMBED_NEGATIVES].flag, bytes_text(&list));
        bytes_printf(&readings,
                     " if the rest do not belong with the first; or name other columns so");
        bytes_free(&list);
        columns_fail_readings(search, &doubt, &readings, error);
    }
    json_decref(others);
    return ok;
}

/* Beside a positive or an answer, most other columns are only notes on it. */
static bool could_be_scores(const ColumnSearch *search, const Column *column) {
    if (column_name_rank(ANSWER_NAMES, name_of(search, EMBED_PAIR))) {
        return column->distinct > 1 &&
               (column->flags == column->filled || column_name_rank(SCORE_NAMES, column->name));
    }
    return column_wording(column) == WORDING_NONE ||
           (column->distinct > 1 && column->distinct <= MOST_VERDICTS && column_repeats(column));
}

/* Without its scores, a pair of unrelated texts would be learnt as one that belongs together. */
static bool check_other_scores(const ColumnSearch *search, Error *error) {
    const char *name = NULL;
    for (size_t i = 0; !name && i < survey_count(search->question.survey); i++) {
        const Column *column = survey_at(search->question.survey, i);
        name = is_plain(search, column) && column_wording(column) <= WORDING_WORD &&
                       could_be_scores(search, column)
                   ? column->name
                   : NULL;
    }
    bool ok = !name || search->question.split == SPLIT_PREDICT ||
              string_equal(search->question.task->setup.options->loss, "in_batch");
    if (!ok) {
        Bytes doubt = {0};
        Bytes readings = {0};
        bytes_printf(&doubt, "\"%.100s\" could hold the pairs' scores", name);
        bytes_printf(&readings, "add");
        columns_append_flag(&readings, search->roles[EMBED_SCORE].flag, name);
        bytes_printf(&readings, " if it does, or --loss in_batch if all pairs belong together");
        columns_fail_readings(search, &doubt, &readings, error);
    }
    return ok;
}

/* These names leave no doubt, even if a column holds only numbers or codes. */
static void take_sentences(ColumnSearch *search) {
    const Column *first = survey_find(search->question.survey, "sentence1");
    const Column *second = survey_find(search->question.survey, "sentence2");
    if (!search->origins[EMBED_TEXT] && !search->origins[EMBED_PAIR] && first && second &&
        !search_has_taken(search, first) && !search_has_taken(search, second)) {
        search_take(search, EMBED_TEXT, first, FROM_NAME);
        search_take(search, EMBED_PAIR, second, FROM_NAME);
    }
}

static void take_pair(ColumnSearch *search) {
    bool is_test = search->question.split == SPLIT_PREDICT;
    if (is_test && search->origins[EMBED_TEXT]) {
        if (!has_flag(search, EMBED_TEXT) &&
            column_name_rank(QUERY_NAMES, name_of(search, EMBED_TEXT))) {
            take_named(search, EMBED_PAIR, ANSWER_NAMES);
        }
        return;
    }
    if (!is_test || search_find_text(search, QUERY_NAMES)) {
        take_named(search, EMBED_PAIR, POSITIVE_NAMES);
    }
    if (!search->origins[EMBED_PAIR]) {
        search_take_pair(search);
    }
    take_sentences(search);
    if (!is_test || search->origins[EMBED_PAIR]) {
        take_named(search, EMBED_TEXT, QUERY_NAMES);
        take_named(search, EMBED_PAIR, ANSWER_NAMES);
        take_negatives(search);
    }
    if (!is_test || !has_header(search)) {
        take_in_order(search);
    }
}

/* A test file may have one text a row, which is found as in other tasks. */
bool embed_choose_columns(ColumnSearch *search, Error *error) {
    release_misfits(search);
    take_pair(search);
    if (!search->origins[EMBED_TEXT] || !search->origins[EMBED_PAIR]) {
        search_release(search, EMBED_NEGATIVES);
        search_release(search, EMBED_SCORE);
        return search->question.split == SPLIT_PREDICT ||
               columns_fail_missing(search, "second text", NULL, search->roles[EMBED_PAIR].flag,
                                    error);
    }
    search->is_settled = true;
    take_negatives(search);
    bool are_positives = search->origins[EMBED_NEGATIVES] ||
                         column_name_rank(POSITIVE_NAMES, name_of(search, EMBED_PAIR));
    if (!search->origins[EMBED_SCORE] && !are_positives) {
        take_score(search);
    }
    if (search->question.split == SPLIT_PREDICT && search->origins[EMBED_SCORE] &&
        !has_flag(search, EMBED_SCORE) &&
        column_wording(column_of(search, EMBED_SCORE)) != WORDING_NONE) {
        search_release(search, EMBED_SCORE); /* names of classes need not stop a prediction */
    }
    if (search->origins[EMBED_SCORE] && search->origins[EMBED_NEGATIVES]) {
        return FAIL_INPUT(
            error,
            "%s:%zu: a row can have a score or negatives, but not both; leave one out "
            "with --remove_columns",
            search->question.first->path, search->question.first->line);
    }
    return check_other_texts(search, error) &&
           (search->origins[EMBED_SCORE] || search->origins[EMBED_NEGATIVES] ||
            check_other_scores(search, error));
}
