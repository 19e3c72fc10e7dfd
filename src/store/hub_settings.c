#include "store/hub_settings.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/strings.h"
#include "net/url.h"

/* The first of the two names that has a value, or NULL. */
static const char *first_set(const char *name, const char *old_name) {
    return string_from_environment(name)       ? name
           : string_from_environment(old_name) ? old_name
                                               : NULL;
}

static const char *value_of(const char *name) {
    return name ? string_from_environment(name) : NULL;
}

static bool is_true(const char *name) {
    const char *value = value_of(name);
    return value && (string_equal(value, "1") || strcasecmp(value, "true") == 0 ||
                     strcasecmp(value, "yes") == 0 || strcasecmp(value, "on") == 0);
}

static long read_timeout(const char *name, long usual) {
    enum { DAY = 24 * 60 * 60 };
    const char *value = value_of(name);
    long seconds = value ? strtol(value, NULL, 10) : 0;
    return seconds <= 0 ? usual : seconds < DAY ? seconds : DAY;
}

static bool expand_tilde(const char *text, Path *path, Error *error) {
    const char *home = value_of("HOME");
    bool expands = home && (string_equal(text, "~") || string_starts_with(text, "~/"));
    return path_format(path, error, "%s%s", expands ? home : "", text + expands);
}

/* `chosen` if there is one, else `usual` in the Hugging Face home folder. */
static bool locate(const char *chosen, const char *usual, Path *path, Error *error) {
    if (chosen) {
        return expand_tilde(chosen, path, error);
    }
    const char *home = value_of("HF_HOME");
    return (home ? expand_tilde(home, path, error) : path_user_cache(path, error)) &&
           path_format(path, error, "%s%s/%s", path->text, home ? "" : "/huggingface", usual);
}

static bool read_endpoint(Path *endpoint, Error *error) {
    const char *url = value_of("HF_ENDPOINT");
    url = url ? url : "https://huggingface.co";
    int length = (int)strlen(url);
    while (length && url[length - 1] == '/') {
        length--;
    }
    return (url_origin(url, &(Origin){0}) ||
            FAIL_INPUT(error, "HF_ENDPOINT must be an address that starts with https:// or "
                              "http://; correct it or unset it")) &&
           path_format(endpoint, error, "%.*s", length, url);
}

/* A token goes into a header, where a line break would start another one. */
static bool keep_token(const char *text, const char *source, HubSettings *settings, Error *error) {
    const char *blanks = " \t\r\n";
    text += string_starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    text += strspn(text, blanks);
    size_t length = 0;
    while (text[length] > ' ' && text[length] <= '~') {
        length++;
    }
    if (length >= sizeof settings->token || text[length + strspn(text + length, blanks)]) {
        return FAIL_INPUT(error, "%s must hold one Hugging Face token and nothing else", source);
    }
    memcpy(settings->token, text, length);
    settings->token_source = source;
    return true;
}

static bool read_token(const char *given, HubSettings *settings, Error *error) {
    if (given && *given) {
        return keep_token(given, "--token", settings, error);
    }
    if (is_true("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
        return true;
    }
    const char *variable = first_set("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN");
    if (variable) {
        return keep_token(value_of(variable), variable, settings, error);
    }
    Path path;
    Bytes content = {0};
    bool has_file = locate(value_of("HF_TOKEN_PATH"), "token", &path, &(Error){0}) &&
                    file_read(path.text, sizeof settings->token, &content, &(Error){0});
    bool ok = !has_file || keep_token(bytes_text(&content), "the token file", settings, error);
    if (!ok) {
        error_prefix(error, "%s: ", path.text);
    }
    bytes_free(&content);
    return ok;
}

bool hub_settings_read(const char *cache_dir, const char *token, HubSettings *settings,
                       Error *error) {
    const char *offline = first_set("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE");
    *settings = (HubSettings){.offline_by = is_true(offline) ? offline : NULL,
                              .lookup_timeout = read_timeout("HF_HUB_ETAG_TIMEOUT", 10),
                              .download_timeout = read_timeout("HF_HUB_DOWNLOAD_TIMEOUT", 30)};
    if (!cache_dir || !*cache_dir) {
        cache_dir = value_of(first_set("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"));
    }
    return locate(cache_dir, "hub", &settings->cache, error) &&
           (settings->offline_by ||
            (read_endpoint(&settings->endpoint, error) && read_token(token, settings, error)));
}
