"""The exceptions, one for each way in which the library can end."""


class Error(Exception):
    """The base of packtrain's exceptions."""

    __module__ = "packtrain"


class InputError(Error, ValueError):
    """A keyword, the data or the model is wrong."""

    __module__ = "packtrain"


class RunError(Error, RuntimeError):
    """The machine, the network or a device failed, or the process that did the work died."""

    __module__ = "packtrain"


class StoppedError(Error):
    """A signal from outside stopped the run. The same call goes on from its checkpoint."""

    __module__ = "packtrain"


def refusal(problems: list[str]) -> InputError:
    """One error for all that is wrong with a call."""
    if len(problems) == 1:
        return InputError(problems[0])
    return InputError("\n- ".join([f"{len(problems)} things in this call cannot work:", *problems]))
