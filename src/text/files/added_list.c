#include "text/files/added_list.h"

#include <stdlib.h>

#include "text/common/tokenizer_json.h"

/* A token as one of the files gives it. */
typedef struct {
    json_t *token; /* borrowed; a string or an object */
    TokenizerFile file;
    bool special;    /* even if the token does not say so */
    bool normalized; /* even if it is special; the token's own flag comes first */
    json_int_t stated_id;
    size_t order;
} Entry;

typedef struct {
    const TokenizerSettings *settings;
    json_t *ids;
    int32_t size;
    int32_t next_id;
    json_t *list;
    json_t *by_content; /* the items of the list */
    json_t *names;      /* the contents of the named tokens, as keys */
    Bytes stated;       /* Entry: the tokens that come with an id */
} Builder;

static bool refuse(const Builder *builder, TokenizerFile file, const char *message, Error *error) {
    error_set(error, ERROR_INPUT, "%s" ADVICE_DAMAGED, message);
    return tokenizer_folder_blame(builder->settings->folder, file, error);
}

static json_t *lookup(const json_t *object, const json_t *content) {
    Text key = tokenizer_json_text(content);
    return json_object_getn(object, key.data, key.size);
}

/* Ignores what is not a token. Returns jansson's status. */
static int put_key(json_t *set, json_t *token) {
    json_t *content = settings_token_content(token);
    Text key = tokenizer_json_text(content);
    return content ? json_object_setn(set, key.data, key.size, json_true()) : 0;
}

/* The ids in the files only give the order: a new token takes the next free id. */
static json_t *create_item(Builder *builder, json_t *content, TokenizerFile file, Error *error) {
    json_t *known = lookup(builder->ids, content);
    if (!known && json_object_size(builder->ids) != (size_t)builder->size) {
        error_set(error, ERROR_INPUT,
                  "'%.80s' cannot be given an id, as the vocabulary repeats tokens or skips ids; "
                  "put it in the vocabulary",
                  json_string_value(content));
        tokenizer_folder_blame(builder->settings->folder, file, error);
        return NULL;
    }
    json_t *item =
        json_pack("{s:I, s:O}", "id", known ? json_integer_value(known) : builder->next_id++,
                  "content", content);
    Text key = tokenizer_json_text(content);
    if (json_array_append_new(builder->list, item) != 0 ||
        json_object_setn(builder->by_content, key.data, key.size, item) != 0) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    return item;
}

/* A token's flags, as bits. */
enum { SINGLE_WORD = 1, LSTRIP = 2, RSTRIP = 4, NORMALIZED = 8, SPECIAL = 16, MALFORMED = 32 };

static unsigned read_flags(Entry entry) {
    int single_word = 0, lstrip = 0, rstrip = 0, special = 0, normalized = -1;
    if (json_is_object(entry.token) &&
        json_unpack(entry.token, "{s?b, s?b, s?b, s?b, s?b}", "single_word", &single_word, "lstrip",
                    &lstrip, "rstrip", &rstrip, "special", &special, "normalized",
                    &normalized) != 0) {
        return MALFORMED;
    }
    special = special || entry.special;
    normalized = normalized >= 0 ? normalized : entry.normalized || !special;
    return (single_word ? SINGLE_WORD : 0) | (lstrip ? LSTRIP : 0) | (rstrip ? RSTRIP : 0) |
           (normalized ? NORMALIZED : 0) | (special ? SPECIAL : 0);
}

/* A token that comes again keeps its id and takes the new flags, but stays special. */
static bool add(Builder *builder, Entry entry, Error *error) {
    json_t *content = settings_token_content(entry.token);
    unsigned flags = read_flags(entry);
    if (!content || flags == MALFORMED) {
        return refuse(builder, entry.file,
                      "an added token needs 'content', and flags that are true or false", error);
    }
    if (json_string_length(content) == 0) {
        return true;
    }
    json_t *item = lookup(builder->by_content, content);
    item = item ? item : create_item(builder, content, entry.file, error);
    if (!item) {
        return false;
    }
    bool special = flags & SPECIAL || json_is_true(json_object_get(item, "special"));
    json_t *fields = json_pack("{s:b, s:b, s:b, s:b, s:b}", "single_word", flags & SINGLE_WORD,
                               "lstrip", flags & LSTRIP, "rstrip", flags & RSTRIP, "normalized",
                               flags & NORMALIZED, "special", special);
    return json_object_update_new(item, fields) == 0 || FAIL_MEMORY(error);
}

