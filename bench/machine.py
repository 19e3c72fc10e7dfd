"""The devices to run on, how each side is started there, and what the machine and versions are."""

import hashlib
import importlib.metadata
import os
import platform
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from sides import BENCH, OURS, PACKTRAIN, Result, Side

DEFAULT_PEER = "Trainer"
TUNED_PEER = "Trainer, tuned"
XLA_DEVICES = ("tpu", "xla-cpu")
NO_METADATA = {"TPU_SKIP_MDS_QUERY": "1"}  # without a TPU there is no cloud's server to ask


class Devices(NamedTuple):
    name: str  # as in --device
    number: int = 1
    kind: str = "CPU"

    @property
    def uses_xla(self) -> bool:
        return self.name in XLA_DEVICES


def find_accelerator(name: str, title: str) -> Devices | None:
    """Having none is an answer; having a broken one is a failure."""
    command = [str(PACKTRAIN), "devices", f"--device={name}"]
    check = subprocess.run(command, capture_output=True, text=True, check=False)
    if f"has no {title}" in check.stderr:
        return None
    found = re.search(r"^ +(\d+) x ([^,]+),", check.stdout, re.MULTILINE)
    if check.returncode != 0 or not found:
        sys.exit(check.stdout + check.stderr)
    print(check.stdout, file=sys.stderr)
    return Devices(name, int(found[1]), found[2])


def choose_devices(name: str) -> Devices:
    if name == "auto":
        return find_accelerator("tpu", "TPU") or Devices("cpu")
    if name not in ("tpu", "cuda"):
        return Devices(name)
    if name == "cuda":  # both sides get the same one
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0")
        os.environ["CUDA_VISIBLE_DEVICES"] = visible.split(",")[0]
    title = "TPU" if name == "tpu" else "GPU"
    devices = find_accelerator(name, title)
    if not devices:
        print(f"Skipped: this machine has no {title}")
        sys.exit(0)
    return devices


def peers(devices: Devices) -> list[Side]:
    if devices.uses_xla:
        script = "peer_xla.py"
        default, tuned = ["--padding=fixed"], ["--padding=grouped"]
        on_tpu = {"PJRT_DEVICE": "TPU", "ENABLE_RUNTIME_UPTIME_TELEMETRY": "0"}
        environment = on_tpu if devices.name == "tpu" else {"PJRT_DEVICE": "CPU", **NO_METADATA}
    else:
        script = "peer.py"
        default = ["--device=cuda", "--bf16"] if devices.name == "cuda" else []
        tuned = [*default, "--train_sampling_strategy=group_by_length"]
        environment = {"USE_TORCH_XLA": "0"}
    environment |= {"PYTHONDONTWRITEBYTECODE": ""}  # warm caches, also for its imports
    program = (sys.executable, str(BENCH / script))
    return [
        Side(name, program, tuple(flags), tuple(environment.items()))
        for name, flags in ((DEFAULT_PEER, default), (TUNED_PEER, tuned))
    ]


def ours(devices: Devices, cache: Path) -> Side:
    """It keeps programs and tokens in `cache`, and sees the user's models and plugins there."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve()
    (cache / "packtrain").mkdir(parents=True, mode=0o700)
    for shared in ("huggingface", "packtrain/plugins"):
        if (user_cache / shared).is_dir():
            (cache / shared).symlink_to(user_cache / shared)
    flags = OURS.flags if devices.kind == "CPU" else (f"--device={devices.name}",)
    flags += () if devices.name == "cpu" else ("--bf16",)
    return OURS._replace(flags=flags, environment=(("XDG_CACHE_HOME", str(cache)),))


def tool(name: str) -> Path | None:
    """One of this folder's C programs, from the build that $PACKTRAIN is in."""
    path = PACKTRAIN.parent / "bench" / name
    if not path.is_file():
        print(f"Leaving out {name}, as {path} is missing; `make bench` builds it", file=sys.stderr)
    return path if path.is_file() else None


def describe_host() -> str:
    found = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    processor = found[1] if found else platform.machine()
    return f"{len(os.sched_getaffinity(0))} cores of {processor}, {memory:.0f} GiB"


def describe_build() -> str:
    """With a digest, as one version has many builds."""
    version = subprocess.check_output([PACKTRAIN, "--version"], text=True).strip()
    files = [PACKTRAIN, *PACKTRAIN.parent.glob("libpacktrain.so.0")]
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    return f"{version} (build {digest[:8]})"


def describe(devices: Devices) -> Result:
    packages = ["transformers", "torch", *(["torch_xla"] if devices.uses_xla else [])]
    versions = [f"{name} {importlib.metadata.version(name)}" for name in packages]
    accelerators = "" if devices.kind == "CPU" else f"{devices.number} x {devices.kind} on "
    return {
        "hardware": accelerators + describe_host(),
        "versions": ", ".join([describe_build(), *versions, f"Python {platform.python_version()}"]),
    }
