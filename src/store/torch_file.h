/* One file from torch.save, in either format. Only tensors are read, and nothing is executed. */
#ifndef PACKTRAIN_STORE_TORCH_FILE_H
#define PACKTRAIN_STORE_TORCH_FILE_H

#include "store/tensor_file.h"

TensorLister torch_file_list;

#endif
