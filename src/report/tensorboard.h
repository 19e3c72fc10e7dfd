/* Private to src/report: a run's log for TensorBoard, with Trainer's tags and folders. */
#ifndef PACKTRAIN_REPORT_TENSORBOARD_H
#define PACKTRAIN_REPORT_TENSORBOARD_H

#include <jansson.h>

#include "base/files.h"

typedef struct {
    FILE *stream; /* NULL when closed */
    Path file;
    Path place;        /* the folder: logging_dir, or a path within output_dir */
    double first_step; /* rows before it are in earlier files */
    size_t rows;       /* of the history, written so far */
    double step;       /* of the last row */
    json_t *keys;      /* those written at that step */
} TensorBoardWriter;

/* `logging_dir` may be NULL. `earlier_place` is NULL, or that of the run which this one resumes. */
bool tensorboard_open(TensorBoardWriter *writer, json_t *state, const char *logging_dir,
                      const char *earlier_place, Error *error);

/* Writes and flushes what is new in the state. */
bool tensorboard_update(TensorBoardWriter *writer, json_t *state, Error *error);

/* Takes a zeroed or closed one too. */
void tensorboard_close(TensorBoardWriter *writer);

#endif
