/* Makes an Optimizer from the flags, and from --optim_args: "key=value, key=(value, value)". */
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/bytes.h"
#include "base/strings.h"
#include "optim/rule.h"

/* The two of a pair are neighbours. */
typedef enum {
    RATE,
    WEIGHT_DECAY,
    BETA1,
    BETA2,
    EPSILON,
    LEAST_SCALE,
    CLIP_THRESHOLD,
    DECAY_RATE,
    SCALE_PARAMETER,
    RELATIVE_STEP,
    WARMUP_INIT,
    DAMPENING,
    NESTEROV,
    SLOT_COUNT,
} Slot;

typedef enum { NUMBER, NUMBER_OR_NONE, PAIR, BOOLEAN } Form;

typedef struct {
    double low, high;
    const char *text;
} Range;

/* The outer limits keep a number, and the moments that it enters, within f32. */
static const Range NOT_NEGATIVE = {0, 1e38, "at least 0"};
static const Range POSITIVE = {1e-37, 1e38, "above 0 (at least 1e-37)"};
static const Range NOT_POSITIVE = {-1e38, 0, "at most 0"};
static const Range SHARE = {0, 1, "from 0 to 1"};
static const Range BELOW_ONE = {0, 1 - 1e-15, "at least 0 and below 1"};

#define ADAMW (1U << OPTIMIZER_ADAMW)
#define ADAFACTOR (1U << OPTIMIZER_ADAFACTOR)
#define SGD (1U << OPTIMIZER_SGD)

typedef struct {
    const char *name;
    unsigned optimizers;
    Slot slot;
    Form form;
    const Range *ranges[2];
} Key;

static const Key KEYS[] = {
    {"lr", ADAMW | ADAFACTOR | SGD, RATE, NUMBER_OR_NONE, {&NOT_NEGATIVE}},
    {"weight_decay", ADAMW | ADAFACTOR | SGD, WEIGHT_DECAY, NUMBER, {&NOT_NEGATIVE}},
    {"betas", ADAMW, BETA1, PAIR, {&BELOW_ONE, &BELOW_ONE}},
    {"eps", ADAMW, EPSILON, NUMBER, {&POSITIVE}},
    {"eps", ADAFACTOR, EPSILON, PAIR, {&POSITIVE, &NOT_NEGATIVE}},
    {"eps1", ADAFACTOR, EPSILON, NUMBER, {&POSITIVE}},
    {"eps2", ADAFACTOR, LEAST_SCALE, NUMBER, {&NOT_NEGATIVE}},
    {"clip_threshold", ADAFACTOR, CLIP_THRESHOLD, NUMBER, {&POSITIVE}},
    {"decay_rate", ADAFACTOR, DECAY_RATE, NUMBER, {&NOT_POSITIVE}},
    {"beta1", ADAFACTOR, BETA1, NUMBER_OR_NONE, {&BELOW_ONE}},
    {"scale_parameter", ADAFACTOR, SCALE_PARAMETER, BOOLEAN, {NULL}},
    {"relative_step", ADAFACTOR, RELATIVE_STEP, BOOLEAN, {NULL}},
    {"warmup_init", ADAFACTOR, WARMUP_INIT, BOOLEAN, {NULL}},
    {"momentum", SGD, BETA1, NUMBER, {&SHARE}},
    {"dampening", SGD, DAMPENING, NUMBER, {&SHARE}},
    {"nesterov", SGD, NESTEROV, BOOLEAN, {NULL}},
};

static const char *const NAMES[OPTIMIZER_COUNT] = {"adamw", "adafactor", "sgd"};

typedef struct {
    OptimizerKind kind;
    bool is_head; /* its arguments overrule the flags that it shares with the body */
    bool seen[SLOT_COUNT];
    double values[SLOT_COUNT]; /* NAN for None; booleans are 0 and 1 */
} Arguments;

static const char SPACES[] = " \t\r\n";

/* Each take_* moves past what it looks for, and the spaces around it, if that comes next. */

static bool take_mark(const char **text, const char *marks) {
    *text += strspn(*text, SPACES);
    bool found = **text && strchr(marks, **text);
    *text += found;
    *text += strspn(*text, SPACES);
    return found;
}

static bool take_word(const char **text, const char *word) {
    size_t size = strcspn(*text, ", \t\r\n");
    bool found = size == strlen(word) && strncasecmp(*text, word, size) == 0;
    *text += found ? size : 0;
    return found;
}

static bool take_number(const char **text, const Range *range, double *value) {
    char *end;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    *value = plain ? strtod_l(*text, &end, plain) : strtod(*text, &end);
    if (plain) {
        freelocale(plain);
    }
    bool found = end != *text && *value >= range->low && *value <= range->high;
    *text = end;
    return found;
}

