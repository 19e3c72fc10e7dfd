/* Text classification and regression, on an example's first token. */
#include "task/classify/classify.h"

#include <stdlib.h>

#include "base/json.h"
#include "task/classify/submission.h"
#include "task/framing.h"
#include "task/losses.h"

static void describe(const Classify *classify) {
    static const char *const PROBLEMS[] = {[PROBLEM_SINGLE] = "One class a row",
                                           [PROBLEM_SOFT] = "One class a row, from soft labels",
                                           [PROBLEM_MULTI] = "Any number of classes a row"};
    enum { SHOWN = 12 };
    Listener listener = classify->task.setup.listener;
    size_t classes = classify->task.output_width;
    if (classify->problem == PROBLEM_REGRESSION) {
        event_note(listener, "Regression: the label is a number to predict");
        return;
    }
    Bytes names = {0};
    for (size_t id = 0; id < classes && id < SHOWN; id++) {
        bytes_printf(&names, "%s%s", id ? ", " : "", classify_class_name(classify, id));
        if (classify->class_weights) {
            bytes_printf(&names, " (weight %.3g)", classify->class_weights[id]);
        }
    }
    event_note(listener, "%s, of %zu: %s%s", PROBLEMS[classify->problem], classes,
               bytes_text(&names), classes > SHOWN ? ", ..." : "");
    bytes_free(&names);
    size_t rows = BYTES_COUNT(&classify->files[SPLIT_TRAIN], TextRow);
    if (classify->problem == PROBLEM_SINGLE && classes > SHOWN && rows > 0 && classes * 2 > rows) {
        event_warning(listener,
                      "there are %zu classes in only %zu rows; check --label_column_name, or add "
                      "--do_regression",
                      classes, rows);
    }
}

static bool read_files(Classify *classify, Error *error) {
    const TaskSetup *setup = &classify->task.setup;
    const Options *options = setup->options;
    bool holds_out = setup->wanted[SPLIT_EVAL] && !options->validation_file;
    if (setup->wanted[SPLIT_PREDICT] && options->sample_submission) {
        classify->submission = submission_read(setup, error);
        if (!classify->submission) {
            return false;
        }
    } else if (options->sample_submission) {
        event_note(setup->listener, "--sample_submission has no effect, as nothing is predicted");
    }
    if ((setup->wanted[SPLIT_TRAIN] || holds_out || labels_need_training_file(setup)) &&
        !classify_read_rows(classify, SPLIT_TRAIN, true, error)) {
        return false;
    }
    if (setup->wanted[SPLIT_TRAIN] &&
        !columns_store(&classify->columns, options->soft_labels, setup->model, error)) {
        return false;
    }
    if (setup->wanted[SPLIT_EVAL] && !holds_out &&
        !classify_read_rows(classify, SPLIT_EVAL, true, error)) {
        return false;
    }
    return !setup->wanted[SPLIT_PREDICT] ||
           classify_read_rows(classify, SPLIT_PREDICT, false, error);
}

static bool classify_load(Task *task, Error *error) {
    Classify *classify = (Classify *)task;
    if (!read_files(classify, error) || !classify_read_labels(classify, error) ||
        !classify_take_rows(classify, error) || !classify_settle_classes(classify, error) ||
        !classify_check_metric(classify, error)) {
        return false;
    }
    if (classify->problem == PROBLEM_REGRESSION &&
        task->setup.options->label_smoothing_factor > 0) {
        return FAIL_INPUT(
            error,
            "--label_smoothing_factor needs classes, but this is a regression; leave it out");
    }
    describe(classify);
    bool ok = !classify->submission || submission_match(classify->submission, classify, error);
    for (Split split = 0; ok && split < SPLIT_COUNT; split++) {
        ok = !task->setup.wanted[split] || classify_make_examples(classify, split, error);
    }
    return ok;
}

static void classify_close(Task *task) {
    Classify *classify = (Classify *)task;
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        examples_free(&classify->examples[split]);
    }
    classify_free_rows(classify);
    labels_free(&classify->labels);
    free(classify->class_weights);
    submission_free(classify->submission);
}

static Objective classify_objective(const Task *task, Tensor logits, Truth truth) {
    int64_t classes = (int64_t)task->output_width;
    switch (((const Classify *)task)->problem) {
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

/* A new reference. Classes that are all certain show as a list of those that apply. */
static json_t *shown_label(const Classify *classify, json_t *label) {
    json_t *names = label && classify->problem == PROBLEM_MULTI ? json_array() : NULL;
    bool certain = names != NULL;
    const char *name = NULL;
    json_t *probability = NULL;
    json_object_foreach (label, name, probability) {
        certain = certain && (json_real_value(probability) == 0 ||
                              (json_real_value(probability) == 1 &&
                               json_array_append_new(names, json_string(name)) == 0));
    }
    json_t *shown = json_incref(certain ? names : label);
    json_decref(names);
    return shown;
}

static bool inspect_row(const Classify *classify, const TextRow *row, Framed *framed, FILE *out,
                        Error *error) {
    const TaskSetup *setup = &classify->task.setup;
    if (setup->tokenizer && !classify_frame_row(classify, row, framed, error)) {
        return false;
    }
    Example example = framed_example(setup->tokenizer ? framed : &row->tokens);
    json_t *shown = json_pack(
        "{s:I, s:O*, s:O*, s:o*, s:o*}", "line", (json_int_t)row->place.line, "text", row->text,
        "text_pair", row->pair, "label", shown_label(classify, row->label), "input_ids",
        setup->tokenizer || !row->text ? tokens_as_json(example.tokens, example.length) : NULL);
    bool ok = shown ? json_write_line(out, shown, error) : FAIL_MEMORY(error);
    json_decref(shown);
    return ok;
}

static bool classify_inspect(Task *task, Split split, FILE *out, Error *error) {
    Classify *classify = (Classify *)task;
    bool ok =
        classify_read_rows(classify, split, false, error) && classify_read_labels(classify, error);
    size_t limit = split_info(task->setup.options, split).limit;
    Framed framed = {0};
    for (size_t i = 0; ok && i < BYTES_COUNT(&classify->files[split], TextRow) && i < limit; i++) {
        ok = inspect_row(classify, &BYTES_ITEMS(&classify->files[split], TextRow)[i], &framed, out,
                         error);
    }
    bytes_free(&framed.tokens);
    return ok;
}

const TaskKind CLASSIFY_TASK = {
    .name = "classify",
    .scripts = {"run_classification.py", "run_glue.py"},
    .head = &SEQUENCE_HEAD,
    .size = sizeof(Classify),
    .script_length = 128,
    .can_hold_out = true,
    .load = classify_load,
    .close = classify_close,
    .objective = classify_objective,
    .score = classify_score,
    .write_predictions = classify_write_predictions,
    .name_prediction_files = classify_name_prediction_files,
    .examine = classify_examine,
    .lay_out = classify_lay_out,
    .inspect = classify_inspect,
};
