#include "program/pool.h"

#include <string.h>

#include "base/strings.h"

typedef struct {
    Digest text;
    Program *program;
} Entry;

static bool digest_text(const ProgramSource *source, Digest *digest, Error *error) {
    Hash hash = hash_start(HASH_XXH3);
    hash_add(&hash, source->text.data, source->text.size);
    return hash_finish(&hash, digest, error);
}

Program *program_pool_find(ProgramPool *pool, const ProgramSource *source) {
    Entry *entries = BYTES_ITEMS(&pool->entries, Entry);
    size_t count = BYTES_COUNT(&pool->entries, Entry);
    Digest text;
    if (!digest_text(source, &text, &(Error){0})) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        Entry entry = entries[i];
        if (string_equal(entry.text.hex, text.hex)) {
            memmove(entries + i, entries + i + 1, (count - i - 1) * sizeof entry);
            entries[count - 1] = entry;
            return entry.program;
        }
    }
    return NULL;
}

Program *program_pool_add(ProgramPool *pool, const ProgramSource *source, Program *program,
                          Error *error) {
    Entry entry = {.program = program};
    if (digest_text(source, &entry.text, error)) {
        BYTES_PUSH(&pool->entries, Entry, entry);
        if (!pool->entries.failed || FAIL_MEMORY(error)) {
            return program;
        }
    }
    program_free(program);
    return NULL;
}

void program_pool_trim(ProgramPool *pool, size_t most) {
    Entry *entries = BYTES_ITEMS(&pool->entries, Entry);
    size_t count = BYTES_COUNT(&pool->entries, Entry);
    for (size_t i = 0; i + most < count; i++) {
        program_free(entries[i].program);
    }
    if (most == 0) {
        bytes_free(&pool->entries);
    } else if (count > most) {
        memmove(entries, entries + count - most, most * sizeof *entries);
        bytes_truncate(&pool->entries, most * sizeof *entries);
    }
}
