/* Masked language modelling. The head runs only at the chosen tokens. */
#include "task/mlm/mlm.h"

#include "task/losses.h"

static const ColumnRole ROLES[] = {
    {"text", "text", "text", TYPE_TEXT, true, "text_column_name", .usual = "text",
     .names = TEXT_COLUMN_NAMES, .read = columns_read_text},
    {SPECIAL_TOKENS_MASK, NULL, "special tokens", TYPE_TOKEN_FLAGS, false,
     .token_name = SPECIAL_TOKENS_MASK, .read = mlm_read_specials},
    {0}};

static bool prepare(Task *task, Error *error) {
    Mlm *mlm = (Mlm *)task;
    const TaskSetup *setup = &task->setup;
    for (Split split = 0; split < SPLIT_PREDICT; split++) {
        mlm->splits[split] = (MaskedSplit){task, split, .blocks = &mlm->corpora[split].blocks};
    }
    if (!setup->tokenizer) {
        return true;
    }
    if (tokenizer_mask_id(setup->tokenizer) < 0) {
        return FAIL_INPUT(error, "the tokenizer has no mask token; name one as mask_token in its "
                                 "tokenizer_config.json");
    }
    return (task->is_inspected ||
            tokenizer_size(setup->tokenizer) <= setup->model->config.vocabulary ||
            FAIL_INPUT(
                error,
                "the tokenizer has %d tokens, but the model only %d; use the model's own tokenizer",
                tokenizer_size(setup->tokenizer), (int)setup->model->config.vocabulary)) &&
           (!setup->wanted[SPLIT_PREDICT] || task_spellings(task, error));
}

static bool attach_head(Task *task, Error *error) {
    task->output_width = MLM_OUTPUT_WIDTH;
    return model_attach_head(task->setup.model, HEAD_MASKED, NULL, error);
}

/* Of a test file, or of tokenized rows, which get their masks when they are drawn. */
static bool encode(Task *task, const Row *row, Encoding *encoding, Error *error) {
    if (!row_frame(row, NULL, &task->setup, &encoding->framed, error)) {
        return false;
    }
    if (encoding->split == SPLIT_PREDICT) {
        mlm_target_masks(task, row, encoding);
    } else if (!row->tokens) {
        return FAIL_INPUT(error,
                          "this file has text, but the first is tokenized; give files of one kind");
    } else if (!mlm_mark_spared(&((Mlm *)task)->splits[encoding->split], row, encoding, error)) {
        return false;
    }
    return encoding_add(encoding, row, NULL, error);
}

static bool finish_split(Task *task, Encoding *encoding, Error *error) {
    Mlm *mlm = (Mlm *)task;
    Split split = encoding->split;
    if (split == SPLIT_PREDICT) {
        return mlm_check_masks(task, encoding, error);
    }
    if (task->is_on_disk[split] &&
        !corpus_split_measure(task, &mlm->corpora[split].blocks, encoding, error)) {
        return false;
    }
    task->datasets[split] = mlm_dataset(&mlm->splits[split], task->datasets[split]);
    return true;
}

/* Text goes into the token cache; tokenized rows and a test file stay in memory. */
static bool read_split(Task *task, Split split, size_t limit, Error *error) {
    Row first = {0};
    json_t *columns = split == SPLIT_PREDICT ? NULL : corpus_split_peek(task, split, &first);
    row_free(&first);
    const char *input = columns ? columns_name(columns, ROLES[MLM_TEXT].key, 0)
                                : task->setup.options->text_column_name;
    task->is_on_disk[split] = split != SPLIT_PREDICT && !pretokenized_names_ids(input);
    bool ok = true;
    if (!task->is_on_disk[split]) {
        ok = rows_read(task, split, split_info(task->setup.options, split).file, limit, error);
    } else if (task->setup.tokenizer) {
        ok = corpus_split_open(task, split, columns, 0, ((Mlm *)task)->corpora, error) &&
             (!task->is_inspected || finish_split(task, &(Encoding){.split = split}, error));
    }
    json_decref(columns);
    return ok;
}

static void close_mlm(Task *task) {
    for (Split split = 0; split < SPLIT_PREDICT; split++) {
        corpus_split_close(&((Mlm *)task)->corpora[split]);
        bytes_free(&((Mlm *)task)->splits[split].spared);
    }
}

static Tensor in_column(Tensor x, int column) {
    return tensor_pad(tensor_reshape(x, DIMS(tensor_size(x, 0), 1)), 1, column,
                      MLM_OUTPUT_WIDTH - 1 - column);
}

static Objective objective(const Task *task, Tensor logits, Truth truth) {
    Tensor best = layer_argmax(logits);
    Tensor is_right = tensor_compare(best, EQUAL, tensor_convert(truth.labels, DTYPE_F32));
    Tensor probability = tensor_exp(tensor_max(layer_log_softmax(logits), DIMS(1)));
    Tensor outputs = in_column(tensor_convert(is_right, DTYPE_F32), MLM_IS_RIGHT);
    outputs = tensor_add(outputs, in_column(best, MLM_BEST_TOKEN));
    outputs = tensor_add(outputs, in_column(probability, MLM_BEST_PROBABILITY));
    return (Objective){
        loss_cross_entropy(logits, truth.labels, task->setup.options->label_smoothing_factor),
        outputs};
}

static bool score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error) {
    if (split == SPLIT_PREDICT) { /* nobody knows what the user's masks hide */
        return true;
    }
    if (outputs.count == 0) {
        event_warning(
            task->setup.listener,
            "no validation token was chosen for masking, so there are no scores; use more text");
        return true;
    }
    double right = 0;
    for (size_t i = 0; i < outputs.count; i++) {
        right += outputs.values[i * MLM_OUTPUT_WIDTH + MLM_IS_RIGHT];
    }
    return json_object_set_new(scores, "accuracy", json_real(right / (double)outputs.count)) == 0 ||
           FAIL_MEMORY(error);
}

static json_t *describe_use(const Task *task) {
    (void)task;
    return json_pack("{s:s}", "pipeline_input", "f\"Your {model.tokenizer.mask_token}.\"");
}

const TaskKind MLM_TASK = {
    .name = "mlm",
    .title = "Masked language modelling",
    .pipeline_tag = "fill-mask",
    .summary = "Masked language modelling",
    .place = 2,
    .scripts = {"run_mlm.py"},
    .head = HEAD_MASKED,
    .size = sizeof(Mlm),
    .default_length = 1024,
    .script_length = 1024,
    .roles = ROLES,
    .contents = {CONTENT_TEXT, CONTENT_TEXT},
    .settings_key = "packtrain_columns",
    .holdout = HOLDOUT_FIRST_ROWS,
    .reports_perplexity = true,
    .prepare = prepare,
    .read = read_split,
    .attach_head = attach_head,
    .encode = encode,
    .finish_split = finish_split,
    .objective = objective,
    .score = score,
    .examine = mlm_examine,
    .metric_arrays = mlm_metric_arrays,
    .predict = mlm_predict,
    .describe_use = describe_use,
    .show = mlm_show,
    .close = close_mlm,
};
