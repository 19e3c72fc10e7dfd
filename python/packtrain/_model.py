"""A saved model, and evaluating and predicting with it."""

import json
import os
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, overload

from . import _flags, _inputs, _loaded
from ._callbacks import numbers
from ._errors import InputError
from ._job import open_job
from ._metrics import ComputeMetrics, Metric
from ._tasks import takes, tasks

Prediction = dict[str, Any]
StrPath = str | os.PathLike[str]

FOLDS_FILE = "packtrain_folds.json"


def read_predictions(folder: Path, name: str = "predictions.jsonl") -> list[Prediction]:
    with (folder / name).open("rb") as lines:
        return [json.loads(line) for line in lines]


def model_name_problems(name: object) -> list[str]:
    if isinstance(name, str | os.PathLike):
        return []
    advice = "; write it to a folder with save_pretrained, and its tokenizer too"
    return [
        f"the model must be a folder or a hub name, not a {type(name).__name__}"
        + (advice if hasattr(name, "save_pretrained") else "")
    ]


def holds_folds(folder: StrPath) -> bool:
    return os.path.exists(os.path.join(os.path.expanduser(folder), FOLDS_FILE))


def _can_stay_loaded(values: Mapping[str, object]) -> bool:
    """Files in output_dir, and an average over several models, take a whole run."""
    name = values["model_name_or_path"]
    if "output_dir" in values or not isinstance(name, str | os.PathLike):
        return False
    return not holds_folds(name)


class Model:
    """A fine-tuned model, as `load` and `Result.model` give it. From its first `predict` it stays
    on the device, until it is closed or collected, or another packtrain call needs the device."""

    __module__ = "packtrain"

    def __init__(
        self,
        name_or_path: str | list[str],
        task: str,
        labels: list[str],
        values: Mapping[str, object],
    ) -> None:
        self.name_or_path = name_or_path
        self.task = task
        self.labels = labels
        self._values = {**values, "model_name_or_path": name_or_path}

    def __repr__(self) -> str:
        return f"<packtrain.Model for {self.task}: {self.name_or_path}>"

    def close(self) -> None:
        """Frees the device. The next `predict` loads the model again."""
        _loaded.worker.release(self)

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @overload
    def predict(self, inputs: str, **options: Any) -> Prediction: ...

    @overload
    def predict(self, inputs: Mapping[str, Any], **options: Any) -> Any: ...

    @overload
    def predict(
        self, inputs: os.PathLike[str] | Iterable[Any], **options: Any
    ) -> list[Prediction]: ...

    @overload
    def predict(self, *, question: Any, context: Any, **options: Any) -> Any: ...

    def predict(self, inputs: Any = None, **options: Any) -> Prediction | list[Prediction]:
        """A result for each input, in order. One text or one row gives one result, not a list.

        `inputs` may hold texts, pairs of texts, chats, lists of words or dicts, or be a DataFrame,
        a datasets.Dataset or a pathlib.Path. A string is always a text, never a file's name. A
        model that answers questions also takes the keywords `question` and `context` instead.
        """
        if takes(self.task, "question_and_context") and (
            inputs is None or isinstance(inputs, str) or "context" in options
        ):
            texts = (
                options.pop("question", None) if inputs is None else inputs,
                options.pop("context", None),
            )
            if any(text is None for text in texts):
                raise InputError("give both question and context, or inputs that have them")
            inputs = _inputs.questions(self._values | options, *texts)
        if inputs is None:
            raise InputError("inputs is None; give a text, a list or a data set")
        is_single = _inputs.is_single(self.task, inputs)
        if isinstance(inputs, str) and os.path.isfile(inputs):
            advice = f"predicting the text {inputs!r}; to read that file, pass a pathlib.Path"
            warnings.warn(advice, stacklevel=2)
        values = self._values | _flags.gather(options, task=self.task) | {"do_predict": True}
        with open_job(self.task, values, is_brief=True) as job:
            job.model_labels = self.labels
            job.add_data("test_file", [inputs] if is_single else inputs, "inputs")
            if job.staged and job.staged[0].count == 0:
                return []
            if _can_stay_loaded(values):
                job.perform("predict_loaded", owner=self)
                predictions = read_predictions(job.scratch)
            else:
                job.values.setdefault("output_dir", job.scratch / "output")
                job.perform("run")
                predictions = read_predictions(job.output_dir)
            if takes(self.task, "words") and job.staged:
                _add_words(predictions, job.staged[0].path, job.values)
        return predictions[0] if is_single else predictions

    def chat(self, messages: str | Sequence[Mapping[str, Any]], **options: Any) -> str:
        """A chat model's answer to what a user says, or to a list of messages such as
        `{"role": "user", "content": "Hello."}`. `options` are those of `predict`."""
        if not takes(self.task, "text_or_chat"):
            raise InputError(f"a model for {self.task} cannot chat; use predict")
        said = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        return str(self.predict([{"messages": said}], **options)[0]["text"])


