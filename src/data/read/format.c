#include "data/read/format.h"

#include <string.h>

bool sample_is_named(const Sample *sample, const char *extension) {
    return strcmp(sample->extension.text, extension) == 0;
}

bool sample_is_table(const Sample *sample) {
    return sample_is_named(sample, ".csv") || sample_is_named(sample, ".tsv");
}

bool sample_wants_sentences(const Sample *sample) {
    return sample->request.content == CONTENT_SENTENCES ||
           sample->request.content == CONTENT_SENTENCES_OR_TEXT;
}
