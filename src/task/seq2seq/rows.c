/* A split's files as pairs of texts, whatever their form. */
#include <string.h>
#include <utf8proc.h>

#include "base/strings.h"
#include "data/read/file_list.h"
#include "task/seq2seq/columns.h"
#include "task/seq2seq/lines.h"

static const char *const TARGET_FLAGS[SPLIT_COUNT] = {"train_target_file", "validation_target_file",
                                                      "test_target_file"};

/* Rows of one kind in the file that is being read. */
typedef struct {
    size_t count;
    size_t first_line;
} Tally;

typedef struct {
    Seq2Seq *seq2seq;
    Split split;
    PairVisitor visitor;
    size_t room; /* for more rows, within the split's limit */
    size_t kept;
    /* The rest is about one file. */
    PairColumns columns;
    size_t widest; /* of the records in which columns were looked for */
    size_t rows;
    size_t tabbed_lines;
    Tally empty_sources;
    Tally empty_targets;
    Tally spare_targets; /* rows with more than one */
    Tally printed_lists;
} Reading;

/* Invisible characters count too, as a tokenizer leaves nothing of them. */
static bool is_blank(const char *text) {
    while (*text) {
        utf8proc_int32_t code = 0;
        utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
        utf8proc_category_t category = utf8proc_category(code);
        if (size <= 0 || category < UTF8PROC_CATEGORY_ZS || category > UTF8PROC_CATEGORY_CF) {
            return false;
        }
        text += size;
    }
    return true;
}

static void tally(Tally *tally, bool applies, size_t line) {
    if (applies && tally->count++ == 0) {
        tally->first_line = line;
    }
}

/* As pandas leaves a list in a CSV file. It may as well be a text that the model should learn. */
static bool is_printed_list(const char *text) {
    return text && string_starts_with(text, "['") &&
           (string_ends_with(text, "']") || string_ends_with(text, "\"]"));
}

static bool take_pair(void *context, TextPair pair, Error *error) {
    Reading *reading = context;
    for (size_t i = json_array_size(pair.targets); i-- > 0;) {
        if (is_blank(json_string_value(json_array_get(pair.targets, i)))) {
            json_array_remove(pair.targets, i);
        }
    }
    bool lacks_source = pair.source && is_blank(pair.source);
    bool lacks_target =
        pair.target_ids ? pair.target_ids->tokens.size == 0 : json_array_size(pair.targets) == 0;
    tally(&reading->empty_sources, lacks_source, pair.line);
    tally(&reading->empty_targets, lacks_target, pair.line);
    tally(&reading->spare_targets, json_array_size(pair.targets) > 1, pair.line);
    tally(&reading->printed_lists,
          is_printed_list(pair.source) ||
              is_printed_list(json_string_value(json_array_get(pair.targets, 0))),
          pair.line);
    reading->rows++;
    reading->room--;
    if ((lacks_source || lacks_target) && reading->split != SPLIT_PREDICT) {
        return true;
    }
    reading->kept++;
    return reading->visitor.visit(reading->visitor.context, pair, error);
}

/* A new list of the cell's texts. Null has none, and a whole number is its digits. */
static json_t *cell_texts(const Record *holder, const char *name, Error *error) {
    json_t *cell = name ? record_field(holder, name) : NULL;
    json_t *texts = json_array();
    bool ok = texts || FAIL_MEMORY(error);
    for (size_t i = 0; ok && i < (json_is_array(cell) ? json_array_size(cell) : cell != NULL);
         i++) {
        json_t *item = json_is_array(cell) ? json_array_get(cell, i) : cell;
        if (json_is_integer(item)) {
            json_t *digits = json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(item));
            ok = json_array_append_new(texts, digits) == 0 || FAIL_MEMORY(error);
        } else if (json_is_string(item)) {
            ok = json_array_append(texts, item) == 0 || FAIL_MEMORY(error);
        } else if (!json_is_null(item)) {
            ok = FAIL_INPUT(error,
                            "%s:%zu: \"%s\" must be a text or a list of texts; write it in quotes",
                            holder->path, holder->line, name);
        }
    }
    if (!ok) {
        json_decref(texts);
    }
    return ok ? texts : NULL;
}

