"""A hub token that only this process can find, such as a notebook's secret in Colab."""

import importlib
import os
from collections.abc import Mapping

HUB_NAMES = ("model_name_or_path", "tokenizer_name", "config_name")
TOKEN_VARIABLES = ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN")
SWITCHES = ("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE", "HF_HUB_DISABLE_IMPLICIT_TOKEN")


def environment(flags: Mapping[str, str]) -> dict[str, str]:
    """What to add to the worker's environment. Reports list flags, but never variables."""
    if not _would_be_used(flags):
        return {}
    try:
        token = importlib.import_module("huggingface_hub").get_token()
    except Exception:  # not installed, too old or without access: public models need no token
        return {}
    return {"HF_TOKEN": token} if token else {}


def _would_be_used(flags: Mapping[str, str]) -> bool:
    """Looking for it takes an import, and in Colab may ask the user."""
    names = (os.path.expanduser(flags[name]) for name in HUB_NAMES if flags.get(name))
    return not (
        flags.get("token")
        or any(os.environ.get(name) for name in TOKEN_VARIABLES)
        or any(os.environ.get(name, "").upper() in ("1", "ON", "YES", "TRUE") for name in SWITCHES)
        or all(os.path.isdir(name) for name in names)
    )
