/* Plain text: each line is a record. */
#include <string.h>

#include "data/read/format.h"

static Fit text_fit(const Sample *sample) {
    return sample->request.content == CONTENT_TEXT && sample_is_named(sample, ".txt")
               ? FIT_CERTAIN
               : FIT_POSSIBLE;
}

static bool text_next(void *state, Input *input, Record *record, Error *error) {
    (void)state;
    bool keeps_blank_lines = input->content == CONTENT_TEXT || input->content == CONTENT_PROMPTS;
    Line line;
    while (lines_next(&input->lines, &line, error)) {
        if (!line.text) {
            return true;
        }
        if (keeps_blank_lines || line.text[strspn(line.text, " \t")]) {
            record->line = line.number;
            record->is_line = true;
            record->has_line_end = input->lines.number > line.number;
            json_t *value = json_string_nocheck(line.text);
            return !json_object_set_new_nocheck(record->fields, "text", value) ||
                   FAIL_MEMORY(error);
        }
        input->skipped[SKIPPED_EMPTY]++;
    }
    return false;
}

const Format TEXT_FORMAT = {.fit = text_fit, .next = text_next};
