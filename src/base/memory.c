#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "base/strings.h"

int64_t memory_of_machine(void) {
    static const char *const LIMITS[] = {"/sys/fs/cgroup/memory.max",
                                         "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
    int64_t bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < COUNT_OF(LIMITS); i++) {
        FILE *file = fopen(LIMITS[i], "re");
        char line[32];
        int64_t limit = file && fgets(line, sizeof line, file) ? strtoll(line, NULL, 10) : 0;
        bytes = limit > 0 && limit < bytes ? limit : bytes;
        if (file) {
            fclose(file);
        }
    }
    return bytes;
}

static int64_t read_amount(const char *path, const char *key) {
    int64_t kibibytes = 0;
    char line[256];
    FILE *file = fopen(path, "re");
    while (file && fgets(line, sizeof line, file)) {
        kibibytes =
            string_starts_with(line, key) ? strtoll(line + strlen(key), NULL, 10) : kibibytes;
    }
    if (file) {
        fclose(file);
    }
    return 1024 * kibibytes;
}

int64_t memory_available(void) {
    int64_t in_machine = read_amount("/proc/meminfo", "MemAvailable:");
    int64_t in_container = memory_of_machine() - read_amount("/proc/self/status", "RssAnon:");
    return in_machine < in_container ? in_machine : in_container;
}

/* getrusage would count the memory of the process that started this one, such as a notebook. */
int64_t memory_peak(void) {
    int64_t bytes = read_amount("/proc/self/status", "VmHWM:");
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return bytes > 0 ? bytes : 1024 * usage.ru_maxrss;
}

MemoryText memory_text(int64_t bytes) {
    static const char *const UNITS[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1000 && unit + 1 < COUNT_OF(UNITS); unit++) {
        size /= 1024;
    }
    MemoryText amount;
    int decimals = unit == 0 || size >= 100 ? 0 : size >= 10 ? 1 : 2;
    snprintf(amount.text, sizeof amount.text, "%.*f %s", decimals, size, UNITS[unit]);
    return amount;
}
