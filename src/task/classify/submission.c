#include "task/classify/submission.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/strings.h"
#include "data/read/table_writer.h"
#include "task/cells.h"

/* What a column after the id gets. */
typedef struct {
    int32_t probability_of; /* a class, or NO_LABEL for the predicted label */
    bool as_number;         /* the label's id rather than its name */
} Answer;

struct Submission {
    const char *path;
    json_t *header;
    json_t *answer_names;
    json_t *ids;
    bool has_ids;       /* a sample of one column has only answers */
    bool has_fractions; /* among the first answer column's samples */
    bool has_words;
    size_t *order; /* for each of its rows, the test row */
    Answer *answers;
};

static bool read_sample_row(Submission *submission, const Record *record, Error *error) {
    bool is_first = json_array_size(submission->header) == 0;
    submission->has_ids = json_object_size(record->fields) > 1;
    size_t column = 0;
    bool ok = true;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (record->fields, key, value) {
        double number = 0;
        ok &= !is_first || json_array_append_new(submission->header, json_string(key)) == 0;
        ok &= column > 0 || json_array_append(submission->ids, value) == 0;
        if (column++ == submission->has_ids) {
            bool is_number = cell_number(value, &number);
            submission->has_words |= !is_number;
            submission->has_fractions |=
                is_number && json_is_string(value) && strchr(json_string_value(value), '.');
        }
    }
    return ok || FAIL_MEMORY(error);
}

static const char *column_name(const Submission *submission, size_t column) {
    return json_string_value(json_array_get(submission->header, column));
}

Submission *submission_read(Task *task, Error *error) {
    const TaskSetup *setup = &task->setup;
    Submission *submission = calloc(1, sizeof *submission);
    if (!submission) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    *submission = (Submission){
        .path = setup->options->sample_submission, .header = json_array(), .ids = json_array()};
    Reader *reader =
        reader_open((ReadRequest){submission->path, CONTENT_TABLE, setup->options->encoding,
                                  setup->listener, .header = HEADER_PRESENT},
                    error);
    ReadResult result = reader ? READ_RECORD : READ_FAILED;
    for (Record record; result == READ_RECORD;) {
        result = reader_next(reader, &record, error);
        result = result != READ_RECORD || read_sample_row(submission, &record, error) ? result
                                                                                      : READ_FAILED;
    }
    reader_close(reader);
    if (result == READ_FAILED ||
        (json_array_size(submission->ids) == 0 &&
         !FAIL_INPUT(error, "%s: the file has no rows", submission->path))) {
        submission_free(submission);
        return NULL;
    }
    submission->answer_names = json_copy(submission->header);
    if (submission->has_ids) {
        json_array_remove(submission->answer_names, 0);
        task->id_hint = column_name(submission, 0);
    }
    task->label_hint = task->label_hint ? task->label_hint : submission->answer_names;
    return submission;
}

void submission_free(Submission *submission) {
    if (submission) {
        json_decref(submission->header);
        json_decref(submission->answer_names);
        json_decref(submission->ids);
        free(submission->order);
        free(submission->answers);
        free(submission);
    }
}

static void spell_id(const json_t *id, Bytes *text) {
    bytes_truncate(text, 0);
    if (json_is_string(id)) {
        bytes_printf(text, "%s", json_string_value(id));
    } else if (json_is_integer(id)) {
        bytes_printf(text, "%" JSON_INTEGER_FORMAT, json_integer_value(id));
    } else {
        bytes_printf(text, "%.17g", json_number_value(id));
    }
}

/* Maps each test id to its row. Leaves the index empty if the rows have no ids. */
static bool index_test_rows(const Classify *classify, json_t *index, Error *error) {
    Bytes id = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < rows_count(&classify->task.rows[SPLIT_PREDICT]); i++) {
        const Row *row = rows_at(&classify->task.rows[SPLIT_PREDICT], i);
        if (!row->id) {
            continue;
        }
        spell_id(row->id, &id);
        if (json_object_get(index, bytes_text(&id))) {
            ok = FAIL_INPUT(
                error,
                "%s:%zu: the id \"%s\" comes twice, so --sample_submission cannot be matched",
                row->file->path, row->line, bytes_text(&id));
        } else if (json_object_set_new(index, bytes_text(&id), json_integer((json_int_t)i)) != 0) {
            ok = FAIL_MEMORY(error);
        }
    }
    bytes_free(&id);
    return ok;
}

