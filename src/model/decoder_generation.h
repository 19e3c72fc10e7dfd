/* Any family of FORM_DECODER, one token at a time. It runs the family's body and head, with an
 * attention that keeps keys and values. A prompt is a source: its beams share its entries. */
#ifndef PACKTRAIN_MODEL_DECODER_GENERATION_H
#define PACKTRAIN_MODEL_DECODER_GENERATION_H

#include "model/family.h"

extern const Generation DECODER_GENERATION;

#endif
