#include "task/seq2seq_lines.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "data/lines.h"

static const PairNames ENDINGS[] = {{"source", "target"}, {"src", "tgt"}, {"src", "trg"}};

/* Adds the lines that are left to `count`. */
static bool count_rest(Lines *lines, size_t *count, Error *error) {
    Line line;
    while (lines_next(lines, &line, error)) {
        if (!line.text) {
            return true;
        }
        ++*count;
    }
    return false;
}

static bool check_lengths(Lines *files, size_t *counts, size_t file_count, Error *error) {
    for (size_t i = 0; i < file_count; i++) {
        if (!count_rest(&files[i], &counts[i], error)) {
            return false;
        }
        if (counts[i] != counts[0]) {
            return FAIL_INPUT(error,
                              "%s has %zu lines, but %s has %zu; each line must go with the same "
                              "line of the other file, so look for one that is missing or split",
                              files[0].path, counts[0], files[i].path, counts[i]);
        }
    }
    return counts[0] > 0 || FAIL_INPUT(error, "%s: the file has no examples", files[0].path);
}

/* Leaves the source NULL when any file has ended. */
static bool next_pair(Lines *files, size_t *counts, size_t file_count, TextPair *pair,
                      Error *error) {
    json_array_clear(pair->targets);
    for (size_t i = 0; i < file_count; i++) {
        Line line;
        if (!lines_next(&files[i], &line, error)) {
            return false;
        }
        if (!line.text) {
            pair->source = NULL;
            return true;
        }
        counts[i]++;
        if (i == 0) {
            pair->source = line.text;
            pair->line = line.number;
        } else if (json_array_append_new(pair->targets, json_string_nocheck(line.text)) != 0) {
            return FAIL_MEMORY(error);
        }
    }
    return true;
}

bool aligned_visit(AlignedFiles files, size_t limit, PairVisitor visitor, Error *error) {
    size_t file_count = 1 + files.target_count;
    Lines *opened = calloc(file_count, sizeof *opened);
    size_t *counts = calloc(file_count, sizeof *counts);
    TextPair pair = {.path = files.source, .source = "", .targets = json_array()};
    bool ok = (opened && counts && pair.targets) || FAIL_MEMORY(error);
    for (size_t i = 0; ok && i < file_count; i++) {
        ok = lines_open(&opened[i], i == 0 ? files.source : files.targets[i - 1], error);
    }
    while (ok && pair.source && counts[0] < limit) {
        ok = next_pair(opened, counts, file_count, &pair, error) &&
             (!pair.source || visitor.visit(visitor.context, pair, error));
    }
    ok = ok && check_lengths(opened, counts, file_count, error);
    for (size_t i = 0; opened && i < file_count; i++) {
        lines_close(&opened[i]);
    }
    free(opened);
    free(counts);
    json_decref(pair.targets);
    return ok;
}

/* A path, cut around the ending that comes before any ".gz". */
typedef struct {
    const char *path;
    const char *ending; /* without its dot */
    size_t size;
} Ending;

static Ending ending_of(const char *path) {
    const char *name = path_name(path);
    size_t size = strlen(name) - (string_ends_with(name, ".gz") ? 3 : 0);
    const char *dot = memrchr(name, '.', size);
    const char *start = dot ? dot + 1 : name + size;
    return (Ending){path, start, (size_t)(name + size - start)};
}

/* "en" also stands for "en_XX". */
static bool ending_is(Ending ending, const char *word) {
    return word && ending.size > 0 && strncmp(ending.ending, word, ending.size) == 0 &&
           (word[ending.size] == '\0' || word[ending.size] == '_');
}

/* Whether the file with `word` for its ending exists; if not, `target` is the likeliest name. */
static bool find_beside(Ending ending, const char *word, Path *target) {
    const int sizes[] = {(int)strlen(word), (int)strcspn(word, "_")};
    const char *const packings[] = {"", ".gz", ending.ending + ending.size};
    Error too_long;
    for (size_t i = 0; i < COUNT_OF(sizes) * COUNT_OF(packings); i++) {
        if (path_format(target, &too_long, "%.*s%.*s%s", (int)(ending.ending - ending.path),
                        ending.path, sizes[i / COUNT_OF(packings)], word,
                        packings[i % COUNT_OF(packings)]) &&
            path_is_file(target->text)) {
            return true;
        }
    }
    return false;
}

bool aligned_target_name(const char *source, PairNames languages, Path *target) {
    Ending ending = ending_of(source);
    bool is_marked = false;
    target->text[0] = '\0';
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++) {
        is_marked |= ending_is(ending, ENDINGS[i].source);
        if (ending_is(ending, ENDINGS[i].source) &&
            find_beside(ending, ENDINGS[i].target, target)) {
            return true;
        }
    }
    bool is_language = ending_is(ending, languages.source) ||
                       (!languages.source && languages.target && ending.size == 2);
    if (is_language && languages.target && !ending_is(ending, languages.target)) {
        find_beside(ending, languages.target, target);
    }
    return is_marked || is_language;
}