def _add_words(predictions: list[Prediction], path: Path, values: Mapping[str, object]) -> None:
    """The library gives the words only of a raw text."""
    column = str(values.get("text_column_name", "tokens"))
    for prediction, row in zip(predictions, json.loads(path.read_bytes()), strict=False):
        if column in row and "input_ids" not in row:
            prediction.setdefault("tokens", row[column])


def _refuse_unfinished(folder: Path) -> None:
    saved = [path.parent for path in folder.glob("checkpoint-*/*config.json")]
    if saved and not any((folder / n).exists() for n in ("config.json", "adapter_config.json")):
        newest = max(saved, key=lambda path: [int(n) for n in re.findall(r"\d+", path.name)])
        raise InputError(
            f"the run in {folder} has not finished; repeat its call to go on, or load {newest}"
        )


def _locate(model_name_or_path: StrPath) -> str:
    name = os.path.expanduser(model_name_or_path)
    name = os.path.abspath(name) if os.path.isdir(name) else name
    _refuse_unfinished(Path(name))
    return name


def load(model_name_or_path: StrPath | Sequence[StrPath], **options: Any) -> Model:
    """The fine-tuned model in a folder or on the hub. A list of them, or a folder of folds,
    predicts with their mean. `options`, such as `device`, hold for all its calls."""
    given: Any = model_name_or_path
    names = list(given) if isinstance(given, list | tuple) and given else [given]
    values = _flags.gather(options, problems=[p for n in names for p in model_name_problems(n)])
    name = _locate(names[0]) if len(names) == 1 else [_locate(each) for each in names]
    with open_job(None, values | {"model_name_or_path": name}, is_brief=True) as job:
        description = job.perform("describe_model")
    task = description["task"]
    if task is None:
        raise InputError(
            f'{name} is not fine-tuned for a task that packtrain has, going by "architectures" in '
            "its config.json; train it first, with packtrain.train"
        )
    return Model(name, task, description["labels"] if tasks()[task].has_labels else [], values)


def evaluate(
    model: Model | StrPath | Sequence[StrPath],
    eval_dataset: Any = None,
    *,
    compute_metrics: ComputeMetrics | None = None,
    **options: Any,
) -> dict[str, Any]:
    """A fine-tuned model's scores, such as `eval_loss`. Only with `output_dir` is anything kept."""
    model = model if isinstance(model, Model) else load(model, **options)
    values = model._values | _flags.gather(options, task=model.task) | {"do_eval": True}
    with open_job(model.task, values, is_brief=True) as job:
        job.values.setdefault("output_dir", job.scratch / "output")
        job.metric = None if compute_metrics is None else Metric(compute_metrics)
        job.model_labels = model.labels
        job.add_data("validation_file", eval_dataset)
        return numbers(job.perform("run"))
