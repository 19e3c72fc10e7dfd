#include "data/corpus/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { COPY_BYTES = 64 * 1024, CHECK_BYTES = 1024 * 1024 };

/* Then come the tokens, padded to 8 bytes, the starts, the filled rows, and the warnings. */
typedef struct {
    char format[32];
    char key[CORPUS_KEY_DIGITS];
    uint64_t token_count;
    uint64_t row_count;
    uint64_t filled_count;
    uint64_t warning_bytes; /* with their NUL */
    uint64_t checksum;      /* of all that follows the header, and then of the fields above */
} FileHeader;

static const FileHeader BLANK_HEADER = {.format = CORPUS_FORMAT};

static uint64_t finish_checksum(XXH3_state_t *state, const FileHeader *header) {
    XXH3_64bits_update(state, header, offsetof(FileHeader, checksum));
    return XXH3_64bits_digest(state);
}

static uint64_t padded_token_bytes(const FileHeader *header) {
    return (header->token_count + header->token_count % 2) * sizeof(int32_t);
}

/* Finds the parts of the mapping, if their sizes add up to its own. */
static bool locate_parts(const FileHeader *header, CorpusFile *file) {
    uint64_t size = file->mapping.size;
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
    const char *data = file->mapping.data;
    file->rows = (CorpusRows){.tokens = (const void *)(data + sizeof *header),
                              .starts = (const void *)(data + starts_at),
                              .row_count = header->row_count,
                              .filled_rows = (const void *)(data + filled_at),
                              .filled_count = header->filled_count};
    file->warnings = data + warnings_at;
    return true;
}

struct CorpusWriter {
    XXH3_state_t checksum;
    FileHeader header;
    FILE *file;
    FILE *starts;
    FILE *filled_rows;
};

static bool check_streams(const CorpusWriter *writer, bool ok, Error *error) {
    return (ok && !ferror(writer->file) && !ferror(writer->starts) &&
            !ferror(writer->filled_rows)) ||
           FAIL_RUN(error,
                    "cannot write the token cache: %s; make room, or move it with --cache_dir",
                    strerror(errno ? errno : EIO));
}

static void write_body(CorpusWriter *writer, const void *data, size_t size) {
    if (size) {
        XXH3_64bits_update(&writer->checksum, data, size);
        fwrite(data, 1, size, writer->file);
    }
}

CorpusWriter *corpus_writer_new(FILE *file, FILE *starts, FILE *filled_rows, Error *error) {
    CorpusWriter *writer = aligned_alloc(_Alignof(CorpusWriter), sizeof *writer);
    if (!writer) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    *writer = (CorpusWriter){
        .header = BLANK_HEADER, .file = file, .starts = starts, .filled_rows = filled_rows};
    XXH3_64bits_reset(&writer->checksum);
    /* The header gets its content last, so an unfinished file is no cache file under any name. */
    fwrite(&(FileHeader){0}, sizeof(FileHeader), 1, file);
    fflush(file);
    fwrite(&(uint64_t){0}, sizeof(uint64_t), 1, starts);
    return writer;
}

void corpus_writer_free(CorpusWriter *writer) {
    free(writer);
}

bool corpus_writer_add(CorpusWriter *writer, const int32_t *tokens, const RowShape *rows,
                       size_t row_count, Error *error) {
    FileHeader *header = &writer->header;
    uint64_t first_token = header->token_count;
    for (size_t i = 0; i < row_count; i++, header->row_count++) {
        header->token_count += rows[i].token_count;
        fwrite_unlocked(&header->token_count, sizeof(uint64_t), 1, writer->starts);
        if (rows[i].is_filled) {
            fwrite_unlocked(&header->row_count, sizeof(uint64_t), 1, writer->filled_rows);
            header->filled_count++;
        }
    }
    write_body(writer, tokens, (header->token_count - first_token) * sizeof *tokens);
    return check_streams(writer, true, error);
}

static bool append_file(CorpusWriter *writer, FILE *source) {
    if (fseek(source, 0, SEEK_SET) != 0) {
        return false;
    }
    char piece[COPY_BYTES];
    for (size_t size; (size = fread(piece, 1, sizeof piece, source)) > 0;) {
        write_body(writer, piece, size);
    }
    return true;
}

