/* Gathers a target's seeds, which last until the program ends. */
#include <glob.h>

#include "base/arena.h"
#include "base/files.h"
#include "fuzz/fuzz.h"
#include "text/samples.h"

static Arena contents;
static Bytes seeds; /* Text */

void fuzz_add_seed(Text seed) {
    if (seed.size <= FUZZ_INPUT_LIMIT) {
        seed.data = arena_copy(&contents, seed.data, seed.size);
        bytes_append(&seeds, &seed, sizeof seed);
        FUZZ_CHECK(seed.data && !seeds.failed);
    }
}

void fuzz_add_file(const char *path, Text content) {
    (void)path;
    fuzz_add_seed(content);
}

static size_t visit_matches(const char *pattern, FuzzVisit *visit) {
    glob_t found = {0};
    glob(arena_printf(&contents, "%s/%s", PROJECT_DIR, pattern), GLOB_BRACE, NULL, &found);
    size_t count = found.gl_pathc;
    for (size_t i = 0; i < count; i++) {
        Bytes content = {0};
        Error error;
        FUZZ_CHECK_WITH(file_read(found.gl_pathv[i], 1 << 20, &content, &error), error.message);
        visit(found.gl_pathv[i], fuzz_text(&content));
        bytes_free(&content);
    }
    globfree(&found);
    return count;
}

void fuzz_each_file(const char *pattern, FuzzVisit *visit) {
    FUZZ_CHECK_WITH(visit_matches(pattern, visit) > 0, pattern);
}

void fuzz_each_tokenizer(void (*visit)(json_t *files)) {
    json_t *cases = sample_cases();
    for (size_t i = 0; i < json_array_size(cases); i++) {
        visit(json_object_get(json_array_get(cases, i), "files"));
    }
    json_decref(cases);
}

const Text *fuzz_collect_seeds(size_t *count) {
    fuzz_folder(); /* settles where scratch files go, before a target writes one */
    visit_matches(arena_printf(&contents, "tests/fuzz/seeds/%s/*", FUZZ_TARGET.name),
                  fuzz_add_file);
    if (FUZZ_TARGET.add_seeds) {
        FUZZ_TARGET.add_seeds();
    }
    *count = BYTES_COUNT(&seeds, Text);
    return BYTES_ITEMS(&seeds, Text);
}