/* Strikes each id off the index, which then shows one that comes again. */
static bool match_by_id(Submission *submission, json_t *index, Error *error) {
    Bytes id = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(submission->ids); i++) {
        spell_id(json_array_get(submission->ids, i), &id);
        json_t *row = json_object_get(index, bytes_text(&id));
        ok = json_is_integer(row) ||
             FAIL_INPUT(error, "%s: the id \"%s\" of row %zu %s", submission->path, bytes_text(&id),
                        i + 1,
                        row ? "comes twice; the first column must hold the ids"
                            : "is not among the predicted rows; check --test_file, --id_column "
                              "and --max_predict_samples");
        submission->order[i] = (size_t)json_integer_value(row);
        json_object_set_new(index, bytes_text(&id), json_null());
    }
    bytes_free(&id);
    return ok;
}

static bool match_by_place(Submission *submission, size_t test_rows, Error *error) {
    size_t count = json_array_size(submission->ids);
    for (size_t i = 0; i < count; i++) {
        submission->order[i] = i;
    }
    return count == test_rows ||
           FAIL_INPUT(error,
                      "%s has %zu rows and the test file %zu, with no ids to match them by; name "
                      "those with --id_column",
                      submission->path, count, test_rows);
}

static bool match_rows(Submission *submission, const Classify *classify, Error *error) {
    size_t test_rows = rows_count(&classify->task.rows[SPLIT_PREDICT]);
    json_t *index = json_object();
    bool ok = (!submission->has_ids || index_test_rows(classify, index, error)) &&
              (json_object_size(index) > 0 ? match_by_id(submission, index, error)
                                           : match_by_place(submission, test_rows, error));
    json_decref(index);
    if (ok && json_array_size(submission->ids) < test_rows) {
        event_warning(classify->task.setup.listener,
                      "%s has only %zu of the %zu test rows, and so will submission.csv",
                      submission->path, json_array_size(submission->ids), test_rows);
    }
    return ok;
}

/* An exact name wins over one in another letter case. */
static int32_t class_called(const Classify *classify, const char *name) {
    int32_t found = NO_LABEL;
    size_t classes = classify->problem == PROBLEM_REGRESSION ? 0 : classify->task.output_width;
    for (size_t id = 0; id < classes; id++) {
        const char *other = classify_class_name(classify, id);
        if (string_equal(name, other) || (found == NO_LABEL && strcasecmp(name, other) == 0)) {
            found = (int32_t)id;
        }
    }
    return found;
}

/* One answer column that names no class. Its samples tell what it wants: 0.5 is a probability. */
static Answer sole_answer(const Submission *submission, const Classify *classify) {
    const TaskSetup *setup = &classify->task.setup;
    bool has_one_class = classify->problem == PROBLEM_SINGLE || classify->problem == PROBLEM_SOFT;
    bool ranks =
        submission->has_fractions ||
        (setup->options->metric_name && string_equal(setup->options->metric_name, "roc_auc"));
    if (has_one_class && classify->task.output_width == 2 && ranks) {
        return (Answer){1, false};
    }
    double number = 0;
    return (Answer){NO_LABEL, has_one_class && !submission->has_words &&
                                  !cell_number(json_array_get(classify->task.classes, 0), &number)};
}

