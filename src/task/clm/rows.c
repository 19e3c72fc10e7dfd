/* A split's files as plain text, as prompts with their completions, or as chats. */
#include <math.h>

#include "base/strings.h"
#include "task/cells.h"
#include "task/clm/clm.h"

enum { GROUP_ROWS = 1000 }; /* that run_clm.py joins at a time */

#define HAS_CHATS "has_chats" /* in the saved settings */
#define PROMPT_NAMES "prompt instruction question query problem input inputtext inputs"

static bool has_completions(const json_t *columns) {
    return columns_count(columns, CLM_ROLES[CLM_COMPLETION].key) > 0;
}

static bool read_text_or_chat(const CellSource *source, json_t **cell, Error *error) {
    bool is_template = source->key == CLM_ROLES[CLM_INPUT].key &&
                       json_object_get(source->columns, COLUMNS_TEMPLATE);
    bool may_be_chat = source->name && !is_template && !string_equal(source->name, "text");
    return (!may_be_chat || clm_read_messages(source, cell, error)) &&
           (*cell || columns_read_text(source, cell, error));
}

static bool read_input(const CellSource *source, json_t **cell, Error *error) {
    if (!source->record->has_line_end || source->split == SPLIT_PREDICT ||
        !source->task->setup.options->keep_linebreaks) {
        return read_text_or_chat(source, cell, error);
    }
    const char *line = json_string_value(cell_named(source->record, source->name));
    return (*cell = json_sprintf("%s\n", line)) || FAIL_MEMORY(error);
}

/* As TRL takes them. */
static bool read_arguments(const CellSource *source, json_t **cell, Error *error) {
    if (!json_is_array(source->row->cells[CLM_INPUT])) {
        return true;
    }
    const Record *record = source->record;
    json_t *more = cell_named(record, "chat_template_kwargs");
    json_t *given = cell_named(record, source->name);
    json_t *tools = cell_list(given);
    bool ok = (tools || cell_is_empty(given) ||
               FAIL_INPUT(error, "%s:%zu: \"%.200s\" must be a list in JSON", record->path,
                          record->line, source->name)) &&
              (json_is_object(more) || cell_is_empty(more) ||
               FAIL_INPUT(error, "%s:%zu: \"chat_template_kwargs\" must be a JSON object",
                          record->path, record->line));
    if (ok && (tools || json_is_object(more))) {
        *cell = json_checked(json_pack("{s:O*}", "tools", tools), error);
        json_object_update(*cell, more);
        ok = *cell != NULL;
    }
    json_decref(tools);
    return ok;
}

static bool read_labels(const CellSource *source, json_t **cell, Error *error) {
    const TokenRow *tokens = source->tokens;
    const Model *model = source->task->setup.model;
    json_t *given = NULL;
    bool ok = pretokenized_column(tokens, source->record, source->name, &given, error) &&
              (!given || (*cell = json_array()) || FAIL_MEMORY(error));
    for (size_t i = 0; ok && given && i < framed_example(&tokens->framed).length; i++) {
        const json_t *item = json_array_get(given, tokens->first + i);
        double label = json_number_value(item);
        bool is_id = json_is_number(item) && label == floor(label) && label >= 0 &&
                     label < (model ? (double)model->config.vocabulary : INT32_MAX);
        ok = (is_id || label == IGNORE_INDEX ||
              FAIL_INPUT(error,
                         "%s:%zu: item %zu of \"%.200s\" must be a token of the model, or -100",
                         source->record->path, source->record->line, tokens->first + i + 1,
                         source->name)) &&
             (json_array_append_new(*cell, json_integer((json_int_t)label)) == 0 ||
              FAIL_MEMORY(error));
    }
    return ok;
}

static bool read_completion(const CellSource *source, json_t **cell, Error *error) {
    if (!source->name || source->tokens) {
        return !source->name || read_labels(source, cell, error);
    }
    if (!read_text_or_chat(source, cell, error)) {
        return false;
    }
    if (cell_is_empty(*cell)) { /* it stays, as a row without one is learnt whole */
        json_decref(*cell);
        *cell = json_null();
    }
    return json_is_null(*cell) ||
           json_is_array(*cell) == json_is_array(source->row->cells[CLM_INPUT]) ||
           FAIL_INPUT(error,
                      "%s:%zu: the prompt and the completion must both be texts, or both be lists "
                      "of messages",
                      source->record->path, source->record->line);
}

