#include "device/cuda_driver.h"

#include <dlfcn.h>
#include <string.h>

/* Each returns 0 on success. */
typedef struct {
    int (*version)(int *version);
    int (*start)(unsigned flags);
    int (*device)(int *device, int ordinal);
    int (*retain_context)(void **context, int device);
    int (*release_context)(int device);
    int (*push_context)(void *context);
    int (*pop_context)(void **context);
    int (*memory)(size_t *free_bytes, size_t *total_bytes);
} Driver;

/* Sets the function pointer at `function`. */
static bool find(const char *name, void *function) {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    void *symbol = library ? dlsym(library, name) : NULL;
    memcpy(function, &symbol, sizeof symbol); /* ISO C has no cast for this */
    if (library) {
        dlclose(library);
    }
    return symbol != NULL;
}

int cuda_driver_version(void) {
    Driver driver;
    int version = 0;
    return find("cuDriverGetVersion", &driver.version) && driver.version(&version) == 0 ? version
                                                                                        : 0;
}

bool cuda_driver_memory(int ordinal, size_t *free_bytes, size_t *total_bytes) {
    Driver driver;
    int device = 0;
    void *context = NULL;
    if (!find("cuInit", &driver.start) || !find("cuDeviceGet", &driver.device) ||
        !find("cuDevicePrimaryCtxRetain", &driver.retain_context) ||
        !find("cuDevicePrimaryCtxRelease_v2", &driver.release_context) ||
        !find("cuCtxPushCurrent_v2", &driver.push_context) ||
        !find("cuCtxPopCurrent_v2", &driver.pop_context) ||
        !find("cuMemGetInfo_v2", &driver.memory) || driver.start(0) != 0 ||
        driver.device(&device, ordinal) != 0 || driver.retain_context(&context, device) != 0) {
        return false;
    }
    bool ok = driver.push_context(context) == 0;
    if (ok) {
        ok = driver.memory(free_bytes, total_bytes) == 0;
        driver.pop_context(&context);
    }
    driver.release_context(device); /* the plugin starts it anew, with flags of its own */
    return ok;
}
