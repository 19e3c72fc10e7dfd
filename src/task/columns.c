#include "task/columns.h"

#include <stdlib.h>
#include <string.h>

#include "task/cells.h"
#include "task/column_search.h"

static const Options *options_of(const ColumnSearch *search) {
    return search->question.task->setup.options;
}

static bool is_needed(const ColumnSearch *search, size_t role) {
    return role == ROLE_INPUT ||
           (search->roles[role].is_required && search->roles[role].type == TYPE_SECOND_TEXT) ||
           (search->roles[role].is_required && search->question.split != SPLIT_PREDICT &&
            (!search->question.task->is_inspected || search->roles[role].type == TYPE_TEXT));
}

/* The first of a role's columns that the file lacks, or NULL. */
static const char *first_missing(const ColumnSearch *search, const json_t *columns, size_t role) {
    const char *key = search->roles[role].key;
    for (size_t i = 0; i < columns_count(columns, key); i++) {
        const char *name = columns_name(columns, key, i);
        if (!survey_find(search->question.survey, name)) {
            return name ? name : "";
        }
    }
    return NULL;
}

static void copy_key(ColumnSearch *search, const json_t *columns, const char *key) {
    json_t *value = json_object_get(columns, key);
    if (value) {
        json_object_set(search->found, key, value);
    }
}

/* Gives an open role the columns that it has in `columns`, if the file has them all. */
static bool adopt(ColumnSearch *search, size_t role, const json_t *columns, ColumnOrigin origin) {
    const char *key = search->roles[role].key;
    size_t count = columns_count(columns, key);
    if (search->origins[role] || count == 0 || first_missing(search, columns, role)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        search_take(search, role,
                    survey_find(search->question.survey, columns_name(columns, key, i)), origin);
    }
    if (role == ROLE_INPUT) {
        copy_key(search, columns, COLUMNS_TEMPLATE);
        copy_key(search, columns, COLUMNS_DELIMITER);
    } else if (search->roles[role].type == TYPE_LABEL) {
        copy_key(search, columns, COLUMNS_BY_CLASS);
    }
    return true;
}

/* A new object with the columns that the flags name. */
static json_t *named_by_flags(const ColumnSearch *search, Error *error) {
    const Options *options = options_of(search);
    const TaskKind *kind = search->question.task->kind;
    json_t *named = json_object();
    for (size_t i = 0; i < search->role_count; i++) {
        const char *name =
            search->roles[i].flag ? options_text(options, search->roles[i].flag) : NULL;
        if (name) {
            json_object_set_new(named, search->roles[i].key, json_string_nocheck(name));
        }
    }
    if (options->text_template) {
        json_t *names = template_columns(options->text_template, error);
        if (!names) {
            json_decref(named);
            return NULL;
        }
        json_object_set_new(named, search->roles[ROLE_INPUT].key, names);
        json_object_set_new(named, COLUMNS_TEMPLATE, json_string(options->text_template));
    }
    if (kind->name_columns) {
        kind->name_columns(&search->question, named);
    }
    return json_checked(named, error);
}

/* Flags may be meant for the other files: a test file can lack the answers, be plain lines, or
 * name its text otherwise. But no guess can replace several columns. */
static bool take_named(ColumnSearch *search, const json_t *named, Error *error) {
    bool is_test = search->question.split == SPLIT_PREDICT;
    for (size_t i = 0; i < search->role_count; i++) {
        const ColumnRole *role = &search->roles[i];
        const char *missing = first_missing(search, named, i);
        bool is_input = i == ROLE_INPUT || role->type == TYPE_SECOND_TEXT;
        bool is_template = i == ROLE_INPUT && json_object_get(named, COLUMNS_TEMPLATE);
        bool has_own_flag =
            is_test && role->test_flag && options_text(options_of(search), role->test_flag);
        bool may_differ = search->question.before && !has_own_flag && !is_template &&
                          columns_count(named, role->key) == 1;
        if (missing && !(is_test && (!is_input || may_differ || search->question.first->is_line))) {
            bool are_several = columns_count(named, role->key) > 1;
            return columns_fail_missing(search, role->noun, missing,
                                        has_own_flag  ? role->test_flag
                                        : is_template ? COLUMNS_TEMPLATE
                                        : are_several ? role->several_flag
                                                      : role->flag,
                                        error);
        }
        for (size_t other = 0; other < i; other++) {
            const char *own = columns_name(named, role->key, 0);
            if (own && !missing &&
                survey_find(search->question.survey, own) ==
                    survey_find(search->question.survey,
                                columns_name(search->found, search->roles[other].key, 0))) {
                return FAIL_INPUT(error,
                                  "%s:%zu: the column \"%.200s\" cannot be both the %s and the %s; "
                                  "check --%s and --%s",
                                  search->question.first->path, search->question.first->line, own,
                                  search->roles[other].noun, role->noun, search->roles[other].flag,
                                  role->flag);
            }
        }
        adopt(search, i, named, FROM_USER);
        if (json_is_null(json_object_get(named, role->key))) {
            search->origins[i] = FROM_USER;
        }
    }
    copy_key(search, named, COLUMNS_SPANS);
    return true;
}

