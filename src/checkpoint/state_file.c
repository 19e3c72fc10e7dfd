#include "checkpoint/state_file.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/strings.h"
#include "store/weights.h"

enum { FORMAT_VERSION = 1 };

static const char *const STAGES[STAGE_COUNT] = {"checkpoint", "safety", "weights_only", "trained",
                                                "finished"};

typedef enum { COUNT, REAL, FLAG } FieldType;

#define AT(member) offsetof(SavedState, member)

static const struct {
    const char *name;
    FieldType type;
    size_t offset;
} FIELDS[] = {
    {"step", COUNT, AT(training.totals.steps)},
    {"epoch", REAL, AT(training.epoch)},
    {"optimizer_steps", COUNT, AT(optimizer_steps)},
    {"loss_scale", REAL, AT(loss_scale)},
    {"loss_scale_good_updates", REAL, AT(good_updates)},
    {"examples", COUNT, AT(training.totals.examples)},
    {"real_tokens", COUNT, AT(training.totals.real_tokens)},
    {"slots", COUNT, AT(training.totals.slots)},
    {"micro_steps", COUNT, AT(training.totals.micro_steps)},
    {"updates_applied", COUNT, AT(training.totals.applied)},
    {"updates_without_labels", COUNT, AT(training.totals.without_labels)},
    {"updates_not_finite", COUNT, AT(training.totals.not_finite)},
    {"updates_overflowed", COUNT, AT(training.totals.overflows)},
    {"not_finite_in_a_row", COUNT, AT(training.totals.failures_in_a_row)},
    {"overflowed_in_a_row", COUNT, AT(training.totals.overflows_in_a_row)},
    {"loss_sum", REAL, AT(training.totals.loss_sum)},
    {"effort", REAL, AT(training.totals.effort)},
    {"logged_updates", COUNT, AT(training.at_last_log.applied)},
    {"logged_loss_sum", REAL, AT(training.at_last_log.loss_sum)},
    {"evaluation_is_due", FLAG, AT(training.evaluation_is_due)},
    {"best_step", COUNT, AT(training.best.step)},
    {"best_score", REAL, AT(training.best.score)},
    {"best_saved_step", COUNT, AT(training.best.saved_step)},
    {"evaluations_without_gain", COUNT, AT(training.best.misses)},
    {"step_seconds", REAL, AT(training.step_seconds)},
    {"runtime", REAL, AT(training.runtime)},
};

void state_free(SavedState *state) {
    json_decref(state->fingerprint);
    json_decref(state->digests);
    *state = (SavedState){0};
}

/* With 17 digits, which give back the same doubles. The caller frees it. */
static char *spell(const json_t *json) {
    return json_dumps(json, JSON_INDENT(2) | JSON_SORT_KEYS | JSON_REAL_PRECISION(17));
}

/* Of the text before its last line but one, which holds this digest. */
static bool digest_text(const char *text, size_t size, Digest *digest, Error *error) {
    Hash hash = hash_start(HASH_XXH3);
    hash_add(&hash, text, size);
    return hash_finish(&hash, digest, error);
}

#define DIGEST_KEY ",\n  \"xxh3\": \""

bool state_write(const SavedState *state, const char *folder, Error *error) {
    json_t *json =
        json_pack("{s:i, s:s, s:O, s:O}", "format_version", FORMAT_VERSION, "stage",
                  STAGES[state->stage], "run", state->fingerprint, "files", state->digests);
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
        const void *field = (const char *)state + FIELDS[i].offset;
        json_t *value = FIELDS[i].type == COUNT ? json_integer((json_int_t) * (const size_t *)field)
                        : FIELDS[i].type == REAL ? json_real_or_null(*(const double *)field)
                                                 : json_boolean(*(const bool *)field);
        failures |= json_object_set_new(json, FIELDS[i].name, value);
    }
    char *body = failures ? NULL : spell(json);
    json_decref(json);
    if (!body) {
        return FAIL_MEMORY(error);
    }
    Bytes text = {0};
    bytes_append(&text, body, strlen(body) - strlen("\n}"));
    free(body);
    Digest digest;
    Path path;
    bool ok = digest_text(text.data, text.size, &digest, error);
    bytes_printf(&text, DIGEST_KEY "%s\"\n}\n", digest.hex);
    ok = ok && (!text.failed || FAIL_MEMORY(error)) &&
         path_format(&path, error, "%s/" STATE_FILE, folder) &&
         file_write(path.text, text.data, text.size, error);
    bytes_free(&text);
    return ok;
}

