/* HTTP requests on top of libcurl, with redirects and retries. Proxies and certificate authorities
 * come from the usual environment variables. Every failure is a run error. */
#ifndef PACKTRAIN_NET_HTTP_H
#define PACKTRAIN_NET_HTTP_H

#include "base/bytes.h"
#include "base/event.h"
#include "net/url.h"

/* Keeps connections open between requests. For one thread at a time. */
typedef struct Http Http;

Http *http_open(Error *error);
void http_close(Http *http);

enum { HTTP_TOO_MANY_REQUESTS = 429 };

/* Whether that was the last answer. False for NULL. */
bool http_is_rate_limited(const Http *http);

typedef struct {
    const char *url;
    const char *token;        /* or NULL; goes only to the scheme, host and port of `url` */
    const char *final_header; /* or NULL; a redirect that has it is the answer, and not followed */
    long timeout;             /* seconds of silence that end an attempt */
    int attempts;
    double first_pause; /* seconds; doubles with each failure, unless the server names a time */
    double patience;    /* seconds in all that it may wait for a rate limit to end */
    Listener listener;  /* is told of retries and progress */
} HttpRequest;

/* Starts zeroed. Ends with http_response_free, whatever the outcome. */
typedef struct {
    long status;
    Origin origin;
    Bytes headers; /* lines, each ended by a NUL */
    double waited; /* seconds spent on rate limits in the attempts so far */
} HttpResponse;

void http_response_free(HttpResponse *response);

/* NULL when the header is absent. */
const char *http_header(const HttpResponse *response, const char *name);

/* -1 unless the header is a whole number. */
int64_t http_header_number(const HttpResponse *response, const char *name);

/* True once a server answers with any status but those that mean "try later". */
bool http_head(Http *http, const HttpRequest *request, HttpResponse *response, Error *error);

/* Yields false, with the error for a status that the caller has no use for. */
bool http_fail_status(const HttpResponse *response, Error *error);

/* The steps of a request, for callers that decide for themselves how to go on. */

typedef enum { HTTP_OK, HTTP_TRY_AGAIN, HTTP_FAILED } HttpOutcome;

/* Takes the body of a 2xx response, piece by piece. */
typedef struct {
    uint64_t offset; /* of the first byte wanted */
    HttpOutcome (*receive)(void *context, const char *data, size_t size, Error *error);
    void *context;
} HttpBody;

/* One attempt, through all redirects: a GET, or a HEAD when `body` is NULL. */
HttpOutcome http_attempt(Http *http, const HttpRequest *request, const HttpBody *body,
                         HttpResponse *response, Error *error);

/* Reports the failure in `cause` and waits. False, at once, when the attempts or the patience
 * are used up. A stop ends the wait, and becomes the cause. */
bool http_pause(const HttpRequest *request, int failures, HttpResponse *response, Error *cause);

#endif
