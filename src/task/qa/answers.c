/* A row's answers, from any of their forms, checked against its context. */
#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "base/strings.h"
#include "task/cells.h"
#include "task/qa/qa.h"
#include "text/common/unicode.h"
#include "text/offsets.h"

enum { QUOTED_BYTES = 60 };
static const size_t NOWHERE = SIZE_MAX;

/* The byte at which so many characters have passed, where a line end counts as `line_end`. */
static size_t byte_of(const char *text, size_t characters, size_t line_end) {
    size_t passed = 0;
    for (size_t i = 0; text[i] && passed <= characters; i++) {
        if (passed == characters && !text_is_inside_character(text[i])) {
            return i;
        }
        passed += text[i] == '\n' ? line_end : !text_is_inside_character(text[i]);
    }
    return NOWHERE;
}

const json_t *qa_answer_texts(const Row *row) {
    return json_object_get(row->cells[QA_ANSWERS], ANSWER_TEXTS);
}

static bool has_answer(const Row *row) {
    return json_array_size(qa_answer_texts(row)) > 0;
}

TextSpan qa_first_answer(const Row *row) {
    if (!has_answer(row)) {
        return (TextSpan){0};
    }
    const char *context = json_string_value(row->cells[QA_CONTEXT]);
    const json_t *start = json_array_get(json_object_get(row->cells[QA_ANSWERS], ANSWER_STARTS), 0);
    size_t first = byte_of(context, (size_t)json_integer_value(start), 1);
    return offsets_trim(context,
                        (TextSpan){first, first + strlen(json_string_at(qa_answer_texts(row), 0))});
}

bool qa_read_context(const CellSource *source, json_t **cell, Error *error) {
    const Record *record = source->record;
    if (source->tokens) {
        return FAIL_INPUT(error, "%s:%zu: qa needs each question as a text, not as token ids",
                          record->path, record->line);
    }
    if (json_is_array(cell_named(record, source->name))) {
        return FAIL_INPUT(error,
                          "%s:%zu: the context is a list, but answers are places in one text; join "
                          "it, or give each context a row",
                          record->path, record->line);
    }
    return columns_read_text(source, cell, error);
}

bool qa_read_starts(const CellSource *source, json_t **cell, Error *error) {
    (void)error;
    json_t *given = cell_named(source->record, source->name);
    json_t *list = cell_list(given);
    *cell = list ? list : json_incref(given);
    return true;
}

void question_tally_add(QuestionTally *tally, bool counts, const Row *row) {
    if (counts && tally->rows.count == 0) {
        json_t *quoted = json_excerpt(json_string_value(row->cells[QA_QUESTION]), QUESTION_BYTES);
        snprintf(tally->first, sizeof tally->first, "for the question \"%s\"",
                 quoted ? json_string_value(quoted) : "");
        json_decref(quoted);
    }
    tally_add(&tally->rows, counts, row_place(row));
}

void question_tally_warn(QuestionTally *tally, const Task *task, const char *problem) {
    Tally rows = tally->rows;
    if (rows.count > 0) {
        event_warning(task->setup.listener, "%s:%zu: %s, %s (%zu in all)", rows.first.path,
                      rows.first.line, tally->first, problem, rows.count);
    }
    tally->rows = (Tally){0};
}

bool qa_fail_at_question(const Row *row, Error *error) {
    QuestionTally only = {0};
    question_tally_add(&only, true, row);
    error_prefix(error, "%s, ", only.first);
    return false;
}

static bool fail_misplaced(const char *context, const char *text, double start, Error *error) {
    double nearest = INFINITY;
    size_t characters = 0;
    const char *counted = context;
    for (const char *at = strstr(context, text); at; at = strstr(at + 1, text)) {
        characters += text_count_characters((Text){counted, (size_t)(at - counted)});
        counted = at;
        nearest =
            fabs((double)characters - start) < fabs(nearest - start) ? (double)characters : nearest;
    }
    json_t *quoted = json_excerpt(text, QUOTED_BYTES);
    const char *shown = quoted ? json_string_value(quoted) : "";
    if (!*context) {
        error_set(error, ERROR_INPUT, "the context is empty, though it should hold \"%s\"", shown);
    } else if (isinf(nearest)) {
        error_set(error, ERROR_INPUT,
                  "the answer \"%s\" is not in the context; copy it from there, letter for letter",
                  shown);
    } else {
        error_set(error, ERROR_INPUT,
                  "the answer \"%s\" is not at character %.0f of the context, but at %.0f; correct "
                  "its " ANSWER_STARTS ", which counts code points from 0",
                  shown, start, nearest);
    }
    json_decref(quoted);
    return false;
}

