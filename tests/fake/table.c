/* The plugin's entry point: its function table, and what depends on its version. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/strings.h"
#include "fake/fake.h"

enum { NEWER_BYTES = 64 }; /* of fields that a newer version adds to each struct */

static size_t added_bytes;
static bool is_initialised;

PJRT_Error *fake_Plugin_Initialize(PJRT_Plugin_Initialize_Args *args) {
    (void)args;
    is_initialised = true;
    return NULL;
}

PJRT_Error *fake_Plugin_Attributes(PJRT_Plugin_Attributes_Args *args) {
    args->num_attributes = 0;
    return NULL;
}

static PJRT_Error *check_call(const char *name, const void *args, size_t given, size_t known) {
    if (!is_initialised && string_starts_with(name, "Client_")) {
        return INVALID("PJRT_%s was called before PJRT_Plugin_Initialize", name);
    }
    if (given < known + added_bytes) {
        return INVALID("Unexpected PJRT_%s_Args size: expected %zu, got %zu", name,
                       known + added_bytes, given);
    }
    static const char DEFAULTS[NEWER_BYTES];
    return memcmp((const char *)args + known, DEFAULTS, added_bytes) == 0
               ? NULL
               : INVALID("the newer fields of PJRT_%s_Args are not zero", name);
}

#define DEFINE_CHECKED(name)                                                                       \
    static PJRT_Error *checked_##name(PJRT_##name##_Args *args) {                                  \
        PJRT_Error *failure = check_call(#name, args, args->struct_size, sizeof *args);            \
        return failure ? failure : fake_##name(args);                                              \
    }
FAKE_FUNCTIONS(DEFINE_CHECKED)

static PJRT_Api_Version read_version(void) {
    PJRT_Api_Version version = {.struct_size = PJRT_Api_Version_STRUCT_SIZE,
                                .major_version = PJRT_API_MAJOR,
                                .minor_version = PJRT_API_MINOR};
    const char *text = string_from_environment("FAKE_TPU_VERSION");
    if (text) {
        char *rest = NULL;
        version.major_version = (int)strtol(text, &rest, 10);
        version.minor_version = (int)strtol(rest + (*rest == '.'), NULL, 10);
    }
    return version;
}

/* A copy that ends where a page begins that cannot be read. */
static const PJRT_Api *before_guard(const PJRT_Api *api) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + page, page, PROT_NONE) != 0) {
        abort();
    }
    return memcpy(pages + page - api->struct_size, api, api->struct_size);
}

__attribute__((visibility("default"))) const PJRT_Api *GetPjrtApi(void);

const PJRT_Api *GetPjrtApi(void) {
    static const PJRT_Api *table;
    if (table) {
        return table;
    }
#define ENTRY(name) .PJRT_##name = checked_##name,
    PJRT_Api api = {.struct_size = sizeof api,
                    .pjrt_api_version = read_version(),
                    .PJRT_Error_Destroy = fake_Error_Destroy,
                    .PJRT_Error_Message = fake_Error_Message,
                    FAKE_FUNCTIONS(ENTRY)};
    size_t functions = (size_t)settings_number("FAKE_TPU_FUNCTIONS", INT_MAX);
    size_t size = offsetof(PJRT_Api, PJRT_Error_Destroy) + functions * sizeof api.PJRT_Compile;
    api.struct_size = size < sizeof api ? size : sizeof api;
    added_bytes = api.pjrt_api_version.minor_version > PJRT_API_MINOR ? NEWER_BYTES : 0;
    table = before_guard(&api);
    return table;
}
