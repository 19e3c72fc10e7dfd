#include "data/read/format.h"

#include <strings.h>

bool sample_is_named(const Sample *sample, const char *extension) {
    return strcasecmp(sample->extension, extension) == 0;
}

bool sample_is_table(const Sample *sample) {
    return sample_is_named(sample, ".csv") || sample_is_named(sample, ".tsv");
}

bool sample_wants_sentences(const Sample *sample) {
    return sample->content == CONTENT_SENTENCES || sample->content == CONTENT_SENTENCES_OR_TEXT;
}

void input_report_skipped(const Input *input, size_t count, const char *what) {
    if (count) {
        event_note(input->listener, "%s: skipped %zu %s line%s", input->lines.path, count, what,
                   count == 1 ? "" : "s");
    }
}
