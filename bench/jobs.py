"""The benchmark's jobs. A new one is a row here and a row in peer.TASKS."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import conll

SEED = 42


@dataclass(frozen=True)
class Job:
    model: str
    source: str  # where to get the files
    train_file: str  # relative to the data folder
    validation_file: str
    write_sample: Callable[[Path, Path, int], None]  # from, to, at most this many examples
    batch: int
    recipe: tuple[str, ...]
    steps: int  # of a short run
    epochs: int  # of a full run
    metric: str


def sample_conll(source: Path, target: Path, count: int) -> None:
    sentences = conll.read(source)
    conll.write(target, random.Random(SEED).sample(sentences, min(count, len(sentences))))


JOBS = {
    "ner": Job(
        model="distilbert-base-uncased",
        source="https://github.com/leondz/emerging_entities_17",
        train_file="wnut17/wnut17train.conll",
        validation_file="wnut17/emerging.test.annotated",
        write_sample=sample_conll,
        batch=16,
        recipe=("--learning_rate=2e-5",),
        steps=30,
        epochs=2,
        metric="eval_f1",
    ),
}
