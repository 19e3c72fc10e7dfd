/* A model that the tokenizers package lacks: it splits a text among "pieces" as SentencePiece does,
 * and looks each part up in "vocab", even one that SentencePiece does not know. */
#include "text/pipeline/model.h"

static void encode(const SubwordModel *model, Text word, WordTokens tokens) {
    const SubwordModel *splitter = model->state;
    Bytes own_ids = {0}, spans = {0};
    splitter->encode(splitter, word, (WordTokens){&own_ids, &spans});
    for (size_t i = 0; i < BYTES_COUNT(&spans, TextSpan); i++) {
        TextSpan span = BYTES_ITEMS(&spans, TextSpan)[i];
        int32_t id = vocabulary_find(&model->vocabulary, text_slice(word, span.start, span.end));
        word_tokens_add(tokens, id < 0 ? model->unknown : id, span.start, span.end);
    }
    tokens.ids->failed |= own_ids.failed || spans.failed;
    bytes_free(&own_ids);
    bytes_free(&spans);
}

static bool load_splitter(SubwordModel *splitter, json_t *unigram, Arena *arena, Error *error) {
    int32_t size = 0;
    if (!tokenizer_json_check_vocabulary(json_object_get(unigram, "vocab"), &size, error)) {
        return false;
    }
    Text *pieces = arena_alloc(arena, (size_t)size, sizeof *pieces);
    *splitter = (SubwordModel){.has_exact_scores = true, .sums_in_f32 = true};
    return pieces ? subword_model_load(splitter, unigram, pieces, arena, error)
                  : FAIL_MEMORY(error);
}

bool renumbered_load(SubwordModel *model, json_t *settings, Arena *arena, Error *error) {
    json_t *pieces = json_object_get(settings, "pieces");
    model->unknown = vocabulary_find(&model->vocabulary,
                                     tokenizer_json_text(json_object_get(settings, "unk_token")));
    if (model->unknown < 0 || !json_is_array(pieces)) {
        return FAIL_DAMAGED(error, "the model needs a list of pieces, and the unknown token");
    }
    /* The unknown piece is empty, so that no text spells it. */
    json_t *unigram =
        json_pack("{s:s, s:i, s:[[s, f]]}", "type", "Unigram", "unk_id", 0, "vocab", "", 0.0);
    SubwordModel *splitter = arena_alloc(arena, 1, sizeof *splitter);
    bool ok = splitter && json_array_extend(json_object_get(unigram, "vocab"), pieces) == 0
                  ? load_splitter(splitter, unigram, arena, error)
                  : FAIL_MEMORY(error);
    json_decref(unigram);
    model->encode = encode;
    model->state = splitter;
    model->keeps_unknown_text = true;
    return ok;
}
