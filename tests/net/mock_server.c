#include "net/mock_server.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/support.h"

static void serve_one(MockServer *server, int connection) {
    Bytes request = {0};
    Bytes reply = {0};
    char byte;
    while (!strstr(bytes_text(&request), "\r\n\r\n") && read(connection, &byte, 1) == 1) {
        bytes_append(&request, &byte, 1);
    }
    bytes_append(&server->requests, request.data, request.size);
    server->count++;
    server->handle(server->context, bytes_text(&request), &reply);
    if (reply.size) {
        send(connection, reply.data, reply.size, MSG_NOSIGNAL);
    } else {
        recv(connection, &byte, 1, 0);
    }
    bytes_free(&request);
    bytes_free(&reply);
}

static void *serve(void *context) {
    MockServer *server = context;
    for (int connection; (connection = accept(server->socket, NULL, NULL)) >= 0;) {
        serve_one(server, connection);
        close(connection);
    }
    return NULL;
}

void mock_server_start(MockServer *server, MockHandler *handle, void *context) {
    const char *names[] = {"http_proxy", "HTTP_PROXY", "all_proxy",
                           "ALL_PROXY",  "no_proxy",   "NO_PROXY"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        unsetenv(names[i]);
    }
    *server = (MockServer){
        .handle = handle, .context = context, .socket = socket(AF_INET, SOCK_STREAM, 0)};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    require(bind(server->socket, (struct sockaddr *)&address, size) == 0);
    require(getsockname(server->socket, (struct sockaddr *)&address, &size) == 0);
    snprintf(server->url, sizeof server->url, "http://127.0.0.1:%d", ntohs(address.sin_port));
    if (handle) {
        require(listen(server->socket, 8) == 0);
        require(pthread_create(&server->thread, NULL, serve, server) == 0);
    }
}

void mock_server_stop(MockServer *server) {
    shutdown(server->socket, SHUT_RDWR);
    if (server->handle) {
        pthread_join(server->thread, NULL);
    }
    close(server->socket);
    bytes_free(&server->requests);
}
