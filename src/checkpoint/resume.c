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

bool start_verify(const char *folder, SavedState *state, Error *error) {
    if (state_read(state, folder, error) && seals_check(state->seals, folder, error)) {
        return true;
    }
    state_free(state);
    return false;
}

static bool has_file(const char *folder, const char *name) {
    Error ignored;
    Path path;
    return path_format(&path, &ignored, "%s/%s", folder, name) && path_is_file(path.text);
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

bool start_finds_training(const char *folder) {
    Error ignored;
    Bytes list = {0};
    bool found = has_file(folder, STATE_FILE) || has_file(folder, "trainer_state.json") ||
                 (shelf_list(folder, &list, &ignored) && list.size > 0);
    bytes_free(&list);
    return found;
}

/* Takes the start's folder if it is whole. Damage is reported and passed over. */
static bool try_folder(Start *start, Listener listener, Error *error) {
    const char *folder = start->folder.text;
    SavedState *state = &start->state;
    if (!start_verify(folder, state, error)) {
        bool is_damage = error->kind == ERROR_INPUT;
        if (is_damage) {
            event_warning(listener, "%s is damaged, and is passed over: %s", folder,
                          error->message);
        }
        error_prefix(error, "%s: ", folder);
        return is_damage;
    }
    if (stage_can_resume(state->stage)) {
        start->kind = START_RESUMING;
    } else if (state->stage == STAGE_WEIGHTS_ONLY) { /* it still tells whose the folder is */
        if (!start->unresumable) {
            start->unresumable = json_incref(state->identity);
            start->unresumable_step = state->training.totals.steps;
        }
        state_free(state);
    } else if (has_json(folder, "config.json")) {
        bool has_results = state->stage == STAGE_FINISHED && has_json(folder, "all_results.json");
        start->kind = has_results ? START_FINISHED : START_TRAINED;
    } else {
        state_free(state);
    }
    return true;
}

bool start_find(Start *start, const TaskSetup *setup, Error *error) {
    const char *shelf = setup->options->output_dir;
    if (setup->options->restart) {
        start->discards = true;
        return true;
    }
    Bytes list = {0};
    bool ok = path_format(&start->folder, error, "%s", shelf) &&
              (!has_file(shelf, STATE_FILE) || try_folder(start, setup->listener, error)) &&
              shelf_list(shelf, &list, error);
    for (size_t i = 0; ok && start->kind == START_AFRESH && i < BYTES_COUNT(&list, Shelved); i++) {
        ok = path_format(&start->folder, error, "%s/%s", shelf,
                         BYTES_ITEMS(&list, Shelved)[i].name) &&
             try_folder(start, setup->listener, error);
    }
    bytes_free(&list);
    return ok;
}

static const json_t *earlier_identity(const Start *start) {
    return start->kind == START_AFRESH ? start->unresumable : start->state.identity;
}

/* NULL for the bare flag, which names none. */
static const char *named_checkpoint(const Options *options) {
    const char *named = options->resume_from_checkpoint;
    return named && strcasecmp(named, "true") != 0 ? named : NULL;
}

bool start_continues(const Start *start) {
    return earlier_identity(start) != NULL;
}

bool start_compares(const Start *start, const Options *options) {
    return earlier_identity(start) || named_checkpoint(options);
}

/* What cannot be opened is reported when the start is chosen. */
static Model *open_saved(const char *folder) {
    Error ignored;
    Repo *repo = path_is_folder(folder) ? repo_open((RepoRequest){.name = folder}, &ignored) : NULL;
    Model *model = repo ? model_open(repo, &ignored) : NULL;
    repo_close(repo);
    return model;
}

Model *start_open_earlier_model(const Start *start, const TaskKind *kind, const Options *options) {
    const char *named = named_checkpoint(options);
    if (named && has_file(named, STATE_FILE)) {
        return open_saved(named);
    }
    const json_t *earlier = earlier_identity(start);
    bool is_replaced =
        options->overwrite_output_dir &&
        (start->kind == START_AFRESH || start->kind == START_FINISHED ||
         !identity_has_flags(earlier, options, (Strictness){.any_length = named != NULL}));
    Error ignored;
    Path folder = start->folder;
    return identity_has_task(earlier, kind) && !is_replaced &&
                   (start->kind != START_AFRESH ||
                    shelf_find(options->output_dir, start->unresumable_step, &folder, &ignored))
               ? open_saved(folder.text)
               : NULL;
}

static void discard_earlier(Start *start) {
    start_free(start);
    *start = (Start){.discards = true};
}

static bool judge_earlier(Start *start, const TaskSetup *setup, const json_t *identity,
                          bool any_length, Error *error) {
    const Options *options = setup->options;
    bool is_finished = start->kind == START_FINISHED;
    const json_t *earlier = earlier_identity(start);
    Bytes changes = {0};
    identity_compare(earlier, identity, (Strictness){any_length, is_finished}, &changes);
    bool ok = true;
    if (options->overwrite_output_dir && (is_finished || changes.size > 0)) {
        if (!is_finished) {
            event_note(setup->listener, "Replacing the unfinished run in %s, which differs in %s",
                       options->output_dir, bytes_text(&changes));
        }
        discard_earlier(start);
    } else if (changes.size > 0) {
        ok = FAIL_INPUT(error,
                        "%s holds %s run that differs in %.1200s; undo that, choose another "
                        "--output_dir, or add --overwrite_output_dir to replace the run%s",
                        options->output_dir, is_finished ? "a finished" : "an unfinished",
                        bytes_text(&changes),
                        is_finished ? ". `packtrain predict` uses its model without training" : "");
    }
    bytes_free(&changes);
    return ok;
}

static bool is_same_length(const Start *start, const json_t *identity) {
    Bytes changes = {0};
    identity_compare(start->state.identity, identity, (Strictness){0}, &changes);
    bool is_same = changes.size == 0;
    bytes_free(&changes);
    return is_same;
}

static bool take_named(Start *start, const char *folder, const json_t *identity, Error *error) {
    state_free(&start->state);
    start->kind = START_RESUMING;
    if (!path_is_folder(folder)) {
        return FAIL_INPUT(error, "%s: there is no such folder; check --resume_from_checkpoint",
                          folder);
    }
    bool is_own = has_file(folder, STATE_FILE) || has_file(folder, OPTIMIZER_FILE);
    if (is_own && !start_verify(folder, &start->state, error)) {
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
    identity_compare(start->state.identity, identity, (Strictness){.any_length = true}, &changes);
    bool ok = changes.size == 0 ||
              FAIL_INPUT(error,
                         "%s is of a run that differs in %.1200s; undo that, or pass it as "
                         "--model_name_or_path to start a new run from its weights",
                         folder, bytes_text(&changes));
    bytes_free(&changes);
    return ok && path_format(&start->folder, error, "%s", folder);
}

static bool is_shelved(const char *shelf, const char *folder) {
    Error ignored;
    Bytes list = {0};
    (void)shelf_list(shelf, &list, &ignored);
    bool found = false;
    for (size_t i = 0; !found && i < BYTES_COUNT(&list, Shelved); i++) {
        Path path;
        found = path_format(&path, &ignored, "%s/%s", shelf, BYTES_ITEMS(&list, Shelved)[i].name) &&
                path_is_same(path.text, folder);
    }
    bytes_free(&list);
    return found;
}

/* Whether output_dir holds what this very command, with its named checkpoint, has done so far. */
static bool has_gone_on(const Start *start, const json_t *identity) {
    return start->kind != START_AFRESH && is_same_length(start, identity) &&
           (start->kind >= START_TRAINED ||
            identity_has_same_origin(start->state.identity, identity));
}

bool start_choose(Start *start, const TaskSetup *setup, const json_t *identity, Error *error) {
    const Options *options = setup->options;
    const char *named = named_checkpoint(options);
    bool is_demanded = options->resume_from_checkpoint && !named;
    if (is_shelved(options->output_dir, options->model_name_or_path)) {
        return FAIL_INPUT(error,
                          "%s would be deleted as one of the checkpoints in --output_dir, though "
                          "this run starts from it; choose another --output_dir",
                          options->model_name_or_path);
    }
    if (earlier_identity(start) && !judge_earlier(start, setup, identity, named != NULL, error)) {
        return false;
    }
    if (is_demanded && start->kind == START_AFRESH) {
        return FAIL_INPUT(error,
                          "%s has no checkpoint of this run to resume; leave out "
                          "--resume_from_checkpoint, as a run resumes by itself when it can",
                          options->output_dir);
    }
    if (!named || has_gone_on(start, identity)) {
        return true;
    }
    start->discards = start->discards && !is_shelved(options->output_dir, named);
    return take_named(start, named, identity, error);
}

void start_warn_of_limits(const Start *start, const TaskSetup *setup) {
    size_t step = start->state.training.totals.steps;
    if (start->unresumable_step > step) {
        event_warning(setup->listener,
                      "%s has this run's weights after update %zu, but --save_only_model left out "
                      "the optimizer that resuming needs, so training starts again from update %zu",
                      setup->options->output_dir, start->unresumable_step, step);
    }
    if (start->kind != START_AFRESH && !identity_has_weights(start->state.identity)) {
        event_note(setup->listener,
                   "An older packtrain saved %s, and recorded only the biases and norms of its "
                   "starting model; those are the same now",
                   start->folder.text);
    }
}

void start_free(Start *start) {
    state_free(&start->state);
    json_decref(start->unresumable);
}

bool start_clear_way(const Start *start, const TaskSetup *setup, Error *error) {
    const char *shelf = setup->options->output_dir;
    Bytes list = {0};
    Path state;
    bool ok = path_format(&state, error, "%s/" STATE_FILE, shelf) &&
              (!start->discards || shelf_list(shelf, &list, error));
    for (size_t i = 0; ok && i < BYTES_COUNT(&list, Shelved); i++) {
        shelf_remove(shelf, BYTES_ITEMS(&list, Shelved)[i].name);
    }
    if (ok) {
        file_remove(state.text);
    }
    if (ok && list.size > 0) {
        event_note(setup->listener, "Removed the earlier run's checkpoints from %s", shelf);
    }
    bytes_free(&list);
    return ok;
}
