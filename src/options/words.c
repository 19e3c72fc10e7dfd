#include "options/words.h"

#include <string.h>
#include <strings.h>

bool words_next(const char **list, Word *word) {
    if (!*list || !**list) {
        return false;
    }
    *word = (Word){*list, (int)strcspn(*list, " ")};
    *list += word->size;
    *list += strspn(*list, " ");
    return true;
}

Word word_canonical(Word word) {
    return (Word){word.text, (int)strcspn(word.text, "= ")};
}

static bool word_spells(Word word, const char *text) {
    for (int at = 0; at < word.size;) {
        size_t size = strcspn(word.text + at, "= ");
        if (size == strlen(text) && strncasecmp(word.text + at, text, size) == 0) {
            return true;
        }
        at += (int)size + 1;
    }
    return false;
}

bool words_find(const char *list, const char *text, Word *canonical) {
    for (Word word; words_next(&list, &word);) {
        if (word_spells(word, text)) {
            if (canonical) {
                *canonical = word_canonical(word);
            }
            return true;
        }
    }
    return false;
}