bool corpus_writer_finish(CorpusWriter *writer, const CorpusKey *key, const char *warnings,
                          CorpusFile *file, Error *error) {
    FileHeader *header = &writer->header;
    memcpy(header->key, key->hex, sizeof header->key);
    header->warning_bytes = strlen(warnings) + 1;
    write_body(writer, &(int32_t){0}, header->token_count % 2 * sizeof(int32_t));
    bool ok = append_file(writer, writer->starts) && append_file(writer, writer->filled_rows);
    write_body(writer, warnings, header->warning_bytes);
    header->checksum = finish_checksum(&writer->checksum, header);
    off_t size = ftello(writer->file);
    ok = ok && size > 0 && fseek(writer->file, 0, SEEK_SET) == 0 &&
         fwrite(header, sizeof *header, 1, writer->file) == 1 && fflush(writer->file) == 0;
    if (!check_streams(writer, ok, error)) {
        return false;
    }
    void *data = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fileno(writer->file), 0);
    if (data == MAP_FAILED) {
        return FAIL_RUN(error, "cannot map the token cache: %s", strerror(errno));
    }
    file->mapping = (MappedFile){data, (size_t)size};
    return locate_parts(header, file) || check_streams(writer, false, error);
}

/* A walk through a mapped file, from its start to its end. */
typedef struct {
    XXH3_state_t checksum;
    const MappedFile *mapping;
    size_t released; /* pages before this offset no longer count as the process's memory */
} Walk;

static void walk_over(Walk *walk, const void *piece, size_t size) {
    XXH3_64bits_update(&walk->checksum, piece, size);
    size_t offset = (size_t)((const char *)piece - walk->mapping->data);
    for (; offset - walk->released >= CHECK_BYTES; walk->released += CHECK_BYTES) {
        madvise((void *)(walk->mapping->data + walk->released), CHECK_BYTES, MADV_DONTNEED);
    }
}

static size_t piece_end(size_t at, size_t count, size_t item_size) {
    size_t most = CHECK_BYTES / item_size;
    return count - at < most ? count : at + most;
}

static bool check_tokens(Walk *walk, const int32_t *tokens, size_t count, int32_t limit) {
    uint32_t highest = 0;
    for (size_t at = 0; at < count;) {
        size_t end = piece_end(at, count, sizeof *tokens);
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
        size_t end = piece_end(at, count, sizeof *values);
        walk_over(walk, values + at, (end - at) * sizeof *values);
        for (; at < end; at++) {
            ok &= values[at] >= least && values[at] < limit;
            least = values[at] + step;
        }
    }
    return ok;
}

/* The checksum finds damage. The ranges are checked too, as anyone can compute a checksum. */
static bool check_content(const FileHeader *header, const CorpusFile *file, int32_t id_limit) {
    const CorpusRows *rows = &file->rows;
    Walk walk = {.mapping = &file->mapping};
    XXH3_64bits_reset(&walk.checksum);
    if (!check_tokens(&walk, rows->tokens, padded_token_bytes(header) / sizeof(int32_t),
                      id_limit) ||
        !check_ascent(&walk, rows->starts, rows->row_count + 1, 0, header->token_count + 1) ||
        !check_ascent(&walk, rows->filled_rows, rows->filled_count, 1, rows->row_count)) {
        return false;
    }
    walk_over(&walk, file->warnings, header->warning_bytes);
    return rows->row_count > 0 && file->warnings[header->warning_bytes - 1] == '\0' &&
           finish_checksum(&walk.checksum, header) == header->checksum;
}

bool corpus_file_load(const char *path, const CorpusKey *key, int32_t id_limit, CorpusFile *file) {
    Error absent;
    if (!file_map(path, &file->mapping, &absent)) {
        return false;
    }
    const FileHeader *header = (const void *)file->mapping.data;
    bool ok = file->mapping.size >= sizeof *header &&
              memcmp(header->format, BLANK_HEADER.format, sizeof header->format) == 0 &&
              memcmp(header->key, key->hex, sizeof header->key) == 0 &&
              locate_parts(header, file) && check_content(header, file, id_limit);
    if (!ok) {
        file_unmap(&file->mapping);
    }
    return ok;
}
