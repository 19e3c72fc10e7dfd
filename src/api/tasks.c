/* What the command's help and bindings in other languages need to know of the tasks. */
#include "base/strings.h"
#include "packtrain.h"
#include "task/task.h"

static bool has_role(const TaskKind *kind, ColumnType type) {
    for (const ColumnRole *role = kind->roles; role->key; role++) {
        if (role->type == type) {
            return true;
        }
    }
    return false;
}

const char *packtrain_task_property(int index, const char *key) {
    const TaskKind *kind = index >= 0 ? task_at((size_t)index) : NULL;
    if (!kind || !key) {
        return NULL;
    }
    if (string_equal(key, "input")) {
        return has_role(kind, TYPE_WORDS)         ? "words"
               : has_role(kind, TYPE_ANSWERS)     ? "question_and_context"
               : has_role(kind, TYPE_SECOND_TEXT) ? "text_or_pair"
               : kind->head == HEAD_NEXT_TOKEN    ? "text_or_chat"
                                                  : "text";
    }
    if (string_equal(key, "has_labels")) {
        return has_role(kind, TYPE_LABEL) || has_role(kind, TYPE_TAGS) ? "true" : "false";
    }
    return string_equal(key, "name")      ? kind->name
           : string_equal(key, "summary") ? kind->summary
                                          : NULL;
}
