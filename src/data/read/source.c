#include "data/read/source.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { PACKED_BYTES = 64 * 1024, GZIP_ONLY = 16, BLAME_LIMIT_BYTES = 64 * 1024 * 1024 };

struct Source {
    const char *path;
    FILE *stream;
    bool is_gzip;
    bool is_in_member; /* a gzip file is one or more members, each with its checksum */
    z_stream zlib;     /* its input is the unused part of `packed`, in a plain file too */
    unsigned char packed[PACKED_BYTES];
};

static bool fail_read(const Source *source, Error *error) {
    return FAIL_INPUT(error, "%s: cannot read the file: %s", source->path, strerror(errno));
}

static bool refill(Source *source, Error *error) {
    if (!source->zlib.avail_in) {
        source->zlib.next_in = source->packed;
        source->zlib.avail_in = (uInt)fread(source->packed, 1, PACKED_BYTES, source->stream);
    }
    return !ferror(source->stream) || fail_read(source, error);
}

Source *source_open(const char *path, Error *error) {
    Source *source = calloc(1, sizeof *source);
    if (!source) {
        FAIL_MEMORY(error);
        return NULL;
    }
    source->path = path;
    source->stream = fopen(path, "rbe");
    bool ok = source->stream ? refill(source, error) : fail_read(source, error);
    if (ok && memcmp(source->packed, "\x1f\x8b", 2) == 0) {
        source->is_gzip = inflateInit2(&source->zlib, MAX_WBITS + GZIP_ONLY) == Z_OK;
        ok = source->is_gzip || FAIL_MEMORY(error);
    }
    if (!ok) {
        source_close(source);
        return NULL;
    }
    return source;
}

void source_close(Source *source) {
    if (source && source->is_gzip) {
        inflateEnd(&source->zlib);
    }
    if (source && source->stream) {
        fclose(source->stream);
    }
    free(source);
}

static bool fail_gzip(const Source *source, const char *cause, Error *error) {
    return FAIL_INPUT(error, "%s: the gzip file is damaged (%s); download or compress it again",
                      source->path, cause);
}

static void copy_some(z_stream *zlib) {
    uInt size = zlib->avail_in < zlib->avail_out ? zlib->avail_in : zlib->avail_out;
    memcpy(zlib->next_out, zlib->next_in, size);
    zlib->next_in += size;
    zlib->avail_in -= size;
    zlib->next_out += size;
    zlib->avail_out -= size;
}

static bool unpack_some(Source *source, Error *error) {
    z_stream *zlib = &source->zlib;
    if (!source->is_in_member && !*zlib->next_in) { /* zeros may pad a member */
        zlib->next_in++;
        zlib->avail_in--;
        return true;
    }
    int status = inflate(zlib, Z_NO_FLUSH);
    source->is_in_member = status != Z_STREAM_END;
    if (status == Z_STREAM_END) {
        status = inflateReset(zlib);
    }
    if (status == Z_MEM_ERROR) {
        return FAIL_MEMORY(error);
    }
    return status == Z_OK || fail_gzip(source, zlib->msg ? zlib->msg : "not valid", error);
}

bool source_read(Source *source, void *out, size_t *size, Error *error) {
    z_stream *zlib = &source->zlib;
    zlib->next_out = out;
    zlib->avail_out = (uInt)*size;
    while (zlib->avail_out) {
        if (!refill(source, error)) {
            return false;
        }
        if (!zlib->avail_in) {
            *size -= zlib->avail_out;
            return !source->is_in_member || fail_gzip(source, "it is cut short", error);
        }
        if (!source->is_gzip) {
            copy_some(zlib);
        } else if (!unpack_some(source, error)) {
            return false;
        }
    }
    return true;
}

void source_blame_damage(Source *source, Error *error) {
    char ignored[4096];
    size_t size = sizeof ignored;
    for (size_t done = 0; source->is_in_member && done < BLAME_LIMIT_BYTES; done += size) {
        if (!source_read(source, ignored, &size, error)) {
            return;
        }
    }
}
