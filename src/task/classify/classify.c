/* Text classification and regression, with one target for each example. */
#include "task/classify/classify.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "task/average.h"
#include "task/cells.h"
#include "task/losses.h"

static bool read_text(const CellSource *source, json_t **cell, Error *error) {
    for (size_t i = 0; i < columns_count(source->columns, source->key); i++) {
        const char *name = columns_name(source->columns, source->key, i);
        if (!cell_named(source->record, name)) {
            return FAIL_INPUT(error, "%s:%zu: no column \"%.200s\" in this row; add it",
                              source->record->path, source->record->line, name);
        }
    }
    return columns_read_text(source, cell, error);
}

static const ColumnRole ROLES[] = {
    {"text", "text", "text", TYPE_TEXT, true, "text_column_name", "text_column_names",
     "test_text_column_names", .names = "sentence " TEXT_COLUMN_NAMES,
     .parts = "query question context prompt premise hypothesis claim aspect", .read = read_text},
    {"text_pair", "text_pair", "second text", TYPE_SECOND_TEXT, false, "text_pair_column_name",
     .read = read_text},
    {"label", "label", "labels", TYPE_LABEL, true, "label_column_name", "label_column_names",
     .names = LABEL_COLUMN_NAMES, .likely_names = LIKELY_LABEL_COLUMN_NAMES " y",
     .read = classify_read_label},
    {0}};

/* Several columns are joined, but sentence1 and sentence2 stay a pair unless a delimiter is given,
 * and so do a test file's two columns where the other files have pairs. */
static void name_columns(const ColumnQuestion *question, json_t *named) {
    const Options *options = question->task->setup.options;
    const char *pair_key = ROLES[CLASSIFY_PAIR].key;
    bool for_test = question->split == SPLIT_PREDICT && options->test_text_column_names;
    const char *list = for_test                     ? options->test_text_column_names
                       : options->text_column_names ? options->text_column_names
                                                    : options->text_column_name;
    const json_t *earlier =
        question->before ? question->before : task_saved_settings(question->task);
    bool had_pair = json_object_get(named, pair_key) || json_object_get(earlier, pair_key);
    if (for_test) {
        json_object_del(named, pair_key);
        json_object_del(named, COLUMNS_TEMPLATE);
    }
    json_t *names =
        survey_find(question->survey, list) ? json_pack("[s]", list) : options_split(list);
    if (json_array_size(names) == 2 && !json_object_get(named, pair_key) &&
        ((for_test && had_pair) || (string_equal(json_string_at(names, 0), "sentence1") &&
                                    string_equal(json_string_at(names, 1), "sentence2") &&
                                    !options_given(options, "text_column_delimiter")))) {
        json_object_set(named, pair_key, json_array_get(names, 1));
        json_array_remove(names, 1);
    }
    if (names) {
        json_object_set_new(named, ROLES[CLASSIFY_TEXT].key, names);
        json_object_set_new(named, COLUMNS_DELIMITER, json_string(options->text_column_delimiter));
    }
    if (options->label_column_names) {
        json_object_set_new(named, ROLES[CLASSIFY_LABEL].key,
                            options_split(options->label_column_names));
        json_object_set_new(named, COLUMNS_BY_CLASS, json_true());
    }
}

bool classify_is_glue(const Options *options) {
    return options->script && string_equal(options->script, "run_glue.py");
}

static bool prepare(Task *task, Error *error) {
    const TaskSetup *setup = &task->setup;
    const Model *saved = task_saved_model(task);
    task->label_hint =
        saved && json_array_size(saved->stored_labels) > 1 ? saved->stored_labels : NULL;
    task->expects_pairs = classify_is_glue(setup->options);
    if (!setup->options->sample_submission) {
        return true;
    }
    if (!setup->wanted[SPLIT_PREDICT]) {
        event_note(setup->listener, "--sample_submission has no effect, as nothing is predicted");
    }
    return submission_read(&((Classify *)task)->submission, task, error);
}

static bool check_empty_texts(const Task *task, Split split, Error *error) {
    const Rows *rows = &task->rows[split];
    Tally empty = {0};
    for (size_t i = 0; i < rows_count(rows); i++) {
        const Row *row = rows_at(rows, i);
        const json_t *text = row->cells[CLASSIFY_TEXT];
        const json_t *pair = row->cells[CLASSIFY_PAIR];
        tally_add(&empty, (text && cell_is_empty(text)) || (pair && cell_is_empty(pair)),
                  row_place(row));
    }
    if (empty.count == rows_count(rows) && split == SPLIT_TRAIN && !task->is_inspected) {
        return FAIL_INPUT(error, "%s: every row has an empty text; check --text_column_name",
                          empty.first.path);
    }
    if (empty.count > 0) {
        event_warning(task->setup.listener,
                      "%s:%zu: a text is empty; such rows are kept (%zu in all)", empty.first.path,
                      empty.first.line, empty.count);
    }
    return true;
}

