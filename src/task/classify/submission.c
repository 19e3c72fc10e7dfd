/* submission.csv: the predictions in the columns and row order of a competition's sample. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/strings.h"
#include "data/read/table_writer.h"
#include "task/cells.h"
#include "task/classify/classify.h"

/* What an answer column gets, unless it is one output's probability or value: then that output. */
enum {
    ANSWER_LABEL = NO_LABEL,
    ANSWER_LABEL_ID = NO_LABEL - 1,
    ANSWER_GRADE = NO_LABEL - 2,
    ANSWER_LIKELIEST = NO_LABEL - 3, /* the first --map_k classes */
};

/* A new reference. */
static json_t *id_as_text(json_t *id) {
    return json_is_string(id)    ? json_incref(id)
           : json_is_integer(id) ? json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(id))
                                 : json_sprintf("%.17g", json_number_value(id));
}

static bool read_sample_row(Submission *submission, const Record *record, Error *error) {
    bool is_first = json_array_size(submission->ids) == 0;
    bool has_ids = json_object_size(record->fields) > 1;
    size_t column = 0;
    bool ok = true;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (record->fields, key, value) {
        if (is_first && column == 0 && has_ids) {
            submission->id_name = json_string(key);
        } else if (is_first) {
            ok &= json_array_append_new(submission->names, json_string(key)) == 0;
        }
        ok &= column > 0 || json_array_append_new(submission->ids, id_as_text(value)) == 0;
        if (column++ == has_ids) {
            bool is_number = cell_number(value, &(double){0});
            submission->has_words |= !is_number;
            submission->has_fractions |=
                is_number && json_is_string(value) && strchr(json_string_value(value), '.');
        }
    }
    return ok || FAIL_MEMORY(error);
}

bool submission_read(Submission *submission, Task *task, Error *error) {
    const Options *options = task->setup.options;
    *submission =
        (Submission){options->sample_submission, .names = json_array(), .ids = json_array()};
    Reader *reader = reader_open((ReadRequest){submission->path, CONTENT_TABLE, options->encoding,
                                               task->setup.listener, .header = HEADER_PRESENT},
                                 error);
    ReadResult result = READ_FAILED;
    for (Record record; reader && (result = reader_next(reader, &record, error)) == READ_RECORD &&
                        read_sample_row(submission, &record, error);) {
    }
    reader_close(reader);
    task->id_hint = json_string_value(submission->id_name);
    task->label_hint = task->label_hint ? task->label_hint : submission->names;
    return result == READ_END && (json_array_size(submission->ids) > 0 ||
                                  FAIL_INPUT(error, "%s: the file has no rows", submission->path));
}

void submission_free(Submission *submission) {
    json_decref(submission->id_name);
    json_decref(submission->names);
    json_decref(submission->ids);
    free(submission->order);
    free(submission->answers);
}

/* Maps each test id to its row. Leaves the index empty if the rows have no ids. */
static bool index_test_rows(const Rows *rows, json_t *index, Error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < rows_count(rows); i++) {
        const Row *row = rows_at(rows, i);
        json_t *id = row->id ? id_as_text(row->id) : NULL;
        const char *text = json_string_value(id);
        ok =
            json_object_get(index, text)
                ? FAIL_INPUT(
                      error,
                      "%s:%zu: the id \"%s\" comes twice, so --sample_submission cannot be matched",
                      row->file->path, row->line, text)
                : !row->id || json_object_set_new(index, text, json_integer((json_int_t)i)) == 0 ||
                      FAIL_MEMORY(error);
        json_decref(id);
    }
    return ok;
}

