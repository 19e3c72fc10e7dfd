#include "run/manifest.h"

#include <sys/stat.h>

#include "base/json.h"
#include "base/strings.h"
#include "store/file_digests.h"

enum { FORMAT_VERSION = 1 };

/* A damaged manifest lists no file, so all are taken for the user's and are safe. */
bool manifest_read(Manifest *manifest, const char *folder, Error *error) {
    *manifest = (Manifest){folder, json_object(), json_object()};
    Path path;
    if (!((manifest->files && manifest->origins) || FAIL_MEMORY(error)) ||
        !path_format(&path, error, "%s/" MANIFEST_FILE, folder)) {
        return false;
    }
    json_t *json = path_is_file(path.text) ? json_read_object(path.text, &(Error){0}) : NULL;
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach (json_object_get(json, "files"), name, entry) {
        if (file_name_is_plain(name)) {
            json_object_set(manifest->files, name, entry);
        }
    }
    json_object_update(manifest->origins, json_object_get(json, "origins"));
    json_int_t version = json_integer_value(json_object_get(json, "format_version"));
    json_decref(json);
    return version <= FORMAT_VERSION ||
           FAIL_RUN(error,
                    "%s: a newer packtrain saved it; upgrade, or choose another --output_dir",
                    path.text);
}

bool manifest_write(const Manifest *manifest, Error *error) {
    Path path;
    if (!path_format(&path, error, "%s/" MANIFEST_FILE, manifest->folder)) {
        return false;
    }
    if (json_object_size(manifest->files) == 0) {
        file_remove(path.text);
        return true;
    }
    json_t *json = json_pack("{s:i, s:O, s:O}", "format_version", FORMAT_VERSION, "files",
                             manifest->files, "origins", manifest->origins);
    bool ok = json ? json_write(path.text, json, JSON_INDENT(2) | JSON_SORT_KEYS, error)
                   : FAIL_MEMORY(error);
    json_decref(json);
    return ok;
}

void manifest_free(Manifest *manifest) {
    json_decref(manifest->files);
    json_decref(manifest->origins);
    *manifest = (Manifest){0};
}

bool manifest_lists(const Manifest *manifest, const char *name) {
    return json_object_get(manifest->files, name) != NULL;
}

static bool is_in(const json_t *entry, const char *group) {
    return string_equal(json_string_value(json_object_get(entry, "group")), group);
}

static bool has_digest(const json_t *entry) {
    return json_object_get(entry, "bytes") != NULL;
}

/* The size of a regular file, or -1. */
static json_int_t find_file(const Manifest *manifest, const char *name, Path *path) {
    struct stat status;
    return path_format(path, &(Error){0}, "%s/%s", manifest->folder, name) &&
                   lstat(path->text, &status) == 0 && S_ISREG(status.st_mode)
               ? status.st_size
               : -1;
}

bool manifest_is_intact(const Manifest *manifest, const char *name) {
    const json_t *entry = json_object_get(manifest->files, name);
    Path path;
    json_int_t size = entry ? find_file(manifest, name, &path) : -1;
    Digest digest;
    return size >= 0 &&
           (!has_digest(entry) ||
            (size == json_integer_value(json_object_get(entry, "bytes")) &&
             file_digest(path.text, &digest, &(Error){0}) &&
             string_equal(digest.hex, json_string_value(json_object_get(entry, "xxh3")))));
}

/* The damage that a power loss or a mounted drive can do to a file. */
static bool is_cut_short(const Manifest *manifest, const char *name) {
    const json_t *entry = json_object_get(manifest->files, name);
    Path path;
    json_int_t size = find_file(manifest, name, &path);
    if (size < 0 || size >= json_integer_value(json_object_get(entry, "bytes"))) {
        return false;
    }
    if (string_ends_with(name, ".safetensors")) {
        Weights *weights = weights_open_file(path.text, &(Error){0});
        weights_close(weights);
        return !weights;
    }
    if (string_ends_with(name, ".json")) {
        json_error_t problem;
        json_t *json = json_load_file(path.text, JSON_DECODE_INT_AS_REAL, &problem);
        json_decref(json);
        return !json;
    }
    return size == 0;
}

bool manifest_owns(const Manifest *manifest, const char *name) {
    return manifest_is_intact(manifest, name) || is_cut_short(manifest, name);
}

json_t *manifest_names(const Manifest *manifest, const char *group) {
    json_t *names = json_array();
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach (manifest->files, name, entry) {
        if (is_in(entry, group)) {
            json_array_append_new(names, json_string(name));
        }
    }
    return names;
}

void manifest_add(Manifest *manifest, const char *name, const char *group, json_t *file_entry) {
    json_t *entry = json_pack("{s:s}", "group", group);
    json_object_update(entry, file_entry);
    json_object_set_new(manifest->files, name, entry);
}

void manifest_drop(Manifest *manifest, const char *name) {
    json_object_del(manifest->files, name);
}

bool manifest_add_digests(Manifest *manifest, Error *error) {
    json_t *digests = json_object();
    bool ok = true;
    const char *name = NULL;
    json_t *entry = NULL;
    void *next = NULL;
    json_object_foreach_safe(manifest->files, next, name, entry) {
        Path path;
        if (has_digest(entry)) {
            continue;
        }
        if (find_file(manifest, name, &path) < 0) {
            manifest_drop(manifest, name);
        } else if (ok && !is_in(entry, SUMMARY_GROUP)) {
            ok = file_digests_add(digests, manifest->folder, name, error);
            json_object_update(entry, json_object_get(digests, name));
        }
    }
    json_decref(digests);
    return ok;
}

const char *manifest_origin(const Manifest *manifest, const char *group, const char *key) {
    return json_string_value(json_object_get(json_object_get(manifest->origins, group), key));
}

void manifest_set_origin(Manifest *manifest, const char *group, const char *model,
                         const char *inputs) {
    json_object_del(manifest->origins, group);
    if (model) {
        json_object_set_new(manifest->origins, group,
                            json_pack("{s:s, s:s*}", "model", model, "inputs", inputs));
    }
}
