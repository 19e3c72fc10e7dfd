#include "data/corpus/key.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/files.h"
#include "data/corpus/file.h"

enum { PIECE_BYTES = 64 * 1024 };

/* Returns whether it wants more. */
typedef bool Visitor(void *context, const char *piece, size_t size);

static bool visit_file(const char *path, Visitor *visit, void *context, Error *error) {
    FILE *stream = fopen(path, "rbe");
    int cause = stream ? 0 : errno;
    if (stream) {
        char piece[PIECE_BYTES];
        size_t size;
        do {
            size = fread(piece, 1, sizeof piece, stream);
        } while (size > 0 && visit(context, piece, size));
        cause = ferror(stream) ? errno : 0;
        fclose(stream);
    }
    return !cause || FAIL_INPUT(error, "%s: cannot read the file: %s", path, strerror(cause));
}

bool corpus_can_have_key(const FileList *files) {
    for (size_t i = 0; i < files->count; i++) {
        if (!path_is_file(files->paths[i])) {
            return false;
        }
    }
    return true;
}

static bool hash_piece(void *state, const char *piece, size_t size) {
    XXH3_128bits_update(state, piece, size);
    return true;
}

static void hash_text(XXH3_state_t *state, const char *text) {
    XXH3_128bits_update(state, text, strlen(text) + 1);
}

/* The extension, with the one before a ".gz", is the part of a name that can decide the format. */
static void hash_extension(XXH3_state_t *state, const char *path) {
    const char *name = path_name(path);
    const char *dot = strrchr(name, '.');
    if (dot && strcasecmp(dot, ".gz") == 0) {
        dot = memrchr(name, '.', (size_t)(dot - name));
    }
    for (const char *at = dot ? dot : ""; *at; at++) {
        XXH3_128bits_update(state, &(char){(char)tolower((unsigned char)*at)}, 1);
    }
    hash_text(state, "");
}

bool corpus_key(const FileList *files, const CorpusRequest *request, CorpusKey *key, Error *error) {
    Digest tokenizer;
    if (!tokenizer_digest(request->tokenizer, &tokenizer, error)) {
        return false;
    }
    XXH3_state_t whole = {0};
    XXH3_128bits_reset(&whole);
    hash_text(&whole, CORPUS_FORMAT);
    hash_text(&whole, PACKTRAIN_VERSION); /* another release may read a file otherwise */
    hash_text(&whole, tokenizer.hex);
    hash_text(&whole, request->reading);
    for (size_t i = 0; i < files->count; i++) {
        XXH3_state_t one = {0};
        XXH3_128bits_reset(&one);
        hash_extension(&one, files->paths[i]);
        if (!visit_file(files->paths[i], hash_piece, &one, error)) {
            return false;
        }
        XXH128_hash_t content = XXH3_128bits_digest(&one);
        XXH3_128bits_update(&whole, &content, sizeof content);
    }
    XXH128_hash_t hash = XXH3_128bits_digest(&whole);
    snprintf(key->hex, sizeof key->hex, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    return true;
}

uint64_t corpus_stamp(const FileList *files) {
    uint64_t stamp = 0;
    for (size_t i = 0; i < files->count; i++) {
        struct stat status;
        if (stat(files->paths[i], &status) == 0) {
            const int64_t facts[] = {(int64_t)status.st_ino, status.st_size, status.st_mtim.tv_sec,
                                     status.st_mtim.tv_nsec};
            stamp = XXH3_64bits_withSeed(facts, sizeof facts, stamp);
        }
    }
    return stamp;
}

typedef struct {
    CorpusExtent extent;
    bool is_at_start;
    bool is_compressed;
} Measure;

static bool measure_piece(void *context, const char *piece, size_t size) {
    Measure *measure = context;
    measure->is_compressed = measure->is_at_start && size > 1 && !memcmp(piece, "\x1f\x8b", 2);
    measure->is_at_start = false;
    measure->extent.bytes += size;
    for (const char *at = piece; (at = memchr(at, '\n', (size_t)(piece + size - at))); at++) {
        measure->extent.lines++;
    }
    return !measure->is_compressed;
}

CorpusExtent corpus_extent(const FileList *files) {
    Measure measure = {0};
    for (size_t i = 0; i < files->count; i++) {
        Error left_to_the_reader;
        measure.is_at_start = true;
        if (!path_is_file(files->paths[i]) ||
            !visit_file(files->paths[i], measure_piece, &measure, &left_to_the_reader) ||
            measure.is_compressed) {
            return (CorpusExtent){0};
        }
    }
    return measure.extent;
}