/* By id or, without ids, by place. Each id is struck off the index, which shows one that recurs. */
static bool match_rows(Submission *submission, const Task *task, Error *error) {
    size_t count = json_array_size(submission->ids);
    size_t test_rows = rows_count(&task->rows[SPLIT_PREDICT]);
    json_t *index = json_object();
    bool ok = !submission->id_name || index_test_rows(&task->rows[SPLIT_PREDICT], index, error);
    bool has_ids = json_object_size(index) > 0;
    ok = ok && (has_ids || count == test_rows ||
                FAIL_INPUT(error,
                           "%s has %zu rows and the test file %zu, with no ids to match them by; "
                           "name those with --id_column",
                           submission->path, count, test_rows));
    for (size_t i = 0; ok && i < count; i++) {
        const char *id = json_string_at(submission->ids, i);
        const json_t *row = json_object_get(index, id);
        submission->order[i] = has_ids ? (size_t)json_integer_value(row) : i;
        ok = !has_ids || json_is_integer(row) ||
             FAIL_INPUT(error, "%s: the id \"%s\" of row %zu %s", submission->path, id, i + 1,
                        row ? "comes twice; the first column must hold the ids"
                            : "is not among the predicted rows; check --test_file, --id_column "
                              "and --max_predict_samples");
        json_object_set_new(index, id, json_null());
    }
    json_decref(index);
    if (ok && count < test_rows) {
        event_warning(task->setup.listener,
                      "%s has only %zu of the %zu test rows, and so will submission.csv",
                      submission->path, count, test_rows);
    }
    return ok;
}

static bool has_targets(const Classify *classify) {
    return classify->problem == PROBLEM_REGRESSION && classify->task.output_width > 1;
}

static bool is_metric(const Classify *classify, const char *name) {
    const char *metric = classify->task.setup.options->metric_name;
    return metric && string_equal(metric, name);
}

/* An exact name wins over one in another letter case. */
static int32_t class_called(const Classify *classify, const char *name) {
    int32_t found = NO_LABEL;
    size_t classes = classify->problem != PROBLEM_REGRESSION || has_targets(classify)
                         ? classify->task.output_width
                         : 0;
    for (size_t id = 0; id < classes; id++) {
        const char *other = classify_class_name(classify, id);
        if (string_equal(name, other) || (found == NO_LABEL && strcasecmp(name, other) == 0)) {
            found = (int32_t)id;
        }
    }
    return found;
}

/* One answer column that names no class. Its samples tell what it wants: 0.5 is a probability. */
static int32_t sole_answer(const Classify *classify) {
    if (is_metric(classify, "map_at_k")) {
        return ANSWER_LIKELIEST;
    }
    if (is_metric(classify, "qwk") && classify->has_grades) {
        return ANSWER_GRADE;
    }
    bool has_one_class = classify->problem == PROBLEM_SINGLE || classify->problem == PROBLEM_SOFT;
    bool ranks = classify->submission.has_fractions || is_metric(classify, "roc_auc") ||
                 is_metric(classify, "log_loss");
    if (has_one_class && classify->task.output_width == 2 && ranks) {
        return 1;
    }
    return has_one_class && !classify->submission.has_words &&
                   !cell_number(json_array_get(classify->task.classes, 0), &(double){0})
               ? ANSWER_LABEL_ID
               : ANSWER_LABEL;
}

bool submission_match(Classify *classify, Error *error) {
    Submission *submission = &classify->submission;
    size_t columns = json_array_size(submission->names);
    submission->order = calloc(json_array_size(submission->ids), sizeof(size_t));
    submission->answers = calloc(columns + 1, sizeof(int32_t));
    bool ok = (submission->order && submission->answers) || FAIL_MEMORY(error);
    for (size_t column = 0; ok && column < columns; column++) {
        const char *name = json_string_at(submission->names, column);
        int32_t answer = class_called(classify, name);
        ok = answer != NO_LABEL || (columns == 1 && !has_targets(classify)) ||
             FAIL_INPUT(error, "%s: the column \"%s\" is not one of the model's %s",
                        submission->path, name,
                        has_targets(classify)
                            ? "targets; a sample has an id, and then a column for each"
                            : "classes; a sample has an id, and then one answer or a column for "
                              "each class");
        answer = submission->answers[column] = answer != NO_LABEL ? answer : sole_answer(classify);
        if (ok && columns == 1) {
            event_note(classify->task.setup.listener, "submission.csv: the column \"%s\" gets %s%s",
                       name,
                       answer == ANSWER_LABEL       ? "the predicted label"
                       : answer == ANSWER_LABEL_ID  ? "the predicted class's id"
                       : answer == ANSWER_GRADE     ? "the nearest grade"
                       : answer == ANSWER_LIKELIEST ? "the likeliest classes, in order"
                       : has_targets(classify)      ? "the target "
                                                    : "the probability of the class ",
                       answer >= 0 ? classify_class_name(classify, (size_t)answer) : "");
        }
    }
    return ok && match_rows(submission, &classify->task, error);
}

