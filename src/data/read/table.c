/* CSV and TSV: a header row, and then a record in each row. */
#include <string.h>

#include "base/arena.h"
#include "data/read/column_names.h"
#include "data/read/table_dialect.h"

typedef struct {
    TableDialect dialect;
    bool knows_quoting; /* nothing shows what quotes mean until the first one comes */
    TableRow row;
    Arena arena;
    const char **names; /* NULL for a column that is left out, having no name and no content */
    Bytes header;       /* its text */
    Bytes unquoted;
    size_t empty_rows;
    size_t repeated_headers;
} Table;

static Fit table_fit(const Sample *sample) {
    if (sample->content == CONTENT_TEXT && sample_is_named(sample, ".txt")) {
        return FIT_NONE;
    }
    TableDialect dialect = table_detect(sample);
    if (sample_wants_sentences(sample)) { /* a tie goes to CoNLL */
        bool is_table = sample_is_table(sample) || dialect.sign >= TABLE_SIGN_KNOWN_NAME;
        return is_table ? FIT_POSSIBLE : FIT_NONE;
    }
    bool is_expected = sample->content == CONTENT_TABLE;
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
    return FAIL_INPUT(error,
                      "%s:%zu: a cell of the row that starts here opens with a quote, %s; put "
                      "quotes around the whole cell, and write each quote in it twice",
                      lines->path, lines->number,
                      fault == QUOTES_UNCLOSED
                          ? "which is never closed"
                          : "which is never closed or has more text after its closing quote");
}

/* Splits the next row and leaves it unread. Its size is 0 at the end of the file. */
static bool peek_row(Table *table, Input *input, Window *window, Error *error) {
    Lines *lines = &input->lines;
    TableRow *row = &table->row;
    TableSyntax *syntax = &table->dialect.syntax;
    for (size_t wanted = 1;;) {
        if (!lines_peek(lines, wanted, window, error)) {
            return false;
        }
        table_row_split(row, window->text, *syntax);
        if (!table->knows_quoting && memchr(window->text, '"', row->size)) {
            if (!lines_peek(lines, SAMPLE_BYTES, window, error)) {
                return false;
            }
            settle_quoting(table, input, table_has_bare_quotes(*window, syntax->delimiter, row));
            continue;
        }
        if (row->seen > RECORD_LIMIT_BYTES + 1) {
            return FAIL_INPUT(error,
                              "%s:%zu: the row that starts here is over the limit of %d MiB; %s",
                              lines->path, lines->number, RECORD_LIMIT_MIB,
                              row->fault ? "a quote in it may never be closed" : "split it");
        }
        if (row->seen < window->size || window->is_last) {
            break;
        }
        wanted = 2 * window->size;
    }
    if (row->cells.failed) {
        return FAIL_MEMORY(error);
    }
    return !row->fault || fail_quotes(lines, row->fault, error);
}

/* Borrowed until the next call. */
static Cell cell_value(Table *table, size_t column) {
    TableCell cell = table_row_cell(&table->row, column);
    if (!cell.is_quoted || !cell_has_any(cell.text, "\"")) {
        return cell.text;
    }
    return cell_undouble_quotes(cell.text, &table->unquoted);
}

/* `taken` has the names so far as its keys. */
static bool name_column(Table *table, const Lines *lines, size_t column, json_t *taken,
                        Error *error) {
    bool has_header = table->dialect.header == HEADER_PRESENT;
    Cell cell = has_header ? cell_trim(cell_value(table, column)) : (Cell){"", 0};
    if (has_header && !cell.size && !table->names[column]) {
        return true;
    }
    const char *name = cell.size ? arena_copy(&table->arena, cell.text, cell.size)
                       : table->dialect.columns == 1
                           ? "text"
                           : arena_printf(&table->arena, "column_%zu", column + 1);
    json_t *earlier = name ? json_object_get(taken, name) : NULL;
    if (earlier) {
        return FAIL_INPUT(error, "%s:%zu: columns %zu and %zu are both named '%.200s'; rename one",
                          lines->path, lines->number, (size_t)json_integer_value(earlier),
                          column + 1, name);
    }
    table->names[column] = name;
    return (name && !table->unquoted.failed &&
            !json_object_set_new(taken, name, json_integer((json_int_t)column + 1))) ||
           FAIL_MEMORY(error);
}

