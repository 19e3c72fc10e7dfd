/* The parts of XLA's foreign function interface 0.2 that our kernels use, for custom_call.c only.
 * The CPU plugin comes without that header. Each struct may go on past its last field here. */
#ifndef PACKTRAIN_DEVICE_FFI_H
#define PACKTRAIN_DEVICE_FFI_H

#include "device/pjrt.h"

enum { FFI_MAJOR = 0, FFI_MINOR = 2, FFI_METADATA = 1, FFI_BF16 = 16, FFI_INTERNAL = 13 };

typedef struct FfiError FfiError;
typedef struct FfiFuture FfiFuture;

typedef struct {
    size_t size; /* of the struct that starts with this */
    void *extension;
} FfiHeader;

typedef struct {
    FfiHeader header;
    int major, minor;
} FfiVersion;

typedef struct {
    size_t size;
    int type;
    void *next;
    struct {
        size_t size;
        FfiVersion version;
        uint32_t traits;
    } * metadata;
} FfiMetadataQuery;

typedef struct {
    FfiHeader header;
    int dtype;
    void *data;
    int64_t rank;
    const int64_t *dims;
} FfiBuffer;

typedef struct {
    FfiHeader header;
    int64_t count;
    const int *types;
    FfiBuffer *const *at;
} FfiBuffers;

typedef struct {
    const char *text;
    size_t size;
} FfiString;

typedef struct {
    int dtype;
    const void *value;
} FfiScalar;

typedef struct {
    FfiHeader header;
    const char *message;
    int code;
} FfiErrorArguments;

typedef struct {
    FfiHeader header;
    void *context;
    void (*task)(void *data);
    void *data;
} FfiScheduleArguments;

typedef struct {
    FfiHeader header;
    void *context;
    int64_t *count;
} FfiThreadsArguments;

typedef struct {
    FfiHeader header;
    FfiFuture *future;
} FfiFutureArguments;

typedef struct {
    FfiHeader header;
    FfiVersion version;
    void *internal;
    FfiError *(*create_error)(FfiErrorArguments *arguments);
    void (*unused[10])(void);
    FfiError *(*schedule)(FfiScheduleArguments *arguments);
    FfiError *(*count_threads)(FfiThreadsArguments *arguments);
    FfiError *(*create_future)(FfiFutureArguments *arguments);
    FfiError *(*complete_future)(FfiFutureArguments *arguments);
} FfiApi;

typedef struct {
    FfiHeader header;
    const FfiApi *api;
    void *context;
    int stage;
    FfiBuffers operands, results;
    struct {
        FfiHeader header;
        int64_t count;
        const int *types;
        FfiString *const *names;
        void *const *at; /* sorted by name */
    } attributes;
    FfiFuture *future; /* set by a handler that returns before its work is done */
} FfiFrame;

/* As in PJRT 0.81. Other versions have other fields. */
typedef struct {
    size_t size;
    FfiString name;
    FfiError *(*handler)(FfiFrame *frame);
    FfiString platform;
    uint32_t traits;
} FfiRegistration;

typedef struct {
    PJRT_Extension_Base base;
    void (*unused[2])(void);
    PJRT_Error *(*register_handler)(FfiRegistration *registration);
} FfiExtension;

#endif
