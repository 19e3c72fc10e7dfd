/* The inside of the fake TPU's handles, and the PJRT functions that it has. See README.md.
 * Errors, events, buffers, executables and clients are counted objects. */
#ifndef PACKTRAIN_TESTS_FAKE_FAKE_H
#define PACKTRAIN_TESTS_FAKE_FAKE_H

#include <pjrt_c_api.h>

#include "base/hash.h"
#include "device/program.h"
#include "fake/hosts.h"
#include "fake/object.h"
#include "fake/queue.h"
#include "fake/signature.h"

/* Each is defined as fake_NAME, and table.c puts it into the table. */
#define FAKE_FUNCTIONS(X)                                                                          \
    X(Error_GetCode)                                                                               \
    X(Plugin_Initialize)                                                                           \
    X(Plugin_Attributes)                                                                           \
    X(Event_Destroy)                                                                               \
    X(Event_Await)                                                                                 \
    X(Event_OnReady)                                                                               \
    X(Client_Create)                                                                               \
    X(Client_Destroy)                                                                              \
    X(Client_PlatformName)                                                                         \
    X(Client_ProcessIndex)                                                                         \
    X(Client_PlatformVersion)                                                                      \
    X(Client_Devices)                                                                              \
    X(Client_Compile)                                                                              \
    X(Client_BufferFromHostBuffer)                                                                 \
    X(DeviceDescription_Id)                                                                        \
    X(DeviceDescription_ProcessIndex)                                                              \
    X(DeviceDescription_Kind)                                                                      \
    X(Device_GetDescription)                                                                       \
    X(Device_MemoryStats)                                                                          \
    X(Executable_Destroy)                                                                          \
    X(Executable_Serialize)                                                                        \
    X(Executable_DeserializeAndLoad)                                                               \
    X(Executable_GetCompiledMemoryStats)                                                           \
    X(LoadedExecutable_Destroy)                                                                    \
    X(LoadedExecutable_GetExecutable)                                                              \
    X(LoadedExecutable_AddressableDevices)                                                         \
    X(LoadedExecutable_Execute)                                                                    \
    X(Buffer_Destroy)                                                                              \
    X(Buffer_ToHostBuffer)                                                                         \
    X(Buffer_ReadyEvent)

#define FAKE_DECLARE(name) PJRT_##name fake_##name;
FAKE_FUNCTIONS(FAKE_DECLARE)
FAKE_DECLARE(Error_Destroy)
FAKE_DECLARE(Error_Message)

struct PJRT_DeviceDescription {
    int id;
    int host;
};

struct PJRT_Device {
    PJRT_DeviceDescription description;
    PJRT_Client *client;
    int64_t bytes_in_use;
};

/* The queue's thread reads the counts only for a report. All else happens on the caller's. */
struct PJRT_Client {
    Settings settings;
    int64_t preallocated_bytes; /* of each GPU */
    Hosts hosts;
    Queue *queue;
    PJRT_Device devices[MAX_HOST_DEVICES];
    PJRT_Device *listed[MAX_HOST_DEVICES];
    Devices *calculator; /* CPU devices, opened at the first compile */
    int64_t compiles;
    int64_t uploads;
    _Atomic int64_t launches;
    _Atomic int64_t live_buffers;
    _Atomic int64_t peak_buffers;
    _Atomic int64_t peak_bytes;
};

struct PJRT_Buffer {
    PJRT_Device *device;
    Shape shape;
    PJRT_Event *ready;
    char *data; /* row-major; NULL until it is ready, and when hollow */
    bool gone;  /* destroyed or donated, though queued work may still use it */
};

struct PJRT_Executable {
    PJRT_Client *client;
    ProgramSource source;
    Bytes options;
    Digest digest; /* of both */
    Signature signature;
    ProgramCost cost;
    Program *program;                         /* on the calculator; NULL when hollow */
    PJRT_Device *device_of[MAX_HOST_DEVICES]; /* by replica */
    PJRT_Device *places[MAX_HOST_DEVICES];    /* this host's, in the order of a launch's lists */
    size_t place_count;
};

struct PJRT_LoadedExecutable {
    PJRT_Executable *executable;
};

PJRT_Error *failure_new(PJRT_Error_Code code, const char *format, ...) PRINTF_LIKE(2);
PJRT_Error *failure_of(const Error *error);
#define INVALID(...) failure_new(PJRT_Error_Code_INVALID_ARGUMENT, __VA_ARGS__)

PJRT_Event *event_new(Queue *queue);

/* Makes it ready. Takes over the failure, which is NULL for success. */
void event_set(PJRT_Event *event, PJRT_Error *failure);

/* Of an event that is ready; borrowed. */
PJRT_Error *event_failure(const PJRT_Event *event);

bool device_is_own(const PJRT_Device *device);

/* NULL if there is room for that many more bytes. */
PJRT_Error *device_check_room(const PJRT_Device *device, int64_t bytes);
PJRT_Error *device_exhausted(const PJRT_Device *device, int64_t bytes);

void client_report(const PJRT_Client *client, bool hangs);

/* Takes the device's memory, until `buffer_give_up`. */
PJRT_Buffer *buffer_new(PJRT_Device *device, Shape shape, PJRT_Event *ready);
void buffer_give_up(PJRT_Buffer *buffer);

/* Given one for each place and argument in turn, fills the data of the results, ordered alike. */
bool replicas_run(const PJRT_Executable *executable, int launch_id, PJRT_Buffer *const *arguments,
                  PJRT_Buffer *const *results, Error *error);

#endif
