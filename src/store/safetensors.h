/* One safetensors file: a 64-bit size, a JSON header of that size, then the tensors end to end. */
#ifndef PACKTRAIN_STORE_SAFETENSORS_H
#define PACKTRAIN_STORE_SAFETENSORS_H

#include "store/tensor_file.h"

TensorLister safetensors_list;

/* Writes atomically, in f32. Values that are not finite are a run error. */
bool safetensors_write(const char *path, TensorSource source, Error *error);

#endif
