#include "data/read/table_writer.h"

#include <stdbool.h>
#include <string.h>

static void write_quoted(FILE *stream, const char *cell) {
    fputc('"', stream);
    for (; *cell; cell++) {
        if (*cell == '"') {
            fputc('"', stream);
        }
        fputc(*cell, stream);
    }
    fputc('"', stream);
}

void table_write_row(FILE *stream, const char *const *cells, size_t count, char delimiter) {
    const char special[] = {'"', '\n', '\r', delimiter, '\0'};
    for (size_t i = 0; i < count; i++) {
        if (i) {
            fputc(delimiter, stream);
        }
        bool would_be_blank_line = count == 1 && !cells[i][strspn(cells[i], " \t")];
        if (would_be_blank_line || strpbrk(cells[i], special)) {
            write_quoted(stream, cells[i]);
        } else {
            fputs(cells[i], stream);
        }
    }
    fputc('\n', stream);
}
