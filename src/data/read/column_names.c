#include "data/read/column_names.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "data/read/reader.h"

/* The surest first. */
static const char *const TEXT_NAMES[] = {
    "text",    "sentence",  "content",    "commenttext", "tweet",       "review",   "reviewtext",
    "comment", "fulltext",  "tweettext",  "body",        "message",     "document", "article",
    "passage", "paragraph", "phrase",     "utterance",   "premise",     "question", "questiontext",
    "texts",   "sentences", "hypothesis", "abstract",    "description", "headline", "title",
};
static const char *const LABEL_NAMES[] = {"label",     "labels",   "goldlabel", "class", "target",
                                          "sentiment", "category", "score",     "rating"};
static const char *const ID_NAMES[] = {"id",  "idx",  "index", "qid",
                                       "uid", "guid", "uuid",  "unnamed"};

static bool has_name(Cell name, const char *known) {
    for (size_t i = 0; i < name.size; i++) {
        unsigned char character = (unsigned char)name.text[i];
        if (*known && tolower(character) == *known) {
            known++;
        } else if (!strchr(*known ? " _-" : " _-:0123456789", character)) {
            return false;
        }
    }
    return !*known;
}

/* The name's place in the list, or `count`. */
static size_t find_name(Cell name, const char *const *known, size_t count) {
    size_t i = 0;
    while (i < count && !has_name(name, known[i])) {
        i++;
    }
    return i;
}

#define IS_AMONG(name, known) (find_name(name, known, COUNT_OF(known)) < COUNT_OF(known))

/* "row_id" and "HITId", but not "valid". */
static bool ends_in_id(Cell name) {
    if (name.size < 3) {
        return false;
    }
    const char *end = name.text + name.size - 2;
    return strncasecmp(end, "id", 2) == 0 &&
           (strchr(" _-.#", end[-1]) ||
            (end[0] == 'I' && (end[1] == 'd' || islower((unsigned char)end[-1]))));
}

ColumnRole column_role(Cell name) {
    name = cell_trim(name);
    if (IS_AMONG(name, TEXT_NAMES)) {
        return COLUMN_TEXT;
    }
    if (IS_AMONG(name, LABEL_NAMES)) {
        return COLUMN_LABEL;
    }
    return IS_AMONG(name, ID_NAMES) || ends_in_id(name) ? COLUMN_ID : COLUMN_UNKNOWN;
}

bool column_name_is_usual(Cell name) {
    static const char *const others[] = {"source", "src",   "input",  "inputtext", "sourcetext",
                                         "prompt", "query", "tokens", "words"};
    return !cell_is_prose(name) && (column_role(name) != COLUMN_UNKNOWN || IS_AMONG(name, others));
}

bool cell_is_missing(Cell cell) {
    static const char *const marks[] = {"", "?", "na", "n/a", "#n/a", "nan", "null", "none"};
    return IS_AMONG(cell, marks);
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

/* One ASCII word with a digit in it, such as a hash. */
static bool is_code(Cell cell) {
    for (size_t i = 0; i < cell.size; i++) {
        if (cell.text[i] == ' ' || (cell.text[i] & 0x80)) {
            return false;
        }
    }
    return cell_has_any(cell, "0123456789");
}

enum { RANK_WORDS = COUNT_OF(TEXT_NAMES), RANK_BLANK, RANK_CODE, RANK_NONE };

/* The lower, the likelier that this field is the text. */
static size_t text_rank(const char *key, const json_t *value) {
    Cell name = cell_trim((Cell){key, strlen(key)});
    ColumnRole role = column_role(name);
    if (role == COLUMN_TEXT && (json_is_string(value) || json_is_null(value))) {
        return find_name(name, TEXT_NAMES, COUNT_OF(TEXT_NAMES));
    }
    if (role != COLUMN_UNKNOWN || !json_is_string(value)) {
        return RANK_NONE;
    }
    Cell cell = cell_trim((Cell){json_string_value(value), json_string_length(value)});
    if (cell_is_number(cell)) {
        return RANK_NONE;
    }
    return !cell.size ? RANK_BLANK : is_code(cell) ? RANK_CODE : RANK_WORDS;
}

const char *record_text_column(const Record *record) {
    const char *best = NULL;
    size_t best_rank = RANK_NONE;
    const char *key;
    json_t *value;
    json_object_foreach (record->fields, key, value) {
        size_t rank = text_rank(key, value);
        if (rank < best_rank) {
            best = key;
            best_rank = rank;
        }
    }
    return best;
}
