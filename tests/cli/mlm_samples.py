"""Tiny masked language models, and texts whose tokens are known."""

from pathlib import Path

import numpy as np
import stored_cases
from harness import FIXTURES, read_json, read_weights
from safetensors.numpy import save_file

TEXT = FIXTURES / "training/train.txt"  # 40 lines
DEV_TEXT = FIXTURES / "training/dev.txt"
WORDS = ["the", "and", "to", "in", "is", "was", "it", "at", "old", "on"]  # a token each in BERT
PEAK = 3.0


def vocabulary_of(family: str) -> dict[str, int]:
    pieces = read_json(FIXTURES / family / "tokenizer.json")["model"]["vocab"]
    if isinstance(pieces, list):
        return {piece: index for index, (piece, _) in enumerate(pieces)}
    return pieces


def masked_model(folder: Path, family: str = "bert") -> Path:
    return stored_cases.load()[f"{family}-mlm"].assemble(folder / "model")


def constant_model(folder: Path, family: str, token: int) -> Path:
    """Whatever the text, the logit of this token is PEAK and all others are 0."""
    model = masked_model(folder, family)
    weights = {name: np.zeros_like(value) for name, value in read_weights(model).items()}
    weights["cls.predictions.bias" if family == "bert" else "lm_head.bias"][token] = PEAK
    save_file(weights, model / "model.safetensors")
    return model


def counting_model(folder: Path, tokens: list[int]) -> Path:
    """A BERT that answers tokens[n] at position n."""
    model = stored_cases.load()["bert-mlm-untied"].assemble(folder / "model")
    weights = {
        name: np.full_like(value, name.endswith("LayerNorm.weight"))
        for name, value in read_weights(model).items()
    }
    np.fill_diagonal(weights["bert.embeddings.position_embeddings.weight"], 1)
    np.fill_diagonal(weights["cls.predictions.transform.dense.weight"], 1)
    weights["cls.predictions.decoder.weight"][tokens, range(len(tokens))] = 1
    save_file(weights, model / "model.safetensors")
    return model
