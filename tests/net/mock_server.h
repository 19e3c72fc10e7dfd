/* An HTTP server on 127.0.0.1, on a thread of the test. It serves one request a connection. */
#ifndef PACKTRAIN_TESTS_MOCK_SERVER_H
#define PACKTRAIN_TESTS_MOCK_SERVER_H

#include <pthread.h>

#include "base/bytes.h"

/* Fills in the whole reply. After an empty one the server stays silent until the client leaves. */
typedef void MockHandler(void *context, const char *request, Bytes *reply);

typedef struct {
    char url[32];
    Bytes requests; /* all so far, end to end */
    size_t count;
    MockHandler *handle;
    void *context;
    int socket;
    pthread_t thread;
} MockServer;

/* With no handler, the port is held but refuses connections. Also unsets the proxy variables. */
void mock_server_start(MockServer *server, MockHandler *handle, void *context);
void mock_server_stop(MockServer *server);

#endif
