#include "support/support.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "store/mock_hub.h"
#include "store/weights.h"

#define MODEL "owner/model"
#define KEPT "hub/models--owner--model/"
#define LARGE "pytorch_model.bin"
#define BUSY "503 Busy\r\nRetry-After: 0"

static Error error;
static MockHub hub;
static Repo *repo;
static Bytes notes;

/* Each test runs in a new folder, which is also its HF_HOME. */
static int set_up(void **state) {
    (void)state;
    Path folder;
    require(path_format(&folder, &error, "%s", scratch_path("XXXXXX")));
    require(mkdtemp(folder.text) && chdir(folder.text) == 0 && clearenv() == 0);
    mock_hub_start(&hub);
    return setenv("HF_HOME", ".", 1) | setenv("HF_ENDPOINT", hub.server.url, 1);
}

static int tear_down(void **state) {
    (void)state;
    repo_close(repo);
    repo = NULL;
    mock_hub_stop(&hub);
    bytes_free(&notes);
    return 0;
}

static bool reopen(const char *name, const char *revision) {
    repo_close(repo);
    repo = repo_open(
        (RepoRequest){.name = name, .revision = revision, .listener = recording_listener(&notes)},
        &error);
    return repo;
}

static void assert_holds(const char *path, const char *text) {
    Bytes content = {0};
    assert_ok(file_read(path, 999, &content, &error), error);
    assert_string_equal(bytes_text(&content), text);
    bytes_free(&content);
}

static void assert_fetches(const char *file, const char *text) {
    Path path;
    assert_ok(repo_fetch(repo, file, &path, NULL, &error), error);
    assert_holds(path.text, text);
}

static void assert_lacks(const char *file) {
    bool found = true;
    assert_ok(repo_fetch(repo, file, &(Path){0}, &found, &error), error);
    assert_false(found);
}

static void assert_failed(bool ok, ErrorKind kind, const char *reason) {
    assert_false(ok);
    assert_contains(error.message, reason);
    assert_int_equal(error.kind, kind);
}

static void assert_links(const char *path, const char *target) {
    Path found = {0};
    require(readlink(path, found.text, sizeof found.text - 1) > 0);
    assert_string_equal(found.text, target);
}

static void fills_the_cache_in_the_shared_layout(void **state) {
    (void)state;
    setenv("HF_TOKEN", "hush", 1);
    assert_ok(reopen(MODEL, NULL), error);
    assert_fetches("config.json", MOCK_SMALL);
    assert_fetches("notes/read me.txt", MOCK_SMALL);
    assert_fetches(LARGE, MOCK_LARGE);
    assert_lacks("vocab.txt");
    assert_holds(KEPT "refs/main", MOCK_COMMIT);
    assert_holds(KEPT ".no_exist/" MOCK_COMMIT "/vocab.txt", "");
    assert_links(KEPT "snapshots/" MOCK_COMMIT "/" LARGE, "../../blobs/" MOCK_LARGE_ETAG);
    assert_links(KEPT "snapshots/" MOCK_COMMIT "/notes/read me.txt",
                 "../../../blobs/" MOCK_SMALL_ETAG);
    assert_contains(hub.server.requests.data, "Authorization: Bearer hush\r\n");
    assert_int_equal(hub.storage.count, 1);
    assert_null(strstr(hub.storage.requests.data, "hush"));

    hub.server.count = 0;
    assert_ok(reopen(MODEL, NULL), error);
    assert_fetches(LARGE, MOCK_LARGE);
    assert_lacks("vocab.txt");
    assert_int_equal(hub.server.count, 1);
    assert_string_equal(bytes_text(&notes), "");
}

static bool has_adapter(void) {
    bool found = false;
    assert_ok(repo_has(repo, ADAPTER_CONFIG, &found, &error), error);
    return found;
}

static void asks_once_for_an_adapter(void **state) {
    (void)state;
    assert_ok(reopen(MODEL, NULL), error);
    assert_fetches("config.json", MOCK_SMALL);
    assert_false(has_adapter());
    assert_ok(reopen(MODEL, NULL), error);
    hub.server.count = 0;
    assert_false(has_adapter());
    assert_int_equal(hub.server.count, 0);

    hub.head = MOCK_LATER_COMMIT;
    assert_ok(reopen(MODEL, NULL), error);
    hub.forced = "200 OK\r\nX-Repo-Commit: " MOCK_LATER_COMMIT "\r\nETag: \"" MOCK_SMALL_ETAG "\"";
    assert_true(has_adapter());
}

