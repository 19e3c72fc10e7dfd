/* The programs of a run: their formulas, and the arguments and results they agree on. */
#ifndef PACKTRAIN_PROGRAM_BUILD_H
#define PACKTRAIN_PROGRAM_BUILD_H

#include "device/program.h"
#include "program/update.h"

/* In the order of compiling. A long program is the one after it, in the layout for outliers; it
 * comes first since it is the likelier not to fit. */
typedef enum {
    PROGRAM_LONG_ACCUMULATE,
    PROGRAM_ACCUMULATE, /* adds a micro-step's gradients to the sums */
    PROGRAM_UPDATE,     /* applies the sums and clears them */
    PROGRAM_STEP,       /* both at once, for an update of one micro-step; needs no sums */
    PROGRAM_LONG_EMBED,
    PROGRAM_EMBED, /* for a joint loss: stores a micro-step's vectors, before any is accumulated */
    PROGRAM_COMPARE, /* and turns those of the whole update into their gradients */
    PROGRAM_LONG_EVALUATE,
    PROGRAM_EVALUATE,
    PROGRAM_LONG_ENCODE,
    PROGRAM_ENCODE, /* puts new sources into cache slots */
    PROGRAM_LONG_DECODE,
    PROGRAM_DECODE, /* offers the next tokens of every beam */
    PROGRAM_COUNT,
} ProgramKind;

typedef enum { ACCESS_NONE, ACCESS_READ, ACCESS_REPLACE } Access;

/* Arguments: the state that it accesses, group by group, then the batch, the settings and
 * the update.
 * Results: the state that it replaces, in the same order, then its answers. */
typedef struct {
    const char *name;
    Access access[STATE_GROUP_COUNT];
    bool takes_batch;
    bool takes_settings;
    bool takes_update;   /* if the loss is joint */
    bool takes_integers; /* instead of a batch */
    LayoutKind layout;
    size_t answer_count;
} Signature;

extern const Signature SIGNATURES[PROGRAM_COUNT];

/* An update's answers are scalars, and an evaluation's are the weighted losses and the outputs.
 * Every device has them for all devices, so that every host of a slice can read them. */
enum { ANSWER_LOSS, ANSWER_NORM, ANSWER_REQUESTS, MAX_ANSWERS };
enum { ANSWER_LOSSES, ANSWER_OUTPUTS };
enum { ANSWER_TOKENS, ANSWER_SCORES, ANSWER_PRIORITIES }; /* of decoding */

bool program_trains(ProgramKind kind);

/* The program that does the work of `usual` in that kind of layout, and the way back. */
ProgramKind program_in_layout(ProgramKind usual, LayoutKind layout);
ProgramKind program_usual(ProgramKind kind);

/* The replicas of a program; 0 if the run has no use for it. */
size_t program_devices(const ProgramSpec *spec, ProgramKind kind);

/* A batch is two arguments. */
Shape batch_integer_shape(Layout layout);
Shape batch_float_shape(Layout layout);

Shape program_update_shape(const ProgramSpec *spec);

Shape program_integer_shape(const ProgramSpec *spec, ProgramKind kind); /* if it takes them */

/* The caller frees the source's text, even after a failure. */
bool build_program(const ProgramSpec *spec, ProgramKind kind, ProgramSource *source, Error *error);

#endif
