/* A row as one example, with the tokens and the scored part that TRL's SFTTrainer gives it. */
#include <string.h>

#include "base/sizes.h"
#include "base/strings.h"
#include "task/clm/clm.h"

/* A zeroed Texts is empty. */
typedef struct {
    Bytes prompt;
    Bytes whole; /* the prompt too; empty if there is no answer */
    Bytes turns; /* TextSpan: what the assistant says in `whole` */
    bool has_turns;
    TokenFrame frame; /* a chat template writes its own special tokens */
} Texts;

/* Both hold int32_t. A label is the token itself or IGNORE_INDEX, unless the row gave others. */
typedef struct {
    Bytes *ids;
    Bytes labels;
} Labelled;

static size_t count_of(const Bytes *ids) {
    return BYTES_COUNT(ids, int32_t);
}

static bool has_answer(const Row *row) {
    return row->cells[CLM_COMPLETION] && !json_is_null(row->cells[CLM_COMPLETION]);
}

static bool join_texts(const Task *task, const Row *row, Split split, Texts *texts, Error *error) {
    const char *prompt = json_string_value(row->cells[CLM_INPUT]);
    const char *end = tokenizer_named_token(task->setup.tokenizer, "eos_token");
    texts->frame = tokenizer_frame(task->setup.tokenizer);
    if (split != SPLIT_PREDICT && (!has_answer(row) || task->setup.options->assistant_only_loss)) {
        return has_answer(row)
                   ? FAIL_INPUT(error, "--assistant_only_loss needs chats, but this row has texts")
                   : FAIL_INPUT(error, "this row is plain text, but the first is not; give rows "
                                       "of one kind");
    }
    bytes_printf(&texts->prompt, "%s", prompt);
    if (has_answer(row)) {
        const char *completion = json_string_value(row->cells[CLM_COMPLETION]);
        bytes_printf(&texts->whole, "%s%s%s", prompt, completion,
                     end && !string_ends_with(completion, end) ? end : "");
    }
    return true;
}

/* In a test file, a last message from the assistant is the answer, and no part of the prompt. */
static bool render_chat(Clm *clm, const Row *row, Split split, Texts *texts, Error *error) {
    const TaskSetup *setup = &clm->task.setup;
    if (!clm->template) {
        clm->template = chat_template_open(setup->tokenizer, clm->template_source.data, error);
    }
    json_t *prompt = json_copy(row->cells[CLM_INPUT]);
    json_t *whole = json_copy(prompt);
    size_t last = json_array_size(prompt) - 1;
    bool is_asked = split == SPLIT_PREDICT;
    if (has_answer(row)) {
        json_array_extend(whole, row->cells[CLM_COMPLETION]);
    } else if (is_asked && last > 0 && clm_is_from_assistant(json_array_get(prompt, last))) {
        json_array_remove(prompt, last);
    }
    bool has_both = json_array_size(whole) > json_array_size(prompt);
    texts->has_turns = setup->options->assistant_only_loss && !is_asked;
    Chat chats[] = {{prompt, row->cells[CLM_ARGUMENTS], true},
                    {whole, row->cells[CLM_ARGUMENTS], false}};
    bool ok = clm->template && (whole || FAIL_MEMORY(error)) &&
              (!(has_both || is_asked) ||
               chat_template_render(clm->template, chats[0], &texts->prompt, NULL, error)) &&
              (!(has_both || !is_asked) ||
               chat_template_render(clm->template, chats[1], &texts->whole,
                                    texts->has_turns ? &texts->turns : NULL, error));
    if (ok && split == SPLIT_TRAIN && !clm->has_seen_answer &&
        clm_is_from_assistant(json_array_get(whole, json_array_size(whole) - 1))) {
        clm->has_seen_answer = true;
        ok = clm_stop_at_end_of_answer(&clm->task, bytes_text(&texts->whole), error);
    }
    json_decref(prompt);
    json_decref(whole);
    return ok;
}

static bool tokenize(const Task *task, const Texts *texts, const Bytes *text, Bytes *ids,
                     Bytes *spans, Error *error) {
    bytes_append(ids, texts->frame.before, texts->frame.before_count * sizeof(int32_t));
    return tokenizer_encode_with_offsets(task->setup.tokenizer, bytes_text(text), text->size, ids,
                                         spans, error);
}

static size_t shared_start(const Bytes *ids, const Bytes *others) {
    size_t count = 0;
    while (count < smaller(count_of(ids), count_of(others)) &&
           BYTES_ITEMS(ids, int32_t)[count] == BYTES_ITEMS(others, int32_t)[count]) {
        count++;
    }
    return count;
}

