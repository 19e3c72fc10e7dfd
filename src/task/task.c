#include "task/task.h"

#include "base/strings.h"

static const TaskKind *const TASKS[] = {&NER_TASK};

SplitInfo split_info(const Options *options, Split split) {
    /* An unset limit is -1, which becomes the largest size. */
    const SplitInfo splits[SPLIT_COUNT] = {
        {"train", "train_file", options->train_file, (size_t)options->max_train_samples},
        {"eval", "validation_file", options->validation_file, (size_t)options->max_eval_samples},
        {"predict", "test_file", options->test_file, (size_t)options->max_predict_samples},
    };
    return splits[split];
}

const TaskKind *task_named(const char *name, Error *error) {
    Bytes known = {0};
    const TaskKind *found = NULL;
    for (size_t i = 0; i < COUNT_OF(TASKS); i++) {
        bytes_printf(&known, "%s%s (%s)", i ? ", " : "", TASKS[i]->name, TASKS[i]->script);
        if (string_equal(name, TASKS[i]->name) || string_equal(path_name(name), TASKS[i]->script)) {
            found = TASKS[i];
        }
    }
    if (!found) {
        error_set(error, ERROR_INPUT, "\"%s\" is not a task; the tasks are: %s", name,
                  bytes_text(&known));
    }
    bytes_free(&known);
    return found;
}

const TaskKind *task_of_model(const Model *model, const char *name, Error *error) {
    for (size_t i = 0; i < COUNT_OF(TASKS); i++) {
        if (model_was_saved_with(model, TASKS[i]->head)) {
            return TASKS[i];
        }
    }
    error_set(
        error, ERROR_INPUT,
        "%s is not fine-tuned for a task that packtrain has, going by \"architectures\" in its "
        "config.json; train it first, as with `packtrain ner`",
        name);
    return NULL;
}
