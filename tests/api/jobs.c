#include "api/jobs.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/files.h"

void set(packtrain_job *job, const char *name, const char *value) {
    assert_status(job, packtrain_job_set(job, name, value), PACKTRAIN_OK);
}

packtrain_job *evaluation_job(const char *folder) {
    setenv("XDG_CACHE_HOME", scratch_path("cache"), 1);
    packtrain_job *job = packtrain_job_new();
    require(job);
    set(job, "model_name_or_path", fixture_path("distilbert"));
    set(job, "validation_file", fixture_path("training/dev.conll"));
    set(job, "output_dir", scratch_path(folder));
    set(job, "device", "cpu");
    return job;
}

packtrain_job *training_job(const char *folder) {
    packtrain_job *job = evaluation_job(folder);
    set(job, "train_file", fixture_path("training/train.conll"));
    assert_status(job,
                  packtrain_job_set_json(job, "{\"max_steps\": 8, \"learning_rate\": 0.002, "
                                              "\"eval_strategy\": \"steps\", \"eval_steps\": 2}"),
                  PACKTRAIN_OK);
    return job;
}

void check_status(packtrain_job *job, packtrain_status status, packtrain_status expected,
                  const char *file, int line) {
    if (status != expected) {
        fail_test(file, line, "status %d, not %d: %s", status, expected, packtrain_job_error(job));
    }
}

static Bytes read_scratch(const char *name) {
    Bytes content = {0};
    Error ignored;
    (void)file_read(scratch_path(name), 16 << 20, &content, &ignored);
    return content;
}

const char *content_of(const char *name) {
    static Arena kept;
    Bytes content = read_scratch(name);
    const char *text = arena_copy(&kept, bytes_text(&content), content.size);
    bytes_free(&content);
    require(text);
    return text;
}

bool same_files(const char *name, const char *other) {
    Bytes first = read_scratch(name);
    Bytes second = read_scratch(other);
    require(first.size > 0 && second.size > 0);
    bool is_same = first.size == second.size && memcmp(first.data, second.data, first.size) == 0;
    bytes_free(&first);
    bytes_free(&second);
    return is_same;
}

static packtrain_reply on_event(void *context, packtrain_event_kind kind, packtrain_event *event) {
    Watcher *watcher = context;
    const char *json = packtrain_event_json(event);
    require(json_array_append_new(watcher->events[kind], json_loads(json, 0, NULL)) == 0);
    if (kind != watcher->kind || !watcher->cue || !strstr(json, watcher->cue)) {
        return PACKTRAIN_CONTINUE;
    }
    watcher->cue = NULL;
    if (watcher->stops) {
        watcher->stop_answer = packtrain_job_stop(watcher->job);
    }
    return watcher->stops ? PACKTRAIN_CONTINUE : PACKTRAIN_END_TRAINING;
}

void watch(Watcher *watcher, packtrain_job *job) {
    watcher->job = job;
    for (size_t i = 0; i < COUNT_OF(watcher->events); i++) {
        watcher->events[i] = json_array();
    }
    packtrain_job_on_event(job, on_event, watcher);
}

void watcher_free(Watcher *watcher) {
    for (size_t i = 0; i < COUNT_OF(watcher->events); i++) {
        json_decref(watcher->events[i]);
    }
}

const char *series(const Watcher *watcher, packtrain_event_kind kind, const char *key) {
    static Bytes text;
    bytes_truncate(&text, 0);
    for (size_t i = 0; i < json_array_size(watcher->events[kind]); i++) {
        json_t *value = json_object_get(json_array_get(watcher->events[kind], i), key);
        const char *gap = text.size > 0 ? " " : "";
        if (json_is_string(value)) {
            bytes_printf(&text, "%s%s", gap, json_string_value(value));
        } else if (value) {
            bytes_printf(&text, "%s%.6g", gap, json_number_value(value));
        }
    }
    return bytes_text(&text);
}
