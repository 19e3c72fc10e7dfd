#include "metric/arrays.h"

#include <stdlib.h>

void *host_array_pad(HostArray *array, DType dtype, Dims dims, Error *error) {
    size_t count = dims_product(dims);
    *array = (HostArray){{dtype, dims}, calloc(count + 1, dtype_size(dtype))};
    for (size_t i = 0; array->data && i < count; i++) {
        if (dtype == DTYPE_F32) {
            ((float *)array->data)[i] = IGNORE_INDEX;
        } else {
            ((int32_t *)array->data)[i] = IGNORE_INDEX;
        }
    }
    (void)(array->data || FAIL_MEMORY(error));
    return array->data;
}

void metric_arrays_free(MetricArrays *arrays) {
    free(arrays->predictions.data);
    free(arrays->label_ids.data);
    *arrays = (MetricArrays){0};
}