bool submission_match(Submission *submission, const Classify *classify, Error *error) {
    size_t columns = json_array_size(submission->header);
    submission->order = calloc(json_array_size(submission->ids), sizeof(size_t));
    submission->answers = calloc(columns, sizeof(Answer));
    if (!submission->order || !submission->answers) {
        return FAIL_MEMORY(error);
    }
    for (size_t column = submission->has_ids; column < columns; column++) {
        const char *name = column_name(submission, column);
        Answer *cell = &submission->answers[column];
        cell->probability_of = class_called(classify, name);
        if (cell->probability_of == NO_LABEL && columns > 2) {
            return FAIL_INPUT(error,
                              "%s: the column \"%s\" is not one of the model's classes; a sample "
                              "has an id, and then one answer or a column for each class",
                              submission->path, name);
        }
        *cell = cell->probability_of != NO_LABEL ? *cell : sole_answer(submission, classify);
        bool is_probability = cell->probability_of != NO_LABEL;
        if (columns <= 2) {
            event_note(
                classify->task.setup.listener, "submission.csv: the column \"%s\" gets %s%s", name,
                is_probability    ? "the probability of the class "
                : cell->as_number ? "the predicted class's id"
                                  : "the predicted label",
                is_probability ? classify_class_name(classify, (size_t)cell->probability_of) : "");
        }
    }
    return match_rows(submission, classify, error);
}

static void spell_answer(const Classify *classify, Answer cell, const float *logits,
                         double normalizer, Bytes *text) {
    size_t classes = classify->task.output_width;
    const char *delimiter =
        json_string_value(json_object_get(classify->task.settings, SETTINGS_LABEL_DELIMITER));
    bytes_truncate(text, 0);
    if (cell.probability_of != NO_LABEL) {
        bytes_printf(text, "%.9g",
                     classify_probability(classify, logits[cell.probability_of], normalizer));
    } else if (classify->problem == PROBLEM_REGRESSION) {
        bytes_printf(text, "%.9g", logits[0]);
    } else if (cell.as_number) {
        bytes_printf(text, "%zu", classify_best(logits, classes));
    } else {
        size_t best = classify_best(logits, classes);
        Bytes names = {0};
        for (size_t id = 0; id < classes; id++) {
            if (classify->problem == PROBLEM_MULTI ? logits[id] > 0 : id == best) {
                bytes_printf(&names, "%s%s",
                             !names.size               ? ""
                             : delimiter && *delimiter ? delimiter
                                                       : " ",
                             classify_class_name(classify, id));
            }
        }
        classify_append_as_text(text, bytes_text(&names));
        text->failed |= names.failed;
        bytes_free(&names);
    }
}

/* `texts` and `cells` have room for each column. */
static bool write_rows(const Submission *submission, const Classify *classify, Outputs outputs,
                       Bytes *texts, const char **cells, FILE *stream) {
    size_t columns = json_array_size(submission->header);
    for (size_t column = 0; column < columns; column++) {
        cells[column] = column_name(submission, column);
    }
    table_write_row(stream, cells, columns, ',');
    bool ok = true;
    for (size_t row = 0; row < json_array_size(submission->ids); row++) {
        const float *logits = outputs.values + submission->order[row] * classify->task.output_width;
        double normalizer = classify_normalizer(classify, logits);
        for (size_t column = 0; column < columns; column++) {
            if (column == 0 && submission->has_ids) {
                spell_id(json_array_get(submission->ids, row), &texts[0]);
            } else {
                spell_answer(classify, submission->answers[column], logits, normalizer,
                             &texts[column]);
            }
            cells[column] = bytes_text(&texts[column]);
            ok &= !texts[column].failed;
        }
        table_write_row(stream, cells, columns, ',');
    }
    return ok;
}

bool submission_write(const Submission *submission, const Classify *classify, Outputs outputs,
                      const char *folder, Error *error) {
    AtomicFile file;
    if (!atomic_file_open_in(&file, folder, "submission.csv", error)) {
        return false;
    }
    size_t columns = json_array_size(submission->header);
    Bytes *texts = calloc(columns, sizeof *texts);
    const char **cells = calloc(columns, sizeof *cells);
    bool ok =
        (texts && cells && write_rows(submission, classify, outputs, texts, cells, file.stream)) ||
        FAIL_MEMORY(error);
    for (size_t column = 0; texts && column < columns; column++) {
        bytes_free(&texts[column]);
    }
    free(texts);
    free(cells);
    return atomic_file_finish(&file, ok, error);
}
