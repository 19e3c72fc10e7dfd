/* Turns the flags of a run that trains into those of one that uses a saved model. */
#include "options/row.h"

static bool reset(Options *options, const OptionRow *const *rows, Error *error) {
    bool ok = true;
    for (; ok && *rows; rows++) {
        ok = option_assign(options, *rows, NULL, error);
    }
    return ok;
}

#define RESET(...) reset(options, (const OptionRow *const[]){__VA_ARGS__, NULL}, error)

static bool drop_training(Options *options, Error *error) {
    bool ok =
        RESET(ROW(do_train), ROW(do_eval), ROW(do_predict), ROW(eval_strategy), ROW(eval_steps),
              ROW(eval_on_start), ROW(max_steps), ROW(warmup_steps), ROW(warmup_ratio));
    for (const OptionRow *row = OPTION_ROWS; ok && row < OPTION_ROWS + OPTION_COUNT; row++) {
        ok = row->group != GROUP_SAVING || option_assign(options, row, NULL, error);
    }
    return ok;
}

static bool take_model(Options *options, const char *model, Error *error) {
    return RESET(ROW(config_name), ROW(tokenizer_name), ROW(model_type), ROW(config_overrides)) &&
           option_assign(options, ROW(model_name_or_path), model, error);
}

bool options_narrow(Options *options, Narrowing to, Error *error) {
    bool has_merged = to.model || options->train_file; /* the flag was the training's */
    bool ok =
        (!has_merged || RESET(ROW(merge_adapter))) && drop_training(options, error) &&
        (!to.model || take_model(options, to.model, error)) &&
        option_assign(options, to.predicts ? ROW(do_predict) : ROW(do_eval), "true", error) &&
        (!to.file || option_assign(options, to.predicts ? ROW(test_file) : ROW(validation_file),
                                   to.file, error)) &&
        (to.predicts ? RESET(ROW(validation_file), ROW(validation_target_file))
                     : RESET(ROW(test_file), ROW(test_target_file), ROW(sample_submission)));
    bool holds_out = !to.predicts && !options->validation_file;
    return ok && (holds_out ||
                  RESET(ROW(train_file), ROW(train_target_file), ROW(validation_split_percentage)));
}
