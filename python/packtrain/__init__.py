"""Fine-tunes Transformer models on a TPU, a GPU or the CPU.

    result = packtrain.train("classify", "distilbert-base-uncased", train_dataset=frame)
    result.model.predict(["Worth every penny."])

The work runs in a child process, so the device is free again when a call returns. Only a model that
has predicted stays on it, until it is closed or another call needs the device.
"""

from ._errors import Error, InputError, RunError, StoppedError
from ._metrics import EvalPrediction
from ._model import Model, evaluate, load
from ._result import Result
from ._training import plan, train

__all__ = [
    "Error",
    "EvalPrediction",
    "InputError",
    "Model",
    "Result",
    "RunError",
    "StoppedError",
    "evaluate",
    "load",
    "plan",
    "train",
]


def _look_up(name: str) -> str:
    """The version is looked up on demand, as that takes longer than the rest of the import."""
    if name != "__version__":
        raise AttributeError(f"module 'packtrain' has no attribute {name!r}")
    from importlib import metadata

    try:
        return metadata.version("packtrain")
    except metadata.PackageNotFoundError:  # imported from a checkout
        return "0+unknown"


__version__: str
globals()["__getattr__"] = _look_up  # unseen by type checkers, which would then accept any name
