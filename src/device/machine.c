#include "device/machine.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

enum { VENDOR_GOOGLE = 0x1ae0, VENDOR_NVIDIA = 0x10de };
enum { CLASS_DISPLAY = 0x03, CLASS_ACCELERATOR = 0x12, CLASS_UNASSIGNED = 0xff };

/* Google is also the vendor of cloud disks and network cards. */
static const struct {
    unsigned long device;
    unsigned long subsystem; /* 0 for any */
    const char *generation;
} TPU_PARTS[] = {
    {0x0027, 0x004e, "v2"},
    {0x0027, 0x004f, "v3"},
    {0x0027, 0, "v2 or v3"},
    {0x005e, 0, "v4"},
    {0x0063, 0, "v5e"},
    {0x0062, 0, "v5p"},
    {0x006f, 0, "v6e"},
    {0x0076, 0, "7x"},
    {0x0083, 0, "8i"},
    {0x007c, 0, "8t"},
    {0x0056, 0, "(PCI device 0x0056)"},
};

const char *machine_root(void) {
    const char *root = string_from_environment("PACKTRAIN_SYSTEM_ROOT");
    return root ? root : "";
}

glob_t machine_glob(const char *folder, const char *pattern) {
    Bytes whole = {0};
    for (const char *letter = folder; *letter; letter++) {
        bytes_printf(&whole, "%s%c", strchr("*?[\\", *letter) ? "\\" : "", *letter);
    }
    bytes_printf(&whole, "/%s", pattern);
    glob_t matches = {0};
    if (!whole.failed) {
        glob(whole.data, 0, NULL, &matches);
    }
    bytes_free(&whole);
    return matches;
}

static int count_matches(const char *pattern) {
    glob_t matches = machine_glob(machine_root(), pattern);
    int count = (int)matches.gl_pathc;
    globfree(&matches);
    return count;
}

Line machine_line(const char *folder, const char *name) {
    Path path;
    Error ignored;
    FILE *file =
        path_format(&path, &ignored, "%s/%s", folder, name) ? fopen(path.text, "re") : NULL;
    Line raw;
    Line line = {""};
    if (file && fgets(raw.text, sizeof raw.text, file)) {
        raw.text[strcspn(raw.text, "\n")] = '\0';
        for (char *tab = strchr(raw.text, '\t'); tab; tab = strchr(tab, '\t')) {
            *tab = ' ';
        }
        string_printable(line.text, sizeof line.text, raw.text);
    }
    if (file) {
        fclose(file);
    }
    return line;
}

static unsigned long pci_number(const char *folder, const char *name) {
    return strtoul(machine_line(folder, name).text, NULL, 16);
}

static void count_if_tpu(const char *folder, TpuChips *chips) {
    if (pci_number(folder, "vendor") != VENDOR_GOOGLE) {
        return;
    }
    unsigned long device = pci_number(folder, "device");
    unsigned long subsystem = pci_number(folder, "subsystem_device");
    for (size_t i = 0; i < COUNT_OF(TPU_PARTS); i++) {
        if (device == TPU_PARTS[i].device &&
            (TPU_PARTS[i].subsystem == 0 || subsystem == TPU_PARTS[i].subsystem)) {
            chips->count = chips->are_known ? chips->count + 1 : 1;
            chips->are_known = true;
            snprintf(chips->generation, sizeof chips->generation, "%s", TPU_PARTS[i].generation);
            return;
        }
    }
    /* A TPU that is newer than the table must not leave a run on the CPU in silence. */
    unsigned long class = pci_number(folder, "class") >> 16;
    if (!chips->are_known && (class == CLASS_ACCELERATOR || class == CLASS_UNASSIGNED)) {
        chips->count++;
        snprintf(chips->generation, sizeof chips->generation, "(PCI device 0x%04lx)", device);
    }
}

TpuChips machine_tpu(const char *root) {
    TpuChips chips = {0};
    glob_t folders = machine_glob(root, "sys/bus/pci/devices/*");
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        count_if_tpu(folders.gl_pathv[i], &chips);
    }
    globfree(&folders);
    return chips;
}

/* A card's sound controller and a board's switches are NVIDIA's too. */
static int count_gpus_by_pci(void) {
    int count = 0;
    glob_t folders = machine_glob(machine_root(), "sys/bus/pci/devices/*");
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        count += pci_number(folders.gl_pathv[i], "vendor") == VENDOR_NVIDIA &&
                 pci_number(folders.gl_pathv[i], "class") >> 16 == CLASS_DISPLAY;
    }
    globfree(&folders);
    return count;
}

static Line gpu_model(void) {
    static const char LABEL[] = "Model:";
    Line model = {""};
    glob_t folders = machine_glob(machine_root(), "proc/driver/nvidia/gpus/*");
    Line line = folders.gl_pathc > 0 ? machine_line(folders.gl_pathv[0], "information") : model;
    globfree(&folders);
    if (string_starts_with(line.text, LABEL)) {
        const char *name = line.text + strlen(LABEL);
        snprintf(model.text, sizeof model.text, "%s", name + strspn(name, " "));
    }
    return model;
}

Gpus machine_gpus(void) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    /* Under WSL, /dev/dxg is there for any make of GPU. */
    bool has_node = count_matches("dev/nvidiactl") ||
                    (count_matches("dev/dxg") && count_matches("usr/lib/wsl/lib/libcuda.so.1"));
    Gpus gpus = {.count = count_matches("dev/nvidia[0-9]*"),
                 .hidden = visible && (visible[0] == '\0' || visible[0] == '-'),
                 .has_driver = has_node || count_matches("proc/driver/nvidia/version"),
                 .model = gpu_model(),
                 .driver = machine_line(machine_root(), "sys/module/nvidia/version")};
    /* A container has nodes for its own GPUs only, but sees all of the host's on the bus. */
    gpus.count = gpus.count ? gpus.count : count_gpus_by_pci();
    gpus.count = gpus.count ? gpus.count : has_node;
    return gpus;
}
