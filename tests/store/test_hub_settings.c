#include "support/support.h"

#include <stdlib.h>
#include <string.h>

#include "store/hub_settings.h"

static Error error;
static HubSettings settings;

static int set_up(void **state) {
    (void)state;
    const char *home = scratch_path("home");
    return clearenv() | setenv("HOME", home, 1);
}

static void read_with(const char *name, const char *value) {
    setenv(name, value, 1);
    assert_ok(hub_settings_read(NULL, NULL, &settings, &error), error);
}

static void finds_the_cache_in_order_of_precedence(void **state) {
    (void)state;
    const char *steps[][3] = {
        {"HF_HOME", "", "home/.cache/huggingface/hub"},
        {"XDG_CACHE_HOME", scratch_path("xdg"), "xdg/huggingface/hub"},
        {"HF_HOME", "~/hf", "home/hf/hub"},
        {"HUGGINGFACE_HUB_CACHE", "~/old", "home/old"},
        {"HF_HUB_CACHE", scratch_path("new"), "new"},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        read_with(steps[i][0], steps[i][1]);
        assert_string_equal(settings.cache.text, scratch_path(steps[i][2]));
    }
    assert_ok(hub_settings_read("given", NULL, &settings, &error), error);
    assert_string_equal(settings.cache.text, "given");
}

static void finds_the_token_in_order_of_precedence(void **state) {
    (void)state;
    scratch_write_text("home/hf/token", "\xef\xbb\xbfsaved\r\n");
    const char *steps[][3] = {
        {"HF_TOKEN", "", ""},
        {"HF_HOME", "~/hf", "saved"},
        {"HF_TOKEN_PATH", scratch_write_text("elsewhere", "moved"), "moved"},
        {"HUGGING_FACE_HUB_TOKEN", "old", "old"},
        {"HF_TOKEN", " new\n", "new"},
        {"HF_HUB_DISABLE_IMPLICIT_TOKEN", "1", ""},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        read_with(steps[i][0], steps[i][1]);
        assert_string_equal(settings.token, steps[i][2]);
    }
    assert_ok(hub_settings_read(NULL, "given", &settings, &error), error);
    assert_string_equal(settings.token, "given");

    assert_false(hub_settings_read(NULL, "hush\r\nHost: x", &settings, &error));
    assert_contains(error.message, "--token must hold one");
    assert_null(strstr(error.message, "hush"));
}

static void reads_endpoint_timeouts_and_offline_mode(void **state) {
    (void)state;
    read_with("HF_HUB_ETAG_TIMEOUT", "99999999999999999999");
    assert_int_equal(settings.lookup_timeout, 24 * 60 * 60);
    read_with("HF_HUB_DOWNLOAD_TIMEOUT", "300");
    assert_int_equal(settings.download_timeout, 300);
    read_with("TRANSFORMERS_OFFLINE", "YES");
    assert_string_equal(settings.offline_by, "TRANSFORMERS_OFFLINE");
    read_with("HF_HUB_OFFLINE", "0");
    assert_null(settings.offline_by);
    assert_string_equal(settings.endpoint.text, "https://huggingface.co");
    read_with("HF_ENDPOINT", "https://mirror.example/hf/");
    assert_string_equal(settings.endpoint.text, "https://mirror.example/hf");

    setenv("HF_ENDPOINT", "mirror.example", 1);
    assert_false(hub_settings_read(NULL, NULL, &settings, &error));
    assert_int_equal(error.kind, ERROR_INPUT);
    assert_contains(error.message, "HF_ENDPOINT");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(finds_the_cache_in_order_of_precedence, set_up),
        cmocka_unit_test_setup(finds_the_token_in_order_of_precedence, set_up),
        cmocka_unit_test_setup(reads_endpoint_timeouts_and_offline_mode, set_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
