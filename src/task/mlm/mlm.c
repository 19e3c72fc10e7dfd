/* Masked language modelling. The head runs only at the chosen tokens. */
#include "task/mlm/mlm.h"

#include <math.h>

#include "task/losses.h"

enum { DEFAULT_HELD_OUT_PERCENT = 5 };

Corpus *mlm_open_corpus(const TaskSetup *setup, Split split, Error *error) {
    const Options *options = setup->options;
    return corpus_open((CorpusRequest){split_info(options, split).file, options->text_column_name,
                                       options->cache_dir, options->overwrite_cache,
                                       setup->tokenizer, setup->listener},
                       error);
}

bool mlm_check_tokenizer(const TaskSetup *setup, Error *error) {
    return tokenizer_mask_id(setup->tokenizer) >= 0 ||
           FAIL_INPUT(error, "the tokenizer has no mask token; name one as mask_token in its "
                             "tokenizer_config.json");
}

static bool fit_vocabulary(const TaskSetup *setup, Error *error) {
    int32_t needed = tokenizer_size(setup->tokenizer);
    int64_t present = setup->model->config.vocabulary;
    if (needed <= present) {
        return true;
    }
    if (!setup->wanted[SPLIT_TRAIN]) {
        return FAIL_INPUT(
            error,
            "the tokenizer has %d tokens, but the model only %d; use the model's own tokenizer",
            needed, (int)present);
    }
    event_note(setup->listener, "The model's vocabulary grows from %d to the tokenizer's %d tokens",
               (int)present, needed);
    model_grow_vocabulary(setup->model, needed);
    return true;
}

static bool open_text(Mlm *mlm, Split split, Error *error) {
    if (mlm_is_tokenized(&mlm->task.setup, split)) {
        return mlm_tokenized_open(&mlm->tokenized[split], &mlm->rows[split], &mlm->task.setup,
                                  split, error);
    }
    mlm->corpora[split] = mlm_open_corpus(&mlm->task.setup, split, error);
    if (mlm->corpora[split]) {
        CorpusRows rows = corpus_rows(mlm->corpora[split]);
        mlm->texts[split] = (MlmText){.setup = &mlm->task.setup,
                                      .rows = rows,
                                      .end_row = rows.row_count,
                                      .redraws = split == SPLIT_TRAIN};
    }
    return mlm->corpora[split] != NULL;
}

/* As in Transformers' script: the first rows, blank ones counted, and even if nothing evaluates. */
static void hold_out(Mlm *mlm) {
    const TaskSetup *setup = &mlm->task.setup;
    double percent = setup->options->validation_split_percentage;
    percent = isnan(percent) ? DEFAULT_HELD_OUT_PERCENT : percent;
    MlmText *train = &mlm->texts[SPLIT_TRAIN];
    MlmTokenized *run = &mlm->tokenized[SPLIT_TRAIN];
    size_t count = run->rows ? run->end_row : train->rows.row_count;
    size_t rows = (size_t)nearbyint(percent * (double)count / 100);
    mlm->texts[SPLIT_EVAL] = (MlmText){.setup = setup, .rows = train->rows, .end_row = rows};
    mlm->tokenized[SPLIT_EVAL] = (MlmTokenized){.setup = setup, .rows = run->rows, .end_row = rows};
    train->first_row = rows;
    run->first_row = rows;
    if (rows > 0) {
        event_note(setup->listener,
                   "Holding out the first %zu of %zu rows for validation "
                   "(--validation_split_percentage %g)",
                   rows, count, percent);
    }
}

static bool take_examples(Mlm *mlm, Split split, Error *error) {
    TaskSetup *setup = &mlm->task.setup;
    SplitInfo info = split_info(setup->options, split);
    MlmText *text = &mlm->texts[split];
    const MlmTokenized *run = &mlm->tokenized[split];
    Dataset dataset =
        run->rows ? mlm_tokenized_dataset(run, info.limit, &text->token_count, &text->cut_count)
                  : mlm_text_dataset(text, info.limit);
    if (dataset.count == 0 && !info.file) {
        return task_skip_evaluation(setup, error);
    }
    if (dataset.count == 0 && (text->rows.filled_count > 0 || run->rows)) {
        return FAIL_INPUT(error,
                          "%s: all the text is in the rows that are held out; lower "
                          "--validation_split_percentage, or give --validation_file",
                          info.file);
    }
    if (dataset.count == 0) {
        return FAIL_INPUT(error, "%s: there is no text to %s", info.file,
                          split == SPLIT_TRAIN ? "train on" : "evaluate on");
    }
    mlm->task.datasets[split] = dataset;
    mlm->task.samples[split] = dataset.count;
    mlm_report_skipped(setup, split, text->skipped_count);
    task_report_split(&mlm->task, split, text->token_count, text->cut_count);
    return true;
}

static bool mlm_load(Task *task, Error *error) {
    Mlm *mlm = (Mlm *)task;
    task->output_width = MLM_OUTPUT_WIDTH;
    const TaskSetup *setup = &mlm->task.setup;
    const bool *wanted = setup->wanted;
    bool holds_out =
        !setup->options->validation_file && (wanted[SPLIT_TRAIN] || wanted[SPLIT_EVAL]);
    if (!mlm_check_tokenizer(setup, error) || !fit_vocabulary(setup, error) ||
        ((wanted[SPLIT_TRAIN] || holds_out) && !open_text(mlm, SPLIT_TRAIN, error)) ||
        (wanted[SPLIT_EVAL] && !holds_out && !open_text(mlm, SPLIT_EVAL, error))) {
        return false;
    }
    if (holds_out) {
        hold_out(mlm);
    }
    return (!wanted[SPLIT_TRAIN] || take_examples(mlm, SPLIT_TRAIN, error)) &&
           (!wanted[SPLIT_EVAL] || take_examples(mlm, SPLIT_EVAL, error)) &&
           (!wanted[SPLIT_PREDICT] || mlm_load_questions(mlm, error)) &&
           model_attach_head(setup->model, MLM_TASK.head, NULL, error);
}

static void mlm_close(Task *task) {
    Mlm *mlm = (Mlm *)task;
    for (size_t i = 0; i < COUNT_OF(mlm->corpora); i++) {
        corpus_close(mlm->corpora[i]);
        mlm_rows_free(&mlm->rows[i]);
    }
    examples_free(&mlm->questions);
    json_decref(mlm->asked);
}

static Tensor in_column(Tensor x, int column) {
    return tensor_pad(tensor_reshape(x, DIMS(tensor_size(x, 0), 1)), 1, column,
                      MLM_OUTPUT_WIDTH - 1 - column);
}

static Objective mlm_objective(const Task *task, Tensor logits, Truth truth) {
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

static bool mlm_score(const Task *task, Split split, Outputs outputs, json_t *scores,
                      Error *error) {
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

const TaskKind MLM_TASK = {
    .name = "mlm",
    .scripts = {"run_mlm.py"},
    .head = &MASKED_HEAD,
    .size = sizeof(Mlm),
    .default_length = 1024,
    .script_length = 1024,
    .can_hold_out = true,
    .reports_perplexity = true,
    .load = mlm_load,
    .close = mlm_close,
    .objective = mlm_objective,
    .score = mlm_score,
    .write_predictions = mlm_write_predictions,
    .examine = mlm_examine,
    .lay_out = mlm_lay_out,
    .inspect = mlm_inspect,
};