const ColumnRole CLM_ROLES[] = {
    {"text", "text", "text", TYPE_TEXT, true, "text_column_name",
     .names = "prompt messages conversations conversation " PROMPT_NAMES " " TEXT_COLUMN_NAMES,
     .parts = "instruction prefix prompt context system question input", .read = read_input},
    {"tools", "template_arguments", "tools", TYPE_TEXT, false, .read = read_arguments},
    {"completion", "completion", "completions", TYPE_TEXT, false, "completion_column",
     .names = "completion response output answer target outputtext targettext solution",
     .token_name = "labels", .read = read_completion},
    {0}};

static bool are_equal(const char *name, const char *other) {
    return name && other && string_equal(name, other);
}

/* The input that a file has under the names of run_clm.py and TRL, which are as sure as flags. */
static const char *usual_input(const ColumnQuestion *question) {
    const Survey *survey = question->survey;
    const Options *options = question->task->setup.options;
    bool has_answers = false;
    for (size_t i = 0; i < survey_count(survey); i++) {
        has_answers |=
            column_name_rank(CLM_ROLES[CLM_COMPLETION].names, survey_at(survey, i)->name) > 0;
    }
    if (options->prefer_input_ids && survey_find(survey, INPUT_IDS)) {
        return NULL;
    }
    if (options->completion_column && *options->completion_column) {
        return NULL;
    }
    if (survey_find(survey, "text") && options->script) {
        return "text";
    }
    if (survey_find(survey, "prompt") && survey_find(survey, "completion")) {
        return NULL; /* but any text beside them is a doubt */
    }
    return survey_find(survey, "messages")               ? "messages"
           : survey_find(survey, "text") && !has_answers ? "text"
                                                         : NULL;
}

void clm_name_columns(const ColumnQuestion *question, json_t *named) {
    const char *input_key = CLM_ROLES[CLM_INPUT].key;
    const char *completion_key = CLM_ROLES[CLM_COMPLETION].key;
    const json_t *earlier =
        question->before ? question->before : task_saved_settings(question->task);
    const char *earlier_input = columns_name(earlier, input_key, 0);
    bool follows = survey_find(question->survey, earlier_input) != NULL;
    const char *usual = follows || json_object_get(named, input_key) ? NULL : usual_input(question);
    if (usual) {
        json_object_set_new(named, input_key, json_string(usual));
    }
    const char *input = columns_name(named, input_key, 0);
    const char *completion = columns_name(named, completion_key, 0);
    bool is_whole = follows ? !has_completions(earlier) && !pretokenized_names_ids(earlier_input)
                            : !json_object_get(named, COLUMNS_TEMPLATE) &&
                                  (are_equal(input, "text") || are_equal(input, "messages"));
    if (completion ? !*completion : is_whole) {
        json_object_set_new(named, completion_key, json_null());
    }
    const Column *chats = survey_find(question->survey, input     ? input
                                                        : follows ? earlier_input
                                                                  : "prompt");
    if (chats && chats->lists > 0 && survey_find(question->survey, "tools")) {
        json_object_set_new(named, CLM_ROLES[CLM_ARGUMENTS].key, json_string("tools"));
    }
}

/* Prompts alone are likelier a file whose completions were not found than a text to learn. */
static bool check_plain_text(const Task *task, Split split, const char *input, const Row *first,
                             Error *error) {
    const Options *options = task->setup.options;
    if (!first->file) {
        return true;
    }
    if (column_name_rank(PROMPT_NAMES, input) && !options->text_column_name &&
        !options->text_template && !options->completion_column) {
        return FAIL_INPUT(error,
                          "%s:%zu: found no completions for the prompts in \"%.200s\"; name their "
                          "column with --completion_column, or add --completion_column '' to learn "
                          "the prompts as plain text",
                          first->file->path, first->line, input);
    }
    return split != SPLIT_TRAIN || !options->assistant_only_loss ||
           FAIL_INPUT(error, "%s:%zu: --assistant_only_loss needs chats, but this is plain text",
                      first->file->path, first->line);
}

