#include "store/mock_hub.h"

#include <stdio.h>
#include <string.h>

#include "base/strings.h"

static void finish(const char *request, const char *body, Bytes *reply) {
    bytes_printf(reply, "\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n%s", strlen(body),
                 string_starts_with(request, "HEAD") ? "" : body);
}

/* These write the status and headers, and return the body. */

static const char *answer_file(const MockHub *hub, const char *commit, const char *file,
                               Bytes *reply) {
    bool is_large = string_equal(file, "pytorch_model.bin");
    const char *etag = is_large ? MOCK_LARGE_ETAG : MOCK_SMALL_ETAG;
    const char *body = "Redirecting you";
    bool is_small = string_equal(file, "config.json") ||
                    string_equal(file, "notes/read%20me.txt") ||
                    (hub->has_safetensors && string_equal(file, "model.safetensors"));
    if (!is_large && !is_small) {
        bytes_printf(reply, "404 Not Found");
        if (hub->is_mirror) {
            return "";
        }
        bytes_printf(reply, "\r\nX-Error-Code: EntryNotFound");
    } else if (hub->is_mirror) {
        bytes_printf(reply, "200 OK\r\netag: W/\"%s\"", etag);
        body = is_large ? MOCK_LARGE : MOCK_SMALL;
    } else if (is_large) {
        bytes_printf(reply,
                     "302 Found\r\nLocation: %s/blob?signature=1\r\nETag: \"pointer\"\r\n"
                     "X-Linked-ETag: \"%s\"\r\nX-Linked-Size: %zu",
                     hub->storage.url, etag, strlen(MOCK_LARGE));
    } else {
        bytes_printf(reply, "307 Moved\r\nLocation: /api/resolve-cache\r\nx-linked-etag: \"%s\"",
                     etag);
    }
    bytes_printf(reply, "\r\nX-Repo-Commit: %s", commit);
    return body;
}

static const char *answer_path(const MockHub *hub, const char *path, Bytes *reply) {
    char revision[100];
    char file[100];
    if (string_equal(path, "/api/resolve-cache")) {
        bytes_printf(reply, "200 OK");
        return MOCK_SMALL;
    }
    if (string_starts_with(path, "/old-name/")) {
        bytes_printf(reply, "307 Moved\r\nLocation: /owner/model%s", strchr(path + 1, '/'));
    } else if (sscanf(path, "/owner/model/resolve/%99[^/]/%99s", revision, file) != 2) {
        bytes_printf(reply, hub->is_mirror ? "403 Forbidden"
                                           : "401 Unauthorized\r\nWWW-Authenticate: Bearer");
    } else if (string_equal(revision, "main") || string_equal(revision, "refs%2Fpr%2F1")) {
        return answer_file(hub, hub->head, file, reply);
    } else if (string_equal(revision, MOCK_COMMIT) || string_equal(revision, hub->head)) {
        return answer_file(hub, revision, file, reply);
    } else {
        bytes_printf(reply, "404 Not Found%s",
                     hub->is_mirror ? "" : "\r\nX-Error-Code: RevisionNotFound");
    }
    return "See the headers";
}

static void answer_hub(void *context, const char *request, Bytes *reply) {
    const MockHub *hub = context;
    char path[300] = "";
    sscanf(request, "%*s %299s", path);
    bytes_printf(reply, "HTTP/1.1 %s", hub->forced ? hub->forced : "");
    finish(request, hub->forced ? "" : answer_path(hub, path, reply), reply);
}

static void answer_storage(void *context, const char *request, Bytes *reply) {
    (void)context;
    bytes_printf(reply, "HTTP/1.1 200 OK\r\nETag: \"of-the-storage\"");
    finish(request, MOCK_LARGE, reply);
}

void mock_hub_start(MockHub *hub) {
    *hub = (MockHub){.head = MOCK_COMMIT};
    mock_server_start(&hub->server, answer_hub, hub);
    mock_server_start(&hub->storage, answer_storage, NULL);
}

void mock_hub_stop(MockHub *hub) {
    mock_server_stop(&hub->server);
    mock_server_stop(&hub->storage);
}
