/* Plain text in blocks, where each token but the last is a target. */
#include "task/clm/clm.h"

static size_t length_of(const void *blocks, size_t index) {
    return blocks_length(blocks, index);
}

static void add_tokens(void *tokens, const int32_t *ids, size_t count, bool is_text) {
    (void)is_text;
    bytes_append(tokens, ids, count * sizeof *ids);
}

static bool draw(const void *blocks, size_t index, uint64_t epoch_key, Examples *into,
                 Error *error) {
    (void)epoch_key;
    Framed framed = {0};
    Bytes targets = {0};
    blocks_read(blocks, index, add_tokens, &framed.tokens);
    Example example = framed_example(&framed);
    for (size_t i = 1; i < example.length; i++) {
        Target target = {(int32_t)i - 1, example.tokens[i], 1};
        BYTES_PUSH(&targets, Target, target);
    }
    example.id = index;
    example.targets = BYTES_ITEMS(&targets, Target);
    example.target_count = BYTES_COUNT(&targets, Target);
    bool ok = framed.tokens.failed || targets.failed ? FAIL_MEMORY(error)
                                                     : examples_add(into, example, error);
    bytes_free(&framed.tokens);
    bytes_free(&targets);
    return ok;
}

/* A tokenizer may have a few tokens that the model lacks, which does no harm until one occurs. */
static bool check_ids(const Task *task, const Blocks *blocks, const char *files, Error *error) {
    const uint64_t *starts = blocks->rows.starts;
    if (tokenizer_size(task->setup.tokenizer) > task->setup.model->config.vocabulary &&
        !tokens_check(blocks->rows.tokens + starts[blocks->first_row],
                      starts[blocks->end_row] - starts[blocks->first_row], task->setup.model,
                      error)) {
        error_prefix(error, "%s: ", files);
        return false;
    }
    return true;
}

bool clm_measure_blocks(Clm *clm, Encoding *encoding, Error *error) {
    Task *task = &clm->task;
    Blocks *blocks = &clm->corpora[encoding->split].blocks;
    const char *files = split_info(task->setup.options, encoding->split).file;
    files = files ? files : "The held-out text";
    if (!corpus_split_measure(task, blocks, encoding, error) ||
        !check_ids(task, blocks, files, error)) {
        return false;
    }
    Dataset *dataset = &task->datasets[encoding->split];
    dataset->source = blocks;
    dataset->length = length_of;
    dataset->draw = draw;
    dataset->most_targets = dataset->longest > 0 ? dataset->longest - 1 : 0;
    if (blocks->dropped_count > 0) {
        bool is_all = dataset->count < split_info(task->setup.options, encoding->split).limit;
        (is_all && 10 * blocks->dropped_count > blocks->token_count ? event_warning : event_note)(
            task->setup.listener,
            "%s: %zu tokens are left out, as they fill no whole block of %zu; a lower --block_size "
            "keeps more",
            files, blocks->dropped_count, blocks->max_length);
    }
    return dataset->count == 0 || dataset->most_targets > 0 ||
           FAIL_INPUT(error,
                      "%s: one token alone predicts nothing; give more text, or raise --block_size",
                      files);
}

/* A block is shown with the row in which it begins. */
bool clm_show_blocks(Clm *clm, Split split, json_t *lines, Error *error) {
    const Blocks *blocks = &clm->corpora[split].blocks;
    json_t *shown = json_incref(json_array_get(lines, 0));
    json_array_clear(lines);
    Examples drawn = {0};
    bool ok = true;
    while (ok && clm->inspected_blocks < clm->task.datasets[split].count &&
           blocks_row_at(blocks, clm->inspected_blocks, 0) == clm->inspected_rows) {
        examples_clear(&drawn);
        ok = draw(blocks, clm->inspected_blocks++, 0, &drawn, error);
        Example block = ok ? examples_at(&drawn, 0) : (Example){0};
        json_t *line = json_copy(shown);
        int status = json_object_update_new(
            line, json_pack("{s:o, s:o}", INPUT_IDS, tokens_as_json(block.tokens, block.length),
                            "labels", clm_labels(block)));
        status |= json_array_append_new(lines, line);
        ok = ok && (status == 0 || FAIL_MEMORY(error));
    }
    clm->inspected_rows++;
    examples_free(&drawn);
    json_decref(shown);
    return ok;
}