static bool is_free(const ColumnSearch *search, const json_t *columns, size_t role) {
    const Column *column =
        survey_find(search->question.survey, columns_name(columns, search->roles[role].key, 0));
    return !column || !search_has_taken(search, column);
}

/* An input of several columns must be there whole, unless the file has but the finished text. */
static bool take_earlier(ColumnSearch *search, const json_t *earlier, ColumnOrigin origin,
                         Error *error) {
    bool is_open = !search->origins[ROLE_INPUT];
    for (size_t i = 0; i < search->role_count; i++) {
        const ColumnRole *role = &search->roles[i];
        const char *missing = search->origins[i] ? NULL : first_missing(search, earlier, i);
        size_t count = columns_count(earlier, role->key);
        size_t present = 0;
        for (size_t j = 0; missing && j < count; j++) {
            present += !!survey_find(search->question.survey, columns_name(earlier, role->key, j));
        }
        if (present > 0 && (i == ROLE_INPUT ? survey_count(search->question.survey) > 1
                                            : is_needed(search, i) && origin == FROM_USER)) {
            return columns_fail_missing(search, role->noun, missing,
                                        i == ROLE_INPUT ? COLUMNS_TEMPLATE : role->several_flag,
                                        error);
        }
        bool follows_input =
            role->type != TYPE_SECOND_TEXT || (is_open && search->origins[ROLE_INPUT]);
        if (follows_input && is_free(search, earlier, i) &&
            (!search->are_tokens || role->type >= TYPE_TAGS)) {
            adopt(search, i, earlier, origin);
        }
    }
    return true;
}

static void take_by_name(ColumnSearch *search, size_t role, const char *name) {
    const Column *column = survey_find(search->question.survey, name);
    if (column && !search->origins[role] && !search_has_taken(search, column)) {
        search_take(search, role, column, FROM_USER);
    }
}

/* Marks columns that have no role, yet are not reported as unused. Returns an absent one. */
static const char *set_aside(ColumnSearch *search, const json_t *names) {
    const char *absent = NULL;
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_at(names, i);
        const Column *column = survey_find(search->question.survey, name);
        absent = column ? absent : name;
        if (column) {
            search_take(search, MOST_ROLES, column, FROM_USER);
        }
    }
    return absent;
}

/* Later files, such as the test file, may well lack a column. */
static bool remove_unwanted(ColumnSearch *search, Error *error) {
    json_t *names = options_split(options_of(search)->remove_columns);
    const char *absent = set_aside(search, names);
    bool ok = !absent || search->question.before || search->question.split != SPLIT_TRAIN ||
              columns_fail_missing(search, "data to ignore", absent, "remove_columns", error);
    json_decref(names);
    return ok;
}

/* Columns that tell how to train on a row. Only the training file must have them. */
static const struct {
    const char *flag, *noun;
    bool splits; /* the rows into folds */
} EXTRAS[] = {{"weight_column", "weights", false},
              {"fold_column", "folds", true},
              {"group_column", "groups", true}};

static const Column *extra_column(const ColumnSearch *search, size_t extra) {
    return survey_find(search->question.survey,
                       options_text(options_of(search), EXTRAS[extra].flag));
}

/* Rows are often grouped by one of their texts, which the model must still read. And no other
 * column is to be guessed in place of one that is named as labels are. */
static bool may_have_role(const ColumnSearch *search, const Column *column) {
    const ColumnRole *input = &search->roles[ROLE_INPUT];
    Wording wording = column_wording(column);
    return wording >= WORDING_PHRASE ||
           (wording == WORDING_WORD && (column_name_rank(input->names, column->name) ||
                                        column_name_rank(input->parts, column->name))) ||
           column_name_rank(search->roles[search->role_count - 1].names, column->name);
}

