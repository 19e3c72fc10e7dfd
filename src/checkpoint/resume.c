#include "checkpoint/resume.h"

#include <string.h>

#include "base/json.h"
#include "base/strings.h"
#include "checkpoint/fingerprint.h"
#include "checkpoint/folders.h"
#include "store/file_digests.h"

bool stage_can_resume(Stage stage) {
    return stage == STAGE_CHECKPOINT || stage == STAGE_SAFETY;
}

bool resume_verify(const char *folder, SavedState *state, Error *error) {
    if (state_read(state, folder, error) && file_digests_check(state->digests, folder, error)) {
        return true;
    }
    state_free(state);
    return false;
}

static bool has_json(const char *folder, const char *name) {
    Error ignored;
    Path path;
    json_t *json = path_format(&path, &ignored, "%s/%s", folder, name)
                       ? json_read_object(path.text, &ignored)
                       : NULL;
    json_decref(json);
    return json != NULL;
}

static const char *config_of(const char *folder) {
    return folder_has_file(folder, ADAPTER_CONFIG) ? ADAPTED_CONFIG : "config.json";
}

bool resume_finds_training(const char *folder) {
    Error ignored;
    Bytes list = {0};
    bool found = folder_has_file(folder, STATE_FILE) ||
                 folder_has_file(folder, "trainer_state.json") ||
                 (checkpoint_list(folder, &list, &ignored) && list.size > 0);
    bytes_free(&list);
    return found;
}

/* Takes the start's folder if it is whole. Damage is reported and passed over. */
static bool try_folder(ResumePoint *start, Listener listener, Error *error) {
    const char *folder = start->folder.text;
    SavedState *state = &start->state;
    if (!resume_verify(folder, state, error)) {
        bool is_damage = error->kind == ERROR_INPUT;
        if (is_damage) {
            event_warning(listener, "%s is damaged, and is passed over: %s", folder,
                          error->message);
        }
        error_prefix(error, "%s: ", folder);
        return is_damage;
    }
    if (stage_can_resume(state->stage)) {
        start->kind = RESUME_TRAINING;
    } else if (state->stage == STAGE_WEIGHTS_ONLY) { /* it still shows which run wrote the folder */
        if (!start->unresumable) {
            start->unresumable = json_incref(state->fingerprint);
            start->unresumable_step = state->training.totals.steps;
        }
        state_free(state);
    } else if (has_json(folder, config_of(folder))) {
        bool has_results = state->stage == STAGE_FINISHED && has_json(folder, "all_results.json");
        start->kind = has_results ? RESUME_FINISHED : RESUME_EVALUATION;
    } else {
        state_free(state);
    }
    return true;
}

bool resume_find(ResumePoint *start, const CheckpointSettings *settings, Error *error) {
    const char *output_dir = settings->output_dir;
    if (settings->restarts) {
        start->discards = true;
        return true;
    }
    Bytes list = {0};
    bool ok = path_format(&start->folder, error, "%s", output_dir) &&
              (!folder_has_file(output_dir, STATE_FILE) ||
               try_folder(start, settings->listener, error)) &&
              checkpoint_list(output_dir, &list, error);
    for (size_t i = 0; ok && start->kind == RESUME_NONE && i < BYTES_COUNT(&list, Checkpoint);
         i++) {
        ok = path_format(&start->folder, error, "%s/%s", output_dir,
                         BYTES_ITEMS(&list, Checkpoint)[i].name) &&
             try_folder(start, settings->listener, error);
    }
    bytes_free(&list);
    return ok;
}

static const json_t *earlier_fingerprint(const ResumePoint *start) {
    return start->kind == RESUME_NONE ? start->unresumable : start->state.fingerprint;
}

/* NULL for the bare flag, which names none. */
static const char *named_checkpoint(const CheckpointSettings *settings) {
    const char *named = settings->resume_from;
    return named && strcasecmp(named, "true") != 0 ? named : NULL;
}

bool resume_continues(const ResumePoint *start) {
    return earlier_fingerprint(start) != NULL;
}

