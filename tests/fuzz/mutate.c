/* Seeded damage to an input. */
#include <string.h>

#include "base/random.h"
#include "fuzz/fuzz.h"

/* What a key's random numbers are for. */
enum { DRAW_KIND, DRAW_PLACE, DRAW_SOURCE, DRAW_SIZE, DRAW_VALUE };

static size_t draw(uint64_t key, uint64_t use, size_t count) {
    return random_bits(key, use) % count;
}

/* `with` may lie in the input. */
static void replace(Bytes *input, size_t start, size_t end, Text with) {
    Text old = fuzz_text(input);
    Bytes changed = {0};
    bytes_append(&changed, old.data, start);
    bytes_append(&changed, with.data, with.size);
    bytes_append(&changed, old.data + end, old.size - end);
    FUZZ_CHECK(!changed.failed);
    bytes_free(input);
    *input = changed;
}

static Text draw_run(Text text, uint64_t key, uint64_t use) {
    size_t start = draw(key, use, text.size + 1);
    size_t end = start + 1 + draw(key, DRAW_SIZE, 16);
    return text_slice(text, start, end < text.size ? end : text.size);
}

void fuzz_mutate_bytes(Bytes *input, uint64_t key) {
    enum { CUT, DELETE, COPY, INSERT_MARK, SET_MARK, SET_ANY, KIND_COUNT };
    static const char MARKS[] = "\t\n\r \"#,-.09:;=[\\]{}\x01\x7f\x80\xff";
    Text text = fuzz_text(input);
    Text run = draw_run(text, key, DRAW_PLACE);
    size_t at = (size_t)(run.data - text.data);
    size_t kind = draw(key, DRAW_KIND, KIND_COUNT);
    if (kind == CUT || kind == DELETE) {
        replace(input, at, kind == CUT ? text.size : at + run.size, (Text){"", 0});
    } else if (kind == COPY) {
        replace(input, at, at, draw_run(text, key, DRAW_SOURCE));
    } else {
        uint64_t any = random_bits(key, DRAW_VALUE);
        Text byte = {kind == SET_ANY ? (const char *)&any : MARKS + any % sizeof MARKS, 1};
        replace(input, at, at + (kind != INSERT_MARK && run.size), byte);
    }
}

/* What follows the first of `marks` from `at` on, up to the comma or bracket that ends it. */
static Text item_after(Text text, size_t at, const char *marks) {
    while (at < text.size && !strchr(marks, text.data[at++])) {
    }
    size_t end = at;
    bool is_quoted = false;
    for (int depth = 0; end < text.size; end++) {
        char byte = text.data[end];
        is_quoted ^= byte == '"';
        if (is_quoted) {
            end += byte == '\\' && end + 1 < text.size;
            continue;
        }
        depth += (byte == '[' || byte == '{') - (byte == ']' || byte == '}');
        if (depth < 0 || (depth == 0 && byte == ',')) {
            break;
        }
    }
    return text_slice(text, at, end);
}

/* Damage to bytes nearly always ends at the JSON parser. This mostly keeps the syntax whole, and
 * so reaches the code that takes the values. */
void fuzz_mutate_json(Bytes *input, uint64_t key) {
    enum { DROP, COPY, SET, SET_MEMBER, KIND_COUNT };
    static const char *const VALUES[] = {
        "null",  "true",   "false", "0",      "-1",         "1",          "0.5",
        "1e308", "-1e308", "65536", "\"\"",   "\" \"",      "\"a\"",      "\"\\u0000\"",
        "[]",    "[[]]",   "{}",    "[null]", "[\"a\", 0]", "2147483648", "9223372036854775807"};
    Text text = fuzz_text(input);
    size_t kind = draw(key, DRAW_KIND, KIND_COUNT);
    const char *marks = kind == DROP ? "," : kind == SET_MEMBER ? ":" : ":[,";
    Text item = item_after(text, draw(key, DRAW_PLACE, text.size + 1), marks);
    size_t start = (size_t)(item.data - text.data);
    const char *value = kind == DROP ? "" : VALUES[draw(key, DRAW_VALUE, COUNT_OF(VALUES))];
    replace(input, start - (kind == DROP && start > 0), start + item.size,
            kind == COPY ? item_after(text, draw(key, DRAW_SOURCE, text.size + 1), marks)
                         : (Text){value, strlen(value)});
}
