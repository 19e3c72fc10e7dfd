/* Tagged words as a spreadsheet holds them: a row for each word, and between sentences an empty row
 * or a new value in a column of sentence numbers. */
#include <stdint.h>
#include <string.h>

#include "base/arena.h"
#include "data/read/word_table_dialect.h"

typedef struct {
    WordDialect dialect;
    TableRow row;
    Line held; /* read, but of the next sentence; valid until the next line is read */
    Arena arena;
    const char *names[CONLL_COLUMN_LIMIT]; /* NULL for a column that is left out */
    Bytes word_lines;                      /* size_t */
    Bytes sentence_id;
    Bytes unquoted;
    size_t sentence_bytes;
    size_t empty_rows;
    size_t markers;
    size_t headers;
} WordTable;

static Fit word_table_fit(const Sample *sample) {
    return sample_wants_sentences(sample) ? word_table_detect(sample).fit : FIT_NONE;
}

static bool is_taken(const WordTable *table, const char *name) {
    for (size_t i = 0; i < table->dialect.columns; i++) {
        if (table->names[i] && strcmp(table->names[i], name) == 0) {
            return true;
        }
    }
    return false;
}

static bool word_table_start(void *state, Input *input, const Sample *sample, Error *error) {
    WordTable *table = state;
    const WordDialect *dialect = &table->dialect;
    table->dialect = word_table_detect(sample);
    if (dialect->stray_line) {
        return FAIL_INPUT(error,
                          "%s:%zu: this line does not end in a tag such as O or B-LOC, as the "
                          "others do; if it is a title or a header, remove it or write 'word%ctag'",
                          input->lines.path, dialect->stray_line, dialect->syntax.delimiter);
    }
    table->names[dialect->tag_column] = "ner_tags";
    table->names[dialect->word_column] = "tokens";
    Line line = {0};
    while (line.number < dialect->header_line) {
        if (!lines_next(&input->lines, &line, error)) {
            return false;
        }
    }
    if (!line.text) {
        return true;
    }
    event_note(input->listener, "%s:%zu: skipped the header row%s", input->lines.path, line.number,
               line.number > 1 ? " and the lines above it" : "");
    table_row_split(&table->row, line.text, dialect->syntax);
    for (size_t i = dialect->word_column; i < dialect->columns; i++) {
        Cell cell = cell_trim(table_row_cell(&table->row, i).text);
        const char *name = arena_copy(&table->arena, cell.text, cell.size);
        if (!name) {
            return FAIL_MEMORY(error);
        }
        if (!table->names[i] && name[0] && i != dialect->sentence_column &&
            !is_taken(table, name)) {
            table->names[i] = name;
        }
    }
    return true;
}

static bool check_row(const WordTable *table, const char *path, size_t line, Error *error) {
    const TableRow *row = &table->row;
    size_t columns = table->dialect.columns;
    size_t used = row->count;
    while (used > columns && used <= TABLE_COLUMN_LIMIT &&
           !cell_trim(table_row_cell(row, used - 1).text).size) {
        used--;
    }
    if (row->fault) {
        return FAIL_INPUT(error,
                          "%s:%zu: a cell opens with a quote that does not enclose it; write the "
                          "word \" as \"\"\"\"",
                          path, line);
    }
    return used == columns ||
           FAIL_INPUT(error, "%s:%zu: the row has %zu cell%s, but the others have %zu; %s", path,
                      line, used, used == 1 ? "" : "s", columns,
                      used > columns ? "put quotes around a word that holds the delimiter"
                                     : "add what is missing, or remove the line if it is a note");
}

static bool append_cell(WordTable *table, size_t column, json_t *fields) {
    const char *name = table->names[column];
    TableCell cell = table_row_cell(&table->row, column);
    Cell text = cell.is_quoted ? cell_undouble_quotes(cell.text, &table->unquoted) : cell.text;
    /* As in CoNLL, a word may be a no-break space. */
    text = column == table->dialect.word_column ? cell_trim_ascii(text) : cell_trim(text);
    return (json_object_get(fields, name) || !json_object_set_new(fields, name, json_array())) &&
           !table->unquoted.failed &&
           !json_array_append_new(json_object_get(fields, name),
                                  json_stringn_nocheck(text.text, text.size));
}

static bool add_word(WordTable *table, size_t line, Record *record, Error *error) {
    if (!record->line) {
        record->line = line;
        table->sentence_bytes = 0;
        bytes_truncate(&table->word_lines, 0);
    }
    table->sentence_bytes += table->row.size;
    if (!record_check_sentence(record, BYTES_COUNT(&table->word_lines, size_t) + 1,
                               table->sentence_bytes, error)) {
        return false;
    }
    for (size_t i = 0; i < table->dialect.columns; i++) {
        if (table->names[i] && !append_cell(table, i, record->fields)) {
            return FAIL_MEMORY(error);
        }
    }
    BYTES_PUSH(&table->word_lines, size_t, line);
    record->item_lines = BYTES_ITEMS(&table->word_lines, size_t);
    return !(table->word_lines.failed || table->sentence_id.failed) || FAIL_MEMORY(error);
}

/* The number may stand on each of a sentence's rows, or only on its first. */
static bool takes_new_id(WordTable *table) {
    Cell id = cell_trim(table_row_cell(&table->row, table->dialect.sentence_column).text);
    if (!id.size ||
        cell_equal(id, (Cell){bytes_text(&table->sentence_id), table->sentence_id.size})) {
        return false;
    }
    bytes_truncate(&table->sentence_id, 0);
    bytes_append(&table->sentence_id, id.text, id.size);
    return true;
}

static bool word_table_next(void *state, Input *input, Record *record, Error *error) {
    WordTable *table = state;
    const WordDialect *dialect = &table->dialect;
    const TableRow *row = &table->row;
    for (Line line = table->held; line.text || lines_next(&input->lines, &line, error);
         line.text = NULL) {
        table->held.text = NULL;
        if (!line.text) {
            if (!record->line) {
                input_report_skipped(input, table->empty_rows, "empty");
                input_report_skipped(input, table->markers, "-DOCSTART-");
                input_report_skipped(input, table->headers, "repeated header");
            }
            return true;
        }
        table_row_split(&table->row, line.text, dialect->syntax);
        if (row->cells.failed) {
            return FAIL_MEMORY(error);
        }
        if (!row->filled && dialect->sentence_column != SIZE_MAX) {
            table->empty_rows++;
            continue;
        }
        bool is_marker =
            cell_starts_with(table_row_cell(row, dialect->word_column).text, "-DOCSTART-");
        bool is_header = word_table_repeats_header(dialect, row);
        table->markers += is_marker;
        table->headers += is_header;
        bool is_word = row->filled && !is_marker && !is_header;
        if (is_word && !check_row(table, record->path, line.number, error)) {
            return false;
        }
        if ((!is_word || takes_new_id(table)) && record->line) {
            table->held = is_word ? line : (Line){0};
            return true;
        }
        if (is_word && !add_word(table, line.number, record, error)) {
            return false;
        }
    }
    return false;
}

static void word_table_finish(void *state) {
    WordTable *table = state;
    bytes_free(&table->row.cells);
    arena_free(&table->arena);
    bytes_free(&table->word_lines);
    bytes_free(&table->sentence_id);
    bytes_free(&table->unquoted);
}

const Format WORD_TABLE_FORMAT = {word_table_fit, sizeof(WordTable), word_table_start,
                                  word_table_next, word_table_finish};
