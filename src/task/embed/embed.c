/* From rows of texts to groups of examples. */
#include "task/embed/embed.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/sizes.h"
#include "base/strings.h"
#include "task/cells.h"

enum { MOST_QUERIES = 20000 }; /* in an evaluation, as each meets every document */
enum { COUNT_EMPTY };

/* Sentence-transformers lowers the case itself, which most such models' tokenizers do anyway. */
static bool check_case(const TaskSetup *setup, Error *error) {
    static const char *const TEXTS[] = {"The Élan", "the élan"};
    Bytes ids[2] = {0};
    bool ok = tokenizer_encode(setup->tokenizer, TEXTS[0], strlen(TEXTS[0]), &ids[0], error) &&
              tokenizer_encode(setup->tokenizer, TEXTS[1], strlen(TEXTS[1]), &ids[1], error);
    ok = ok && ((ids[0].size == ids[1].size &&
                 memcmp(bytes_text(&ids[0]), bytes_text(&ids[1]), ids[0].size) == 0) ||
                FAIL_INPUT(error,
                           "%s/sentence_bert_config.json: do_lower_case is not supported with a "
                           "tokenizer that keeps the case; turn it off, and lower your texts",
                           setup->options->model_name_or_path));
    bytes_free(&ids[0]);
    bytes_free(&ids[1]);
    return ok;
}

static bool choose_pooling(const TaskSetup *setup, Error *error) {
    SentenceConfig *config = &setup->model->sentence;
    const char *name = setup->options->pooling;
    Pooling stored = config->pooling;
    if (name) {
        config->pooling = string_equal(name, "mean")                          ? POOLING_MEAN
                          : setup->model->config.family->form == FORM_DECODER ? POOLING_LAST
                                                                              : POOLING_FIRST;
    }
    return config->pooling == stored || !config->is_stored || setup->wanted[SPLIT_TRAIN] ||
           FAIL_INPUT(error,
                      "--pooling %s does not fit a model that was trained with another; leave it "
                      "out, or add --do_train",
                      name);
}

static bool prepare(Task *task, Error *error) {
    const TaskSetup *setup = &task->setup;
    if (setup->options->label_smoothing_factor > 0) {
        return FAIL_INPUT(error,
                          "embeddings have no labels for --label_smoothing_factor; leave it out");
    }
    return embed_gather_prompts((Embed *)task, error) &&
           (!setup->model || (choose_pooling(setup, error) &&
                              (!setup->model->sentence.lowers_case || check_case(setup, error))));
}

/* The files of a split must be alike. */
static bool check_rows(const Rows *rows, Error *error) {
    const Row *first = rows_at(rows, 0);
    for (size_t i = 0; i < rows_count(rows); i++) {
        const Row *row = rows_at(rows, i);
        if (row->tokens) {
            return FAIL_INPUT(error, "%s:%zu: embeddings need the texts, and not their " INPUT_IDS,
                              row->file->path, row->line);
        }
        for (size_t role = EMBED_PAIR; role <= EMBED_SCORE; role++) {
            if (role != EMBED_NEGATIVES && !row->cells[role] != !first->cells[role]) {
                return FAIL_INPUT(
                    error, "%s:%zu: this file has %s %s, unlike %s; use one at a time",
                    row->file->path, row->line, row->cells[role] ? "a column of" : "no",
                    EMBED_ROLES[role].noun, first->file->path);
            }
        }
    }
    return true;
}

/* Numbers that stand for three classes, such as entailment, have no order of closeness. */
static bool check_classes(const Task *task, const char *path, Error *error) {
    const char *all = task->setup.options->class_names;
    const char *column = columns_name(task->columns, EMBED_ROLES[EMBED_SCORE].key, 0);
    json_t *names = all && column ? json_loads(all, 0, NULL) : NULL;
    size_t count = names ? json_array_size(json_object_get(names, column)) : 0;
    json_decref(names);
    return count <= 2 ||
           FAIL_INPUT(error,
                      "%s: \"%.200s\" holds %zu classes, and no scores; keep the pairs that belong "
                      "together, and leave the column out",
                      path, column, count);
}

static bool read_split(Task *task, Split split, size_t limit, Error *error) {
    Embed *embed = (Embed *)task;
    const Rows *rows = &task->rows[split];
    if (!rows_read(task, split, split_info(task->setup.options, split).file, limit, error)) {
        return false;
    }
    if (rows_count(rows) == 0) {
        return true;
    }
    embed->is_scored[split] = rows_at(rows, 0)->cells[EMBED_SCORE] != NULL;
    if (!check_rows(rows, error) || !check_classes(task, rows_at(rows, 0)->file->path, error) ||
        !embed_choose_prompts(embed, split, error)) {
        return false;
    }
    for (size_t i = 0; i < rows_count(rows); i++) {
        json_t **score = &rows_at(rows, i)->cells[EMBED_SCORE];
        *score = json_is_null(*score) ? NULL : *score;
    }
    return true;
}