static bool take_value(const char **text, const Key *key, double values[2]) {
    if (key->form == BOOLEAN) {
        values[0] = take_word(text, "true") || take_word(text, "yes") || take_word(text, "1");
        return values[0] != 0 || take_word(text, "false") || take_word(text, "no") ||
               take_word(text, "0");
    }
    if (key->form == PAIR) {
        const char *close = **text == '(' ? ")" : "]";
        return take_mark(text, "([") && take_number(text, key->ranges[0], &values[0]) &&
               take_mark(text, ",") && take_number(text, key->ranges[1], &values[1]) &&
               take_mark(text, close);
    }
    values[0] = NAN;
    return (key->form == NUMBER_OR_NONE && take_word(text, "none")) ||
           take_number(text, key->ranges[0], &values[0]);
}

static bool fail_value(const Key *key, const char *value, Error *error) {
    bool is_group = *value == '(' || *value == '[';
    int size = (int)(is_group ? strcspn(value, ")]") + 1 : strcspn(value, ","));
    if (key->form == BOOLEAN) {
        return FAIL_INPUT(error, "%s must be True or False, not \"%.*s\"", key->name, size, value);
    }
    if (key->form == PAIR) {
        return FAIL_INPUT(error, "%s must be a pair (a, b) with a %s and b %s, not \"%.*s\"",
                          key->name, key->ranges[0]->text, key->ranges[1]->text, size, value);
    }
    return FAIL_INPUT(error, "%s must be %sa number %s, not \"%.*s\"", key->name,
                      key->form == NUMBER_OR_NONE ? "None or " : "", key->ranges[0]->text, size,
                      value);
}

static const Key *find_key(OptimizerKind kind, const char *name, size_t size, Error *error) {
    const Key *found = NULL;
    Bytes known = {0};
    for (const Key *key = KEYS; key < KEYS + COUNT_OF(KEYS); key++) {
        if (key->optimizers & (1U << kind)) {
            bytes_printf(&known, "%s%s", known.size ? ", " : "", key->name);
            found = strlen(key->name) == size && memcmp(key->name, name, size) == 0 ? key : found;
        }
    }
    if (!found) {
        error_set(error, ERROR_INPUT, "\"%.*s\" is unknown; --optim %s takes %s", (int)size, name,
                  NAMES[kind], bytes_text(&known));
    }
    bytes_free(&known);
    return found;
}

static bool read_argument(Arguments *arguments, const char **text, Error *error) {
    const char *name = *text;
    size_t size = strcspn(name, "=, \t\r\n");
    *text += size;
    if (!take_mark(text, "=")) {
        return FAIL_INPUT(error, "expected key=value at \"%.200s\"", name);
    }
    const Key *key = find_key(arguments->kind, name, size, error);
    if (!key) {
        return false;
    }
    const char *value = *text;
    double values[2] = {0};
    if (!take_value(text, key, values) || !(take_mark(text, ",") || !**text)) {
        return fail_value(key, value, error);
    }
    for (size_t i = 0; i < (key->form == PAIR ? 2U : 1U); i++) {
        if (arguments->seen[key->slot + i]) {
            return FAIL_INPUT(error, "%s sets a value for the second time; keep one", key->name);
        }
        arguments->seen[key->slot + i] = true;
        arguments->values[key->slot + i] = values[i];
    }
    return true;
}

static bool has(const Arguments *arguments, Slot slot) {
    return arguments->seen[slot] && !isnan(arguments->values[slot]);
}

static double value_or(const Arguments *arguments, Slot slot, double otherwise) {
    return has(arguments, slot) ? arguments->values[slot] : otherwise;
}

/* For a number that also has a flag of its own, called `name`. */
static bool merge(const Arguments *arguments, Slot slot, NumberFlag flag, const char *name,
                  double *value, Error *error) {
    *value = value_or(arguments, slot, flag.value);
    return *value == flag.value || !flag.is_given || (arguments->is_head && slot != RATE) ||
           FAIL_INPUT(error, "the value %g contradicts --%s %g; leave one out", *value, name,
                      flag.value);
}

/* The head takes the body's rate unless it has its own. */
static NumberFlag rate_flag(const Arguments *arguments, const OptimizerFlags *flags) {
    return !arguments->is_head ? flags->learning_rate
           : isnan(flags->head_learning_rate.value)
               ? (NumberFlag){flags->learning_rate.value, false}
               : flags->head_learning_rate;
}

static const char *rate_name(const Arguments *arguments) {
    return arguments->is_head ? "head_learning_rate" : "learning_rate";
}

static bool complete_adamw(Optimizer *optimizer, const Arguments *arguments,
                           const OptimizerFlags *flags, Error *error) {
    optimizer->moment_count = 2;
    return merge(arguments, BETA1, flags->adam_beta1, "adam_beta1", &optimizer->beta1, error) &&
           merge(arguments, BETA2, flags->adam_beta2, "adam_beta2", &optimizer->beta2, error) &&
           merge(arguments, EPSILON, flags->adam_epsilon, "adam_epsilon", &optimizer->epsilon,
                 error);
}

