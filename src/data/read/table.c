/* CSV and TSV: a header row, and then a record in each row. */
#include <string.h>

#include "data/read/table_dialect.h"

typedef struct {
    TableDialect dialect;
    bool knows_quoting; /* nothing shows what quotes mean until the first one comes */
    const char **names; /* NULL for a column that is left out, having no name and no content */
    Cell header;        /* its text, trimmed */
} Table;

static Fit table_fit(const Sample *sample) {
    if (sample->request.content == CONTENT_TEXT && sample_is_named(sample, ".txt")) {
        return FIT_NONE;
    }
    TableDialect dialect = table_detect(sample);
    if (sample_wants_sentences(sample)) { /* a tie goes to CoNLL */
        bool is_table = sample_is_table(sample) || dialect.sign >= TABLE_SIGN_KNOWN_NAME;
        return is_table ? FIT_POSSIBLE : FIT_NONE;
    }
    bool is_expected =
        sample->request.content == CONTENT_TABLE || sample->request.content == CONTENT_QUESTIONS;
    if (dialect.sign == TABLE_SIGN_HEADER &&
        (is_expected || (dialect.rows > 1 && table_is_regular(&dialect)))) {
        return FIT_CONTENT;
    }
    if (sample_is_table(sample)) {
        return FIT_NAME;
    }
    return is_expected && dialect.sign >= TABLE_SIGN_REGULAR ? FIT_POSSIBLE : FIT_NONE;
}

static void settle_quoting(Table *table, const Input *input, bool has_bare_quotes) {
    table->knows_quoting = true;
    table->dialect.syntax.has_bare_quotes = has_bare_quotes;
    if (has_bare_quotes) {
        event_note(input->listener, "%s: kept the quotes as text, as they do not enclose cells",
                   input->lines.path);
    }
}

static bool fail_quotes(const Lines *lines, QuoteFault fault, Error *error) {
    return FAIL_AT(lines, lines->number, error,
                   "a cell of the row that starts here opens with a quote, %s; put quotes around "
                   "the whole cell, and write each quote in it twice",
                   fault == QUOTES_UNCLOSED
                       ? "which is never closed"
                       : "which is never closed or has more text after its closing quote");
}

/* Splits the next row into the input's scratch row, and leaves it unread. Its size is 0 at the end
 * of the file. */
static bool peek_row(Table *table, Input *input, Cell *text, Error *error) {
    Lines *lines = &input->lines;
    TableRow *row = &input->scratch;
    TableSyntax *syntax = &table->dialect.syntax;
    for (size_t wanted = 1;;) {
        Window window = lines_peek(lines, wanted);
        table_row_split(row, window.text, *syntax);
        if (!table->knows_quoting && memchr(window.text, '"', row->size)) {
            window = lines_peek(lines, SAMPLE_BYTES);
            settle_quoting(table, input, table_has_bare_quotes(window, syntax->delimiter, row));
            continue;
        }
        if (row->seen > RECORD_LIMIT_BYTES + 1) {
            return FAIL_AT(lines, lines->number, error,
                           "the row that starts here is over the limit of %d MiB; %s",
                           RECORD_LIMIT_MIB,
                           row->fault ? "a quote in it may never be closed" : "split it");
        }
        if (row->seen < window.size || window.is_last) {
            *text = (Cell){window.text, row->size - row->has_end};
            return !row->fault || fail_quotes(lines, row->fault, error);
        }
        wanted = 2 * window.size;
    }
}

/* Borrowed until the next call. */
static Cell cell_value(Input *input, size_t column) {
    TableCell cell = table_row_cell(&input->scratch, column);
    if (!cell.is_quoted || !cell_has_any(cell.text, "\"")) {
        return cell.text;
    }
    return cell_undouble_quotes(cell.text, &input->unquoted);
}

/* `taken` has the names so far as its keys. */
static bool name_column(Table *table, Input *input, size_t column, json_t *taken, Error *error) {
    const Lines *lines = &input->lines;
    bool has_header = table->dialect.header == HEADER_PRESENT;
    Cell cell = has_header ? cell_trim(cell_value(input, column)) : (Cell){"", 0};
    if (has_header && !cell.size && !table->names[column]) {
        return true;
    }
    const char *name = cell.size ? arena_copy(&input->arena, cell.text, cell.size)
                       : table->dialect.columns == 1
                           ? "text"
                           : arena_printf(&input->arena, "column_%zu", column + 1);
    json_t *earlier = name ? json_object_get(taken, name) : NULL;
    if (earlier) {
        return FAIL_AT(lines, lines->number, error,
                       "columns %zu and %zu are both named '%.200s'; rename one",
                       (size_t)json_integer_value(earlier), column + 1, name);
    }
    table->names[column] = name;
    return (name && !json_object_set_new(taken, name, json_integer((json_int_t)column + 1))) ||
           FAIL_MEMORY(error);
}

