/* Text to text: an encoder reads the source, and a decoder learns or generates the target. */
#include "task/seq2seq/seq2seq.h"

#include <string.h>

#include "base/strings.h"
#include "task/losses.h"

enum { UNWRITABLE_TARGETS }; /* with the unknown token */

static bool check_tokenizer(const Seq2Seq *seq2seq, Error *error) {
    const TaskSetup *setup = &seq2seq->task.setup;
    TokenFrame frame = tokenizer_frame(setup->tokenizer);
    if (frame.before_count > 0 || frame.after_count != 1) {
        return FAIL_INPUT(error,
                          "the tokenizer is not one of %s's, which end a text with </s> and "
                          "add nothing else; use the model's own tokenizer",
                          setup->model->config.family->name);
    }
    Bytes ids = {0};
    bool ok = tokenizer_decode(setup->tokenizer, NULL, 0, false, &ids, error);
    if (ok && !tokenizer_encode(setup->tokenizer, seq2seq->prefix, strlen(seq2seq->prefix), &ids,
                                error)) {
        error_prefix(error, "--source_prefix: ");
        ok = false;
    }
    size_t count = BYTES_COUNT(&ids, int32_t);
    bytes_free(&ids);
    return ok && (count + 1 < setup->max_length ||
                  FAIL_INPUT(error,
                             "the %zu tokens of --source_prefix leave no room for a source; raise "
                             "--max_source_length above %zu",
                             count, count + 1));
}

static bool find_unknown_token(Seq2Seq *seq2seq, Error *error) {
    static const char NAME[] = "<unk>";
    Bytes ids = {0};
    bool ok = tokenizer_encode(seq2seq->task.setup.tokenizer, NAME, strlen(NAME), &ids, error);
    seq2seq->unknown_token = BYTES_COUNT(&ids, int32_t) == 1 ? BYTES_ITEMS(&ids, int32_t)[0] : -1;
    bytes_free(&ids);
    return ok;
}

static bool prepare(Task *task, Error *error) {
    Seq2Seq *seq2seq = (Seq2Seq *)task;
    return seq2seq_recall_settings(seq2seq, error) &&
           (!task->setup.tokenizer ||
            (check_tokenizer(seq2seq, error) && find_unknown_token(seq2seq, error)));
}

static bool settle(Task *task, Error *error) {
    bool ok = true;
    for (Split split = 0; ok && split < SPLIT_COUNT; split++) {
        const Rows *rows = &task->rows[split];
        ok = seq2seq_drop_empty(task, split, error);
        if (ok && rows_count(rows) > 0 && rows_at(rows, 0)->tokens && *((Seq2Seq *)task)->prefix) {
            event_note(task->setup.listener, "%s: --source_prefix is not added to tokens",
                       rows_at(rows, 0)->file->path);
        }
    }
    return ok && (!task->setup.tokenizer || seq2seq_fit_lengths((Seq2Seq *)task, error));
}

static bool choose_search(Seq2Seq *seq2seq, Error *error) {
    const TaskSetup *setup = &seq2seq->task.setup;
    const Options *options = setup->options;
    if (setup->wanted[SPLIT_EVAL] && !options->prediction_loss_only &&
        !options->predict_with_generate) {
        event_note(setup->listener,
                   "Evaluation gives the loss alone; --predict_with_generate adds BLEU and ROUGE");
    }
    UsualLength usual = {.length = seq2seq->target_lengths[SPLIT_EVAL],
                         .is_given = options->val_max_target_length > 0 ||
                                     options_given(options, "max_target_length"),
                         .is_saved = seq2seq->recalls_lengths};
    return task_choose_search(&seq2seq->task, usual, error);
}

static bool attach_head(Task *task, Error *error) {
    task->output_width = 1;
    return choose_search((Seq2Seq *)task, error) &&
           seq2seq_store_settings((Seq2Seq *)task, error) &&
           model_attach_head(task->setup.model, HEAD_SEQ2SEQ, NULL, error);
}

bool seq2seq_frame_target(const Task *task, const Row *row, size_t index, size_t limit,
                          Framed *framed, Error *error) {
    const json_t *targets = row->cells[SEQ2SEQ_TARGETS];
    TaskSetup setup = task->setup;
    setup.tokenizer = tokenizer_for_targets(setup.tokenizer);
    setup.max_length = limit;
    setup.truncation = TRUNCATE_RIGHT; /* a model must learn to write from the start */
    if (targets && !row->tokens) {
        return framed_from_text(framed, json_array_get(targets, index), NULL, &setup, error);
    }
    Framed ids = {0};
    for (size_t i = 0; i < json_array_size(targets); i++) {
        BYTES_PUSH(&ids.tokens, int32_t, (int32_t)json_integer_value(json_array_get(targets, i)));
    }
    bool ok = ids.tokens.failed
                  ? FAIL_MEMORY(error)
                  : pretokenized_frame(framed, framed_example(&ids), limit, &setup, error);
    bytes_free(&ids.tokens);
    return ok;
}