bool clm_read(Task *task, Split split, size_t limit, Error *error) {
    const Options *options = task->setup.options;
    Row first = {0};
    json_t *columns = split == SPLIT_PREDICT ? NULL : corpus_split_peek(task, split, &first);
    const char *input =
        columns ? columns_name(columns, CLM_ROLES[CLM_INPUT].key, 0) : options->text_column_name;
    bool has_answers = columns ? has_completions(columns)
                               : options->completion_column && *options->completion_column;
    task->is_on_disk[split] = split != SPLIT_PREDICT && !has_answers &&
                              !pretokenized_names_ids(input) && !are_equal(input, "messages") &&
                              !json_is_array(first.cells[CLM_INPUT]);
    bool ok = !task->is_on_disk[split] || check_plain_text(task, split, input, &first, error);
    if (!task->is_on_disk[split]) {
        if (split == SPLIT_TRAIN && !options->script) {
            task->holdout = HOLDOUT_BY_DEFAULT;
        }
        ok = rows_read(task, split, split_info(options, split).file, limit, error);
    } else if (ok && task->setup.tokenizer) {
        ok = corpus_split_open(task, split, columns, GROUP_ROWS, ((Clm *)task)->corpora, error) &&
             (!task->is_inspected ||
              clm_measure_blocks((Clm *)task, &(Encoding){.split = split}, error));
    }
    row_free(&first);
    json_decref(columns);
    return ok;
}

static bool drop_unanswered(Task *task, Split split, Error *error) {
    Rows *rows = &task->rows[split];
    Rows kept = {0};
    Tally empty = {0};
    Tally unasked = {0};
    size_t count = rows_count(rows);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        Row *row = rows_at(rows, i);
        if (json_is_null(row->cells[CLM_COMPLETION])) {
            tally_add(&empty, 1, row_place(row));
        } else {
            tally_add(&unasked, !row->tokens && cell_is_empty(row->cells[CLM_INPUT]),
                      row_place(row));
            ok = rows_add(&kept, row, error);
            *row = (Row){0};
        }
    }
    rows_free(rows);
    *rows = kept;
    if (ok && empty.count > 0 && empty.count == count) {
        return FAIL_INPUT(error,
                          "%s: no row has a completion; check the file and --completion_column",
                          empty.first.path);
    }
    if (empty.count > 0) {
        event_warning(task->setup.listener,
                      "%s:%zu: the completion is empty; such rows are left out (%zu of %zu)",
                      empty.first.path, empty.first.line, empty.count, count);
    }
    if (unasked.count > 0) {
        event_warning(task->setup.listener,
                      "%s:%zu: the prompt is empty; such rows are kept (%zu of %zu)",
                      unasked.first.path, unasked.first.line, unasked.count, count);
    }
    return ok;
}

static const Row *first_row(const Task *task, Split split) {
    return rows_count(&task->rows[split]) > 0 ? rows_at(&task->rows[split], 0) : NULL;
}

bool clm_settle(Task *task, Error *error) {
    const Row *trained = first_row(task, SPLIT_TRAIN);
    const Row *asked = first_row(task, SPLIT_PREDICT);
    if (trained && json_is_array(trained->cells[CLM_INPUT])) {
        json_object_set_new(task->settings, HAS_CHATS, json_true());
    }
    if (asked && json_is_string(asked->cells[CLM_INPUT]) && clm_has_learnt_chats(task)) {
        event_warning(task->setup.listener,
                      "%s:%zu: the model was trained on chats, but a plain text is only continued; "
                      "for an answer, give \"messages\"",
                      asked->file->path, asked->line);
    }
    return drop_unanswered(task, SPLIT_TRAIN, error) && drop_unanswered(task, SPLIT_EVAL, error);
}

bool clm_has_learnt_chats(const Task *task) {
    json_t *settings = task->setup.wanted[SPLIT_TRAIN] ? task->settings : task_saved_settings(task);
    return json_is_true(json_object_get(settings, HAS_CHATS));
}
