/* Buffers, and copies to and from them. */
#include <stdlib.h>
#include <string.h>

#include "fake/fake.h"

typedef struct {
    PJRT_Buffer *buffer;
    PJRT_Event *done;
    const void *lent;
    void *staged; /* the host's copy of what was not lent */
    PJRT_Error *failure;
} Upload;

typedef struct {
    PJRT_Buffer *buffer;
    PJRT_Event *done;
    char *destination;
    bool row_major;
} Download;

static void release(void *object) {
    PJRT_Buffer *buffer = object;
    object_drop(buffer->ready);
    free(buffer->data);
}

PJRT_Buffer *buffer_new(PJRT_Device *device, Shape shape, PJRT_Event *ready) {
    PJRT_Buffer *buffer = object_new(sizeof *buffer, release);
    *buffer = (PJRT_Buffer){.device = device, .shape = shape, .ready = object_keep(ready)};
    PJRT_Client *client = device->client;
    device->bytes_in_use += (int64_t)shape_bytes(shape);
    if (device->bytes_in_use > client->peak_bytes) {
        client->peak_bytes = device->bytes_in_use;
    }
    if (++client->live_buffers > client->peak_buffers) {
        client->peak_buffers++;
    }
    return buffer;
}

void buffer_give_up(PJRT_Buffer *buffer) {
    if (!buffer->gone) {
        buffer->gone = true;
        buffer->device->bytes_in_use -= (int64_t)shape_bytes(buffer->shape);
        buffer->device->client->live_buffers--;
    }
}

PJRT_Error *fake_Buffer_Destroy(PJRT_Buffer_Destroy_Args *args) {
    buffer_give_up(args->buffer);
    object_drop(args->buffer);
    return NULL;
}

static void *duplicate(const void *data, size_t size) {
    return memcpy(allocate(1, size), data, size);
}

static void run_upload(void *context) {
    Upload *upload = context;
    PJRT_Buffer *buffer = upload->buffer;
    if (!buffer->device->client->settings.hollow) {
        buffer->data =
            duplicate(upload->staged ? upload->staged : upload->lent, shape_bytes(buffer->shape));
    }
    free(upload->staged);
    event_set(buffer->ready, upload->failure);
    event_set(upload->done, NULL);
    object_drop(upload->done);
    object_drop(buffer);
    free(upload);
}

static bool read_shape(const PJRT_Client_BufferFromHostBuffer_Args *args, Shape *shape) {
    static const PJRT_Buffer_Type TYPES[] = {
        [DTYPE_F32] = PJRT_Buffer_Type_F32, [DTYPE_BF16] = PJRT_Buffer_Type_BF16,
        [DTYPE_F16] = PJRT_Buffer_Type_F16, [DTYPE_I32] = PJRT_Buffer_Type_S32,
        [DTYPE_U32] = PJRT_Buffer_Type_U32, [DTYPE_BOOL] = PJRT_Buffer_Type_PRED,
    };
    for (size_t i = 0; args->num_dims <= MAX_RANK && i < COUNT_OF(TYPES); i++) {
        if (TYPES[i] == args->type) {
            *shape = (Shape){.dtype = (DType)i};
            for (size_t axis = 0; axis < args->num_dims; axis++) {
                shape->dims.at[shape->dims.rank++] = args->dims[axis];
            }
            return true;
        }
    }
    return false;
}

