/* The roles that nobody has named a column for. */
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "task/column_search.h"

static const char *const PAIRS[][2] = {
    {"sentence1", "sentence2"},
    {"premise", "hypothesis"},
    {"question1", "question2"},
    {"question", "sentence"},
    {"text", "textpair"},
    {"text1", "text2"},
    {"texta", "textb"},
    {"1string", "2string"},
    {"sentencea", "sentenceb"},
    {"sent1", "sent2"},
    {"claim", "evidence"},
    {"prompt", "response completion"},
    {"question query", "passage context document doc paragraph text answer response"}};

bool search_has_taken(const ColumnSearch *search, const Column *column) {
    return search->is_taken[column - survey_at(search->question.survey, 0)];
}

void search_take(ColumnSearch *search, size_t role, const Column *column, ColumnOrigin origin) {
    search->is_taken[column - survey_at(search->question.survey, 0)] = true;
    if (role == MOST_ROLES) {
        return;
    }
    const char *key = search->roles[role].key;
    if (!search->origins[role]) {
        json_object_set_new(search->found, key, json_array());
    }
    json_array_append_new(json_object_get(search->found, key), json_string(column->name));
    search->origins[role] = origin;
}

void search_release(ColumnSearch *search, size_t role) {
    const Survey *survey = search->question.survey;
    const char *key = search->roles[role].key;
    for (size_t i = 0; i < columns_count(search->found, key); i++) {
        search->is_taken[survey_find(survey, columns_name(search->found, key, i)) -
                         survey_at(survey, 0)] = false;
    }
    json_object_del(search->found, key);
    search->origins[role] = FROM_NOWHERE;
}

/* A first column without a name is a data frame's index, unless no column has a name. */
bool search_is_id(const ColumnSearch *search, const Column *column) {
    return column_name_kind((Cell){column->name, strlen(column->name)}) == NAME_ID ||
           (string_equal(column->name, "column_1") && column_wording(column) == WORDING_NONE &&
            !survey_find(search->question.survey, "column_2"));
}

/* How well a column suits a role; 0 if not at all. */
typedef size_t Merit(const ColumnSearch *search, size_t role, const Column *column);

static bool can_hold(const ColumnSearch *search, size_t role, const Column *column) {
    ColumnType type = search->roles[role].type;
    bool may_be_raw = type == TYPE_WORDS && search->question.split == SPLIT_PREDICT;
    if (search->are_tokens && type < TYPE_TAGS) {
        return false;
    }
    return type == TYPE_LABEL || type == TYPE_ANSWERS ||
           ((type == TYPE_WORDS || type == TYPE_TAGS) && !may_be_raw
                ? 2 * column->lists >= column->filled
                : 2 * column->objects <= column->filled);
}

static size_t by_known_name(const ColumnSearch *search, size_t role, const Column *column) {
    size_t rank = column_name_rank(search->roles[role].names, column->name);
    bool is_list = search->roles[role].type == TYPE_WORDS && column->lists > 0;
    return rank && is_list ? rank + 1000 : rank;
}

/* A test file's other columns are seldom its answers, so these two leave those alone. */
static bool may_guess(const ColumnSearch *search, size_t role) {
    return role == ROLE_INPUT ||
           (search->roles[role].is_required && search->question.split != SPLIT_PREDICT);
}

static size_t by_likely_name(const ColumnSearch *search, size_t role, const Column *column) {
    return may_guess(search, role)
               ? column_name_rank(search->roles[role].likely_names, column->name)
               : 0;
}

