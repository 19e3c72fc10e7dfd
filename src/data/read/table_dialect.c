#include "data/read/table_dialect.h"

#include <stdint.h>
#include <string.h>
#include <strings.h>

#include "data/read/column_names.h"
#include "data/read/table_header.h"

static TableWalk walk_start(const Sample *sample, const TableDialect *dialect) {
    return (TableWalk){sample->start, dialect->syntax, sample->scratch, .end = dialect->start};
}

/* What one row shows. */
typedef struct {
    size_t known; /* names such as "text" and "label" */
    bool has_label_or_id;
    bool has_prose;
    bool is_spaced; /* a space follows each delimiter */
} RowSigns;

static RowSigns row_signs(const TableRow *row) {
    RowSigns signs = {.is_spaced = row->count > 1};
    for (size_t i = 0; i < row->count && i < TABLE_COLUMN_LIMIT; i++) {
        TableCell cell = table_row_cell(row, i);
        signs.known += column_name_is_usual(cell_trim(cell.text));
        NameKind role = column_name_kind(cell.text);
        signs.has_label_or_id |= role == NAME_LABEL || role == NAME_ID;
        signs.has_prose |= cell_is_prose(cell_trim(cell.text));
        signs.is_spaced &= !i || (!cell.is_quoted && cell_starts_with(cell.text, " "));
    }
    return signs;
}

/* The table that would start at the walk's row, which is used up. */
static TableDialect start_at(const Sample *sample, TableWalk at) {
    TableDialect dialect = {
        .syntax = at.syntax, .start = at.start, .has_title = at.rows > 1, .columns = at.row->count};
    dialect.syntax.skips_spaces = row_signs(at.row).is_spaced;
    TableWalk walk = walk_start(sample, &dialect);
    table_walk_next(&walk);
    dialect.header = table_judge_header(walk, sample->request.columns);
    for (walk = walk_start(sample, &dialect); table_walk_next(&walk);) {
        dialect.rows++;
        dialect.fitting += walk.row->count == dialect.columns;
    }
    return dialect;
}

bool table_is_regular(const TableDialect *dialect) {
    return 4 * dialect->fitting >= 3 * dialect->rows;
}

/* A row with known names. Those above it are a title only if they cannot be rows of its table, or
 * if it cannot be one of theirs, as "question,review" could. */
static TableDialect find_known_header(const Sample *sample, TableWalk walk) {
    size_t widest_above = 0;
    for (size_t end = 0; walk.rows <= TITLE_ROWS && table_walk_next(&walk); end = walk.end) {
        RowSigns signs = row_signs(walk.row);
        bool stands_out = signs.known > 1 && (signs.has_label_or_id || walk.start > end);
        size_t width = signs.known ? SIZE_MAX : walk.row->filled; /* it may head a single column */
        if (walk.row->count > 1 && signs.known && (stands_out || widest_above < walk.row->count)) {
            TableDialect found = start_at(sample, walk);
            bool is_sure = signs.known > 1 || (!found.has_title && !signs.has_prose);
            if (found.header == HEADER_PRESENT && (is_sure || table_is_regular(&found))) {
                found.sign = TABLE_SIGN_HEADER;
                return found;
            }
        }
        widest_above = width > widest_above ? width : widest_above;
    }
    return (TableDialect){0};
}

/* Without known names, a title is a row that fills only its first cell, or that is prose. */
static TableDialect find_regular_rows(const Sample *sample, TableWalk walk) {
    TableWalk padded = {0}; /* the first such row that has several cells */
    size_t padded_count = 0;
    while (walk.rows <= TITLE_ROWS && table_walk_next(&walk)) {
        if (walk.row->filled == 1 && table_row_trimmed(walk.row, 0).size) {
            padded = padded_count ? padded : walk;
            padded_count = padded_count || walk.row->count == 1 ? padded_count : walk.row->count;
            continue;
        }
        RowSigns signs = row_signs(walk.row);
        bool may_be_prose = walk.syntax.delimiter != '\t' && signs.is_spaced;
        TableDialect found = start_at(sample, walk);
        bool may_have_header = found.header != HEADER_ABSENT;
        if (may_be_prose &&
            !(may_have_header && found.fitting == found.rows && sample_is_table(sample))) {
            continue;
        }
        if (table_is_regular(&found) && found.rows >= walk.rows) {
            found.sign = TABLE_SIGN_REGULAR;
        } else if (!found.has_title && may_have_header && !signs.has_prose) {
            found.sign = TABLE_SIGN_NAMES;
        }
        /* With no header below it, such a row is an example that lacks its label. */
        if (padded_count == found.columns &&
            (sample->request.header ? sample->request.header : found.header) == HEADER_ABSENT) {
            found.start = padded.start;
            found.has_title = padded.rows > 1;
        }
        return found;
    }
    return (TableDialect){0};
}

static TableWalk first_walk(const Sample *sample, char delimiter, size_t start) {
    bool has_bare_quotes = table_has_bare_quotes(sample->start, delimiter, sample->scratch);
    return (TableWalk){
        sample->start, {delimiter, has_bare_quotes, false}, sample->scratch, .end = start};
}

static TableDialect try_delimiter(const Sample *sample, TableWalk walk) {
    TableDialect known = sample->request.header == HEADER_ABSENT ? (TableDialect){0}
                                                                 : find_known_header(sample, walk);
    /* Bars are too common in text to count without known names. */
    bool is_delimiter = walk.syntax.delimiter != '|' || walk.end;
    return known.sign || !is_delimiter ? known : find_regular_rows(sample, walk);
}

/* Lines above a name such as "review" may be examples, unless an empty line sets them off. */
static TableDialect try_one_column(const Sample *sample, TableWalk walk) {
    TableDialect first = {
        .syntax = walk.syntax, .start = walk.end, .columns = 1, .header = HEADER_ABSENT};
    for (size_t end = 0; walk.rows <= TITLE_ROWS && table_walk_next(&walk); end = walk.end) {
        Cell name = table_row_trimmed(walk.row, 0);
        bool is_known =
            column_name_kind(name) == NAME_TEXT && sample->request.header != HEADER_ABSENT;
        if (walk.rows == 1 || (is_known && sample_is_table(sample))) {
            bool is_sure =
                walk.rows == 1 || walk.start > end || cell_equal_any_case(name, cell_from("text"));
            TableDialect found = start_at(sample, walk);
            if (is_known && found.header == HEADER_PRESENT) {
                found.header = is_sure ? HEADER_PRESENT : HEADER_UNKNOWN;
                found.sign = found.has_title ? TABLE_SIGN_NAMES : TABLE_SIGN_KNOWN_NAME;
                return found;
            }
            first = walk.rows == 1 ? found : first;
        }
    }
    return first;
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

TableDialect table_detect(const Sample *sample) {
    /* Of delimiters that do equally well, the one that is rarest in text wins. */
    static const char delimiters[] = "\t;,|";
    char stated = '\0';
    size_t start = read_separator_line(sample->start.text, &stated);
    TableDialect best = try_one_column(sample, first_walk(sample, '\0', start));
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        if (!start || *delimiter == stated) {
            TableDialect dialect = try_delimiter(sample, first_walk(sample, *delimiter, start));
            best = is_better(&dialect, &best) ? dialect : best;
        }
    }
    best.header = sample->request.header ? sample->request.header : best.header;
    best.syntax.skips_spaces &= best.header != HEADER_ABSENT || best.syntax.delimiter != '\t';
    best.sign = start ? TABLE_SIGN_HEADER : best.sign;
    return best;
}
