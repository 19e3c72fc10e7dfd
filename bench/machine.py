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

from sides import BENCH, PACKTRAIN, Result, Side

F32, BF16, EARLIER = "packtrain, f32", "packtrain, bf16", "earlier build, f32"
BF16_PEER = "Trainer, bf16"
PEER_FLAGS = {
    "Trainer, f32": (),
    "Trainer, f32, compiled": ("--torch_compile",),
    "Trainer, bf16": ("--bf16",),
    "Trainer, bf16, compiled": ("--bf16", "--torch_compile"),
    "Trainer, bf16, not grouped": ("--bf16", "--train_sampling_strategy=random"),
    "Trainer, XLA, grouped": ("--padding=grouped",),
    "Trainer, XLA, one length": ("--padding=fixed",),
}
BF16_INSTRUCTIONS = re.compile(r"^(flags|Features)\s*:.*\b(avx512_|amx_)?bf16\b", re.MULTILINE)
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


def has_bf16_instructions() -> bool:
    return bool(BF16_INSTRUCTIONS.search(Path("/proc/cpuinfo").read_text()))


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve()


def peer_names(devices: Devices) -> list[str]:
    """The set-ups of Trainer that may be the fastest here."""
    if devices.uses_xla:
        return ["Trainer, XLA, grouped", "Trainer, XLA, one length"]
    if devices.name == "cuda":
        return ["Trainer, bf16", "Trainer, bf16, compiled", "Trainer, bf16, not grouped"]
    if has_bf16_instructions():
        return ["Trainer, f32", "Trainer, bf16", "Trainer, bf16, compiled"]
    return ["Trainer, f32", "Trainer, f32, compiled"]


def peer(name: str, devices: Devices, is_grouped_already: bool) -> Side:
    if devices.uses_xla:
        script, flags = "peer_xla.py", []
        on_tpu = {"PJRT_DEVICE": "TPU", "ENABLE_RUNTIME_UPTIME_TELEMETRY": "0"}
        environment = on_tpu if devices.name == "tpu" else {"PJRT_DEVICE": "CPU", **NO_METADATA}
    else:
        order = "sequential" if is_grouped_already else "group_by_length"
        script, flags = "peer.py", [f"--train_sampling_strategy={order}"]
        flags += ["--device=cuda"] if devices.name == "cuda" else []
        graphs = user_cache() / "packtrain/peer/inductor"
        environment = {"USE_TORCH_XLA": "0", "TORCHINDUCTOR_CACHE_DIR": str(graphs)}
    environment |= {"PYTHONDONTWRITEBYTECODE": ""}  # warm caches, also for its imports
    program = (sys.executable, str(BENCH / script))
    return Side(name, program, (*flags, *PEER_FLAGS[name]), tuple(environment.items()))


def ours(name: str, program: Path, devices: Devices, cache: Path) -> Side:
    """It keeps programs and tokens in `cache`, and sees the user's models and plugins there."""
    (cache / "packtrain").mkdir(parents=True, mode=0o700, exist_ok=True)
    for shared in ("huggingface", "packtrain/plugins"):
        if (user_cache() / shared).is_dir() and not (cache / shared).is_symlink():
            (cache / shared).symlink_to(user_cache() / shared)
    device = "cpu" if devices.kind == "CPU" else devices.name
    flags = (f"--device={device}", f"--bf16={name == BF16}")
    return Side(name, (str(program),), flags, (("XDG_CACHE_HOME", str(cache)),))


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


def describe_build(program: Path = PACKTRAIN) -> str:
    """With a digest, as one version has many builds."""
    version = subprocess.check_output([program, "--version"], text=True).strip()
    folders = (program.parent, program.parent.parent / "lib")  # of a build, and of an installation
    files = [program, *(file for folder in folders for file in folder.glob("libpacktrain.so.0"))]
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    return f"{version} (build {digest[:8]})"


def describe_peer(devices: Devices) -> str:
    packages = ["transformers", "torch", *(["torch_xla"] if devices.uses_xla else [])]
    versions = [f"{name} {importlib.metadata.version(name)}" for name in packages]
    return ", ".join([*versions, f"Python {platform.python_version()}"])


def describe(side: Side, devices: Devices) -> Result:
    accelerators = "" if devices.kind == "CPU" else f"{devices.number} x {devices.kind} on "
    is_peer = side.name in PEER_FLAGS
    return {
        "hardware": accelerators + describe_host(),
        "has_bf16_instructions": has_bf16_instructions(),
        "versions": describe_peer(devices) if is_peer else describe_build(Path(side.program[0])),
    }
