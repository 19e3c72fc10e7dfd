"""Calls a compute_metrics that was written for Trainer."""

import importlib
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ._cells import plain
from ._errors import InputError


class EvalPrediction(NamedTuple):
    """What compute_metrics gets: two NumPy arrays with a row an example, padded with -100."""

    predictions: Any
    label_ids: Any


ComputeMetrics = Callable[[EvalPrediction], Mapping[str, Any]]


class Metric:
    def __init__(self, function: ComputeMetrics) -> None:
        if not callable(function):
            raise InputError(f"compute_metrics must be a function, not a {type(function).__name__}")
        try:
            self._numpy = importlib.import_module("numpy")
        except ImportError:
            raise InputError("compute_metrics needs NumPy; pip install numpy") from None
        self._function = function
        self.was_called = False

    def _read(self, path: str, type: str, shape: list[int]) -> Any:
        array = self._numpy.fromfile(path, type).reshape(shape)
        os.remove(path)
        return array.astype("int64") if type == "int32" else array  # as PyTorch has ids

    def score(self, arrays: Mapping[str, Any]) -> dict[str, float]:
        self.was_called = True
        read = {name: self._read(**array) for name, array in arrays.items()}
        scores = self._function(EvalPrediction(**read))
        if not isinstance(scores, Mapping):
            raise InputError(
                f"compute_metrics must return a dict of numbers, not a {type(scores).__name__}"
            )
        return _flatten(scores, "")


def _flatten(scores: Mapping[str, Any], prefix: str) -> dict[str, float]:
    """seqeval gives a dict for each entity type; {"PER": {"f1": 1}} becomes PER_f1."""
    flat: dict[str, float] = {}
    for name, score in scores.items():
        score = plain(score)
        if isinstance(score, Mapping):
            flat |= _flatten(score, f"{prefix}{name}_")
        elif isinstance(score, list):
            flat |= _flatten({str(i): item for i, item in enumerate(score)}, f"{prefix}{name}_")
        elif isinstance(score, int | float) or score is None:
            flat[f"{prefix}{name}"] = float("nan" if score is None else score)
        else:
            raise InputError(
                f'compute_metrics returned a {type(score).__name__} for "{prefix}{name}"; scores '
                "must be numbers"
            )
    return flat
