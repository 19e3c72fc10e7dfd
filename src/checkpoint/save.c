#include "checkpoint/save.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/plain_locale.h"
#include "checkpoint/folders.h"
#include "checkpoint/result_files.h"
#include "checkpoint/rotation.h"
#include "program/loss_scale.h"
#include "store/file_digests.h"

typedef struct Writing {
    const char *output_dir, *weights_file;
    Path draft;
    SavedState state;
    Snapshot weights, moments;
    size_t best_steps[2]; /* as the checkpoints on disk have it, and as this one does */
    Bytes removed;        /* the checkpoints that made room for it */
    bool has_thread;
    pthread_t thread;
    atomic_bool is_over;
    bool ok;
    Error error;
} Writing;

static bool write_config(const Saver *saver, bool merged, const char *folder, Error *error) {
    return saver->config.write(saver->config.context, merged, folder, error);
}

static void announce(const Saver *saver, size_t step, const char *folder) {
    event_send_new(
        saver->settings->listener, EVENT_SAVE,
        json_pack("{s:I, s:o}", "step", (json_int_t)step, "path", json_string_nocheck(folder)));
}

bool saver_take_model(const Saver *saver, Snapshot *model, Error *error) {
    const Engine *engine = saver->engine;
    return snapshot_open(model, engine, saver->hosts,
                         saver->settings->merges ? SNAPSHOT_MERGED : SNAPSHOT_WEIGHTS, error) &&
           (devices_host_count(engine->devices) == 1 ||
            snapshot_take_split(model, saver->lock->is_held, error));
}

bool saver_write_model(const Saver *saver, Snapshot *model, size_t step, json_t *digests,
                       Error *error) {
    const char *folder = saver->settings->output_dir;
    bool is_adapter = saver->engine->spec.model->adapter && !model->merges;
    const char *file = is_adapter ? ADAPTER_FILE : MODEL_FILE;
    bool ok = lock_check(saver->lock, error) &&
              (json_object_get(digests, file) ||
               file_digests_write_tensors(digests, folder, file, snapshot_source(model), error)) &&
              write_config(saver, model->merges, folder, error) && folder_sync(folder, error) &&
              weights_remove_replaced(folder, is_adapter, error);
    if (ok) {
        announce(saver, step, folder);
    }
    return ok;
}

static bool digest_small_files(Writing *writing, Error *error) {
    bool ok = true;
    for (size_t i = 0; ok && checkpoint_file_name(i); i++) {
        Path path;
        ok = path_format(&path, error, "%s/%s", writing->draft.text, checkpoint_file_name(i)) &&
             (!path_is_file(path.text) ||
              file_digests_add(writing->state.digests, writing->draft.text, checkpoint_file_name(i),
                               error));
    }
    return ok;
}

/* Whether the last write has failed, and should be tried again. */
static bool makes_room(Writing *writing) {
    return !writing->ok &&
           rotation_make_room(writing->output_dir, writing->state.training.totals.steps,
                              writing->best_steps, &writing->error, &writing->removed);
}

/* A tensor file that an earlier try has written is not written again. */
static bool write_tensors(Writing *writing, const char *name, Snapshot *snapshot, Error *error) {
    json_t *digests = writing->state.digests;
    return json_object_get(digests, name) ||
           file_digests_write_tensors(digests, writing->draft.text, name, snapshot_source(snapshot),
                                      error);
}

static bool write_and_publish(Writing *writing, Error *error) {
    return write_tensors(writing, writing->weights_file, &writing->weights, error) &&
           (writing->state.stage == STAGE_WEIGHTS_ONLY ||
            write_tensors(writing, OPTIMIZER_FILE, &writing->moments, error)) &&
           state_write(&writing->state, writing->draft.text, error) &&
           checkpoint_publish(writing->output_dir, writing->state.training.totals.steps, error);
}

/* If the snapshots were taken, this reads nothing that training changes, so it can run beside it.
 */
static void complete(Writing *writing) {
    writing->ok = writing->ok && digest_small_files(writing, &writing->error);
    for (bool tries = writing->ok; tries; tries = makes_room(writing)) {
        writing->ok = write_and_publish(writing, &writing->error);
    }
    if (!writing->ok) {
        checkpoint_clean_up(writing->output_dir);
    }
    snapshot_free(&writing->weights);
    snapshot_free(&writing->moments);
    writing->is_over = true;
}

