/* A file's lines as a dialect splits them, and what they then show. */
#include <stdlib.h>
#include <string.h>

#include "data/read/conll_dialect.h"

/* Splitting passes over empty cells. This puts back an empty word, if the line has its tab. */
static void restore_empty_word(const Dialect *dialect, const char *line, ConllRow *row) {
    size_t column = dialect->word_column;
    if (!dialect->has_tabs || row->count + 1 != dialect->columns || column >= row->count ||
        !cell_is_entity_tag(row_last(row))) {
        return;
    }
    const char *gap = column ? row->cells[column - 1].text + row->cells[column - 1].size + 1 : line;
    if (memchr(gap, '\t', (size_t)(row->cells[column].text - gap))) {
        memmove(row->cells + column + 1, row->cells + column,
                (row->count++ - column) * sizeof(Cell));
        row->cells[column] = (Cell){"", 0};
        row->has_tabs = true;
    }
}

void conll_split(const Dialect *dialect, Cell line, TableRow *cells, ConllRow *row) {
    if (!dialect->syntax.delimiter) {
        row_split(row, line, dialect->has_tabs);
        restore_empty_word(dialect, line.text, row);
        return;
    }
    table_row_split(cells, line.text, dialect->syntax);
    row->count = !cells->filled ? 0 : cells->size > line.size + 1 ? 1 : cells->count;
    row->line = (Cell){line.text, row->count ? line.size : 0};
    row->has_tabs = false;
    while (row->count > dialect->columns && row->count <= TABLE_COLUMN_LIMIT &&
           !table_row_trimmed(cells, row->count - 1).size) {
        row->count--;
    }
    for (size_t i = 0; i < row->count && i < CONLL_COLUMN_LIMIT; i++) {
        TableCell cell = table_row_cell(cells, i);
        bool has_quotes = cell.is_quoted && cell.text.size;
        row->cells[i] = has_quotes ? (Cell){cell.text.text - 1, cell.text.size + 2}
                                   : cell_trim_ascii(cell.text);
    }
}

bool conll_walk_next(Walk *walk) {
    Window start = walk->sample->start;
    walk->follows_blank = false;
    while (walk->offset < start.size) {
        const char *text = start.text + walk->offset;
        const char *end = memchr(text, '\n', start.size - walk->offset);
        if (!end && !start.is_last) {
            return false;
        }
        size_t size = end ? (size_t)(end - text) : start.size - walk->offset;
        walk->offset += size + 1;
        walk->line++;
        if (walk->line <= walk->dialect->header_line) {
            continue;
        }
        conll_split(walk->dialect, (Cell){text, size}, walk->sample->scratch, &walk->row);
        if (row_is_blank(&walk->row) || cell_is_document_marker(walk->row.cells[0])) {
            walk->follows_blank = true;
        } else if (walk->row.line.text[0] != '#' || walk->dialect->syntax.delimiter ||
                   (cell_is_entity_tag(row_last(&walk->row)) &&
                    !cell_has_any(walk->row.line, "="))) {
            return true;
        }
    }
    return false;
}

static void weigh_first_column(Evidence *evidence, const Cell *cells, const Cell *above,
                               bool starts) {
    Cell first = cell_unquote(cells[0]);
    if (first.text[0] >= '0' && first.text[0] <= '9') {
        size_t number = strtoul(first.text, NULL, 10);
        evidence->numbers++;
        evidence->successors +=
            starts ? number <= 1 : number == strtoul(cell_unquote(above[0]).text, NULL, 10) + 1;
    }
    evidence->repeats += cell_equal(cells[0], above[0]) && !cell_equal(cells[1], above[1]);
}

static void weigh_cells(Evidence *evidence, Cell word, Cell tag) {
    bool has_tag = tag.text != word.text;
    bool has_lists = cell_has_any(word, " ") && cell_has_any(tag, " ");
    bool is_entity_tag = has_tag && !has_lists && cell_is_entity_tag(tag);
    evidence->lower_case_tags += !is_entity_tag && cell_has_any(tag, LOWER_CASE);
    evidence->entity_tags += is_entity_tag;
    evidence->prefixed_tags += is_entity_tag && cell_has_any(tag, "-_");
    evidence->quoted_tags += cell_unquote(tag).size < tag.size;
    evidence->doubled_quotes += cell_is(word, "\"\"\"\"");
    evidence->bare_quotes += cell_is(word, "\"");
    evidence->phrases += !cell_may_be_word(cell_unquote(word)) || cell_has_any(tag, " ");
    evidence->delimited += word.size > 1 && cell_has_any(word, ",;|");
}

Evidence conll_gather_evidence(const Sample *sample, const Dialect *dialect) {
    Evidence evidence = {0};
    Cell above[2] = {{"", 0}, {"", 0}};
    for (Walk walk = {.sample = sample, .dialect = dialect}; conll_walk_next(&walk);) {
        evidence.breaks += evidence.rows && walk.follows_blank;
        evidence.rows++;
        if (walk.row.count != dialect->columns) {
            continue;
        }
        evidence.fitting++;
        weigh_cells(&evidence, walk.row.cells[dialect->word_column],
                    walk.row.cells[dialect->tag_column]);
        if (evidence.rows == 1 && !evidence.entity_tags) {
            evidence.first_line_if_untagged = walk.line;
        }
        if (dialect->columns > 1) {
            weigh_first_column(&evidence, walk.row.cells, above,
                               evidence.rows == 1 || walk.follows_blank);
            memcpy(above, walk.row.cells, sizeof above);
        }
    }
    return evidence;
}
