"""Data files and variants of the tiny models, made on the spot."""

import json
import math
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from harness import BERT, Weights, read_json, read_weights
from safetensors.numpy import save_file

LABELS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]  # of the fixtures, in their order
VOCABULARY = read_json(BERT / "tokenizer.json")["model"]["vocab"]
EMBEDDINGS = "bert.embeddings.word_embeddings.weight"

Record = dict[str, Any]


def sentence(text: str) -> Record:
    """From "to Lima/B-LOC", where a bare word is tagged O."""
    pairs = [(*item.split("/"), "O")[:2] for item in text.split(" ")]
    return {"tokens": [word for word, _ in pairs], "ner_tags": [tag for _, tag in pairs]}


def read_conll(path: Path) -> list[Record]:
    blocks = path.read_text(encoding="utf-8").strip().split("\n\n")
    tables = [[line.split("\t") for line in block.split("\n")] for block in blocks]
    return [
        {"tokens": [word for word, _ in rows], "ner_tags": [tag for _, tag in rows]}
        for rows in tables
    ]


def retag(records: Iterable[Record], change: Callable[[str], object]) -> list[Record]:
    return [record | {"ner_tags": list(map(change, record["ner_tags"]))} for record in records]


def write_lines(path: Path, records: Iterable[Record | str]) -> Path:
    """JSON Lines; a string stands for its `sentence`."""
    rows = (sentence(record) if isinstance(record, str) else record for record in records)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def copy_model(
    folder: Path, source: Path = BERT, weights: Weights | None = None, **config: object
) -> Path:
    """With other weights, or changes to config.json, where None removes a key."""
    shutil.copytree(source, folder)
    if config:
        merged = read_json(folder / "config.json") | config
        kept = {key: value for key, value in merged.items() if value is not None}
        (folder / "config.json").write_text(json.dumps(kept))
    if weights is not None:
        save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


def lookup_weights() -> Weights:
    """A BERT whose answers can be worked out by hand, as each depends only on its own piece.

    A piece that starts with L is B-LOC, with P is B-PER, and with ## is I-LOC. The rest are O.
    """
    weights = {
        name: np.full_like(value, name.endswith("LayerNorm.weight"))
        for name, value in read_weights(BERT).items()
    }
    for piece, index in VOCABULARY.items():
        tag = {"L": "B-LOC", "P": "B-PER", "#": "I-LOC"}.get(piece[0], "O")
        weights[EMBEDDINGS][index, LABELS.index(tag)] = 1
    weights["classifier.weight"] = np.eye(*weights["classifier.weight"].shape, dtype=np.float32)
    return weights


def lookup_loss(right: int, wrong: int) -> float:
    """That model's mean loss. Normalising a one-hot row of 16 sets its peak this far apart."""
    gap = 16 / math.sqrt(15)
    return math.log(1 + (len(LABELS) - 1) * math.exp(-gap)) + gap * wrong / (right + wrong)
