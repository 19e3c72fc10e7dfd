/* An evaluation in detail: findings for the report, and arrays for a user's metric. */
#include "task/findings.h"
#include "base/sizes.h"
#include "task/seq2seq/seq2seq.h"

/* What was generated or, failing that, the likeliest token after each true one. */
static void append_prediction(Outputs outputs, Example example, size_t index, Bytes *ids) {
    if (outputs.generated) {
        Example output = examples_at(outputs.generated, index);
        bytes_append(ids, output.tokens, output.length * sizeof *output.tokens);
        return;
    }
    for (size_t i = 0; outputs.count > 0 && i < example.target_count; i++) {
        BYTES_PUSH(ids, int32_t, (int32_t)outputs.values[example.first_target + i]);
    }
}

static json_t *decode_ids(const Task *task, const Bytes *ids, Error *error) {
    Example tokens = {.tokens = BYTES_ITEMS(ids, int32_t), .length = BYTES_COUNT(ids, int32_t)};
    return !ids->failed || FAIL_MEMORY(error) ? seq2seq_decode(task, tokens, false, error) : NULL;
}

static bool add_mistake(const Seq2Seq *seq2seq, Split split, Outputs outputs, Ranked ranked,
                        json_t *findings, Error *error) {
    Example example = examples_at(&seq2seq->examples[split], ranked.index);
    Bytes labels = {0};
    Bytes output = {0};
    for (size_t i = 0; i < example.target_count; i++) {
        BYTES_PUSH(&labels, int32_t, example.targets[i].label);
    }
    if (outputs.generated) {
        append_prediction(outputs, example, ranked.index, &output);
    }
    json_t *text = seq2seq_decode(&seq2seq->task, example, false, error);
    json_t *expected = text ? decode_ids(&seq2seq->task, &labels, error) : NULL;
    json_t *predicted = expected ? decode_ids(&seq2seq->task, &output, error) : NULL;
    Mistake mistake = {BYTES_ITEMS(&seq2seq->lines[split], size_t)[ranked.index],
                       json_string_value(text), json_string_value(expected),
                       json_string_value(predicted), ranked.loss};
    bool ok = predicted && findings_add_mistake(findings, mistake, error);
    json_decref(text);
    json_decref(expected);
    json_decref(predicted);
    bytes_free(&labels);
    bytes_free(&output);
    return ok;
}

bool seq2seq_examine(const Task *task, Split split, Outputs outputs, json_t *findings,
                     Error *error) {
    const Seq2Seq *seq2seq = (const Seq2Seq *)task;
    Ranking worst = {0};
    for (size_t i = 0; outputs.count > 0 && i < task->samples[split]; i++) {
        Example example = examples_at(&seq2seq->examples[split], i);
        if (example.target_count > 0) {
            ranking_offer(&worst, i,
                          losses_mean(outputs.losses + example.first_target, example.target_count));
        }
    }
    bool ok = true;
    for (size_t i = 0; ok && i < worst.count; i++) {
        ok = add_mistake(seq2seq, split, outputs, worst.at[i], findings, error);
    }
    return ok;
}

static bool lay_out_labels(const Examples *examples, HostArray *array, Error *error) {
    size_t rows = examples_count(examples);
    size_t width = larger(examples->most_targets, 1);
    int32_t *ids = host_array_pad(array, DTYPE_I32, DIMS((int64_t)rows, (int64_t)width), error);
    for (size_t row = 0; ids && row < rows; row++) {
        Example example = examples_at(examples, row);
        for (size_t i = 0; i < example.target_count; i++) {
            ids[row * width + i] = example.targets[i].label;
        }
    }
    return ids != NULL;
}

/* As in Seq2SeqTrainer, generated ids follow the start token and are padded with the padding
 * token, so that a function which decodes them need not expect -100. */
bool seq2seq_lay_out(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                     Error *error) {
    const Examples *examples = &((const Seq2Seq *)task)->examples[split];
    size_t rows = examples_count(examples);
    size_t width =
        outputs.generated ? outputs.generated->longest + 1 : larger(examples->most_targets, 1);
    int32_t *ids =
        host_array_pad(&arrays->predictions, DTYPE_I32, DIMS((int64_t)rows, (int64_t)width), error);
    int32_t pad = tokenizer_pad_id(task->setup.tokenizer);
    Bytes output = {0};
    for (size_t row = 0; ids && row < rows; row++) {
        bytes_truncate(&output, 0);
        if (outputs.generated) {
            BYTES_PUSH(&output, int32_t, task->search.start_token);
        }
        append_prediction(outputs, examples_at(examples, row), row, &output);
        for (size_t i = 0; i < width; i++) {
            ids[row * width + i] = i < BYTES_COUNT(&output, int32_t)
                                       ? BYTES_ITEMS(&output, int32_t)[i]
                                   : pad < 0 ? IGNORE_INDEX
                                             : pad;
        }
    }
    bool ok = ids && (!output.failed || FAIL_MEMORY(error));
    bytes_free(&output);
    return ok && lay_out_labels(examples, &arrays->label_ids, error);
}
