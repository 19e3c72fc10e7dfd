/* Places examples end to end in rows of one length, over devices and micro-steps. */
#ifndef PACKTRAIN_DATA_BATCH_PACKER_H
#define PACKTRAIN_DATA_BATCH_PACKER_H

#include "data/batch/examples.h"

/* The static shape of what each device computes in one micro-step. */
typedef struct {
    size_t devices;
    size_t rows;
    size_t length;  /* no example may be longer */
    size_t targets; /* no example may have more */
    bool packed;    /* false: one example a row */
    size_t value_width;
    /* With two streams each row has a second part of this length, which holds the targets of the
     * row's examples, and `targets` is rows times that. Otherwise 0. */
    size_t target_length;
} Layout;

/* The tokens that a device computes in one micro-step, in both streams. */
size_t layout_slots(Layout layout);

/* Whether an example fits an empty row. */
bool layout_holds(Layout layout, Example example);

/* Rows that hold a few outliers would make all other examples dear. So a split may have a second
 * layout, for the examples that the usual one does not hold. If it has none, that one is zeroed. */
typedef enum { LAYOUT_USUAL, LAYOUT_LONG, LAYOUT_KINDS } LayoutKind;

typedef struct {
    size_t example; /* its index among those packed */
    size_t micro_step;
    size_t device;
    size_t slot;   /* of its first token, among the device's rows x length */
    size_t target; /* of its first target, among the device's */
} Placement;

/* A zeroed Packing is empty. Packing again replaces its content. */
typedef struct {
    const Examples *examples;
    Layout layout;
    Placement *placements; /* in the order of their micro-steps */
    size_t count;
    size_t micro_steps;
    size_t rows_used;    /* over all devices and micro-steps */
    size_t most_targets; /* on one device in one micro-step */
} Packing;

/* Places every example once, in the first layout that holds it; what does not fit takes more
 * micro-steps. Borrows them. */
bool packings_make(Packing packings[LAYOUT_KINDS], const Examples *examples, Layout usual,
                   Layout long_layout, Error *error);
void packings_free(Packing packings[LAYOUT_KINDS]);

typedef struct {
    const Placement *at;
    size_t count;
} Placements;

Placements packing_micro_step(const Packing *packing, size_t micro_step);

#endif
