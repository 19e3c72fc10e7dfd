#include "task/seq2seq/lines.h"

#include <string.h>

#include "base/strings.h"
#include "data/read/lines.h"
#include "task/cells.h"

static const PairNames ENDINGS[] = {{"source", "target"}, {"src", "tgt"}, {"src", "trg"}};

typedef struct {
    size_t count;
    size_t last_text; /* the number of the last line that is not blank */
} LineCounts;

/* Each line of the sources, which come with their `file`, makes a row until there are `limit`.
 * A line of targets joins its row, counting from `first`. */
static bool read_side(const Task *task, const char *path, const RowFile *file, Rows *rows,
                      size_t first, size_t limit, LineCounts *counts, Error *error) {
    Lines lines;
    Line line = {0};
    bool ok = lines_open(&lines, path, task->setup.options->encoding, error);
    while (ok && (ok = lines_next(&lines, &line, error)) && line.text) {
        size_t index = first + counts->count++;
        counts->last_text = line.text[strspn(line.text, " \t")] ? counts->count : counts->last_text;
        json_t *text = json_checked(json_string_nocheck(line.text), error);
        ok = text != NULL;
        if (ok && file && index < limit) {
            Row row = {file, line.number, .cells = {json_incref(text), json_array()}};
            ok = rows_add(rows, &row, error);
        } else if (ok && !file && index < rows_count(rows) && !cell_is_empty(text)) {
            ok = json_array_append(rows_at(rows, index)->cells[SEQ2SEQ_TARGETS], text) == 0 ||
                 FAIL_MEMORY(error);
        }
        json_decref(text);
    }
    lines_close(&lines);
    return ok;
}

/* Spare blank lines at the end of a file shift nothing. */
bool aligned_read(Task *task, AlignedFiles files, Rows *rows, size_t limit, Error *error) {
    const RowFile *file = row_file_new(task, files.source, error);
    size_t first = rows_count(rows);
    LineCounts sources = {0};
    bool ok = file && read_side(task, files.source, file, rows, first, limit, &sources, error);
    for (size_t i = 0; ok && i < files.target_count; i++) {
        LineCounts targets = {0};
        ok = read_side(task, files.targets[i], NULL, rows, first, limit, &targets, error) &&
             ((targets.last_text <= sources.count && sources.last_text <= targets.count) ||
              FAIL_INPUT(error,
                         "%s has %zu lines, but %s has %zu; each line must go with the same "
                         "line of the other file, so look for one that is missing or split",
                         files.source, sources.count, files.targets[i], targets.count));
    }
    return ok &&
           (sources.count > 0 || FAIL_INPUT(error, "%s: the file has no examples", files.source));
}

/* A path, cut around the ending that comes before any ".gz" or ".zip". */
typedef struct {
    const char *path;
    const char *ending; /* without its dot */
    size_t size;
} Ending;

static Ending ending_of(const char *path) {
    const char *name = path_name(path);
    size_t size = strlen(name) - (string_ends_with(name, ".gz") ? 3 : 0) -
                  (string_ends_with(name, ".zip") ? 4 : 0);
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
