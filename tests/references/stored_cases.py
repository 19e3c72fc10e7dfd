"""Reads the list of stored training references, and assembles the model that one starts from.

Needs NumPy and safetensors only. training.py writes the cases and describes their tensors.
"""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file, save_file

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
MANIFEST = FIXTURES / "training/cases.json"
GENERATIONS = FIXTURES / "training/generations.json"  # from generations.py
CONTINUATIONS = FIXTURES / "training/continuations.json"  # from continuations.py
DISTRIBUTIONS = FIXTURES / "training/distributions.json"  # from distributions.py


@dataclass(frozen=True)
class Case:
    """A row of the manifest. Paths are relative to FIXTURES."""

    name: str
    family: str  # the model folder
    task: str
    flags: list[str]  # all but the model, the files and the output
    config: dict[str, Any]  # replaces these keys of the family's config.json
    train_file: str
    validation_file: str
    reference: str

    def file_flags(self) -> list[str]:
        return [
            f"--train_file={FIXTURES / self.train_file}",
            f"--validation_file={FIXTURES / self.validation_file}",
        ]

    def stored(self, prefix: str = "") -> dict[str, Any]:
        """The tensors whose names start with `prefix`, by the rest of their names."""
        tensors = load_file(FIXTURES / self.reference).items()
        return {name[len(prefix) :]: value for name, value in tensors if name.startswith(prefix)}

    def assemble(self, folder: Path, head: dict[str, Any] | None = None) -> Path:
        """Writes the starting model. A head, by default the stored one, replaces the token head."""
        shutil.copytree(FIXTURES / self.family, folder)
        config = json.loads((folder / "config.json").read_bytes()) | self.config
        (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
        if head := self.stored("initial/") if head is None else head:
            weights = load_file(folder / "model.safetensors")
            weights = {key: weights[key] for key in weights if not key.startswith("classifier.")}
            save_file(weights | head, folder / "model.safetensors", metadata={"format": "pt"})
        return folder


def load() -> dict[str, Case]:
    return {row["name"]: Case(**row) for row in json.loads(MANIFEST.read_bytes())}
