#include "data/corpus/key.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/random.h"
#include "data/corpus/file.h"
#include "data/read/source.h"

enum { PIECE_BYTES = 64 * 1024 };

bool corpus_can_have_key(const FileList *files) {
    for (size_t i = 0; i < files->count; i++) {
        if (!path_is_file(files->paths[i])) {
            return false;
        }
    }
    return true;
}

static bool hash_file(const char *path, Hash *hash, CorpusExtent *extent, bool *has_gzip,
                      Error *error) {
    FILE *stream = fopen(path, "rbe");
    char piece[PIECE_BYTES];
    uint64_t bytes = 0;
    for (size_t size; stream && (size = fread(piece, 1, sizeof piece, stream)); bytes += size) {
        hash_add(hash, piece, size);
        *has_gzip |= !bytes && size > 1 && memcmp(piece, "\x1f\x8b", 2) == 0;
        for (const char *at = piece; (at = memchr(at, '\n', (size_t)(piece + size - at))); at++) {
            extent->lines++;
        }
    }
    bool ok = (stream && !ferror(stream)) ||
              FAIL_INPUT(error, "%s: cannot read the file: %s", path, strerror(errno));
    if (stream) {
        fclose(stream);
    }
    hash_add(hash, &bytes, sizeof bytes); /* tells where one file ends and the next starts */
    extent->bytes += bytes;
    return ok;
}

bool corpus_key(const FileList *files, const CorpusRequest *request, Digest *key,
                CorpusExtent *extent, Error *error) {
    Digest tokenizer = {0};
    bool ok = tokenizer_digest(request->tokenizer, &tokenizer, error);
    Hash hash = hash_start(HASH_XXH3);
    hash_add_text(&hash, CORPUS_FORMAT);
    hash_add_text(&hash, PACKTRAIN_VERSION); /* another release may read a file otherwise */
    hash_add_text(&hash, tokenizer.hex);
    hash_add_text(&hash, request->reading);
    bool has_gzip = false;
    for (size_t i = 0; ok && i < files->count; i++) {
        /* The extension is the part of a name that can decide the format. */
        hash_add_text(&hash, source_extension(files->paths[i]).text);
        ok = hash_file(files->paths[i], &hash, extent, &has_gzip, error);
    }
    *extent = has_gzip ? (CorpusExtent){0} : *extent;
    return hash_finish_after(ok, &hash, key, error);
}

uint64_t corpus_stamp(const FileList *files) {
    uint64_t stamp = 0;
    for (size_t i = 0; i < files->count; i++) {
        struct stat status = {0};
        stat(files->paths[i], &status);
        const int64_t facts[] = {(int64_t)status.st_ino, status.st_size, status.st_mtim.tv_sec,
                                 status.st_mtim.tv_nsec};
        for (size_t fact = 0; fact < COUNT_OF(facts); fact++) {
            stamp = random_bits(stamp, (uint64_t)facts[fact]);
        }
    }
    return stamp;
}
