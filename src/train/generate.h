/* Text from sources. Every cache slot of every device works on an example of its own, and takes the
 * next one when that is done, so a long output holds up no other. */
#ifndef PACKTRAIN_TRAIN_GENERATE_H
#define PACKTRAIN_TRAIN_GENERATE_H

#include "data/batch/dataset.h"
#include "program/engine.h"
#include "search/settings.h"

/* As Outputs describes them. */
typedef struct {
    Examples first, further;
} Generated;

/* Adds the texts of each example of the dataset to `generated`, in order, and the number of times
 * that sources were encoded to `steps`. */
bool generate_all(Engine *engine, SearchSettings search, const Dataset *dataset,
                  Generated *generated, size_t *steps, Error *error);

#endif
