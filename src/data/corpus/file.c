#include "data/corpus/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/sizes.h"

enum { COPY_BYTES = 64 * 1024, CHECK_BYTES = 1024 * 1024 };

static uint64_t padded_token_bytes(const CorpusHeader *header) {
    return (header->token_count + header->token_count % 2) * sizeof(int32_t);
}

/* Finds the parts of the mapping, if their sizes add up to its own. */
static bool locate_parts(const CorpusHeader *header, Corpus *corpus) {
    uint64_t size = corpus->mapping.size;
    if (header->token_count > size || header->row_count > size || header->filled_count > size ||
        header->warning_bytes > size || header->warning_bytes == 0) {
        return false;
    }
    uint64_t starts_at = sizeof *header + padded_token_bytes(header);
    uint64_t filled_at = starts_at + (header->row_count + 1) * sizeof(uint64_t);
    uint64_t warnings_at = filled_at + header->filled_count * sizeof(uint64_t);
    if (warnings_at + header->warning_bytes != size) {
        return false;
    }
    const char *data = corpus->mapping.data;
    corpus->rows = (CorpusRows){.tokens = (const void *)(data + sizeof *header),
                                .starts = (const void *)(data + starts_at),
                                .row_count = header->row_count,
                                .filled_rows = (const void *)(data + filled_at),
                                .filled_count = header->filled_count};
    corpus->warnings = data + warnings_at;
    return true;
}

/* A walk through a mapped file, from its start to its end. */
typedef struct {
    Hash checksum;
    const MappedFile *mapping;
    size_t released; /* pages before this offset no longer count as the process's memory */
} Walk;

static void walk_over(Walk *walk, const void *piece, size_t size) {
    hash_add(&walk->checksum, piece, size);
    size_t offset = (size_t)((const char *)piece - walk->mapping->data);
    for (; offset - walk->released >= CHECK_BYTES; walk->released += CHECK_BYTES) {
        madvise((void *)(walk->mapping->data + walk->released), CHECK_BYTES, MADV_DONTNEED);
    }
}

static bool check_tokens(Walk *walk, const int32_t *tokens, size_t count, int32_t limit) {
    uint32_t highest = 0;
    for (size_t at = 0; at < count;) {
        size_t end = smaller(count, at + CHECK_BYTES / sizeof *tokens);
        walk_over(walk, tokens + at, (end - at) * sizeof *tokens);
        for (; at < end; at++) {
            highest = (uint32_t)tokens[at] > highest ? (uint32_t)tokens[at] : highest;
        }
    }
    return highest < (uint32_t)limit;
}

/* Whether the values are below `limit`, and each is at least `step` above the one before. */
static bool check_ascent(Walk *walk, const uint64_t *values, size_t count, uint64_t step,
                         uint64_t limit) {
    bool ok = true;
    uint64_t least = 0;
    for (size_t at = 0; ok && at < count;) {
        size_t end = smaller(count, at + CHECK_BYTES / sizeof *values);
        walk_over(walk, values + at, (end - at) * sizeof *values);
        for (; at < end; at++) {
            ok &= values[at] >= least && values[at] < limit;
            least = values[at] + step;
        }
    }
    return ok;
}

/* The checksum finds damage. The ranges are checked too, as anyone can compute a checksum. */
static bool check_content(const CorpusHeader *header, const Corpus *corpus, int32_t id_limit,
                          uint64_t *checksum) {
    const CorpusRows *rows = &corpus->rows;
    Walk walk = {hash_start(HASH_XXH3), &corpus->mapping, 0};
    bool ok =
        rows->row_count > 0 && corpus->warnings[header->warning_bytes - 1] == '\0' &&
        check_tokens(&walk, rows->tokens, padded_token_bytes(header) / sizeof(int32_t), id_limit) &&
        check_ascent(&walk, rows->starts, rows->row_count + 1, 0, header->token_count + 1) &&
        check_ascent(&walk, rows->filled_rows, rows->filled_count, 1, rows->row_count);
    hash_add(&walk.checksum, corpus->warnings, header->warning_bytes);
    hash_add(&walk.checksum, header, offsetof(CorpusHeader, checksum));
    Digest digest;
    ok = hash_finish(&walk.checksum, &digest, &(Error){0}) && ok;
    *checksum = strtoull(digest.hex + CORPUS_KEY_DIGITS / 2, NULL, 16);
    return ok;
}

