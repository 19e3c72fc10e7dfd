#include "checkpoint/folders.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/strings.h"
#include "checkpoint/state_file.h"
#include "text/tokenizer.h"

static const char PREFIX[] = "checkpoint-";
static const char DRAFT[] = ".packtrain-draft";
static const char BIN[] = ".packtrain-bin";

const char *shelf_file_name(size_t index) {
    static const char *const OWN[] = {MODEL_FILE, OPTIMIZER_FILE, STATE_FILE, "trainer_state.json",
                                      "generation_config.json"};
    return index < COUNT_OF(OWN) ? OWN[index] : TOKENIZER_FILES[index - COUNT_OF(OWN)];
}

static bool exists(const char *folder, const char *name, mode_t type) {
    Error ignored;
    Path path;
    struct stat status;
    return path_format(&path, &ignored, "%s/%s", folder, name) && lstat(path.text, &status) == 0 &&
           (type == 0 || (status.st_mode & S_IFMT) == type);
}

/* Whether the name is that of a checkpoint folder which has such a file. */
static bool is_checkpoint_with(const char *shelf, const char *name, const char *file,
                               Shelved *found) {
    const char *digits = string_starts_with(name, PREFIX) ? name + strlen(PREFIX) : "";
    size_t size = strspn(digits, "0123456789");
    const char *rest = digits + size + (digits[size] == '-');
    Error ignored;
    Path folder;
    if (size == 0 || rest[strspn(rest, "0123456789")] || strlen(name) >= sizeof found->name ||
        !exists(shelf, name, S_IFDIR) || !path_format(&folder, &ignored, "%s/%s", shelf, name)) {
        return false;
    }
    found->step = strtoull(digits, NULL, 10);
    memcpy(found->name, name, strlen(name) + 1);
    return exists(folder.text, file, 0);
}

/* Trainer writes neither, and one may have been lost. */
static bool is_own_checkpoint(const char *shelf, const char *name, Shelved *found) {
    return is_checkpoint_with(shelf, name, STATE_FILE, found) ||
           is_checkpoint_with(shelf, name, OPTIMIZER_FILE, found);
}

bool shelf_find_trainers(const char *shelf, Shelved *found) {
    DIR *folder = opendir(shelf);
    bool has_one = false;
    for (const struct dirent *entry; !has_one && folder && (entry = readdir(folder));) {
        has_one = !is_own_checkpoint(shelf, entry->d_name, found) &&
                  is_checkpoint_with(shelf, entry->d_name, "trainer_state.json", found);
    }
    if (folder) {
        closedir(folder);
    }
    return has_one;
}

static int newest_first(const void *left, const void *right) {
    const Shelved *a = left;
    const Shelved *b = right;
    return a->step != b->step ? (a->step > b->step ? -1 : 1) : strcmp(b->name, a->name);
}

bool shelf_list(const char *shelf, Bytes *checkpoints, Error *error) {
    DIR *folder = opendir(shelf);
    if (!folder) {
        return errno == ENOENT ||
               FAIL_RUN(error, "%s: cannot list the folder: %s", shelf, strerror(errno));
    }
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        Shelved found = {0};
        if (is_own_checkpoint(shelf, entry->d_name, &found)) {
            BYTES_PUSH(checkpoints, Shelved, found);
        }
    }
    closedir(folder);
    if (checkpoints->size > 0) {
        qsort(checkpoints->data, BYTES_COUNT(checkpoints, Shelved), sizeof(Shelved), newest_first);
    }
    return !checkpoints->failed || FAIL_MEMORY(error);
}

bool shelf_find(const char *shelf, size_t step, Path *folder, Error *error) {
    Bytes all = {0};
    bool ok = shelf_list(shelf, &all, error);
    size_t i = 0;
    while (i < BYTES_COUNT(&all, Shelved) && BYTES_ITEMS(&all, Shelved)[i].step != step) {
        i++;
    }
    ok = ok && (i < BYTES_COUNT(&all, Shelved)
                    ? path_format(folder, error, "%s/%s", shelf, BYTES_ITEMS(&all, Shelved)[i].name)
                    : FAIL_INPUT(error, "%s has no %s%zu", shelf, PREFIX, step));
    bytes_free(&all);
    return ok;
}

