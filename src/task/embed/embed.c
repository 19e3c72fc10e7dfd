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
    bool counts = embed_is_whole_pair(row) && (row->cells[EMBED_SCORE] || !embed->is_scored[split]);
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

static int by_lot(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Keeps the queries whose texts have the lowest hashes, so the order of the rows does not matter.
 */
static bool sample_queries(const Task *task, Split split, const uint64_t *hashes, Error *error) {
    const Rows *rows = &task->rows[split];
    if (rows_count(rows) <= MOST_QUERIES || !rows_at(rows, 0)->cells[EMBED_PAIR]) {
        return true;
    }
    uint64_t *lots = calloc(rows_count(rows), sizeof *lots);
    if (!lots) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < rows_count(rows); i++) {
        lots[i] = hashes[rows_at(rows, i)->first_example];
    }
    qsort(lots, rows_count(rows), sizeof *lots, by_lot);
    size_t queries = 1;
    for (size_t i = 1; i < rows_count(rows); i++) {
        queries += lots[i] != lots[queries - 1];
        lots[queries - 1] = lots[i];
    }
    for (size_t i = 0; queries > MOST_QUERIES && i < rows_count(rows); i++) {
        size_t example = rows_at(rows, i)->first_example;
        if (hashes[example] >= lots[MOST_QUERIES]) {
            embed_target(task, split, example)->weight = 0;
        }
    }
    free(lots);
    if (queries > MOST_QUERIES) {
        event_note(
            task->setup.listener,
            "%s: scoring the search for %d of the %zu first texts, among the texts of all rows",
            rows_at(rows, 0)->file->path, MOST_QUERIES, queries);
    }
    return true;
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
    bool is_search = split != SPLIT_TRAIN && !embed->is_scored[split];
    bool ok = (!embed->text_hashes.failed || FAIL_MEMORY(error)) &&
              (!is_search || sample_queries(task, split, twins, error)) &&
              groups_find_twins(twins, count, error);
    for (size_t i = 0; ok && i < count; i++) {
        embed_target(task, split, i)->label = (int32_t)twins[i];
    }
    bytes_free(&embed->text_hashes);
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
    .read = embed_read,
    .name_columns = embed_name_columns,
    .choose_columns = embed_choose_columns,
    .settle = embed_settle,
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
