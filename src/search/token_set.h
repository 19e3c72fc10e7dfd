/* A set of tokens as bits, which is how the host tells a program of them. A list would have to be
 * scattered into the scores, which is slow on a TPU. Token t is bit t / size of word t % size. */
#ifndef PACKTRAIN_SEARCH_TOKEN_SET_H
#define PACKTRAIN_SEARCH_TOKEN_SET_H

#include <stddef.h>
#include <stdint.h>

enum { TOKEN_SET_BITS = 32 };

typedef struct {
    uint32_t *words;
    size_t size;
} TokenSet;

static inline size_t token_set_size(size_t vocabulary) {
    return (vocabulary + TOKEN_SET_BITS - 1) / TOKEN_SET_BITS;
}

static inline void token_set_add(TokenSet set, int32_t token) {
    set.words[(size_t)token % set.size] |= UINT32_C(1) << (size_t)token / set.size;
}

#endif
