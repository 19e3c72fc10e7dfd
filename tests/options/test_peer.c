/* Against what tests/references/flags.py recorded from Transformers. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/strings.h"
#include "options/commands.h"
#include "options/names.h"

static json_t *read_fixture(const char *name) {
    Error error;
    json_t *fixture = json_read_object(fixture_path(name), &error);
    assert_ok(fixture, error);
    return fixture;
}

static bool field_equals(const Options *options, const OptionRow *row, const json_t *value) {
    const void *field = (const char *)options + row->offset;
    bool is_unset = json_is_null(value);
    switch (row->type) {
    case OPTION_BOOL:
        return *(const bool *)field == json_is_true(value);
    case OPTION_INTEGER:
        return *(const int64_t *)field == (is_unset ? -1 : json_integer_value(value));
    case OPTION_REAL:
        return is_unset ? isnan(*(const double *)field)
                        : *(const double *)field == json_number_value(value);
    default:
        return is_unset ? !option_text(options, row)
                        : string_equal(option_text(options, row), json_string_value(value));
    }
}

static void check_case(const json_t *item, const json_t *defaults) {
    const char *argv[16];
    const json_t *command = json_object_get(item, "command");
    size_t argc = json_array_size(command);
    require(argc <= COUNT_OF(argv));
    for (size_t i = 0; i < argc; i++) {
        argv[i] = json_string_value(json_array_get(command, i));
    }
    const Outcome *outcome = command_run(NULL, (int)argc, argv);
    const json_t *values = json_object_get(item, "values");
    bool agrees = outcome->ok == json_is_object(values);
    for (size_t i = 0; outcome->ok && i < OPTION_COUNT; i++) {
        const OptionRow *row = &OPTION_ROWS[i];
        const json_t *value = json_object_get(values, row->name);
        if (!value && outcome->options->given[i]) {
            value = json_object_get(defaults, row->name);
        }
        agrees &= !value || field_equals(outcome->options, row, value);
    }
    if (!agrees) {
        fail_test(__FILE__, __LINE__, "%s: %s", json_dumps(item, 0), outcome->error.message);
    }
}

static void commands_are_read_alike(void **state) {
    (void)state;
    json_t *fixture = read_fixture("options/commands.json");
    json_t *defaults = read_fixture("options/defaults.json");
    const json_t *cases = json_object_get(fixture, "cases");
    require(json_array_size(cases) > 50);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        check_case(json_array_get(cases, i), defaults);
    }
    json_decref(defaults);
    json_decref(fixture);
}

static void every_flag_and_choice_is_known(void **state) {
    (void)state;
    json_t *fixture = read_fixture("options/flags.json");
    const json_t *flags = json_object_get(fixture, "flags_and_choices");
    require(json_array_size(flags) > 100);
    Options *options = options_new();
    Error error;
    for (size_t i = 0; i < json_array_size(flags); i++) {
        const json_t *words = json_array_get(flags, i);
        const char *name = json_string_value(json_array_get(words, 0)) + strlen("--");
        const char *whole = string_starts_with(name, "no_") ? name + strlen("no_") : name;
        const OptionRow *row = names_find(whole, &error);
        assert_ok(row, error);
        require(whole == name || row->type == OPTION_BOOL);
        for (size_t j = 1; j < json_array_size(words); j++) {
            const char *choice = json_string_value(json_array_get(words, j));
            assert_ok(options_set(options, name, choice, &error), error);
        }
    }
    options_free(options);
    json_decref(fixture);
}

static void working_flags_have_the_same_defaults(void **state) {
    (void)state;
    json_t *defaults = read_fixture("options/defaults.json");
    Options *options = options_new();
    Bytes different = {0};
    for (const OptionRow *row = OPTION_ROWS; row < OPTION_ROWS + OPTION_COUNT; row++) {
        const json_t *value = json_object_get(defaults, row->name);
        if (value && option_works(row) && !field_equals(options, row, value)) {
            bytes_printf(&different, "%s ", row->name);
        }
    }
    /* The first differs by design, and the others in spelling. */
    assert_string_equal(bytes_text(&different),
                        "train_sampling_strategy optim report_to hub_token ");
    bytes_free(&different);
    options_free(options);
    json_decref(defaults);
}

static void saved_training_arguments_are_accepted(void **state) {
    (void)state;
    const char *path = fixture_path("options/defaults.json");
    const Outcome *outcome = command_run("ner", 1, &path);
    assert_ok(outcome->ok, outcome->error);
    assert_string_equal(outcome->options->optim, "adamw");
    assert_string_equal(bytes_text(&outcome->warnings), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commands_are_read_alike),
        cmocka_unit_test(every_flag_and_choice_is_known),
        cmocka_unit_test(working_flags_have_the_same_defaults),
        cmocka_unit_test(saved_training_arguments_are_accepted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
