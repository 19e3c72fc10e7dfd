#include "checkpoint/fingerprint.h"

#include <stdlib.h>

#include "base/strings.h"
#include "options/options.h"

static const char *const DATA_KEYS[FINGERPRINT_DATASETS] = {"train_file", "validation_file",
                                                            "test_file"};

/* The first release stored only "model", which leaves out the matrices and some settings. Its runs
 * are compared by that alone, and get "weights" at their next save. */
static const char WEIGHTS_KEY[] = "weights";

static bool digest_vectors(const Model *model, const Pretrained *pretrained, Digest *digest,
                           Error *error) {
    const ModelConfig *config = &model->config;
    Hash hash = hash_start(HASH_XXH3);
    const double numbers[] = {(double)config->heads, config->norm_epsilon,
                              config->dropout,       config->attention_dropout,
                              config->token_dropout, config->sequence_dropout};
    hash_add(&hash, numbers, sizeof numbers);
    for (size_t i = 0; i < json_array_size(model->labels); i++) {
        hash_add_text(&hash, model_label(model, i));
    }
    bool ok = true;
    for (size_t i = 0; ok && i < parameters_count(&model->parameters); i++) {
        const Parameter *parameter = parameters_at(&model->parameters, i);
        hash_add_text(&hash, parameter->name);
        hash_add(&hash, parameter->dims.at, (size_t)parameter->dims.rank * sizeof(int64_t));
        if (parameter->dims.rank == 1) {
            float *values = calloc(dims_product(parameter->dims), sizeof *values);
            ok = values ? pretrained_read(pretrained, i, values, error) : FAIL_MEMORY(error);
            hash_add(&hash, values, ok ? dims_product(parameter->dims) * sizeof *values : 0);
            free(values);
        }
    }
    return hash_finish_after(ok, &hash, digest, error);
}

json_t *fingerprint_make(const FingerprintParts *parts, Error *error) {
    Digest digest;
    if (!digest_vectors(parts->model, parts->pretrained, &digest, error)) {
        return NULL;
    }
    json_t *fingerprint = json_pack(
        "{s:s, s:s, s:I, s:I, s:O, s:O}", "task", parts->task, "model", digest.hex, "global_batch",
        (json_int_t)parts->global_batch, "batch_of_a_device", (json_int_t)parts->batch_of_a_device,
        "training_flags", parts->training_flags, "scoring_flags", parts->scoring_flags);
    json_object_update_new(fingerprint, json_pack("{s:s*}", "resumed_from", parts->resumed_from));
    bool ok = fingerprint || FAIL_MEMORY(error);
    for (size_t i = 0; ok && i < FINGERPRINT_DATASETS; i++) {
        ok = !parts->datasets[i] ||
             (dataset_digest(parts->datasets[i], &digest, error) &&
              (json_object_set_new(fingerprint, DATA_KEYS[i], json_string(digest.hex)) == 0 ||
               FAIL_MEMORY(error)));
    }
    if (!ok) {
        json_decref(fingerprint);
    }
    return ok ? fingerprint : NULL;
}

void fingerprint_set_weights(json_t *fingerprint, Digest digest) {
    json_object_set_new(fingerprint, WEIGHTS_KEY, json_string(digest.hex));
}

bool fingerprint_has_weights(const json_t *fingerprint) {
    return json_object_get(fingerprint, WEIGHTS_KEY) != NULL;
}

size_t fingerprint_global_batch(const json_t *fingerprint) {
    return (size_t)json_integer_value(json_object_get(fingerprint, "global_batch"));
}

void fingerprint_take_batch(json_t *fingerprint, const json_t *earlier) {
    json_object_set(fingerprint, "global_batch", json_object_get(earlier, "global_batch"));
}

static bool differs(const json_t *earlier, const json_t *now, const char *key) {
    const json_t *values[] = {json_object_get(earlier, key), json_object_get(now, key)};
    return (values[0] || values[1]) && !json_equal(values[0], values[1]);
}