static bool read_header(Table *table, Input *input, bool is_stated, Error *error) {
    Lines *lines = &input->lines;
    Window window;
    if (!peek_row(table, input, &window, error)) {
        return false;
    }
    Cell text = {window.text, table->row.size - table->row.has_end};
    const char *unnamed = table->dialect.columns == 1
                              ? "the only column is called 'text'"
                              : "the columns are called column_1, column_2 and so on";
    if (table->dialect.header == HEADER_UNKNOWN) {
        return FAIL_INPUT(
            error,
            "%s:%zu: '%.*s' could be a header or an example; give --header true if it names the "
            "columns, or --header false if it is an example, and then %s",
            lines->path, lines->number, (int)cell_shorten(text).size, text.text, unnamed);
    }
    json_t *taken = json_object();
    bool ok = true;
    for (size_t i = 0; ok && i < table->dialect.columns; i++) {
        ok = name_column(table, lines, i, taken, error);
    }
    json_decref(taken);
    if (table->dialect.header == HEADER_PRESENT) {
        bytes_append(&table->header, text.text, text.size);
        lines_skip(lines, table->row.size);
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
        return FAIL_INPUT(error, "%s:%zu: the table is over the limit of %d columns; remove some",
                          lines->path, lines->number, TABLE_COLUMN_LIMIT);
    }
    table->names = arena_alloc(&table->arena, dialect->columns, sizeof *table->names);
    if (!table->names) {
        return FAIL_MEMORY(error);
    }
    /* A column with content gets a name, even if the header has none for it. */
    TableWalk walk = {sample->start, dialect->syntax, &table->row, .end = dialect->start};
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
    return read_header(table, input, sample->header, error);
}

static bool fail_ragged(const Table *table, const Lines *lines, Error *error) {
    size_t count = table->row.count;
    return FAIL_INPUT(error,
                      "%s:%zu: the row that starts here has %zu cell%s, but the %s has %zu; %s",
                      lines->path, lines->number, count, count == 1 ? "" : "s",
                      table->header.size ? "header" : "first row", table->dialect.columns,
                      count > table->dialect.columns
                          ? "put quotes around a cell that holds the delimiter"
                          : "add what is missing, put quotes around a cell that holds a line "
                            "break, or remove the line if it is a note");
}

/* A row may lack or add cells at its end only where that loses nothing. */
static bool fill_record(Table *table, const Lines *lines, Record *record, Error *error) {
    const TableRow *row = &table->row;
    for (size_t i = 0; i < table->dialect.columns; i++) {
        const char *name = table->names[i];
        Cell cell = cell_value(table, i);
        if (!name && cell_trim(cell).size) {
            return FAIL_INPUT(error,
                              "%s:%zu: the row that starts here has text in column %zu, which the "
                              "header does not name; name it, or put quotes around a cell that "
                              "holds the delimiter",
                              lines->path, lines->number, i + 1);
        }
        if (name && i >= row->count) {
            return fail_ragged(table, lines, error);
        }
        if (name && json_object_set_new_nocheck(record->fields, name,
                                                json_stringn_nocheck(cell.text, cell.size))) {
            return FAIL_MEMORY(error);
        }
    }
    for (size_t i = table->dialect.columns; i < row->count; i++) {
        if (i == TABLE_COLUMN_LIMIT || cell_trim(table_row_cell(row, i).text).size) {
            return fail_ragged(table, lines, error);
        }
    }
    record->line = lines->number;
    record->has_decimal_commas = table->dialect.syntax.delimiter == ';';
    return !table->unquoted.failed || FAIL_MEMORY(error);
}

/* As in files that were joined. In a single column, the name may as well be a cell. */
static bool is_repeated_header(const Table *table, Window window) {
    return table->dialect.columns > 1 && table->header.size &&
           cell_equal(cell_trim((Cell){window.text, table->row.size - table->row.has_end}),
                      cell_trim((Cell){table->header.data, table->header.size}));
}

static bool table_next(void *state, Input *input, Record *record, Error *error) {
    Table *table = state;
    const TableRow *row = &table->row;
    while (!record->line) {
        Window window;
        if (!peek_row(table, input, &window, error)) {
            return false;
        }
        if (!row->size) {
            input_report_skipped(input, table->empty_rows, "empty");
            input_report_skipped(input, table->repeated_headers, "repeated header");
            return true;
        }
        bool is_empty_cell = table->dialect.columns == 1 && table_row_cell(row, 0).is_quoted;
        if (!row->filled && !is_empty_cell) {
            table->empty_rows++;
        } else if (is_repeated_header(table, window)) {
            table->repeated_headers++;
        } else if (!fill_record(table, &input->lines, record, error)) {
            return false;
        }
        lines_skip(&input->lines, row->size);
    }
    return true;
}

static void table_finish(void *state) {
    Table *table = state;
    bytes_free(&table->row.cells);
    bytes_free(&table->header);
    bytes_free(&table->unquoted);
    arena_free(&table->arena);
}

const Format TABLE_FORMAT = {table_fit, sizeof(Table), table_start, table_next, table_finish};
