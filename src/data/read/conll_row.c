#include "data/read/conll_row.h"

#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "text/unicode.h"

static bool is_space(char character) {
    return character == ' ' || character == '\t' || character == '\f' || character == '\v';
}

Cell cell_trim_ascii(Cell cell) {
    while (cell.size && is_space(cell.text[0])) {
        cell = (Cell){cell.text + 1, cell.size - 1};
    }
    while (cell.size && is_space(cell.text[cell.size - 1])) {
        cell.size--;
    }
    return cell;
}

Cell cell_trim(Cell cell) {
    /* U+FEFF is the mark of a file that was appended to another. */
    static const char *const spaces[] = {"\xc2\xa0", "\xe3\x80\x80", "\xef\xbb\xbf"};
    size_t size_before;
    do {
        cell = cell_trim_ascii(cell);
        size_before = cell.size;
        for (size_t i = 0; i < COUNT_OF(spaces); i++) {
            size_t size = strlen(spaces[i]);
            if (cell_starts_with(cell, spaces[i])) {
                cell = (Cell){cell.text + size, cell.size - size};
            }
            if (cell.size >= size && memcmp(cell.text + cell.size - size, spaces[i], size) == 0) {
                cell.size -= size;
            }
        }
    } while (cell.size < size_before);
    return cell;
}

Cell cell_unquote(Cell cell) {
    bool is_quoted = cell.size > 2 && cell.text[0] == '"' && cell.text[cell.size - 1] == '"';
    return is_quoted ? (Cell){cell.text + 1, cell.size - 2} : cell;
}

Cell cell_shorten(Cell cell) {
    enum { SHOWN_BYTES = 60 };
    return (Cell){cell.text, text_valid_size((Text){
                                 cell.text, cell.size < SHOWN_BYTES ? cell.size : SHOWN_BYTES})};
}

Cell cell_undouble_quotes(Cell cell, Bytes *memory) {
    bytes_truncate(memory, 0);
    for (size_t at = 0; at < cell.size;) {
        const char *quote = memchr(cell.text + at, '"', cell.size - at);
        size_t end = quote ? (size_t)(quote - cell.text) + 1 : cell.size;
        bytes_append(memory, cell.text + at, end - at);
        at = end + (end < cell.size && cell.text[end] == '"');
    }
    return (Cell){bytes_text(memory), memory->size};
}

bool cell_equal(Cell a, Cell b) {
    return a.size == b.size && memcmp(a.text, b.text, a.size) == 0;
}

bool cell_is(Cell cell, const char *text) {
    return cell_equal(cell, (Cell){text, strlen(text)});
}

bool cell_starts_with(Cell cell, const char *prefix) {
    size_t size = strlen(prefix);
    return cell.size >= size && memcmp(cell.text, prefix, size) == 0;
}

bool cell_has_any(Cell cell, const char *characters) {
    for (; *characters; characters++) {
        if (memchr(cell.text, *characters, cell.size)) {
            return true;
        }
    }
    return false;
}

bool cell_may_be_word(Cell cell) {
    enum { LONG_WORD_BYTES = 48, LONG_WORD_IDEOGRAPHS = 4 }; /* most words are within these */
    size_t ideographs = 0;
    for (size_t i = 0; i < cell.size; i++) { /* U+3000 to U+9FFF, which includes kana */
        ideographs += (unsigned char)cell.text[i] >= 0xe3 && (unsigned char)cell.text[i] <= 0xe9;
    }
    return cell.size <= LONG_WORD_BYTES && ideographs <= LONG_WORD_IDEOGRAPHS &&
           !cell_has_any(cell, " ") && !(cell_starts_with(cell, "[") && cell_has_any(cell, "'\","));
}

bool cell_is_entity_tag(Cell cell) {
    cell = cell_trim(cell_unquote(cell_trim(cell)));
    return cell_is(cell, "O") || (cell.size > 2 && strchr("BIESLUM", cell.text[0]) &&
                                  strchr("-_", cell.text[1]) && !cell_has_any(cell, "\"]}"));
}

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
        size_t place = row->count < CONLL_COLUMN_LIMIT ? row->count : CONLL_COLUMN_LIMIT - 1;
        row->cells[place] = cell_trim_ascii((Cell){rest.text, size});
        row->count++;
        rest = cell_trim_ascii((Cell){rest.text + size, rest.size - size});
    }
}

Cell row_last(const ConllRow *row) {
    return row->cells[(row->count < CONLL_COLUMN_LIMIT ? row->count : CONLL_COLUMN_LIMIT) - 1];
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
