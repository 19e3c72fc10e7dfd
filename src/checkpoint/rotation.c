#include "checkpoint/rotation.h"

#include <errno.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/memory.h"
#include "base/sizes.h"
#include "base/strings.h"
#include "checkpoint/folders.h"
#include "checkpoint/resume.h"
#include "plan/intervals.h"
#include "store/file_digests.h"

/* Two, as the newest writes to a mounted drive can be lost with the machine. */
enum { SAFETY_CHECKPOINTS = 2 };

enum { FUSE_FILE_SYSTEM = 0x65735546 };

/* Gives STAGE_COUNT for a damaged checkpoint. Returns false if a failed read leaves that unknown.
 */
static bool find_stage(const char *output_dir, const char *name, Stage *stage) {
    Error cause;
    Path folder;
    SavedState state = {0};
    bool is_whole = path_format(&folder, &cause, "%s/%s", output_dir, name) &&
                    state_read(&state, folder.text, &cause) &&
                    file_digests_check_sizes(state.digests, folder.text, &cause);
    *stage = is_whole ? state.stage : STAGE_COUNT;
    state_free(&state);
    return is_whole || cause.kind == ERROR_INPUT;
}

void rotation_apply(const CheckpointSettings *settings, size_t step, Best best, bool has_ended) {
    const char *output_dir = settings->output_dir;
    Error ignored;
    Bytes list = {0};
    (void)checkpoint_list(output_dir, &list, &ignored);
    size_t limit = settings->limit > 0 ? settings->limit : SIZE_MAX;
    size_t kept = best.saved_step > 0;
    size_t whole = 0;
    size_t resumable = 0;
    for (size_t i = 0; i < BYTES_COUNT(&list, Checkpoint); i++) {
        const Checkpoint *checkpoint = &BYTES_ITEMS(&list, Checkpoint)[i];
        Stage stage = STAGE_COUNT;
        if (checkpoint->step > step || !find_stage(output_dir, checkpoint->name, &stage)) {
            continue;
        }
        bool can_resume = stage_can_resume(stage);
        bool is_best = checkpoint->step == best.saved_step;
        bool is_spared = whole == 0 || is_best || (can_resume && resumable == 0 && !has_ended);
        bool is_needless = stage == STAGE_SAFETY ? resumable >= (has_ended ? 1 : SAFETY_CHECKPOINTS)
                                                 : stage == STAGE_COUNT && limit < SIZE_MAX;
        if (!is_spared && (is_needless || kept >= limit)) {
            checkpoint_remove(output_dir, checkpoint->name);
        } else if (stage != STAGE_COUNT) {
            kept += !is_best;
            whole++;
            resumable += can_resume;
        }
    }
    bytes_free(&list);
}

/* The message of a failed write ends with the system's reason. */
static bool is_full_disk(const Error *failure) {
    return failure->kind == ERROR_RUN && (string_ends_with(failure->message, strerror(ENOSPC)) ||
                                          string_ends_with(failure->message, strerror(EDQUOT)));
}

static bool find_superseded(const char *output_dir, size_t step, const size_t best_steps[2],
                            Checkpoint *oldest) {
    Error ignored;
    Bytes list = {0};
    (void)checkpoint_list(output_dir, &list, &ignored);
    bool has_whole = false;
    bool has_resumable = false;
    bool found = false;
    for (size_t i = 0; i < BYTES_COUNT(&list, Checkpoint); i++) {
        Checkpoint checkpoint = BYTES_ITEMS(&list, Checkpoint)[i];
        Stage stage = STAGE_COUNT;
        if (checkpoint.step > step || !find_stage(output_dir, checkpoint.name, &stage)) {
            continue;
        }
        if (has_whole && (has_resumable || !stage_can_resume(stage)) &&
            checkpoint.step != best_steps[0] && checkpoint.step != best_steps[1]) {
            *oldest = checkpoint;
            found = true;
        }
        has_whole |= stage != STAGE_COUNT;
        has_resumable |= stage_can_resume(stage);
    }
    bytes_free(&list);
    return found;
}

bool rotation_make_room(const char *output_dir, size_t step, const size_t best_steps[2],
                        const Error *failure, Bytes *removed) {
    Checkpoint oldest;
    if (!is_full_disk(failure) || !find_superseded(output_dir, step, best_steps, &oldest)) {
        return false;
    }
    checkpoint_remove(output_dir, oldest.name);
    Checkpoint next;
    if (find_superseded(output_dir, step, best_steps, &next) &&
        string_equal(next.name, oldest.name)) {
        return false; /* it cannot be removed */
    }
    bytes_printf(removed, "%s%s", removed->size > 0 ? ", " : "", oldest.name);
    return true;
}

void rotation_report_room(Listener listener, const char *output_dir, Bytes *removed) {
    if (removed->size > 0) {
        event_warning(listener,
                      "the disk is full, so %s loses %s to make room; the newest and the best "
                      "checkpoint stay",
                      output_dir, bytes_text(removed));
    }
    bytes_free(removed);
}

static size_t count_scheduled(const Plan *plan, size_t first_step) {
    size_t interval = interval_length(plan, plan->settings.intervals.save);
    return interval > 0 && first_step < plan->steps
               ? divide_up(plan->steps, interval) - first_step / interval
               : 0;
}

void rotation_check_disk(const CheckpointSettings *settings, const Plan *plan, size_t first_step,
                         int64_t weights, int64_t moments) {
    struct statfs disk;
    if (statfs(settings->output_dir, &disk) != 0 || disk.f_blocks == 0) {
        return;
    }
    size_t count = count_scheduled(plan, first_step) + settings->keeps_best;
    count = larger(count, settings->seconds_apart > 0);
    if (settings->limit > 0) { /* a new one is whole before an old one goes */
        count = smaller(count, larger(settings->limit, 1 + settings->keeps_best) + 1);
    }
    int64_t each = weights + (settings->saves_only_model ? 0 : moments);
    double needed = (double)count * (double)each + (double)weights;
    int64_t room = (int64_t)disk.f_bavail * disk.f_bsize;
    if (needed > (double)room) {
        event_warning(settings->listener,
                      "%s has %s free, but the model and %zu %s of %s need %s, so the oldest will "
                      "make room; free some space, or "
                      "keep fewer with --save_total_limit",
                      settings->output_dir, memory_text(room).text, count,
                      count == 1 ? "checkpoint" : "checkpoints", memory_text(each).text,
                      memory_text(needed < 0x1p62 ? (int64_t)needed : INT64_MAX).text);
    }
    if (disk.f_type == FUSE_FILE_SYSTEM && settings->limit == 1) {
        event_warning(settings->listener,
                      "a mounted drive can lose its newest files when the machine "
                      "ends, so --save_total_limit 2 is safer than 1");
    }
}
