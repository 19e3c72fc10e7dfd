#include "net/download.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/strings.h"

#define PROGRESS_INTERVAL 0.1

/* The incomplete file. */
typedef struct {
    const Download *download;
    Path path;
    int descriptor;
    uint64_t done;
    uint64_t total; /* 0 when unknown */
    HttpResponse response;
    bool is_in_body; /* of the current response */
    double started, reported;
} Partial;

static bool fail_write(const Partial *partial, Error *error) {
    return FAIL_RUN(error, "%s: cannot write the file: %s", partial->path.text, strerror(errno));
}

static bool open_partial(Partial *partial, Error *error) {
    partial->descriptor = open(partial->path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    off_t kept = partial->descriptor < 0 ? -1 : lseek(partial->descriptor, 0, SEEK_END);
    partial->done = kept < 0 ? 0 : (uint64_t)kept;
    return kept >= 0 || fail_write(partial, error);
}

/* Takes a new file rather than truncating: where locks do not work, a second writer may have
 * finished and published this one. */
static bool start_over(Partial *partial, Error *error) {
    if (!partial->done) {
        return true;
    }
    if (unlink(partial->path.text) != 0 && errno != ENOENT) {
        return fail_write(partial, error);
    }
    close(partial->descriptor);
    bool ok = open_partial(partial, error);
    partial->done = 0;
    return ok;
}

static void report(Partial *partial) {
    partial->reported = clock_seconds();
    event_progress(partial->download->request.listener,
                   (Progress){.activity = partial->download->name,
                              .unit = PROGRESS_BYTES,
                              .done = partial->done,
                              .total = partial->total,
                              .seconds = partial->reported - partial->started,
                              .loss = NAN});
}

/* For an answer that cannot continue the bytes at hand. */
static HttpOutcome reject(Partial *partial, const char *what, Error *error) {
    error_set(error, ERROR_RUN, "%s %s", partial->response.origin.text, what);
    return start_over(partial, error) ? HTTP_TRY_AGAIN : HTTP_FAILED;
}

static HttpOutcome enter_body(Partial *partial, Error *error) {
    partial->is_in_body = true;
    if (partial->response.status == 206) {
        char expected[40];
        snprintf(expected, sizeof expected, "bytes %" PRIu64 "-", partial->done);
        const char *range = http_header(&partial->response, "Content-Range");
        if (!range || !string_starts_with(range, expected)) {
            return reject(partial, "sent the wrong part of the file", error);
        }
    } else if (!start_over(partial, error)) {
        return HTTP_FAILED;
    }
    int64_t length = http_header_number(&partial->response, "Content-Length");
    if (partial->download->size < 0 && length >= 0) {
        partial->total = partial->done + (uint64_t)length;
    }
    return HTTP_OK;
}

static HttpOutcome receive(void *context, const char *data, size_t size, Error *error) {
    Partial *partial = context;
    HttpOutcome outcome = partial->is_in_body ? HTTP_OK : enter_body(partial, error);
    if (outcome != HTTP_OK) {
        return outcome;
    }
    if (partial->download->size >= 0 && partial->done + size > partial->total) {
        return reject(partial, "sent more bytes than the file has", error);
    }
    while (size) {
        ssize_t written = pwrite(partial->descriptor, data, size, (off_t)partial->done);
        if (written >= 0) {
            data += written;
            size -= (size_t)written;
            partial->done += (uint64_t)written;
        } else if (errno != EINTR) {
            fail_write(partial, error);
            return HTTP_FAILED;
        }
    }
    if (partial->done != partial->total &&
        clock_seconds() - partial->reported >= PROGRESS_INTERVAL) {
        report(partial);
    }
    return HTTP_OK;
}

static HttpOutcome fetch_rest(Http *http, Partial *partial, Error *error) {
    const Download *download = partial->download;
    if (download->size >= 0 && partial->done >= partial->total) {
        return HTTP_OK;
    }
    partial->is_in_body = false;
    HttpBody body = {partial->done, receive, partial};
    HttpOutcome outcome = http_attempt(http, &download->request, &body, &partial->response, error);
    if (outcome != HTTP_OK) {
        return outcome;
    }
    if (partial->response.status == 416) {
        return reject(partial, "cannot resume the download", error);
    }
    if (partial->response.status / 100 != 2) {
        http_fail_status(&partial->response, error);
        return HTTP_FAILED;
    }
    if (partial->done < partial->total) {
        error_set(error, ERROR_RUN, "%s sent only %" PRIu64 " of %" PRIu64 " bytes",
                  partial->response.origin.text, partial->done, partial->total);
        return HTTP_TRY_AGAIN;
    }
    return HTTP_OK;
}

static bool has_checksum(const Download *download, int descriptor, int64_t size) {
    char chunk[65536];
    Hash hash = hash_start(download->checksum_kind == CHECKSUM_SHA256 ? HASH_SHA256 : HASH_SHA1);
    if (download->checksum_kind == CHECKSUM_GIT_BLOB) {
        hash_add(&hash, chunk, (size_t)snprintf(chunk, sizeof chunk, "blob %" PRId64, size) + 1);
    }
    for (off_t at = 0, got; (got = pread(descriptor, chunk, sizeof chunk, at)) > 0; at += got) {
        hash_add(&hash, chunk, (size_t)got);
    }
    Digest digest;
    return hash_finish(&hash, &digest, &(Error){0}) && string_equal(digest.hex, download->checksum);
}

static bool is_intact(const Download *download, int descriptor) {
    off_t size = lseek(descriptor, 0, SEEK_END);
    return (download->size < 0 || size == download->size) &&
           (download->checksum_kind == CHECKSUM_NONE || has_checksum(download, descriptor, size));
}

static bool is_in_place(const Download *download) {
    int descriptor = open(download->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return false;
    }
    bool intact = is_intact(download, descriptor);
    close(descriptor);
    return intact;
}

static bool fetch_with_retries(Http *http, Partial *partial, Error *error) {
    uint64_t farthest = partial->done;
    for (int failures = 1;; failures++) {
        HttpOutcome outcome = fetch_rest(http, partial, error);
        if (partial->done > farthest) {
            farthest = partial->done;
            failures = 1;
        }
        if (outcome != HTTP_TRY_AGAIN ||
            !http_pause(&partial->download->request, failures, &partial->response, error)) {
            return outcome == HTTP_OK;
        }
    }
}

/* A second round tells damaged leftovers of an earlier run from a source that is wrong. */
static bool fetch_intact(Http *http, Partial *partial, Error *error) {
    for (int round = 0; round < 2; round++) {
        if (!fetch_with_retries(http, partial, error)) {
            return false;
        }
        if (is_intact(partial->download, partial->descriptor)) {
            return true;
        }
        if (!start_over(partial, error)) {
            return false;
        }
    }
    return FAIL_RUN(error, "what %s sent does not match the file's checksum",
                    partial->response.origin.text);
}

/* Renames the file only if a second writer has not moved or replaced it. */
static bool publish(const Partial *partial, Error *error) {
    struct stat ours;
    struct stat named;
    if (fsync(partial->descriptor) != 0 || fstat(partial->descriptor, &ours) != 0) {
        return fail_write(partial, error);
    }
    if (stat(partial->path.text, &named) == 0 && named.st_ino == ours.st_ino) {
        return rename(partial->path.text, partial->download->path) == 0 ||
               fail_write(partial, error);
    }
    return is_in_place(partial->download) ||
           FAIL_RUN(error, "%s: another process replaced the file; try again", partial->path.text);
}

bool download_file(Http *http, const Download *download, Error *error) {
    if (is_in_place(download)) {
        return true;
    }
    Partial partial = {.download = download,
                       .descriptor = -1,
                       .total = download->size < 0 ? 0 : (uint64_t)download->size,
                       .started = clock_seconds()};
    bool ok = path_format(&partial.path, error, "%s.incomplete", download->path) &&
              open_partial(&partial, error) &&
              (download->size < 0 || partial.done <= partial.total || start_over(&partial, error));
    if (ok) {
        report(&partial);
        ok = fetch_intact(http, &partial, error) && publish(&partial, error);
    }
    if (ok) {
        partial.total = partial.done;
        report(&partial);
    } else if (!partial.done) {
        unlink(partial.path.text);
    }
    if (partial.descriptor >= 0) {
        close(partial.descriptor);
    }
    http_response_free(&partial.response);
    return ok;
}
