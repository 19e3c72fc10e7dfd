#include "net/url.h"

#include <curl/curl.h>
#include <stdio.h>
#include <string.h>

#include "base/strings.h"

bool url_origin(const char *url, Origin *origin) {
    CURLU *parts = curl_url();
    char *scheme = NULL;
    char *host = NULL;
    char *port = NULL;
    bool ok = parts && curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
              curl_url_get(parts, CURLUPART_SCHEME, &scheme, 0) == CURLUE_OK &&
              (string_equal(scheme, "https") || string_equal(scheme, "http")) &&
              curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
              curl_url_get(parts, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) == CURLUE_OK &&
              (size_t)snprintf(origin->text, sizeof origin->text, "%s://%s:%s", scheme, host,
                               port) < sizeof origin->text;
    curl_free(scheme);
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(parts);
    return ok;
}

void url_append_escaped(Bytes *url, const char *text, const char *kept) {
    for (const char *at = text; *at; at++) {
        bool is_plain = (*at >= 'a' && *at <= 'z') || (*at >= 'A' && *at <= 'Z') ||
                        strchr("0123456789-._~", *at) || strchr(kept, *at);
        bytes_printf(url, is_plain ? "%c" : "%%%02X", (unsigned char)*at);
    }
}
