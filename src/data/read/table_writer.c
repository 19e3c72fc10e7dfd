#include "data/read/table_writer.h"

#include <string.h>

#include "base/json.h"

void table_write_row(FILE *stream, const json_t *cells, char delimiter) {
    const char special[] = {'"', '\n', '\r', delimiter, '\0'};
    for (size_t i = 0, count = json_array_size(cells); i < count; i++) {
        const char *cell = json_string_at(cells, i);
        bool would_be_blank_line = count == 1 && !cell[strspn(cell, " \t")];
        const char *quote = would_be_blank_line || strpbrk(cell, special) ? "\"" : "";
        fputs(quote, stream);
        for (; *cell; cell++) {
            fwrite(*cell == '"' ? "\"\"" : cell, 1, *cell == '"' ? 2 : 1, stream);
        }
        fprintf(stream, "%s%c", quote, i + 1 < count ? delimiter : '\n');
    }
}
