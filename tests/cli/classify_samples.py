"""Tables and tiny classifiers for the tests of `classify`."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from harness import BERT, Packtrain, Run, flags, parse_lines, read_weights
from samples import EMBEDDINGS, VOCABULARY, copy_model

# Twelve texts of three tokens each, so that most runs share their compiled programs.
NORTH = ["the old Red", "to the Red", "in old Red", "Red and the", "at the Red", "Red is old"]
SOUTH = ["We met Tom", "Tom was on", "it was Tom", "Tom met Ann", "Ann of Tom", "We are Tom"]
TEXTS = NORTH + SOUTH
SIDES = ["north"] * 6 + ["south"] * 6


def table(header: str, *columns: Iterable[object]) -> str:
    """With as many rows as the shortest column has."""
    rows = (",".join(map(str, row)) for row in zip(*columns, strict=False))
    return "\n".join([header, *rows]) + "\n"


def write(path: Path, text: str) -> Path:
    path.write_text(text, encoding="utf-8")
    return path


def read_table(path: Path, delimiter: str = ",") -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.reader(stream, delimiter=delimiter))


def classifier(folder: Path, labels: list[str], **config: object) -> Path:
    """A BERT that averages random word vectors, so that its answers differ from text to text."""
    random = np.random.default_rng(0)
    weights = {
        name: np.full_like(value, name.endswith("LayerNorm.weight"))
        for name, value in read_weights(BERT).items()
    }
    words = weights[EMBEDDINGS][VOCABULARY["[MASK]"] + 1 :]
    words[:] = random.normal(size=words.shape)
    attention = "bert.encoder.layer.0.attention"
    for name in (f"{attention}.self.value", f"{attention}.output.dense", "bert.pooler.dense"):
        weights[f"{name}.weight"] = np.eye(16, dtype=np.float32)
        weights[f"{name}.bias"] = np.zeros(16, np.float32)
    weights["classifier.weight"] = random.normal(0, 0.5, (len(labels), 16)).astype(np.float32)
    weights["classifier.bias"] = np.zeros(len(labels), np.float32)
    return copy_model(
        folder,
        weights=weights,
        architectures=["BertForSequenceClassification"],
        id2label=dict(enumerate(labels)),
        label2id={name: index for index, name in enumerate(labels)},
        **config,
    )


def inspect(
    packtrain: Packtrain, path: Path, task: str = "classify", status: int = 0, **settings: object
) -> tuple[list[dict[str, Any]], Run]:
    run = packtrain("inspect", task, *flags(**{"train_file": path} | settings), status=status)
    return parse_lines(run.stdout), run


def notes_of(packtrain: Packtrain, **settings: Any) -> Run:
    """Reads all files and then stops before compiling, at a model that has no weights."""
    model = copy_model(packtrain.scratch.mktemp("hollow") / "model")
    (model / "model.safetensors").unlink()
    return packtrain.refuses(
        "model.safetensors", command=["classify"], model_name_or_path=model, **settings
    )


def scores_of(run: Run) -> np.ndarray:
    return np.array([list(row["scores"].values()) for row in run.predictions])