static bool have_one_score(const Rows *rows) {
    size_t i = 1;
    while (i < rows_count(rows) &&
           json_equal(rows_at(rows, i)->cells[EMBED_SCORE], rows_at(rows, 0)->cells[EMBED_SCORE])) {
        i++;
    }
    return i >= rows_count(rows);
}

static bool choose_loss(Embed *embed, Error *error) {
    const TaskSetup *setup = &embed->task.setup;
    const Rows *rows = &embed->task.rows[SPLIT_TRAIN];
    const char *file = setup->options->train_file;
    bool *is_scored = &embed->is_scored[SPLIT_TRAIN];
    if (*is_scored && string_equal(setup->options->loss, "in_batch")) {
        *is_scored = false;
        event_warning(
            setup->listener,
            "%s: --loss in_batch learns that every pair belongs together, whatever its score",
            file);
    }
    if (!*is_scored && string_equal(setup->options->loss, "cosent")) {
        return FAIL_INPUT(error,
                          "%s: --loss cosent needs a score for each pair; name the column with "
                          "--label_column_name, or leave out --loss",
                          file);
    }
    if (*is_scored && !task_drop_unlabelled(&embed->task, SPLIT_TRAIN, EMBED_SCORE, error)) {
        return false;
    }
    if (*is_scored && have_one_score(rows)) {
        return FAIL_INPUT(error,
                          "%s: all pairs have the same score, from which CoSENT learns nothing; if "
                          "they all belong together, add --loss in_batch",
                          file);
    }
    event_note(setup->listener, "Loss: %s",
               *is_scored ? "CoSENT, over the scores of a whole update"
                          : "in-batch negatives, from the whole update");
    return true;
}

static bool settle(Task *task, Error *error) {
    Embed *embed = (Embed *)task;
    if (task->is_inspected) {
        return true;
    }
    if (rows_count(&task->rows[SPLIT_EVAL]) == 0) { /* any are held out later */
        embed->is_scored[SPLIT_EVAL] = embed->is_scored[SPLIT_TRAIN];
        memcpy(embed->prompt_of[SPLIT_EVAL], embed->prompt_of[SPLIT_TRAIN],
               sizeof *embed->prompt_of);
    }
    return (!task->setup.wanted[SPLIT_TRAIN] || choose_loss(embed, error)) &&
           (!embed->is_scored[SPLIT_EVAL] ||
            task_drop_unlabelled(task, SPLIT_EVAL, EMBED_SCORE, error));
}

static bool attach_head(Task *task, Error *error) {
    Model *model = task->setup.model;
    SentenceConfig *config = &model->sentence;
    size_t width = (size_t)model_vector_width(model);
    task->output_width =
        (config->kept_width > 0 ? smaller((size_t)config->kept_width, width) : width) + EXTRA_COUNT;
    task->value_width = 1;
    /* What is saved. Both losses train the cosine. */
    json_t *settings = json_pack("{s:O, s:s}", "prompts", ((Embed *)task)->prompts,
                                 "similarity_fn_name", "cosine");
    json_object_update_missing(settings, config->settings);
    json_decref(config->settings);
    config->settings = settings;
    return (settings || FAIL_MEMORY(error)) &&
           model_attach_head(model, HEAD_EMBEDDING, NULL, error);
}

static uint64_t hash_of(Example text) {
    uint64_t hash = 0;
    for (size_t i = 0; i < text.length; i++) {
        hash = random_bits(hash, (uint64_t)text.tokens[i]);
    }
    return hash;
}

/* Texts are the same if the model cannot tell them apart, whatever their prompts. */
static bool frame(Embed *embed, const json_t *text, Prompt prompt, Framed *framed, Error *error) {
    const TaskSetup *setup = &embed->task.setup;
    if (!framed_from_text(framed, text, NULL, setup, error)) {
        return false;
    }
    BYTES_PUSH(&embed->text_hashes, uint64_t, hash_of(framed_example(framed)));
    bool ok = true;
    if (*prompt.text) {
        json_t *joined = json_checked(json_pack("s+", prompt.text, json_string_value(text)), error);
        ok = joined && framed_from_text(framed, joined, NULL, setup, error);
        json_decref(joined);
    }
    return ok &&
           (framed_example(framed).length > 0 ||
            FAIL_INPUT(error,
                       "a text has no tokens, so it has no vector; fill it in, or remove the row"));
}

