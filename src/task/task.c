#include "task/task.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "text/spelling.h"

static const TaskKind *const TASKS[] = {&NER_TASK, &MLM_TASK, &CLASSIFY_TASK, &SEQ2SEQ_TASK};

SplitInfo split_info(const Options *options, Split split) {
    /* An unset limit is -1, which becomes the largest size. */
    const SplitInfo splits[SPLIT_COUNT] = {
        {"train", "train_file", options->train_file, (size_t)options->max_train_samples},
        {"eval", "validation_file", options->validation_file, (size_t)options->max_eval_samples},
        {"predict", "test_file", options->test_file, (size_t)options->max_predict_samples},
    };
    return splits[split];
}

const TaskKind *task_named(const char *name, const char **script, Error *error) {
    Bytes known = {0};
    const TaskKind *found = NULL;
    *script = NULL;
    for (size_t i = 0; i < COUNT_OF(TASKS); i++) {
        const char *const *scripts = TASKS[i]->scripts;
        for (size_t j = 0; j < COUNT_OF(TASKS[i]->scripts) && scripts[j]; j++) {
            bytes_printf(&known, "%s%s (%s)", known.size ? ", " : "", TASKS[i]->name, scripts[j]);
            bool is_named = string_equal(path_name(name), scripts[j]);
            *script = is_named ? scripts[j] : *script;
            found = is_named || string_equal(name, TASKS[i]->name) ? TASKS[i] : found;
        }
    }
    if (!found) {
        error_set(error, ERROR_INPUT, "\"%s\" is not a task; the tasks are: %s", name,
                  bytes_text(&known));
    }
    bytes_free(&known);
    return found;
}

json_t *task_prediction_files(const TaskKind *kind, const Options *options) {
    json_t *names = json_pack("[s]", "predictions.jsonl");
    if (kind->name_prediction_files) {
        kind->name_prediction_files(options, names);
    }
    return names;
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

Task *task_new(const TaskKind *kind, TaskSetup setup, Error *error) {
    Task *task = calloc(1, kind->size);
    if (!task) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    task->kind = kind;
    task->setup = setup;
    task->spellings = json_array();
    if (!(task->spellings || FAIL_MEMORY(error)) ||
        !label_list_read(&task->label_list, setup.options, error)) {
        task_free(task);
        return NULL;
    }
    return task;
}

void task_free(Task *task) {
    if (task) {
        task->kind->close(task);
        label_list_free(&task->label_list);
        json_decref(task->spellings);
        free(task);
    }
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

void *host_array_pad(HostArray *array, DType dtype, Dims dims, Error *error) {
    size_t count = dims_product(dims);
    *array = (HostArray){{dtype, dims}, calloc(count + 1, dtype_size(dtype))};
    for (size_t i = 0; array->data && i < count; i++) {
        if (dtype == DTYPE_F32) {
            ((float *)array->data)[i] = IGNORE_INDEX;
        } else {
            ((int32_t *)array->data)[i] = IGNORE_INDEX;
        }
    }
    (void)(array->data || FAIL_MEMORY(error));
    return array->data;
}

void metric_arrays_free(MetricArrays *arrays) {
    free(arrays->predictions.data);
    free(arrays->label_ids.data);
    *arrays = (MetricArrays){0};
}

void task_report_split(Task *task, Split split, size_t tokens, size_t cut_examples) {
    task->cut_examples[split] = cut_examples;
    const char *files = split_info(task->setup.options, split).file;
    const char *second = files ? strchr(files, '\n') : NULL;
    files = files ? files : "Held out";
    event_note(task->setup.listener, "%.*s%s: %zu examples, %zu tokens, longest %zu, %zu cut",
               (int)strcspn(files, "\n"), files, second ? " and more" : "",
               task->datasets[split].count, tokens, task->datasets[split].longest, cut_examples);
}

bool task_skip_evaluation(TaskSetup *setup, Error *error) {
    const Options *options = setup->options;
    if (!setup->assumed || options->eval_on_start || !string_equal(options->eval_strategy, "no")) {
        return FAIL_INPUT(error,
                          "%s: the part that is held out has no examples; raise "
                          "--validation_split_percentage, or give --validation_file",
                          options->train_file);
    }
    event_note(setup->listener, "Nothing is evaluated, as no example is held out");
    setup->wanted[SPLIT_EVAL] = false;
    return true;
}