static void state(Builder *builder, Entry entry) {
    entry.order = BYTES_COUNT(&builder->stated, Entry);
    bytes_append(&builder->stated, &entry, sizeof entry);
}

static bool state_decoder(Builder *builder, Error *error) {
    json_t *decoder = json_object_get(builder->settings->values, "added_tokens_decoder");
    bool valid = json_is_object(decoder);
    const char *key;
    json_t *token;
    json_object_foreach (decoder, key, token) {
        char *end;
        json_int_t id = strtoll(key, &end, 10);
        valid = valid && end != key && *end == '\0' && json_is_object(token);
        state(builder, (Entry){.token = token, .file = FILE_SETTINGS, .stated_id = id});
    }
    return valid ||
           refuse(builder, FILE_SETTINGS, "'added_tokens_decoder' must map ids to tokens", error);
}

/* Takes tokenizer.json's tokens, either at once or among those that come with an id. */
static bool take_stored(Builder *builder, bool at_once, Error *error) {
    json_t *tokens =
        json_object_get(builder->settings->folder->json[FILE_TOKENIZER_JSON], "added_tokens");
    if (tokens && !json_is_array(tokens)) {
        return refuse(builder, FILE_TOKENIZER_JSON, "'added_tokens' must be a list", error);
    }
    size_t index;
    json_t *token;
    json_array_foreach (tokens, index, token) {
        json_t *id = json_object_get(token, "id");
        Entry entry = {
            .token = token, .file = FILE_TOKENIZER_JSON, .stated_id = json_integer_value(id)};
        if (!tokenizer_json_is_id(id)) {
            return refuse(builder, FILE_TOKENIZER_JSON, "an added token has no valid 'id'", error);
        }
        if (!at_once) {
            state(builder, entry);
        } else if (!add(builder, entry, error)) {
            return false;
        }
    }
    return true;
}

/* added_tokens.json has no flags: a token is matched as it is written when it is `declared`
 * special. `contents` keeps the new strings alive. */
static bool state_added_file(Builder *builder, json_t *declared, json_t *contents, Error *error) {
    const TokenizerSettings *settings = builder->settings;
    json_t *ids = settings->folder->json[FILE_ADDED_TOKENS];
    int32_t size;
    if (ids && !tokenizer_json_check_ids(ids, &size, error)) {
        return tokenizer_folder_blame(settings->folder, FILE_ADDED_TOKENS, error);
    }
    const char *key;
    json_t *id;
    json_object_foreach (ids, key, id) {
        json_t *content = json_string(key);
        if (json_array_append_new(contents, content) != 0) {
            return FAIL_MEMORY(error);
        }
        bool special = lookup(declared, content);
        state(builder, (Entry){content, FILE_ADDED_TOKENS, special, !special,
                               .stated_id = json_integer_value(id)});
    }
    return true;
}

static int compare_entries(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    return a->stated_id != b->stated_id ? (a->stated_id < b->stated_id ? -1 : 1)
                                        : (a->order > b->order) - (a->order < b->order);
}

/* In the order of their ids; of several with one id, the last counts. */
static bool add_stated(Builder *builder, Error *error) {
    if (builder->stated.failed) {
        return FAIL_MEMORY(error);
    }
    Entry *entries = BYTES_ITEMS(&builder->stated, Entry);
    size_t count = BYTES_COUNT(&builder->stated, Entry);
    if (count) {
        qsort(entries, count, sizeof *entries, compare_entries);
    }
    for (size_t i = 0; i < count; i++) {
        Entry entry = entries[i];
        bool replaced = i + 1 < count && entries[i + 1].stated_id == entry.stated_id;
        json_t *content = settings_token_content(entry.token);
        bool named = lookup(builder->names, content);
        if (replaced && named &&
            !json_equal(content, settings_token_content(entries[i + 1].token))) {
            return refuse(builder, entry.file, "a special token shares its id with another token",
                          error);
        }
        entry.special = entry.special || named;
        if (!replaced && !add(builder, entry, error)) {
            return false;
        }
    }
    return true;
}

