/* From files to examples, in the same steps for every task. */
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "task/folds.h"
#include "task/holdout.h"
#include "task/search.h"
#include "task/task.h"

/* Whether the ids past the model's table are all tokens that were added to its own tokenizer. */
static bool has_only_added_tokens(const Tokenizer *tokenizer, int64_t present) {
    json_t *json = json_loads(tokenizer_description(tokenizer), 0, NULL);
    int64_t count = 0;
    size_t i = 0;
    json_t *token = NULL;
    json_array_foreach (json_object_get(json, "added_tokens"), i, token) {
        count += json_integer_value(json_object_get(token, "id")) >= present;
    }
    json_decref(json);
    return present + count == tokenizer_size(tokenizer);
}

/* A model that learns the language may also take a whole new tokenizer. An id that still has no row
 * is an error where it occurs. An adapter must fit its base, so there nothing grows. */
static void fit_vocabulary(const Task *task) {
    const TaskSetup *setup = &task->setup;
    int64_t present = setup->model->config.vocabulary;
    int64_t needed =
        setup->resumed ? setup->resumed->config.vocabulary : tokenizer_size(setup->tokenizer);
    if (needed > present && setup->wanted[SPLIT_TRAIN] && !setup->model->adapter &&
        (task->kind->head == HEAD_MASKED || has_only_added_tokens(setup->tokenizer, present))) {
        event_note(setup->listener,
                   "The model's vocabulary grows from %d to the tokenizer's %d tokens",
                   (int)present, (int)needed);
        model_grow_vocabulary(setup->model, needed);
    }
}

bool task_read(Task *task, Split split, size_t limit, Error *error) {
    const char *files = split_info(task->setup.options, split).file;
    return (task->kind->read ? task->kind->read(task, split, limit, error)
                             : rows_read(task, split, files, limit, error)) &&
           (task->is_on_disk[split] || rows_count(&task->rows[split]) > 0 ||
            FAIL_INPUT(error, "%s: the file has no examples", files));
}

/* All of the training file names the classes, and counts for the part that is held out. */
static bool read_splits(Task *task, Error *error) {
    const TaskSetup *setup = &task->setup;
    bool has_labels = task_label_role(task) < MOST_ROLES;
    bool holds_out = holdout_percent(task) > 0;
    bool ok = true;
    for (Split split = 0; ok && split < SPLIT_COUNT; split++) {
        SplitInfo info = split_info(setup->options, split);
        bool is_whole = split == SPLIT_TRAIN && (has_labels || holds_out);
        bool is_needed = setup->wanted[split] ||
                         (split == SPLIT_TRAIN &&
                          (holds_out || (has_labels && labels_need_training_file(setup))));
        ok = !info.file || !is_needed ||
             task_read(task, split, is_whole ? SIZE_MAX : info.limit, error);
        if (ok && split == SPLIT_TRAIN && setup->wanted[split]) {
            task_keep_columns(task);
        }
    }
    return ok;
}

bool task_drop_unlabelled(Task *task, Split split, size_t role, Error *error) {
    Tally dropped = role < MOST_ROLES ? rows_drop_without(&task->rows[split], role) : (Tally){0};
    if (dropped.count > 0 && rows_count(&task->rows[split]) == 0) {
        return FAIL_INPUT(error, "%s: no row has a label, so there is nothing to %s",
                          dropped.first.path, split == SPLIT_TRAIN ? "learn from" : "score");
    }
    if (dropped.count > 0) {
        event_warning(task->setup.listener,
                      "%s:%zu: there is no label; such rows are left out (%zu in all)",
                      dropped.first.path, dropped.first.line, dropped.count);
    }
    return true;
}

static bool drop_unlabelled(Task *task, Split split, Error *error) {
    return task_drop_unlabelled(task, split, task_label_role(task), error);
}

static void shuffle(Rows *rows, uint64_t seed) {
    for (size_t i = rows_count(rows); i > 1; i--) {
        Row *other = rows_at(rows, random_bits(random_named(seed, "shuffle"), i) % i);
        Row row = *other;
        *other = *rows_at(rows, i - 1);
        *rows_at(rows, i - 1) = row;
    }
}

