/* The most tokens that an example may have, and which it loses beyond that. */
#include "task/task.h"

/* 0 for the model's positions. A model that is not trained further is used at the length that it
 * was trained at. */
static int64_t default_length(const TaskKind *kind, const TaskSetup *setup) {
    const Model *model = setup->model;
    if (setup->resumed) {
        return setup->resumed->trained_length;
    }
    if (model->sentence.max_length > 0) {
        return model->sentence.max_length;
    }
    if (!setup->wanted[SPLIT_TRAIN] && model->trained_length > 0 &&
        model_was_saved_with(model, kind->head)) {
        return model->trained_length;
    }
    int64_t own = tokenizer_max_length(setup->tokenizer);
    if (setup->options->script && kind->head == HEAD_NEXT_TOKEN) { /* run_clm.py's rule */
        return own > 0 && own <= (int64_t)model_max_length(model) ? own
                                                                  : (int64_t)kind->script_length;
    }
    own = own > 0 ? own : model->config.usual_length;
    int64_t usual = (int64_t)(setup->options->script ? kind->script_length : kind->default_length);
    return usual > 0 && (own == 0 || usual < own) ? usual : own;
}

bool task_choose_length(const TaskKind *kind, TaskSetup *setup, Error *error) {
    Truncation truncation = tokenizer_truncation(setup->tokenizer);
    setup->truncation = kind->head == HEAD_MASKED ? TRUNCATE_RIGHT : truncation;
    if (setup->truncation != truncation && setup->options->line_by_line) {
        event_warning(setup->listener, "long lines are cut on the right, though the tokenizer's "
                                       "files ask for another side");
    }
    if (kind->head == HEAD_SEQ2SEQ) { /* that task keeps its lengths within the positions */
        setup->max_length = (size_t)setup->options->max_source_length;
        return true;
    }
    int64_t positions = (int64_t)model_max_length(setup->model);
    int64_t asked = setup->options->max_seq_length;
    int64_t limit = asked > 0 ? asked : default_length(kind, setup);
    if (asked > positions) {
        event_warning(setup->listener,
                      "--max_seq_length %lld is more than the model has positions; using %lld",
                      (long long)asked, (long long)positions);
    }
    setup->max_length = (size_t)(limit > 0 && limit < positions ? limit : positions);
    TokenFrame frame = tokenizer_frame(setup->tokenizer);
    return setup->max_length > frame.before_count + frame.after_count ||
           FAIL_INPUT(
               error,
               "a length of %zu leaves no room beside the special tokens; raise --max_seq_length",
               setup->max_length);
}