static bool encode(Task *task, const Row *row, Encoding *encoding, Error *error) {
    Embed *embed = (Embed *)task;
    Split split = encoding->split;
    float score = (float)json_real_value(row->cells[EMBED_SCORE]);
    bool counts = row->cells[EMBED_PAIR] && (row->cells[EMBED_SCORE] || !embed->is_scored[split]);
    for (size_t i = 0; i < embed_text_count(row); i++) {
        Prompt prompt = embed->prompt_of[split][smaller(i, EMBED_NEGATIVES)];
        if (!frame(embed, embed_text(row, i), prompt, &encoding->framed, error)) {
            return false;
        }
        tally_add(&encoding->counts[COUNT_EMPTY], cell_is_empty(embed_text(row, i)),
                  row_place(row));
        size_t last = framed_example(&encoding->framed).length - 1;
        size_t position = task->setup.model->sentence.pooling == POOLING_LAST
                              ? last
                              : smaller(prompt.pooling_start, last);
        Target target = {(int32_t)position, NO_LABEL, i == 0 && counts ? 1.0F : 0.0F};
        BYTES_PUSH(&encoding->targets, Target, target);
        if (!encoding_add(encoding, row, &score, error)) {
            return false;
        }
    }
    embed->groups[split].examples = encoding->examples;
    return groups_end(&embed->groups[split], error);
}

/* Keeps all rows of a query together. */
static void sample_queries(const Task *task, Split split) {
    const Rows *rows = &task->rows[split];
    size_t stride = divide_up(rows_count(rows), MOST_QUERIES);
    size_t kept = 0;
    for (size_t i = 0; i < rows_count(rows); i++) {
        Target *target = embed_target(task, split, rows_at(rows, i)->first_example);
        target->weight = random_bits(0, (uint64_t)target->label) % stride == 0 ? target->weight : 0;
        kept += target->weight > 0;
    }
    if (stride > 1 && kept > 0) {
        event_note(task->setup.listener,
                   "%s: scoring the search for %zu of the %zu rows, among the texts of all",
                   rows_at(rows, 0)->file->path, kept, rows_count(rows));
    }
}

static bool finish_split(Task *task, Encoding *encoding, Error *error) {
    Embed *embed = (Embed *)task;
    Split split = encoding->split;
    Tally empty = encoding->counts[COUNT_EMPTY];
    if (empty.count > 0) {
        event_warning(task->setup.listener,
                      "%s:%zu: a text is empty; such texts are kept (%zu in all)", empty.first.path,
                      empty.first.line, empty.count);
    }
    uint64_t *twins = BYTES_ITEMS(&embed->text_hashes, uint64_t);
    size_t count = examples_count(encoding->examples);
    bool ok =
        embed->text_hashes.failed ? FAIL_MEMORY(error) : groups_find_twins(twins, count, error);
    for (size_t i = 0; ok && i < count; i++) {
        embed_target(task, split, i)->label = (int32_t)twins[i];
    }
    bytes_free(&embed->text_hashes);
    if (ok && split != SPLIT_TRAIN && !embed->is_scored[split]) {
        sample_queries(task, split);
    }
    task->datasets[split] = dataset_of_groups(&embed->groups[split]);
    return ok;
}

static json_t *describe_use(const Task *task) {
    (void)task;
    return json_pack("{s:s, s:s, s:s}", "library", "sentence-transformers", "python_import",
                     "from sentence_transformers import SentenceTransformer", "python_use",
                     "model = SentenceTransformer(name)\nvectors = model.encode([\"Your text.\", "
                     "\"Another.\"])\nprint(model.similarity(vectors, vectors))\n");
}

static void close_embed(Task *task) {
    Embed *embed = (Embed *)task;
    json_decref(embed->prompts);
    bytes_free(&embed->text_hashes);
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        bytes_free(&embed->groups[split].ends);
    }
}

const TaskKind EMBED_TASK = {
    .name = "embed",
    .title = "Sentence embeddings",
    .pipeline_tag = "sentence-similarity",
    .summary = "Vectors for texts, from pairs, triplets or scored pairs",
    .place = 6,
    .head = HEAD_EMBEDDING,
    .size = sizeof(Embed),
    .roles = EMBED_ROLES,
    .contents = {CONTENT_TABLE, CONTENT_TABLE},
    .layout_hint = "A row needs two texts that belong together, or two texts and a score",
    .settings_key = "packtrain_embed_columns",
    .holdout = HOLDOUT_BY_DEFAULT,
    .prepare = prepare,
    .read = read_split,
    .name_columns = embed_name_columns,
    .choose_columns = embed_choose_columns,
    .settle = settle,
    .attach_head = attach_head,
    .encode = encode,
    .finish_split = finish_split,
    .objective = embed_objective,
    .joint_loss = embed_joint_loss,
    .compare = embed_compare,
    .score = embed_score,
    .examine = embed_examine,
    .metric_arrays = embed_metric_arrays,
    .predict = embed_predict,
    .describe_use = describe_use,
    .close = close_embed,
};