/* The start of a file that is sorted by label. */
static void warn_of_one_class(const Task *task, const Rows *rows) {
    size_t role = task_label_role(task);
    bool are_equal = role < MOST_ROLES && task->kind->roles[role].type == TYPE_LABEL;
    for (size_t i = 1; are_equal && i < rows_count(rows); i++) {
        are_equal = json_equal(rows_at(rows, i)->cells[role], rows_at(rows, 0)->cells[role]);
    }
    if (are_equal && rows_count(rows) > 1) {
        event_warning(task->setup.listener,
                      "the %zu rows that --max_train_samples takes all have the same label; add "
                      "--shuffle_train_dataset",
                      rows_count(rows));
    }
}

static bool check_weights(const Task *task, Split split, Error *error) {
    const Rows *rows = &task->rows[split];
    const char *name = task->setup.options->weight_column;
    bool has_any = !name || rows_count(rows) == 0;
    for (size_t i = 0; name && i < rows_count(rows); i++) {
        const Row *row = rows_at(rows, i);
        if (!row->file->has_weights && split == SPLIT_TRAIN) {
            return FAIL_INPUT(error, "%s has no columns, so none for --weight_column",
                              row->file->path);
        }
        has_any |= !row->file->has_weights || row->weight > 0;
    }
    return has_any || FAIL_INPUT(error, "%s: every row to %s has the weight 0 in \"%.200s\"",
                                 rows_at(rows, 0)->file->path,
                                 split == SPLIT_TRAIN ? "train on" : "evaluate", name);
}

static int in_file_order(const void *left, const void *right) {
    size_t a = ((const Row *)left)->fold;
    size_t b = ((const Row *)right)->fold;
    return (a > b) - (a < b);
}

/* --max_train_samples counts for all folds together. Its rows keep their order. */
static bool choose_fold_rows(Task *task, Error *error) {
    const Options *options = task->setup.options;
    Rows *rows = &task->rows[SPLIT_TRAIN];
    size_t limit = split_info(options, SPLIT_TRAIN).limit;
    if (rows_count(rows) > limit) {
        for (size_t i = 0; i < rows_count(rows); i++) {
            rows_at(rows, i)->fold = i;
        }
        if (options->shuffle_train_dataset) {
            shuffle(rows, (uint64_t)options->shuffle_seed);
        }
        rows_truncate(rows, limit);
        qsort(rows_at(rows, 0), limit, sizeof(Row), in_file_order);
        warn_of_one_class(task, rows);
    }
    return folds_take(task, error) && drop_unlabelled(task, SPLIT_TRAIN, error);
}

static bool choose_rows(Task *task, Error *error) {
    const Options *options = task->setup.options;
    if (task->setup.has_folds
            ? !choose_fold_rows(task, error)
            : !drop_unlabelled(task, SPLIT_TRAIN, error) ||
                  !drop_unlabelled(task, SPLIT_EVAL, error) || !holdout_take(task, error)) {
        return false;
    }
    if (options->shuffle_train_dataset) {
        shuffle(&task->rows[SPLIT_TRAIN], (uint64_t)options->shuffle_seed);
    }
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        bool is_limited = rows_count(&task->rows[split]) > split_info(options, split).limit;
        rows_truncate(&task->rows[split], split_info(options, split).limit);
        if (is_limited && split == SPLIT_TRAIN) {
            warn_of_one_class(task, &task->rows[split]);
        }
    }
    return check_weights(task, SPLIT_TRAIN, error) && check_weights(task, SPLIT_EVAL, error);
}

bool encoding_add(Encoding *encoding, const Row *row, const float *values, Error *error) {
    Example example = framed_example(&encoding->framed);
    example.targets = BYTES_ITEMS(&encoding->targets, Target);
    example.target_count = BYTES_COUNT(&encoding->targets, Target);
    example.values = values;
    for (size_t i = 0; row->file->has_weights && i < example.target_count; i++) {
        example.targets[i].weight *= row->weight;
    }
    encoding->cut_count += encoding->framed.cut;
    tally_add(&encoding->cut_texts, encoding->framed.cut, row_place(row));
    bool ok = encoding->targets.failed || encoding->framed.tokens.failed
                  ? FAIL_MEMORY(error)
                  : examples_add(encoding->examples, example, error);
    bytes_truncate(&encoding->targets, 0);
    return ok;
}