static bool set_extras_aside(ColumnSearch *search, Error *error) {
    for (size_t i = 0; i < COUNT_OF(EXTRAS); i++) {
        const char *name = options_text(options_of(search), EXTRAS[i].flag);
        const Column *column = extra_column(search, i);
        if (name && !column && search->question.split == SPLIT_TRAIN) {
            return columns_fail_missing(search, EXTRAS[i].noun, name, EXTRAS[i].flag, error);
        }
        if (column && !may_have_role(search, column)) {
            search_take(search, MOST_ROLES, column, FROM_USER);
        }
    }
    return true;
}

/* Once the roles are given. Folds by label would each lack the classes that they are scored on. */
static bool settle_extras(ColumnSearch *search, Error *error) {
    const ColumnRole *answer = &search->roles[search->role_count - 1];
    const Column *answers =
        survey_find(search->question.survey, columns_name(search->found, answer->key, 0));
    for (size_t i = 0; i < COUNT_OF(EXTRAS); i++) {
        const Column *column = extra_column(search, i);
        if (column && column == answers && EXTRAS[i].splits) {
            return FAIL_INPUT(error,
                              "%s:%zu: the column \"%.200s\" cannot be both the %s and the %s; "
                              "--num_folds alone gives each fold an equal share of each label",
                              search->question.first->path, search->question.first->line,
                              column->name, answer->noun, EXTRAS[i].noun);
        }
        if (column) {
            search_take(search, MOST_ROLES, column, FROM_USER);
        }
    }
    return true;
}

static void take_tokens(ColumnSearch *search) {
    for (size_t i = 0; i < search->role_count; i++) {
        take_by_name(search, i, i == ROLE_INPUT ? INPUT_IDS : search->roles[i].token_name);
    }
    json_t *companions = json_pack("[s, s, s]", ATTENTION_MASK, TOKEN_TYPES, SPECIAL_TOKENS_MASK);
    set_aside(search, companions);
    json_decref(companions);
}

static bool find_id(ColumnSearch *search, const char **id, Error *error) {
    const char *named = options_of(search)->id_column;
    const char *const usual[] = {named ? named : search->question.task->id_hint, "id", "idx",
                                 "index"};
    const Column *column = NULL;
    for (size_t i = 0; !column && i < (named ? 1 : COUNT_OF(usual)); i++) {
        column = survey_find(search->question.survey, usual[i]);
        column = column && (named || column->lists == 0) ? column : NULL;
    }
    bool is_test = search->question.split == SPLIT_PREDICT;
    const Task *task = search->question.task;
    if (column && (named || is_test || task->kind->write_split_files)) {
        search_take(search, MOST_ROLES, column, FROM_USER);
    }
    bool is_written = is_test || task->setup.has_folds || task->kind->write_split_files;
    *id = column && is_written ? column->name : NULL;
    return column || !named || !is_test ||
           columns_fail_missing(search, "ids", named, "id_column", error);
}

static bool assign(ColumnSearch *search, const json_t *named, const char **id, Error *error) {
    const json_t *before = search->question.before;
    json_object_clear(search->found);
    memset(search->origins, 0, sizeof search->origins);
    memset(search->is_taken, 0, survey_count(search->question.survey));
    if (!remove_unwanted(search, error) || !set_extras_aside(search, error) ||
        !take_named(search, named, error)) {
        return false;
    }
    set_aside(search, json_object_get(named, COLUMNS_ALSO_READ));
    if (search->are_tokens) {
        take_tokens(search);
    }
    if (!take_earlier(search, before ? before : task_saved_settings(search->question.task),
                      before ? FROM_USER : FROM_MODEL, error)) {
        return false;
    }
    for (size_t i = 0; i < search->role_count; i++) {
        take_by_name(search, i, search->roles[i].usual);
    }
    const TaskKind *kind = search->question.task->kind;
    if (!find_id(search, id, error) ||
        (kind->choose_columns && !kind->choose_columns(search, error))) {
        return false;
    }
    if (!search->is_settled) {
        columns_guess(search);
    }
    return true;
}

/* The first role that the file needs and has no column for, or MOST_ROLES. */
static size_t first_open(const ColumnSearch *search) {
    for (size_t i = 0; i < search->role_count; i++) {
        if (!search->origins[i] && is_needed(search, i)) {
            return i;
        }
    }
    return MOST_ROLES;
}

