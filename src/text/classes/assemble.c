#include "text/classes/assemble.h"

#include "text/files/added_list.h"

json_t *class_describe_stored(const TokenizerSettings *settings, bool alone, Error *error) {
    json_t *stored = settings->folder->json[FILE_TOKENIZER_JSON];
    int32_t size;
    json_t *ids = tokenizer_json_ids(tokenizer_json_vocabulary(stored), &size, error);
    if (!ids) {
        tokenizer_folder_blame(settings->folder, FILE_TOKENIZER_JSON, error);
        return NULL;
    }
    json_t *added = added_list_create(settings, ids, size,
                                      alone ? ADDED_STORED_ALONE : ADDED_STORED_FIRST, error);
    json_decref(ids);
    json_t *description = added ? json_copy(stored) : NULL;
    if (added && json_object_set_new(description, "added_tokens", added) != 0) {
        (void)FAIL_MEMORY(error);
        json_decref(description);
        return NULL;
    }
    return description;
}

bool class_name_tokens(TokenizerSettings *settings, const DefaultToken *defaults, size_t count,
                       Error *error) {
    for (size_t i = 0; i < count; i++) {
        if (!settings_default_token(settings, defaults[i].name, defaults[i].content, error)) {
            return false;
        }
        Text content = tokenizer_json_text(settings_named(settings, defaults[i].name));
        if (defaults[i].needed && (content.size == 0 || strchr(content.data, ' '))) {
            error_set(error, ERROR_INPUT, "'%s' is empty or has a space; use a token such as %s",
                      defaults[i].name, defaults[i].content);
            return settings_blame(settings, defaults[i].name, error);
        }
    }
    return true;
}

json_t *class_describe_frame(const TokenizerSettings *settings, const char *type,
                             const char *first_name, const char *last_name, json_t *added) {
    json_t *first = settings_named(settings, first_name);
    json_t *last = settings_named(settings, last_name);
    return json_pack("{s:s, s:[O, i], s:[O, i]}", "type", type, "sep", last,
                     added_list_id(added, last), "cls", first, added_list_id(added, first));
}

/* Without the settings for offsets, the tokenizers package would read it as BERT's. */
json_t *class_describe_roberta_frame(const TokenizerSettings *settings, const char *first_name,
                                     const char *last_name, json_t *added, bool trims,
                                     bool prefix) {
    json_t *frame =
        class_describe_frame(settings, "RobertaProcessing", first_name, last_name, added);
    json_t *offsets = json_pack("{s:b, s:b}", "trim_offsets", trims, "add_prefix_space", prefix);
    if (json_object_update_new(frame, offsets) != 0) {
        json_decref(frame);
        return NULL;
    }
    return frame;
}

json_t *class_assemble(DescriptionParts parts, Error *error) {
    json_t *description =
        json_pack("{s:s, s:n, s:n, s:o, s:o, s:o, s:o, s:o, s:o}", "version", "1.0", "truncation",
                  "padding", "added_tokens", parts.added, "normalizer", parts.normalizer,
                  "pre_tokenizer", parts.pre_tokenizer, "post_processor", parts.post_processor,
                  "decoder", parts.decoder, "model", parts.model);
    if (!description) {
        (void)FAIL_MEMORY(error);
    }
    return description;
}

json_t *class_add_to_vocabulary(const TokenizerSettings *settings, TokenizerFile source,
                                json_t *vocabulary, Error *error) {
    int32_t size;
    json_t *ids = tokenizer_json_ids(vocabulary, &size, error);
    if (!ids) {
        tokenizer_folder_blame(settings->folder, source, error);
        return NULL;
    }
    json_t *added = added_list_create(settings, ids, size, ADDED_BY_SETTINGS, error);
    json_decref(ids);
    return added;
}

static json_t *describe_metaspace(bool prefix) {
    return json_pack("{s:s, s:s, s:b, s:s}", "type", "Metaspace", "replacement", SPACE_MARK,
                     "add_prefix_space", prefix, "prepend_scheme", prefix ? "always" : "never");
}

json_t *class_assemble_unigram(json_t *pieces, int unknown_id, json_t *normalizer, bool prefix,
                               json_t *added, json_t *post_processor, Error *error) {
    DescriptionParts parts = {
        .added = added,
        .normalizer = json_incref(normalizer),
        .pre_tokenizer = json_pack("{s:s, s:[{s:s}, o]}", "type", "Sequence", "pretokenizers",
                                   "type", "WhitespaceSplit", describe_metaspace(prefix)),
        .post_processor = post_processor,
        .decoder = describe_metaspace(prefix),
        .model =
            json_pack("{s:s, s:i, s:O}", "type", "Unigram", "unk_id", unknown_id, "vocab", pieces),
    };
    return class_assemble(parts, error);
}

void class_free_parts(DescriptionParts parts) {
    json_t *all[] = {parts.added,          parts.normalizer, parts.pre_tokenizer,
                     parts.post_processor, parts.decoder,    parts.model};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        json_decref(all[i]);
    }
}

json_t *class_describe_byte_level(bool prefix) {
    return json_pack("{s:s, s:b, s:b}", "type", "ByteLevel", "add_prefix_space", prefix,
                     "trim_offsets", true);
}

json_t *class_describe_replace(const char *kind, const char *pattern, const char *content) {
    return json_pack("{s:s, s:{s:s}, s:s}", "type", "Replace", "pattern", kind, pattern, "content",
                     content);
}

json_t *class_stored_table(json_t *stored) {
    json_t *table = tokenizer_json_find_step(json_object_get(stored, "normalizer"), "normalizers",
                                             "Precompiled");
    return table ? table : json_null();
}

bool class_take_controls(TokenizerSettings *settings, json_t *controls, Error *error) {
    return json_object_get(settings->values, "extra_special_tokens") ||
           (json_array_clear(settings->extra) == 0 &&
            json_array_extend(settings->extra, controls) == 0) ||
           FAIL_MEMORY(error);
}
