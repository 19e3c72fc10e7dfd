"""Moves the tests' jobs to an accelerator, for `make test-gpu` and `make gpu-bundle`."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pytest
from harness import BERT, HANG_SECONDS, TRAINING, Packtrain, Run, flags, read_json

# These tell which GPUs may be used, and where their plugin and libraries are.
INHERITED = ("CUDA_VISIBLE_DEVICES", "CUDA_HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH")
# These tell libtpu what the machine is, since it may not ask the metadata server.
TPU_SETTING = re.compile("(LIB)?TPU_")

# Some tests expect two runs to agree to the bit, and by default a GPU adds in any order.
REPEATABLE = "--xla_gpu_exclude_nondeterministic_ops=true"


@dataclass(frozen=True)
class Accelerated(Packtrain):
    device: str
    plugin: Path | None
    count: int

    def job(self, *command: object, **settings: Any) -> Run:
        """Like the CPU, computes in f32 on one device unless told otherwise.

        A job for more devices than there are stays on the CPU, so that its test compares the two.
        """
        if "device" in settings or settings.get("num_devices", 1) > self.count:
            return super().job(*command, **settings)
        defaults = {"device": self.device, "plugin": self.plugin, "num_devices": 1, "bf16": False}
        run = super().job(*command, **defaults | settings)
        if run.status == 0 and command[0] != "inspect":
            assert run.stats["platform"] == self.device
        return run


def count_devices(packtrain: Accelerated) -> int:
    """Having no GPU is a reason to skip. Having one that does not work is a failure."""
    folder = packtrain.scratch.mktemp("count") / "out"
    place = {"device": packtrain.device, "plugin": packtrain.plugin, "output_dir": folder}
    with packtrain.start("ner", *flags(model_name_or_path=BERT, **TRAINING, **place)) as process:
        try:
            _, stderr = process.communicate(timeout=HANG_SECONDS)
        finally:
            process.kill()
    if "has no GPU" in stderr:
        pytest.skip("this machine has no GPU")
    assert process.returncode == 0, stderr
    return read_json(folder / "run_stats.json")["devices"]


def move_to(on_cpu: Packtrain, device: str, plugin: Path | None) -> Accelerated:
    """The tests' home is empty, so it is shown the plugins that the user has installed."""
    users_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    cache = Path(on_cpu.environment["XDG_CACHE_HOME"], "packtrain")
    cache.mkdir(parents=True, mode=0o700)
    (cache / "plugins").symlink_to(users_cache / "packtrain/plugins")
    environment = on_cpu.environment | {
        **{name: os.environ[name] for name in INHERITED if name in os.environ},
        "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE") or str(Path.home() / ".local"),
        "XLA_FLAGS": REPEATABLE if device == "cuda" else "",
    }
    if device == "tpu":
        del environment["TPU_LIBRARY_PATH"]  # which the other tests point away from libtpu
        environment |= {name: text for name, text in os.environ.items() if TPU_SETTING.match(name)}
    moved = Accelerated(on_cpu.binary, environment, on_cpu.scratch, device, plugin, count=0)
    return replace(moved, count=count_devices(moved))
