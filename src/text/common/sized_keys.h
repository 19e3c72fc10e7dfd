/* Object keys that are given by pointer and size. jansson has these from 2.14 on, and Ubuntu 22.04
 * has 2.13, where no key can hold a NUL. */
#ifndef PACKTRAIN_TEXT_COMMON_SIZED_KEYS_H
#define PACKTRAIN_TEXT_COMMON_SIZED_KEYS_H

#include <jansson.h>

#if JANSSON_VERSION_HEX < 0x020e00
#include <stdlib.h>
#include <string.h>

static inline char *sized_key_copy(const char *key, size_t size) {
    return size == 0 ? strdup("") : memchr(key, '\0', size) ? NULL : strndup(key, size);
}

static inline json_t *json_object_getn(const json_t *object, const char *key, size_t size) {
    char *copy = sized_key_copy(key, size);
    json_t *value = json_object_get(object, copy);
    free(copy);
    return value;
}

static inline int json_object_setn_new(json_t *object, const char *key, size_t size,
                                       json_t *value) {
    char *copy = sized_key_copy(key, size);
    int status = json_object_set_new_nocheck(object, copy, value);
    free(copy);
    return status;
}

#define json_object_setn_new_nocheck json_object_setn_new
#define json_object_setn(object, key, size, value)                                                 \
    json_object_setn_new(object, key, size, json_incref(value))
#endif

#endif