static void works_with_a_plain_mirror(void **state) {
    (void)state;
    hub.is_mirror = true;
    assert_ok(reopen(MODEL, NULL), error);
    assert_fetches("config.json", MOCK_SMALL);
    assert_fetches(LARGE, MOCK_LARGE);
    assert_lacks("vocab.txt");
    assert_false(path_is_folder(KEPT ".no_exist"));
    assert_failed(reopen("owner/modle", NULL), ERROR_INPUT, "no such model (HTTP status 403)");
    assert_failed(reopen(MODEL, "v2"), ERROR_INPUT, "revision 'v2'");
}

static void follows_renamed_models_and_revisions(void **state) {
    (void)state;
    assert_ok(reopen("old-name", "refs/pr/1"), error);
    hub.head = MOCK_LATER_COMMIT;
    assert_fetches(LARGE, MOCK_LARGE);
    assert_holds("hub/models--old-name/snapshots/" MOCK_COMMIT "/" LARGE, MOCK_LARGE);
    assert_ok(reopen("old-name", "refs/pr/1"), error);
    assert_fetches(LARGE, MOCK_LARGE);
    assert_holds("hub/models--old-name/refs/refs/pr/1", MOCK_LATER_COMMIT);
    assert_int_equal(hub.storage.count, 1);
    assert_ok(reopen(MODEL, MOCK_COMMIT), error);
    assert_contains(repo_folder(repo), MOCK_COMMIT);
    assert_false(path_is_folder(KEPT "refs"));
}

static void explains_what_the_hub_refuses(void **state) {
    (void)state;
    assert_failed(reopen("owner/modle", NULL), ERROR_INPUT, "private, set HF_TOKEN");
    setenv("HF_TOKEN", "hush", 1);
    assert_failed(reopen("owner/modle", NULL), ERROR_INPUT, "check the token from HF_TOKEN");
    assert_null(strstr(error.message, "hush"));
    assert_failed(reopen(MODEL, "v2"), ERROR_INPUT, "no revision 'v2'");
    hub.forced = "401 Unauthorized\r\nX-Error-Code: GatedRepo";
    assert_failed(reopen(MODEL, NULL), ERROR_INPUT, "gated");
    hub.forced = "403 Forbidden\r\nX-Error-Code: GatedRepo";
    assert_failed(reopen(MODEL, NULL), ERROR_INPUT, "ask for access");
    hub.forced = BUSY;
    assert_failed(reopen(MODEL, NULL), ERROR_RUN, "status 503; check the network");
    require(folder_create("out", 0777, &error));
    assert_failed(reopen("out/checkpoint-5", NULL), ERROR_INPUT, "no such folder; check the");
    assert_false(path_is_folder("hub"));
}

static void keeps_bad_names_off_the_network(void **state) {
    (void)state;
    const char *names[] = {"./model", "/model", "a/b/c", "model/", "../a", "a--b", "a b", "a?b"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_failed(reopen(names[i], NULL), ERROR_INPUT, "no such folder");
    }
    require(file_write("config.json", "", 0, &error));
    assert_failed(reopen("config.json", NULL), ERROR_INPUT, "is a file");
    assert_failed(reopen("", NULL), ERROR_INPUT, "empty");
    assert_failed(reopen(MODEL, "../../x"), ERROR_INPUT, "cannot be a revision");
    assert_ok(reopen(".", NULL), error);
    assert_failed(repo_has(repo, "../x", &(bool){0}, &error), ERROR_INPUT, "not inside");
    assert_int_equal(hub.server.count, 0);
}

static void distrusts_the_names_that_a_server_gives(void **state) {
    (void)state;
    const char *answers[] = {
        "200 Please log in to this network",
        "200 OK\r\nX-Repo-Commit: " MOCK_COMMIT "\r\nETag: \"../x\"",
        "200 OK\r\nX-Repo-Commit: ../x\r\nETag: \"a\"",
        "200 OK\r\nX-Repo-Commit: " MOCK_LATER_COMMIT "\r\nETag: \"a\"",
    };
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        hub.forced = answers[i];
        assert_failed(reopen(MODEL, MOCK_COMMIT), ERROR_RUN, "does not answer like");
    }
    hub.forced = "200 OK\r\nX-Repo-Commit: " MOCK_COMMIT "\r\nETag: \"" MOCK_LARGE_ETAG "\"";
    assert_ok(reopen(MODEL, NULL), error);
    assert_failed(repo_fetch(repo, LARGE, &(Path){0}, NULL, &error), ERROR_RUN, "checksum");
}