/* Each round takes the best class that follows the one before, by logit and then by id. */
static void list_likeliest(const Classify *classify, const float *logits, Bytes *names) {
    size_t classes = classify->task.output_width;
    size_t last = classify_best(logits, classes);
    for (int64_t place = 0; place < classify->task.setup.options->map_k && last < classes;
         place++) {
        bytes_printf(names, "%s%s", place ? " " : "", classify_class_name(classify, last));
        size_t next = classes;
        for (size_t id = 0; id < classes; id++) {
            bool follows = logits[id] < logits[last] || (logits[id] == logits[last] && id > last);
            next = follows && (next == classes || logits[id] > logits[next]) ? id : next;
        }
        last = next;
    }
}

/* A new string, or NULL. */
static json_t *answer_text(const Classify *classify, int32_t answer, const float *logits,
                           double normalizer, Error *error) {
    size_t classes = classify->task.output_width;
    if (answer >= 0) {
        return json_sprintf("%.9g", classify_probability(classify, logits[answer], normalizer));
    }
    if (answer == ANSWER_GRADE) {
        return json_sprintf("%lld", (long long)classify_nearest_grade(classify, logits[0]));
    }
    size_t best = classify_best(logits, classes);
    if (answer == ANSWER_LABEL_ID || classify->problem == PROBLEM_REGRESSION) {
        return json_sprintf("%.9g", answer == ANSWER_LABEL_ID ? (double)best : logits[0]);
    }
    const char *delimiter =
        json_string_value(json_object_get(classify->task.settings, SETTINGS_LABEL_DELIMITER));
    delimiter = delimiter && *delimiter ? delimiter : " ";
    Bytes names = {0};
    Bytes text = {0};
    if (answer == ANSWER_LIKELIEST) {
        list_likeliest(classify, logits, &names);
    }
    for (size_t id = 0; answer == ANSWER_LABEL && id < classes; id++) {
        if (classify->problem == PROBLEM_MULTI ? logits[id] > 0 : id == best) {
            bytes_printf(&names, "%s%s", names.size ? delimiter : "",
                         classify_class_name(classify, id));
        }
    }
    classify_append_as_text(&text, bytes_text(&names));
    text.failed |= names.failed;
    bytes_free(&names);
    return json_take_text(&text, true, error);
}

bool submission_write(const Task *task, Outputs outputs, const char *folder, Error *error) {
    const Classify *classify = (const Classify *)task;
    const Submission *submission = &classify->submission;
    AtomicFile file;
    if (!submission->path || !atomic_file_open_in(&file, folder, "submission.csv", error)) {
        return !submission->path;
    }
    json_t *cells = json_pack("[O*]", submission->id_name);
    bool ok = json_array_extend(cells, submission->names) == 0;
    table_write_row(file.stream, cells, ',');
    for (size_t row = 0; ok && row < json_array_size(submission->ids); row++) {
        const float *logits = outputs.values + submission->order[row] * task->output_width;
        double normalizer = classify_normalizer(classify, logits);
        json_array_clear(cells);
        ok = !submission->id_name ||
             json_array_append(cells, json_array_get(submission->ids, row)) == 0;
        for (size_t column = 0; column < json_array_size(submission->names); column++) {
            json_t *cell =
                answer_text(classify, submission->answers[column], logits, normalizer, error);
            ok &= json_array_append_new(cells, cell) == 0;
        }
        table_write_row(file.stream, cells, ',');
    }
    json_decref(cells);
    return atomic_file_finish(&file, ok || FAIL_MEMORY(error), error);
}
