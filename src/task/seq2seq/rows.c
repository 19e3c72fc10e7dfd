/* A split's files as sources and targets, whatever their form. */
#include <string.h>

#include "base/strings.h"
#include "task/cells.h"
#include "task/seq2seq/lines.h"

static const char *const TARGET_FLAGS[SPLIT_COUNT] = {"train_target_file", "validation_target_file",
                                                      "test_target_file"};

static bool read_targets(const CellSource *source, json_t **cell, Error *error) {
    const Record *record = source->record;
    if (source->tokens) {
        *cell = pretokenized_read_target(record, source->name, source->task->setup.model, error);
        return *cell != NULL;
    }
    json_t *given = cell_named(record, source->name);
    bool ok = (*cell = json_array()) || FAIL_MEMORY(error);
    for (size_t i = 0; ok && i < (json_is_array(given) ? json_array_size(given) : 1); i++) {
        json_t *item = json_is_array(given) ? json_array_get(given, i) : given;
        Bytes text = {0};
        ok = cell_append_item(record, source->name, item, &text, error) &&
             (cell_is_empty(item) ||
              json_array_append_new(*cell, json_stringn(text.data, text.size)) == 0 ||
              FAIL_MEMORY(error));
        bytes_free(&text);
    }
    return ok;
}

/* An abstract is an article's target, but a title's source. */
const ColumnRole SEQ2SEQ_ROLES[] = {
    {"source_column", "source", "sources", TYPE_TEXT, true, "source_column",
     .names = "source sourcetext src input inputtext inputs text document article dialogue body "
              "content question prompt instruction abstract",
     .parts = "instruction prefix prompt context system question input", .read = columns_read_text},
    {"target_column", "target", "targets", TYPE_TEXT, true, "target_column",
     .names = "target targettext targets tgt output outputtext summary highlights tldr reference "
              "references translation answer response completion",
     .likely_names = "abstract headline title", .token_name = "labels", .read = read_targets},
    {0}};

/* "en_XX" also finds "en", and both are found within an object called translation. */
static const Column *language_column(const Survey *survey, const char *language) {
    const Column *column = NULL;
    for (int i = 0; language && !column && i < 4; i++) {
        char name[64];
        snprintf(name, sizeof name, "%s%.*s", i % 2 ? "translation." : "",
                 (int)strcspn(language, i < 2 ? "" : "_"), language);
        column = survey_find(survey, name);
    }
    return column;
}

/* A file that has neither language has other names, such as source and target. */
void seq2seq_name_columns(const ColumnQuestion *question, json_t *named) {
    const Options *options = question->task->setup.options;
    PairNames languages = ((const Seq2Seq *)question->task)->languages;
    const char *names[] = {languages.source, languages.target};
    const Column *columns[] = {language_column(question->survey, names[0]),
                               language_column(question->survey, names[1])};
    bool are_given = options->source_lang || options->target_lang;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!json_object_get(named, SEQ2SEQ_ROLES[i].key) &&
            (columns[i] || (are_given && names[i] && columns[1 - i]))) {
            json_object_set_new(named, SEQ2SEQ_ROLES[i].key,
                                json_string_nocheck(columns[i] ? columns[i]->name : names[i]));
        }
    }
}

static bool read_lines(Task *task, Split split, AlignedFiles files, size_t limit, Error *error) {
    const TaskSetup *setup = &task->setup;
    for (size_t i = 0; i <= files.target_count; i++) {
        const char *path = i == 0 ? files.source : files.targets[i - 1];
        if (aligned_is_named_as_table(path)) {
            event_warning(setup->listener,
                          "%s: with --%s, each whole line is a text; to read columns, put sources "
                          "and targets into one file",
                          path, TARGET_FLAGS[split]);
        }
    }
    if (split == SPLIT_PREDICT && setup->options->id_column) {
        event_note(setup->listener, "--id_column has no effect: the lines of %s have no columns",
                   files.source);
    }
    return (split == SPLIT_PREDICT || !setup->options->text_template ||
            FAIL_INPUT(error,
                       "%s: --text_template needs columns, but this is a file of lines; for "
                       "a text before each line, use --source_prefix",
                       files.source)) &&
           aligned_read(task, files, &task->rows[split], limit, error);
}

static bool read_file(Task *task, Split split, AlignedFiles files, size_t limit, Error *error) {
    Path beside;
    if (files.target_count > 0) {
        return read_lines(task, split, files, limit, error);
    }
    if (!aligned_target_name(files.source, ((Seq2Seq *)task)->languages, &beside)) {
        return rows_read(task, split, files.source, limit, error);
    }
    const char *target = beside.text;
    bool is_paired = path_is_file(target);
    if (is_paired) {
        event_note(task->setup.listener, "%s: the targets are the lines of %s", files.source,
                   target);
    } else if (split != SPLIT_PREDICT) {
        return FAIL_INPUT(error, "%s: found no targets%s%s; name their file with --%s",
                          files.source, *target ? ", such as " : "", target, TARGET_FLAGS[split]);
    }
    return read_lines(task, split, (AlignedFiles){files.source, &target, is_paired}, limit, error);
}