static bool encode(Task *task, const Row *row, Encoding *encoding, Error *error) {
    const Seq2Seq *seq2seq = (const Seq2Seq *)task;
    const TaskSetup *setup = &task->setup;
    Framed *framed = &encoding->framed;
    if (!seq2seq_frame_target(task, row, 0, seq2seq->target_lengths[encoding->split], framed,
                              error)) {
        return false;
    }
    Example labels = framed_example(framed);
    bool is_target_cut = framed->cut;
    bool is_unwritable = false;
    for (size_t i = 0; i < labels.length; i++) {
        is_unwritable |= labels.tokens[i] == seq2seq->unknown_token;
        Target target = {.label = labels.tokens[i], .weight = 1};
        BYTES_PUSH(&encoding->targets, Target, target);
    }
    encoding->counts[UNWRITABLE_TARGETS].count += is_unwritable;
    tally_add(&encoding->cut_targets, is_target_cut, row_place(row));
    json_t *source = row->tokens ? NULL
                                 : json_sprintf("%s%s", seq2seq->prefix,
                                                json_string_value(row->cells[SEQ2SEQ_SOURCE]));
    bool ok = row->tokens ? pretokenized_frame(framed, framed_example(&row->tokens->framed),
                                               setup->max_length, setup, error)
                          : (source || FAIL_MEMORY(error)) &&
                                framed_from_text(framed, source, NULL, setup, error);
    json_decref(source);
    encoding->cut_count += is_target_cut && !framed->cut;
    return ok && encoding_add(encoding, row, NULL, error);
}

static bool finish_split(Task *task, Encoding *encoding, Error *error) {
    (void)error;
    size_t unwritable = encoding->counts[UNWRITABLE_TARGETS].count;
    size_t count = task->samples[encoding->split];
    if (unwritable > 0) {
        (10 * unwritable > count ? event_warning : event_note)(
            task->setup.listener,
            "%zu of %zu targets have characters that the tokenizer lacks, which become <unk> and "
            "are never generated; replace them, or use a model that has them",
            unwritable, count);
    }
    return true;
}

static Objective objective(const Task *task, Tensor logits, Truth truth) {
    Tensor losses =
        loss_cross_entropy(logits, truth.labels, task->setup.options->label_smoothing_factor);
    /* Finding the likeliest tokens is another pass over the logits, for a user's metric alone. */
    Tensor outputs = task->setup.wants_metric_arrays ? layer_argmax(logits) : losses;
    return (Objective){losses, tensor_reshape(outputs, DIMS(tensor_size(losses, 0), 1))};
}

/* One target shows as a text, and ids as "labels". */
static bool show(Task *task, Split split, const Row *row, json_t *lines, Error *error) {
    (void)split, (void)error;
    json_t *shown = json_array_get(lines, 0);
    json_t *targets = row->cells[SEQ2SEQ_TARGETS];
    const char *key = SEQ2SEQ_ROLES[SEQ2SEQ_TARGETS].shown;
    if (row->tokens) {
        json_object_del(shown, key);
        json_object_update_new(
            shown, json_pack("{s:O*}", "labels", task->setup.tokenizer ? NULL : targets));
    } else if (json_array_size(targets) == 1) {
        json_object_set(shown, key, json_array_get(targets, 0));
    }
    return true;
}

static json_t *describe_use(const Task *task) {
    json_t *saved = task->setup.wanted[SPLIT_TRAIN] ? task->settings : task_saved_settings(task);
    const char *prefix = json_string_value(json_object_get(saved, "source_prefix"));
    const char *column = columns_name(saved, SEQ2SEQ_ROLES[SEQ2SEQ_TARGETS].key, 0);
    prefix = prefix ? prefix : "";
    bool translates =
        json_object_get(saved, "target_lang") || string_starts_with(prefix, "translate");
    bool summarizes = string_starts_with(prefix, "summar") || (column && strstr(column, "summar"));
    return json_pack("{s:s, s:s*}", "generation_prefix", prefix, "pipeline_tag",
                     translates   ? "translation"
                     : summarizes ? "summarization"
                                  : NULL);
}

const TaskKind SEQ2SEQ_TASK = {
    .name = "seq2seq",
    .title = "Text-to-text generation",
    .pipeline_tag = "text-generation",
    .summary = "Summaries, translations and other text from text",
    .place = 3,
    .scripts = {"run_summarization.py", "run_translation.py"},
    .script_file = "generated_predictions.txt",
    .head = HEAD_SEQ2SEQ,
    .size = sizeof(Seq2Seq),
    .roles = SEQ2SEQ_ROLES,
    .contents = {CONTENT_TABLE, CONTENT_PROMPTS},
    .layout_hint =
        "For a file of sources alone, give a target for each line in --train_target_file "
        "or --validation_target_file; for files such as a.en and a.de, --source_lang and "
        "--target_lang do that",
    .settings_key = "packtrain_seq2seq",
    .prepare = prepare,
    .read = seq2seq_read,
    .name_columns = seq2seq_name_columns,
    .settle = settle,
    .attach_head = attach_head,
    .encode = encode,
    .finish_split = finish_split,
    .objective = objective,
    .score = seq2seq_score,
    .describe = seq2seq_describe,
    .metric_arrays = seq2seq_metric_arrays,
    .predict = seq2seq_predict,
    .write_script_line = seq2seq_write_script_line,
    .describe_use = describe_use,
    .save = task_save_search,
    .show = show,
};
