#include "device/array.h"

#include <stdlib.h>

#include "device/client.h"

static const PJRT_Buffer_Type BUFFER_TYPES[] = {
    [DTYPE_F32] = PJRT_Buffer_Type_F32, [DTYPE_BF16] = PJRT_Buffer_Type_BF16,
    [DTYPE_F16] = PJRT_Buffer_Type_F16, [DTYPE_I32] = PJRT_Buffer_Type_S32,
    [DTYPE_U32] = PJRT_Buffer_Type_U32, [DTYPE_BOOL] = PJRT_Buffer_Type_PRED,
};

Array *array_new(const Devices *devices, Error *error) {
    Array *array = calloc(1, sizeof *array + (size_t)devices->count * sizeof array->buffers[0]);
    if (!array) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    array->devices = devices;
    return array;
}

static Array *upload(const Devices *devices, Shape shape, const char *data, size_t stride,
                     Error *error) {
    Array *array = array_new(devices, error);
    for (int i = 0; array && i < devices->count; i++) {
        PJRT_ARGS(Client_BufferFromHostBuffer, copy, .client = devices->client,
                  .data = data + (size_t)i * stride, .type = BUFFER_TYPES[shape.dtype],
                  .dims = shape.dims.at, .num_dims = (size_t)shape.dims.rank,
                  .host_buffer_semantics = PJRT_HostBufferSemantics_kImmutableOnlyDuringCall,
                  .device = devices->handles[i]);
        if (!PJRT_CALL(devices->api, Client_BufferFromHostBuffer, copy, error)) {
            error_prefix(error, "cannot copy data to the %s: ", platform_title(devices->platform));
            array_free(array);
            return NULL;
        }
        array->buffers[i] = copy->buffer;
        pjrt_forget(devices->api, copy->done_with_host_buffer);
    }
    return array;
}

Array *array_replicate(const Devices *devices, Shape shape, const void *data, Error *error) {
    return upload(devices, shape, data, 0, error);
}

Array *array_distribute(const Devices *devices, Shape shape, const void *data, Error *error) {
    return upload(devices, shape, data, shape_bytes(shape), error);
}

Array *array_zeros(const Devices *devices, Shape shape, Error *error) {
    void *zeros = calloc(1, shape_bytes(shape));
    if (!zeros) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    Array *array = array_replicate(devices, shape, zeros, error);
    free(zeros);
    return array;
}

bool array_read(const Array *array, int device, Shape shape, void *data, Error *error) {
    /* Without a layout the data comes in the device's dimension order, which a TPU changes. */
    int64_t minor_to_major[MAX_RANK];
    for (int i = 0; i < shape.dims.rank; i++) {
        minor_to_major[i] = shape.dims.rank - 1 - i;
    }
    PJRT_Buffer_MemoryLayout row_major = {
        .struct_size = PJRT_Buffer_MemoryLayout_STRUCT_SIZE,
        .type = PJRT_Buffer_MemoryLayout_Type_Tiled,
        .tiled = {.struct_size = PJRT_Buffer_MemoryLayout_Tiled_STRUCT_SIZE,
                  .minor_to_major = minor_to_major,
                  .minor_to_major_size = (size_t)shape.dims.rank},
    };
    const PJRT_Api *api = array->devices->api;
    PJRT_ARGS(Buffer_ToHostBuffer, copy, .src = array->buffers[device], .host_layout = &row_major,
              .dst = data, .dst_size = shape_bytes(shape));
    if (!PJRT_CALL(api, Buffer_ToHostBuffer, copy, error) || !pjrt_await(api, copy->event, error)) {
        error_prefix(error, "cannot read from the %s: ", platform_title(array->devices->platform));
        return false;
    }
    return true;
}

void array_free(Array *array) {
    for (int i = 0; array && i < array->devices->count; i++) {
        if (array->buffers[i]) {
            PJRT_ARGS(Buffer_Destroy, destroy, .buffer = array->buffers[i]);
            (void)PJRT_CALL(array->devices->api, Buffer_Destroy, destroy, NULL);
        }
    }
    free(array);
}

void arrays_free(Array **arrays, size_t count) {
    for (size_t i = 0; arrays && i < count; i++) {
        array_free(arrays[i]);
        arrays[i] = NULL;
    }
}
