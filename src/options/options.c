#include "options/options.h"

#include <stdlib.h>

#include "options/names.h"

Options *options_new(void) {
    Options *options = calloc(1, sizeof *options);
    Error error;
    for (size_t i = 0; options && i < OPTION_COUNT; i++) {
        if (!option_assign(options, &OPTION_ROWS[i], NULL, &error)) {
            options_free(options);
            return NULL;
        }
    }
    return options;
}

void options_free(Options *options) {
    if (options) {
        arena_free(&options->strings);
        free(options);
    }
}

bool options_set(Options *options, const char *name, const char *value, Error *error) {
    const OptionRow *row = names_find(name, error);
    return row && option_assign(options, row, value, error);
}

const char *options_text(const Options *options, const char *name) {
    Error error;
    const OptionRow *row = names_find(name, &error);
    return row ? option_text(options, row) : NULL;
}

bool options_given(const Options *options, const char *name) {
    Error error;
    const OptionRow *row = names_find(name, &error);
    return row && options->given[row - OPTION_ROWS];
}