bool corpus_file_load(const char *path, const Digest *key, int32_t id_limit, Corpus *corpus) {
    Error absent;
    if (!file_map(path, &corpus->mapping, &absent)) {
        return false;
    }
    const CorpusHeader *header = (const void *)corpus->mapping.data;
    uint64_t checksum;
    bool ok = corpus->mapping.size >= sizeof *header &&
              memcmp(header->format, CORPUS_FORMAT, sizeof CORPUS_FORMAT) == 0 &&
              memcmp(header->key, key->hex, sizeof header->key) == 0 &&
              locate_parts(header, corpus) && check_content(header, corpus, id_limit, &checksum) &&
              checksum == header->checksum;
    if (!ok) {
        file_unmap(&corpus->mapping);
    }
    return ok;
}

static bool check_streams(const CorpusWriter *writer, bool ok, Error *error) {
    return (ok && !ferror(writer->result.stream) && !ferror(writer->starts.stream) &&
            !ferror(writer->filled_rows.stream)) ||
           FAIL_RUN(error,
                    "cannot write the token cache: %s; make room, or move it with --cache_dir",
                    strerror(errno ? errno : EIO));
}

void corpus_writer_start(CorpusWriter *writer) {
    writer->header = (CorpusHeader){.format = CORPUS_FORMAT};
    /* The header gets its content last, so an unfinished file is no cache file under any name. */
    fwrite(&(CorpusHeader){0}, sizeof(CorpusHeader), 1, writer->result.stream);
    fflush(writer->result.stream);
    fwrite(&(uint64_t){0}, sizeof(uint64_t), 1, writer->starts.stream);
}

bool corpus_writer_add(CorpusWriter *writer, const Bytes *tokens, const RowShape *rows,
                       size_t row_count, Error *error) {
    CorpusHeader *header = &writer->header;
    for (size_t i = 0; i < row_count; i++, header->row_count++) {
        header->token_count += rows[i].token_count;
        fwrite_unlocked(&header->token_count, sizeof(uint64_t), 1, writer->starts.stream);
        if (rows[i].is_filled) {
            fwrite_unlocked(&header->row_count, sizeof(uint64_t), 1, writer->filled_rows.stream);
            header->filled_count++;
        }
    }
    fwrite(bytes_text(tokens), 1, tokens->size, writer->result.stream);
    return check_streams(writer, true, error);
}

static bool append_file(FILE *stream, FILE *source) {
    bool ok = fseek(source, 0, SEEK_SET) == 0;
    char piece[COPY_BYTES];
    for (size_t size; ok && (size = fread(piece, 1, sizeof piece, source)) > 0;) {
        fwrite(piece, 1, size, stream);
    }
    return ok;
}

bool corpus_writer_finish(CorpusWriter *writer, const Digest *key, const char *warnings,
                          Corpus *corpus, Error *error) {
    CorpusHeader *header = &writer->header;
    FILE *stream = writer->result.stream;
    memcpy(header->key, key->hex, sizeof header->key);
    header->warning_bytes = strlen(warnings) + 1;
    fwrite(&(int32_t){0}, sizeof(int32_t), header->token_count % 2, stream);
    bool ok = append_file(stream, writer->starts.stream) &&
              append_file(stream, writer->filled_rows.stream);
    fwrite(warnings, 1, header->warning_bytes, stream);
    if (!check_streams(writer, ok && fflush(stream) == 0, error)) {
        return false;
    }
    size_t size = (size_t)ftello(stream);
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fileno(stream), 0);
    if (data == MAP_FAILED) {
        return FAIL_RUN(error, "cannot map the token cache: %s", strerror(errno));
    }
    corpus->mapping = (MappedFile){data, size};
    ok = locate_parts(header, corpus) &&
         check_content(header, corpus, INT32_MAX, &header->checksum) &&
         pwrite(fileno(stream), header, sizeof *header, 0) == sizeof *header;
    return check_streams(writer, ok, error);
}
