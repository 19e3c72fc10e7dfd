/* The programs of a run: their formulas, and the arguments and results they agree on. */
#ifndef PACKTRAIN_TRAIN_PROGRAMS_H
#define PACKTRAIN_TRAIN_PROGRAMS_H

#include "data/packer.h"
#include "device/program.h"
#include "optim/optimizer.h"
#include "task/task.h"
#include "train/generation_programs.h"

typedef enum {
    PROGRAM_ACCUMULATE, /* adds a micro-step's gradients to the sums */
    PROGRAM_UPDATE,     /* applies the sums and clears them */
    PROGRAM_STEP,       /* both at once, for an update of one micro-step; needs no sums */
    PROGRAM_EVALUATE,
    PROGRAM_ENCODE, /* seats new sources */
    PROGRAM_DECODE, /* offers the next tokens of every beam */
    PROGRAM_COUNT,
} ProgramKind;

/* The arrays that stay on the devices between programs. */
typedef enum {
    STATE_WEIGHTS,
    STATE_OPTIMIZER, /* each parameter's moments, then the count of updates */
    STATE_SUMS,      /* each parameter's gradient, then the loss; differs between devices */
    STATE_SOURCES,   /* the keys and values of the sources in generation */
    STATE_PAST,      /* and those of the tokens so far */
    STATE_GROUP_COUNT,
} StateGroup;

typedef enum { ACCESS_NONE, ACCESS_READ, ACCESS_REPLACE } Access;

/* Arguments: the state that it accesses, group by group, then the batch, then the settings.
 * Results: the state that it replaces, in the same order, then its answers. */
typedef struct {
    const char *name;
    Access access[STATE_GROUP_COUNT];
    bool takes_batch;
    bool takes_settings;
    bool takes_integers; /* instead of a batch */
    size_t answer_count;
} Signature;

extern const Signature SIGNATURES[PROGRAM_COUNT];

/* The settings are the optimizer's, and then one over the weight of the update's targets. */
enum { SETTING_LOSS_SCALE = SETTING_COUNT, STEP_SETTING_COUNT };

/* An update's answers are scalars, and an evaluation's are the weighted losses and the outputs. */
enum { ANSWER_LOSS, ANSWER_NORM };
enum { ANSWER_LOSSES, ANSWER_OUTPUTS, MAX_ANSWERS };
enum { ANSWER_TOKENS, ANSWER_SCORES }; /* of decoding */

/* All that the programs' text depends on. */
typedef struct {
    const Task *task;
    Optimizer optimizer;
    DType compute;
    Layout training;
    Layout evaluation;
    GenerationLayout generation;
} Blueprint;

const Parameters *blueprint_parameters(const Blueprint *blueprint);

/* The replicas of a program; 0 if the run has no use for it. */
size_t program_devices(const Blueprint *blueprint, ProgramKind kind);

size_t state_count(const Blueprint *blueprint, StateGroup group);
Shape state_shape(const Blueprint *blueprint, StateGroup group, size_t index);

/* A batch is two arguments. */
Shape batch_integer_shape(Layout layout);
Shape batch_float_shape(Layout layout);

Shape program_integer_shape(const Blueprint *blueprint, ProgramKind kind); /* if it takes them */

/* The caller frees the source's text, even after a failure. */
bool programs_write(const Blueprint *blueprint, ProgramKind kind, ProgramSource *source,
                    Error *error);

#endif
