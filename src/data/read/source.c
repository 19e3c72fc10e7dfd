#include "data/read/source.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <zip.h>
#include <zlib.h>

#include "base/files.h"
#include "base/strings.h"

enum { PACKED_BYTES = 64 * 1024, GZIP_ONLY = 16, DAMAGE_SEARCH_BYTES = 64 * 1024 * 1024 };

struct Source {
    const char *path;
    const char *name;
    FILE *stream;
    zip_t *zip;
    zip_file_t *zipped; /* its one file, which is read in place of the stream */
    bool is_gzip;
    bool is_in_member; /* a gzip file is one or more members, each with its checksum */
    z_stream zlib;     /* its input is the unused part of `packed`, in a plain file too */
    unsigned char packed[PACKED_BYTES];
};

static bool fail_read(const Source *source, Error *error) {
    return FAIL_INPUT(error, "%s: cannot read the file: %s", source->path, strerror(errno));
}

static bool fail_zip(const Source *source, zip_error_t *cause, Error *error) {
    return FAIL_INPUT(error,
                      "%s: cannot read the zip archive (%s); unpack it, or download it again",
                      source->path, zip_error_strerror(cause));
}

static bool refill(Source *source, Error *error) {
    if (source->zlib.avail_in) {
        return true;
    }
    zip_int64_t size = source->zipped
                           ? zip_fread(source->zipped, source->packed, PACKED_BYTES)
                           : (zip_int64_t)fread(source->packed, 1, PACKED_BYTES, source->stream);
    if (size < 0) {
        return fail_zip(source, zip_file_get_error(source->zipped), error);
    }
    source->zlib.next_in = source->packed;
    source->zlib.avail_in = (uInt)size;
    return source->zipped || !ferror(source->stream) || fail_read(source, error);
}

static bool open_only_file(Source *source, Error *error) {
    if (zip_name_locate(source->zip, "[Content_Types].xml", 0) >= 0 ||
        zip_name_locate(source->zip, "mimetype", 0) >= 0) {
        return FAIL_INPUT(
            error,
            "%s: the file is a spreadsheet or a document, such as .xlsx or .ods; "
            "export the records as CSV. With a name that ends in .xlsx, the packtrain "
            "command that pip installs reads it, after `pip install openpyxl`",
            source->path);
    }
    source->name = NULL;
    for (zip_int64_t i = 0; i < zip_get_num_entries(source->zip, 0); i++) {
        const char *name = zip_get_name(source->zip, (zip_uint64_t)i, 0);
        if (!name || string_ends_with(name, "/") || string_starts_with(name, "__MACOSX/") ||
            string_equal(path_name(name), ".DS_Store")) {
            continue;
        }
        if (source->name) {
            return FAIL_INPUT(error,
                              "%s: the zip archive holds several files, such as '%.200s' and "
                              "'%.200s'; unpack it and name one",
                              source->path, source->name, name);
        }
        source->name = name;
        source->zipped = zip_fopen_index(source->zip, (zip_uint64_t)i, 0);
    }
    if (!source->name) {
        return FAIL_INPUT(error, "%s: the zip archive holds no file", source->path);
    }
    source->zlib.avail_in = 0;
    return source->zipped ? refill(source, error)
                          : fail_zip(source, zip_get_error(source->zip), error);
}

static bool open_zip(Source *source, Error *error) {
    if (!path_is_file(source->path)) { /* its list of files is at its end */
        return FAIL_INPUT(error, "%s: a zip archive or a spreadsheet cannot be read from a pipe",
                          source->path);
    }
    int code = 0;
    source->zip = zip_open(source->path, ZIP_RDONLY, &code);
    zip_error_t cause;
    zip_error_init_with_code(&cause, code);
    bool ok = source->zip ? open_only_file(source, error) : fail_zip(source, &cause, error);
    zip_error_fini(&cause);
    return ok;
}

Source *source_open(const char *path, Error *error) {
    Source *source = calloc(1, sizeof *source);
    if (!source) {
        FAIL_MEMORY(error);
        return NULL;
    }
    source->path = source->name = path;
    source->stream = fopen(path, "rbe");
    bool ok = source->stream ? refill(source, error) : fail_read(source, error);
    ok = ok && (memcmp(source->packed, "PK\3\4", 4) != 0 || open_zip(source, error));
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
    if (!source) {
        return;
    }
    inflateEnd(&source->zlib); /* takes one that was never started */
    if (source->zipped) {
        zip_fclose(source->zipped);
    }
    zip_discard(source->zip);
    if (source->stream) {
        fclose(source->stream);
    }
    free(source);
}

const char *source_name(const Source *source) {
    return source->name;
}

Extension source_extension(const char *path) {
    const char *name = path_name(path);
    const char *dot = strrchr(name, '.');
    if (dot && (strcasecmp(dot, ".gz") == 0 || strcasecmp(dot, ".zip") == 0)) {
        dot = memrchr(name, '.', (size_t)(dot - name));
    }
    Extension extension = {0};
    for (size_t i = 0; dot && i <= strcspn(dot + 1, ".") && i + 1 < sizeof extension.text; i++) {
        extension.text[i] = (char)tolower((unsigned char)dot[i]);
    }
    return extension;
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

/* gzread would take a member with a damaged start for the end of the file, without an error. */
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

void source_report_damage(Source *source, Error *error) {
    char ignored[4096];
    size_t size = sizeof ignored;
    for (size_t done = 0;
         (source->is_in_member || source->zipped) && size && done < DAMAGE_SEARCH_BYTES;
         done += size) {
        if (!source_read(source, ignored, &size, error)) {
            return;
        }
    }
}
