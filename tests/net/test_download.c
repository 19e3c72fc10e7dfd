#include "support/support.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/files.h"
#include "base/random.h"
#include "base/stop.h"
#include "net/download.h"
#include "net/mock_server.h"

/* The digests are what sha256sum and `git hash-object` print. */
#define TEXT "0123456789"
#define TEXT_SHA256 "84d89877f0d4041efb6bf91a16f0248f2fd573e6af05c19f96bedb9f882f7882"
#define TEXT_GIT_BLOB "ad471007bd7f5983d273b9584e5629230150fd54"

#define REPLY(status, headers, body)                                                               \
    "HTTP/1.1 " status "\r\nConnection: close\r\n" headers "\r\n" body
#define WHOLE(body) REPLY("200 OK", "Content-Length: 10\r\n", body)
#define PART(range, body) REPLY("206 Partial", "content-range: bytes " range "/10\r\n", body)
#define MOVED(to) REPLY("302 Found", "Location: " to "\r\n", "moved")
#define BUSY REPLY("503 Busy", "", "busy")
#define SILENCE ""
#define SCRIPT(...) ((const char *[]){__VA_ARGS__, NULL})

static Error error;
static MockServer server;
static const char **script;
static Download download;
static Bytes notes;
static Bytes reports; /* Progress */

/* The last reply repeats. */
static void play(void *context, const char *request, Bytes *reply) {
    (void)request;
    const char ***next = context;
    bytes_printf(reply, "%s", **next);
    *next += (*next)[1] != NULL;
}

static void record(void *context, const Event *event) {
    if (event->kind == EVENT_PROGRESS) {
        bytes_append(&reports, &event->progress, sizeof event->progress);
    }
    recording_listener(context).notify(context, event);
}

static int set_up(void **state) {
    (void)state;
    mock_server_start(&server, play, &script);
    download = (Download){
        .request = {.url = server.url, .timeout = 60, .attempts = 3, .listener = {record, &notes}},
        .path = scratch_path("file"),
        .name = "file",
        .size = 10,
        .checksum_kind = CHECKSUM_SHA256,
        .checksum = TEXT_SHA256};
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    mock_server_stop(&server);
    unlink(download.path);
    unlink(scratch_path("file.incomplete"));
    bytes_free(&notes);
    bytes_free(&reports);
    return 0;
}

static bool fetch(const char **replies) {
    script = replies;
    server.count = 0;
    bytes_truncate(&server.requests, 0);
    bytes_truncate(&reports, 0);
    Http *http = http_open(&error);
    bool ok = http && download_file(http, &download, &error);
    http_close(http);
    return ok;
}

static void assert_fetched(const char **replies, size_t requests) {
    assert_ok(fetch(replies), error);
    assert_int_equal(server.count, requests);
    Bytes content = {0};
    assert_ok(file_read(download.path, 99, &content, &error), error);
    assert_string_equal(content.data, TEXT);
    bytes_free(&content);
    assert_false(path_is_file(scratch_path("file.incomplete")));
    unlink(download.path);
}

static void assert_fails(const char **replies, size_t requests, const char *reason) {
    assert_false(fetch(replies));
    assert_int_equal(error.kind, ERROR_RUN);
    assert_contains(error.message, reason);
    assert_int_equal(server.count, requests);
    assert_false(path_is_file(download.path));
}

static void checks_what_it_fetches(void **state) {
    (void)state;
    assert_fetched(SCRIPT(WHOLE(TEXT)), 1);
    assert_fetched(SCRIPT(WHOLE("012345678x"), WHOLE(TEXT)), 2);
    assert_fails(SCRIPT(WHOLE("012345678x")), 2, "checksum");
    assert_false(path_is_file(scratch_path("file.incomplete")));
    assert_fails(SCRIPT(REPLY("200 OK", "", TEXT "!")), 3, "more bytes");

    download.size = -1;
    download.checksum_kind = CHECKSUM_GIT_BLOB;
    download.checksum = TEXT_GIT_BLOB;
    assert_fetched(SCRIPT(REPLY("200 OK", "", TEXT)), 1);
    assert_fails(SCRIPT(REPLY("200 OK", "", "01234")), 2, "checksum");
}

static void keeps_a_whole_file_and_replaces_a_damaged_one(void **state) {
    (void)state;
    scratch_write_text("file", TEXT);
    assert_fetched(SCRIPT(BUSY), 0);
    scratch_write_text("file", "x123456789");
    assert_fetched(SCRIPT(WHOLE(TEXT)), 1);
}