/* The first occurrence, of those that cut no word if there are such: "15" is not meant in "2015".
 */
static size_t find_text(const char *context, const char *text, bool *is_ambiguous) {
    size_t size = strlen(text);
    size_t firsts[2] = {NOWHERE, NOWHERE}; /* by whether it is whole words, like the counts */
    size_t counts[2] = {0};
    for (const char *at = strstr(context, text); at && counts[1] < 2; at = strstr(at + 1, text)) {
        size_t byte = (size_t)(at - context);
        bool is_whole =
            offsets_fit_words(context, offsets_trim(context, (TextSpan){byte, byte + size}));
        firsts[is_whole] = counts[is_whole]++ == 0 ? byte : firsts[is_whole];
    }
    *is_ambiguous = counts[counts[1] > 0] > 1;
    return firsts[counts[1] > 0];
}

/* Sets `first` to the byte of the context at which the answer starts. */
static bool locate(const CellSource *source, const char *text, const json_t *start, size_t *first,
                   Error *error) {
    const char *context = json_string_value(source->row->cells[QA_CONTEXT]);
    if (cell_is_empty(start)) {
        bool is_ambiguous = false;
        *first = find_text(context, text, &is_ambiguous);
        question_tally_add(&((Qa *)source->task)->ambiguous,
                           is_ambiguous && source->split == SPLIT_TRAIN, source->row);
        return *first != NOWHERE || fail_misplaced(context, text, 0, error);
    }
    json_int_t number = 0;
    if (!cell_integer(start, &number)) {
        return FAIL_INPUT(error, ANSWER_STARTS " must be a whole number");
    }
    /* A table is read with \n for the \r\n that its writer may have counted. */
    bool is_table =
        json_is_string(start) || json_is_string(cell_named(source->record, source->name));
    for (size_t line_end = 1; number >= 0 && line_end <= (is_table ? 2 : 1); line_end++) {
        *first = byte_of(context, (size_t)number, line_end);
        if (*first != NOWHERE && string_starts_with(context + *first, text)) {
            return true;
        }
    }
    return fail_misplaced(context, text, (double)number, error);
}

static bool fail_form(const CellSource *source, Error *error) {
    return FAIL_INPUT(error,
                      "\"%.200s\" must be like {\"text\": [\"Ada\"], \"answer_start\": [0]}, like "
                      "[{\"text\": \"Ada\", \"answer_start\": 0}], or a text",
                      source->name);
}

/* An empty text, at 0 or -1, is how some files say that there is no answer. At a real start it is
 * one that got lost, as "None" and "null" do in pandas. */
static bool add_answer(const CellSource *source, json_t *text, const json_t *start, json_t *answers,
                       Error *error) {
    if (cell_is_empty(text)) {
        double number = 0;
        return !cell_number(start, &number) || number <= 0 ||
               FAIL_INPUT(error,
                          "the answer at character %.0f has no text; fill that in, or remove "
                          "its " ANSWER_STARTS " if there is no answer",
                          number);
    }
    if (!json_is_string(text) && !json_is_number(text)) {
        return fail_form(source, error);
    }
    json_t *string =
        json_is_string(text) ? json_incref(text) : json_sprintf("%.15g", json_number_value(text));
    size_t first = 0;
    bool ok = (string || FAIL_MEMORY(error)) &&
              locate(source, json_string_value(string), start, &first, error);
    if (ok) {
        size_t place =
            text_count_characters((Text){json_string_value(source->row->cells[QA_CONTEXT]), first});
        ok = (json_array_append(json_object_get(answers, ANSWER_TEXTS), string) == 0 &&
              json_array_append_new(json_object_get(answers, ANSWER_STARTS),
                                    json_integer((json_int_t)place)) == 0) ||
             FAIL_MEMORY(error);
    }
    json_decref(string);
    return ok;
}

/* A value that is no list counts as a list of itself. */
static size_t count_items(const json_t *value) {
    return json_is_array(value) ? json_array_size(value) : !cell_is_empty(value);
}

static json_t *item_at(json_t *value, size_t index) {
    return json_is_array(value) ? json_array_get(value, index) : index == 0 ? value : NULL;
}

static json_t *member(json_t *object, const char *name) {
    return record_field(&(Record){.fields = object}, name);
}