static bool parse_field(SavedState *state, size_t index, const json_t *value) {
    void *field = (char *)state + FIELDS[index].offset;
    switch (FIELDS[index].type) {
    case COUNT:
        *(size_t *)field = (size_t)json_integer_value(value);
        return json_is_integer(value) && json_integer_value(value) >= 0;
    case REAL:
        *(double *)field = json_number_value(value);
        return json_is_number(value) || json_is_null(value);
    default:
        *(bool *)field = json_is_true(value);
        return json_is_boolean(value);
    }
}

static bool fail_field(const char *name, Error *error) {
    return FAIL_INPUT(error, STATE_FILE " has no valid \"%s\"", name);
}

bool state_parse(SavedState *state, json_t *json, Error *error) {
    *state = (SavedState){0};
    json_int_t version = json_integer_value(json_object_get(json, "format_version"));
    if (version != FORMAT_VERSION) {
        return version < FORMAT_VERSION
                   ? fail_field("format_version", error)
                   : FAIL_RUN(error, "a newer packtrain saved it; upgrade to go on with it");
    }
    const char *stage = json_string_value(json_object_get(json, "stage"));
    while (!string_equal(stage, STAGES[state->stage])) {
        if (++state->stage == STAGE_COUNT) {
            return fail_field("stage", error);
        }
    }
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
        if (!parse_field(state, i, json_object_get(json, FIELDS[i].name))) {
            return fail_field(FIELDS[i].name, error);
        }
    }
    json_t *fingerprint = json_object_get(json, "run");
    json_t *digests = json_object_get(json, "files");
    if (json_integer_value(json_object_get(fingerprint, "global_batch")) <= 0 ||
        state->optimizer_steps > INT32_MAX) {
        return fail_field("run", error);
    }
    if (!json_object_get(digests, MODEL_FILE) && !json_object_get(digests, ADAPTER_FILE)) {
        return fail_field("files", error);
    }
    state->fingerprint = json_incref(fingerprint);
    state->digests = json_incref(digests);
    return true;
}

static bool check_digest(const Bytes *text, const json_t *json, Error *error) {
    const char *key = strstr(bytes_text(text), DIGEST_KEY);
    Digest digest;
    return (key && digest_text(text->data, (size_t)(key - text->data), &digest, error) &&
            string_equal(digest.hex, json_string_value(json_object_get(json, "xxh3")))) ||
           FAIL_INPUT(error, STATE_FILE " has changed since it was written");
}

bool state_read(SavedState *state, const char *folder, Error *error) {
    enum { SIZE_LIMIT = 16 << 20 };
    *state = (SavedState){0};
    Path path;
    Bytes text = {0};
    bool ok = path_format(&path, error, "%s/" STATE_FILE, folder) &&
              (!path_lacks_file(path.text) || FAIL_INPUT(error, STATE_FILE " is missing"));
    if (ok && !file_read(path.text, SIZE_LIMIT, &text, error)) {
        error->kind = text.size > SIZE_LIMIT ? ERROR_INPUT : ERROR_RUN;
        ok = false;
    }
    json_t *json = ok ? json_loadb(bytes_text(&text), text.size, 0, NULL) : NULL;
    ok = ok && (json || FAIL_INPUT(error, STATE_FILE " is cut short or not JSON")) &&
         state_parse(state, json, error) && check_digest(&text, json, error);
    json_decref(json);
    bytes_free(&text);
    if (!ok) {
        state_free(state);
    }
    return ok;
}
