#include "text/spelling.h"

#include "text/pipeline/byte_level.h"
#include "text/tokenizer_private.h"

/* Appends what a token of the model stands for, which may be only part of a character. */
static void spell(const Pipeline *pipeline, Text token, Bytes *bytes) {
    Text mark =
        pipeline->model.prefix.data ? pipeline->model.prefix : pipeline->pre_tokenizers.space_mark;
    token = text_slice(token, text_starts_with(token, mark) ? mark.size : 0, token.size);
    if (pipeline->pre_tokenizers.is_byte_level) {
        byte_level_append(bytes, token);
    } else if (pipeline->model.byte_ids && byte_fallback_value(token) >= 0) {
        BYTES_PUSH(bytes, uint8_t, (uint8_t)byte_fallback_value(token));
    } else {
        bytes_append(bytes, token.data, token.size);
    }
}

json_t *tokenizer_spellings(const Tokenizer *tokenizer, Error *error) {
    const Pipeline *pipeline = &tokenizer->pipeline;
    json_t *spellings = json_array();
    Bytes bytes = {0};
    bool ok = spellings;
    for (int32_t id = 0; ok && id < pipeline->size; id++) {
        bytes_truncate(&bytes, 0);
        if (pipeline->added[id].data) {
            bytes_append(&bytes, pipeline->added[id].data, pipeline->added[id].size);
        } else if (pipeline->tokens[id].data) {
            spell(pipeline, pipeline->tokens[id], &bytes);
        }
        json_t *spelled = json_string(bytes_text(&bytes));
        ok = json_array_append_new(spellings, spelled ? spelled : json_string("\uFFFD")) == 0 &&
             !bytes.failed;
    }
    bytes_free(&bytes);
    if (!ok) {
        (void)FAIL_MEMORY(error);
        json_decref(spellings);
        return NULL;
    }
    return spellings;
}
