#include "store/hub_client.h"

#include <string.h>

#include "base/strings.h"
#include "net/download.h"

/* A redirect with this header describes the file; its target only stores the bytes. */
#define LINKED_ETAG "X-Linked-ETag"

/* The request borrows `url`. */
static HttpRequest request_for(const HubClient *client, const char *revision, const char *name,
                               long timeout, Bytes *url) {
    const HubSettings *settings = client->settings;
    bytes_printf(url, "%s/%s/resolve/", settings->endpoint.text, client->model);
    url_append_escaped(url, revision, "");
    bytes_printf(url, "/");
    url_append_escaped(url, name, "/");
    return (HttpRequest){.url = bytes_text(url),
                         .token = settings->token[0] ? settings->token : NULL,
                         .timeout = timeout,
                         .attempts = client->is_impatient ? 2 : 5,
                         .first_pause = 0.5,
                         .patience = client->is_impatient ? 0 : 300,
                         .listener = client->listener};
}

/* The hub answers alike for a model that is missing and one that is private. */
static bool fail_refused(const HubClient *client, const HttpResponse *response,
                         const char *revision, Error *error) {
    const HubSettings *settings = client->settings;
    const char *code = http_header(response, "X-Error-Code");
    if (string_equal(code, "RevisionNotFound")) {
        return FAIL_INPUT(error, "the model has no revision '%s'; check --model_revision",
                          revision);
    }
    const char *advice = settings->token[0] ? "check the token from " : "set HF_TOKEN";
    const char *source = settings->token[0] ? settings->token_source : "";
    if (string_equal(code, "GatedRepo")) {
        return FAIL_INPUT(error, "the model is gated; ask for access on its page, and %s%s", advice,
                          source);
    }
    return FAIL_INPUT(error,
                      "there is no such folder, and %s offers no such model (HTTP status %ld); "
                      "check the spelling, and if the model is private, %s%s",
                      response->origin.text, response->status, advice, source);
}

static bool read_etag(const char *header, HubFile *file) {
    const char *etag = header + (string_starts_with(header, "W/") ? 2 : 0);
    etag += *etag == '"';
    size_t length = strcspn(etag, "\"");
    return hub_is_word(etag, length) &&
           snprintf(file->etag, sizeof file->etag, "%.*s", (int)length, etag) > 0;
}

static bool read_answer(const HubClient *client, const HttpResponse *response, const char *revision,
                        HubFile *file, Error *error) {
    long status = response->status;
    const char *commit = http_header(response, "X-Repo-Commit");
    if (hub_is_hex(commit, COMMIT_DIGITS)) {
        memcpy(file->commit.hex, commit, sizeof file->commit.hex);
    }
    const char *code = http_header(response, "X-Error-Code");
    if (status == 404 && (!code || string_equal(code, "EntryNotFound"))) {
        return true;
    }
    if (status == 401 || status == 403 || status == 404) {
        return fail_refused(client, response, revision, error);
    }
    const char *linked = http_header(response, LINKED_ETAG);
    if (status != 200 && !(status / 100 == 3 && linked)) {
        return http_fail_status(response, error);
    }
    const char *etag = linked ? linked : http_header(response, "ETag");
    bool is_other_commit = hub_is_hex(revision, COMMIT_DIGITS) && !string_equal(commit, revision);
    if (!file->commit.hex[0] || is_other_commit || !etag || !read_etag(etag, file)) {
        return FAIL_RUN(error,
                        "%s does not answer like a Hugging Face hub, with the file's commit and "
                        "ETag",
                        response->origin.text);
    }
    file->exists = true;
    file->size = http_header_number(response, "X-Linked-Size");
    if (file->size < 0 && status == 200) { /* a redirect's length is that of its own text */
        file->size = http_header_number(response, "Content-Length");
    }
    return true;
}

bool hub_client_look_up(const HubClient *client, const char *revision, const char *name,
                        HubFile *file, Error *error) {
    *file = (HubFile){.name = name};
    Bytes url = {0};
    HttpRequest request =
        request_for(client, revision, name, client->settings->lookup_timeout, &url);
    request.final_header = LINKED_ETAG;
    HttpResponse response = {0};
    bool ok = (!url.failed || FAIL_MEMORY(error)) &&
              http_head(client->http, &request, &response, error) &&
              read_answer(client, &response, revision, file, error);
    http_response_free(&response);
    bytes_free(&url);
    return ok;
}

/* Each attempt starts at the hub, because the signed addresses that it hands out expire. */
bool hub_client_download(const HubClient *client, const HubFile *file, const char *path,
                         Error *error) {
    Bytes url = {0};
    Download download = {
        .request = request_for(client, file->commit.hex, file->name,
                               client->settings->download_timeout, &url),
        .path = path,
        .name = file->name,
        .size = file->size,
        .checksum_kind = hub_is_hex(file->etag, 64)   ? CHECKSUM_SHA256
                         : hub_is_hex(file->etag, 40) ? CHECKSUM_GIT_BLOB
                                                      : CHECKSUM_NONE,
        .checksum = file->etag,
    };
    bool ok = (!url.failed || FAIL_MEMORY(error)) && download_file(client->http, &download, error);
    bytes_free(&url);
    return ok;
}
