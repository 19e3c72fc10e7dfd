"""The flags and files of a job, which are the same for every side."""

import random
from pathlib import Path

from jobs import SEED, Job, Splits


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


def sample(job: Job, data: Path, devices: int, folder: Path) -> list[str]:
    """Whole passes over a sample: cut short on the file, each side would see other examples.

    The validation file is not scored. Without it, mlm would hold out a part of the sample.
    """
    train, validation = job.dataset.read(data)
    batch = job.batch * devices
    steps = max(min(job.steps, len(train) // batch), 1)
    examples = random.Random(SEED).sample(train, min(steps * batch, len(train)))
    flags = with_files(job, (examples, validation[:1]), folder)
    return [*flags, f"--num_train_epochs={round(job.steps / steps)}"]


def all_rows(job: Job, data: Path, folder: Path) -> list[str]:
    train, validation = job.dataset.read(data)
    return with_files(job, (train, validation[:1]), folder)


def full(job: Job, data: Path, folder: Path) -> list[str]:
    train, validation = job.dataset.read(data)
    splits = train[: job.train_rows], validation[: job.validation_rows]
    return [*with_files(job, splits, folder), f"--num_train_epochs={job.epochs}", "--do_eval"]