static bool read_header(Table *table, Input *input, bool is_stated, Error *error) {
    Lines *lines = &input->lines;
    Cell text;
    if (!peek_row(table, input, &text, error)) {
        return false;
    }
    const char *unnamed = table->dialect.columns == 1
                              ? "the only column is called 'text'"
                              : "the columns are called column_1, column_2 and so on";
    if (table->dialect.header == HEADER_UNKNOWN) {
        return FAIL_AT(lines, lines->number, error,
                       "'%.*s' could be a header or an example; give --header true if it names the "
                       "columns, or --header false if it is an example, and then %s",
                       (int)cell_shorten(text).size, text.text, unnamed);
    }
    json_t *taken = json_object();
    bool ok = true;
    for (size_t i = 0; ok && i < table->dialect.columns; i++) {
        ok = name_column(table, input, i, taken, error);
    }
    json_decref(taken);
    if (table->dialect.header == HEADER_PRESENT) {
        Cell header = cell_trim(text);
        table->header = (Cell){arena_copy(&input->arena, header.text, header.size), header.size};
        ok = ok && (table->header.text || FAIL_MEMORY(error));
        lines_skip(lines, input->scratch.size);
    } else if (text.size && !is_stated) {
        event_warning(input->listener,
                      "%s:%zu: the file seems to have no header row, so this line is read as data "
                      "and %s; if it is a header, give --header true",
                      lines->path, lines->number, unnamed);
    }
    return ok;
}

static bool table_start(void *state, Input *input, const Sample *sample, Error *error) {
    Table *table = state;
    Lines *lines = &input->lines;
    const TableDialect *dialect = &table->dialect;
    table->dialect = table_detect(sample);
    lines_skip(lines, dialect->start);
    if (dialect->columns > TABLE_COLUMN_LIMIT) {
        return FAIL_AT(lines, lines->number, error,
                       "the table is over the limit of %d columns; remove some",
                       TABLE_COLUMN_LIMIT);
    }
    table->names = arena_alloc(&input->arena, dialect->columns, sizeof *table->names);
    if (!table->names) {
        return FAIL_MEMORY(error);
    }
    /* A column with content gets a name, even if the header has none for it. */
    TableWalk walk = {sample->start, dialect->syntax, &input->scratch, .end = dialect->start};
    while (table_walk_next(&walk)) {
        for (size_t i = 0; i < dialect->columns && i < walk.row->count; i++) {
            table->names[i] = table_row_trimmed(walk.row, i).size ? "" : table->names[i];
        }
    }
    if (strchr(sample->start.text, '"')) {
        settle_quoting(table, input, dialect->syntax.has_bare_quotes);
    }
    if (dialect->has_title && dialect->header) {
        event_note(input->listener, "%s:%zu: the table starts here; skipped the title above it",
                   lines->path, lines->number);
    }
    return read_header(table, input, sample->request.header, error);
}

static bool fail_ragged(const Table *table, const Input *input, Error *error) {
    const Lines *lines = &input->lines;
    size_t count = input->scratch.count;
    return FAIL_AT(lines, lines->number, error,
                   "the row that starts here has %zu cell%s, but the %s has %zu; %s", count,
                   count == 1 ? "" : "s", table->header.size ? "header" : "first row",
                   table->dialect.columns,
                   count > table->dialect.columns
                       ? "put quotes around a cell that holds the delimiter"
                       : "add what is missing, put quotes around a cell that holds a line "
                         "break, or remove the line if it is a note");
}

/* A row may lack or add cells at its end only where that loses nothing. */
static bool fill_record(Table *table, Input *input, Record *record, Error *error) {
    const Lines *lines = &input->lines;
    const TableRow *row = &input->scratch;
    for (size_t i = 0; i < table->dialect.columns; i++) {
        const char *name = table->names[i];
        Cell cell = cell_value(input, i);
        if (!name && cell_trim(cell).size) {
            return FAIL_AT(
                lines, lines->number, error,
                "the row that starts here has text in column %zu, which the header does not name; "
                "name it, or put quotes around a cell that holds the delimiter",
                i + 1);
        }
        if (name && i >= row->count) {
            return fail_ragged(table, input, error);
        }
        if (name && json_object_set_new_nocheck(record->fields, name,
                                                json_stringn_nocheck(cell.text, cell.size))) {
            return FAIL_MEMORY(error);
        }
    }
    for (size_t i = table->dialect.columns; i < row->count; i++) {
        if (i == TABLE_COLUMN_LIMIT || cell_trim(table_row_cell(row, i).text).size) {
            return fail_ragged(table, input, error);
        }
    }
    record->line = lines->number;
    record->has_decimal_commas = table->dialect.syntax.delimiter == ';';
    return true;
}

/* As in files that were joined. In a single column, the name may as well be a cell. */
static bool is_repeated_header(const Table *table, Cell text) {
    return table->dialect.columns > 1 && table->header.size &&
           cell_equal(cell_trim(text), table->header);
}

static bool table_next(void *state, Input *input, Record *record, Error *error) {
    Table *table = state;
    const TableRow *row = &input->scratch;
    while (!record->line) {
        Cell text;
        if (!peek_row(table, input, &text, error)) {
            return false;
        }
        if (!row->size) {
            return true;
        }
        bool is_empty_cell = table->dialect.columns == 1 && table_row_cell(row, 0).is_quoted;
        if (!row->filled && !is_empty_cell) {
            input->skipped[SKIPPED_EMPTY]++;
        } else if (is_repeated_header(table, text)) {
            input->skipped[SKIPPED_HEADER]++;
        } else if (!fill_record(table, input, record, error)) {
            return false;
        }
        lines_skip(&input->lines, row->size);
    }
    return true;
}

const Format TABLE_FORMAT = {table_fit, sizeof(Table), table_start, table_next, NULL};
