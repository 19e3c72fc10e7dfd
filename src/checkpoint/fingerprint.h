/* What makes a run the same as an earlier one, as JSON: its flags, and digests of its starting
 * model and its examples. Paths, devices and precision are no part of it. */
#ifndef PACKTRAIN_CHECKPOINT_FINGERPRINT_H
#define PACKTRAIN_CHECKPOINT_FINGERPRINT_H

#include "data/batch/dataset.h"
#include "model/pretrained.h"

/* The training, validation and test data. */
enum { FINGERPRINT_DATASETS = 3 };

/* Everything is borrowed. */
typedef struct {
    const char *task;
    const Model *model;
    const Pretrained *pretrained;
    const Dataset *datasets[FINGERPRINT_DATASETS]; /* NULL for those that are not used */
    size_t global_batch;
    size_t batch_of_a_device;
    json_t *training_flags, *scoring_flags; /* from options_record */
    const char *resumed_from;               /* or NULL */
} FingerprintParts;

/* Without the digest of all weights, which is cheap only once they have been loaded. */
json_t *fingerprint_make(const FingerprintParts *parts, Error *error);

/* From pretrained_digest. A fingerprint needs it before it is compared or saved. */
void fingerprint_set_weights(json_t *fingerprint, Digest digest);
bool fingerprint_has_weights(const json_t *fingerprint);

size_t fingerprint_global_batch(const json_t *fingerprint);

/* Makes `fingerprint` go on with the batch of an earlier run. */
void fingerprint_take_batch(json_t *fingerprint, const json_t *earlier);

typedef struct {
    bool any_length; /* the number of updates may change */
    bool scoring;    /* the test data counts, and flags of scoring if a score chose the model */
} Strictness;

/* Appends a list of what has changed; nothing if the runs are the same. */
void fingerprint_compare(const json_t *earlier, const json_t *now, Strictness strictness,
                         Bytes *text);

/* What can be compared before any data is read: the flags of training, and the task. */
bool fingerprint_has_flags(const json_t *earlier, json_t *training_flags, Strictness strictness);
bool fingerprint_has_task(const json_t *fingerprint, const char *task);

/* Whether both were given the same --resume_from_checkpoint. */
bool fingerprint_has_same_origin(const json_t *earlier, const json_t *now);

#endif
