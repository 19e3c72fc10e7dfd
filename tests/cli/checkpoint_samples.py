"""What the tests of checkpoints share."""

import shutil
import signal
from pathlib import Path

from harness import Run

STATE = "packtrain_state.json"


def checkpoints(folder: Path) -> list[int]:
    return sorted(int(path.name.split("-")[1]) for path in folder.glob("checkpoint-*"))


def tree(folder: Path) -> dict[str, bytes]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def model_bytes(run: Run) -> bytes:
    return (run.folder / "model.safetensors").read_bytes()


def cut_off(run: Run, folder: Path, *steps: int) -> Path:
    """What a run leaves when it is killed after these checkpoints."""
    for step in steps:
        shutil.copytree(run.folder / f"checkpoint-{step}", folder / f"checkpoint-{step}")
    return folder


def interruptible() -> None:
    """A shell has its background jobs ignore Ctrl-C."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
