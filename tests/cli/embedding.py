"""What the tests of embed share. tests/references/embeddings.py describes the stored cases."""

import json

import numpy as np
from harness import FIXTURES, read_json, read_weights
from samples import copy_model

EMBED = FIXTURES / "embed"
CASES = read_json(EMBED / "cases.json")
MODULES = CASES["roberta"]["files"]["modules.json"]


def rows_of(name):
    return [json.loads(line) for line in (EMBED / f"{name}.jsonl").read_text().splitlines()]


def sentence_model(folder, family, files=None, **config):
    """The family's model, with its case's files of sentence-transformers and then these."""
    copy_model(folder, FIXTURES / family, **config)
    for name, content in (CASES.get(family, {}).get("files", {}) | (files or {})).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return folder


def bare_weights(folder):
    return {name.partition(".")[2]: value for name, value in read_weights(folder).items()}


def vectors(run, key="embedding"):
    return np.array([row[key] for row in run.predictions])


def relative_error(found, expected):
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))
