#include "base/hash.h"

#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

Hash hash_start(HashKind kind) {
    if (kind == HASH_XXH3) {
        XXH3_state_t *state = XXH3_createState();
        return (Hash){state, !state || XXH3_128bits_reset(state) != XXH_OK, kind};
    }
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    const EVP_MD *method = kind == HASH_SHA256 ? EVP_sha256() : EVP_sha1();
    return (Hash){context, !context || !EVP_DigestInit_ex(context, method, NULL), kind};
}

void hash_add(Hash *hash, const void *data, size_t size) {
    if (!hash->failed && size > 0) {
        hash->failed = hash->kind == HASH_XXH3
                           ? XXH3_128bits_update(hash->context, data, size) != XXH_OK
                           : !EVP_DigestUpdate(hash->context, data, size);
    }
}

void hash_add_text(Hash *hash, const char *text) {
    hash_add(hash, text ? text : "", text ? strlen(text) + 1 : 1);
}

/* Returns the size of the digest, or 0. */
static unsigned take_digest(const Hash *hash, unsigned char raw[EVP_MAX_MD_SIZE]) {
    unsigned size = 0;
    if (hash->kind != HASH_XXH3) {
        size = !hash->failed && EVP_DigestFinal_ex(hash->context, raw, &size) ? size : 0;
        EVP_MD_CTX_free(hash->context);
        return size;
    }
    if (!hash->failed) {
        XXH128_canonical_t canonical;
        XXH128_canonicalFromHash(&canonical, XXH3_128bits_digest(hash->context));
        size = sizeof canonical.digest;
        memcpy(raw, canonical.digest, size);
    }
    XXH3_freeState(hash->context);
    return size;
}

bool hash_finish(Hash *hash, Digest *digest, Error *error) {
    unsigned char raw[EVP_MAX_MD_SIZE];
    unsigned size = take_digest(hash, raw);
    *hash = (Hash){.failed = true};
    *digest = (Digest){0};
    for (size_t i = 0; i < size; i++) {
        snprintf(digest->hex + 2 * i, 3, "%02x", raw[i]);
    }
    return size > 0 || FAIL_RUN(error, "could not compute a digest");
}

bool hash_finish_after(bool ok, Hash *hash, Digest *digest, Error *error) {
    Error later;
    return hash_finish(hash, digest, ok ? error : &later) && ok;
}
