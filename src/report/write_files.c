#include "report/write_files.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/strings.h"
#include "report/page.h"

enum { SIZE_LIMIT = 64 << 20, RESUME_DATA_DIGITS = 7 };

/* Each has its format's version. */
static const char RESUME_DATA_START[] = "<!-- packtrain memo 1 ";
static const char CHECKSUM_START[] = "\n<!-- packtrain card 1: once edited, it is never replaced. ";

void write_files_remove_temporary(const char *folder) {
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

bool write_files_find_foreign_report(const char *folder, json_t **resume_data) {
    Bytes html = {0};
    bool is_foreign = find(folder, REPORT_FILE, &html) && !strstr(bytes_text(&html), PAGE_MARK);
    const char *start = is_foreign ? NULL : strstr(bytes_text(&html), RESUME_DATA_START);
    *resume_data =
        start ? json_loads(start + strlen(RESUME_DATA_START), JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    bytes_free(&html);
    return is_foreign;
}

bool write_files_report(const char *folder, Bytes *html, const json_t *resume_data, Error *error) {
    char *text = json_dumps(resume_data, JSON_COMPACT | JSON_REAL_PRECISION(RESUME_DATA_DIGITS));
    html->failed |= !text;
    bytes_printf(html, "%s", RESUME_DATA_START);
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

static void append_checksum(Bytes *markdown) {
    Hash hash = hash_start(HASH_XXH3);
    hash_add(&hash, bytes_text(markdown), markdown->size);
    Digest digest = {0};
    Error ignored;
    markdown->failed |= !hash_finish(&hash, &digest, &ignored);
    bytes_printf(markdown, "%s%s -->\n", CHECKSUM_START, digest.hex);
}

bool write_files_find_foreign_card(const char *folder) {
    Bytes found = {0};
    Bytes expected = {0};
    bool is_foreign = find(folder, CARD_FILE, &found);
    const char *checksum = strstr(bytes_text(&found), CHECKSUM_START);
    if (checksum) {
        bytes_append(&expected, found.data, (size_t)(checksum - found.data));
        append_checksum(&expected);
        is_foreign = expected.size != found.size || !string_equal(expected.data, found.data);
    }
    bytes_free(&found);
    bytes_free(&expected);
    return is_foreign;
}

void write_files_remove_card(const char *folder) {
    Path path;
    if (!write_files_find_foreign_card(folder) &&
        path_format(&path, &(Error){0}, "%s/" CARD_FILE, folder)) {
        file_remove(path.text);
    }
}

bool write_files_card(const char *folder, Bytes *markdown, Error *error) {
    append_checksum(markdown);
    return save(folder, CARD_FILE, markdown, error);
}
