#include "text/pipeline/pipeline.h"

static int32_t id_of(const json_t *token) {
    return (int32_t)json_integer_value(json_object_get(token, "id"));
}

static bool create_tables(Pipeline *pipeline, json_t *description, Error *error) {
    if (!tokenizer_json_check_vocabulary(tokenizer_json_vocabulary(description), &pipeline->size,
                                         error)) {
        return false;
    }
    size_t index;
    json_t *token;
    json_array_foreach (json_object_get(description, "added_tokens"), index, token) {
        pipeline->size = id_of(token) < pipeline->size ? pipeline->size : id_of(token) + 1;
    }
    Arena *arena = &pipeline->memory.arena;
    pipeline->tokens = arena_alloc(arena, (size_t)pipeline->size, sizeof(Text));
    pipeline->added = arena_alloc(arena, (size_t)pipeline->size, sizeof(Text));
    pipeline->normalized = arena_alloc(arena, (size_t)pipeline->size, sizeof(Text));
    return (pipeline->tokens && pipeline->added && pipeline->normalized) || FAIL_MEMORY(error);
}

static bool keep(Pipeline *pipeline, Text text, Text *kept, Error *error) {
    *kept = (Text){arena_copy(&pipeline->memory.arena, text.data, text.size), text.size};
    return kept->data || FAIL_MEMORY(error);
}

static bool keep_normalized(Pipeline *pipeline, Text text, Text *kept, Error *error) {
    Guard guard = guard_for(text.size);
    PieceBuffer buffers[2] = {0};
    text = normalizers_apply(&pipeline->normalizers, (Piece){text, NULL}, buffers, &guard).text;
    bool ok = guard_check(&guard, error) && keep(pipeline, text, kept, error);
    piece_buffer_free(&buffers[0]);
    piece_buffer_free(&buffers[1]);
    return ok;
}

static bool load_added_token(Pipeline *pipeline, const json_t *token, bool splits_special,
                             Error *error) {
    Text *written = &pipeline->added[id_of(token)],
         *normalized = &pipeline->normalized[id_of(token)];
    if (!keep(pipeline, tokenizer_json_text(json_object_get(token, "content")), written, error) ||
        (json_is_true(json_object_get(token, "special")) &&
         !vocabulary_add(&pipeline->special, *written, 0, error))) {
        return false;
    }
    if (!json_is_true(json_object_get(token, "normalized"))) {
        return added_tokens_add(&pipeline->before_normalizing, token, *written, splits_special,
                                error);
    }
    return keep_normalized(pipeline, *written, normalized, error) &&
           added_tokens_add(&pipeline->after_normalizing, token, *normalized, splits_special,
                            error);
}

static bool load_added_tokens(Pipeline *pipeline, json_t *list, bool splits_special, Error *error) {
    Arena *arena = &pipeline->memory.arena;
    size_t count = json_array_size(list);
    bool ok = vocabulary_create(&pipeline->special, count, arena, error) &&
              added_tokens_create(&pipeline->before_normalizing, count, arena, error) &&
              added_tokens_create(&pipeline->after_normalizing, count, arena, error);
    for (size_t i = 0; ok && i < count; i++) {
        ok = load_added_token(pipeline, json_array_get(list, i), splits_special, error);
    }
    return ok;
}

bool pipeline_load(Pipeline *pipeline, json_t *description, PipelineSettings settings,
                   Error *error) {
    StepMemory *memory = &pipeline->memory;
    pipeline->model.has_exact_scores = settings.has_exact_scores;
    pipeline->has_language_codes = settings.has_language_codes;
    return create_tables(pipeline, description, error) &&
           subword_model_load(&pipeline->model, json_object_get(description, "model"),
                              pipeline->tokens, &memory->arena, error) &&
           normalizers_load(&pipeline->normalizers, json_object_get(description, "normalizer"),
                            memory, error) &&
           pre_tokenizers_load(&pipeline->pre_tokenizers,
                               json_object_get(description, "pre_tokenizer"), memory, error) &&
           load_added_tokens(pipeline, json_object_get(description, "added_tokens"),
                             settings.splits_special_tokens, error) &&
           post_processors_load(&pipeline->post_processors,
                                json_object_get(description, "post_processor"),
                                settings.gives_types, pipeline->size, memory, error) &&
           decoders_load(&pipeline->decoders, json_object_get(description, "decoder"), memory,
                         error);
}

void pipeline_free(Pipeline *pipeline) {
    step_memory_free(&pipeline->memory);
}

/* An added token that is looked for in normalized text comes back normalized. A token is special
 * by its spelling, so a piece of the model that repeats one is too. */
bool pipeline_decode(const Pipeline *pipeline, const int32_t *ids, size_t count, bool tidy,
                     Bytes *text, Error *error) {
    TokenList tokens = {0};
    for (size_t i = 0; i < count; i++) {
        int32_t id = ids[i];
        Text token = id < 0 || id >= pipeline->size  ? (Text){0}
                     : pipeline->normalized[id].data ? pipeline->normalized[id]
                     : pipeline->added[id].data      ? pipeline->added[id]
                                                     : pipeline->tokens[id];
        if (token.data && vocabulary_find(&pipeline->special, token) < 0) {
            token_list_add(&tokens, token);
        }
    }
    return decoders_apply(&pipeline->decoders, tokens, tidy && !pipeline->model.is_never_tidied,
                          text, error);
}
