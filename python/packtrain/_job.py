"""One call of the library, from Python's values to its answer."""

import functools
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _flags, _inputs, _loaded
from ._callbacks import Callbacks
from ._child import Request, perform
from ._classes import adopt_classes, classes_of
from ._console import open_console
from ._errors import Error, InputError
from ._metrics import Metric
from ._staging import StagedData
from ._tables import items_of, paths_in
from ._trainer import NamedIds

if TYPE_CHECKING:
    from ._assistant import Assistant

ARGUMENTS = {
    "train_file": "train_dataset",
    "validation_file": "eval_dataset",
    "test_file": "test_dataset",
}
DEVICE_COMMANDS = ("run", "plan")


@contextmanager
def open_job(task: str | None, values: Mapping[str, object], is_brief: bool) -> Iterator["Job"]:
    # By this prefix the report and the model card know data that was in memory.
    with tempfile.TemporaryDirectory(prefix="packtrain-data-") as scratch:
        job = Job(task, values, Path(scratch), is_brief)
        try:
            yield job
        finally:
            job.close()


class Job:
    def __init__(
        self, task: str | None, values: Mapping[str, object], scratch: Path, is_brief: bool
    ) -> None:
        self.task = task
        self.values = dict(values)
        self.scratch = scratch
        self.console = open_console(values, is_brief)
        self.callbacks = Callbacks(None)
        self.metric: Metric | None = None
        self.model_labels: list[str] = []
        self.staged: list[StagedData] = []
        self._raised: Error | None = None
        self._assistant: Assistant | None = None
        self._names = {flag: name for flag, name in ARGUMENTS.items() if flag not in values}
        if isinstance(labels := values.get("label_list"), NamedIds):
            self._names["label_list"] = labels.keyword

    def close(self) -> None:
        self.console.close()
        if self._assistant:
            self._assistant.close()

    @property
    def output_dir(self) -> Path:
        default = _flags.table()["output_dir"]["default"]
        flags = _flags.spell({"output_dir": self.values.get("output_dir") or default})
        return Path(os.path.expanduser(flags["output_dir"])).absolute()

    def add_data(self, flag: str, data: object, argument: str | None = None) -> None:
        """With an `argument` of its own it is a model's input, where a string is a text."""
        if data is None:
            return
        name = self._names[flag] = argument or ARGUMENTS[flag]
        if flag in self.values:
            raise InputError(f"{name} cannot go with {flag}; leave one out")
        if paths := paths_in(data, strings_are_texts=argument is not None):
            self.values[flag] = paths
            return
        staged = StagedData(name, data, self.scratch)
        staged.write(
            items_of(data, name, keeps_index=flag == "test_file"),
            functools.partial(_inputs.shape, self.task, self.values),
            adopt_classes(self.values, classes_of(data), self.model_labels, flag == "train_file"),
        )
        if staged.has_input_ids:  # as in Trainer, they count and their text does not
            self.values.setdefault("prefer_input_ids", True)
        if staged.count == 0 and argument is None:
            raise InputError(f"{name} has no rows")
        for warning in staged.warnings():
            self.console.show("warning", {"text": warning})
        self.staged.append(staged)
        self.values[flag] = staged.path

    def perform(self, command: str, owner: object = None) -> Any:
        """With an `owner`, in the worker that stays, and for as long as that object lives."""
        awaited = (
            *(("log", "evaluation") if self.callbacks else ()),
            *(("metric",) if self.metric else ()),
        )
        request = Request(command, self.task, _flags.spell(self.values), awaited, str(self.scratch))
        try:
            if owner is not None:
                return _loaded.worker.perform(owner, request, self._listen)
            with _loaded.worker.stand_aside() if command in DEVICE_COMMANDS else nullcontext():
                return perform(request, self._listen)
        except Error as error:
            if error is self._raised:
                raise
            message = str(error)
            for staged in self.staged:
                message = staged.explain(message)
            raise type(error)(self._translate(message)) from None

    def _assist(self, message: dict[str, Any]) -> dict[str, Any]:
        from ._assistant import Assistant  # which few calls need

        if self._assistant is None:
            self._assistant = Assistant(self._listen, keywords=self.values)
        return self._assistant.answer(message)

    def _listen(self, kind: str, values: dict[str, Any]) -> object:
        if kind == "python":
            return self._assist(values)
        for key in ("text", "activity"):
            if kind in ("note", "warning", "progress") and key in values:
                values[key] = self._translate(values[key])
        self.console.show(kind, values)
        if kind == "progress" and values["unit"] == "steps":
            self.callbacks.max_steps = values["total"]
        try:
            if kind == "metric" and self.metric:
                return self.metric.score(values)
            return kind in ("log", "evaluation") and self.callbacks.notify(kind, values)
        except Error as error:
            self._raised = error  # the user's own, which keeps its traceback
            raise

    def _translate(self, message: str) -> str:
        for staged in self.staged:
            message = staged.translate(message)
        return _flags.as_keywords(message, self._names)
