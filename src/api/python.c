#include "api/python.h"

#include <stdlib.h>

#include "api/copies.h"
#include "base/json.h"
#include "base/strings.h"
#include "run/commands.h"
#include "run/input_files.h"
#include "run/other_splits.h"

static const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

/* Takes over the message. The reply is a new object, or NULL after a failure. */
static json_t *ask(const PythonWork *work, json_t *message, Error *error) {
    packtrain_job *job = work->job;
    char *text = json_dumps(message, JSON_ENSURE_ASCII);
    json_decref(message);
    if (!text) {
        (void)FAIL_INPUT(error, "the names of files and folders must be UTF-8 to pass to Python");
        return NULL;
    }
    locale_t own = uselocale(job->callers_locale);
    const char *line = job->on_python(job->python_context, text);
    uselocale(own);
    free(text);
    json_t *reply = line ? json_loads(line, 0, NULL) : NULL;
    const char *problem = json_is_object(reply) ? text_at(reply, "error")
                                                : "the Python process that was to help has ended";
    if (problem) {
        bool is_input = json_is_true(json_object_get(reply, "is_input"));
        error_set(error, is_input ? ERROR_INPUT : ERROR_RUN, "%s", problem);
        json_decref(reply);
        return NULL;
    }
    return reply;
}

static bool has_flag_for_python(const Options *options, const char *task, json_t *files) {
    return options_need_python(options, task) || json_object_size(files) > 0;
}

static bool has_labels(const TaskKind *kind) {
    return task_label_role(&(Task){.kind = kind}) < MOST_ROLES;
}

/* Opening the model's configuration also refuses a family before any data is downloaded. */
static json_t *describe_command(const char *command, const TaskKind *kind, Options *options,
                                Listener listener, Error *error) {
    json_t *model = options->model_name_or_path ? command_describe_model(options, listener, error)
                                                : json_object();
    json_t *message = model ? options_for_python(options, kind->name, error) : NULL;
    bool joins_rows = kind->head == HEAD_MASKED || kind->head == HEAD_NEXT_TOKEN;
    json_object_update_new(message,
                           json_pack("{s:s, s:s, s:s, s:b, s:b, s:O?}", "stage", "start", "command",
                                     command, "task", kind->name, "has_labels", has_labels(kind),
                                     "joins_rows", joins_rows, "model", model));
    json_decref(model);
    return message;
}

bool python_start(PythonWork *work, const char *command, const TaskKind *kind, Options *options,
                  Listener listener, Error *error) {
    json_t *files = work->job->on_python ? input_files_for_python(options) : NULL;
    if (!files || !has_flag_for_python(options, kind->name, files)) {
        json_decref(files);
        return true;
    }
    work->options = options;
    work->given = options_record_given(options);
    json_t *message = options_check_support(options, kind->name, error)
                          ? describe_command(command, kind, options, listener, error)
                          : NULL;
    json_object_set_new(message, "files", files);
    work->reply = message ? ask(work, message, error) : NULL;
    work->sends_logs = json_is_true(json_object_get(work->reply, "wants_logs"));
    return work->reply &&
           options_set_members(options, json_object_get(work->reply, "flags"), error);
}

json_t *python_copies(const PythonWork *work) {
    return json_object_get(work->reply, "copies");
}

json_t *python_restore_state(const PythonWork *work, json_t *state) {
    json_t *restored = work->reply ? json_copy(state) : NULL;
    if (!restored) {
        return json_incref(state);
    }
    const Options *options = work->options;
    json_object_set(restored, "flags", work->given);
    json_t *findings = json_object_get(state, "findings");
    if (findings) {
        const char *files = string_equal(text_at(findings, "split"), "predict") ? options->test_file
                            : options->validation_file ? options->validation_file
                                                       : options->train_file;
        json_object_set_new(restored, "findings",
                            copies_renumber_findings(python_copies(work), files, findings));
    }
    if (text_at(state, "error")) {
        Bytes text = {0};
        copies_rename(python_copies(work), text_at(state, "error"), &text);
        json_object_set_new(restored, "error", json_take_text(&text, true, &(Error){0}));
    }
    return restored;
}

/* Only the first host has states. That of all folds together stands for no training. */
static json_t *describe_event(const Event *event) {
    json_t *values = event->values;
    if (event->kind == EVENT_LOG) {
        return json_pack("{s:s, s:O}", "stage", "log", "row", values);
    }
    if (event->kind != EVENT_STATE || string_equal(text_at(values, "stage"), "running") ||
        json_object_get(values, "folds")) {
        return NULL;
    }
    static const char *const KEYS[] = {"stage", "output_dir", "trains",     "first_step",
                                       "fold",  "results",    "model_type", "step"};
    json_t *message = json_object();
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
        json_object_set(message, KEYS[i], json_object_get(values, KEYS[i]));
    }
    return message;
}

void python_notify(const PythonWork *work, const Event *event) {
    json_t *message = work->sends_logs ? describe_event(event) : NULL;
    if (message) { /* a run is worth more than its curves */
        json_decref(ask(work, message, &(Error){0}));
    }
}

bool python_score_other_splits(PythonWork *work, const TaskKind *kind, Caller caller,
                               json_t *results, Error *error) {
    const json_t *other = json_object_get(work->reply, "other_splits");
    work->sends_logs = false;
    OtherSplits splits = {text_at(other, "validation_file"), text_at(other, "test_file"),
                          text_at(other, "folder"), text_at(other, "suffix")};
    return !other || other_splits_score(kind, work->options, splits, caller, results, error);
}

bool python_finish(const PythonWork *work, Error *error) {
    if (!json_is_true(json_object_get(work->reply, "uploads"))) {
        return true;
    }
    json_t *reply = ask(work, json_pack("{s:s}", "stage", "upload"), error);
    bool ok = reply != NULL;
    json_decref(reply);
    return ok;
}

void python_free(PythonWork *work) {
    json_decref(work->given);
    json_decref(work->reply);
}
