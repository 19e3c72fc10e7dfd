"""The flags and files of a job, which are the same for every side."""

import json
import math
import random
import sys
from pathlib import Path
from typing import Any

from jobs import SEED, Job, Splits
from sides import PACKTRAIN, output_of

MOST_BATCHES_SORTED = 50  # group_by_length sorts so many at a time, or a quarter of a small file


def recipe(job: Job) -> list[str]:
    return [
        f"--model_name_or_path={job.model}",
        f"--per_device_train_batch_size={job.batch}",
        *job.recipe,
        f"--seed={SEED}",
        "--save_strategy=no",
        "--logging_first_step",
        "--do_train",
    ]


def with_files(job: Job, splits: Splits, folder: Path) -> list[str]:
    folder.mkdir(parents=True, exist_ok=True)
    flags = recipe(job)
    for name, examples in zip(("train", "validation"), splits, strict=True):
        file = folder / f"{name}{job.dataset.suffix}"
        job.dataset.write(file, examples)
        flags.append(f"--{name}_file={file}")
    return flags


def count_tokens(job: Job, examples: list[Any], folder: Path) -> list[int]:
    flags = with_files(job, (examples, examples[:1]), folder)
    rows = output_of([str(PACKTRAIN), "inspect", job.task, *flags]).split("\n")[:-1]
    return [len(json.loads(row)["input_ids"]) for row in rows]


def grouped_batches(lengths: list[int], batch: int, sorted_at_once: int) -> list[list[int]]:
    """The indices in each batch that group_by_length forms, the shortest batch first."""
    size, batches = sorted_at_once * batch, []
    for start in range(0, len(lengths), size):
        group = sorted(range(start, min(start + size, len(lengths))), key=lengths.__getitem__)
        batches += [group[first : first + batch] for first in range(0, len(group), batch)]
    return sorted(batches, key=lambda indices: lengths[indices[-1]])


def spread(items: list[Any], count: int) -> list[Any]:
    """The middle one of each of `count` equal parts."""
    return [items[(2 * part + 1) * len(items) // (2 * count)] for part in range(count)]


def sample(job: Job, data: Path, devices: int, folder: Path) -> list[str]:
    """Whole passes over some of the batches that group_by_length forms on the whole file.

    Trainer takes them as they stand, and so pads as little as in a long run; left to group a small
    sample, it would pad far more. The validation file is not scored. Without it, mlm would hold
    out a part of the sample.
    """
    train, validation = job.dataset.read(data)
    batch = min(job.batch * devices, len(train))
    available = len(train) // batch
    epochs = math.ceil(job.steps / available)
    steps = job.steps // epochs
    sorted_at_once = max(min(available // 4, MOST_BATCHES_SORTED), 1)
    drawn = min(math.ceil(steps / sorted_at_once) * sorted_at_once, available)
    generator = random.Random(SEED)
    examples = generator.sample(train, drawn * batch)
    lengths = count_tokens(job, examples, folder)
    if len(lengths) != len(examples):
        sys.exit(f"packtrain reads {len(lengths)} examples where {len(examples)} were written")
    batches = spread(grouped_batches(lengths, batch, sorted_at_once), steps)
    generator.shuffle(batches)
    chosen = [examples[index] for indices in batches for index in indices]
    return [*with_files(job, (chosen, validation[:1]), folder), f"--num_train_epochs={epochs}"]


def all_rows(job: Job, data: Path, folder: Path) -> list[str]:
    train, validation = job.dataset.read(data)
    return with_files(job, (train, validation[:1]), folder)


def full(job: Job, data: Path, folder: Path) -> list[str]:
    train, validation = job.dataset.read(data)
    splits = train[: job.train_rows], validation[: job.validation_rows]
    return [*with_files(job, splits, folder), f"--num_train_epochs={job.epochs}", "--do_eval"]
