"""The optional packages, which are imported only when a flag needs them."""

import importlib
from typing import Any

from ._errors import InputError


def require(module: str, purpose: str) -> Any:
    package = module.partition(".")[0]
    try:
        found = importlib.import_module(module)
    except Exception as error:  # a package that does not fit its dependencies may raise anything
        is_absent = isinstance(error, ImportError) and error.name in (module, package)
        cause = "" if is_absent else f" ({reason(error)})"
    else:
        if getattr(found, "__file__", None):  # not just a folder of that name, as ./wandb often is
            return found
        cause = ""
    raise InputError(f"{purpose} needs the package {package}{cause}; run `pip install {package}`")


def reason(error: BaseException, *secrets: str | None) -> str:
    """What a package's exception says, on one line."""
    said = str(error) or type(error).__name__
    if error.__cause__ is not None and len(said) < 80:  # as "An error occurred while generating"
        said += f": {error.__cause__}"
    for secret in filter(None, secrets):
        said = said.replace(secret.strip() or secret, "...")
    return " ".join(said.split())[:1200].rstrip(".")
