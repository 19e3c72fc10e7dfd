/* A file from the web that appears only once it is whole and checked. */
#ifndef PACKTRAIN_NET_DOWNLOAD_H
#define PACKTRAIN_NET_DOWNLOAD_H

#include "net/http.h"

typedef enum {
    CHECKSUM_NONE,
    CHECKSUM_SHA256,
    CHECKSUM_GIT_BLOB, /* the SHA-1 by which Git knows the content */
} ChecksumKind;

typedef struct {
    HttpRequest request;
    const char *path; /* in a folder that exists */
    const char *name; /* for progress events */
    int64_t size;     /* -1 when unknown */
    ChecksumKind checksum_kind;
    const char *checksum; /* lower-case hex */
} Download;

/* Keeps a file at `path` that passes the checks. Otherwise fills `path`.incomplete, going on from
 * where an earlier call or process stopped. An attempt that gains ground does not count against
 * the limit. Callers should hold a lock; without one, work is lost but no bad file appears. */
bool download_file(Http *http, const Download *download, Error *error);

#endif
