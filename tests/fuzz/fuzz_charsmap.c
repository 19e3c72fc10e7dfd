/* A SentencePiece normalization table, as the part "table", applied to the part "text". */
#include <openssl/evp.h>
#include <string.h>

#include "fuzz/fuzz.h"
#include "text/pipeline/charsmap.h"

/* Some text meets any rule for one ASCII character. */
static Text all_ascii(void) {
    static char text[0x80];
    for (size_t i = 0; i < sizeof text; i++) {
        text[i] = (char)i;
    }
    return (Text){text, sizeof text};
}

/* A text grows by `growth` at most, and callers take the result for valid UTF-8. */
static void check_applying(const Charsmap *map, Text text) {
    text.size = text.data ? text_valid_size(text) : 0;
    if (text.size == 0) {
        return;
    }
    PieceBuffer buffer = {0};
    Guard guard = guard_for(text.size);
    Rewrite rewrite = {.in = {text, NULL}, .out = &buffer, .guard = &guard};
    charsmap_apply(map, &rewrite);
    Text out = rewrite_finish(&rewrite).text;
    FUZZ_CHECK(guard.fault == FAULT_NONE && out.size <= text.size * map->growth);
    FUZZ_CHECK(text_valid_size(out) == out.size);
    piece_buffer_free(&buffer);
}

static bool run(Text input) {
    unicode_prepare();
    Text table = fuzz_part(input, "table");
    json_t *step = charsmap_describe(table.data ? table : input);
    FUZZ_CHECK(step);
    Arena arena = {0};
    Charsmap map;
    Error error = {0};
    bool ok = charsmap_load(&map, step, &arena, &error) || fuzz_refused(&error, "table");
    json_decref(step);
    if (ok) {
        check_applying(&map, all_ascii());
        check_applying(&map, fuzz_part(input, "text"));
    }
    arena_free(&arena);
    return ok;
}

static void add_table(const json_t *step) {
    static const char TEXT[] = "A\xc2\xa0\xef\xac\x81 e\xcc\x81\r\n\xef\xbc\xa1\xe2\x80\x8b"
                               "\xe1\x84\x80\xe1\x85\xa1\xf0\x9f\x87\xab\xf0\x9f\x87\xb7";
    const json_t *steps = json_object_get(step, "normalizers");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        add_table(json_array_get(steps, i));
    }
    const char *encoded = json_string_value(json_object_get(step, "precompiled_charsmap"));
    unsigned char table[FUZZ_INPUT_LIMIT];
    if (!encoded || strlen(encoded) > sizeof table) {
        return;
    }
    int size = EVP_DecodeBlock(table, (const unsigned char *)encoded, (int)strlen(encoded));
    FUZZ_CHECK(size >= 0);
    Bytes seed = {0};
    fuzz_append_part(&seed, "text", (Text){TEXT, strlen(TEXT)});
    fuzz_append_part(&seed, "table", (Text){(const char *)table, (size_t)size});
    fuzz_add_seed(fuzz_text(&seed));
    bytes_free(&seed);
}

static void add_tokenizer(json_t *files) {
    const char *text = json_string_value(json_object_get(files, "tokenizer.json"));
    json_t *description = text ? json_loads(text, JSON_ALLOW_NUL, NULL) : NULL;
    add_table(json_object_get(description, "normalizer"));
    json_decref(description);
}

static void add_seeds(void) {
    fuzz_each_tokenizer(add_tokenizer);
}

const FuzzTarget FUZZ_TARGET = {"charsmap", run, add_seeds};
