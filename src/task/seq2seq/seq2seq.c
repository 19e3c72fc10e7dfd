/* Text to text: an encoder reads the source, and a decoder learns or generates the target. */
#include "task/seq2seq/seq2seq.h"

#include <string.h>

#include "base/json.h"
#include "task/framing.h"
#include "task/losses.h"

/* Turns a split's pairs into tokens. Its buffers hold the latest pair. */
typedef struct {
    Seq2Seq *seq2seq;
    Split split;
    FILE *out; /* of inspect */
    Framed source;
    Framed target;
    Bytes targets; /* Target */
    size_t cut_sources;
    size_t cut_targets;
    size_t cut_examples;
    size_t unwritable_targets; /* with the unknown token */
} Encoding;

static void encoding_free(Encoding *encoding) {
    bytes_free(&encoding->source.tokens);
    bytes_free(&encoding->target.tokens);
    bytes_free(&encoding->targets);
}

/* No text gives no tokens. */
static bool encode_target(Encoding *encoding, const json_t *text, Error *error) {
    TaskSetup setup = encoding->seq2seq->task.setup;
    setup.max_length = encoding->seq2seq->target_lengths[encoding->split];
    bytes_truncate(&encoding->target.tokens, 0);
    encoding->target.cut = false;
    return !text || framed_from_text(&encoding->target, text, NULL, &setup, error);
}

static bool encode_pair(Encoding *encoding, TextPair pair, Error *error) {
    const Seq2Seq *seq2seq = encoding->seq2seq;
    const TaskSetup *setup = &seq2seq->task.setup;
    if (pair.source_ids) {
        return tokenized_frame(&encoding->source, framed_example(pair.source_ids),
                               setup->max_length, setup, error) &&
               tokenized_frame(&encoding->target, framed_example(pair.target_ids),
                               seq2seq->target_lengths[encoding->split], setup, error);
    }
    json_t *source = json_sprintf("%s%s", seq2seq->prefix, pair.source);
    bool ok = (source || FAIL_MEMORY(error)) &&
              framed_from_text(&encoding->source, source, NULL, setup, error) &&
              encode_target(encoding, json_array_get(pair.targets, 0), error);
    json_decref(source);
    if (!ok) {
        error_prefix(error, "%s:%zu: ", pair.path, pair.line);
    }
    return ok;
}

static bool keep_references(Encoding *encoding, TextPair pair, Error *error) {
    Seq2Seq *seq2seq = encoding->seq2seq;
    json_t *references = pair.target_ids ? json_array() : json_copy(pair.targets);
    bool ok = json_array_append_new(seq2seq->references[encoding->split], references) == 0 ||
              FAIL_MEMORY(error);
    bool decodes = seq2seq->task.setup.options->decode_references;
    for (size_t i = 0; ok && decodes && i < json_array_size(references); i++) {
        json_t *decoded =
            encode_target(encoding, json_array_get(references, i), error)
                ? seq2seq_decode(&seq2seq->task, framed_example(&encoding->target), false, error)
                : NULL;
        ok = json_array_set_new(references, i, decoded) == 0;
    }
    if (ok && pair.target_ids && pair.target_ids->tokens.size > 0) {
        Example ids = framed_example(decodes ? &encoding->target : pair.target_ids);
        json_t *decoded = seq2seq_decode(&seq2seq->task, ids, false, error);
        ok = decoded && (json_array_append_new(references, decoded) == 0 || FAIL_MEMORY(error));
    }
    return ok;
}

static bool add_example(void *context, TextPair pair, Error *error) {
    Encoding *encoding = context;
    Seq2Seq *seq2seq = encoding->seq2seq;
    Split split = encoding->split;
    if (!encode_pair(encoding, pair, error)) {
        return false;
    }
    encoding->cut_sources += encoding->source.cut;
    encoding->cut_targets += encoding->target.cut;
    encoding->cut_examples += encoding->source.cut || encoding->target.cut;
    Example labels = framed_example(&encoding->target);
    bytes_truncate(&encoding->targets, 0);
    bool is_unwritable = false;
    for (size_t i = 0; i < labels.length; i++) {
        is_unwritable |= labels.tokens[i] == seq2seq->unknown_token;
        Target target = {.label = labels.tokens[i], .weight = 1};
        BYTES_PUSH(&encoding->targets, Target, target);
    }
    encoding->unwritable_targets += is_unwritable;
    Example example = framed_example(&encoding->source);
    example.targets = BYTES_ITEMS(&encoding->targets, Target);
    example.target_count = labels.length;
    BYTES_PUSH(&seq2seq->lines[split], size_t, pair.line);
    if (encoding->targets.failed || seq2seq->lines[split].failed ||
        (split == SPLIT_PREDICT &&
         json_array_append(seq2seq->ids, pair.id ? pair.id : json_null()) != 0)) {
        return FAIL_MEMORY(error);
    }
    return examples_add(&seq2seq->examples[split], example, error) &&
           (!seq2seq->task.generates[split] || keep_references(encoding, pair, error));
}

static void report_losses(const Encoding *encoding) {
    const TaskSetup *setup = &encoding->seq2seq->task.setup;
    if (encoding->cut_sources > 0) {
        event_note(setup->listener, "Sources cut at --max_source_length %zu: %zu",
                   setup->max_length, encoding->cut_sources);
    }
    if (encoding->cut_targets > 0) {
        event_note(setup->listener, "Targets cut at --%smax_target_length %zu: %zu",
                   encoding->split == SPLIT_TRAIN ? "" : "val_",
                   encoding->seq2seq->target_lengths[encoding->split], encoding->cut_targets);
    }
    size_t count = encoding->seq2seq->task.samples[encoding->split];
    if (encoding->unwritable_targets > 0) {
        (10 * encoding->unwritable_targets > count ? event_warning : event_note)(
            setup->listener,
            "%zu of %zu targets have characters that the tokenizer lacks, which become <unk> and "
            "are never generated; replace them, or use a model that has them",
            encoding->unwritable_targets, count);
    }
}