bool resume_compares(const ResumePoint *start, const CheckpointSettings *settings) {
    return earlier_fingerprint(start) || named_checkpoint(settings);
}

/* resume_choose reports a folder that cannot be opened. */
static Model *open_saved(const char *folder) {
    Error ignored;
    Repo *repo = path_is_folder(folder) ? repo_open((RepoRequest){.name = folder}, &ignored) : NULL;
    Model *model = repo ? model_open(repo, config_of(folder), &ignored) : NULL;
    repo_close(repo);
    return model;
}

Model *resume_open_earlier_model(const ResumePoint *start, const CheckpointSettings *settings,
                                 const char *task, json_t *training_flags) {
    const char *named = named_checkpoint(settings);
    if (named && folder_has_file(named, STATE_FILE)) {
        return open_saved(named);
    }
    const json_t *earlier = earlier_fingerprint(start);
    bool is_replaced =
        settings->overwrites && (start->kind == RESUME_NONE || start->kind == RESUME_FINISHED ||
                                 !fingerprint_has_flags(earlier, training_flags,
                                                        (Strictness){.any_length = named != NULL}));
    Error ignored;
    Path folder = start->folder;
    return fingerprint_has_task(earlier, task) && !is_replaced &&
                   (start->kind != RESUME_NONE ||
                    checkpoint_find(settings->output_dir, start->unresumable_step, &folder,
                                    &ignored))
               ? open_saved(folder.text)
               : NULL;
}

static void discard_earlier(ResumePoint *start) {
    resume_free(start);
    *start = (ResumePoint){.discards = true};
}

static bool compare_with_earlier(ResumePoint *start, const CheckpointSettings *settings,
                                 const json_t *fingerprint, bool any_length, Error *error) {
    bool is_finished = start->kind == RESUME_FINISHED;
    const json_t *earlier = earlier_fingerprint(start);
    Bytes changes = {0};
    fingerprint_compare(earlier, fingerprint, (Strictness){any_length, is_finished}, &changes);
    bool ok = true;
    if (settings->overwrites && (is_finished || changes.size > 0)) {
        if (!is_finished) {
            event_note(settings->listener,
                       "Replacing the unfinished run in %s, which differs in %s",
                       settings->output_dir, bytes_text(&changes));
        }
        discard_earlier(start);
    } else if (changes.size > 0) {
        ok = FAIL_INPUT(error,
                        "%s holds %s run that differs in %.1200s; undo that, choose another "
                        "--output_dir, or add --overwrite_output_dir to replace the run%s",
                        settings->output_dir, is_finished ? "a finished" : "an unfinished",
                        bytes_text(&changes),
                        is_finished ? ". `packtrain predict` uses its model without training" : "");
    }
    bytes_free(&changes);
    return ok;
}

static bool is_same_length(const ResumePoint *start, const json_t *fingerprint) {
    Bytes changes = {0};
    fingerprint_compare(start->state.fingerprint, fingerprint, (Strictness){0}, &changes);
    bool is_same = changes.size == 0;
    bytes_free(&changes);
    return is_same;
}

static bool take_named(ResumePoint *start, const char *folder, const json_t *fingerprint,
                       Error *error) {
    state_free(&start->state);
    start->kind = RESUME_TRAINING;
    if (!path_is_folder(folder)) {
        return FAIL_INPUT(error, "%s: there is no such folder; check --resume_from_checkpoint",
                          folder);
    }
    bool is_own = folder_has_file(folder, STATE_FILE) || folder_has_file(folder, OPTIMIZER_FILE);
    if (is_own && !resume_verify(folder, &start->state, error)) {
        error_prefix(error, "%s cannot be resumed: ", folder);
        return false;
    }
    if (!is_own || !stage_can_resume(start->state.stage)) {
        return FAIL_INPUT(error,
                          "%s has no optimizer state of packtrain's; to start a new run from its "
                          "weights, pass it as --model_name_or_path",
                          folder);
    }
    Bytes changes = {0};
    fingerprint_compare(start->state.fingerprint, fingerprint, (Strictness){.any_length = true},
                        &changes);
    bool ok = changes.size == 0 ||
              FAIL_INPUT(error,
                         "%s is of a run that differs in %.1200s; undo that, or pass it as "
                         "--model_name_or_path to start a new run from its weights",
                         folder, bytes_text(&changes));
    bytes_free(&changes);
    return ok && path_format(&start->folder, error, "%s", folder);
}

