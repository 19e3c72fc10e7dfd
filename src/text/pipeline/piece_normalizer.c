#include "text/pipeline/piece_normalizer.h"

#include <string.h>

#include "base/strings.h"
#include "text/tokenizer_json.h"

static bool read_strip(PieceNormalizer *normalizer, json_t *step, Error *error) {
    int left, right;
    if (json_unpack(step, "{s:b, s:b}", "strip_left", &left, "strip_right", &right) != 0) {
        return FAIL_DAMAGED(error, "each setting of Strip must be true or false");
    }
    normalizer->strip_left = left;
    normalizer->strip_right = right;
    return true;
}

static bool read_replace(PieceNormalizer *normalizer, json_t *step, Error *error) {
    static const char *const contents[] = {" ", SPACE_MARK};
    const char *pattern, *content;
    if (json_unpack(step, "{s:{s:s}, s:s}", "pattern", "Regex", &pattern, "content", &content) ==
            0 &&
        string_equal(pattern, " {2,}")) {
        for (size_t i = 0; i < COUNT_OF(contents); i++) {
            if (string_equal(content, contents[i])) {
                normalizer->run = (Text){contents[i], strlen(contents[i])};
                normalizer->room *= 2;
                return true;
            }
        }
    }
    return FAIL_INPUT(error, "this Replace normalizer is not supported; use a tokenizer that "
                             "replaces only ' {2,}', by a space or '" SPACE_MARK "'");
}

bool piece_normalizer_load(PieceNormalizer *normalizer, json_t *description, Arena *arena,
                           Error *error) {
    *normalizer = (PieceNormalizer){.map.growth = 1};
    StepList steps = {.whole = description, .key = "normalizers"};
    json_t *table = tokenizer_json_take_step(&steps, "Precompiled");
    json_t *strip = tokenizer_json_take_step(&steps, "Strip");
    json_t *replace = tokenizer_json_take_step(&steps, "Replace");
    if (tokenizer_json_next_step(&steps)) {
        return tokenizer_json_refuse(tokenizer_json_next_step(&steps), "normalizer",
                                     "at most Precompiled, Strip and Replace, in this order",
                                     error);
    }
    if (table && !charsmap_load(&normalizer->map, table, arena, error)) {
        return false;
    }
    normalizer->room = normalizer->map.growth;
    return (!strip || read_strip(normalizer, strip, error)) &&
           (!replace || read_replace(normalizer, replace, error));
}

/* A run grows by half at most, so `out` never overtakes a text that starts its own size later. */
static size_t replace_runs(Text run, Text text, char *out) {
    char *next = out;
    for (size_t start = 0, end; start < text.size; start = end) {
        end = start + 1;
        while (text.data[start] == ' ' && end < text.size && text.data[end] == ' ') {
            end++;
        }
        if (end - start > 1) {
            next = mempcpy(next, run.data, run.size);
        } else {
            *next++ = text.data[start];
        }
    }
    return (size_t)(next - out);
}

size_t piece_normalizer_apply(const PieceNormalizer *normalizer, Text text, char *out) {
    text = (Text){out, charsmap_apply(&normalizer->map, text, out)};
    if (normalizer->strip_left) {
        text = text_slice(text, text_skip_spaces(text, 0), text.size);
    }
    if (normalizer->strip_right) {
        text.size = text_skip_spaces_back(text, text.size);
    }
    text.data = memmove(normalizer->run.data ? out + text.size : out, text.data, text.size);
    return normalizer->run.data ? replace_runs(normalizer->run, text, out) : text.size;
}
