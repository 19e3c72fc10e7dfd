/* Digests as lower-case hex, on top of OpenSSL and xxHash. */
#ifndef PACKTRAIN_BASE_HASH_H
#define PACKTRAIN_BASE_HASH_H

#include <stddef.h>

#include "base/error.h"

/* XXH3, of 128 bits, keeps up with a disk, but tells only accidental changes. */
typedef enum { HASH_SHA256, HASH_SHA1, HASH_XXH3 } HashKind;

typedef struct {
    char hex[65];
} Digest;

/* Remembers a failure until hash_finish, which also frees it. */
typedef struct {
    void *context;
    bool failed;
    HashKind kind;
} Hash;

Hash hash_start(HashKind kind);
void hash_add(Hash *hash, const void *data, size_t size);
void hash_add_text(Hash *hash, const char *text); /* with its NUL; NULL counts as empty */
bool hash_finish(Hash *hash, Digest *digest, Error *error);

/* The same, after work that may have failed, whose error then stands. */
bool hash_finish_after(bool ok, Hash *hash, Digest *digest, Error *error);

#endif