static bool read_source(const Record *holder, const char *name, Bytes *source, Error *error) {
    json_t *sentences = cell_texts(holder, name, error);
    bool ok = sentences != NULL;
    for (size_t i = 0; i < json_array_size(sentences); i++) {
        bytes_printf(source, "%s%s", i > 0 ? " " : "",
                     json_string_value(json_array_get(sentences, i)));
    }
    json_decref(sentences);
    return ok && (!source->failed || FAIL_MEMORY(error));
}

/* In JSON, the targets of a test file may start in a later row. */
static bool update_columns(Reading *reading, Visit visit, Error *error) {
    size_t width = json_object_size(pair_columns_holder(reading->columns, visit.record).fields);
    if (!visit.starts_file && (reading->columns.names.target || width <= reading->widest)) {
        return true;
    }
    bool ok =
        pair_columns_find(reading->seq2seq, reading->split, visit.record, &reading->columns, error);
    reading->widest = json_object_size(pair_columns_holder(reading->columns, visit.record).fields);
    return ok;
}

static bool take_tokens(Reading *reading, Visit visit, Error *error) {
    const TaskSetup *setup = &reading->seq2seq->task.setup;
    const Record *record = visit.record;
    TokenRow source = {0};
    Framed target = {0};
    TextPair pair = {record->path, record->line, .source_ids = &source.framed,
                     .target_ids = &target};
    bool ok = tokenized_read(&source, record, setup, error) &&
              tokenized_read_target(&target, record, reading->columns.names.target, setup, error);
    if (ok && visit.starts_file) {
        tokenized_announce(&source, record, setup, false);
    }
    if (ok && visit.starts_file && *reading->seq2seq->prefix) {
        event_note(setup->listener, "%s: --source_prefix is not added to tokens", record->path);
    }
    if (ok && reading->split == SPLIT_PREDICT) {
        pair.id = record_id(record, setup->options, error);
        ok = pair.id != NULL;
    }
    ok = ok && take_pair(reading, pair, error);
    json_decref(pair.id);
    bytes_free(&source.framed.tokens);
    bytes_free(&target.tokens);
    return ok;
}

static bool take_record(void *context, Visit visit, Error *error) {
    Reading *reading = context;
    if (!update_columns(reading, visit, error)) {
        return false;
    }
    if (reading->columns.are_tokens) {
        return take_tokens(reading, visit, error);
    }
    Record holder = pair_columns_holder(reading->columns, visit.record);
    Bytes source = {0};
    TextPair pair = {.path = holder.path, .line = holder.line};
    bool ok = read_source(&holder, reading->columns.names.source, &source, error);
    pair.source = bytes_text(&source);
    pair.targets = ok ? cell_texts(&holder, reading->columns.names.target, error) : NULL;
    ok = pair.targets != NULL;
    if (ok && reading->split == SPLIT_PREDICT) {
        pair.id = record_id(visit.record, reading->seq2seq->task.setup.options, error);
        ok = pair.id != NULL;
        reading->tabbed_lines += reading->widest == 1 && strchr(pair.source, '\t');
    }
    ok = ok && take_pair(reading, pair, error);
    json_decref(pair.targets);
    json_decref(pair.id);
    bytes_free(&source);
    return ok;
}

static void report_empty(const Reading *reading, const char *path, Tally empty, const char *side,
                         const char *fate) {
    if (empty.count > 0) {
        event_warning(reading->seq2seq->task.setup.listener,
                      "%s:%zu: the %s is empty; such rows are %s (%zu of %zu)", path,
                      empty.first_line, side, reading->split == SPLIT_PREDICT ? fate : "left out",
                      empty.count, reading->rows);
    }
}

