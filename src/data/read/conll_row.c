#include "data/read/conll_row.h"

#include <string.h>
#include <strings.h>

#include "base/sizes.h"

void row_split(ConllRow *row, Cell line, bool keep_spaces) {
    row->line = cell_trim_ascii(line);
    row->has_tabs = cell_has_any(row->line, "\t");
    row->count = 0;
    bool only_tabs = keep_spaces && row->has_tabs;
    for (Cell rest = row->line; rest.size;) {
        size_t size = 0;
        while (size < rest.size && rest.text[size] != '\t' &&
               (only_tabs || rest.text[size] != ' ')) {
            size++;
        }
        size_t place = smaller(row->count, CONLL_COLUMN_LIMIT - 1);
        row->cells[place] = cell_trim_ascii((Cell){rest.text, size});
        row->count++;
        rest = cell_trim_ascii((Cell){rest.text + size, rest.size - size});
    }
}

Cell row_last(const ConllRow *row) {
    return row->cells[smaller(row->count, CONLL_COLUMN_LIMIT) - 1];
}

bool row_is_blank(const ConllRow *row) {
    size_t empty = 0;
    while (empty < row->count && empty < CONLL_COLUMN_LIMIT && cell_is(row->cells[empty], "\"\"")) {
        empty++;
    }
    return (empty > 1 && empty == row->count) || cell_trim(row->line).size == 0;
}

bool cell_is_document_marker(Cell cell) {
    return cell_starts_with(cell_unquote(cell_trim(cell)), "-DOCSTART-");
}

/* The column with the earliest of `names`, alone or with a plural s; the row's count if none. */
static size_t find_column(const ConllRow *row, const char *const *names, size_t name_count) {
    for (size_t i = 0; i < name_count; i++) {
        size_t size = strlen(names[i]);
        for (size_t column = 0; column < row->count; column++) {
            Cell cell = cell_trim(cell_unquote(cell_trim(row->cells[column])));
            bool is_plural = cell.size == size + 1 && strchr("sS", cell.text[size]);
            if ((cell.size == size || is_plural) && strncasecmp(cell.text, names[i], size) == 0) {
                return column;
            }
        }
    }
    return row->count;
}

size_t row_find_words(const ConllRow *row) {
    static const char *const words[] = {"token", "word", "form", "text"};
    return find_column(row, words, COUNT_OF(words));
}

bool row_find_header(const ConllRow *row, size_t *word_column, size_t *tag_column) {
    static const char *const tags[] = {"ner_tag", "ner",    "ne",      "bio", "iob", "label",
                                       "tag",     "entity", "pos_tag", "pos", "upos"};
    if (row->count > CONLL_COLUMN_LIMIT || cell_is_entity_tag(row_last(row))) {
        return false;
    }
    size_t word = row_find_words(row);
    size_t tag = word < row->count ? find_column(row, tags, COUNT_OF(tags)) : row->count;
    if (tag == row->count) {
        return false;
    }
    *word_column = word;
    *tag_column = tag;
    return true;
}
