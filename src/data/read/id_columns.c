#include "data/read/id_columns.h"

#include <string.h>

#include "base/strings.h"
#include "data/read/column_names.h"

bool id_columns_is_companion(const char *name) {
    return string_equal(name, "attention_mask") || string_equal(name, "token_type_ids") ||
           string_equal(name, "special_tokens_mask");
}

/* Such as "lang": "en", which is left over when the text is removed. */
static bool is_stray_word(const Record *record, const char *column) {
    const char *text = json_string_value(record_field(record, column));
    return text && !strchr(text, ' ') && column_role((Cell){column, strlen(column)}) != COLUMN_TEXT;
}

void id_columns_check_text(const Record *record, const char *column, Listener listener) {
    if (string_equal(column, INPUT_IDS) || id_columns_is_companion(column)) {
        event_warning(listener,
                      "%s:%zu: \"%s\" is no list of numbers, so it is read as text; give tokenized "
                      "rows as JSON Lines, with no quotes around the numbers",
                      record->path, record->line, column);
    } else if (json_is_number(json_array_get(record_field(record, INPUT_IDS), 0)) &&
               is_stray_word(record, column)) {
        event_warning(listener,
                      "%s:%zu: the text in \"%s\" is a single word; to use the row's ids instead, "
                      "give --text_column_name " INPUT_IDS,
                      record->path, record->line, column);
    }
}