static void *complete_in_background(void *writing) {
    plain_locale_use();
    complete(writing);
    return NULL;
}

static void writing_free(Writing *writing) {
    snapshot_free(&writing->weights);
    snapshot_free(&writing->moments);
    state_free(&writing->state);
    bytes_free(&writing->removed);
    free(writing);
}

bool saver_wait(Saver *saver) {
    Writing *writing = saver->writing;
    if (!writing) {
        return false;
    }
    if (writing->has_thread) {
        pthread_join(writing->thread, NULL);
    }
    Totals totals = writing->state.training.totals;
    Listener listener = saver->settings->listener;
    bool ok = writing->ok;
    rotation_report_room(listener, writing->output_dir, &writing->removed);
    if (ok) {
        saver->best_step = writing->state.training.best.saved_step;
    }
    if (!ok) {
        event_warning(listener, "checkpoint %zu is not saved, and the earlier ones are kept: %s",
                      totals.steps, writing->error.message);
    } else if (saver->lock->is_held) {
        event_note(listener, "Saved checkpoint %zu", totals.steps);
        Path folder;
        if (checkpoint_find(writing->output_dir, totals.steps, &folder, &writing->error)) {
            announce(saver, totals.steps, folder.text);
        }
        saver->unrotated_step = totals.steps;
        saver->applied_then = totals.applied;
    }
    if (ok && writing->state.stage != STAGE_WEIGHTS_ONLY) {
        saver->saved_step = totals.steps;
    }
    writing_free(writing);
    saver->writing = NULL;
    return ok;
}

static void rotate_after_good_update(Saver *saver, const TrainingProgress *training) {
    if (saver->unrotated_step > 0 && training->totals.applied > saver->applied_then) {
        rotation_apply(saver->settings, saver->unrotated_step, training->best, false);
        saver->unrotated_step = 0;
    }
}

void saver_poll(Saver *saver, const TrainingProgress *training) {
    if (saver->writing && saver->writing->is_over) {
        saver_wait(saver);
    }
    if (!saver->writing) {
        rotate_after_good_update(saver, training);
    }
}

void saver_end(Saver *saver, const TrainingProgress *training, bool has_failed) {
    saver_wait(saver);
    Error ignored;
    if (!saver->lock->is_held || !lock_check(saver->lock, &ignored)) {
        return;
    }
    rotate_after_good_update(saver, training);
    if (!has_failed && training->totals.failures_in_a_row == 0) {
        rotation_apply(saver->settings, training->totals.steps, training->best,
                       !training->is_interrupted);
    }
}

bool saver_begin(Saver *saver, const TrainingProgress *training, Error *error) {
    saver->saved_step = training->totals.steps;
    saver->best_step = training->best.saved_step;
    if (!saver->lock->is_held) {
        return true;
    }
    checkpoint_clean_up(saver->settings->output_dir);
    saver->unrotated_step = training->totals.steps; /* the limit may be lower than it was */
    saver->applied_then = training->totals.applied;
    Snapshot weights = {0};
    Snapshot moments = {0};
    bool ok = snapshot_open(&weights, saver->engine, saver->hosts, SNAPSHOT_WEIGHTS, error) &&
              snapshot_open(&moments, saver->engine, saver->hosts, SNAPSHOT_OPTIMIZER, error);
    if (ok) {
        rotation_check_disk(saver->settings, saver->plan, training->totals.steps,
                            snapshot_bytes(&weights), snapshot_bytes(&moments));
    }
    snapshot_free(&weights);
    snapshot_free(&moments);
    return ok;
}

static Array **step_counter(const Engine *engine) {
    return &engine->state[STATE_OPTIMIZER][state_count(&engine->spec, STATE_OPTIMIZER) - 1];
}

static bool read_counters(const Engine *engine, SavedState *state, Error *error) {
    int32_t steps = 0;
    float scale[SCALE_STATE_COUNT] = {0};
    bool ok = array_read(*step_counter(engine), 0, (Shape){DTYPE_I32, NO_DIMS}, &steps, error);
    for (size_t i = 0; ok && i < state_count(&engine->spec, STATE_SCALE); i++) {
        ok = array_read(engine->state[STATE_SCALE][i], 0, (Shape){DTYPE_F32, NO_DIMS}, &scale[i],
                        error);
    }
    state->optimizer_steps = (size_t)steps;
    state->loss_scale = scale[SCALE_VALUE];
    state->good_updates = scale[SCALE_GOOD_UPDATES];
    return ok;
}

