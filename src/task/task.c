#include "task/task.h"

#include <stdlib.h>

#include "base/strings.h"
#include "text/spelling.h"

/* The first comes first, as its models may also name another head. */
static const TaskKind *const TASKS[] = {&EMBED_TASK,   &NER_TASK, &MLM_TASK, &CLASSIFY_TASK,
                                        &SEQ2SEQ_TASK, &CLM_TASK, &QA_TASK};

const char *split_name(Split split) {
    static const char *const NAMES[SPLIT_COUNT] = {"train", "eval", "predict"};
    return NAMES[split];
}

SplitInfo split_info(const Options *options, Split split) {
    /* An unset limit is -1, which becomes the largest size. */
    const SplitInfo splits[SPLIT_COUNT] = {
        {split_name(SPLIT_TRAIN), "train_file", options->train_file,
         (size_t)options->max_train_samples},
        {split_name(SPLIT_EVAL), "validation_file", options->validation_file,
         (size_t)options->max_eval_samples},
        {split_name(SPLIT_PREDICT), "test_file", options->test_file,
         (size_t)options->max_predict_samples},
    };
    return splits[split];
}

const TaskKind *task_at(size_t place) {
    for (size_t i = 0; i < COUNT_OF(TASKS); i++) {
        if (TASKS[i]->place == place) {
            return TASKS[i];
        }
    }
    return NULL;
}

const TaskKind *task_named(const char *name, const char **script, Error *error) {
    Bytes known = {0};
    const TaskKind *found = NULL;
    *script = NULL;
    for (size_t i = 0; i < COUNT_OF(TASKS); i++) {
        const TaskKind *kind = task_at(i);
        bytes_printf(&known, "%s%s", known.size ? ", " : "", kind->name);
        found = string_equal(name, kind->name) ? kind : found;
        for (size_t j = 0; j < COUNT_OF(kind->scripts) && kind->scripts[j]; j++) {
            bool is_last = j + 1 == COUNT_OF(kind->scripts) || !kind->scripts[j + 1];
            bytes_printf(&known, "%s%s%s", j ? ", " : " (", kind->scripts[j], is_last ? ")" : "");
            if (string_equal(path_name(name), kind->scripts[j])) {
                *script = kind->scripts[j];
                found = kind;
            }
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
        "config.json; train it first, as with `packtrain classify`",
        name);
    return NULL;
}

const TaskKind *task_only_for(const Family *family) {
    const TaskKind *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(TASKS); i++) {
        if (family->heads[TASKS[i]->head]) {
            found = TASKS[i];
            count++;
        }
    }
    return count == 1 ? found : NULL;
}

Task *task_new(const TaskKind *kind, TaskSetup setup, Error *error) {
    Task *task = calloc(1, kind->size);
    if (task) {
        *task = (Task){kind, setup, .spellings = json_array(), .holdout = kind->holdout,
                       .settings = json_object()};
    }
    if (!((task && task->spellings && task->settings) || FAIL_MEMORY(error)) ||
        !label_list_read(&task->label_list, options_labels(setup.options), error)) {
        task_free(task);
        return NULL;
    }
    return task;
}

void task_free(Task *task) {
    if (!task) {
        return;
    }
    if (task->kind->close) {
        task->kind->close(task);
    }
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        rows_free(&task->rows[split]);
        examples_free(&task->examples[split]);
    }
    label_list_free(&task->label_list);
    labels_free(&task->labels);
    json_decref(task->classes);
    json_decref(task->columns);
    json_decref(task->settings);
    json_decref(task->generation_config);
    json_decref(task->spellings);
    arena_free(&task->strings);
    free(task);
}

const json_t *task_spellings(const Task *task, Error *error) {
    if (json_array_size(task->spellings) > 0) {
        return task->spellings;
    }
    json_t *made = tokenizer_spellings(task->setup.tokenizer, error);
    bool ok = made && (json_array_extend(task->spellings, made) == 0 || FAIL_MEMORY(error));
    json_decref(made);
    return ok ? task->spellings : NULL;
}

const Model *task_saved_model(const Task *task) {
    const TaskSetup *setup = &task->setup;
    bool is_only_used = setup->model && !setup->wanted[SPLIT_TRAIN] &&
                        model_was_saved_with(setup->model, task->kind->head);
    return is_only_used ? setup->model : setup->resumed;
}

json_t *task_saved_settings(const Task *task) {
    const Model *model = task_saved_model(task);
    return model ? json_object_get(model->json, task->kind->settings_key) : NULL;
}

void task_keep_columns(Task *task) {
    json_object_update(task->settings, task->columns);
    for (const ColumnRole *role = task->kind->roles; role->key; role++) {
        if (!role->several_flag && columns_count(task->columns, role->key) == 1) {
            json_object_set_new(task->settings, role->key,
                                json_string(columns_name(task->columns, role->key, 0)));
        }
    }
}

size_t task_label_role(const Task *task) {
    for (size_t i = 0; task->kind->roles[i].key; i++) {
        if (task->kind->roles[i].type == TYPE_TAGS || task->kind->roles[i].type == TYPE_LABEL) {
            return i;
        }
    }
    return MOST_ROLES;
}

bool task_name_classes(Task *task, Error *error) {
    const Options *options = task->setup.options;
    size_t role = task_label_role(task);
    if (!options->class_names || task->label_list.names || role == MOST_ROLES ||
        options->do_regression || json_is_true(json_object_get(task->columns, COLUMNS_BY_CLASS))) {
        return true;
    }
    json_t *by_column = json_loads(options->class_names, 0, NULL);
    const char *column = columns_name(task->columns, task->kind->roles[role].key, 0);
    json_t *names = json_object_get(by_column, column);
    /* Tokenizing leaves the names with the words' tags, and gives the tokens' only numbers. */
    const ColumnRole *roles = task->kind->roles;
    if (!names && roles[role].token_name &&
        pretokenized_names_ids(columns_name(task->columns, roles[ROLE_INPUT].key, 0))) {
        names = json_object_size(by_column) == 1
                    ? json_object_iter_value(json_object_iter(by_column))
                    : json_object_get(by_column, roles[role].usual);
    }
    bool ok = label_list_read(&task->label_list, json_incref(names), error);
    json_decref(by_column);
    return ok;
}