/* A run checks only the rows that it takes, once they are encoded. */
static bool settle(Task *task, Error *error) {
    bool ok = classify_settle(task, error);
    for (Split split = 0; ok && task->is_inspected && split < SPLIT_COUNT; split++) {
        ok = check_empty_texts(task, split, error);
    }
    return ok;
}

static bool finish_split(Task *task, Encoding *encoding, Error *error) {
    Classify *classify = (Classify *)task;
    return check_empty_texts(task, encoding->split, error) &&
           (encoding->split != SPLIT_PREDICT || !classify->submission.path ||
            submission_match(classify, error));
}

/* With a logit of 0 for the first class, cross-entropy is the binary one on the head's logit. */
static Objective objective(const Task *task, Tensor logits, Truth truth) {
    const Classify *classify = (const Classify *)task;
    int64_t classes = (int64_t)task->output_width;
    logits = classify->has_one_logit ? tensor_pad(logits, 1, 1, 0) : logits;
    switch (classify->problem) {
    case PROBLEM_SOFT:
        return (Objective){loss_soft_cross_entropy(logits, truth.values), logits};
    case PROBLEM_MULTI:
        return (Objective){
            loss_binary_cross_entropy(logits, tensor_slice(truth.values, 1, 0, classes),
                                      tensor_slice(truth.values, 1, classes, 2 * classes)),
            logits};
    case PROBLEM_REGRESSION:
        return (Objective){loss_squared_error(logits, truth.values), logits};
    case PROBLEM_SINGLE:
        break;
    }
    return (Objective){
        loss_cross_entropy(logits, truth.labels, task->setup.options->label_smoothing_factor),
        logits};
}

static void average(const Task *task, float *mean, const float *logits, double share) {
    const Classify *classify = (const Classify *)task;
    bool are_values = classify->problem == PROBLEM_REGRESSION;
    if (!are_values && classify->problem != PROBLEM_MULTI && !classify->has_one_logit) {
        average_softmax(mean, logits, task->output_width, share);
        return;
    }
    for (size_t id = classify->has_one_logit; id < task->output_width; id++) {
        mean[id] = are_values ? (float)(mean[id] + share * (logits[id] - mean[id]))
                              : average_sigmoid(mean[id], logits[id], share);
    }
}

/* Classes that are all certain show as a list of those that apply. */
static bool show(Task *task, Split split, const Row *row, json_t *lines, Error *error) {
    (void)split, (void)error;
    json_t *label = row->cells[CLASSIFY_LABEL];
    json_t *names = label && ((Classify *)task)->problem == PROBLEM_MULTI ? json_array() : NULL;
    bool certain = names != NULL;
    const char *name = NULL;
    json_t *probability = NULL;
    json_object_foreach (label, name, probability) {
        certain = certain && (json_real_value(probability) == 0 ||
                              (json_real_value(probability) == 1 &&
                               json_array_append_new(names, json_string(name)) == 0));
    }
    if (certain) {
        json_object_set(json_array_get(lines, 0), ROLES[CLASSIFY_LABEL].shown, names);
    }
    json_decref(names);
    return true;
}

static void close_classify(Task *task) {
    Classify *classify = (Classify *)task;
    free(classify->class_weights);
    free(classify->values);
    submission_free(&classify->submission);
}

static json_t *describe_use(const Task *task) {
    Problem problem = ((const Classify *)task)->problem;
    return problem == PROBLEM_MULTI
               ? json_pack("{s:s, s:s}", "task_title", "Multi-label classification",
                           "pipeline_argument", "top_k=None")
           : problem == PROBLEM_REGRESSION
               ? json_pack("{s:s, s:s*}", "task_title", "Text regression", "pipeline_argument",
                           task->output_width > 1 ? "top_k=None" : NULL)
               : json_object();
}

const TaskKind CLASSIFY_TASK = {
    .name = "classify",
    .title = "Text classification",
    .pipeline_tag = "text-classification",
    .summary = "Classes or numbers for texts and pairs of texts",
    .scripts = {"run_classification.py", "run_glue.py"},
    .head = HEAD_SEQUENCE,
    .size = sizeof(Classify),
    .script_length = 128,
    .roles = ROLES,
    .contents = {CONTENT_TABLE, CONTENT_TABLE},
    .settings_key = "packtrain_columns",
    .holdout = HOLDOUT_BY_DEFAULT,
    .prepare = prepare,
    .name_columns = name_columns,
    .settle = settle,
    .attach_head = classify_attach_head,
    .encode = classify_encode,
    .finish_split = finish_split,
    .objective = objective,
    .score = classify_score,
    .is_constant = classify_is_constant,
    .examine = classify_examine,
    .describe = classify_describe,
    .metric_arrays = classify_metric_arrays,
    .average = average,
    .predict = classify_predict,
    .name_prediction_files = classify_name_prediction_files,
    .write_script_line = classify_write_script_line,
    .finish_predictions = submission_write,
    .describe_use = describe_use,
    .show = show,
    .close = close_classify,
};