static size_t by_content(const ColumnSearch *search, size_t role, const Column *column) {
    if (!may_guess(search, role) || column->filled == 0 || search_is_id(search, column) ||
        pretokenized_has_column(column->name)) {
        return 0;
    }
    Wording wording = column_wording(column);
    bool is_list = 2 * column->lists > column->filled;
    size_t as_text = 2 * (size_t)wording + !column_repeats(column) + 1;
    /* Beside token ids, a column of single words is likelier a leftover than their text. */
    Wording least = role != ROLE_INPUT                                            ? WORDING_NONE
                    : !is_list && survey_find(search->question.survey, INPUT_IDS) ? WORDING_PHRASE
                                                                                  : WORDING_WORD;
    switch (search->roles[role].type) {
    case TYPE_WORDS:
        return is_list ? (column->tag_lists < column->lists ? 100 : 0)
                       : (wording >= WORDING_PHRASE ? as_text : 0);
    case TYPE_TAGS:
        return 1 + (column->tag_lists == column->lists);
    case TYPE_ANSWERS:
        return 0;
    case TYPE_LABEL:
        return (wording == WORDING_RUNNING && !column_repeats(column)) || strchr(column->name, '.')
                   ? 0
                   : 1 + 4 * (size_t)(column->distinct > 1) +
                         2 * (size_t)(column->filled == search->question.survey->rows) +
                         column_repeats(column);
    default:
        return wording >= least ? as_text : 0;
    }
}

/* Columns that do equally well go by their names, so that their order in the file cannot matter. */
static const Column *best_free(const ColumnSearch *search, size_t role, Merit *merit) {
    const Column *best = NULL;
    size_t most = 0;
    for (size_t i = 0; i < survey_count(search->question.survey); i++) {
        const Column *column = survey_at(search->question.survey, i);
        size_t own = search->is_taken[i] || !can_hold(search, role, column)
                         ? 0
                         : merit(search, role, column);
        if (own > most || (best && own == most && strcmp(column->name, best->name) < 0)) {
            best = column;
            most = own;
        }
    }
    return best;
}

static void take_best(ColumnSearch *search, Merit *merit, ColumnOrigin origin) {
    for (size_t role = 0; role < search->role_count; role++) {
        const Column *best = search->origins[role] ? NULL : best_free(search, role, merit);
        if (best) {
            search_take(search, role, best, origin);
        }
    }
}

const Column *search_find_text(const ColumnSearch *search, const char *names) {
    const Column *best = NULL;
    size_t most = 0;
    for (size_t i = 0; i < survey_count(search->question.survey); i++) {
        const Column *column = survey_at(search->question.survey, i);
        size_t rank = column_name_rank(names, column->name);
        if (rank > most && !search->is_taken[i] && column_wording(column) > WORDING_NONE) {
            best = column;
            most = rank;
        }
    }
    return best;
}

void search_take_pair(ColumnSearch *search) {
    for (size_t i = 0; i < COUNT_OF(PAIRS) && !search->origins[ROLE_INPUT]; i++) {
        const Column *first = search_find_text(search, PAIRS[i][0]);
        const Column *second = search_find_text(search, PAIRS[i][1]);
        bool may_be_class = second && column_wording(second) == WORDING_WORD &&
                            column_name_rank("answer response completion", second->name);
        if (first && second && !may_be_class) {
            search_take(search, ROLE_INPUT, first, FROM_NAME);
            search_take(search, 1, second, FROM_NAME);
        }
    }
}

/* The columns that a sample submission or the model's classes name, if the file has them all. */
static void take_hinted_labels(ColumnSearch *search, size_t role) {
    const json_t *hint = search->question.task->label_hint;
    bool has_all = true;
    for (size_t i = 0; i < 2 * json_array_size(hint) && has_all; i++) {
        const char *name = json_string_at(hint, i % json_array_size(hint));
        const Column *column = survey_find(search->question.survey, name);
        has_all = column && !search_has_taken(search, column);
        if (has_all && i >= json_array_size(hint)) {
            search_take(search, role, column, FROM_MODEL);
        }
    }
}

static bool is_flag_column(const ColumnSearch *search, size_t role, const Column *column) {
    return !search_has_taken(search, column) && by_content(search, role, column) &&
           column->flags == search->question.survey->rows;
}

static int by_name(const void *left, const void *right) {
    return strcmp((*(const Column *const *)left)->name, (*(const Column *const *)right)->name);
}

