/* The files of Transformers' script: JSON objects with a member for each question's id. */
#include <stdlib.h>

#include "base/files.h"
#include "task/qa/qa.h"

enum { ANSWERS, CANDIDATES, NULL_ODDS, FILE_KINDS };

void qa_name_files(const Task *task, Split split, json_t *names) {
    static const char *const NAMES[FILE_KINDS] = {"predictions", "nbest_predictions", "null_odds"};
    size_t count = ((const Qa *)task)->allows_no_answer ? FILE_KINDS : NULL_ODDS;
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(names, json_sprintf("%s_%s.json", split_name(split), NAMES[i]));
    }
}

/* A new string, or NULL for a row without an id. */
static json_t *id_of(const Row *row) {
    if (!row->id || json_is_string(row->id)) {
        return json_incref(row->id);
    }
    char *spelled = json_dumps(row->id, JSON_ENCODE_ANY);
    json_t *id = json_string(spelled);
    free(spelled);
    return id;
}

/* An id that comes twice would hide an answer. */
static bool has_distinct_ids(const Task *task, const Rows *rows) {
    json_t *seen = json_object();
    bool has_any = false;
    Tally unfit = {0};
    for (size_t i = 0; i < rows_count(rows); i++) {
        json_t *id = id_of(rows_at(rows, i));
        has_any |= id != NULL;
        tally_add(&unfit, !id || json_object_get(seen, json_string_value(id)),
                  row_place(rows_at(rows, i)));
        json_object_set(seen, json_string_value(id), json_true());
        json_decref(id);
    }
    json_decref(seen);
    if (has_any && unfit.count > 0) {
        event_warning(task->setup.listener,
                      "%s:%zu: the id is missing or comes twice, so the JSON files of predictions "
                      "number the questions from 0",
                      unfit.first.path, unfit.first.line);
    }
    return unfit.count == 0;
}

/* A new reference. */
static json_t *value_for(size_t file, const Reply *reply, const Row *row) {
    if (file != CANDIDATES) {
        return file == ANSWERS ? candidate_text(reply->chosen, row)
                               : json_real_or_null(reply->null_odds);
    }
    json_t *list = json_array();
    for (size_t i = 0; list && i < BYTES_COUNT(&reply->candidates, Candidate); i++) {
        Candidate own = BYTES_ITEMS(&reply->candidates, Candidate)[i];
        json_t *item = json_pack(
            "{s:o, s:o, s:o, s:o}", "start_logit", json_real_or_null(own.logits[QA_START]),
            "end_logit", json_real_or_null(own.logits[QA_END]), "text", candidate_text(own, row),
            "probability", json_real_or_null(own.probability));
        if (json_array_append_new(list, item) != 0) {
            json_decref(list);
            list = NULL;
        }
    }
    return list;
}

/* Takes over the value. A failed write shows when the file is finished. */
static bool write_member(FILE *out, bool is_first, const json_t *key, json_t *value, Error *error) {
    const size_t flags = JSON_ENCODE_ANY | JSON_REAL_PRECISION(9);
    bool ok = (key && value) || FAIL_MEMORY(error);
    fputs(is_first ? "\n  " : ",\n  ", out);
    ok = ok && (json_dumpf(key, out, flags) == 0 || ferror(out) || FAIL_MEMORY(error));
    fputs(": ", out);
    ok = ok && (json_dumpf(value, out, flags) == 0 || ferror(out) || FAIL_MEMORY(error));
    json_decref(value);
    return ok;
}

bool qa_write_files(const Task *task, Split split, Outputs outputs, const char *folder,
                    Error *error) {
    json_t *names = json_array();
    qa_name_files(task, split, names);
    AtomicFile files[FILE_KINDS] = {0};
    size_t open = 0;
    bool ok = true;
    while (ok && open < json_array_size(names)) {
        ok = atomic_file_open_in(&files[open], folder, json_string_at(names, open), error);
        if (ok) {
            fputc('{', files[open++].stream);
        }
    }
    json_decref(names);
    const Rows *rows = &task->rows[split];
    bool has_ids = has_distinct_ids(task, rows);
    Reply reply = {0};
    for (size_t i = 0; ok && i < rows_count(rows); i++) {
        RowOutputs own = task_row_outputs(task, split, outputs, i);
        json_t *key = has_ids ? id_of(own.row) : json_sprintf("%zu", i);
        ok = reply_find(&reply, task, own, error);
        for (size_t file = 0; ok && file < open; file++) {
            ok = write_member(files[file].stream, i == 0, key, value_for(file, &reply, own.row),
                              error);
        }
        json_decref(key);
    }
    reply_free(&reply);
    while (open > 0) {
        fputs("\n}\n", files[--open].stream);
        ok = atomic_file_finish(&files[open], ok, error);
    }
    return ok;
}
