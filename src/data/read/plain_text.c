/* Plain text: each line is a record. */
#include <string.h>

#include "data/read/format.h"

typedef struct {
    bool keeps_blank_lines;
    size_t skipped;
} PlainText;

static Fit text_fit(const Sample *sample) {
    return sample->content == CONTENT_TEXT && sample_is_named(sample, ".txt") ? FIT_CERTAIN
                                                                              : FIT_POSSIBLE;
}

static bool text_start(void *state, Input *input, const Sample *sample, Error *error) {
    (void)input;
    (void)error;
    ((PlainText *)state)->keeps_blank_lines =
        sample->content == CONTENT_TEXT || sample->content == CONTENT_PROMPTS;
    return true;
}

static bool text_next(void *state, Input *input, Record *record, Error *error) {
    PlainText *text = state;
    Line line;
    while (lines_next(&input->lines, &line, error)) {
        if (!line.text) {
            input_report_skipped(input, text->skipped, "empty");
            return true;
        }
        if (text->keeps_blank_lines || line.text[strspn(line.text, " \t")]) {
            record->line = line.number;
            record->is_line = true;
            json_t *value = json_string_nocheck(line.text);
            return !json_object_set_new_nocheck(record->fields, "text", value) ||
                   FAIL_MEMORY(error);
        }
        text->skipped++;
    }
    return false;
}

const Format TEXT_FORMAT = {text_fit, sizeof(PlainText), text_start, text_next, NULL};
