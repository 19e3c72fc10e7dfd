#include "net/http.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/files.h"
#include "base/stop.h"
#include "base/strings.h"

enum {
    REDIRECT_LIMIT = 10,
    OVERHEAD_LIMIT = 256 * 1024, /* bytes of headers, and of a body that nobody wants */
};

struct Http {
    CURL *curl;
    char problem[CURL_ERROR_SIZE];
    long last_status;
};

/* One request and its response. */
typedef struct {
    const HttpBody *body;
    HttpResponse *response;
    Error *error;
    size_t overhead;
    HttpOutcome received; /* the verdict of body->receive */
} Exchange;

static void start_library(void) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

Http *http_open(Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    Http *http = calloc(1, sizeof *http);
    if (http) {
        http->curl = curl_easy_init();
    }
    if (!http || !http->curl) {
        error_set(error, ERROR_RUN, "libcurl could not start");
        free(http);
        return NULL;
    }
    return http;
}

void http_close(Http *http) {
    if (http) {
        curl_easy_cleanup(http->curl);
        free(http);
    }
}

bool http_is_rate_limited(const Http *http) {
    return http && http->last_status == HTTP_TOO_MANY_REQUESTS;
}

void http_response_free(HttpResponse *response) {
    bytes_free(&response->headers);
}

const char *http_header(const HttpResponse *response, const char *name) {
    size_t length = strlen(name);
    const char *lines = bytes_text(&response->headers);
    for (const char *at = lines; at < lines + response->headers.size; at += strlen(at) + 1) {
        if (strncasecmp(at, name, length) == 0 && at[length] == ':') {
            return at + length + 1 + strspn(at + length + 1, " \t");
        }
    }
    return NULL;
}

int64_t http_header_number(const HttpResponse *response, const char *name) {
    const char *text = http_header(response, name);
    size_t digits = text ? strspn(text, "0123456789") : 0;
    return digits > 0 && digits <= 18 && !text[digits] ? strtoll(text, NULL, 10) : -1;
}

bool http_fail_status(const HttpResponse *response, Error *error) {
    return FAIL_RUN(error, "%s answered with HTTP status %ld", response->origin.text,
                    response->status);
}

static size_t take_header(const char *line, size_t one, size_t size, void *context) {
    (void)one;
    Exchange *exchange = context;
    HttpResponse *response = exchange->response;
    size_t length = size;
    while (length && strchr(" \t\r\n", line[length - 1])) {
        length--;
    }
    size_t start = response->headers.size;
    bytes_append(&response->headers, line, length);
    const char *kept = bytes_text(&response->headers) + start;
    if (string_starts_with(kept, "HTTP/")) {
        response->status = strtol(kept + strcspn(kept, " "), NULL, 10);
        bytes_truncate(&response->headers, 0);
    }
    bytes_append(&response->headers, "", 1);
    exchange->overhead += size;
    return exchange->overhead > OVERHEAD_LIMIT || response->headers.failed ? 0 : size;
}

static size_t take_body(const char *data, size_t one, size_t size, void *context) {
    (void)one;
    Exchange *exchange = context;
    const HttpBody *body = exchange->body;
    if (!body || exchange->response->status / 100 != 2) {
        exchange->overhead += size;
        return exchange->overhead > OVERHEAD_LIMIT ? 0 : size;
    }
    exchange->received = body->receive(body->context, data, size, exchange->error);
    return exchange->received == HTTP_OK ? size : 0;
}

static int look_for_stop(void *context, curl_off_t to_receive, curl_off_t received,
                         curl_off_t to_send, curl_off_t sent) {
    (void)context, (void)to_receive, (void)received, (void)to_send, (void)sent;
    return stop_is_due();
}

/* A wheel's libcurl knows only where the distribution that built it keeps its authorities. */
static void trust_system(CURL *curl) {
    static const char *const BUNDLES[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora, RHEL, Amazon Linux */
        "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/ca-bundle.pem", /* SUSE */
        "/etc/ssl/cert.pem",
    };
    const char *built_in = curl_version_info(CURLVERSION_NOW)->cainfo;
    if (!built_in || path_is_file(built_in)) {
        return;
    }
    const char *found = NULL; /* with none, a folder of authorities may still serve */
    for (size_t i = 0; !found && i < COUNT_OF(BUNDLES); i++) {
        found = path_is_file(BUNDLES[i]) ? BUNDLES[i] : NULL;
    }
    curl_easy_setopt(curl, CURLOPT_CAINFO, found);
}

