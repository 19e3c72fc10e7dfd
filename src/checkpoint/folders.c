#include "checkpoint/folders.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/strings.h"
#include "checkpoint/state_file.h"
#include "model/sentence_config.h"
#include "text/tokenizer.h"

static const char PREFIX[] = "checkpoint-";
static const char DRAFT[] = ".packtrain-draft";
static const char BIN[] = ".packtrain-bin";

const char *checkpoint_file_name(size_t index) {
    static const char *const OWN[] = {
        MODEL_FILE,           OPTIMIZER_FILE,           STATE_FILE,
        "trainer_state.json", "generation_config.json", ADAPTER_FILE,
        ADAPTER_CONFIG,       ADAPTED_CONFIG,           SENTENCE_FILES};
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
static bool is_checkpoint_with(const char *output_dir, const char *name, const char *file,
                               Checkpoint *found) {
    const char *digits = string_starts_with(name, PREFIX) ? name + strlen(PREFIX) : "";
    size_t size = strspn(digits, "0123456789");
    const char *rest = digits + size + (digits[size] == '-');
    Error ignored;
    Path folder;
    if (size == 0 || rest[strspn(rest, "0123456789")] || strlen(name) >= sizeof found->name ||
        !exists(output_dir, name, S_IFDIR) ||
        !path_format(&folder, &ignored, "%s/%s", output_dir, name)) {
        return false;
    }
    found->step = strtoull(digits, NULL, 10);
    memcpy(found->name, name, strlen(name) + 1);
    return exists(folder.text, file, 0);
}

/* Trainer writes neither, and one may have been lost. */
static bool is_own_checkpoint(const char *output_dir, const char *name, Checkpoint *found) {
    return is_checkpoint_with(output_dir, name, STATE_FILE, found) ||
           is_checkpoint_with(output_dir, name, OPTIMIZER_FILE, found);
}

bool checkpoint_find_trainers(const char *output_dir, Checkpoint *found) {
    DIR *folder = opendir(output_dir);
    bool has_one = false;
    for (const struct dirent *entry; !has_one && folder && (entry = readdir(folder));) {
        has_one = !is_own_checkpoint(output_dir, entry->d_name, found) &&
                  is_checkpoint_with(output_dir, entry->d_name, "trainer_state.json", found);
    }
    if (folder) {
        closedir(folder);
    }
    return has_one;
}

static int newest_first(const void *left, const void *right) {
    const Checkpoint *a = left;
    const Checkpoint *b = right;
    return a->step != b->step ? (a->step > b->step ? -1 : 1) : strcmp(b->name, a->name);
}

bool checkpoint_list(const char *output_dir, Bytes *checkpoints, Error *error) {
    DIR *folder = opendir(output_dir);
    if (!folder) {
        return errno == ENOENT ||
               FAIL_RUN(error, "%s: cannot list the folder: %s", output_dir, strerror(errno));
    }
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        Checkpoint found = {0};
        if (is_own_checkpoint(output_dir, entry->d_name, &found)) {
            BYTES_PUSH(checkpoints, Checkpoint, found);
        }
    }
    closedir(folder);
    if (checkpoints->size > 0) {
        qsort(checkpoints->data, BYTES_COUNT(checkpoints, Checkpoint), sizeof(Checkpoint),
              newest_first);
    }
    return !checkpoints->failed || FAIL_MEMORY(error);
}

bool checkpoint_find(const char *output_dir, size_t step, Path *folder, Error *error) {
    Bytes all = {0};
    bool ok = checkpoint_list(output_dir, &all, error);
    size_t i = 0;
    while (i < BYTES_COUNT(&all, Checkpoint) && BYTES_ITEMS(&all, Checkpoint)[i].step != step) {
        i++;
    }
    ok = ok && (i < BYTES_COUNT(&all, Checkpoint)
                    ? path_format(folder, error, "%s/%s", output_dir,
                                  BYTES_ITEMS(&all, Checkpoint)[i].name)
                    : FAIL_INPUT(error, "%s has no %s%zu", output_dir, PREFIX, step));
    bytes_free(&all);
    return ok;
}

