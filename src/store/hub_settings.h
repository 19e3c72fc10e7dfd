/* Where the hub and its cache are, from the environment variables that huggingface_hub reads. */
#ifndef PACKTRAIN_STORE_HUB_SETTINGS_H
#define PACKTRAIN_STORE_HUB_SETTINGS_H

#include "base/files.h"

typedef struct {
    Path cache;
    Path endpoint;            /* without a final slash */
    char token[4096];         /* empty when there is none */
    const char *token_source; /* for messages, which never show the token */
    const char *offline_by;   /* the variable that forbids the network, or NULL */
    long lookup_timeout, download_timeout;
} HubSettings;

/* `cache_dir` and `token` may be NULL; they take precedence over the environment. */
bool hub_settings_read(const char *cache_dir, const char *token, HubSettings *settings,
                       Error *error);

#endif
