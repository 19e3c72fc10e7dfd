#include "base/hash.h"

#include <openssl/evp.h>
#include <stdio.h>

Hash hash_start(HashKind kind) {
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    const EVP_MD *method = kind == HASH_SHA256 ? EVP_sha256() : EVP_sha1();
    return (Hash){context, !context || !EVP_DigestInit_ex(context, method, NULL)};
}

void hash_add(Hash *hash, const void *data, size_t size) {
    hash->failed = hash->failed || !EVP_DigestUpdate(hash->context, data, size);
}

bool hash_finish(Hash *hash, Digest *digest, Error *error) {
    unsigned char raw[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    bool ok = !hash->failed && EVP_DigestFinal_ex(hash->context, raw, &size);
    EVP_MD_CTX_free(hash->context);
    *hash = (Hash){.failed = true};
    *digest = (Digest){0};
    for (size_t i = 0; ok && i < size; i++) {
        snprintf(digest->hex + 2 * i, 3, "%02x", raw[i]);
    }
    return ok || FAIL_RUN(error, "OpenSSL could not compute a digest");
}