static void warn_of_cuts(const Task *task, Tally cut, const char *what, size_t length,
                         const char *flag, size_t total) {
    char line[24] = "";
    if (cut.first.line > 0) {
        snprintf(line, sizeof line, ":%zu", cut.first.line);
    }
    size_t positions = model_max_length(task->setup.model);
    bool is_limit = positions > 0 && length >= positions;
    if (cut.count > 0) {
        event_warning(task->setup.listener, "%s%s: %zu of %zu %s are cut at %zu tokens%s%s",
                      cut.first.path, line, cut.count, total, what, length,
                      is_limit ? ", the most that the model takes" : "; to keep more, raise --",
                      is_limit ? "" : flag);
    }
}

static void report_split(const Task *task, const Encoding *encoding) {
    Split split = encoding->split;
    const Dataset *dataset = &task->datasets[split];
    const char *files = split_info(task->setup.options, split).file;
    const char *second = files ? strchr(files, '\n') : NULL;
    files = files ? files : "Held out";
    event_note(task->setup.listener, "%.*s%s: %zu examples, %zu tokens, longest %zu, %zu cut",
               (int)strcspn(files, "\n"), files, second ? " and more" : "", dataset->count,
               encoding->token_count, dataset->longest, encoding->cut_count);
    bool has_source = task->kind->head == HEAD_SEQ2SEQ;
    warn_of_cuts(task, encoding->cut_texts, has_source ? "sources" : "texts", dataset->longest,
                 has_source ? "max_source_length" : "max_seq_length",
                 dataset_example_count(dataset));
    warn_of_cuts(task, encoding->cut_targets, "targets", dataset->most_targets,
                 split == SPLIT_TRAIN ? "max_target_length" : "val_max_target_length",
                 dataset->count);
}

static bool encode_split(Task *task, Split split, Error *error) {
    Examples *examples = &task->examples[split];
    *examples = (Examples){task->value_width, task->kind->head == HEAD_SEQ2SEQ, .longest = 0};
    Encoding encoding = {.split = split, .examples = examples};
    Rows *rows = &task->rows[split];
    bool ok = true;
    for (size_t i = 0; ok && i < rows_count(rows); i++) {
        Row *row = rows_at(rows, i);
        row->first_example = examples_count(examples);
        ok = task->kind->encode(task, row, &encoding, error) || row_fail(row, error);
    }
    task->datasets[split] = dataset_of(examples);
    task->samples[split] = rows_count(rows);
    encoding.token_count = examples_token_count(examples);
    ok = ok && (!task->kind->finish_split || task->kind->finish_split(task, &encoding, error)) &&
         task_check_prompts(task, split, error);
    task->cut_examples[split] = encoding.cut_count;
    if (ok && task->setup.wanted[split]) {
        report_split(task, &encoding);
    }
    bytes_free(&encoding.framed.tokens);
    bytes_free(&encoding.targets);
    return ok;
}

bool task_load(Task *task, Error *error) {
    const TaskKind *kind = task->kind;
    fit_vocabulary(task);
    bool ok = (!kind->prepare || kind->prepare(task, error)) && read_splits(task, error) &&
              (!kind->settle || kind->settle(task, error)) && choose_rows(task, error) &&
              kind->attach_head(task, error) && labels_check_count(task, error);
    Split first = task->setup.fold == ALL_FOLDS ? SPLIT_EVAL : SPLIT_TRAIN;
    for (Split split = first; ok && split < SPLIT_COUNT; split++) {
        ok = !task->setup.wanted[split] || encode_split(task, split, error);
    }
    rows_free(&task->rows[SPLIT_TRAIN]);
    return ok &&
           (!task->setup.wanted[SPLIT_TRAIN] ||
            json_object_set(task->setup.model->json, kind->settings_key, task->settings) == 0 ||
            FAIL_MEMORY(error));
}
