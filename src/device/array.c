#include "device/array.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "device/client.h"

enum { LARGE_BYTES = 64 << 10 };

static const PJRT_Buffer_Type BUFFER_TYPES[] = {
    [DTYPE_F32] = PJRT_Buffer_Type_F32, [DTYPE_BF16] = PJRT_Buffer_Type_BF16,
    [DTYPE_F16] = PJRT_Buffer_Type_F16, [DTYPE_I32] = PJRT_Buffer_Type_S32,
    [DTYPE_U32] = PJRT_Buffer_Type_U32, [DTYPE_BOOL] = PJRT_Buffer_Type_PRED,
};

Array *array_new(const Devices *devices, Error *error) {
    Array *array = calloc(1, sizeof *array + (size_t)devices->own_count * sizeof array->buffers[0]);
    if (!array) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    array->devices = devices;
    return array;
}

/* A plugin that must be done with the data when its call returns keeps a copy for each device
 * until the transfer ends. For weights that adds up, so they are lent, and their transfers awaited.
 * Batches are not, so that they are queued while a program runs. */
static bool copy_in(Array *array, Shape shape, const char *data, size_t stride, bool is_state,
                    Error *error) {
    const Devices *devices = array->devices;
    bool lends = is_state && shape_bytes(shape) >= LARGE_BYTES;
    /* A loan cannot be given up, so it must not queue behind a launch that may never end. */
    bool ok = lends ? watch_drain(devices->watch, error) : watch_check(devices->watch, error);
    PJRT_Event *returned[MAX_HOST_DEVICES] = {0};
    for (int i = 0; ok && i < devices->own_count; i++) {
        PJRT_ARGS(Client_BufferFromHostBuffer, copy, .client = devices->client,
                  .data = data + (size_t)(devices->first_own + i) * stride,
                  .type = BUFFER_TYPES[shape.dtype], .dims = shape.dims.at,
                  .num_dims = (size_t)shape.dims.rank,
                  .host_buffer_semantics =
                      lends ? PJRT_HostBufferSemantics_kImmutableUntilTransferCompletes
                            : PJRT_HostBufferSemantics_kImmutableOnlyDuringCall,
                  .device = devices->handles[i]);
        ok = PJRT_CALL(devices->api, Client_BufferFromHostBuffer, copy, error);
        if (ok) {
            array->buffers[i] = copy->buffer;
            returned[i] = copy->done_with_host_buffer;
        }
    }
    for (int i = 0; i < devices->own_count; i++) {
        if (lends) {
            ok = pjrt_await(devices->api, returned[i], ok ? error : NULL) && ok;
        } else {
            pjrt_forget(devices->api, returned[i]);
        }
    }
    return ok;
}

static Array *upload(const Devices *devices, Shape shape, const char *data, size_t stride,
                     bool is_state, Error *error) {
    Array *array = array_new(devices, error);
    if (array && !copy_in(array, shape, data, stride, is_state, error)) {
        error_prefix(error, "cannot copy data to the %s: ", platform_title(devices->platform));
        array_free(array);
        return NULL;
    }
    return array;
}

Array *array_replicate(const Devices *devices, Shape shape, const void *data, Error *error) {
    return upload(devices, shape, data, 0, true, error);
}

Array *array_distribute(const Devices *devices, Shape shape, const void *data, Error *error) {
    return upload(devices, shape, data, shape_bytes(shape), false, error);
}

Array *array_split(const Devices *devices, Shape shape, const void *data, Error *error) {
    return upload(devices, shape, data, shape_bytes(shape), true, error);
}

Array *array_zeros(const Devices *devices, Shape shape, Error *error) {
    /* Pages that are only read all map to the kernel's one page of zeros. */
    size_t size = shape_bytes(shape) + 1;
    void *zeros = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (zeros == MAP_FAILED) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    Array *array = array_replicate(devices, shape, zeros, error);
    munmap(zeros, size);
    return array;
}

/* So that the call that starts a copy has nothing to block on. */
static bool await_content(const Devices *devices, PJRT_Buffer *buffer, Error *error) {
    PJRT_ARGS(Buffer_ReadyEvent, ready, .buffer = buffer);
    Wait *wait = watch_check(devices->watch, error) ? wait_new(devices->watch, false, error) : NULL;
    if (!wait || !PJRT_CALL(devices->api, Buffer_ReadyEvent, ready, error)) {
        wait_finish(wait, NULL);
        return false;
    }
    wait_add(wait, ready->event);
    return wait_finish(wait, error);
}

static bool copy_out(const Devices *devices, PJRT_Buffer *buffer, Shape shape, void *data,
                     Error *error) {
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
    PJRT_ARGS(Buffer_ToHostBuffer, copy, .src = buffer, .host_layout = &row_major, .dst = data,
              .dst_size = shape_bytes(shape));
    Wait *wait = wait_new(devices->watch, false, error);
    if (!wait || !PJRT_CALL(devices->api, Buffer_ToHostBuffer, copy, error)) {
        wait_finish(wait, NULL);
        return false;
    }
    wait_add(wait, copy->event);
    return wait_finish(wait, error);
}

/* A copy can queue behind a launch that never ends, and cannot be called off. So beside a launch
 * it goes to memory that can be left to the plugin. */
static bool copy_out_safely(const Devices *devices, PJRT_Buffer *buffer, Shape shape, void *data,
                            Error *error) {
    if (watch_is_idle(devices->watch)) {
        return copy_out(devices, buffer, shape, data, error);
    }
    void *spare = malloc(shape_bytes(shape) + 1);
    bool ok = spare ? copy_out(devices, buffer, shape, spare, error) : FAIL_MEMORY(error);
    if (ok) {
        memcpy(data, spare, shape_bytes(shape));
    }
    if (ok || !watch_is_stuck(devices->watch)) {
        free(spare);
    }
    return ok; // NOLINT(clang-analyzer-unix.Malloc): the plugin may still write to it
}

bool array_read(const Array *array, int device, Shape shape, void *data, Error *error) {
    const Devices *devices = array->devices;
    if (device < 0 || device >= devices->own_count) {
        return FAIL_RUN(error, "cannot read from device %d, as this host has %d devices", device,
                        devices->own_count);
    }
    if (!await_content(devices, array->buffers[device], error) ||
        !copy_out_safely(devices, array->buffers[device], shape, data, error)) {
        error_prefix(error, "cannot read from the %s: ", platform_title(devices->platform));
        return false;
    }
    return true;
}

void array_free(Array *array) {
    bool destroys = array && !watch_is_stuck(array->devices->watch);
    for (int i = 0; destroys && i < array->devices->own_count; i++) {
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