/* A model that learnt from pairs is of no use on one text, unless it embeds each on its own, and
 * two files must agree. */
static bool check_pair(const ColumnSearch *search, Error *error) {
    ColumnQuestion question = search->question;
    const json_t *earlier = question.before ? question.before : task_saved_settings(question.task);
    const char *input = columns_name(earlier, search->roles[ROLE_INPUT].key, 0);
    if (search->role_count < 2 || search->roles[1].type != TYPE_SECOND_TEXT || !input ||
        question.task->kind->head == HEAD_EMBEDDING || search->are_tokens ||
        pretokenized_names_ids(input) ||
        !search->origins[1] == !columns_count(earlier, search->roles[1].key)) {
        return true;
    }
    const char *has = search->origins[1] ? "two texts a row" : "one text a row";
    if (!question.before && (search->origins[1] || search->origins[ROLE_INPUT] == FROM_USER)) {
        event_warning(question.listener, "%s: this file has %s, unlike the model's training file",
                      question.first->path, has);
        return true;
    }
    bool is_apart = question.before && question.split == SPLIT_PREDICT;
    return FAIL_INPUT(error, "%s:%zu: this file has %s, unlike %s; name its columns with --%s",
                      question.first->path, question.first->line, has,
                      question.before ? "the one before" : "the model's training file",
                      is_apart ? search->roles[ROLE_INPUT].test_flag
                               : "text_column_name and --text_pair_column_name");
}

/* Token ids are used if they are asked for, or if the file cannot be read as text. */
static bool find(ColumnSearch *search, const json_t *named, const char **id, Error *error) {
    const char *key = search->roles[ROLE_INPUT].key;
    const char *input = columns_name(named, key, 0);
    bool has_ids = survey_find(search->question.survey, INPUT_IDS) != NULL;
    search->are_tokens =
        has_ids && (input ? pretokenized_names_ids(input) : options_of(search)->prefer_input_ids);
    bool ok = assign(search, named, id, error);
    if (ok && has_ids && !input && !search->are_tokens &&
        (first_open(search) < MOST_ROLES ||
         pretokenized_names_ids(columns_name(search->found, key, 0)))) {
        search->are_tokens = true;
        ok = assign(search, named, id, error);
    }
    size_t open = first_open(search);
    if (ok && open < MOST_ROLES) {
        const ColumnRole *role = &search->roles[open];
        return columns_fail_missing(
            search, role->noun, search->are_tokens ? role->token_name : NULL, role->flag, error);
    }
    return ok && (search->is_settled || columns_check_guesses(search, error)) &&
           settle_extras(search, error) && check_pair(search, error);
}

json_t *columns_expected(const Task *task, Split split) {
    ColumnSearch search = {.question = {.task = task,
                                        .split = split,
                                        .survey = &(Survey){.rows = 0},
                                        .before = task->columns},
                           .roles = task->kind->roles,
                           .role_count = roles_count(task->kind->roles)};
    Error later;
    json_t *named = named_by_flags(&search, &later);
    const json_t *sources[] = {named, task->columns, task_saved_settings(task)};
    json_t *names = json_array();
    for (size_t i = 0; i < COUNT_OF(sources) * search.role_count; i++) {
        const json_t *columns = sources[i / search.role_count];
        const char *key = search.roles[i % search.role_count].key;
        for (size_t j = 0; j < columns_count(columns, key); j++) {
            json_array_append_new(names, json_string(columns_name(columns, key, j)));
        }
    }
    const Options *options = task->setup.options;
    const char *others[] = {options->id_column,    options->weight_column, options->fold_column,
                            options->group_column, task->id_hint,          options->source_lang,
                            options->target_lang};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        json_array_append_new(names, json_string(others[i]));
    }
    json_decref(named);
    return names;
}

json_t *columns_find(ColumnQuestion question, const char **id, Error *error) {
    ColumnSearch search = {.question = question,
                           .roles = question.task->kind->roles,
                           .role_count = roles_count(question.task->kind->roles),
                           .found = json_object(),
                           .is_taken = calloc(survey_count(question.survey) + 1, sizeof(bool))};
    json_t *named = (search.found && search.is_taken) || FAIL_MEMORY(error)
                        ? named_by_flags(&search, error)
                        : NULL;
    if (named && find(&search, named, id, error)) {
        columns_announce(&search);
    } else {
        json_decref(search.found);
        search.found = NULL;
    }
    json_decref(named);
    free(search.is_taken);
    return search.found;
}
