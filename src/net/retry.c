/* How long to wait before another attempt, and what to say about a server's rate limit. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/stop.h"
#include "net/http.h"

enum {
    LONGEST_PAUSE = 60,
    NAP_MILLISECONDS = 100, /* between looks for a stop */
};

/* The number after ";KEY=" in one item of a header such as `"api";r=0;t=55, "pages";r=9;t=3`. */
static double parameter(const char *item, char key) {
    for (const char *at = item; *at && *at != ','; at++) {
        char found, digits[10];
        if (sscanf(at, "; %c = %9[0-9]", &found, digits) == 2 && found == key) {
            return strtod(digits, NULL);
        }
    }
    return -1;
}

/* The item of "RateLimit" that has no requests left, or NULL. The hub sends the header always. */
static const char *spent_limit(const HttpResponse *response) {
    const char *item = http_header(response, "RateLimit");
    while (item && parameter(item, 'r') != 0) {
        item = strchr(item, ',');
        item = item ? item + 1 : NULL;
    }
    return item;
}

static void describe_limit(const HttpResponse *response, const char *limit, Error *cause) {
    Bytes text = {0};
    char name[41];
    if (limit && sscanf(limit, " \"%40[^\"]", name) == 1) {
        bytes_printf(&text, " '%s'", name);
    }
    const char *policy = http_header(response, "RateLimit-Policy");
    if (limit && policy && !strchr(policy, ',') && parameter(policy, 'q') > 0 &&
        parameter(policy, 'w') > 0) {
        bytes_printf(&text, " of %.0f requests in %.0f s", parameter(policy, 'q'),
                     parameter(policy, 'w'));
    }
    error_set(cause, ERROR_RUN, "the rate limit%s at %s is reached, with HTTP status %ld",
              bytes_text(&text), response->origin.text, response->status);
    bytes_free(&text);
}

static bool fail_limited(const HttpRequest *request, double seconds, Error *cause) {
    Error limit = *cause;
    char when[32] = "later";
    if (seconds > 0) {
        snprintf(when, sizeof when, "in %.0f s", seconds);
    }
    return FAIL_RUN(cause, "%s; try again %s, or set HF_TOKEN to the token of %s", limit.message,
                    when,
                    request->token ? "an account with a higher limit"
                                   : "your account, which has a limit of its own");
}

static bool wait_for(const HttpRequest *request, double seconds, Error *cause) {
    event_note(request->listener, "%s; trying again in %g s", cause->message, seconds);
    for (long left = lround(seconds * 1000); left > 0 && !stop_is_due(); left -= NAP_MILLISECONDS) {
        long nap = left < NAP_MILLISECONDS ? left : NAP_MILLISECONDS;
        nanosleep(&(struct timespec){.tv_nsec = nap * 1000000}, NULL);
    }
    return stop_check(cause);
}

bool http_pause(const HttpRequest *request, int failures, HttpResponse *response, Error *cause) {
    double asked = (double)http_header_number(response, "Retry-After");
    double usual =
        fmin(asked >= 0 ? asked : ldexp(request->first_pause, failures - 1), LONGEST_PAUSE);
    if (response->status != HTTP_TOO_MANY_REQUESTS) {
        return failures < request->attempts && wait_for(request, usual, cause);
    }
    const char *limit = spent_limit(response);
    describe_limit(response, limit, cause);
    double reset = limit ? parameter(limit, 't') : -1;
    asked = reset >= 0 ? reset : asked;
    double left = request->patience - response->waited;
    if (failures >= request->attempts || asked > left) {
        return fail_limited(request, asked, cause);
    }
    /* The time to a reset is rounded down. */
    double seconds = fmin(asked >= 0 ? asked + (reset >= 0) : usual, left);
    response->waited += seconds;
    return wait_for(request, seconds, cause);
}

bool http_head(Http *http, const HttpRequest *request, HttpResponse *response, Error *error) {
    HttpOutcome outcome;
    int failures = 0;
    do {
        outcome = http_attempt(http, request, NULL, response, error);
    } while (outcome == HTTP_TRY_AGAIN && http_pause(request, ++failures, response, error));
    return outcome == HTTP_OK;
}
