#include "task/seq2seq/lines.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "data/read/lines.h"
#include "task/cells.h"

static const PairNames ENDINGS[] = {{"source", "target"}, {"src", "tgt"}, {"src", "trg"}};

typedef struct {
    Lines lines;
    size_t count;     /* of the lines so far */
    size_t last_text; /* the number of the last one that is not blank */
} Side;

static bool next_line(Side *side, Line *line, Error *error) {
    if (!lines_next(&side->lines, line, error)) {
        return false;
    }
    side->count += line->text != NULL;
    if (line->text && line->text[strspn(line->text, " \t")]) {
        side->last_text = side->count;
    }
    return true;
}

static bool read_to_end(Side *side, Error *error) {
    Line line;
    while (next_line(side, &line, error)) {
        if (!line.text) {
            return true;
        }
    }
    return false;
}

/* Spare blank lines at the end of a file shift nothing. */
static bool check_lengths(Side *sides, size_t side_count, Error *error) {
    const Side *source = &sides[0];
    for (Side *side = sides; side < sides + side_count; side++) {
        if (!read_to_end(side, error)) {
            return false;
        }
        if (side->last_text > source->count || source->last_text > side->count) {
            return FAIL_INPUT(error,
                              "%s has %zu lines, but %s has %zu; each line must go with the same "
                              "line of the other file, so look for one that is missing or split",
                              source->lines.path, source->count, side->lines.path, side->count);
        }
    }
    return source->count > 0 ||
           FAIL_INPUT(error, "%s: the file has no examples", source->lines.path);
}

/* Leaves the source NULL at the end of its file, and where a target's file has ended too early. */
static bool next_row(Side *sides, size_t side_count, Row *row, Error *error) {
    Line line;
    if (!next_line(&sides[0], &line, error)) {
        return false;
    }
    row->line = line.number;
    row->cells[SEQ2SEQ_SOURCE] = line.text ? json_string_nocheck(line.text) : NULL;
    row->cells[SEQ2SEQ_TARGETS] = json_array();
    bool ok = row->cells[SEQ2SEQ_SOURCE] || !line.text || FAIL_MEMORY(error);
    for (size_t i = 1; ok && row->cells[SEQ2SEQ_SOURCE] && i < side_count; i++) {
        ok = next_line(&sides[i], &line, error);
        json_t *target = ok && line.text ? json_string_nocheck(line.text) : json_null();
        ok = ok && ((target && (cell_is_empty(target) ||
                                json_array_append(row->cells[SEQ2SEQ_TARGETS], target) == 0)) ||
                    FAIL_MEMORY(error));
        json_decref(target);
        if (sides[0].last_text > sides[i].count) {
            row_free(row);
        }
    }
    return ok;
}

bool aligned_read(Task *task, AlignedFiles files, Rows *rows, size_t limit, Error *error) {
    size_t side_count = 1 + files.target_count;
    Side *sides = calloc(side_count, sizeof *sides);
    const RowFile *file =
        sides || FAIL_MEMORY(error) ? row_file_new(task, files.source, error) : NULL;
    bool ok = file != NULL;
    for (size_t i = 0; ok && i < side_count; i++) {
        ok = lines_open(&sides[i].lines, i == 0 ? files.source : files.targets[i - 1],
                        task->setup.options->encoding, error);
    }
    for (bool has_more = true; ok && has_more && rows_count(rows) < limit;) {
        Row row = {.file = file};
        ok = next_row(sides, side_count, &row, error);
        has_more = ok && row.cells[SEQ2SEQ_SOURCE];
        if (has_more) {
            ok = rows_add(rows, &row, error);
        } else {
            row_free(&row);
        }
    }
    ok = ok && check_lengths(sides, side_count, error);
    for (size_t i = 0; sides && i < side_count; i++) {
        lines_close(&sides[i].lines);
    }
    free(sides);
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

bool aligned_is_named_as_table(const char *path) {
    static const char *const TABLES[] = {"csv", "tsv", "json", "jsonl"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(TABLES); i++) {
        found |= ending_is(ending_of(path), TABLES[i]);
    }
    return found;
}
