#include "report/papers.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/strings.h"
#include "report/page.h"

enum { SIZE_LIMIT = 64 << 20, MEMO_DIGITS = 7 };

/* Each has its format's version. */
static const char MEMO_START[] = "<!-- packtrain memo 1 ";
static const char SEAL_START[] = "\n<!-- packtrain card 1: once edited, it is never replaced. ";

void papers_sweep(const char *folder) {
    DIR *listing = opendir(folder);
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        Error ignored;
        Path path;
        if ((path_is_temporary_of(entry->d_name, REPORT_FILE) ||
             path_is_temporary_of(entry->d_name, CARD_FILE)) &&
            path_format(&path, &ignored, "%s/%s", folder, entry->d_name)) {
            file_remove(path.text);
        }
    }
    if (listing) {
        closedir(listing);
    }
}

/* Whether anything has that name. `content` stays empty unless it is a plain file. */
static bool find(const char *folder, const char *name, Bytes *content) {
    Error ignored;
    Path path;
    struct stat status;
    if (!path_format(&path, &ignored, "%s/%s", folder, name)) {
        return false;
    }
    if (lstat(path.text, &status) != 0) {
        return !path_lacks_file(path.text);
    }
    if (S_ISREG(status.st_mode) && !file_read(path.text, SIZE_LIMIT, content, &ignored)) {
        bytes_truncate(content, 0);
    }
    return true;
}

static bool save(const char *folder, const char *name, const Bytes *content, Error *error) {
    Path path;
    return (!content->failed || FAIL_MEMORY(error)) &&
           path_format(&path, error, "%s/%s", folder, name) &&
           file_write(path.text, content->data, content->size, error);
}

bool papers_find_foreign_report(const char *folder, json_t **memo) {
    Bytes html = {0};
    bool is_foreign = find(folder, REPORT_FILE, &html) && !strstr(bytes_text(&html), PAGE_MARK);
    const char *start = is_foreign ? NULL : strstr(bytes_text(&html), MEMO_START);
    *memo = start ? json_loads(start + strlen(MEMO_START), JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    bytes_free(&html);
    return is_foreign;
}

bool papers_save_report(const char *folder, Bytes *html, const json_t *memo, Error *error) {
    char *text = json_dumps(memo, JSON_COMPACT | JSON_REAL_PRECISION(MEMO_DIGITS));
    html->failed |= !text;
    bytes_printf(html, "%s", MEMO_START);
    for (const char *at = text; at && *at;) { /* so that no text in it can end the comment */
        size_t size = strcspn(at, "<>");
        bytes_append(html, at, size);
        at += size;
        if (*at) {
            bytes_printf(html, "\\u%04x", (unsigned)*at++);
        }
    }
    bytes_printf(html, " -->\n");
    free(text);
    return save(folder, REPORT_FILE, html, error);
}

static void append_seal(Bytes *markdown) {
    Hash hash = hash_start(HASH_XXH3);
    hash_add(&hash, bytes_text(markdown), markdown->size);
    Digest digest = {0};
    Error ignored;
    markdown->failed |= !hash_finish(&hash, &digest, &ignored);
    bytes_printf(markdown, "%s%s -->\n", SEAL_START, digest.hex);
}

bool papers_find_foreign_card(const char *folder) {
    Bytes found = {0};
    Bytes sealed = {0};
    bool is_foreign = find(folder, CARD_FILE, &found);
    const char *seal = strstr(bytes_text(&found), SEAL_START);
    if (seal) {
        bytes_append(&sealed, found.data, (size_t)(seal - found.data));
        append_seal(&sealed);
        is_foreign = sealed.size != found.size || !string_equal(sealed.data, found.data);
    }
    bytes_free(&found);
    bytes_free(&sealed);
    return is_foreign;
}

bool papers_save_card(const char *folder, Bytes *markdown, Error *error) {
    append_seal(markdown);
    return save(folder, CARD_FILE, markdown, error);
}