static bool list_targets(const Options *options, Split split, size_t source_count,
                         FileList *targets, Error *error) {
    const char *given = options_text(options, TARGET_FLAGS[split]);
    if (!given) {
        return true;
    }
    if (!file_list_expand(given, targets, error)) {
        Error cause = *error;
        error_set(error, cause.kind, "%s; check --%s", cause.message, TARGET_FLAGS[split]);
        return false;
    }
    return source_count == 1 || source_count == targets->count ||
           FAIL_INPUT(error,
                      "--%s names %zu files, but --%s names %zu; give one file of targets for "
                      "each, in the same order",
                      split_info(options, split).file_flag, source_count, TARGET_FLAGS[split],
                      targets->count);
}

bool seq2seq_read(Task *task, Split split, size_t limit, Error *error) {
    const Options *options = task->setup.options;
    FileList sources = {0};
    FileList targets = {0};
    bool ok = file_list_expand(split_info(options, split).file, &sources, error) &&
              list_targets(options, split, sources.count, &targets, error);
    for (size_t i = 0; ok && i < sources.count && rows_count(&task->rows[split]) < limit; i++) {
        size_t share = targets.count / sources.count;
        AlignedFiles files = {sources.paths[i],
                              share ? (const char *const *)targets.paths + i * share : NULL, share};
        ok = read_file(task, split, files, limit, error);
    }
    file_list_free(&sources);
    file_list_free(&targets);
    return ok;
}

/* As pandas leaves a list in a CSV file. It may as well be a text that the model should learn. */
static bool is_printed_list(const json_t *cell) {
    const char *text = json_string_value(cell);
    return text && string_starts_with(text, "['") &&
           (string_ends_with(text, "']") || string_ends_with(text, "\"]"));
}

static void look_over(const Task *task, Split split) {
    const Rows *rows = &task->rows[split];
    Tally spare = {0};
    Tally printed = {0};
    Tally tabbed = {0};
    for (size_t i = 0; i < rows_count(rows); i++) {
        const Row *row = rows_at(rows, i);
        const json_t *source = row->cells[SEQ2SEQ_SOURCE];
        const json_t *targets = row->cells[SEQ2SEQ_TARGETS];
        tally_add(&spare, source && json_array_size(targets) > 1, row_place(row));
        tally_add(&printed, is_printed_list(source) || is_printed_list(json_array_get(targets, 0)),
                  row_place(row));
        tally_add(&tabbed, row->file->has_plain_lines && strchr(json_string_value(source), '\t'),
                  row_place(row));
    }
    Listener listener = task->setup.listener;
    if (split == SPLIT_TRAIN && spare.count > 0) {
        event_note(listener,
                   "%s:%zu: of several targets, only the first is trained on (%zu of %zu rows); "
                   "to train on each, give it a row",
                   spare.first.path, spare.first.line, spare.count, rows_count(rows));
    }
    if (2 * printed.count > rows_count(rows)) {
        event_warning(listener,
                      "%s:%zu: a list as Python prints it is taken as text, brackets and all; for "
                      "sentences or several targets, use JSON Lines with lists",
                      printed.first.path, printed.first.line);
    }
    if (2 * tabbed.count > rows_count(rows)) {
        event_warning(listener,
                      "%s: each line is one source, tabs and all; if the file is a table, end its "
                      "name in .tsv",
                      tabbed.first.path);
    }
}

bool seq2seq_drop_empty(Task *task, Split split, Error *error) {
    static const char *const SIDES[][2] = {{"source", "predicted all the same"},
                                           {"target", "predicted but not scored"}};
    Rows *rows = &task->rows[split];
    size_t count = rows_count(rows);
    Tally empty[2] = {0};
    look_over(task, split);
    for (size_t i = 0; i < count; i++) {
        Row *row = rows_at(rows, i);
        bool lacks_source = !row->tokens && cell_is_empty(row->cells[SEQ2SEQ_SOURCE]);
        bool lacks_target = json_array_size(row->cells[SEQ2SEQ_TARGETS]) == 0;
        tally_add(&empty[0], lacks_source, row_place(row));
        tally_add(&empty[1], lacks_target, row_place(row));
        if (lacks_target || (lacks_source && split != SPLIT_PREDICT)) {
            json_decref(row->cells[SEQ2SEQ_TARGETS]);
            row->cells[SEQ2SEQ_TARGETS] = NULL;
        }
    }
    for (size_t i = 0; i < COUNT_OF(SIDES); i++) {
        if (empty[i].count > 0 && (i == 0 || split != SPLIT_PREDICT || empty[i].count < count)) {
            event_warning(task->setup.listener,
                          "%s:%zu: the %s is empty; such rows are %s (%zu of %zu)",
                          empty[i].first.path, empty[i].first.line, SIDES[i][0],
                          split == SPLIT_PREDICT ? SIDES[i][1] : "left out", empty[i].count, count);
        }
    }
    if (split != SPLIT_PREDICT) {
        rows_drop_without(rows, SEQ2SEQ_TARGETS);
    }
    return count == 0 || rows_count(rows) > 0 ||
           FAIL_INPUT(error,
                      "%s: no row has both a source and a target; check the file, "
                      "--source_column and --target_column",
                      split_info(task->setup.options, split).file);
}