/* Texts with their starts, or an object that has both, or a list of such objects. */
// NOLINTNEXTLINE(misc-no-recursion): it follows the JSON, whose depth is limited
static bool add_answers(const CellSource *source, json_t *texts, json_t *starts, json_t *answers,
                        Error *error) {
    size_t count = count_items(texts);
    if (count > 0 && count_items(starts) > 0 && count_items(starts) != count) {
        return FAIL_INPUT(error, "there are %zu answers, but %zu of " ANSWER_STARTS, count,
                          count_items(starts));
    }
    bool ok = true;
    for (size_t i = 0; ok && i < larger(count, count_items(starts)); i++) {
        json_t *item = item_at(texts, i);
        json_t *inner = member(item, ANSWER_TEXTS);
        json_t *start = member(item, member(item, ANSWER_STARTS) ? ANSWER_STARTS : "start");
        ok = inner ? add_answers(source, inner, start, answers, error)
                   : add_answer(source, item, item_at(starts, i), answers, error);
    }
    return ok;
}

bool qa_read_answers(const CellSource *source, json_t **cell, Error *error) {
    if (!source->name) {
        return true;
    }
    *cell = json_checked(json_pack("{s:[], s:[]}", ANSWER_TEXTS, ANSWER_STARTS), error);
    double is_impossible = 0;
    /* The answers that some files list for such a question are plausible, but wrong. */
    if (!*cell || (cell_number(cell_named(source->record, IMPOSSIBLE_COLUMN), &is_impossible) &&
                   is_impossible != 0)) {
        return *cell != NULL;
    }
    json_t *given = cell_named(source->record, source->name);
    const char *text = json_string_value(given);
    /* An answer may be in brackets itself, as [3] is. */
    bool is_quote = text && !string_equal(text, "[]") &&
                    strstr(json_string_value(source->row->cells[QA_CONTEXT]), text);
    json_t *printed = is_quote ? NULL : cell_list(given);
    printed = is_quote || printed ? printed : cell_object(given);
    bool ok = add_answers(source, printed ? printed : given, source->row->cells[QA_STARTS], *cell,
                          error) ||
              qa_fail_at_question(source->row, error) || row_fail(source->row, error);
    json_decref(printed);
    return ok;
}

bool qa_is_labelled(const Task *task, Split split, const Row *row) {
    const Qa *qa = (const Qa *)task;
    return has_answer(row) || (qa->allows_no_answer && row->cells[QA_ANSWERS] &&
                               (split != SPLIT_PREDICT || qa->test_has_answers));
}

/* A test file without any answer has none to tell. */
static bool check_unanswered(Qa *qa, Split split, const QuestionTally *unanswered, Error *error) {
    Tally rows = unanswered->rows;
    if (rows.count == 0 || qa->allows_no_answer ||
        (split == SPLIT_PREDICT && !qa->test_has_answers)) {
        return true;
    }
    error_set(error, ERROR_INPUT,
              "%s:%zu: %s, there is no answer (%zu of %zu have none)%s; if the context does not "
              "answer such questions, add --version_2_with_negative%s",
              rows.first.path, rows.first.line, unanswered->first, rows.count,
              rows_count(&qa->task.rows[split]),
              split == SPLIT_PREDICT ? ", so it gets one that is not scored" : "",
              split == SPLIT_PREDICT ? "" : ", and otherwise remove them");
    if (split != SPLIT_PREDICT && !qa->task.is_inspected) {
        return false;
    }
    event_warning(qa->task.setup.listener, "%s", error->message);
    return true;
}

bool qa_settle(Task *task, Error *error) {
    Qa *qa = (Qa *)task;
    question_tally_warn(&qa->ambiguous, task,
                        "the answer comes several times in the context, and has no " ANSWER_STARTS
                        "; the first is trained on");
    bool ok = true;
    for (Split split = 0; ok && split < SPLIT_COUNT; split++) {
        QuestionTally unanswered = {0};
        QuestionTally empty = {0};
        for (size_t i = 0; i < rows_count(&task->rows[split]); i++) {
            Row *row = rows_at(&task->rows[split], i);
            row->group = json_incref(row->cells[QA_CONTEXT]);
            qa->test_has_answers |= split == SPLIT_PREDICT && has_answer(row);
            question_tally_add(&unanswered, row->cells[QA_ANSWERS] && !has_answer(row), row);
            question_tally_add(&empty,
                               cell_is_empty(row->cells[QA_QUESTION]) ||
                                   cell_is_empty(row->cells[QA_CONTEXT]),
                               row);
        }
        question_tally_warn(&empty, task, "it or its context is empty");
        ok = check_unanswered(qa, split, &unanswered, error);
    }
    return ok;
}
