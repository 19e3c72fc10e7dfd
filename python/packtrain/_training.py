"""Training, and planning it."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from . import _flags
from ._callbacks import Callbacks, numbers
from ._errors import InputError
from ._job import ARGUMENTS, Job, open_job
from ._metrics import ComputeMetrics, Metric
from ._model import FOLDS_FILE, Model, StrPath, model_name_problems, read_predictions
from ._result import Result
from ._tasks import tasks

Task = Literal["classify", "ner", "mlm", "seq2seq", "clm", "qa", "embed"]

# What the trained model's calls take over. The model itself remembers its columns and lengths.
INHERITED = (
    *("device", "use_cpu", "plugin", "num_devices", "bf16", "fp16", "memory_limit", "cache_dir"),
    *("per_device_eval_batch_size", "log_level", "disable_tqdm"),
)


def train(
    task: Task,
    model_name_or_path: Model | StrPath | None = None,
    train_dataset: Any = None,
    eval_dataset: Any = None,
    test_dataset: Any = None,
    *,
    args: Any = None,
    callbacks: Iterable[Any] | None = None,
    compute_metrics: ComputeMetrics | None = None,
    **options: Any,
) -> Result:
    """Fine-tunes a model into `output_dir`, then evaluates and predicts as far as there is data.

    A data set is a path, a list of dicts, a DataFrame or a datasets.Dataset; or `dataset_name`
    names one on the hub. `options` are the keywords of TrainingArguments, packtrain's other flags,
    Trainer's `processing_class` and `data_collator`, and `id2label` and `label2id`. `args` may be a
    TrainingArguments.
    A callback gets each log row, evaluations too, and ends training by returning True.

    An interrupt or an exception in your code saves a checkpoint. The same call then resumes.
    """
    user_callbacks = Callbacks(callbacks)
    keywords = user_callbacks.keywords | options
    values = _gather(task, model_name_or_path, keywords, args, user_callbacks.problems)
    with open_job(task, values, is_brief=False) as job:
        job.callbacks = user_callbacks
        job.metric = None if compute_metrics is None else Metric(compute_metrics)
        _prepare(job, (train_dataset, eval_dataset, test_dataset))
        user_callbacks.arguments = _flags.defaults() | values | {"output_dir": str(job.output_dir)}
        return _collect(job, job.perform("run"))


def plan(
    task: Task,
    model_name_or_path: Model | StrPath | None = None,
    train_dataset: Any = None,
    eval_dataset: Any = None,
    test_dataset: Any = None,
    *,
    args: Any = None,
    **options: Any,
) -> dict[str, Any]:
    """What that `train` would take, such as `fits` and `peak_bytes`. It compiles, but runs nothing.

    With `target="v5e-8"` or the like, it plans for an accelerator that need not be here.
    """
    values = _gather(task, model_name_or_path, options, args, [])
    with open_job(task, values | {"json": True}, is_brief=True) as job:
        _prepare(job, (train_dataset, eval_dataset, test_dataset))
        return dict(job.perform("plan"))


def _gather(
    task: object, model: object, keywords: dict[str, Any], args: object, problems: list[str]
) -> dict[str, object]:
    if not isinstance(task, str) or task not in tasks():
        *others, last = (f'"{name}"' for name in tasks())
        raise InputError(f"the first argument is the task: {', '.join(others)} or {last}")
    name = model.name_or_path if isinstance(model, Model) else model
    if name is None:
        return _flags.gather(keywords, args, task, problems)
    values = _flags.gather(keywords, args, task, model_name_problems(name) + problems)
    return values | {"model_name_or_path": name}


def _prepare(job: Job, datasets: tuple[object, ...]) -> None:
    values = job.values
    for flag, data in zip(ARGUMENTS, datasets, strict=True):
        job.add_data(flag, data)
    if not values.setdefault("do_train", True):
        raise InputError("do_train cannot be False here; see packtrain.evaluate and packtrain.load")
    has_metric_to_serve = job.metric is not None and "test_file" not in values
    holds_out = bool(values.get("validation_split_percentage"))
    evaluates = "validation_file" in values or holds_out or has_metric_to_serve
    if evaluates or "train_file" in values:  # or else a data set's splits decide
        values.setdefault("do_eval", evaluates)
    names_test_split = "test_split_name" in values and "train_file" not in values
    values.setdefault("do_predict", "test_file" in values or names_test_split)


def _read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _read_history(folder: Path) -> list[dict[str, Any]]:
    rows = _read_json(folder / "trainer_state.json").get("log_history", [])
    return [numbers(row) for row in rows]


def _collect(job: Job, metrics: dict[str, Any]) -> Result:
    """Of several hosts only the first writes, so the others may find no files."""
    folder = job.output_dir
    is_stored = _read_json(folder / "packtrain_state.json").get("stage") == "finished"
    fold_count = _read_json(folder / FOLDS_FILE).get("num_folds", 0)
    is_stored |= fold_count > 0
    is_finished = is_stored or "max_time" not in job.values
    if is_finished and job.metric and not job.metric.was_called:
        text = "compute_metrics was not called, as no labelled data was evaluated in this call"
        job.console.show("warning", {"text": text})
    history = _read_history(folder)
    for fold in range(fold_count):
        history += [{"fold": fold} | row for row in _read_history(folder / f"fold-{fold}")]
    return Result(
        metrics=numbers(metrics),
        log_history=history,
        predictions=read_predictions(folder) if is_stored and job.values["do_predict"] else None,
        oof_predictions=read_predictions(folder, "oof_predictions.jsonl") if fold_count else None,
        output_dir=folder,
        finished=is_finished,
        _model_options={name: job.values[name] for name in INHERITED if name in job.values},
    )
