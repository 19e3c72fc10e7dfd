"""Made-up machines: a tree that stands for /, with PCI devices, nodes and Python packages."""

import subprocess
from pathlib import Path

from harness import Packtrain, Run

WHEELS = {
    "libtpu": "libtpu/libtpu.so",
    "jax_cuda12_pjrt": "jax_plugins/xla_cuda12/xla_cuda_plugin.so",
    "jax_cuda13_pjrt": "jax_plugins/xla_cuda13/xla_cuda_plugin.so",
    "xla_cpu_pjrt": "xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so",
}
COLAB = "usr/local/lib/python3.12/dist-packages"
KAGGLE = "usr/local/lib/python3.12/site-packages"


class Machine:
    """Its plugins are empty files, so the error of loading one tells which was chosen."""

    def __init__(self, packtrain: Packtrain, root: Path):
        self.packtrain = packtrain
        self.root = root
        self.env = {
            "PACKTRAIN_SYSTEM_ROOT": root,
            "HOME": root / "home/ada",
            "XDG_CACHE_HOME": root / "cache",
            "PATH": root / "bin",
            "TPU_LIBRARY_PATH": "",
            "TPU_SKIP_MDS_QUERY": "1",
        }
        self.slots = 0
        self.add_pci(0x1AE0, 0x0042, kind=0x020000)  # a cloud's network card
        self.add_pci(0x1AE0, 0x001F, kind=0x010802)  # and its disk

    def write(self, name: str, text: str = "") -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def add_pci(self, vendor: int, device: int, subsystem=0, kind=0xFF0000, count=1) -> None:
        numbers = {"vendor": vendor, "device": device, "subsystem_device": subsystem, "class": kind}
        for _ in range(count):
            self.slots += 1
            for name, number in numbers.items():
                self.write(
                    f"sys/bus/pci/devices/0000:00:{self.slots:02x}.0/{name}", f"{number:#06x}\n"
                )

    def add_tpu(self) -> None:
        self.add_pci(0x1AE0, 0x0063)

    def add_card(self, count=1) -> None:
        self.add_pci(0x10DE, 0x1EB8, kind=0x030200, count=count)
        self.add_pci(0x10DE, 0x10F8, kind=0x040300)  # its sound controller

    def add_gpu(self, library: Path, cuda: int, count=1) -> None:
        self.add_card(count)
        for node in ("ctl", "-uvm", *range(count)):
            self.write(f"dev/nvidia{node}")
        self.write("sys/module/nvidia/version", "550.54.15\n")
        self.write(
            "proc/driver/nvidia/gpus/0000:00:04.0/information", "Model: \t\t Tesla T4\nIRQ: 9\n"
        )
        self.env |= {"LD_LIBRARY_PATH": library.parent, "MADE_UP_CUDA": cuda}

    def install(self, packages: str, wheel="libtpu", version="0.0.17") -> Path:
        self.write(f"{packages}/{wheel}-{version}.dist-info/METADATA")
        return self.write(f"{packages}/{WHEELS[wheel]}")

    def devices(self, *arguments: object, **env: object) -> Run:
        return self.packtrain("devices", *arguments, status=1, env=self.env | env)

    def assert_chosen(self, plugin: Path, **env: object) -> None:
        assert f"cannot load a PJRT plugin: {plugin}:" in self.devices(**env).error


def build_driver_library(folder: Path) -> Path:
    """A libcuda.so.1 whose version is $MADE_UP_CUDA, and which fails if that is 0.

    It has a GPU of 16 GiB for each number in $MADE_UP_FREE, which gives their free MiB.
    """
    source = """
        #include <stdlib.h>
        int cuDriverGetVersion(int *version) {
            *version = atoi(getenv("MADE_UP_CUDA"));
            return *version == 0;
        }
        static int started, retained;
        static size_t free_mib[8], count, *current;
        int cuInit(unsigned flags) {
            char *text = getenv("MADE_UP_FREE");
            for (count = 0; text && *text; count++) free_mib[count] = strtoul(text, &text, 10);
            started = 1;
            return flags;
        }
        int cuDeviceGet(int *device, int ordinal) {
            *device = ordinal + 100;
            return !started || ordinal >= count;
        }
        int cuDevicePrimaryCtxRetain(void **context, int device) {
            *context = &free_mib[device - 100];
            retained++;
            return 0;
        }
        int cuDevicePrimaryCtxRelease_v2(int device) { retained--; return 0; }
        int cuCtxPushCurrent_v2(void *context) { current = context; return 0; }
        int cuCtxPopCurrent_v2(void **context) { current = NULL; return 0; }
        int cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes) {
            *free_bytes = *current << 20;
            *total_bytes = (size_t)16 << 30;
            return 0;
        }
        __attribute__((destructor)) static void check(void) { if (retained || current) abort(); }
        """
    return build_library(folder / "libcuda.so.1", source)


def build_talking_library(library: Path) -> Path:
    """As it is loaded, it prints its file's name and $XLA_FLAGS."""
    source = f"""
        #include <stdio.h>
        #include <stdlib.h>
        __attribute__((constructor)) static void talk(void) {{
            fprintf(stderr, "{library.name}: %s\\n", getenv("XLA_FLAGS"));
        }}"""
    return build_library(library, source)


def build_library(library: Path, source: str) -> Path:
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-o", library, "-"]
    subprocess.run(command, input=source, text=True, check=True)
    return library
