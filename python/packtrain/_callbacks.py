"""Calls the user's callbacks: functions of a log row, and objects written for Trainer."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from types import SimpleNamespace
from typing import Any

from ._cells import plain

HOOKS = {"log": ("on_log", "logs"), "evaluation": ("on_evaluate", "metrics")}
IGNORED_CONTROLS = ("should_epoch_stop", "should_save", "should_evaluate", "should_log")


def numbers(values: Mapping[str, Any]) -> dict[str, Any]:
    """JSON has null where a number is not finite."""
    return {name: float("nan") if value is None else value for name, value in values.items()}


def _own_hooks(callback: object) -> set[str]:
    """Those that are not TrainerCallback's empty ones."""
    return {
        name
        for name in dir(callback)
        if name.startswith("on_")
        and callable(hook := getattr(callback, name))
        and not getattr(hook, "__qualname__", "").startswith("TrainerCallback.")
    }


class Callbacks:
    def __init__(self, callbacks: Iterable[Any] | None) -> None:
        self.functions: list[Callable[[dict[str, Any]], object]] = []
        self.objects: list[object] = []
        self.keywords: dict[str, object] = {}  # that do the work of a callback
        self.problems: list[str] = []
        self.arguments: Mapping[str, object] = {}
        self.max_steps = 0  # as in Trainer's state, until training begins
        self._history: list[dict[str, Any]] = []
        is_list = isinstance(callbacks, Iterable)
        for callback in (callbacks or ()) if is_list or callbacks is None else [callbacks]:
            self._add(callback)

    def _add(self, callback: Any) -> None:
        callback = callback() if isinstance(callback, type) else callback
        name = type(callback).__name__
        hooks = _own_hooks(callback)
        if name == "EarlyStoppingCallback" and type(callback).__module__.startswith("transformers"):
            for keyword in ("early_stopping_patience", "early_stopping_threshold"):
                self.keywords[keyword] = getattr(callback, keyword)
        elif lacking := sorted(hooks - {hook for hook, _ in HOOKS.values()}):
            self.problems.append(
                f"the callback {name} has {', '.join(lacking)}, but only on_log and on_evaluate "
                "can be called"
            )
        elif hooks:
            self.objects.append(callback)
        elif callable(callback):
            self.functions.append(callback)
        else:
            self.problems.append(
                f"a callback must be a function, or have on_log or on_evaluate; a {name} is neither"
            )

    def __bool__(self) -> bool:
        return bool(self.functions or self.objects)

    def notify(self, kind: str, values: Mapping[str, Any]) -> bool:
        """Whether training is to end."""
        row = numbers(values)
        # An evaluation in training is logged first, and functions see it once.
        is_new = kind == "log" or not self._has_logged(row)
        self._history += [row] if is_new else []
        replies = [function(dict(row)) for function in self.functions if is_new]
        control = SimpleNamespace(**dict.fromkeys(IGNORED_CONTROLS, False))
        control.should_training_stop = any(plain(reply) is True for reply in replies)
        state = SimpleNamespace(
            global_step=row.get("step", 0),
            max_steps=self.max_steps,
            epoch=row.get("epoch"),
            log_history=self._history,
            is_world_process_zero=True,
            is_local_process_zero=True,
        )
        hook, keyword = HOOKS[kind]
        for callback in self.objects:
            if hasattr(callback, hook):
                arguments = SimpleNamespace(**self.arguments)
                getattr(callback, hook)(arguments, state, control, **{keyword: dict(row)})
        for name in IGNORED_CONTROLS:
            if getattr(control, name):
                text = f"control.{name} has no effect; only should_training_stop has"
                warnings.warn(text, stacklevel=1)
        return bool(control.should_training_stop)

    def _has_logged(self, row: Mapping[str, Any]) -> bool:
        last = self._history[-1] if self._history else {}
        return "eval_loss" in last and last.get("step") == row.get("step")
