/* A hub with one model, "owner/model", once named "old-name". Its main branch and refs/pr/1 hold
 * config.json, notes/read me.txt, and pytorch_model.bin as a large file. */
#ifndef PACKTRAIN_TESTS_MOCK_HUB_H
#define PACKTRAIN_TESTS_MOCK_HUB_H

#include "net/mock_server.h"

#define MOCK_COMMIT "1111111111111111111111111111111111111111"
#define MOCK_LATER_COMMIT "2222222222222222222222222222222222222222"

/* The ETags are what `git hash-object` and sha256sum print. */
#define MOCK_SMALL "{}"
#define MOCK_SMALL_ETAG "9e26dfeeb6e641a33dae4961196235bdb965b21b"
#define MOCK_LARGE "large"
#define MOCK_LARGE_ETAG "d35c416a85b807e9b5384915d6ebb4a9f7352713efd89857b45a242f473728a9"

typedef struct {
    MockServer server;
    MockServer storage;   /* another origin, for large files */
    const char *head;     /* the commit of its branches */
    bool is_mirror;       /* answers without redirects or error codes */
    bool has_safetensors; /* also holds model.safetensors, as a small file */
    const char *forced;   /* or NULL; the status and headers of every answer */
} MockHub;

void mock_hub_start(MockHub *hub);
void mock_hub_stop(MockHub *hub);

#endif