static bool replace_scalar(const Engine *engine, Array **array, DType dtype, const void *value,
                           Error *error) {
    array_free(*array);
    *array = array_replicate(engine->devices, (Shape){dtype, NO_DIMS}, value, error);
    return *array != NULL;
}

bool saver_restore_optimizer(Engine *engine, const SavedState *state, const char *folder,
                             Error *error) {
    const float scale[SCALE_STATE_COUNT] = {[SCALE_VALUE] = (float)state->loss_scale,
                                            [SCALE_GOOD_UPDATES] = (float)state->good_updates};
    Path path;
    bool ok = path_format(&path, error, "%s/" OPTIMIZER_FILE, folder) &&
              snapshot_restore(engine, SNAPSHOT_OPTIMIZER, path.text, error) &&
              replace_scalar(engine, step_counter(engine), DTYPE_I32,
                             &(int32_t){(int32_t)state->optimizer_steps}, error);
    for (size_t i = 0; ok && i < state_count(&engine->spec, STATE_SCALE); i++) {
        ok = replace_scalar(engine, &engine->state[STATE_SCALE][i], DTYPE_F32, &scale[i], error);
    }
    return ok;
}

/* In the background only if the host can spare the memory for a copy. Otherwise tensors go to disk
 * one by one. Several hosts always copy, so that a failed write cannot put them out of step. */
static bool take_state(Saver *saver, Writing *writing, bool *is_in_background, Error *error) {
    const Engine *engine = saver->engine;
    if (!snapshot_open(&writing->weights, engine, saver->hosts, SNAPSHOT_WEIGHTS, error) ||
        (writing->state.stage != STAGE_WEIGHTS_ONLY &&
         !snapshot_open(&writing->moments, engine, saver->hosts, SNAPSHOT_OPTIMIZER, error)) ||
        !read_counters(engine, &writing->state, error)) {
        return false;
    }
    int64_t bytes = snapshot_bytes(&writing->weights) + snapshot_bytes(&writing->moments);
    int64_t working = saver->plan->hardware.platform == PLATFORM_CPU
                          ? saver->plan->peak * (int64_t)saver->plan->hardware.count
                          : 0;
    *is_in_background = *is_in_background && 2 * bytes + working < memory_available();
    bool writes = saver->lock->is_held;
    return (!*is_in_background && devices_host_count(engine->devices) == 1) ||
           (snapshot_take(&writing->weights, writes, error) &&
            snapshot_take(&writing->moments, writes, error));
}

bool saver_save(Saver *saver, const TrainingProgress *training, Stage stage, bool waits,
                bool *is_saved, Error *error) {
    saver_wait(saver);
    if (saver->lock->is_held && !lock_check(saver->lock, error)) {
        return false;
    }
    rotate_after_good_update(saver, training);
    Writing *writing = calloc(1, sizeof *writing);
    if (!writing) {
        return FAIL_MEMORY(error);
    }
    writing->output_dir = saver->settings->output_dir;
    writing->weights_file = model_weights_file(saver->engine->spec.model);
    writing->state = (SavedState){.stage = stage,
                                  .training = *training,
                                  .fingerprint = json_deep_copy(saver->fingerprint),
                                  .digests = json_object()};
    writing->best_steps[0] = saver->best_step;
    writing->best_steps[1] = training->best.saved_step;
    bool is_in_background = !waits;
    if (!take_state(saver, writing, &is_in_background, error)) {
        writing_free(writing);
        return false;
    }
    saver->writing = writing;
    writing->ok = true;
    if (saver->lock->is_held) {
        const char *draft = writing->draft.text;
        do {
            writing->ok = checkpoint_begin(writing->output_dir, &writing->draft, &writing->error) &&
                          write_config(saver, false, draft, &writing->error) &&
                          results_write_trainer_state(saver->plan, training, writing->output_dir,
                                                      draft, &writing->error);
        } while (makes_room(writing));
        writing->has_thread =
            is_in_background &&
            pthread_create(&writing->thread, NULL, complete_in_background, writing) == 0;
        if (!writing->has_thread) {
            complete(writing);
        }
    }
    *is_saved = writing->has_thread || saver_wait(saver);
    return true;
}