static void retries_with_growing_pauses(void **state) {
    (void)state;
    download.request.first_pause = 0.001;
    assert_fails(SCRIPT(BUSY), 3, "status 503");
    assert_contains(bytes_text(&notes), "again in 0.001 s\n");
    assert_contains(bytes_text(&notes), "again in 0.002 s\n");
    assert_fetched(SCRIPT(REPLY("429 Slow", "Retry-After: 0\r\n", ""), WHOLE(TEXT)), 2);
    assert_contains(bytes_text(&notes), "429; trying again in 0 s\n");
    assert_fails(SCRIPT(REPLY("404 No", "", "no")), 1, "status 404");
}

#define LIMITED(items)                                                                             \
    REPLY("429 Slow",                                                                              \
          "ratelimit: " items "\r\nRateLimit-Policy: \"fixed window\";\"api\";q=500;w=300\r\n",    \
          "")

static void waits_for_a_rate_limit_and_then_names_it(void **state) {
    (void)state;
    download.request.patience = 1;
    assert_fetched(SCRIPT(LIMITED("\"pages\";r=5;t=99, \"api\"; r=0; t=0"), WHOLE(TEXT)), 2);
    assert_contains(bytes_text(&notes), "the rate limit 'api' of 500 requests in 300 s at http");
    assert_contains(bytes_text(&notes), "trying again in 1 s\n");
    assert_fails(SCRIPT(LIMITED("\"api\";r=0;t=1")), 2, "try again in 1 s, or set HF_TOKEN");

    download.request.patience = 300;
    assert_fails(SCRIPT(LIMITED("\"api\";r=0;t=301")), 1, "rate limit 'api'");
    assert_fails(SCRIPT(REPLY("429 Slow", "Retry-After: 3600\r\n", "")), 1, "in 3600 s");
    assert_fails(SCRIPT(LIMITED("\"api\";r=7;t=200")), 3, "try again later, or set HF_TOKEN");
    assert_fails(SCRIPT(LIMITED(";r=0;t=;,\"")), 3, "HF_TOKEN");
}

static void stop_at_a_note(void *stop, const Event *event) {
    record(&notes, event);
    ((Stop *)stop)->is_requested = notes.size > 0;
}

static void a_stop_ends_the_wait_for_a_rate_limit(void **state) {
    (void)state;
    static Stop stop;
    stop_watch(&stop);
    download.request.patience = 300;
    download.request.listener = (Listener){stop_at_a_note, &stop};
    bool ok = fetch(SCRIPT(LIMITED("\"api\";r=0;t=300")));
    stop_watch(NULL);
    assert_false(ok);
    assert_int_equal(error.kind, ERROR_STOPPED);
    assert_contains(bytes_text(&notes), "trying again in 300 s\n");
}

static void leaves_a_silent_server(void **state) {
    (void)state;
    download.request.timeout = 1;
    assert_fetched(SCRIPT(SILENCE, WHOLE(TEXT)), 2);
}

static void resumes_in_a_later_call(void **state) {
    (void)state;
    assert_fails(SCRIPT(WHOLE("0123"), BUSY), 3, "status 503");
    assert_fetched(SCRIPT(PART("4-9", "456789")), 1);
    assert_contains(server.requests.data, "Range: bytes=4-\r\n");
    const Progress *first = BYTES_ITEMS(&reports, Progress);
    const Progress *last = first + BYTES_COUNT(&reports, Progress) - 1;
    assert_true(first->done == 4 && first->total == 10 && last->done == 10 && last->total == 10);
}

static void starts_over_when_it_cannot_resume(void **state) {
    (void)state;
    assert_fetched(SCRIPT(WHOLE("0123"), WHOLE(TEXT)), 2);
    assert_fetched(SCRIPT(WHOLE("0123"), PART("2-9", "23456789"), WHOLE(TEXT)), 3);
    assert_fetched(SCRIPT(WHOLE("0123"), REPLY("416 Range", "", ""), WHOLE(TEXT)), 3);
    scratch_write_text("file.incomplete", "xxxx");
    assert_fetched(SCRIPT(PART("4-9", "456789"), WHOLE(TEXT)), 2);
    scratch_write_text("file.incomplete", TEXT TEXT);
    assert_fetched(SCRIPT(WHOLE(TEXT)), 1);
    scratch_write_text("file.incomplete", TEXT);
    assert_fetched(SCRIPT(BUSY), 0);
    assert_fails(SCRIPT(WHOLE("0123")), 3, "connection");
}

