#include "data/read/table_totals.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "data/read/column_names.h"

static const char *const CAPTIONS[] = {
    "total",  "totals", "grand total",   "sum",    "average", "mean",   "count", "summe",
    "gesamt", "totale", "total général", "totaal", "summa",   "totalt", "suma",  "gesamtergebnis",
};

/* In lower case, it is more likely a text. */
static bool is_caption(Cell cell) {
    cell.size -= cell.text[cell.size - 1] == ':';
    for (size_t i = 0; i < COUNT_OF(CAPTIONS); i++) {
        if (cell.size == strlen(CAPTIONS[i]) && !strncasecmp(cell.text, CAPTIONS[i], cell.size)) {
            return isupper((unsigned char)cell.text[0]);
        }
    }
    return false;
}

bool table_row_is_totals(const TableRow *row) {
    bool has_caption = false;
    for (size_t i = 0; i < BYTES_COUNT(&row->cells, TableCell); i++) {
        Cell cell = cell_trim(table_row_cell(row, i).text);
        if (cell.size && !(has_caption ? cell_is_number(cell) : is_caption(cell))) {
            return false;
        }
        has_caption = has_caption || cell.size;
    }
    return has_caption;
}
