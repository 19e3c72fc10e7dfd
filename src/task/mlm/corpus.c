/* A split's text on its way into the token cache, and from there into blocks. */
#include <stdlib.h>

#include "data/corpus/key.h"
#include "task/holdout.h"
#include "task/mlm/mlm.h"

typedef struct {
    RowReader reader;
    Row row;
} TextReader;

static ReadResult next_text(void *context, Listener listener, CorpusText *text, Error *error) {
    TextReader *texts = context;
    row_free(&texts->row);
    texts->reader.listener = listener;
    ReadResult result = row_reader_next(&texts->reader, &texts->row, error);
    const json_t *cell = texts->row.cells[MLM_TEXT];
    if (result != READ_RECORD) {
        return result;
    }
    *text = (CorpusText){texts->row.file->path, texts->row.line, json_string_value(cell),
                         json_string_length(cell)};
    return cell || FAIL_INPUT(
                       error,
                       "%s: this file is tokenized, but the first is not; give files of one kind",
                       text->path)
               ? READ_RECORD
               : READ_FAILED;
}

/* False for a pipe. */
static bool can_read_twice(const char *files) {
    FileList list = {0};
    Error ignored;
    bool can = file_list_expand(files, &list, &ignored) && corpus_can_have_key(&list);
    file_list_free(&list);
    return can;
}

/* A new reference to the first file's columns, or NULL. Whatever is wrong with the files, reading
 * them in earnest will tell. */
static json_t *peek_columns(Task *task, Split split, const char *files) {
    json_t *before = json_incref(task->columns);
    RowReader reader = {task, split, files, .reader = NULL};
    Row row = {0};
    Error ignored;
    json_t *columns = NULL;
    if (can_read_twice(files)) {
        row_reader_next(&reader, &row, &ignored);
        columns = reader.file ? json_incref(task->columns) : NULL;
    }
    row_free(&row);
    row_reader_close(&reader);
    json_decref(task->columns);
    task->columns = before;
    return columns;
}

static bool open_corpus(Mlm *mlm, Split split, json_t *columns, Error *error) {
    Task *task = &mlm->task;
    const TaskSetup *setup = &task->setup;
    const Options *options = setup->options;
    const char *files = split_info(options, split).file;
    TextReader texts = {.reader = {task, split, files, .reader = NULL}};
    json_t *reading =
        json_pack("[O?, O?, s?, s?, s?, b, b]", columns, task->columns, options->text_column_name,
                  options->text_template, options->encoding, options_given(options, "header"),
                  options->header);
    char *spelled = json_dumps(reading, JSON_SORT_KEYS);
    MaskedSplit *masked = &mlm->splits[split];
    CorpusRequest request = {files,
                             spelled,
                             next_text,
                             &texts,
                             options->cache_dir,
                             options->overwrite_cache,
                             setup->tokenizer,
                             setup->listener};
    bool ok = spelled ? corpus_open(request, &masked->corpus, error) : FAIL_MEMORY(error);
    row_free(&texts.row);
    row_reader_close(&texts.reader);
    json_decref(reading);
    free(spelled);
    if (!ok) {
        return false;
    }
    if (columns) { /* as the cache may have spared the reading */
        json_decref(task->columns);
        task->columns = json_incref(columns);
    }
    CorpusRows rows = masked->corpus.rows;
    masked->blocks = (Blocks){rows,
                              0,
                              rows.row_count,
                              tokenizer_frame(setup->tokenizer),
                              setup->max_length,
                              .by_line = options->line_by_line};
    if (split == SPLIT_TRAIN && !task->is_inspected && holdout_percent(task) > 0) {
        Blocks *held = &mlm->splits[SPLIT_EVAL].blocks;
        *held = masked->blocks;
        held->end_row = masked->blocks.first_row = holdout_first_rows(task, rows.row_count);
        task->is_on_disk[SPLIT_EVAL] = true;
    }
    return true;
}

bool mlm_read(Task *task, Split split, size_t limit, Error *error) {
    const char *files = split_info(task->setup.options, split).file;
    json_t *columns = split == SPLIT_PREDICT ? NULL : peek_columns(task, split, files);
    const char *input = columns ? columns_name(columns, task->kind->roles[MLM_TEXT].key, 0)
                                : task->setup.options->text_column_name;
    task->is_on_disk[split] = split != SPLIT_PREDICT && !pretokenized_names_ids(input);
    bool ok = task->is_on_disk[split]
                  ? !task->setup.tokenizer || open_corpus((Mlm *)task, split, columns, error)
                  : rows_read(task, split, files, limit, error);
    json_decref(columns);
    return ok && (!task->is_inspected || !task->is_on_disk[split] || !task->setup.tokenizer ||
                  mlm_measure_corpus((Mlm *)task, &(Encoding){.split = split}, error));
}

bool mlm_measure_corpus(Mlm *mlm, Encoding *encoding, Error *error) {
    Task *task = &mlm->task;
    Split split = encoding->split;
    SplitInfo info = split_info(task->setup.options, split);
    Blocks *blocks = &mlm->splits[split].blocks;
    task->datasets[split] = mlm_dataset(&mlm->splits[split], blocks_measure(blocks, info.limit));
    task->samples[split] = task->datasets[split].count;
    encoding->token_count = blocks->token_count;
    encoding->cut_count = blocks->cut_count;
    encoding->cut_texts =
        (Tally){blocks->cut_count, {info.file ? info.file : task->setup.options->train_file, 0}};
    if (task->samples[split] == 0 && !info.file) {
        return holdout_skip_evaluation(task, error);
    }
    if (task->samples[split] == 0 && blocks->rows.filled_count > 0) {
        return FAIL_INPUT(error,
                          "%s: all the text is in the rows that are held out; lower "
                          "--validation_split_percentage, or give --validation_file",
                          info.file);
    }
    if (blocks->skipped_count > 0) {
        event_note(task->setup.listener, "%s: skipped %zu blank row%s",
                   info.file ? info.file : "The held-out text", blocks->skipped_count,
                   blocks->skipped_count == 1 ? "" : "s");
    }
    return task->samples[split] > 0 || task->is_inspected ||
           FAIL_INPUT(error, "%s: there is no text to %s", info.file,
                      split == SPLIT_TRAIN ? "train on" : "evaluate on");
}

/* The token cache keeps no lines. */
void mlm_find_lines(const Task *task, Split split, const size_t *rows, size_t *lines,
                    size_t count) {
    const char *files = split_info(task->setup.options, split).file;
    Task copy = {task->kind, task->setup, .columns = json_incref(task->columns)};
    RowReader reader = {&copy, split, files, .reader = NULL};
    Error ignored;
    size_t found = can_read_twice(files) ? 0 : count;
    Row row;
    for (size_t index = 0; found < count && row_reader_next(&reader, &row, &ignored) == READ_RECORD;
         index++) {
        for (size_t i = 0; i < count; i++) {
            lines[i] = rows[i] == index ? row.line : lines[i];
            found += rows[i] == index;
        }
        row_free(&row);
    }
    row_reader_close(&reader);
    json_decref(copy.columns);
    arena_free(&copy.strings);
}