static void gets_through_any_cuts_that_leave_some_gain(void **state) {
    (void)state;
    download.request.attempts = 2;
    for (uint64_t round = 0; round < 20; round++) {
        char texts[10][120];
        const char *replies[11] = {0};
        size_t count = 0;
        for (int at = 0; at < 10; count++) {
            int length = 1 + (int)(random_bits(round, count) % 4);
            snprintf(texts[count], sizeof texts[0], PART("%d-9", "%.*s"), at, length, &TEXT[at]);
            replies[count] = texts[count];
            at += length;
        }
        assert_fetched(replies, count);
    }
}

static void finish_as_a_second_writer(void *context, const Event *event) {
    (void)context, (void)event;
    rename(scratch_path("file.incomplete"), download.path);
}

static void bears_a_second_writer(void **state) {
    (void)state;
    download.request.listener.notify = finish_as_a_second_writer;
    assert_fetched(SCRIPT(WHOLE(TEXT)), 1);
}

static void reports_a_full_disk_without_retrying(void **state) {
    (void)state;
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, usual.rlim_max});
    bool ok = fetch(SCRIPT(WHOLE(TEXT)));
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(ok);
    assert_contains(error.message, "file.incomplete: cannot write");
    assert_int_equal(server.count, 1);
}

static void keeps_the_token_at_home(void **state) {
    (void)state;
    MockServer other;
    const char **other_script = SCRIPT(MOVED("/again?signature=hush"), REPLY("403 No", "", ""));
    mock_server_start(&other, play, &other_script);
    char away[120];
    snprintf(away, sizeof away, MOVED("%s/blob"), other.url);
    download.request.token = "hush";
    assert_fails(SCRIPT(MOVED("/renamed"), away), 2, other.url);
    assert_contains(strstr(server.requests.data, "GET /renamed"), "Authorization: Bearer hush\r\n");
    assert_int_equal(other.count, 2);
    assert_null(strstr(other.requests.data, "Authorization"));
    assert_null(strstr(error.message, "hush"));
    mock_server_stop(&other);
}

static void refuses_bad_redirects_and_endless_answers(void **state) {
    (void)state;
    assert_fails(SCRIPT(MOVED("/loop")), 11, "keeps redirecting");
    Bytes reply = {0};
    bytes_printf(&reply, MOVED("file://%s"), scratch_write_text("local", TEXT));
    assert_fails(SCRIPT(reply.data), 1, "not a web address");
    bytes_truncate(&reply, 0);
    bytes_printf(&reply, REPLY("404 No", "", "%300000s"), "");
    assert_fails(SCRIPT(reply.data), 3, "too long");
    bytes_free(&reply);
}

static void uses_the_proxy_of_the_environment(void **state) {
    (void)state;
    MockServer closed;
    mock_server_start(&closed, NULL, NULL);
    download.request.url = closed.url;
    const char *names[] = {"http_proxy", "HTTP_PROXY"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        setenv(names[i], server.url, 1);
        assert_fetched(SCRIPT(WHOLE(TEXT)), 1);
        assert_contains(server.requests.data, closed.url);
        setenv("NO_PROXY", "127.0.0.1", 1);
        assert_fails(SCRIPT(WHOLE(TEXT)), 0, "connection");
        unsetenv("NO_PROXY");
        unsetenv(names[i]);
    }
    mock_server_stop(&closed);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(checks_what_it_fetches),
        TEST(keeps_a_whole_file_and_replaces_a_damaged_one),
        TEST(retries_with_growing_pauses),
        TEST(waits_for_a_rate_limit_and_then_names_it),
        TEST(a_stop_ends_the_wait_for_a_rate_limit),
        TEST(leaves_a_silent_server),
        TEST(resumes_in_a_later_call),
        TEST(starts_over_when_it_cannot_resume),
        TEST(gets_through_any_cuts_that_leave_some_gain),
        TEST(bears_a_second_writer),
        TEST(reports_a_full_disk_without_retrying),
        TEST(keeps_the_token_at_home),
        TEST(refuses_bad_redirects_and_endless_answers),
        TEST(uses_the_proxy_of_the_environment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