PJRT_Error *fake_Client_BufferFromHostBuffer(PJRT_Client_BufferFromHostBuffer_Args *args) {
    PJRT_Client *client = args->client;
    Shape shape;
    if (!read_shape(args, &shape) || args->num_byte_strides > 0 || args->device_layout) {
        return failure_new(PJRT_Error_Code_UNIMPLEMENTED, "the fake lacks this type or layout");
    }
    if (!device_is_own(args->device)) {
        return INVALID("Cannot copy array to non-addressable device %d",
                       args->device->description.id);
    }
    int64_t size = (int64_t)shape_bytes(shape);
    PJRT_Error *failure = settings_inject(&client->settings, FAULT_UPLOAD_FULL, ++client->uploads)
                              ? device_exhausted(args->device, size)
                              : device_check_room(args->device, size);
    if (failure) {
        return failure;
    }
    PJRT_Event *ready = event_new(client->queue);
    args->buffer = buffer_new(args->device, shape, ready);
    args->done_with_host_buffer = event_new(client->queue);
    object_drop(ready);

    Upload *upload = allocate(1, sizeof *upload);
    upload->buffer = object_keep(args->buffer);
    upload->done = object_keep(args->done_with_host_buffer);
    if (args->host_buffer_semantics == PJRT_HostBufferSemantics_kImmutableOnlyDuringCall) {
        upload->staged = duplicate(args->data, (size_t)size);
    } else {
        upload->lent = args->data;
    }
    if (settings_inject(&client->settings, FAULT_UPLOAD_FULL_LATE, client->uploads)) {
        upload->failure = device_exhausted(args->device, size);
    }
    queue_add(client->queue, run_upload, upload);
    return NULL;
}

PJRT_Error *fake_Buffer_ReadyEvent(PJRT_Buffer_ReadyEvent_Args *args) {
    if (args->buffer->gone) {
        args->event = event_new(NULL);
        event_set(args->event, INVALID("Buffer has been deleted or donated"));
    } else {
        args->event = object_keep(args->buffer->ready);
    }
    return NULL;
}

static void copy_transposed(const PJRT_Buffer *buffer, char *destination) {
    Dims dims = buffer->shape.dims;
    size_t size = dtype_size(buffer->shape.dtype);
    size_t rows = (size_t)dims.at[dims.rank - 2];
    size_t columns = (size_t)dims.at[dims.rank - 1];
    for (size_t i = 0, count = dims_product(dims); i < count; i++) {
        size_t inner = i % (rows * columns);
        size_t place = i - inner + inner % columns * rows + inner / columns;
        memcpy(destination + place * size, buffer->data + i * size, size);
    }
}

static void run_download(void *context) {
    Download *download = context;
    PJRT_Buffer *buffer = download->buffer;
    if (!buffer->data) {
        memset(download->destination, 0, shape_bytes(buffer->shape));
    } else if (download->row_major || buffer->shape.dims.rank < 2) {
        memcpy(download->destination, buffer->data, shape_bytes(buffer->shape));
    } else {
        copy_transposed(buffer, download->destination);
    }
    event_set(download->done, object_keep(event_failure(buffer->ready)));
    object_drop(download->done);
    object_drop(buffer);
    free(download);
}

static bool is_row_major(const PJRT_Buffer_MemoryLayout *layout, int rank) {
    bool is = layout->type == PJRT_Buffer_MemoryLayout_Type_Tiled && layout->tiled.num_tiles == 0 &&
              layout->tiled.minor_to_major_size == (size_t)rank;
    for (int i = 0; is && i < rank; i++) {
        is = layout->tiled.minor_to_major[i] == rank - 1 - i;
    }
    return is;
}

PJRT_Error *fake_Buffer_ToHostBuffer(PJRT_Buffer_ToHostBuffer_Args *args) {
    PJRT_Buffer *buffer = args->src;
    if (buffer->gone) {
        return INVALID("Buffer has been deleted or donated");
    }
    if (args->host_layout && !is_row_major(args->host_layout, buffer->shape.dims.rank)) {
        return INVALID("the host layout is not row-major in %d dimensions",
                       buffer->shape.dims.rank);
    }
    if (!args->dst || args->dst_size != shape_bytes(buffer->shape)) {
        return INVALID("%zu bytes are asked of a buffer of %zu", args->dst_size,
                       shape_bytes(buffer->shape));
    }
    Queue *queue = buffer->device->client->queue;
    args->event = event_new(queue);
    Download *download = allocate(1, sizeof *download);
    *download = (Download){object_keep(buffer), object_keep(args->event), args->dst,
                           args->host_layout != NULL};
    queue_add(queue, run_download, download);
    return NULL;
}
