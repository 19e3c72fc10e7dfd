#include "options/row.h"

#include "base/strings.h"
#include "options/words.h"

const OptionRow OPTION_ROWS[OPTION_COUNT] = {
#define OPTION(kind, field, initial, section, ...)                                                 \
    {.name = #field,                                                                               \
     .offset = offsetof(Options, field),                                                           \
     .type = OPTION_##kind,                                                                        \
     .group = GROUP_##section,                                                                     \
     .fallback = (initial),                                                                        \
     .help = __VA_ARGS__},
#include "options/table.def"
#undef OPTION
};

bool option_works(const OptionRow *row) {
    return row->group < GROUP_NEEDLESS;
}

bool option_applies(const OptionRow *row, const char *task) {
    return !task || !row->tasks || words_find(row->tasks, task, NULL);
}

const char *option_separator(const OptionRow *row) {
    return row->several ? "\n" : row->type == OPTION_LIST ? "," : NULL;
}

bool option_same_reason(const OptionRow *a, const OptionRow *b) {
    return !option_works(a) && a->group == b->group && string_equal(a->help, b->help);
}
