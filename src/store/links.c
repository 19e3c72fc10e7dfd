#include "store/links.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/strings.h"

/* Whether `path` starts with the first `size` bytes of `folder` and then with `rest`. */
static bool is_under(const char *path, const char *folder, size_t size, const char *rest) {
    return strncmp(path, folder, size) == 0 && string_starts_with(path + size, rest);
}

/* CACHE/models--NAME/snapshots/COMMIT links into CACHE/models--NAME/blobs, and huggingface_hub may
 * link those on into CACHE/blobs. */
static bool is_blob_of(const char *path, const char *folder) {
    for (const char *model = folder; (model = strstr(model, "/models--")); model++) {
        const char *end = strchrnul(model + 1, '/');
        if (string_starts_with(end, "/snapshots/") &&
            (is_under(path, folder, (size_t)(end - folder), "/blobs/") ||
             is_under(path, folder, (size_t)(model - folder), "/blobs/"))) {
            return true;
        }
    }
    return false;
}

bool links_stay_inside(const char *folder, const char *path, Error *error) {
    Path home;
    Path target;
    if (!realpath(folder, home.text) || !realpath(path, target.text)) {
        return FAIL_INPUT(error, "%s: cannot read the file: %s", path, strerror(errno));
    }
    size_t size = string_equal(home.text, "/") ? 0 : strlen(home.text);
    return is_under(target.text, home.text, size, "/") || is_blob_of(target.text, home.text) ||
           FAIL_INPUT(error,
                      "%s: this is a link to %s, outside the model's folder; if you trust it, copy "
                      "the folder with 'cp -rL'",
                      path, target.text);
}
