/* A model that stays on the devices between predictions. Each one is planned from its own flags as
 * a run is, and takes over the devices, tokenizer, weights and programs that still fit them. */
#ifndef PACKTRAIN_RUN_LOADED_MODEL_H
#define PACKTRAIN_RUN_LOADED_MODEL_H

#include "run/open_model.h"
#include "run/run.h"

/* A zeroed LoadedModel holds nothing. It must not move. Each key is a digest of all that the
 * members after it were made from. */
typedef struct {
    Listener listener; /* of the call under way */

    Digest devices_key;
    Devices *devices;
    ProgramPool programs;

    Digest files_key;
    ModelFiles files; /* without the Model, which each task changes */

    Digest weights_key;
    Array **weights;
    size_t weight_count;
    Digest weights_digest; /* of their values */
} LoadedModel;

/* Writes the lines of predictions.jsonl to `out`, and no file. The options must ask for prediction
 * alone. After any failure but bad input or a stop, nothing stays loaded. */
bool loaded_model_predict(LoadedModel *loaded, const TaskKind *kind, const Options *options,
                          Caller caller, FILE *out, json_t *results, Error *error);

/* Frees the devices too. It can then be used again. */
void loaded_model_unload(LoadedModel *loaded);

#endif
