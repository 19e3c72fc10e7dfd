#include "device/chips.h"

#include "base/error.h"
#include "base/strings.h"

#define MIB(count) ((int64_t)(count) << 20)

/* A TPU's memory is the most that the newest libtpu accepts, to the MiB. The GPU's compiler accepts
 * anything, so there it is a little under the nine tenths of the memory that our client takes. */
static const struct {
    Chip chip;
    const char *other_kind; /* in other versions of the plugin */
} CHIPS[] = {
    {{"TPU v2", MIB(7661), 23e12, 358e9, 700e6}, NULL},
    {{"TPU v3", MIB(15853), 61.6e12, 412e9, 940e6}, NULL},
    {{"TPU v4", MIB(31484), 275e12, 1230e9, 1050e6}, NULL},
    {{"TPU v5 lite", MIB(16125), 197e12, 820e9, 1500e6}, "TPU v5e"},
    {{"TPU v5", MIB(98024), 459e12, 2460e9, 1750e6}, "TPU v5p"},
    {{"TPU v6 lite", MIB(31991), 918e12, 1640e9, 1750e6}, "TPU v6e"},
    {{"NVIDIA H100 80GB HBM3", MIB(72000), 989e12, 3350e9, 0}, NULL},
};

const Chip *chip_of_kind(const char *kind) {
    for (size_t i = 0; i < COUNT_OF(CHIPS); i++) {
        const char *other = CHIPS[i].other_kind;
        if (string_equal(kind, CHIPS[i].chip.kind) || (other && string_equal(kind, other))) {
            return &CHIPS[i].chip;
        }
    }
    return NULL;
}
