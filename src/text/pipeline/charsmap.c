/* A table is the size of the trie in bytes, the trie's 32-bit units, and the replacements. */
#include "text/pipeline/charsmap.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "text/common/tokenizer_json.h"

enum {
    RULE_LIMIT = 128,
    REPLACEMENT_LIMIT = 128,
    WHOLE_GRAPHEME_BYTES = 5,
    HAS_LEAF = 1 << 8,
    WIDE = 1 << 9
};

/* Such a unit holds the offset of a replacement. Any other holds its byte, and leads to a block of
 * 256 units with its children and its leaf. */
static const uint32_t IS_LEAF = 1U << 31;

static size_t block_of(const Charsmap *map, size_t node) {
    uint32_t unit = map->units[node];
    return node ^ ((size_t)(unit >> 10) << (unit & WIDE ? 8 : 0));
}

static bool is_sound(Charsmap *map, size_t count, size_t replacements_size) {
    for (size_t node = 0; node < count; node++) {
        if (node > 0 && map->units[node] & IS_LEAF) {
            continue;
        }
        size_t block = block_of(map, node);
        if ((block | 0xff) >= count) {
            return false;
        }
        if (map->units[node] & HAS_LEAF) {
            size_t at = map->units[block] & ~IS_LEAF;
            if (at >= replacements_size || text_is_inside_character(map->replacements[at])) {
                return false;
            }
            size_t size = strnlen(map->replacements + at, REPLACEMENT_LIMIT + 1);
            map->growth = size > map->growth ? size : map->growth;
        }
    }
    return true;
}

static bool read_table(Charsmap *map, Text table, Arena *arena, Error *error) {
    size_t count = table.size >= 4 ? text_little_endian(table.data) / 4 : 0;
    if (count == 0 || count >= table.size / 4) {
        return FAIL_DAMAGED(error, "the normalization table is cut short");
    }
    uint32_t *units = arena_alloc(arena, count, sizeof *units);
    if (!units) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        units[i] = text_little_endian(table.data + 4 * (i + 1));
    }
    Text replacements = text_slice(table, 4 * (count + 1), table.size);
    map->units = units;
    map->replacements = replacements.data;
    if (text_valid_size(replacements) < replacements.size ||
        !is_sound(map, count, replacements.size)) {
        return FAIL_DAMAGED(error, "the normalization table is damaged");
    }
    return map->growth <= REPLACEMENT_LIMIT ||
           FAIL_INPUT(error, "a rule of the normalization table is over the limit of %d bytes",
                      REPLACEMENT_LIMIT);
}

bool charsmap_load(Charsmap *map, const json_t *step, Arena *arena, Error *error) {
    *map = (Charsmap){.growth = 1,
                      .takes_longest = json_is_true(json_object_get(step, "longest_match"))};
    json_t *value = json_object_get(step, "precompiled_charsmap");
    Text encoded = tokenizer_json_text(value);
    if (json_is_null(value) || (json_is_string(value) && encoded.size == 0)) {
        return true;
    }
    /* Longer than the table, so that a NUL ends the last replacement. */
    unsigned char *table = arena_alloc(arena, encoded.size + 1, 1);
    if (!table) {
        return FAIL_MEMORY(error);
    }
    int size = EVP_DecodeBlock(table, (const unsigned char *)encoded.data, (int)encoded.size);
    if (size <= 0) {
        return FAIL_DAMAGED(error, "the normalization table is not Base64");
    }
    size -= (encoded.data[encoded.size - 1] == '=') + (encoded.data[encoded.size - 2] == '=');
    return read_table(map, (Text){(const char *)table, (size_t)size}, arena, error);
}

json_t *charsmap_describe(Text table) {
    unsigned char *encoded = malloc(table.size / 3 * 4 + 5);
    if (!encoded) {
        return NULL;
    }
    EVP_EncodeBlock(encoded, (const unsigned char *)table.data, (int)table.size);
    json_t *step = json_pack("{s:s, s:s}", "type", "Precompiled", "precompiled_charsmap", encoded);
    free(encoded);
    return step;
}

/* The replacement of the shortest rule that `text` starts with, or NULL. With `longest` it is that
 * of the longest, whose size goes there. */
static const char *find_rule(const Charsmap *map, Text text, size_t *longest) {
    const char *rule = NULL;
    size_t block = block_of(map, 0);
    for (size_t i = 0; i < text.size && text.data[i]; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        uint32_t unit = map->units[block ^ byte];
        if ((unit & (IS_LEAF | 0xff)) != byte) {
            break;
        }
        block = block_of(map, block ^ byte);
        if (!(unit & HAS_LEAF)) {
            continue;
        }
        const char *found = map->replacements + (map->units[block] & ~IS_LEAF);
        if (!longest) {
            return found;
        }
        if (i + 1 == text.size || !text_is_inside_character(text.data[i + 1])) {
            rule = found;
            *longest = i + 1;
        }
    }
    return rule;
}

/* Each character of the replacement takes the origin of the one in its place, or of the last. */
static void put_rule(Rewrite *rewrite, size_t start, size_t end, const char *rule) {
    Text content = {rule, strlen(rule)};
    rewrite_replace(rewrite, start, end, TEXT_OF(""), start);
    for (size_t at = 0, next = 0, source = start; at < content.size; at = next) {
        text_next(content, &next);
        rewrite_replace(rewrite, end, end, text_slice(content, at, next),
                        source < end ? source : end - 1);
        if (source < end) {
            text_next(rewrite->in.text, &source);
        }
    }
}

/* SentencePiece takes the longest rule at each position. The package replaces all of a short
 * grapheme by the first rule that fits its start, and else goes character by character. */
static void apply_to_grapheme(const Charsmap *map, Rewrite *rewrite, size_t start, size_t end) {
    Text text = rewrite->in.text;
    bool is_short = end - start <= WHOLE_GRAPHEME_BYTES;
    const char *rule = is_short ? find_rule(map, text_slice(text, start, end), NULL) : NULL;
    if (rule) {
        put_rule(rewrite, start, end, rule);
        return;
    }
    for (size_t at = start, next = start; at < end; at = next) {
        text_next(text, &next);
        bool was_tried = is_short && at == start;
        rule = was_tried ? NULL : find_rule(map, text_slice(text, at, next), NULL);
        if (rule) {
            put_rule(rewrite, at, next, rule);
        }
    }
}

/* Returns where the next rule may start. The limit bounds the work for a trie with a cycle. */
static size_t apply_longest(const Charsmap *map, Rewrite *rewrite, size_t start) {
    Text text = rewrite->in.text;
    size_t next = start, size = 0;
    text_next(text, &next);
    size_t limit = text.size - start > RULE_LIMIT ? start + RULE_LIMIT : text.size;
    while (limit < text.size && text_is_inside_character(text.data[limit])) {
        limit--;
    }
    const char *rule = find_rule(map, text_slice(text, start, limit), &size);
    if (rule) {
        put_rule(rewrite, start, start + size, rule);
    }
    return rule ? start + size : next;
}

void charsmap_apply(const Charsmap *map, Rewrite *rewrite) {
    Text text = rewrite->in.text;
    for (size_t start = 0, end; map->units && start < text.size; start = end) {
        if (map->takes_longest) {
            end = apply_longest(map, rewrite, start);
        } else {
            end = text_grapheme_end(text, start);
            apply_to_grapheme(map, rewrite, start, end);
        }
    }
}
