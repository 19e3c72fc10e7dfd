/* T5 one token at a time. */
#ifndef PACKTRAIN_MODEL_T5_GENERATION_H
#define PACKTRAIN_MODEL_T5_GENERATION_H

#include "model/family.h"

extern const Generation T5_GENERATION;

#endif
