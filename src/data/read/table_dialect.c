#include "data/read/table_dialect.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "data/read/column_names.h"

enum { TITLE_ROWS = 5, WALK_ROWS = 200, NAME_WORDS = 4, NAME_BYTES = 48, JUDGED_COLUMNS = 32 };

/* A walk over the sample's first whole rows that are not empty. */
typedef struct {
    Window window;
    TableSyntax syntax;
    TableRow *row;
    size_t start; /* of the row */
    size_t end;
    size_t rows;
} Walk;

static Walk walk_start(const Sample *sample, const TableDialect *dialect, TableRow *row) {
    return (Walk){sample->start, dialect->syntax, row, .end = dialect->start};
}

static bool walk_next(Walk *walk) {
    while (walk->end < walk->window.size && walk->rows < WALK_ROWS) {
        walk->start = walk->end;
        table_row_split(walk->row, walk->window.text + walk->start, walk->syntax);
        walk->end += walk->row->size;
        bool is_cut = !walk->row->has_end || walk->row->fault == QUOTES_UNCLOSED;
        if (is_cut && !walk->window.is_last) {
            return false;
        }
        if (walk->row->filled) {
            walk->rows++;
            return true;
        }
    }
    return false;
}

static Cell trimmed(const TableRow *row, size_t column) {
    return cell_trim(table_row_cell(row, column).text);
}

static bool is_prose(Cell cell) {
    size_t words = 1;
    for (size_t i = 0; i < cell.size; i++) {
        words += cell.text[i] == ' ';
    }
    return words > NAME_WORDS || cell.size > NAME_BYTES ||
           (words > 1 && strchr(".!", cell.text[cell.size - 1]));
}

/* What one row shows. */
typedef struct {
    size_t known; /* names such as "text" and "label" */
    size_t prose;
    size_t spaced;   /* cells with a space after their delimiter */
    bool is_counted; /* the names that pandas gives by default: 0, 1, 2 */
} RowLook;

static RowLook look_at(const TableRow *row) {
    RowLook look = {.is_counted = true};
    size_t first_named = !trimmed(row, 0).size;
    for (size_t i = first_named; i < row->count && i < TABLE_COLUMN_LIMIT; i++) {
        Cell cell = trimmed(row, i);
        look.known += column_role(cell) != COLUMN_UNKNOWN;
        look.prose += is_prose(cell);
        look.spaced += i && !table_row_cell(row, i).is_quoted &&
                       cell_starts_with(table_row_cell(row, i).text, " ");
        look.is_counted &= cell_is_number(cell) && strtoul(cell.text, NULL, 10) == i - first_named;
    }
    return look;
}

/* Moves the start to the walk's row, and counts the rows that fit it. */
static void start_at(const Sample *sample, TableDialect *dialect, const Walk *at) {
    dialect->start = at->start;
    dialect->has_title = at->rows > 1;
    dialect->columns = at->row->count;
    dialect->syntax.skips_spaces =
        at->row->count > 1 && look_at(at->row).spaced == at->row->count - 1;
    for (Walk walk = walk_start(sample, dialect, at->row); walk_next(&walk);) {
        dialect->rows++;
        dialect->fitting += walk.row->count == dialect->columns;
    }
}

bool table_is_regular(const TableDialect *dialect) {
    return 4 * dialect->fitting >= 3 * dialect->rows;
}

/* A row with known names. Those above it are a title only if they cannot be rows of its table. */
static bool find_known_header(const Sample *sample, TableDialect *dialect, TableRow *row) {
    size_t widest_above = 0;
    for (Walk walk = walk_start(sample, dialect, row); walk_next(&walk);) {
        RowLook look = look_at(row);
        if (row->count > 1 && look.known && (look.known > 1 || widest_above < row->count)) {
            TableDialect found = *dialect;
            start_at(sample, &found, &walk);
            bool is_sure = look.known > 1 || (!found.has_title && !look.prose);
            if (!is_sure && !table_is_regular(&found)) {
                return false;
            }
            *dialect = found;
            dialect->sign = TABLE_SIGN_HEADER;
            dialect->has_header = true;
            return true;
        }
        size_t width = look.known ? SIZE_MAX : row->filled; /* it may head a single column */
        widest_above = width > widest_above ? width : widest_above;
        if (walk.rows > TITLE_ROWS) {
            break;
        }
    }
    return false;
}

/* Unknown names head the table unless some look like the cells below them and none stands out. */
static bool starts_with_header(const Sample *sample, const TableDialect *dialect, TableRow *row) {
    Walk walk = walk_start(sample, dialect, row);
    walk_next(&walk);
    RowLook look = look_at(row);
    if (look.is_counted) {
        return true;
    }
    Cell names[JUDGED_COLUMNS];
    size_t numbers[JUDGED_COLUMNS] = {0};
    size_t count = dialect->columns < JUDGED_COLUMNS ? dialect->columns : JUDGED_COLUMNS;
    for (size_t i = 0; i < count; i++) {
        names[i] = trimmed(row, i);
    }
    bool looks_like_data = look.prose;
    while (walk_next(&walk)) {
        size_t repeats = 0;
        for (size_t i = 0; i < count; i++) {
            numbers[i] += cell_is_number(trimmed(row, i));
            repeats += names[i].size && cell_equal(names[i], trimmed(row, i));
        }
        looks_like_data |= repeats && repeats < row->filled;
    }
    for (size_t i = 0; i < count; i++) {
        if (cell_is_number(names[i])) {
            looks_like_data = true;
        } else if (names[i].size && numbers[i] && numbers[i] + 1 == walk.rows) {
            return true;
        }
    }
    return !looks_like_data;
}

