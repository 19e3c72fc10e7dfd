#include "device/gpu_memory.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/plain_locale.h"
#include "base/strings.h"
#include "device/cuda_driver.h"
#include "device/devices.h"

/* The rest is for CUDA's own libraries, and is never less than the reserve. */
static const double SHARE_OF_FREE = 0.9;
static const double RESERVE_BYTES = 512 << 20;

/* 0 if the user names none. */
static bool read_fraction(double *fraction, Error *error) {
    static const char *const NAMES[] = {"XLA_CLIENT_MEM_FRACTION",
                                        "XLA_PYTHON_CLIENT_MEM_FRACTION"};
    *fraction = 0;
    const char *name = NAMES[string_from_environment(NAMES[0]) ? 0 : 1];
    const char *text = string_from_environment(name);
    if (!text) {
        return true;
    }
    char *end = NULL;
    locale_t own = plain_locale_use();
    *fraction = strtod(text, &end);
    uselocale(own);
    return (*end == '\0' && *fraction > 0 && isfinite(*fraction)) ||
           FAIL_INPUT(error, "%s is \"%.100s\"; give a share of the GPU's memory, such as 0.5",
                      name, text);
}

static bool wants_preallocation(void) {
    const char *text = string_from_environment("XLA_PYTHON_CLIENT_PREALLOCATE");
    return !text ||
           !(string_equal(text, "false") || string_equal(text, "False") || string_equal(text, "0"));
}

bool gpu_memory_choose(int count, GpuMemory *memory, Error *error) {
    double wanted = 0;
    if (!read_fraction(&wanted, error)) {
        return false;
    }
    double fraction = wanted > 0 ? fmin(wanted, 1) : SHARE_OF_FREE;
    double smallest = 0;
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    for (int i = 0; i < (count > 0 ? count : MAX_HOST_DEVICES) &&
                    cuda_driver_memory(i, &free_bytes, &total_bytes);
         i++) {
        double usable = fmin((double)free_bytes - RESERVE_BYTES,
                             (double)free_bytes * (wanted > 0 ? 1 : SHARE_OF_FREE));
        if (usable <= 0) {
            return FAIL_RUN(error,
                            "GPU %d has only %s of %s free; end the process that holds it, such as "
                            "a notebook's kernel, or choose another with CUDA_VISIBLE_DEVICES",
                            i, memory_text((int64_t)free_bytes).text,
                            memory_text((int64_t)total_bytes).text);
        }
        fraction = fmin(fraction, usable / (double)total_bytes);
        smallest = i == 0 ? (double)total_bytes : fmin(smallest, (double)total_bytes);
    }
    *memory = (GpuMemory){(float)fraction, (int64_t)(fraction * smallest), wants_preallocation()};
    return true;
}
