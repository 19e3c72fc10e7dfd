#include "text/pipeline/tidy.h"

#include <string.h>

/* Applied in this order, each to the whole text. None makes it longer. */
static const struct {
    const char *loose, *tight;
    bool is_only_wordpiece;
} RULES[] = {
    {" .", ".", false},     {" ?", "?", false},          {" !", "!", false},
    {" ,", ",", false},     {" ' ", "'", false},         {" n't", "n't", false},
    {" 'm", "'m", false},   {" do not", " don't", true}, {" 's", "'s", false},
    {" 've", "'ve", false}, {" 're", "'re", false},
};

static void replace_in_place(Bytes *text, size_t start, const char *loose, const char *tight) {
    size_t loose_size = strlen(loose), tight_size = strlen(tight), end = start;
    for (size_t at = start; at < text->size;) {
        if (text->size - at >= loose_size && memcmp(text->data + at, loose, loose_size) == 0) {
            end = (size_t)((char *)mempcpy(text->data + end, tight, tight_size) - text->data);
            at += loose_size;
        } else {
            text->data[end++] = text->data[at++];
        }
    }
    bytes_truncate(text, end);
}

void tidy_text(Bytes *text, size_t start, TidyRules rules) {
    for (size_t i = 0; i < COUNT_OF(RULES); i++) {
        if (rules == TIDY_AS_WORDPIECE || !RULES[i].is_only_wordpiece) {
            replace_in_place(text, start, RULES[i].loose, RULES[i].tight);
        }
    }
}
