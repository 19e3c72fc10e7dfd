/* What the targets for weight files share. */
#ifndef PACKTRAIN_TESTS_FUZZ_TENSORS_H
#define PACKTRAIN_TESTS_FUZZ_TENSORS_H

#include "fuzz/fuzz.h"
#include "store/tensor_file.h"

/* Lists the tensors of a file with this content, and reads each. */
bool fuzz_read_tensors(Text content, TensorLister *list);

#endif