static bool overlaps(TextSpan token, const Bytes *turns) {
    for (size_t i = 0; i < BYTES_COUNT(turns, TextSpan); i++) {
        TextSpan turn = BYTES_ITEMS(turns, TextSpan)[i];
        if (token.start < turn.end && token.end > turn.start) {
            return true;
        }
    }
    return false;
}

static void label_from(Labelled *tokens, size_t first) {
    for (size_t i = 0; i < count_of(tokens->ids); i++) {
        BYTES_PUSH(&tokens->labels, int32_t,
                   i < first ? IGNORE_INDEX : BYTES_ITEMS(tokens->ids, int32_t)[i]);
    }
}

/* The completion begins where the ids first differ from the prompt's, as a token may span both. */
static bool tokenize_to_learn(const Task *task, const Texts *texts, Labelled *tokens,
                              Error *error) {
    Bytes prompt = {0};
    Bytes spans = {0};
    bool ok =
        tokenize(task, texts, &texts->prompt, &prompt, NULL, error) &&
        tokenize(task, texts, &texts->whole, tokens->ids, texts->has_turns ? &spans : NULL, error);
    label_from(tokens,
               task->setup.options->completion_only_loss ? shared_start(&prompt, tokens->ids) : 0);
    for (size_t i = 0; i < smaller(BYTES_COUNT(&spans, TextSpan), count_of(&tokens->labels)); i++) {
        if (!overlaps(BYTES_ITEMS(&spans, TextSpan)[i], &texts->turns)) {
            BYTES_ITEMS(&tokens->labels, int32_t)[i] = IGNORE_INDEX;
        }
    }
    bytes_free(&prompt);
    bytes_free(&spans);
    return ok;
}

/* The prompt keeps its own ids, so that a known answer cannot change what is generated. */
static bool tokenize_to_continue(const Task *task, const Texts *texts, Labelled *tokens,
                                 Error *error) {
    const Tokenizer *tokenizer = task->setup.tokenizer;
    const char *start = tokenizer_named_token(tokenizer, "bos_token");
    Bytes whole = {0};
    bool ok = tokenize(task, texts, &texts->prompt, tokens->ids, NULL, error) &&
              tokenize(task, texts, &texts->whole, &whole, NULL, error);
    if (ok && tokens->ids->size == 0) {
        ok = start ? tokenizer_encode(tokenizer, start, strlen(start), tokens->ids, error)
                   : FAIL_INPUT(error, "the prompt is empty, and the model has no token to start "
                                       "from; leave the row out");
    }
    size_t first = count_of(tokens->ids);
    size_t size = texts->prompt.size;
    if (ok && first < count_of(&whole) && shared_start(tokens->ids, &whole) == first) {
        bytes_append(tokens->ids, whole.data + tokens->ids->size, whole.size - tokens->ids->size);
    } else if (ok && texts->whole.size > size &&
               string_starts_with(texts->whole.data, bytes_text(&texts->prompt))) {
        ok = tokenizer_encode(tokenizer, texts->whole.data + size, texts->whole.size - size,
                              tokens->ids, error);
    }
    label_from(tokens, first);
    bytes_free(&whole);
    return ok;
}

static bool tokenize_row(Clm *clm, const Row *row, Split split, Labelled *tokens, Error *error) {
    Texts texts = {0};
    bool ok = (json_is_array(row->cells[CLM_INPUT])
                   ? render_chat(clm, row, split, &texts, error)
                   : join_texts(&clm->task, row, split, &texts, error)) &&
              (!(texts.prompt.failed || texts.whole.failed) || FAIL_MEMORY(error)) &&
              (split == SPLIT_PREDICT ? tokenize_to_continue
                                      : tokenize_to_learn)(&clm->task, &texts, tokens, error);
    bytes_free(&texts.prompt);
    bytes_free(&texts.whole);
    bytes_free(&texts.turns);
    return ok;
}

/* Without labels, all of a row is learnt, and all of a test row is the prompt. */
static void copy_tokens(const Row *row, Split split, Labelled *tokens) {
    const json_t *labels = row->cells[CLM_COMPLETION];
    bytes_append(tokens->ids, row->tokens->framed.tokens.data, row->tokens->framed.tokens.size);
    for (size_t i = 0; i < json_array_size(labels); i++) {
        BYTES_PUSH(&tokens->labels, int32_t,
                   (int32_t)json_integer_value(json_array_get(labels, i)));
    }
    if (!labels) {
        label_from(tokens, split == SPLIT_PREDICT ? SIZE_MAX : 0);
    }
}

/* The first token that is scored, or the count. Nothing predicts the very first. */
static size_t first_scored(const Labelled *tokens) {
    size_t first = smaller(1, count_of(&tokens->labels));
    while (first < count_of(&tokens->labels) &&
           BYTES_ITEMS(&tokens->labels, int32_t)[first] == IGNORE_INDEX) {
        first++;
    }
    return first;
}

