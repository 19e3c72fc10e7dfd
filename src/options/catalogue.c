/* The table as data, for bindings in other languages. */
#include "options/row.h"
#include "options/words.h"

static const char *const TYPE_NAMES[] = {
    [OPTION_BOOL] = "bool",     [OPTION_INTEGER] = "integer",   [OPTION_SIZE] = "size",
    [OPTION_REAL] = "real",     [OPTION_DURATION] = "duration", [OPTION_TEXT] = "text",
    [OPTION_PATH] = "path",     [OPTION_CHOICE] = "choice",     [OPTION_LIST] = "list",
    [OPTION_OBJECT] = "object",
};

/* In their canonical spellings. NULL for NULL. */
static json_t *list_words(const char *words) {
    json_t *list = words ? json_array() : NULL;
    for (Word word; words_next(&words, &word);) {
        json_array_append_new(list, json_stringn(word.text, (size_t)word_canonical(word).size));
    }
    return list;
}

static json_t *describe(const OptionRow *row) {
    return json_pack("{s:s, s:s, s:s?, s:s, s:b, s:b, s:b, s:o*, s:o*, s:o*}", "name", row->name,
                     "type", TYPE_NAMES[row->type], "default", row->fallback, "help", row->help,
                     "works", option_works(row), "secret", row->secret, "several", row->several,
                     "aliases", list_words(row->old), "choices", list_words(row->choices), "tasks",
                     list_words(row->tasks));
}

json_t *options_catalogue(const char *task) {
    json_t *all = json_array();
    for (const OptionRow *row = OPTION_ROWS; row < OPTION_ROWS + OPTION_COUNT; row++) {
        if (option_applies(row, task) && json_array_append_new(all, describe(row)) != 0) {
            json_decref(all);
            return NULL;
        }
    }
    return all;
}