static bool is_checkpoint_in(const char *output_dir, const char *folder) {
    Error ignored;
    Bytes list = {0};
    (void)checkpoint_list(output_dir, &list, &ignored);
    bool found = false;
    for (size_t i = 0; !found && i < BYTES_COUNT(&list, Checkpoint); i++) {
        Path path;
        found = path_format(&path, &ignored, "%s/%s", output_dir,
                            BYTES_ITEMS(&list, Checkpoint)[i].name) &&
                path_is_same(path.text, folder);
    }
    bytes_free(&list);
    return found;
}

/* Whether output_dir holds what this very command, with its named checkpoint, has done so far. */
static bool has_resumed_before(const ResumePoint *start, const json_t *fingerprint) {
    return start->kind != RESUME_NONE && is_same_length(start, fingerprint) &&
           (start->kind >= RESUME_EVALUATION ||
            fingerprint_has_same_origin(start->state.fingerprint, fingerprint));
}

bool resume_choose(ResumePoint *start, const CheckpointSettings *settings,
                   const json_t *fingerprint, Error *error) {
    const char *named = named_checkpoint(settings);
    bool is_demanded = settings->resume_from && !named;
    if (is_checkpoint_in(settings->output_dir, settings->model)) {
        return FAIL_INPUT(error,
                          "%s would be deleted as one of the checkpoints in --output_dir, though "
                          "this run starts from it; choose another --output_dir",
                          settings->model);
    }
    if (earlier_fingerprint(start) &&
        !compare_with_earlier(start, settings, fingerprint, named != NULL, error)) {
        return false;
    }
    if (is_demanded && start->kind == RESUME_NONE) {
        return FAIL_INPUT(error,
                          "%s has no checkpoint of this run to resume; leave out "
                          "--resume_from_checkpoint, as a run resumes by itself when it can",
                          settings->output_dir);
    }
    if (!named || has_resumed_before(start, fingerprint)) {
        return true;
    }
    start->discards = start->discards && !is_checkpoint_in(settings->output_dir, named);
    return take_named(start, named, fingerprint, error);
}

void resume_warn_of_limits(const ResumePoint *start, const CheckpointSettings *settings) {
    size_t step = start->state.training.totals.steps;
    if (start->unresumable_step > step) {
        event_warning(settings->listener,
                      "%s has this run's weights after update %zu, but --save_only_model left out "
                      "the optimizer that resuming needs, so training starts again from update %zu",
                      settings->output_dir, start->unresumable_step, step);
    }
    if (start->kind != RESUME_NONE && !fingerprint_has_weights(start->state.fingerprint)) {
        event_note(settings->listener,
                   "An older packtrain saved %s, and recorded only the biases and norms of its "
                   "starting model; those are the same now",
                   start->folder.text);
    }
}

void resume_free(ResumePoint *start) {
    state_free(&start->state);
    json_decref(start->unresumable);
}

bool resume_clear_output(const ResumePoint *start, const CheckpointSettings *settings,
                         Error *error) {
    const char *output_dir = settings->output_dir;
    Bytes list = {0};
    Path state;
    bool ok = path_format(&state, error, "%s/" STATE_FILE, output_dir) &&
              (!start->discards || checkpoint_list(output_dir, &list, error));
    for (size_t i = 0; ok && i < BYTES_COUNT(&list, Checkpoint); i++) {
        checkpoint_remove(output_dir, BYTES_ITEMS(&list, Checkpoint)[i].name);
    }
    if (ok) {
        file_remove(state.text);
    }
    if (ok && list.size > 0) {
        event_note(settings->listener, "Removed the earlier run's checkpoints from %s", output_dir);
    }
    bytes_free(&list);
    return ok;
}
