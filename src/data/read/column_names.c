#include "data/read/column_names.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static bool has_name(Cell name, const char *known, size_t size, bool may_be_numbered) {
    size_t matched = 0;
    for (size_t i = 0; i < name.size; i++) {
        unsigned char character = (unsigned char)name.text[i];
        if (matched < size && tolower(character) == known[matched]) {
            matched++;
        } else if (!strchr(matched == size && may_be_numbered ? " _-#:0123456789" : " _-#",
                           character)) {
            return false;
        }
    }
    return matched == size;
}

static size_t rank_in(const char *list, Cell name, bool may_be_numbered) {
    for (const char *known = list; known && *known; known += strspn(known, " ")) {
        size_t size = strcspn(known, " ");
        if (has_name(name, known, size, may_be_numbered)) {
            return strlen(known);
        }
        known += size;
    }
    return 0;
}

size_t column_name_rank(const char *list, const char *name) {
    return rank_in(list, cell_from(name), false);
}

bool column_name_is_numbered(const char *list, const char *name) {
    return rank_in(list, cell_from(name), true) > 0;
}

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

NameKind column_name_kind(Cell name) {
    name = cell_trim(name);
    if (rank_in(TEXT_COLUMN_NAMES, name, true)) {
        return NAME_TEXT;
    }
    if (rank_in(LABEL_COLUMN_NAMES " " LIKELY_LABEL_COLUMN_NAMES, name, true)) {
        return NAME_LABEL;
    }
    /* The last two are pandas' index: "Unnamed: 0" and "__index_level_0__". */
    static const char IDS[] = "id idx index qid uid guid uuid unnamed indexlevel";
    return rank_in(IDS, name, true) || ends_in_id(name) ? NAME_ID : NAME_UNKNOWN;
}

bool column_name_is_usual(Cell name) {
    static const char OTHERS[] = "source src input inputtext sourcetext prompt query tokens words "
                                 "messages conversations instruction completion anchor";
    return !cell_is_prose(name) &&
           (column_name_kind(name) != NAME_UNKNOWN || rank_in(OTHERS, name, true));
}

bool cell_is_missing(Cell cell) {
    return has_name(cell, "", 0, true) || rank_in("? na n/a nan null none", cell, true);
}
