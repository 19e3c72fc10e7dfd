/* Causal language modelling: a decoder learns each next token of a text, a completion or a chat. */
#include "task/clm/clm.h"

#include <string.h>

#include "base/strings.h"
#include "task/losses.h"

enum { TEMPLATE_BYTES = 1024 * 1024, USUAL_NEW_TOKENS = 256 };

static bool prepare(Task *task, Error *error) {
    const char *path = task->setup.options->chat_template_path;
    Bytes *source = &((Clm *)task)->template_source;
    if (!path) {
        return true;
    }
    bytes_append(source, "", 0);
    if (!file_read(path, TEMPLATE_BYTES, source, error)) {
        error_prefix(error, "--chat_template_path: ");
        return false;
    }
    return true;
}

static void stop_at(Task *task, int32_t end) {
    SearchSettings *search = &task->search;
    if (end < task->setup.model->config.vocabulary && !search_ends_at(search, end) &&
        search->end_token_count < MOST_END_TOKENS) {
        search->end_tokens[search->end_token_count++] = end;
    }
}

/* Training ends each answer with the tokenizer's end token, which a base model may not stop at. */
static bool stop_at_learnt_end(Task *task, Error *error) {
    const char *name = tokenizer_named_token(task->setup.tokenizer, "eos_token");
    Bytes ids = {0};
    bool ok = !name || tokenizer_encode(task->setup.tokenizer, name, strlen(name), &ids, error);
    if (BYTES_COUNT(&ids, int32_t) == 1) {
        stop_at(task, BYTES_ITEMS(&ids, int32_t)[0]);
    }
    bytes_free(&ids);
    return ok;
}

bool clm_stop_at_end_of_answer(Task *task, const char *chat, Error *error) {
    const Tokenizer *tokenizer = task->setup.tokenizer;
    size_t size = 0;
    const char *trimmed = string_trim(chat, &size);
    Bytes ids = {0};
    Bytes text = {0};
    bool ok = tokenizer_encode(tokenizer, trimmed, size, &ids, error);
    if (ok && ids.size > 0) {
        int32_t last = BYTES_ITEMS(&ids, int32_t)[BYTES_COUNT(&ids, int32_t) - 1];
        /* Decoding leaves out special tokens. */
        if (tokenizer_decode(tokenizer, &last, 1, false, &text, &(Error){0}) && text.size == 0) {
            stop_at(task, last);
        }
    }
    bytes_free(&ids);
    bytes_free(&text);
    return ok;
}

static bool attach_head(Task *task, Error *error) {
    task->output_width = 1;
    return task_choose_search(task, (UsualLength){.length = 1 + USUAL_NEW_TOKENS}, error) &&
           (!task->setup.wanted[SPLIT_TRAIN] || stop_at_learnt_end(task, error)) &&
           model_attach_head(task->setup.model, HEAD_NEXT_TOKEN, NULL, error);
}

static bool finish_split(Task *task, Encoding *encoding, Error *error) {
    Clm *clm = (Clm *)task;
    chat_template_close(clm->template);
    clm->template = NULL;
    return !task->is_on_disk[encoding->split] || clm_measure_blocks(clm, encoding, error);
}

static Objective objective(const Task *task, Tensor logits, Truth truth) {
    Tensor losses =
        loss_cross_entropy(logits, truth.labels, task->setup.options->label_smoothing_factor);
    return (Objective){losses,
                       tensor_reshape(layer_argmax(logits), DIMS(tensor_size(losses, 0), 1))};
}

static json_t *describe_use(const Task *task) {
    return json_pack(
        "{s:s*}", "pipeline_input",
        clm_has_learnt_chats(task) ? "[{\"role\": \"user\", \"content\": \"Your text.\"}]" : NULL);
}

static bool save(const Task *task, const char *folder, Error *error) {
    const Bytes *source = &((const Clm *)task)->template_source;
    Path path;
    return task_save_search(task, folder, error) &&
           (!source->data || (path_format(&path, error, "%s/" CHAT_TEMPLATE_FILE, folder) &&
                              file_write(path.text, source->data, source->size, error)));
}

static void rename_key(json_t *object, const char *from, const char *to) {
    if (json_object_get(object, from)) {
        json_object_set(object, to, json_object_get(object, from));
        json_object_del(object, from);
    }
}

/* The keys are those of TRL's forms. */
static bool show(Task *task, Split split, const Row *row, json_t *lines, Error *error) {
    json_t *shown = json_array_get(lines, 0);
    if (task->is_on_disk[split]) {
        return !task->setup.tokenizer || clm_show_blocks((Clm *)task, split, lines, error);
    }
    if (row->tokens) {
        rename_key(shown, CLM_ROLES[CLM_COMPLETION].shown, "labels");
    } else if (row->cells[CLM_COMPLETION] || json_is_array(row->cells[CLM_INPUT])) {
        rename_key(shown, CLM_ROLES[CLM_INPUT].shown,
                   row->cells[CLM_COMPLETION] ? "prompt" : "messages");
    }
    return !task->setup.tokenizer ||
           json_object_set_new(shown, "labels",
                               clm_labels(examples_at(&task->examples[split], 0))) == 0 ||
           FAIL_MEMORY(error);
}

static void close_clm(Task *task) {
    Clm *clm = (Clm *)task;
    for (Split split = 0; split < SPLIT_PREDICT; split++) {
        corpus_split_close(&clm->corpora[split]);
    }
    chat_template_close(clm->template);
    bytes_free(&clm->template_source);
}

const TaskKind CLM_TASK = {
    .name = "clm",
    .title = "Causal language modelling",
    .pipeline_tag = "text-generation",
    .summary = "A decoder on text, prompts with completions, or chats",
    .place = 4,
    .scripts = {"run_clm.py"},
    .head = HEAD_NEXT_TOKEN,
    .size = sizeof(Clm),
    .default_length = 1024,
    .script_length = 1024,
    .roles = CLM_ROLES,
    .contents = {CONTENT_TEXT, CONTENT_PROMPTS},
    .settings_key = "packtrain_clm",
    .holdout = HOLDOUT_FIRST_ROWS,
    .reports_perplexity = true,
    .prepare = prepare,
    .read = clm_read,
    .name_columns = clm_name_columns,
    .settle = clm_settle,
    .attach_head = attach_head,
    .encode = clm_encode,
    .finish_split = finish_split,
    .objective = objective,
    .score = clm_score,
    .examine = clm_examine,
    .describe = clm_describe,
    .metric_arrays = clm_metric_arrays,
    .predict = clm_predict,
    .describe_use = describe_use,
    .save = save,
    .show = show,
    .close = close_clm,
};
