#include <math.h>
#include <string.h>

#include "base/random.h"
#include "optim/optimizer.h"
#include "run/settings.h"
#include "support/support.h"

/* `flag` is another option that the user set to 0.5, or NULL. */
static bool parse(const char *optim, const char *arguments, const char *flag, Optimizer *optimizer,
                  Error *error) {
    Options *options = options_new();
    require(options && (!flag || options_set(options, flag, "0.5", error)));
    options->optim = optim;
    options->optim_args = arguments;
    OptimizerFlags flags = settings_for_optimizer(options);
    bool ok = optimizer_init(optimizer, &flags, error);
    options_free(options);
    return ok;
}

static Optimizer parsed(const char *optim, const char *arguments, const char *flag) {
    Error error;
    Optimizer optimizer;
    assert_ok(parse(optim, arguments, flag, &optimizer, &error), error);
    return optimizer;
}

static void spellings_are_equal(void **state) {
    (void)state;
    static const char *const TEXTS[] = {
        "eps=(1e-20, 0.5), scale_parameter=True, beta1=None, relative_step=False",
        " eps = [ 1E-20 ,.5 ] ,scale_parameter = yes ,",
        "eps2=+0.5,eps1=1e-20,scale_parameter=1,warmup_init=0,lr=none",
    };
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
        Optimizer optimizer = parsed("adafactor", TEXTS[i], NULL);
        assert_true(optimizer.epsilon == 1e-20 && optimizer.least_scale == 0.5);
        assert_true(optimizer.scale_parameter && !optimizer.relative_step);
        assert_true(optimizer.peak_rate == 5e-5 && optimizer.moment_count == 2);
    }
}

static void flags_hold_unless_a_key_replaces_their_default(void **state) {
    (void)state;
    assert_true(parsed("sgd", NULL, "weight_decay").weight_decay == 0.5);
    assert_true(parsed("sgd", "lr=0.5", "learning_rate").peak_rate == 0.5);
    Optimizer adamw = parsed("adamw", "eps=1e-6", "adam_beta2");
    assert_true(adamw.epsilon == 1e-6 && adamw.beta1 == 0.9 && adamw.beta2 == 0.5);
}

static void a_relative_rate_ignores_the_schedule(void **state) {
    (void)state;
    Optimizer plain = parsed("adafactor", "relative_step=True", NULL);
    Optimizer warm = parsed("adafactor", "relative_step=True, warmup_init=True", NULL);
    assert_near(optimizer_rate(&plain, 0, 1), 1e-2, 1e-15);
    assert_near(optimizer_rate(&warm, 1, 300), 3e-4, 1e-15);
    assert_near(optimizer_rate(&plain, 1, 40000), 5e-3, 1e-15);
    assert_near(optimizer_rate(&warm, 1, 40000), 5e-3, 1e-15);
}

static void mistakes_are_named(void **state) {
    (void)state;
    static const char *const CASES[][4] = {
        {"adafactor", "momentum=0.9", "\"momentum\" is unknown; --optim adafactor takes lr, "},
        {"adamw", "amsgrad=True", "--optim adamw takes lr, weight_decay, betas, eps"},
        {"sgd", "nesterov", "expected key=value at \"nesterov\""},
        {"sgd", "momentum=0.9,,lr=1", "expected key=value at \",lr=1\""},
        {"sgd", "momentum=", "momentum must be a number from 0 to 1, not \"\""},
        {"sgd", "momentum=0.9 nesterov=True", "not \"0.9 nesterov=True\""},
        {"sgd", "momentum=nan", "momentum must be a number"},
        {"sgd", "lr=inf", "lr must be None or a number at least 0, not \"inf\""},
        {"sgd", "nesterov=True", "nesterov needs a momentum above 0"},
        {"sgd", "nesterov=True, momentum=0.9, dampening=0.1", "and no dampening"},
        {"adafactor", "eps=1e-30", "eps must be a pair"},
        {"adafactor", "eps=(1e-30, 1e-3], beta1=0.9", "not \"(1e-30, 1e-3]\""},
        {"adafactor", "eps=(1e-30, 1e-3", "not \"(1e-30, 1e-3\""},
        {"adafactor", "eps1=0", "eps1 must be a number above 0"},
        {"adafactor", "eps=(1e-30, 1e-3), eps2=1", "eps2 sets a value for the second time"},
        {"adafactor", "decay_rate=0.8", "decay_rate must be a number at most 0"},
        {"adafactor", "beta1=1", "below 1"},
        {"adafactor", "scale_parameter=None", "must be True or False, not \"None\""},
        {"adafactor", "warmup_init=True", "warmup_init needs relative_step=True"},
        {"adafactor", "relative_step=True, lr=1e-3", "contradicts lr"},
        {"adafactor", "relative_step=True", "contradicts --learning_rate", "learning_rate"},
        {"adafactor", "lr=1e-3", "0.001 contradicts --learning_rate 0.5", "learning_rate"},
        {"sgd", "weight_decay=0", "contradicts --weight_decay 0.5", "weight_decay"},
        {"adamw", "betas=(0.9, 0.98)", "0.98 contradicts --adam_beta2 0.5", "adam_beta2"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Error error;
        Optimizer optimizer;
        assert_false(parse(CASES[i][0], CASES[i][1], CASES[i][3], &optimizer, &error));
        assert_int_equal(error.kind, ERROR_INPUT);
        assert_contains(error.message, "--optim_args: ");
        assert_contains(error.message, CASES[i][2]);
    }
}

static void damaged_text_is_refused_or_gives_finite_settings(void **state) {
    (void)state;
    static const char MARKS[] = "=,()[ -+.e09";
    size_t accepted = 0;
    for (uint64_t seed = 0; seed < 500; seed++) {
        char text[] = "eps=(1e-30, 1e-3), decay_rate=-0.8, beta1=0.9, lr=1e-3, clip_threshold=1.0";
        text[random_bits(seed, 0) % strlen(text)] = MARKS[random_bits(seed, 1) % sizeof MARKS];
        Error error;
        Optimizer optimizer;
        if (!parse("adafactor", text, NULL, &optimizer, &error)) {
            assert_int_equal(error.kind, ERROR_INPUT);
            continue;
        }
        float settings[SETTING_COUNT];
        optimizer_settings(&optimizer, optimizer.peak_rate, settings);
        for (size_t i = 0; i < SETTING_COUNT; i++) {
            assert_true(isfinite(settings[i]));
        }
        accepted++;
    }
    assert_in_range(accepted, 1, 250);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_are_equal),
        cmocka_unit_test(flags_hold_unless_a_key_replaces_their_default),
        cmocka_unit_test(a_relative_rate_ignores_the_schedule),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(damaged_text_is_refused_or_gives_finite_settings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
