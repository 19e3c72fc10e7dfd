#include "data/read/word_table_dialect.h"

#include <stdint.h>
#include <string.h>
#include <strings.h>

enum { TITLE_ROWS = 5, JUDGED_ROWS = 1000, LONG_SENTENCE_WORDS = 200 };

/* "Sentence #", "sent_id" and the like, but not "sentiment". */
static bool names_sentences(Cell name) {
    return name.size >= 4 && strncasecmp(name.text, "sent", 4) == 0 &&
           (name.size == 4 || !strchr("iI", name.text[4]) || name.size == strlen("sentid"));
}

/* Sets the columns if the row names the words, and the tags or the sentences. */
static bool read_header(const TableRow *row, WordDialect *dialect) {
    if (row->count > CONLL_COLUMN_LIMIT || row->filled < 2) {
        return false;
    }
    Row names = {.count = row->count};
    size_t sentence_column = SIZE_MAX;
    for (size_t i = row->count; i-- > 0;) {
        names.cells[i] = cell_trim(table_row_cell(row, i).text);
        sentence_column = names_sentences(names.cells[i]) ? i : sentence_column;
    }
    while (names.count > 1 && !row_last(&names).size) {
        names.count--;
    }
    size_t word_column = row_find_words(&names);
    size_t tag_column = word_column;
    if (!row_find_header(&names, &word_column, &tag_column) &&
        (word_column == names.count || sentence_column == SIZE_MAX || row->filled > 2)) {
        return false;
    }
    dialect->columns = names.count;
    dialect->word_column = word_column;
    dialect->tag_column = tag_column;
    dialect->sentence_column = sentence_column;
    return true;
}

bool word_table_repeats_header(const WordDialect *dialect, const TableRow *row) {
    WordDialect found;
    return dialect->header_line &&
           !cell_is_entity_tag(table_row_cell(row, dialect->tag_column).text) &&
           read_header(row, &found) && found.word_column == dialect->word_column &&
           found.tag_column == dialect->tag_column;
}

/* Returns the offset of the row after the header, or 0. */
static size_t find_header(Window start, WordDialect *dialect, TableRow *row) {
    size_t line = 1;
    for (size_t at = 0, rows = 0; at < start.size && rows <= TITLE_ROWS; line++) {
        table_row_split(row, start.text + at, dialect->syntax);
        if (memchr(start.text + at, '\n', row->size - row->has_end) ||
            cell_is_entity_tag(table_row_cell(row, row->count - 1).text)) {
            return 0;
        }
        at += row->size;
        rows += row->filled > 0;
        if (read_header(row, dialect)) {
            dialect->header_line = line;
            return at;
        }
    }
    return 0;
}

static Fit judge(Window start, size_t at, const WordDialect *dialect, TableRow *row) {
    size_t rows = 0;
    size_t words = 0;
    size_t entity_tags = 0;
    bool has_breaks = false;
    for (bool follows_blank = false; at < start.size && rows < JUDGED_ROWS; at += row->size) {
        table_row_split(row, start.text + at, dialect->syntax);
        if (row->filled) {
            has_breaks |= rows++ && follows_blank;
            words += row->count >= dialect->columns &&
                     cell_may_be_word(cell_trim(table_row_cell(row, dialect->word_column).text));
            Cell tag = cell_trim(table_row_cell(row, dialect->tag_column).text);
            entity_tags += cell_is_entity_tag(tag) && cell_may_be_word(tag);
        }
        follows_blank = !row->filled;
    }
    if (2 * words <= rows && 2 * entity_tags <= rows) {
        return FIT_NONE;
    }
    if (dialect->sentence_column != SIZE_MAX) {
        return FIT_CERTAIN;
    }
    /* Without breaks, some other column may tell the sentences apart. With tabs, this is CoNLL. */
    bool may_be_one_sentence = dialect->columns == 2 && rows <= LONG_SENTENCE_WORDS;
    if (dialect->syntax.delimiter == '\t' || !(has_breaks || may_be_one_sentence)) {
        return FIT_NONE;
    }
    return 2 * entity_tags > rows || (dialect->header_line && has_breaks) ? FIT_CONTENT : FIT_NONE;
}

static size_t find_stray_line(Window start, const WordDialect *dialect, TableRow *row) {
    for (size_t at = 0, line = 1; at < start.size; at += row->size, line++) {
        table_row_split(row, start.text + at, dialect->syntax);
        if (row->filled && !cell_starts_with(table_row_cell(row, 0).text, "-DOCSTART-")) {
            return cell_is_entity_tag(table_row_cell(row, dialect->tag_column).text) ? 0 : line;
        }
    }
    return 0;
}

WordDialect word_table_detect(const Sample *sample) {
    WordDialect best = {.fit = FIT_NONE};
    TableRow row = {0};
    for (const char *delimiter = "\t;,"; *delimiter; delimiter++) {
        WordDialect dialect = {
            .syntax = {*delimiter, table_has_bare_quotes(sample->start, *delimiter, &row), true},
            .columns = 2,
            .tag_column = 1,
            .sentence_column = SIZE_MAX};
        size_t first_row = find_header(sample->start, &dialect, &row);
        dialect.fit = judge(sample->start, first_row, &dialect, &row);
        best = dialect.fit > best.fit ? dialect : best;
    }
    if (best.fit && !best.header_line) {
        best.stray_line = find_stray_line(sample->start, &best, &row);
    }
    bytes_free(&row.cells);
    return best;
}