/* Keeps `head` tokens at the start and the rest of `limit` at the end. */
static void cut(Labelled *tokens, size_t head, size_t limit) {
    Bytes *lists[] = {tokens->ids, &tokens->labels};
    if (!tokens->ids->data || !tokens->labels.data) {
        return;
    }
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        int32_t *items = BYTES_ITEMS(lists[i], int32_t);
        memmove(items + head, items + count_of(lists[i]) - (limit - head),
                (limit - head) * sizeof *items);
        bytes_truncate(lists[i], limit * sizeof *items);
    }
    if (head < limit) { /* what it followed is gone */
        BYTES_ITEMS(&tokens->labels, int32_t)[head] = IGNORE_INDEX;
    }
}

/* How many special tokens in front stay when the start of a text goes. */
static size_t kept_in_front(const Task *task, const Labelled *tokens) {
    TokenFrame frame = tokenizer_frame(task->setup.tokenizer);
    frame.after_count = 0;
    Example example = {.tokens = BYTES_ITEMS(tokens->ids, int32_t),
                       .length = count_of(tokens->ids)};
    return tokens_are_framed(example, frame) ? frame.before_count : 0;
}

/* Generation goes on from a prompt's end, so it is the start that goes; an answer loses its end. */
static void cut_to_continue(const Task *task, Labelled *tokens, size_t limit) {
    size_t prompt = first_scored(tokens);
    cut(tokens, larger(prompt, limit), larger(prompt, limit));
    if (prompt > limit) {
        cut(tokens, kept_in_front(task, tokens), limit);
    }
}

static bool cut_to_learn(const Task *task, Labelled *tokens, size_t limit, Error *error) {
    size_t prompt = first_scored(tokens);
    size_t count = count_of(tokens->ids);
    if (prompt == count) {
        return FAIL_INPUT(
            error, "no token of this row is scored%s; leave the row out",
            task->setup.options->assistant_only_loss ? ", as the assistant says nothing" : "");
    }
    Truncation side = task->setup.truncation;
    if (count > limit) {
        cut(tokens,
            side == TRUNCATE_RIGHT  ? limit
            : side == TRUNCATE_LEFT ? kept_in_front(task, tokens)
                                    : limit - limit / 2,
            limit);
    }
    bool can_raise = limit < model_max_length(task->setup.model);
    return first_scored(tokens) < count_of(tokens->ids) ||
           FAIL_INPUT(error,
                      "the completion is wholly cut: the row has %zu tokens, %zu of them before "
                      "it, and the limit is %zu; %s%sleave the row out",
                      count, prompt, limit, can_raise ? "raise --max_seq_length, or " : "",
                      side == TRUNCATE_RIGHT ? "keep the end with --truncation_side left, or "
                                             : "");
}

static bool add_example(const Task *task, const Row *row, Labelled *tokens, Encoding *encoding,
                        Error *error) {
    const TaskSetup *setup = &task->setup;
    bool is_asked = encoding->split == SPLIT_PREDICT;
    size_t limit = is_asked || row->tokens ? pretokenized_limit(setup) : setup->max_length;
    encoding->framed.cut = count_of(tokens->ids) > limit;
    if (is_asked && encoding->framed.cut) {
        cut_to_continue(task, tokens, limit);
    } else if (!is_asked && !cut_to_learn(task, tokens, limit, error)) {
        return false;
    }
    for (size_t i = 1; i < count_of(&tokens->labels); i++) {
        Target target = {(int32_t)i - 1, BYTES_ITEMS(&tokens->labels, int32_t)[i], 1};
        if (target.label != IGNORE_INDEX) {
            BYTES_PUSH(&encoding->targets, Target, target);
        }
    }
    return tokens_check(BYTES_ITEMS(tokens->ids, int32_t), count_of(tokens->ids), setup->model,
                        error) &&
           encoding_add(encoding, row, NULL, error);
}

bool clm_encode(Task *task, const Row *row, Encoding *encoding, Error *error) {
    Labelled tokens = {.ids = &encoding->framed.tokens};
    bytes_truncate(tokens.ids, 0);
    if (row->tokens) {
        copy_tokens(row, encoding->split, &tokens);
    }
    bool ok = (row->tokens || tokenize_row((Clm *)task, row, encoding->split, &tokens, error)) &&
              (!(tokens.ids->failed || tokens.labels.failed) || FAIL_MEMORY(error)) &&
              add_example(task, row, &tokens, encoding, error);
    bytes_free(&tokens.labels);
    return ok;
}
