/* Runs command lines through the parser and the checks. */
#ifndef PACKTRAIN_TESTS_OPTIONS_COMMANDS_H
#define PACKTRAIN_TESTS_OPTIONS_COMMANDS_H

#include "options/options.h"
#include "support/support.h"

/* Everything that the last command gave; valid until the next. */
typedef struct {
    Options *options;
    bool ok;
    Error error;
    Bytes notes;
    Bytes warnings;
} Outcome;

/* Parses, and with a task also checks. Any failure must be an input error with nothing said. */
const Outcome *command_run(const char *task, int argc, const char *const *argv);

/* The same for arguments separated by spaces. These two fail the test on the other outcome. */
const Outcome *accepted_by(const char *task, const char *command);
const char *refusal_by(const char *task, const char *command);

/* For ner. */
const Outcome *accepted(const char *command);
const char *refusal(const char *command);

#endif