static bool add_with_ids(Builder *builder, Error *error) {
    if (!builder->settings->legacy) {
        return state_decoder(builder, error) && add_stated(builder, error);
    }
    json_t *declared = json_object();
    json_t *contents = json_array();
    json_t *tokens = settings_declared_tokens(builder->settings);
    bool ok = tokens;
    for (size_t i = 0; ok && i < json_array_size(tokens); i++) {
        /* Transformers has not yet unpacked the objects with "__type", and so overlooks them. */
        json_t *token = json_array_get(tokens, i);
        ok = json_object_get(token, "__type") || put_key(declared, token) == 0;
    }
    ok = (ok || FAIL_MEMORY(error)) && state_added_file(builder, declared, contents, error) &&
         take_stored(builder, false, error) && add_stated(builder, error);
    json_decref(tokens);
    json_decref(contents);
    json_decref(declared);
    return ok;
}

/* `seen` has, for each content, a bit for each form in which it came. A form that comes again is
 * skipped, and so is every form of a token that came with an id, whose value is not a number. */
static bool add_special(Builder *builder, json_t *token, json_t *seen, Error *error) {
    json_t *content = settings_token_content(token);
    json_t *forms = lookup(seen, content);
    if (!content || json_is_object(forms)) {
        return true;
    }
    /* An object with "__type" is a whole stored token, which says itself whether it is special. */
    bool whole = json_object_get(token, "__type");
    bool in_map = !whole && json_is_object(token) && builder->settings->legacy;
    Entry entry = {token, in_map ? FILE_SPECIAL_TOKENS : FILE_SETTINGS, .special = !whole};
    json_int_t form = 1LL << (json_is_string(token) ? MALFORMED + 1 : read_flags(entry));
    if (json_integer_value(forms) & form) {
        return true;
    }
    Text key = tokenizer_json_text(content);
    json_t *more = json_integer(json_integer_value(forms) | form);
    entry.special = entry.special || lookup(builder->names, content);
    return (json_object_setn_new(seen, key.data, key.size, more) == 0 || FAIL_MEMORY(error)) &&
           add(builder, entry, error);
}

static bool add_specials(Builder *builder, Error *error) {
    json_t *seen = json_copy(builder->by_content);
    bool ok = seen || FAIL_MEMORY(error);
    const char *name;
    size_t index;
    json_t *token;
    json_object_foreach (builder->settings->named, name, token) {
        ok = ok && add_special(builder, token, seen, error);
    }
    json_array_foreach (builder->settings->extra, index, token) {
        ok = ok && add_special(builder, token, seen, error);
    }
    json_decref(seen);
    return ok;
}

json_t *added_list_create(const TokenizerSettings *settings, json_t *ids, int32_t size,
                          AddedSources sources, Error *error) {
    Builder builder = {
        .settings = settings,
        .ids = ids,
        .size = size,
        .next_id = size,
        .list = json_array(),
        .by_content = json_object(),
        .names = json_object(),
    };
    bool ok = builder.list;
    const char *name;
    json_t *token;
    json_object_foreach (settings->named, name, token) {
        ok = ok && put_key(builder.names, token) == 0;
    }
    ok = (ok || FAIL_MEMORY(error)) &&
         (sources == ADDED_BY_SETTINGS || take_stored(&builder, true, error)) &&
         (sources == ADDED_STORED_ALONE ||
          (add_with_ids(&builder, error) && add_specials(&builder, error)));
    json_decref(builder.by_content);
    json_decref(builder.names);
    bytes_free(&builder.stated);
    if (!ok) {
        json_decref(builder.list);
        return NULL;
    }
    return builder.list;
}

int32_t added_list_id(json_t *list, const json_t *content) {
    size_t index;
    json_t *item;
    json_array_foreach (list, index, item) {
        if (json_equal(json_object_get(item, "content"), content)) {
            return (int32_t)json_integer_value(json_object_get(item, "id"));
        }
    }
    return -1;
}