static void report_file(const Reading *reading, const char *path) {
    report_empty(reading, path, reading->empty_sources, "source", "predicted all the same");
    if (reading->split != SPLIT_PREDICT || reading->empty_targets.count < reading->rows) {
        report_empty(reading, path, reading->empty_targets, "target", "predicted but not scored");
    }
    Listener listener = reading->seq2seq->task.setup.listener;
    if (reading->split == SPLIT_TRAIN && reading->spare_targets.count > 0) {
        event_note(listener,
                   "%s:%zu: of several targets, only the first is trained on (%zu of %zu rows); "
                   "to train on each, give it a row",
                   path, reading->spare_targets.first_line, reading->spare_targets.count,
                   reading->rows);
    }
    if (2 * reading->printed_lists.count > reading->rows) {
        event_warning(listener,
                      "%s:%zu: a list as Python prints it is taken as text, brackets and all; for "
                      "sentences or several targets, use JSON Lines with lists",
                      path, reading->printed_lists.first_line);
    }
    if (2 * reading->tabbed_lines > reading->rows) {
        event_warning(listener,
                      "%s: each line is one source, tabs and all; if the file is a table, end its "
                      "name in .tsv",
                      path);
    }
}

static bool read_lines(Reading *reading, AlignedFiles files, Error *error) {
    const TaskSetup *setup = &reading->seq2seq->task.setup;
    for (size_t i = 0; i <= files.target_count; i++) {
        const char *path = i == 0 ? files.source : files.targets[i - 1];
        if (aligned_is_named_as_table(path)) {
            event_warning(setup->listener,
                          "%s: with --%s, each whole line is a text; to read columns, put sources "
                          "and targets into one file",
                          path, TARGET_FLAGS[reading->split]);
        }
    }
    if (reading->split == SPLIT_PREDICT && setup->options->id_column) {
        event_note(setup->listener, "--id_column has no effect: the lines of %s have no columns",
                   files.source);
    }
    return aligned_visit(files, reading->room, (PairVisitor){take_pair, reading}, error);
}

static bool read_file(Reading *reading, AlignedFiles files, Error *error) {
    const TaskSetup *setup = &reading->seq2seq->task.setup;
    bool predicts = reading->split == SPLIT_PREDICT;
    Path beside;
    if (files.target_count > 0) {
        return read_lines(reading, files, error);
    }
    if (!aligned_target_name(files.source, reading->seq2seq->languages, &beside)) {
        Content content = predicts ? CONTENT_PROMPTS : CONTENT_TABLE;
        RecordVisitor records = {reading->split, content, reading->room,
                                 take_record,    reading, files.source};
        return records_visit(setup, records, error);
    }
    const char *target = beside.text;
    bool is_paired = path_is_file(target);
    if (is_paired) {
        event_note(setup->listener, "%s: the targets are the lines of %s", files.source, target);
    } else if (!predicts) {
        return FAIL_INPUT(error, "%s: found no targets%s%s; name their file with --%s",
                          files.source, *target ? ", such as " : "", target,
                          TARGET_FLAGS[reading->split]);
    }
    return read_lines(reading, (AlignedFiles){files.source, &target, is_paired, files.encoding},
                      error);
}

static bool list_targets(const Options *options, Split split, size_t source_count,
                         FileList *targets, Error *error) {
    const char *const given[SPLIT_COUNT] = {
        options->train_target_file, options->validation_target_file, options->test_target_file};
    if (!given[split]) {
        return true;
    }
    if (!file_list_expand(given[split], targets, error)) {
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

bool seq2seq_visit_pairs(Seq2Seq *seq2seq, Split split, PairVisitor visitor, Error *error) {
    const Options *options = seq2seq->task.setup.options;
    SplitInfo info = split_info(options, split);
    FileList sources = {0};
    FileList targets = {0};
    bool ok = file_list_expand(info.file, &sources, error) &&
              list_targets(options, split, sources.count, &targets, error);
    Reading reading = {.room = info.limit};
    for (size_t i = 0; ok && i < sources.count && reading.room > 0; i++) {
        reading = (Reading){seq2seq, split, visitor, reading.room, .kept = reading.kept};
        size_t share = targets.count / sources.count;
        AlignedFiles files = {sources.paths[i],
                              share ? (const char *const *)targets.paths + i * share : NULL, share,
                              options->encoding};
        ok = read_file(&reading, files, error);
        if (ok) {
            report_file(&reading, files.source);
        }
    }
    file_list_free(&sources);
    file_list_free(&targets);
    return ok && (reading.kept > 0 ||
                  FAIL_INPUT(error,
                             "%s: no row has both a source and a target; check the file, "
                             "--source_column and --target_column",
                             info.file));
}