static void falls_back_on_the_cache(void **state) {
    (void)state;
    assert_ok(reopen(MODEL, NULL), error);
    assert_fetches("config.json", MOCK_SMALL);
    assert_lacks("vocab.txt");
    hub.forced = BUSY;
    assert_failed(repo_has(repo, LARGE, &(bool){0}, &error), ERROR_RUN, "cannot fetch " LARGE);

    MockServer closed;
    mock_server_start(&closed, NULL, NULL);
    setenv("HF_ENDPOINT", closed.url, 1);
    assert_ok(reopen(MODEL, NULL), error);
    mock_server_stop(&closed);
    assert_contains(bytes_text(&notes), "Using the cached copy of " MODEL);
    assert_fetches("config.json", MOCK_SMALL);
    assert_failed(weights_open(repo, &error), ERROR_RUN, "model.safetensors is not in the cache");
    assert_failed(repo_fail_missing(repo, "vocab.txt", &error), ERROR_INPUT, "has no vocab.txt");
}

static void stays_offline_when_told(void **state) {
    (void)state;
    assert_ok(reopen(MODEL, NULL), error);
    assert_fetches("config.json", MOCK_SMALL);
    hub.server.count = 0;
    setenv("HF_HUB_OFFLINE", "True", 1);
    assert_ok(reopen(MODEL, MOCK_COMMIT) && reopen(MODEL, NULL), error);
    assert_fetches("config.json", MOCK_SMALL);
    assert_lacks("vocab.txt");
    assert_string_equal(bytes_text(&notes),
                        "Assuming that " MODEL " has no vocab.txt, as none is cached\n");
    assert_failed(weights_open(repo, &error), ERROR_INPUT, "HF_HUB_OFFLINE");
    assert_failed(reopen("old-name", NULL), ERROR_INPUT, "HF_HUB_OFFLINE");
    assert_int_equal(hub.server.count, 0);
}

static void fetches_pickled_weights_only_without_safetensors(void **state) {
    (void)state;
    hub.has_safetensors = true;
    assert_ok(reopen(MODEL, NULL), error);
    assert_failed(weights_open(repo, &error), ERROR_INPUT, "not a valid safetensors file");
    assert_null(strstr(hub.server.requests.data, LARGE));
    hub.has_safetensors = false;
    hub.head = MOCK_LATER_COMMIT;
    assert_ok(reopen(MODEL, NULL), error);
    assert_failed(weights_open(repo, &error), ERROR_INPUT, LARGE ": it does not start like");
    assert_int_equal(hub.storage.count, 1);
}

static void mends_a_damaged_cache(void **state) {
    (void)state;
    assert_ok(reopen(MODEL, NULL), error);
    assert_fetches(LARGE, MOCK_LARGE);
    require(unlink(KEPT "blobs/" MOCK_LARGE_ETAG) == 0);
    assert_fetches(LARGE, MOCK_LARGE);
    require(truncate(KEPT "blobs/" MOCK_LARGE_ETAG, 2) == 0);
    require(unlink(KEPT "snapshots/" MOCK_COMMIT "/" LARGE) == 0);
    assert_fetches(LARGE, MOCK_LARGE);
}

static void finish_as_the_lock_holder(void *lock, const Event *event) {
    assert_int_equal(event->kind, EVENT_NOTE);
    assert_contains(event->text, "Waiting for another process");
    require(file_write(KEPT "blobs/" MOCK_LARGE_ETAG, MOCK_LARGE, strlen(MOCK_LARGE), &error));
    close(*(int *)lock);
}

static void waits_for_another_downloader(void **state) {
    (void)state;
    require(folder_create("hub/.locks/models--owner--model", 0777, &error));
    int lock = creat("hub/.locks/models--owner--model/" MOCK_LARGE_ETAG ".lock", 0666);
    require(flock(lock, LOCK_EX) == 0);
    repo = repo_open((RepoRequest){.name = MODEL, .listener = {finish_as_the_lock_holder, &lock}},
                     &error);
    assert_ok(repo, error);
    assert_fetches(LARGE, MOCK_LARGE);
    assert_int_equal(hub.storage.count, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(fills_the_cache_in_the_shared_layout),
        TEST(asks_once_for_an_adapter),
        TEST(works_with_a_plain_mirror),
        TEST(follows_renamed_models_and_revisions),
        TEST(explains_what_the_hub_refuses),
        TEST(keeps_bad_names_off_the_network),
        TEST(distrusts_the_names_that_a_server_gives),
        TEST(falls_back_on_the_cache),
        TEST(stays_offline_when_told),
        TEST(fetches_pickled_weights_only_without_safetensors),
        TEST(mends_a_damaged_cache),
        TEST(waits_for_another_downloader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
