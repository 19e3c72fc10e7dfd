/* The one way into a PJRT plugin, for the files of this folder only. */
#ifndef PACKTRAIN_DEVICE_PJRT_H
#define PACKTRAIN_DEVICE_PJRT_H

#include <pjrt_c_api.h>

#include "base/bytes.h"
#include "base/error.h"
#include "device/hardware.h"

/* Loads and initialises a plugin, once for each file; it is never unloaded. */
const PJRT_Api *pjrt_load(const char *path, Error *error);

/* The version of a plugin that pjrt_load has opened, even if it refused it. */
bool pjrt_loaded_version(const char *path, int *major, int *minor);

/* A plugin newer than our header may read or write fields that the header lacks. So arguments
 * are followed by zeros, and claim them in their size. */
enum { PJRT_SPARE_BYTES = 256 };

// NOLINTBEGIN(bugprone-macro-parentheses): type and member names cannot stand in parentheses
#define PJRT_PADDED(type, name, ...)                                                               \
    struct {                                                                                       \
        type fields;                                                                               \
        char spare[PJRT_SPARE_BYTES];                                                              \
    } name##_padded = {.fields = {.struct_size = sizeof name##_padded, __VA_ARGS__}};              \
    type *name = &name##_padded.fields

/* Declares `args`, a pointer to the arguments of PJRT_`function`. */
#define PJRT_ARGS(function, args, ...) PJRT_PADDED(PJRT_##function##_Args, args, __VA_ARGS__)

/* An older plugin has a shorter table. */
#define PJRT_HAS(api, function)                                                                    \
    ((api)->struct_size >= PJRT_STRUCT_SIZE(PJRT_Api, PJRT_##function) && (api)->PJRT_##function)

/* Yields false after filling `error`, which is NULL when a failure does not matter. */
#define PJRT_CALL(api, function, args, error)                                                      \
    (PJRT_HAS(api, function) ? pjrt_succeeded(api, (api)->PJRT_##function(args), error)            \
                             : pjrt_missing(api, "PJRT_" #function, error))
// NOLINTEND(bugprone-macro-parentheses)

bool pjrt_succeeded(const PJRT_Api *api, PJRT_Error *failure, Error *error);
bool pjrt_missing(const PJRT_Api *api, const char *function, Error *error);

/* Both free the event, which may be NULL. */
bool pjrt_await(const PJRT_Api *api, PJRT_Event *event, Error *error);
void pjrt_forget(const PJRT_Api *api, PJRT_Event *event);

bool pjrt_device_id(const PJRT_Api *api, PJRT_DeviceDescription *description, int *id,
                    Error *error);

/* StableHLO text as a program to compile. It borrows the text. */
PJRT_Program pjrt_program(const Bytes *text);

typedef struct {
    Platform platform;
    const int *ids; /* of the devices, each of which gets one replica */
    int count;
    size_t argument_count;
    bool is_compile_only; /* the devices are not here */
} CompileOptions;

/* Appends the CompileOptionsProto. */
void pjrt_compile_options(CompileOptions options, Bytes *proto);

#endif
