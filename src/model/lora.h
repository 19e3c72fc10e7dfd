/* What an adapter does to a model's parameters: which get factors, train whole, or are frozen. */
#ifndef PACKTRAIN_MODEL_LORA_H
#define PACKTRAIN_MODEL_LORA_H

#include "model/model.h"

/* Adds the factors and freezes the base, if the model has an adapter. Call it once, after the head
 * is attached. What `base` lacks goes into the adapter whole; NULL lacks nothing. */
bool lora_attach(Model *model, const Weights *base, Error *error);

/* A parameter's tensor in a stored adapter, or NULL. */
const StoredTensor *lora_find_stored(const Model *model, const char *name);

/* For PEFT's own adapters, whose config comes from the base: sets the head that the adapter was
 * trained with, and the number of its labels. */
bool lora_describe_head(Model *model, Error *error);

/* As PEFT starts a factor. */
void lora_initialise(const Parameter *factor, uint64_t seed, float *values);

typedef struct {
    bool (*read)(const void *context, size_t parameter, float *values, Error *error);
    const void *context;
} ParameterReader;

/* A parameter's values and, if it is adapted, scale B A added to them. */
bool lora_read_merged(const Parameters *parameters, size_t index, ParameterReader reader,
                      float *values, Error *error);

#endif
