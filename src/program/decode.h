/* The two programs that generate text, and the one array of int32 that each takes. */
#ifndef PACKTRAIN_PROGRAM_DECODE_H
#define PACKTRAIN_PROGRAM_DECODE_H

#include "model/model.h"
#include "search/processors.h"

/* On each device. All zero when nothing is generated. */
typedef struct {
    size_t devices;
    size_t rows, length; /* of the sources that are encoded at once */
    CacheSize cache;
    Processors processors;
} GenerationLayout;

/* The members of NewSources, and of NextTokens and ProcessorInputs. Whatever is unused is zero. */
typedef enum { ENCODE_TOKENS, ENCODE_SEGMENTS, ENCODE_POSITIONS, ENCODE_END } EncodePart;
typedef enum {
    DECODE_TOKENS,
    DECODE_POSITIONS,
    DECODE_SOURCE_LENGTHS,
    DECODE_ANCESTORS,
    DECODE_FACTORS,
    DECODE_KEYS,
    DECODE_SEEN,
    DECODE_BANNED,
    DECODE_END,
} DecodePart;

/* Where a part starts; for the end, the number of a device's integers. */
size_t encode_offset(GenerationLayout layout, EncodePart part);
size_t decode_offset(GenerationLayout layout, DecodePart part);

/* Replaces each of `sources`. */
void generation_encode(const Model *model, Scope scope, GenerationLayout layout, Tensor integers,
                       Tensor *sources);

/* Replaces each of `past`. */
Offered generation_decode(const Model *model, Scope scope, GenerationLayout layout, Tensor integers,
                          const Tensor *sources, Tensor *past);

#endif
