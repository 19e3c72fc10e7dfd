#include "model/pretrained.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

struct Pretrained {
    const Model *model;
    uint64_t seed;
    Weights *weights;
    const StoredTensor **sources; /* for each parameter; NULL for a new one */
};

/* Files from TensorFlow's time call a norm's weight and bias gamma and beta. */
static const StoredTensor *find_spelled(const Weights *weights, const char *name) {
    static const char *const RENAMED[][2] = {{"LayerNorm.weight", "LayerNorm.gamma"},
                                             {"LayerNorm.bias", "LayerNorm.beta"}};
    const StoredTensor *found = weights_find(weights, name);
    for (size_t i = 0; !found && i < COUNT_OF(RENAMED); i++) {
        if (string_ends_with(name, RENAMED[i][0])) {
            char old[512];
            snprintf(old, sizeof old, "%.*s%s", (int)(strlen(name) - strlen(RENAMED[i][0])), name,
                     RENAMED[i][1]);
            found = weights_find(weights, old);
        }
    }
    return found;
}

/* A body that was saved on its own lacks the root module in its names. */
static const StoredTensor *find_stored(const Weights *weights, const Parameter *parameter) {
    const StoredTensor *found = find_spelled(weights, parameter->name);
    return found || parameter->in_head ? found
                                       : find_spelled(weights, strchr(parameter->name, '.') + 1);
}

/* Whether a parameter may start afresh, given what is stored under its name. */
static bool allow_new(const Parameter *parameter, const StoredTensor *stored, const char *model,
                      PretrainedPolicy policy, Error *error) {
    if (parameter->in_head ? policy.may_start_head : stored && policy.may_resize_body) {
        return true;
    }
    const char *advice = parameter->in_head
                             ? "it was not trained for this task and these labels; add --do_train"
                             : "the weights do not belong to this config.json";
    if (!stored) {
        return FAIL_INPUT(error, "%s has no tensor %s: %s", model, parameter->name, advice);
    }
    return FAIL_INPUT(error, "%s: %s is %s instead of %s: %s", stored->path, stored->name,
                      dims_text(stored->dims).text, dims_text(parameter->dims).text, advice);
}

/* Fewer layers in config.json than in the weights are legal, but seldom meant. */
static void warn_of_unused_layers(const Pretrained *pretrained, Listener listener) {
    const EncoderConfig *config = &pretrained->model->config;
    char next[128];
    snprintf(next, sizeof next, "%s.%d.", config->family->modules.layers, (int)config->layers);
    for (size_t i = 0; i < weights_count(pretrained->weights); i++) {
        if (strstr(weights_at(pretrained->weights, i)->name, next)) {
            event_warning(
                listener,
                "the weights have more layers than the %d in config.json; the rest are unused",
                (int)config->layers);
            return;
        }
    }
}

static bool match(Pretrained *pretrained, const char *name, PretrainedPolicy policy, Error *error) {
    const Parameters *parameters = &pretrained->model->parameters;
    pretrained->sources = calloc(parameters_count(parameters), sizeof *pretrained->sources);
    bool ok = pretrained->sources || FAIL_MEMORY(error);
    Bytes fresh = {0};
    for (size_t i = 0; ok && i < parameters_count(parameters); i++) {
        const Parameter *parameter = parameters_at(parameters, i);
        const StoredTensor *stored = find_stored(pretrained->weights, parameter);
        if (stored && dims_equal(stored->dims, parameter->dims)) {
            pretrained->sources[i] = stored;
            continue;
        }
        ok = allow_new(parameter, stored, name, policy, error);
        bytes_printf(&fresh, "%s%s", fresh.size ? ", " : "", parameter->name);
        if (stored) {
            bytes_printf(&fresh, " (%s replaces %s)", dims_text(parameter->dims).text,
                         dims_text(stored->dims).text);
        }
    }
    if (ok) {
        warn_of_unused_layers(pretrained, policy.listener);
        event_note(policy.listener, "Newly initialised weights: %s",
                   fresh.size ? bytes_text(&fresh) : "none");
    }
    bytes_free(&fresh);
    return ok;
}

Pretrained *pretrained_open(const Model *model, Repo *repo, PretrainedPolicy policy, Error *error) {
    Pretrained *pretrained = calloc(1, sizeof *pretrained);
    if (!pretrained) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    *pretrained = (Pretrained){model, policy.seed, weights_open(repo, error), NULL};
    if (!pretrained->weights || !match(pretrained, repo_name(repo), policy, error)) {
        pretrained_close(pretrained);
        return NULL;
    }
    return pretrained;
}

void pretrained_close(Pretrained *pretrained) {
    if (pretrained) {
        weights_close(pretrained->weights);
        free(pretrained->sources);
        free(pretrained);
    }
}

bool pretrained_read(const Pretrained *pretrained, size_t parameter, float *values, Error *error) {
    if (pretrained->sources[parameter]) {
        return weights_read(pretrained->weights, pretrained->sources[parameter], values, error);
    }
    parameter_initialise(parameters_at(&pretrained->model->parameters, parameter), pretrained->seed,
                         pretrained->model->config.initial_deviation, values);
    return true;
}