typedef enum { FOREIGN, TEMPORARY, FINAL } FileKind;

static FileKind kind_of(const char *name) {
    for (size_t i = 0; shelf_file_name(i); i++) {
        if (path_is_temporary_of(name, shelf_file_name(i))) {
            return TEMPORARY;
        }
        if (string_equal(name, shelf_file_name(i))) {
            return FINAL;
        }
    }
    return FOREIGN;
}

/* Removes the own files up to that kind, and returns whether there are foreign ones. */
static bool clear(const char *path, FileKind most) {
    bool has_foreign = false;
    DIR *folder = opendir(path);
    for (const struct dirent *entry = folder ? readdir(folder) : NULL; entry;
         entry = readdir(folder)) {
        FileKind kind = kind_of(entry->d_name);
        Error ignored;
        Path file;
        has_foreign |= kind == FOREIGN && !string_equal(entry->d_name, ".") &&
                       !string_equal(entry->d_name, "..");
        if (kind != FOREIGN && kind <= most &&
            path_format(&file, &ignored, "%s/%s", path, entry->d_name)) {
            file_remove(file.text);
        }
    }
    if (folder) {
        closedir(folder);
    }
    return has_foreign;
}

static void remove_folder(const char *shelf, const char *name) {
    Error ignored;
    Path path;
    if (exists(shelf, name, S_IFDIR) && path_format(&path, &ignored, "%s/%s", shelf, name)) {
        clear(path.text, FINAL);
        rmdir(path.text);
    }
}

static bool rename_in(const char *shelf, const char *from, const char *to, Error *error) {
    Path paths[2];
    return path_format(&paths[0], error, "%s/%s", shelf, from) &&
           path_format(&paths[1], error, "%s/%s", shelf, to) &&
           (rename(paths[0].text, paths[1].text) == 0 ||
            FAIL_RUN(error, "%s: cannot create the folder: %s", paths[1].text, strerror(errno)));
}

/* By way of the bin, so that no checkpoint is ever seen half deleted. But the user's own files stay
 * where they are. */
void shelf_remove(const char *shelf, const char *name) {
    Error ignored;
    Path path;
    bool is_binned = path_format(&path, &ignored, "%s/%s", shelf, name) &&
                     !clear(path.text, FOREIGN) && rename_in(shelf, name, BIN, &ignored);
    remove_folder(shelf, is_binned ? BIN : name);
}

void shelf_sweep(const char *shelf) {
    remove_folder(shelf, DRAFT);
    remove_folder(shelf, BIN);
    clear(shelf, TEMPORARY);
}

bool shelf_begin(const char *shelf, Path *draft, Error *error) {
    remove_folder(shelf, DRAFT);
    return path_format(draft, error, "%s/%s", shelf, DRAFT) &&
           folder_create(draft->text, 0777, error);
}

bool shelf_publish(const char *shelf, size_t step, Error *error) {
    Shelved plain = {.step = step};
    snprintf(plain.name, sizeof plain.name, "%s%zu", PREFIX, step);
    Shelved chosen = plain;
    for (int number = 1; exists(shelf, chosen.name, 0); number++) {
        snprintf(chosen.name, sizeof chosen.name, "%s%zu-%d", PREFIX, step, number);
    }
    Path draft;
    Bytes earlier = {0};
    bool ok = path_format(&draft, error, "%s/%s", shelf, DRAFT) && folder_sync(draft.text, error) &&
              shelf_list(shelf, &earlier, error) && rename_in(shelf, DRAFT, chosen.name, error) &&
              folder_sync(shelf, error);
    for (size_t i = 0; ok && i < BYTES_COUNT(&earlier, Shelved); i++) {
        if (BYTES_ITEMS(&earlier, Shelved)[i].step == step) {
            shelf_remove(shelf, BYTES_ITEMS(&earlier, Shelved)[i].name);
        }
    }
    bytes_free(&earlier);
    return ok && (exists(shelf, plain.name, 0) || rename_in(shelf, chosen.name, plain.name, error));
}
