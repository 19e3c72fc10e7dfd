#include "device/chips.h"

#include "base/error.h"
#include "base/strings.h"

#define MIB(count) ((int64_t)(count) << 20)

static const Chip CHIPS[] = {
    {"TPU v2", MIB(7660), 23e12, 358e9, 700e6},
    {"TPU v3", MIB(15852), 61.6e12, 412e9, 940e6},
    {"TPU v4", MIB(31488), 275e12, 1230e9, 1050e6},
    {"TPU v5 lite", MIB(16128), 197e12, 820e9, 1500e6},
    {"TPU v5", MIB(98040), 459e12, 2460e9, 1750e6},
    {"TPU v6 lite", MIB(32000), 918e12, 1640e9, 1750e6},
    {"NVIDIA H100 80GB HBM3", MIB(72000), 989e12, 3350e9, 0},
};

const Chip *chip_of_kind(const char *kind) {
    for (size_t i = 0; i < COUNT_OF(CHIPS); i++) {
        if (string_equal(kind, CHIPS[i].kind)) {
            return &CHIPS[i];
        }
    }
    return NULL;
}
