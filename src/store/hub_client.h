/* The hub's protocol: what ENDPOINT/MODEL/resolve/REVISION/FILE says about a file, and its bytes.
 */
#ifndef PACKTRAIN_STORE_HUB_CLIENT_H
#define PACKTRAIN_STORE_HUB_CLIENT_H

#include "net/http.h"
#include "store/hub_cache.h"
#include "store/hub_settings.h"

/* Borrows all its parts. */
typedef struct {
    Http *http;
    const HubSettings *settings;
    const char *model;
    Listener listener;
    bool is_impatient; /* gives up early, as there is something to fall back on */
} HubClient;

typedef struct {
    const char *name;
    bool exists;
    Commit commit; /* empty when a mirror reports a missing file without naming one */
    char etag[100];
    int64_t size; /* -1 when unknown */
} HubFile;

/* A model or revision that the hub does not know or withholds is an input error. */
bool hub_client_look_up(const HubClient *client, const char *revision, const char *name,
                        HubFile *file, Error *error);

bool hub_client_download(const HubClient *client, const HubFile *file, const char *path,
                         Error *error);

#endif
