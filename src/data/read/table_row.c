#include "data/read/table_row.h"

#include <string.h>

/* The closing quote, or else the end of the text. */
static const char *find_closing_quote(const char *inside) {
    const char *quote = strchrnul(inside, '"');
    while (quote[0] && quote[1] == '"') {
        quote = strchrnul(quote + 2, '"');
    }
    return quote;
}

/* Returns the end of the cell, or NULL after noting a fault. */
static const char *take_quoted(TableRow *row, const char *text, const char *opening, char delimiter,
                               TableCell *cell) {
    const char *closing = find_closing_quote(opening + 1);
    const char *end = *closing ? closing + 1 + strspn(closing + 1, " ") : closing;
    row->seen = (size_t)(end - text);
    if (!*closing || (*end && *end != '\n' && *end != delimiter)) {
        row->fault = *closing ? QUOTES_CLOSED_EARLY : QUOTES_UNCLOSED;
        return NULL;
    }
    *cell = (TableCell){{opening + 1, (size_t)(closing - opening - 1)}, true};
    return end;
}

void table_row_split(TableRow *row, const char *text, TableSyntax syntax) {
    const char ends[] = {'\n', syntax.delimiter, '\0'};
    bytes_truncate(&row->cells, 0);
    *row = (TableRow){.cells = row->cells};
    const char *end = NULL;
    do {
        const char *start = end ? end + 1 + (syntax.skips_spaces ? strspn(end + 1, " ") : 0) : text;
        TableCell cell;
        bool opens_quote = *start == '"' && !syntax.has_bare_quotes && !row->fault;
        end = opens_quote ? take_quoted(row, text, start, syntax.delimiter, &cell) : NULL;
        if (!end) {
            end = start + strcspn(start, ends);
            cell = (TableCell){{start, (size_t)(end - start)}, false};
        }
        row->filled += cell_trim_ascii(cell.text).size > 0;
        if (row->count++ < TABLE_COLUMN_LIMIT) {
            bytes_append(&row->cells, &cell, sizeof cell);
        }
    } while (*end && *end != '\n');
    row->has_end = *end != '\0';
    row->size = (size_t)(end - text) + row->has_end;
    row->seen = row->seen > row->size ? row->seen : row->size;
}

TableCell table_row_cell(const TableRow *row, size_t index) {
    return index < BYTES_COUNT(&row->cells, TableCell) ? BYTES_ITEMS(&row->cells, TableCell)[index]
                                                       : (TableCell){{"", 0}, false};
}

bool table_walk_next(TableWalk *walk) {
    while (walk->end < walk->window.size) {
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

Cell table_row_trimmed(const TableRow *row, size_t index) {
    return cell_trim(table_row_cell(row, index).text);
}

static size_t count_tabs_on_line(const char *line) {
    size_t count = 0;
    for (; *line && *line != '\n'; line++) {
        count += *line == '\t';
    }
    return count;
}

/* Whether the line and the next look like two rows, which a quote would join by chance. */
static bool starts_two_rows(const char *line) {
    const char *end = strchr(line, '\n');
    size_t tabs = count_tabs_on_line(line);
    return end && tabs && tabs == count_tabs_on_line(end + 1);
}

/* Above zero for what only a CSV writer does, and below for what it never does. */
static int weigh_quotes(const TableRow *row, const char *text, char delimiter) {
    int weight = 0;
    for (size_t i = 0; i < BYTES_COUNT(&row->cells, TableCell); i++) {
        TableCell cell = table_row_cell(row, i);
        bool has_quote = cell_has_any(cell.text, "\"");
        if (!cell.is_quoted) {
            weight -= has_quote;
        } else if (delimiter && !has_quote && cell_has_any(cell.text, "\n") &&
                   cell_has_any(cell.text, "\t") && starts_two_rows(text)) {
            weight--;
        } else {
            weight += has_quote || cell_has_any(cell.text, delimiter ? "\t\n" : ",\n");
        }
    }
    return weight;
}

bool table_has_bare_quotes(Window window, char delimiter, TableRow *row) {
    if (delimiter && delimiter != '\t') {
        return false;
    }
    int weight = 0;
    for (size_t at = 0; at < window.size; at += row->size) {
        const char *text = window.text + at;
        table_row_split(row, text, (TableSyntax){.delimiter = delimiter});
        if (at + row->seen == window.size && !window.is_last) {
            weight -= row->fault && starts_two_rows(text);
            break;
        }
        weight += weigh_quotes(row, text, delimiter);
    }
    return weight < 0;
}
