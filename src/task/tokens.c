#include "task/tokens.h"

static void append(Framed *framed, const int32_t *ids, size_t count) {
    bytes_append(&framed->tokens, ids, count * sizeof *ids);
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
    append(framed, ids, framed->cut ? room : count);
    append(framed, frame.after, frame.after_count);
}

static bool frame_pair(Framed *framed, const Bytes ids[2], const TaskSetup *setup, Error *error) {
    PairFrame frame = tokenizer_pair_frame(setup->tokenizer);
    size_t specials = frame.before_count + frame.between_count + frame.after_count;
    if (setup->max_length < specials + 2) {
        return FAIL_INPUT(error,
                          "a length of %zu leaves no room for two texts; raise --max_seq_length",
                          setup->max_length);
    }
    size_t room = setup->max_length - specials;
    size_t counts[2] = {BYTES_COUNT(&ids[0], int32_t), BYTES_COUNT(&ids[1], int32_t)};
    restart(framed, counts[0] + counts[1] > room);
    if (framed->cut) {
        size_t shorter = counts[0] > counts[1];
        counts[shorter] = counts[shorter] < room / 2 ? counts[shorter] : room / 2;
        counts[1 - shorter] = room - counts[shorter];
    }
    append(framed, frame.before, frame.before_count);
    append(framed, BYTES_ITEMS(&ids[0], int32_t), counts[0]);
    append(framed, frame.between, frame.between_count);
    framed->second_start = frame.second_type > 0 ? BYTES_COUNT(&framed->tokens, int32_t) : 0;
    append(framed, BYTES_ITEMS(&ids[1], int32_t), counts[1]);
    append(framed, frame.after, frame.after_count);
    return true;
}

bool framed_from_text(Framed *framed, const json_t *text, const json_t *pair,
                      const TaskSetup *setup, Error *error) {
    const json_t *texts[2] = {text, pair};
    Bytes ids[2] = {{0}};
    bool ok = true;
    for (size_t i = 0; ok && i < 2 && texts[i]; i++) {
        ok = tokenizer_encode(setup->tokenizer, json_string_value(texts[i]),
                              json_string_length(texts[i]), &ids[i], error);
    }
    if (ok && pair) {
        ok = frame_pair(framed, ids, setup, error);
    } else if (ok) {
        framed_from_ids(framed, BYTES_ITEMS(&ids[0], int32_t), BYTES_COUNT(&ids[0], int32_t),
                        setup);
    }
    bytes_free(&ids[0]);
    bytes_free(&ids[1]);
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