/* As in prose, a space follows each delimiter. */
static bool is_punctuated(const Walk *walk) {
    return walk->syntax.delimiter != '\t' && look_at(walk->row).spaced + 1 == walk->row->count;
}

static void judge_rows_from(const Sample *sample, TableDialect *dialect, const Walk *walk) {
    bool has_prose = look_at(walk->row).prose;
    bool may_be_prose = is_punctuated(walk);
    start_at(sample, dialect, walk);
    dialect->has_header = starts_with_header(sample, dialect, walk->row);
    if (may_be_prose &&
        !(dialect->has_header && dialect->fitting == dialect->rows && sample_is_table(sample))) {
        return;
    }
    if (table_is_regular(dialect) && dialect->rows >= walk->rows) {
        dialect->sign = TABLE_SIGN_REGULAR;
    } else if (!dialect->has_title && dialect->has_header && !has_prose) {
        dialect->sign = TABLE_SIGN_NAMES;
    }
}

/* Without known names, a title is a row that fills only its first cell, or that is prose. */
static void find_regular_rows(const Sample *sample, TableDialect *dialect, TableRow *row) {
    const TableDialect untried = *dialect;
    bool may_be_title = true;
    for (Walk walk = walk_start(sample, dialect, row);
         may_be_title && !dialect->sign && walk.rows <= TITLE_ROWS && walk_next(&walk);) {
        if (row->filled > 1 || !trimmed(row, 0).size) {
            may_be_title = is_punctuated(&walk);
            *dialect = untried;
            judge_rows_from(sample, dialect, &walk);
        }
    }
}

static TableDialect start_dialect(const Sample *sample, char delimiter, size_t start,
                                  TableRow *row) {
    bool has_bare_quotes = table_has_bare_quotes(sample->start, delimiter, row);
    return (TableDialect){.syntax = {delimiter, has_bare_quotes, false}, .start = start};
}

static TableDialect try_delimiter(const Sample *sample, char delimiter, size_t start,
                                  TableRow *row) {
    TableDialect dialect = start_dialect(sample, delimiter, start, row);
    /* Bars are too common in text to count without known names. */
    if (!find_known_header(sample, &dialect, row) && (delimiter != '|' || start)) {
        find_regular_rows(sample, &dialect, row);
    }
    return dialect;
}

/* With nothing to compare it to, a name is one word, or has a known one as in "Product review". */
static bool is_lone_name(Cell cell) {
    const char *space = memrchr(cell.text, ' ', cell.size);
    if (is_prose(cell) || !space) {
        return !is_prose(cell) && !(cell.size > NAME_BYTES / 4 && (cell.text[0] & 0x80));
    }
    Cell first = {cell.text, strcspn(cell.text, " ")};
    Cell last = {space + 1, cell.size - (size_t)(space + 1 - cell.text)};
    return column_role(first) == COLUMN_TEXT || column_role(last) == COLUMN_TEXT;
}

static TableDialect try_one_column(const Sample *sample, size_t start, TableRow *row) {
    TableDialect dialect = start_dialect(sample, '\0', start, row);
    dialect.columns = 1;
    for (Walk walk = walk_start(sample, &dialect, row); walk_next(&walk);) {
        Cell cell = trimmed(row, 0);
        if (walk.rows == 1) {
            dialect.start = walk.start;
            dialect.has_header = is_lone_name(cell);
        }
        if (column_role(cell) == COLUMN_TEXT && (walk.rows == 1 || sample_is_table(sample))) {
            dialect.start = walk.start;
            dialect.has_title = walk.rows > 1;
            dialect.has_header = true;
            dialect.sign = dialect.has_title ? TABLE_SIGN_NAMES : TABLE_SIGN_KNOWN_NAME;
            break;
        }
        if (walk.rows > TITLE_ROWS) {
            break;
        }
    }
    return dialect;
}

static bool is_better(const TableDialect *a, const TableDialect *b) {
    if (a->sign != b->sign) {
        return a->sign > b->sign;
    }
    return a->sign && a->fitting * b->rows > b->fitting * a->rows;
}

/* Excel's "sep=;", which may be in quotes. Returns the offset of the next line, or 0. */
static size_t read_separator_line(const char *text, char *delimiter) {
    const char *setting = text + (*text == '"');
    if (strncasecmp(setting, "sep=", 4) != 0 || !setting[4] || !strchr(",;\t|", setting[4])) {
        return 0;
    }
    *delimiter = setting[4];
    const char *end = setting + 5 + strspn(setting + 5, "\",;\t| ");
    return *end == '\n' ? (size_t)(end + 1 - text) : 0;
}

TableDialect table_detect(const Sample *sample, TableRow *row) {
    /* Of delimiters that do equally well, the one that is rarest in text wins. */
    static const char delimiters[] = "\t;,|";
    char stated = '\0';
    size_t start = read_separator_line(sample->start.text, &stated);
    TableDialect best = try_one_column(sample, start, row);
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        if (!start || *delimiter == stated) {
            TableDialect dialect = try_delimiter(sample, *delimiter, start, row);
            best = is_better(&dialect, &best) ? dialect : best;
        }
    }
    best.sign = start ? TABLE_SIGN_HEADER : best.sign;
    return best;
}

void table_find_filled_columns(const Sample *sample, const TableDialect *dialect, TableRow *row,
                               bool *is_filled) {
    for (Walk walk = walk_start(sample, dialect, row); walk_next(&walk);) {
        for (size_t i = 0; i < dialect->columns; i++) {
            is_filled[i] |= trimmed(row, i).size > 0;
        }
    }
}
