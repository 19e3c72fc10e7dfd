#include "task/corpus_split.h"

#include <stdlib.h>

#include "data/corpus/key.h"
#include "task/holdout.h"

typedef struct {
    RowReader reader;
    Row row;
} TextReader;

static ReadResult next_text(void *context, Listener listener, CorpusText *text, Error *error) {
    TextReader *texts = context;
    row_free(&texts->row);
    texts->reader.listener = listener;
    ReadResult result = row_reader_next(&texts->reader, &texts->row, error);
    const json_t *cell = texts->row.cells[ROLE_INPUT];
    if (result != READ_RECORD) {
        return result;
    }
    *text = (CorpusText){texts->row.file->path, texts->row.line, json_string_value(cell),
                         json_string_length(cell)};
    bool is_text = json_is_string(cell);
    for (size_t i = ROLE_INPUT + 1; i < MOST_ROLES; i++) {
        is_text &= !texts->row.cells[i];
    }
    if (!is_text) {
        error_set(error, ERROR_INPUT, "%s:%zu: %s", text->path, text->line,
                  texts->row.tokens
                      ? "this file is tokenized, but the first is not; give files of one kind"
                      : "this row is more than plain text; give rows of one kind, and name the "
                        "columns of a pipe");
    }
    return is_text ? READ_RECORD : READ_FAILED;
}

/* False for a pipe. */
static bool can_read_twice(const char *files) {
    FileList list = {0};
    Error ignored;
    bool can = file_list_expand(files, &list, &ignored) && corpus_can_have_key(&list);
    file_list_free(&list);
    return can;
}

json_t *corpus_split_peek(Task *task, Split split, Row *first) {
    const char *files = split_info(task->setup.options, split).file;
    json_t *before = json_incref(task->columns);
    RowReader reader = {task, split, files, .reader = NULL};
    *first = (Row){0};
    Error ignored;
    json_t *columns = NULL;
    if (can_read_twice(files)) {
        row_reader_next(&reader, first, &ignored);
        columns = reader.file ? json_incref(task->columns) : NULL;
    }
    row_reader_close(&reader);
    json_decref(task->columns);
    task->columns = before;
    return columns;
}

bool corpus_split_open(Task *task, Split split, json_t *columns, size_t group_rows,
                       CorpusSplit *splits, Error *error) {
    const TaskSetup *setup = &task->setup;
    const Options *options = setup->options;
    const char *files = split_info(options, split).file;
    TextReader texts = {.reader = {task, split, files, .reader = NULL}};
    json_t *reading =
        json_pack("[s, b, O?, O?, s?, s?, s?, b, b]", task->kind->name, options->keep_linebreaks,
                  columns, task->columns, options->text_column_name, options->text_template,
                  options->encoding, options_given(options, "header"), options->header);
    char *spelled = json_dumps(reading, JSON_SORT_KEYS);
    CorpusSplit *own = &splits[split];
    CorpusRequest request = {files,
                             spelled,
                             next_text,
                             &texts,
                             options->cache_dir,
                             options->overwrite_cache,
                             setup->tokenizer,
                             setup->listener};
    bool ok = spelled ? corpus_open(request, &own->corpus, error) : FAIL_MEMORY(error);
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
    CorpusRows rows = own->corpus.rows;
    own->blocks = (Blocks){rows,
                           0,
                           rows.row_count,
                           tokenizer_frame(setup->tokenizer),
                           setup->max_length,
                           .by_line = options->line_by_line,
                           .group_rows = group_rows};
    if (split == SPLIT_TRAIN && !task->is_inspected && holdout_percent(task) > 0) {
        Blocks *held = &splits[SPLIT_EVAL].blocks;
        *held = own->blocks;
        held->end_row = own->blocks.first_row = holdout_first_rows(task, rows.row_count);
        task->is_on_disk[SPLIT_EVAL] = true;
    }
    return true;
}

void corpus_split_close(CorpusSplit *own) {
    file_unmap(&own->corpus.mapping);
    blocks_free(&own->blocks);
}

bool corpus_split_measure(Task *task, Blocks *blocks, Encoding *encoding, Error *error) {
    Split split = encoding->split;
    SplitInfo info = split_info(task->setup.options, split);
    task->datasets[split] = blocks_measure(blocks, info.limit);
    if (blocks->group_firsts.failed) {
        return FAIL_MEMORY(error);
    }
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
void corpus_split_find_lines(const Task *task, const size_t *rows, size_t *lines, size_t count) {
    Split split = task->setup.options->validation_file ? SPLIT_EVAL : SPLIT_TRAIN;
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