static bool complete_adafactor(Optimizer *optimizer, const Arguments *arguments,
                               const OptimizerFlags *flags, Error *error) {
    optimizer->beta1 = value_or(arguments, BETA1, 0);
    optimizer->moment_count = ADAFACTOR_FACTORS + (optimizer->beta1 > 0);
    optimizer->epsilon = value_or(arguments, EPSILON, 1e-30);
    optimizer->least_scale = value_or(arguments, LEAST_SCALE, 1e-3);
    optimizer->clip_threshold = value_or(arguments, CLIP_THRESHOLD, 1);
    optimizer->decay_rate = value_or(arguments, DECAY_RATE, -0.8);
    optimizer->scale_parameter = value_or(arguments, SCALE_PARAMETER, 0) != 0;
    optimizer->relative_step = value_or(arguments, RELATIVE_STEP, 0) != 0;
    optimizer->warmup_init = value_or(arguments, WARMUP_INIT, 0) != 0;
    if (!optimizer->relative_step) {
        return !optimizer->warmup_init ||
               FAIL_INPUT(error, "warmup_init needs relative_step=True; to warm up a rate of your "
                                 "own, use --warmup_steps");
    }
    optimizer->peak_rate = RELATIVE_RATE_LIMIT;
    return !(has(arguments, RATE) || rate_flag(arguments, flags).is_given) ||
           FAIL_INPUT(error,
                      "relative_step sets the rate itself, so it contradicts %s%s; leave one out",
                      has(arguments, RATE) ? "" : "--",
                      has(arguments, RATE) ? "lr" : rate_name(arguments));
}

static bool complete_sgd(Optimizer *optimizer, const Arguments *arguments, Error *error) {
    optimizer->beta1 = value_or(arguments, BETA1, 0);
    optimizer->moment_count = optimizer->beta1 > 0;
    optimizer->dampening = value_or(arguments, DAMPENING, 0);
    optimizer->nesterov = value_or(arguments, NESTEROV, 0) != 0;
    return !optimizer->nesterov || (optimizer->beta1 > 0 && optimizer->dampening == 0) ||
           FAIL_INPUT(error, "nesterov needs a momentum above 0, and no dampening");
}

static bool complete(Optimizer *optimizer, const Arguments *arguments, const OptimizerFlags *flags,
                     Error *error) {
    *optimizer = (Optimizer){.kind = arguments->kind,

                             .max_norm = flags->max_grad_norm};
    if (!merge(arguments, RATE, rate_flag(arguments, flags), rate_name(arguments),
               &optimizer->peak_rate, error) ||
        !merge(arguments, WEIGHT_DECAY, flags->weight_decay, "weight_decay",
               &optimizer->weight_decay, error)) {
        return false;
    }
    switch (arguments->kind) {
    case OPTIMIZER_ADAFACTOR:
        return complete_adafactor(optimizer, arguments, flags, error);
    case OPTIMIZER_SGD:
        return complete_sgd(optimizer, arguments, error);
    default:
        return complete_adamw(optimizer, arguments, flags, error);
    }
}

static bool read_optimizer(Optimizer *optimizer, bool is_head, const char *name, const char *text,
                           const OptimizerFlags *flags, Error *error) {
    Arguments arguments = {.is_head = is_head};
    while (!string_equal(NAMES[arguments.kind], name)) {
        if (++arguments.kind == OPTIMIZER_COUNT) {
            return FAIL_INPUT(error, "there is no optimizer %s", name);
        }
    }
    bool ok = true;
    for (text = text ? text + strspn(text, SPACES) : ""; ok && *text;) {
        ok = read_argument(&arguments, &text, error);
    }
    if (!ok || !complete(optimizer, &arguments, flags, error)) {
        error_prefix(error, "--%soptim_args: ", is_head ? "head_" : "");
        return false;
    }
    return true;
}

bool optimizer_init(Optimizer *optimizer, const OptimizerFlags *flags, Error *error) {
    return read_optimizer(optimizer, false, flags->optim, flags->optim_args, flags, error);
}

bool optimizer_init_head(Optimizer *head, const Optimizer *body, const OptimizerFlags *flags,
                         Error *error) {
    const char *name = flags->head_optim ? flags->head_optim : flags->optim;
    if (flags->head_optim_args || !string_equal(name, flags->optim)) {
        return read_optimizer(head, true, name, flags->head_optim_args, flags, error);
    }
    *head = *body;
    if (isnan(flags->head_learning_rate.value)) {
        return true;
    }
    head->peak_rate = flags->head_learning_rate.value;
    return !head->relative_step ||
           FAIL_INPUT(error, "relative_step sets the rate itself, so it contradicts "
                             "--head_learning_rate; add --head_optim_args relative_step=False");
}

const char *optimizer_name(const Optimizer *optimizer) {
    return NAMES[optimizer->kind];
}