static Bytes *next_item(Bytes *text) {
    bytes_printf(text, "%s", text->size > 0 ? ", " : "");
    return text;
}

static void append_value(Bytes *text, const json_t *value) {
    char *spelled = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15));
    bytes_printf(text, "%.80s", spelled ? spelled : "the default");
    free(spelled);
}

static void compare_flag(const json_t *earlier, const json_t *now, const char *name,
                         Strictness strictness, Bytes *text) {
    bool is_length = string_equal(name, "max_steps") || string_equal(name, "num_train_epochs");
    if (differs(earlier, now, name) && !(is_length && strictness.any_length)) {
        bytes_printf(next_item(text), "--%.80s (", name);
        append_value(text, json_object_get(earlier, name));
        bytes_printf(text, " then, ");
        append_value(text, json_object_get(now, name));
        bytes_printf(text, " now)");
    }
}

/* A flag may have lost its role since the earlier run recorded it. */
static void compare_flags(json_t *earlier, json_t *now, OptionRole role, Strictness strictness,
                          Bytes *text) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (earlier, name, value) {
        if (options_has_role(name, role)) {
            compare_flag(earlier, now, name, strictness, text);
        }
    }
    json_object_foreach (now, name, value) {
        if (!json_object_get(earlier, name)) {
            compare_flag(earlier, now, name, strictness, text);
        }
    }
}

void fingerprint_compare(const json_t *earlier, const json_t *now, Strictness strictness,
                         Bytes *text) {
    if (differs(earlier, now, "task")) {
        bytes_printf(text, "the task");
        return;
    }
    compare_flags(json_object_get(earlier, "training_flags"),
                  json_object_get(now, "training_flags"), ROLE_TRAINING, strictness, text);
    /* Scores are simply made again, unless one of them chose the model. */
    if (strictness.scoring &&
        json_object_get(json_object_get(earlier, "training_flags"), "metric_for_best_model")) {
        compare_flags(json_object_get(earlier, "scoring_flags"),
                      json_object_get(now, "scoring_flags"), ROLE_SCORING, strictness, text);
    }
    /* Either alone differs when only the number of devices has changed. */
    if (differs(earlier, now, "global_batch") && differs(earlier, now, "batch_of_a_device")) {
        bytes_printf(next_item(text),
                     "--per_device_train_batch_size or --gradient_accumulation_steps (a global "
                     "batch of %zu then, %zu now)",
                     fingerprint_global_batch(earlier), fingerprint_global_batch(now));
    }
    if (differs(earlier, now, "model") ||
        (fingerprint_has_weights(earlier) && differs(earlier, now, WEIGHTS_KEY))) {
        bytes_printf(next_item(text), "the weights, config or labels of --model_name_or_path");
    }
    size_t compared =
        FINGERPRINT_DATASETS - !strictness.scoring; /* the test data changes only scores */
    for (size_t i = 0; i < compared; i++) {
        const char *key = DATA_KEYS[i];
        if (json_object_get(earlier, key) && json_object_get(now, key) &&
            differs(earlier, now, key)) {
            bytes_printf(next_item(text), "the examples of --%s", key);
        }
    }
}

bool fingerprint_has_flags(const json_t *earlier, json_t *training_flags, Strictness strictness) {
    Bytes changes = {0};
    compare_flags(json_object_get(earlier, "training_flags"), training_flags, ROLE_TRAINING,
                  strictness, &changes);
    bool is_same = changes.size == 0;
    bytes_free(&changes);
    return is_same;
}

bool fingerprint_has_task(const json_t *fingerprint, const char *task) {
    return string_equal(json_string_value(json_object_get(fingerprint, "task")), task);
}

bool fingerprint_has_same_origin(const json_t *earlier, const json_t *now) {
    return json_equal(json_object_get(earlier, "resumed_from"),
                      json_object_get(now, "resumed_from"));
}