static bool load_split(Seq2Seq *seq2seq, Split split, Error *error) {
    Task *task = &seq2seq->task;
    Examples *examples = &seq2seq->examples[split];
    examples->two_streams = true;
    seq2seq->references[split] = json_array();
    Encoding encoding = {.seq2seq = seq2seq, .split = split};
    bool ok = seq2seq_visit_pairs(seq2seq, split, (PairVisitor){add_example, &encoding}, error);
    if (ok) {
        task->datasets[split] = dataset_of(examples);
        task->samples[split] = examples_count(examples);
        task_report_split(task, split, examples_token_count(examples), encoding.cut_examples);
        report_losses(&encoding);
    }
    encoding_free(&encoding);
    return ok;
}

static bool check_tokenizer(const Seq2Seq *seq2seq, Error *error) {
    const TaskSetup *setup = &seq2seq->task.setup;
    TokenFrame frame = tokenizer_frame(setup->tokenizer);
    if (frame.before_count > 0 || frame.after_count != 1) {
        return FAIL_INPUT(error, "the tokenizer is not one of T5's, which end a text with </s> and "
                                 "add nothing else; use the model's own tokenizer");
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

static bool seq2seq_load(Task *task, Error *error) {
    Seq2Seq *seq2seq = (Seq2Seq *)task;
    const TaskSetup *setup = &task->setup;
    task->output_width = 1;
    seq2seq->ids = json_array();
    bool ok = seq2seq_recall_settings(seq2seq, error) && check_tokenizer(seq2seq, error) &&
              find_unknown_token(seq2seq, error) && seq2seq_choose_search(seq2seq, error);
    for (Split split = 0; ok && split < SPLIT_COUNT; split++) {
        ok = !setup->wanted[split] || load_split(seq2seq, split, error);
    }
    return ok && (!setup->wanted[SPLIT_TRAIN] || seq2seq_store_settings(seq2seq, error)) &&
           model_attach_head(setup->model, &DECODER_HEAD, NULL, error);
}

static void seq2seq_close(Task *task) {
    Seq2Seq *seq2seq = (Seq2Seq *)task;
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        examples_free(&seq2seq->examples[split]);
        bytes_free(&seq2seq->lines[split]);
        json_decref(seq2seq->references[split]);
    }
    json_decref(seq2seq->ids);
    json_decref(seq2seq->generation_config);
    arena_free(&seq2seq->strings);
}

static Objective seq2seq_objective(const Task *task, Tensor logits, Truth truth) {
    Tensor losses =
        loss_cross_entropy(logits, truth.labels, task->setup.options->label_smoothing_factor);
    /* Finding the likeliest tokens is another pass over the logits, for a user's metric alone. */
    Tensor outputs = task->setup.lays_out ? layer_argmax(logits) : losses;
    return (Objective){losses, tensor_reshape(outputs, DIMS(tensor_size(losses, 0), 1))};
}

static json_t *shown_tokens(const Framed *framed) {
    Example example = framed_example(framed);
    return example.length > 0 ? tokens_as_json(example.tokens, example.length) : NULL;
}

static bool inspect_pair(void *context, TextPair pair, Error *error) {
    Encoding *encoding = context;
    bool has_model = encoding->seq2seq->task.setup.tokenizer != NULL;
    bool as_read = pair.source_ids && !has_model;
    if (has_model && !encode_pair(encoding, pair, error)) {
        return false;
    }
    json_t *target =
        json_array_size(pair.targets) > 1 ? pair.targets : json_array_get(pair.targets, 0);
    json_t *shown = json_pack("{s:I, s:s*, s:O*, s:o*, s:o*}", "line", (json_int_t)pair.line,
                              "source", pair.source, "target", target, "input_ids",
                              shown_tokens(as_read ? pair.source_ids : &encoding->source), "labels",
                              shown_tokens(as_read ? pair.target_ids : &encoding->target));
    bool ok = shown ? json_write_line(encoding->out, shown, error) : FAIL_MEMORY(error);
    json_decref(shown);
    return ok;
}

static bool seq2seq_inspect(Task *task, Split split, FILE *out, Error *error) {
    Seq2Seq *seq2seq = (Seq2Seq *)task;
    Encoding encoding = {.seq2seq = seq2seq, .split = split, .out = out};
    bool ok = seq2seq_recall_settings(seq2seq, error) &&
              (!task->setup.tokenizer || check_tokenizer(seq2seq, error)) &&
              seq2seq_visit_pairs(seq2seq, split, (PairVisitor){inspect_pair, &encoding}, error);
    encoding_free(&encoding);
    return ok;
}

static void name_prediction_files(const Options *options, json_t *names) {
    (void)options;
    json_array_append_new(names, json_string("generated_predictions.txt"));
}

const TaskKind SEQ2SEQ_TASK = {
    .name = "seq2seq",
    .scripts = {"run_summarization.py", "run_translation.py"},
    .head = &DECODER_HEAD,
    .size = sizeof(Seq2Seq),
    .load = seq2seq_load,
    .close = seq2seq_close,
    .objective = seq2seq_objective,
    .score = seq2seq_score,
    .write_predictions = seq2seq_write_predictions,
    .name_prediction_files = name_prediction_files,
    .save = seq2seq_save_search,
    .examine = seq2seq_examine,
    .lay_out = seq2seq_lay_out,
    .inspect = seq2seq_inspect,
};
