/* A task of a few lines gets its columns, inspect, predictions and worst rows from the shared code.
 */
#include "base/files.h"
#include "task/findings.h"
#include "task/tasks.h"

/* A row becomes an example for each letter of its text, with one target. */
static bool encode(Task *task, const Row *row, Encoding *encoding, Error *error) {
    (void)task;
    bool ok = true;
    for (size_t i = 0; ok && i < json_string_length(row->cells[ROLE_INPUT]); i++) {
        Target target = {0, 0, 1};
        BYTES_PUSH(&encoding->targets, Target, target);
        ok = encoding_add(encoding, row, NULL, error);
    }
    return ok;
}

static bool attach_head(Task *task, Error *error) {
    (void)error;
    task->output_width = 1;
    return true;
}

static json_t *predict(const Task *task, RowOutputs outputs, Error *error) {
    (void)task;
    if (outputs.values[0] < 0) {
        error_set(error, ERROR_RUN, "no answer");
        return NULL;
    }
    return json_pack("{s:f, s:I}", "first", outputs.values[0], "count", (json_int_t)outputs.count);
}

static bool describe(const Task *task, RowOutputs outputs, Mistake *mistake, Error *error) {
    (void)task, (void)error;
    bytes_printf(&mistake->text, "%s", json_string_value(outputs.row->cells[ROLE_INPUT]));
    return true;
}

static const ColumnRole ROLES[] = {{"word", "word", "word", TYPE_TEXT, true, "text_column_name",
                                    .names = "word", .read = columns_read_text},
                                   {0}};

static const TaskKind LETTERS = {.name = "mlm",
                                 .head = HEAD_TOKEN,
                                 .size = sizeof(Task),
                                 .roles = ROLES,
                                 .contents = {CONTENT_TABLE, CONTENT_TABLE},
                                 .settings_key = "letters",
                                 .attach_head = attach_head,
                                 .encode = encode,
                                 .describe = describe,
                                 .predict = predict};

static const char *test_file(void) {
    return scratch_write_text("words.jsonl", "{\"Word\": \"ab\", \"id\": 7}\n\n{\"Word\": \"c\", "
                                             "\"id\": null}\n{\"Word\": \"def\", \"id\": \"x\"}\n");
}

static void rows_are_inspected(void **state) {
    (void)state;
    Error error;
    Bytes notes = {0};
    json_t *rows = inspect_rows(
        &LETTERS, (const char *[]){"--test_file", test_file(), "--max_predict_samples", "2", NULL},
        &notes, &error);
    check_json(rows, "[{'line': 1, 'word': 'ab'}, {'line': 3, 'word': 'c'}]");
    json_decref(rows);
    bytes_free(&notes);
}

static void each_row_gets_its_own_outputs(void **state) {
    (void)state;
    Error error;
    Options *options = options_new();
    options->test_file = test_file();
    Model model = {.config.family = &(Family){.model_type = "none"}};
    Task *task = task_new(
        &LETTERS,
        (TaskSetup){
            .options = options, .model = &model, .resumed = &model, .wanted[SPLIT_PREDICT] = true},
        &error);
    assert_ok(task && task_load(task, &error), error);
    float values[] = {1, 2, 3, 4, 5, 6};
    Outputs outputs = {values, COUNT_OF(values), NULL, (const float[]){1, 3, 9, 0, 0, 3}, NULL};

    json_t *findings = json_object();
    assert_ok(findings_examine(task, SPLIT_PREDICT, outputs, findings, &error), error);
    check_json(findings,
               "{'worst': [{'line': 3, 'text': 'c', 'expected': '', 'predicted': '', 'loss': 9.0},"
               "{'line': 1, 'text': 'ab', 'expected': '', 'predicted': '', 'loss': 2.0},"
               "{'line': 4, 'text': 'def', 'expected': '', 'predicted': '', 'loss': 1.0}]}");

    assert_ok(task_write_predictions(task, outputs, scratch_path("."), &error), error);
    values[3] = -1; /* a failure halfway leaves the earlier file whole */
    assert_false(task_write_predictions(task, outputs, scratch_path("."), &error));
    Bytes text = {0};
    assert_ok(file_read(scratch_path("predictions.jsonl"), 1000, &text, &error), error);
    assert_string_equal(
        bytes_text(&text),
        "{\"id\": 7, \"first\": 1.0, \"count\": 2}\n{\"first\": 3.0, \"count\": 1}\n"
        "{\"id\": \"x\", \"first\": 4.0, \"count\": 3}\n");
    bytes_free(&text);
    json_decref(findings);
    task_free(task);
    options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rows_are_inspected),
                                       cmocka_unit_test(each_row_gets_its_own_outputs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
