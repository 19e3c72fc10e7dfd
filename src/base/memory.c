#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"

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
