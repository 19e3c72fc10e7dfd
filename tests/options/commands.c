#include "options/commands.h"

#include <stdio.h>
#include <string.h>

static Outcome last;

static void record(void *context, const Event *event) {
    Outcome *outcome = context;
    bytes_printf(event->kind == EVENT_WARNING ? &outcome->warnings : &outcome->notes, "%s\n",
                 event->text);
}

const Outcome *command_run(const char *task, int argc, const char *const *argv) {
    options_free(last.options);
    bytes_free(&last.notes);
    bytes_free(&last.warnings);
    last = (Outcome){.options = options_new()};
    require(last.options);
    last.ok = options_parse(last.options, argc, argv, &last.error) &&
              (!task || options_check(last.options, task, (Listener){record, &last}, &last.error));
    if (!last.ok) {
        assert_int_equal(last.error.kind, ERROR_INPUT);
        assert_int_equal(last.notes.size + last.warnings.size, 0);
    }
    return &last;
}

static const Outcome *run_words(const char *task, const char *command) {
    char copy[2048];
    require(strlen(command) < sizeof copy);
    snprintf(copy, sizeof copy, "%s", command);
    const char *argv[64];
    int argc = 0;
    for (char *word = strtok(copy, " "); word; word = strtok(NULL, " ")) {
        require(argc < (int)COUNT_OF(argv));
        argv[argc++] = word;
    }
    return command_run(task, argc, argv);
}

const Outcome *accepted_by(const char *task, const char *command) {
    const Outcome *outcome = run_words(task, command);
    assert_ok(outcome->ok, outcome->error);
    return outcome;
}

const char *refusal_by(const char *task, const char *command) {
    const Outcome *outcome = run_words(task, command);
    if (outcome->ok) {
        fail_test(__FILE__, __LINE__, "\"%s\" was accepted", command);
    }
    return outcome->error.message;
}

const Outcome *accepted(const char *command) {
    return accepted_by("ner", command);
}

const char *refusal(const char *command) {
    return refusal_by("ner", command);
}
