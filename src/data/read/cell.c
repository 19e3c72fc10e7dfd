#include "data/read/cell.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/sizes.h"
#include "text/common/unicode.h"

static bool is_space(char character) {
    return character == ' ' || character == '\t' || character == '\f' || character == '\v';
}

Cell cell_from(const char *text) {
    return (Cell){text, strlen(text)};
}

Cell cell_trim_ascii(Cell cell) {
    while (cell.size && is_space(cell.text[0])) {
        cell = (Cell){cell.text + 1, cell.size - 1};
    }
    while (cell.size && is_space(cell.text[cell.size - 1])) {
        cell.size--;
    }
    return cell;
}

Cell cell_trim(Cell cell) {
    /* U+FEFF is the mark of a file that was appended to another. */
    static const char *const spaces[] = {"\xc2\xa0", "\xe3\x80\x80", "\xef\xbb\xbf"};
    size_t size_before;
    do {
        cell = cell_trim_ascii(cell);
        size_before = cell.size;
        for (size_t i = 0; i < COUNT_OF(spaces); i++) {
            size_t size = strlen(spaces[i]);
            if (cell_starts_with(cell, spaces[i])) {
                cell = (Cell){cell.text + size, cell.size - size};
            }
            if (cell.size >= size && memcmp(cell.text + cell.size - size, spaces[i], size) == 0) {
                cell.size -= size;
            }
        }
    } while (cell.size < size_before);
    return cell;
}

Cell cell_unquote(Cell cell) {
    bool is_quoted = cell.size > 2 && cell.text[0] == '"' && cell.text[cell.size - 1] == '"';
    return is_quoted ? (Cell){cell.text + 1, cell.size - 2} : cell;
}

Cell cell_shorten(Cell cell) {
    enum { SHOWN_BYTES = 60 };
    size_t size = text_valid_size((Text){cell.text, smaller(cell.size, SHOWN_BYTES)});
    return (Cell){cell.text, size};
}

Cell cell_undouble_quotes(Cell cell, Bytes *memory) {
    bytes_truncate(memory, 0);
    for (size_t at = 0; at < cell.size;) {
        const char *quote = memchr(cell.text + at, '"', cell.size - at);
        size_t end = quote ? (size_t)(quote - cell.text) + 1 : cell.size;
        bytes_append(memory, cell.text + at, end - at);
        at = end + (end < cell.size && cell.text[end] == '"');
    }
    return (Cell){bytes_text(memory), memory->size};
}

bool cell_equal(Cell a, Cell b) {
    return a.size == b.size && memcmp(a.text, b.text, a.size) == 0;
}

bool cell_equal_any_case(Cell a, Cell b) {
    return a.size == b.size && strncasecmp(a.text, b.text, a.size) == 0;
}

bool cell_is(Cell cell, const char *text) {
    return cell_equal(cell, cell_from(text));
}

bool cell_starts_with(Cell cell, const char *prefix) {
    size_t size = strlen(prefix);
    return cell.size >= size && memcmp(cell.text, prefix, size) == 0;
}

bool cell_has_any(Cell cell, const char *characters) {
    for (; *characters; characters++) {
        if (memchr(cell.text, *characters, cell.size)) {
            return true;
        }
    }
    return false;
}

bool cell_may_be_word(Cell cell) {
    enum { LONG_WORD_BYTES = 48, LONG_WORD_IDEOGRAPHS = 4 }; /* most words are within these */
    size_t ideographs = 0;
    for (size_t i = 0; i < cell.size; i++) { /* U+3000 to U+9FFF, which includes kana */
        ideographs += (unsigned char)cell.text[i] >= 0xe3 && (unsigned char)cell.text[i] <= 0xe9;
    }
    return cell.size <= LONG_WORD_BYTES && ideographs <= LONG_WORD_IDEOGRAPHS &&
           !cell_has_any(cell, " ") && !(cell_starts_with(cell, "[") && cell_has_any(cell, "'\","));
}

bool cell_is_entity_tag(Cell cell) {
    cell = cell_trim(cell_unquote(cell_trim(cell)));
    return cell_is(cell, "O") || (cell.size > 2 && strchr("BIESLUM", cell.text[0]) &&
                                  strchr("-_", cell.text[1]) && !cell_has_any(cell, "\"]}"));
}

bool cell_is_prose(Cell cell) {
    enum { NAME_WORDS = 4, NAME_BYTES = 48 };
    size_t words = 1;
    for (size_t i = 0; i < cell.size; i++) {
        words += cell.text[i] == ' ';
    }
    return words > NAME_WORDS || cell.size > NAME_BYTES ||
           (words > 1 && strchr(".!", cell.text[cell.size - 1]));
}

bool cell_is_number(Cell cell) {
    cell = cell_trim(cell);
    bool has_digit = false;
    for (size_t i = 0; i < cell.size; i++) {
        bool is_digit = isdigit((unsigned char)cell.text[i]);
        if (!is_digit && !strchr(has_digit ? "+-.,:/% eE" : "+-.", cell.text[i])) {
            return false;
        }
        has_digit = has_digit || is_digit;
    }
    return has_digit;
}