typedef enum { FOREIGN, TEMPORARY, FINAL } FileKind;

static FileKind kind_of(const char *name) {
    for (size_t i = 0; checkpoint_file_name(i); i++) {
        if (path_is_temporary_of(name, checkpoint_file_name(i))) {
            return TEMPORARY;
        }
        if (string_equal(name, checkpoint_file_name(i))) {
            return FINAL;
        }
    }
    return FOREIGN;
}

/* Removes packtrain's files up to that kind, and returns whether there are others. */
static bool clear(const char *path, FileKind most) {
    bool has_foreign = false;
    DIR *folder = opendir(path);
    for (const struct dirent *entry = folder ? readdir(folder) : NULL; entry;
         entry = readdir(folder)) {
        FileKind kind = kind_of(entry->d_name);
        Error ignored;
        Path file;
        if (string_equal(entry->d_name, POOLING_FOLDER) && exists(path, entry->d_name, S_IFDIR) &&
            path_format(&file, &ignored, "%s/%s", path, entry->d_name)) {
            has_foreign |= clear(file.text, most);
            (void)(most == FINAL && rmdir(file.text));
            continue;
        }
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

static void remove_folder(const char *output_dir, const char *name) {
    Error ignored;
    Path path;
    if (exists(output_dir, name, S_IFDIR) &&
        path_format(&path, &ignored, "%s/%s", output_dir, name)) {
        clear(path.text, FINAL);
        rmdir(path.text);
    }
}

static bool rename_in(const char *output_dir, const char *from, const char *to, Error *error) {
    Path paths[2];
    return path_format(&paths[0], error, "%s/%s", output_dir, from) &&
           path_format(&paths[1], error, "%s/%s", output_dir, to) &&
           (rename(paths[0].text, paths[1].text) == 0 ||
            FAIL_RUN(error, "%s: cannot create the folder: %s", paths[1].text, strerror(errno)));
}

/* Renames the folder first, so that no checkpoint is ever seen half deleted. Files that the user
 * put into it stay where they are. */
void checkpoint_remove(const char *output_dir, const char *name) {
    Error ignored;
    Path path;
    bool is_binned = path_format(&path, &ignored, "%s/%s", output_dir, name) &&
                     !clear(path.text, FOREIGN) && rename_in(output_dir, name, BIN, &ignored);
    remove_folder(output_dir, is_binned ? BIN : name);
}

void checkpoint_clean_up(const char *output_dir) {
    remove_folder(output_dir, DRAFT);
    remove_folder(output_dir, BIN);
    clear(output_dir, TEMPORARY);
}

bool checkpoint_begin(const char *output_dir, Path *draft, Error *error) {
    remove_folder(output_dir, DRAFT);
    return path_format(draft, error, "%s/%s", output_dir, DRAFT) &&
           folder_create(draft->text, 0777, error);
}

bool checkpoint_publish(const char *output_dir, size_t step, Error *error) {
    Checkpoint plain = {.step = step};
    snprintf(plain.name, sizeof plain.name, "%s%zu", PREFIX, step);
    Checkpoint chosen = plain;
    for (int number = 1; exists(output_dir, chosen.name, 0); number++) {
        snprintf(chosen.name, sizeof chosen.name, "%s%zu-%d", PREFIX, step, number);
    }
    Path draft;
    Bytes earlier = {0};
    bool ok = path_format(&draft, error, "%s/%s", output_dir, DRAFT) &&
              folder_sync(draft.text, error) && checkpoint_list(output_dir, &earlier, error) &&
              rename_in(output_dir, DRAFT, chosen.name, error) && folder_sync(output_dir, error);
    for (size_t i = 0; ok && i < BYTES_COUNT(&earlier, Checkpoint); i++) {
        if (BYTES_ITEMS(&earlier, Checkpoint)[i].step == step) {
            checkpoint_remove(output_dir, BYTES_ITEMS(&earlier, Checkpoint)[i].name);
        }
    }
    bytes_free(&earlier);
    return ok && (exists(output_dir, plain.name, 0) ||
                  rename_in(output_dir, chosen.name, plain.name, error));
}
