#include "run/model_list.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "checkpoint/resume.h"
#include "task/folds.h"

enum { FORMAT_VERSION = 1 };

bool model_list_fold_folder(Path *path, const char *folder, size_t fold, Error *error) {
    return path_format(path, error, "%s/fold-%zu", folder, fold);
}

bool model_list_write_folds(const char *folder, size_t count, Error *error) {
    Path path;
    json_t *json = json_checked(
        json_pack("{s:i, s:i}", "format_version", FORMAT_VERSION, "num_folds", (int)count), error);
    bool ok = json && path_format(&path, error, "%s/" FOLDS_FILE, folder) &&
              json_write(path.text, json, JSON_INDENT(2), error);
    json_decref(json);
    return ok;
}

bool model_list_finds_folds(const char *folder) {
    return folder_has_file(folder, FOLDS_FILE);
}

static bool add_folds(json_t *list, const char *folder, Error *error) {
    Path path;
    json_t *json = path_format(&path, error, "%s/" FOLDS_FILE, folder)
                       ? json_read_object(path.text, error)
                       : NULL;
    json_int_t version = json_integer_value(json_object_get(json, "format_version"));
    json_int_t count = json_integer_value(json_object_get(json, "num_folds"));
    bool ok = json &&
              (version <= FORMAT_VERSION ||
               FAIL_RUN(error, "%s: a newer packtrain saved it; upgrade", path.text)) &&
              ((count >= 2 && count <= MOST_FOLDS) ||
               FAIL_INPUT(error, "%s: \"num_folds\" must be from 2 to %d", path.text, MOST_FOLDS));
    for (size_t fold = 0; ok && fold < (size_t)count; fold++) {
        ok = model_list_fold_folder(&path, folder, fold, error) &&
             (path_is_folder(path.text) ||
              FAIL_INPUT(error,
                         "%s is missing; copy the whole folder, or name the folds that you want",
                         path.text)) &&
             (json_array_append_new(list, json_string_nocheck(path.text)) == 0 ||
              FAIL_MEMORY(error));
    }
    json_decref(json);
    return ok;
}

static bool add_model(json_t *list, const char *name, Error *error) {
    Path first;
    if (model_list_finds_folds(name)) {
        return add_folds(list, name, error);
    }
    if (!folder_has_file(name, "config.json") &&
        model_list_fold_folder(&first, name, 0, &(Error){0}) && resume_finds_training(first.text)) {
        return FAIL_INPUT(error,
                          "the folds in %s are not all trained; repeat their command to go on, or "
                          "name the folds that you want, such as %s",
                          name, first.text);
    }
    return json_array_append_new(list, json_string_nocheck(name)) == 0 || FAIL_MEMORY(error);
}

json_t *model_list(const char *names, Error *error) {
    const char *separators = strchr(names, '\n') || path_is_folder(names) ? "\n" : ",";
    json_t *list = json_array();
    char *copy = strdup(names);
    bool ok = (list && copy) || FAIL_MEMORY(error);
    char *rest = NULL;
    for (char *name = ok ? strtok_r(copy, separators, &rest) : NULL; ok && name;
         name = strtok_r(NULL, separators, &rest)) {
        ok = add_model(list, name, error);
    }
    free(copy);
    if (!ok || (json_array_size(list) == 0 && !add_model(list, names, error))) {
        json_decref(list);
        return NULL;
    }
    return list;
}

bool model_list_has_several(const char *names) {
    json_t *list = names ? model_list(names, &(Error){0}) : NULL;
    bool has_several = json_array_size(list) > 1;
    json_decref(list);
    return has_several;
}
