#include "data/read/table_header.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "data/read/column_names.h"

/* A cell of the row in question, and counts of the filled cells below it. */
typedef struct {
    Cell name;
    bool is_usual; /* such as "text" */
    size_t filled;
    size_t numbers;
    size_t phrases;
    size_t alike; /* the same value, or the same usual name with another number */
} Column;

static bool ends_in_digit(Cell cell) {
    return isdigit((unsigned char)cell.text[cell.size - 1]);
}

static void count_cells(TableWalk walk, Column *columns, size_t count) {
    while (table_walk_next(&walk)) {
        size_t width = walk.row->count < count ? walk.row->count : count;
        size_t same = 0;
        for (size_t i = 0; i < width; i++) {
            same += cell_equal(columns[i].name, table_row_trimmed(walk.row, i));
        }
        for (size_t i = 0; i < width && same < count; i++) { /* joined files repeat their header */
            Column *column = &columns[i];
            Cell cell = table_row_trimmed(walk.row, i);
            column->filled += cell.size > 0;
            column->numbers += cell_is_number(cell);
            column->phrases += !cell_may_be_word(cell);
            column->alike += cell.size && (cell_equal(column->name, cell) ||
                                           (column->is_usual && ends_in_digit(column->name) &&
                                            ends_in_digit(cell) && column_name_is_usual(cell)));
        }
    }
}

static bool nearly_all(size_t part, size_t whole) {
    return part && 10 * part >= 9 * whole;
}

/* As "Product review" has. */
static bool has_text_word(Cell name) {
    const char *space = memrchr(name.text, ' ', name.size);
    return space && !cell_is_prose(name) &&
           (column_name_kind((Cell){name.text, strcspn(name.text, " ")}) == NAME_TEXT ||
            column_name_kind((Cell){space, name.size - (size_t)(space - name.text)}) == NAME_TEXT);
}

/* As "v1" and "v2" are. */
static bool are_in_series(Cell a, Cell b) {
    return a.size > 1 && a.size == b.size && ends_in_digit(a) && ends_in_digit(b) &&
           memcmp(a.text, b.text, a.size - 1) == 0;
}

static Header judge(const Column *columns, size_t count) {
    size_t name_signs = 0;
    bool has_data_sign = false;
    bool heads_phrases = false;
    size_t in_series = 0;
    Cell first = {0};
    size_t next_place = 0; /* pandas names the columns 0, 1, 2 by default */
    size_t named = 0;
    for (const Column *column = columns; column < columns + count; column++) {
        Cell name = column->name;
        if (!name.size) {
            continue;
        }
        bool is_number = cell_is_number(name);
        next_place += is_number && name.size < 5 && !cell_has_any(name, ".,") &&
                      strtoul(name.text, NULL, 10) == named;
        first = named++ ? first : name;
        in_series += are_in_series(first, name) && !cell_equal(first, name);
        heads_phrases |= nearly_all(column->phrases, column->filled);
        name_signs += column->is_usual && column->alike < 2;
        name_signs +=
            !is_number && !cell_is_missing(name) && nearly_all(column->numbers, column->filled);
        has_data_sign |= is_number || column->alike || cell_is_prose(name) ||
                         (count == 1 && !cell_may_be_word(name) && !column->is_usual);
        name_signs += count == 1 && !column->is_usual && !column->alike && has_text_word(name);
    }
    if (next_place == named || name_signs > 1) {
        return HEADER_PRESENT;
    }
    if (has_data_sign) {
        return name_signs ? HEADER_UNKNOWN : HEADER_ABSENT;
    }
    bool is_series = in_series && in_series + 1 == named;
    return name_signs || (is_series && heads_phrases) ? HEADER_PRESENT : HEADER_UNKNOWN;
}

Header table_judge_header(TableWalk walk, const json_t *wanted) {
    size_t count = BYTES_COUNT(&walk.row->cells, TableCell);
    for (size_t i = 0; i < count * json_array_size(wanted); i++) {
        Cell name = cell_from(json_string_value(json_array_get(wanted, i / count)));
        if (cell_equal_any_case(table_row_trimmed(walk.row, i % count), name)) {
            return HEADER_PRESENT;
        }
    }
    Column *columns = calloc(count + 1, sizeof *columns);
    if (!columns) {
        return HEADER_UNKNOWN;
    }
    for (size_t i = 0; i < count; i++) {
        columns[i].name = table_row_trimmed(walk.row, i);
        columns[i].is_usual = column_name_is_usual(columns[i].name);
    }
    count_cells(walk, columns, count);
    Header header = judge(columns, count);
    free(columns);
    return header;
}
