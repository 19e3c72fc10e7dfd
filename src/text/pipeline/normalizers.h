/* The steps that change a text before it is split. */
#ifndef PACKTRAIN_TEXT_NORMALIZERS_H
#define PACKTRAIN_TEXT_NORMALIZERS_H

#include "text/pipeline/piece.h"
#include "text/pipeline/steps.h"

typedef struct {
    struct Normalizer *steps;
    size_t count;
} Normalizers;

/* From the "normalizer" of a tokenizer.json. */
bool normalizers_load(Normalizers *normalizers, json_t *steps, StepMemory *memory, Error *error);

/* The result lies in `piece` or in one of the buffers. */
Piece normalizers_apply(const Normalizers *normalizers, Piece piece, PieceBuffer buffers[2],
                        Guard *guard);

/* The step Replace, which is also a decoder. */
void normalizer_replace(const Pattern *pattern, Text content, Rewrite *rewrite);

#endif