/* Python's clients read these variables; libcurl by itself reads only the other proxy ones. */
static void follow_environment(CURL *curl, const Origin *origin) {
    const char *names[] = {"SSL_CERT_DIR", "SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"};
    for (size_t i = 0; i < COUNT_OF(names); i++) { /* the later ones win */
        const char *path = string_from_environment(names[i]);
        if (path) {
            bool is_folder = i == 0 || path_is_folder(path);
            curl_easy_setopt(curl, is_folder ? CURLOPT_CAPATH : CURLOPT_CAINFO, path);
        }
    }
    if (string_starts_with(origin->text, "http:") && !string_from_environment("http_proxy")) {
        curl_easy_setopt(curl, CURLOPT_PROXY, string_from_environment("HTTP_PROXY"));
    }
}

static CURLcode perform(Http *http, const HttpRequest *request, const char *url, const char *token,
                        Exchange *exchange) {
    CURL *curl = http->curl;
    curl_easy_reset(curl);
    http->problem[0] = '\0';
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, http->problem);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "packtrain/" PACKTRAIN_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_NOBODY, exchange->body ? 0L : 1L);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "identity");
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, request->timeout);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, request->timeout);
    curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, look_for_stop);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    trust_system(curl);
    follow_environment(curl, &exchange->response->origin);
    if (token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token);
    }
    if (exchange->body && exchange->body->offset) {
        char range[32];
        snprintf(range, sizeof range, "%llu-", (unsigned long long)exchange->body->offset);
        curl_easy_setopt(curl, CURLOPT_RANGE, range);
    }
    return curl_easy_perform(curl);
}

static HttpOutcome judge(const Http *http, CURLcode code, const Exchange *exchange) {
    const HttpResponse *response = exchange->response;
    if (exchange->received != HTTP_OK) {
        return exchange->received;
    }
    if (code != CURLE_OK && !stop_check(exchange->error)) {
        return HTTP_FAILED;
    }
    if (code != CURLE_OK) {
        bool is_trust = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
        const char *problem = exchange->overhead > OVERHEAD_LIMIT ? "its answer is too long"
                              : http->problem[0]                  ? http->problem
                                                                  : curl_easy_strerror(code);
        error_set(exchange->error, ERROR_RUN, "the connection to %s failed: %s%s",
                  response->origin.text, problem,
                  is_trust ? " (REQUESTS_CA_BUNDLE, CURL_CA_BUNDLE or SSL_CERT_FILE names the "
                             "authorities to trust)"
                           : "");
        return is_trust ? HTTP_FAILED : HTTP_TRY_AGAIN;
    }
    if (response->status == 408 || response->status == HTTP_TOO_MANY_REQUESTS ||
        response->status >= 500) {
        http_fail_status(response, exchange->error);
        return HTTP_TRY_AGAIN;
    }
    return HTTP_OK;
}

/* Replaces `url` with the target of the redirect just received. False when there is none. */
static bool take_redirect(Http *http, const HttpRequest *request, const HttpResponse *response,
                          Bytes *url) {
    char *target = NULL;
    curl_easy_getinfo(http->curl, CURLINFO_REDIRECT_URL, &target);
    if (!target || (request->final_header && http_header(response, request->final_header))) {
        return false;
    }
    bytes_truncate(url, 0);
    bytes_printf(url, "%s", target);
    return true;
}

/* Moves `origin` on to that of `url`, the target of its redirect. */
static bool enter_redirect(const char *url, int count, Origin *origin, Error *error) {
    Origin from = *origin;
    if (count > REDIRECT_LIMIT) {
        return FAIL_RUN(error, "%s keeps redirecting", from.text);
    }
    if (!url_origin(url, origin)) {
        return FAIL_RUN(error, "%s redirects to something that is not a web address", from.text);
    }
    return string_starts_with(from.text, "http:") || string_starts_with(origin->text, "https:") ||
           FAIL_RUN(error, "%s redirects to %s, which is not encrypted", from.text, origin->text);
}

HttpOutcome http_attempt(Http *http, const HttpRequest *request, const HttpBody *body,
                         HttpResponse *response, Error *error) {
    Origin home;
    if (!url_origin(request->url, &home)) {
        error_set(error, ERROR_RUN, "only http and https addresses can be fetched");
        return HTTP_FAILED;
    }
    response->origin = home;
    Bytes url = {0};
    HttpOutcome outcome;
    for (int redirects = 0;; redirects++) {
        response->status = 0;
        bytes_truncate(&response->headers, 0);
        Exchange exchange = {.body = body, .response = response, .error = error};
        const char *token = string_equal(response->origin.text, home.text) ? request->token : NULL;
        CURLcode code =
            perform(http, request, redirects ? url.data : request->url, token, &exchange);
        outcome = judge(http, code, &exchange);
        if (outcome != HTTP_OK || !take_redirect(http, request, response, &url)) {
            break;
        }
        if (!enter_redirect(bytes_text(&url), redirects + 1, &response->origin, error)) {
            outcome = HTTP_FAILED;
            break;
        }
    }
    http->last_status = response->status;
    bytes_free(&url);
    return outcome;
}
