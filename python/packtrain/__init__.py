"""Fine-tunes BERT-family models and T5 on a TPU, a GPU or the CPU."""

from ._errors import Error, InputError, RunError, StoppedError

__all__ = ["Error", "InputError", "RunError", "StoppedError"]
