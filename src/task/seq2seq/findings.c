/* An evaluation in detail: findings for the report, and arrays for a user's metric. */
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

static bool spell(const Task *task, Example tokens, Bytes *text, Error *error) {
    json_t *decoded = seq2seq_decode(task, tokens, false, error);
    bytes_append(text, json_string_value(decoded), json_string_length(decoded));
    json_decref(decoded);
    return decoded != NULL;
}

bool seq2seq_describe(const Task *task, RowOutputs outputs, Mistake *mistake, Error *error) {
    Framed labels = {0};
    for (size_t i = 0; i < outputs.count; i++) {
        BYTES_PUSH(&labels.tokens, int32_t, outputs.targets[i].label);
    }
    bool ok = spell(task, outputs.example, &mistake->text, error) &&
              spell(task, framed_example(&labels), &mistake->expected, error) &&
              spell(task, outputs.generated, &mistake->predicted, error);
    bytes_free(&labels.tokens);
    return ok;
}

static bool fill_labels(const Examples *examples, HostArray *array, Error *error) {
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
bool seq2seq_metric_arrays(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                           Error *error) {
    const Examples *examples = &task->examples[split];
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
    return ok && fill_labels(examples, &arrays->label_ids, error);
}