/* Three or more columns of 0 and 1, with just one 1 in each row, can only be classes. */
static void take_one_hot(ColumnSearch *search, size_t role) {
    const Survey *survey = search->question.survey;
    Bytes list = {0};
    uint64_t sum = 0;
    for (size_t i = 0; i < survey_count(survey); i++) {
        if (is_flag_column(search, role, survey_at(survey, i))) {
            BYTES_PUSH(&list, const Column *, survey_at(survey, i));
            sum += survey_at(survey, i)->one_sum;
        }
    }
    const Column **columns = BYTES_ITEMS(&list, const Column *);
    size_t count = BYTES_COUNT(&list, const Column *);
    if (count > 2 && sum == survey->row_sum && !list.failed) {
        qsort(columns, count, sizeof *columns, by_name);
        for (size_t i = 0; i < count; i++) {
            search_take(search, role, columns[i], FROM_MODEL);
        }
    }
    bytes_free(&list);
}

void columns_guess(ColumnSearch *search) {
    size_t last = search->role_count - 1;
    bool has_labels = search->roles[last].type == TYPE_LABEL;
    if (last > 0 && search->roles[1].type == TYPE_SECOND_TEXT && !search->origins[1]) {
        search_take_pair(search);
    }
    take_best(search, by_known_name, FROM_NAME);
    if (has_labels && !search->origins[last]) {
        take_hinted_labels(search, last);
    }
    take_best(search, by_likely_name, FROM_NAME);
    if (has_labels && !search->origins[last]) {
        take_one_hot(search, last);
    }
    take_best(search, by_content, FROM_CONTENT);
    if (has_labels && columns_count(search->found, search->roles[last].key) > 1) {
        json_object_set_new(search->found, COLUMNS_BY_CLASS, json_true());
    }
}

/* Text that the model would never see. A column with a name for the answers is no input. */
static size_t as_more_input(const ColumnSearch *search, size_t role, const Column *column) {
    const ColumnRole *answer = &search->roles[search->role_count - 1];
    const Column *chosen = survey_find(search->question.survey,
                                       columns_name(search->found, search->roles[role].key, 0));
    bool is_by_content = search->origins[role] == FROM_CONTENT;
    Wording least = is_by_content && column_wording(chosen) == WORDING_WORD ? WORDING_WORD
                    : is_by_content || search->question.task->expects_pairs ? WORDING_PHRASE
                                                                            : WORDING_RUNNING;
    bool is_weaker = least == WORDING_WORD && column_repeats(column) && !column_repeats(chosen);
    if (column_name_rank(search->roles[role].parts, column->name) &&
        column_wording(column) > WORDING_NONE) {
        return SIZE_MAX;
    }
    return column_wording(column) >= least && !is_weaker && !search_is_id(search, column) &&
                   !column_name_rank(answer->likely_names, column->name) &&
                   !column_name_rank(answer->names, column->name)
               ? SIZE_MAX - 1 - column->words / column->filled
               : 0;
}

/* NULL if the role's column is beyond doubt. */
static Merit *rivalry(const ColumnSearch *search, size_t role) {
    const ColumnRole *own = &search->roles[role];
    const char *name = columns_name(search->found, own->key, 0);
    if (search->origins[role] < FROM_NAME || own->type == TYPE_SECOND_TEXT) {
        return NULL;
    }
    if (role == ROLE_INPUT &&
        (own->type == TYPE_TEXT || survey_find(search->question.survey, name)->lists == 0)) {
        return as_more_input;
    }
    return search->origins[role] == FROM_CONTENT ? by_content
           : column_name_rank(own->names, name)  ? NULL
                                                 : by_likely_name;
}

bool columns_check_guesses(const ColumnSearch *search, Error *error) {
    size_t last = search->role_count - 1;
    if (last > 0 && search->roles[last].type == TYPE_TEXT &&
        search->origins[ROLE_INPUT] == FROM_CONTENT && search->origins[last] == FROM_CONTENT) {
        return columns_fail_direction(search, last, error);
    }
    bool ok = true;
    for (size_t role = 0; ok && role < search->role_count; role++) {
        Merit *merit = rivalry(search, role);
        json_t *rivals = json_array();
        for (const Column *rival; merit && (rival = best_free(search, role, merit));) {
            search->is_taken[rival - survey_at(search->question.survey, 0)] = true;
            json_array_append_new(rivals, json_string(rival->name));
        }
        ok = json_array_size(rivals) == 0 || columns_fail_rivals(search, role, rivals, error);
        json_decref(rivals);
    }
    return ok;
}
