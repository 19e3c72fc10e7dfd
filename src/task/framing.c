#include "task/framing.h"

#include <string.h>

#include "task/task.h"

static void append(Framed *framed, const int32_t *ids, size_t count) {
    bytes_append(&framed->tokens, ids, count * sizeof *ids);
}

/* Appends `kept` of the tokens. */
static void append_cut(Framed *framed, Example text, size_t kept, Truncation truncation) {
    size_t tail = truncation == TRUNCATE_LEFT ? kept : truncation == TRUNCATE_MIDDLE ? kept / 2 : 0;
    append(framed, text.tokens, kept - tail);
    if (tail > 0) {
        append(framed, text.tokens + text.length - tail, tail);
    }
}

static void restart(Framed *framed, bool cut) {
    bytes_truncate(&framed->tokens, 0);
    framed->second_start = 0;
    framed->cut = cut;
}

void framed_from_ids(Framed *framed, const int32_t *ids, size_t count, const TaskSetup *setup) {
    TokenFrame frame = tokenizer_frame(setup->tokenizer);
    size_t room = setup->max_length - frame.before_count - frame.after_count;
    restart(framed, count > room);
    append(framed, frame.before, frame.before_count);
    append_cut(framed, (Example){.tokens = ids, .length = count}, framed->cut ? room : count,
               setup->truncation);
    append(framed, frame.after, frame.after_count);
}

void framed_from_example(Framed *framed, Example tokens, const TaskSetup *setup) {
    TokenFrame frame = tokenizer_frame(setup->tokenizer);
    bool is_long = tokens.length > setup->max_length;
    if (is_long && tokens_are_framed(tokens, frame)) {
        Example inner = tokens_unframed(tokens, frame);
        framed_from_ids(framed, inner.tokens, inner.length, setup);
    } else {
        restart(framed, is_long);
        append_cut(framed, tokens, is_long ? setup->max_length : tokens.length, setup->truncation);
    }
    bool is_in_place = !is_long || setup->truncation == TRUNCATE_RIGHT;
    framed->second_start =
        is_in_place && tokens.second_start < setup->max_length ? tokens.second_start : 0;
}

bool framed_from_pair(Framed *framed, const Example texts[2], const TaskSetup *setup,
                      Error *error) {
    PairFrame frame = tokenizer_pair_frame(setup->tokenizer);
    size_t specials = frame.before_count + frame.between_count + frame.after_count;
    if (setup->max_length < specials + 2) {
        return FAIL_INPUT(error,
                          "a length of %zu leaves no room for two texts; raise --max_seq_length",
                          setup->max_length);
    }
    size_t room = setup->max_length - specials;
    size_t counts[2] = {texts[0].length, texts[1].length};
    restart(framed, counts[0] + counts[1] > room);
    if (framed->cut) {
        size_t shorter = counts[0] > counts[1];
        counts[shorter] = counts[shorter] < room / 2 ? counts[shorter] : room / 2;
        counts[1 - shorter] = room - counts[shorter];
    }
    append(framed, frame.before, frame.before_count);
    append_cut(framed, texts[0], counts[0], setup->truncation);
    append(framed, frame.between, frame.between_count);
    framed->second_start = frame.second_type > 0 ? BYTES_COUNT(&framed->tokens, int32_t) : 0;
    append_cut(framed, texts[1], counts[1], setup->truncation);
    append(framed, frame.after, frame.after_count);
    return true;
}

bool framed_from_text(Framed *framed, const json_t *text, const json_t *pair,
                      const TaskSetup *setup, Error *error) {
    const json_t *texts[2] = {text, pair};
    Framed ids[2] = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < 2 && texts[i]; i++) {
        ok = tokenizer_encode(setup->tokenizer, json_string_value(texts[i]),
                              json_string_length(texts[i]), &ids[i].tokens, error);
    }
    Example parts[2] = {framed_example(&ids[0]), framed_example(&ids[1])};
    if (ok && pair) {
        ok = framed_from_pair(framed, parts, setup, error);
    } else if (ok) {
        framed_from_ids(framed, parts[0].tokens, parts[0].length, setup);
    }
    bytes_free(&ids[0].tokens);
    bytes_free(&ids[1].tokens);
    Example example = framed_example(framed);
    return ok && (framed->tokens.failed
                      ? FAIL_MEMORY(error)
                      : tokens_check(example.tokens, example.length, setup->model, error));
}

Example framed_example(const Framed *framed) {
    return (Example){.tokens = BYTES_ITEMS(&framed->tokens, int32_t),
                     .length = BYTES_COUNT(&framed->tokens, int32_t),
                     .second_start = framed->second_start};
}

static bool are_equal(const int32_t *a, const int32_t *b, size_t count) {
    return count == 0 || memcmp(a, b, count * sizeof *a) == 0;
}

bool tokens_are_framed(Example tokens, TokenFrame frame) {
    return tokens.length > 0 && tokens.length >= frame.before_count + frame.after_count &&
           are_equal(tokens.tokens, frame.before, frame.before_count) &&
           are_equal(tokens.tokens + tokens.length - frame.after_count, frame.after,
                     frame.after_count);
}

Example tokens_unframed(Example tokens, TokenFrame frame) {
    if (!tokens_are_framed(tokens, frame)) {
        return tokens;
    }
    return (Example){.tokens = tokens.tokens + frame.before_count,
                     .length = tokens.length - frame.before_count - frame.after_count};
}

const char *token_spelling(const json_t *spellings, int32_t id) {
    const char *spelling = json_string_at(spellings, (size_t)id);
    return spelling ? spelling : "";
}

void tokens_spell_next(const Task *task, const json_t *spellings, int32_t id, Bytes *text) {
    bool is_joined = text->size == 0 || text->data[text->size - 1] == ' ' ||
                     tokenizer_continues_word(task->setup.tokenizer, id);
    bytes_printf(text, "%s%s", is_joined ? "" : " ", token_spelling(spellings, id));
}

bool tokens_spell(const Task *task, Example tokens, Bytes *text, Error *error) {
    const json_t *spellings = task_spellings(task, error);
    tokens = tokens_unframed(tokens, tokenizer_frame(task->setup.tokenizer));
    for (size_t i = 0; spellings && i < tokens.length; i++) {
        tokens_spell_next(task, spellings, tokens.tokens[i], text);
    }
    return spellings && (!text->failed || FAIL_MEMORY(error));
}

bool tokens_check(const int32_t *ids, size_t count, const Model *model, Error *error) {
    for (size_t i = 0; i < count; i++) {
        if (ids[i] >= model->config.vocabulary) {
            return FAIL_INPUT(error,
                              "the tokenizer gives the id %d, but the model has only %d tokens; "
                              "use the model's own tokenizer",
                              ids[i], (int)model->config.vocabulary);
        }
    }
    return true;
}

json_t *tokens_as_json(const int32_t *ids, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        if (json_array_append_new(array, json_integer(ids[i])) != 0) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}
