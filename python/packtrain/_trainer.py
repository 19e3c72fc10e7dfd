"""Turns the arguments of Trainer and of from_pretrained that are no flags into flags."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from typing import Any

from ._cells import plain

LABEL_MAPS = ("id2label", "label2id")
TOKENIZERS = ("processing_class", "tokenizer")
KEYWORDS = (*LABEL_MAPS, *TOKENIZERS, "data_collator")

# Transformers' collators. Packing takes the place of those that only pad.
PADDING_COLLATORS = (
    *("default_data_collator", "DefaultDataCollator", "DataCollatorWithPadding"),
    *("DataCollatorForTokenClassification", "DataCollatorForSeq2Seq"),
)
MASKING_COLLATORS = ("DataCollatorForLanguageModeling", "DataCollatorForWholeWordMask")
MASKING_FLAGS = ("mlm_probability", "mask_replace_prob", "random_replace_prob", "whole_word_mask")


class UnusableError(Exception):
    """Its text follows the keyword's name."""


class NamedIds(list[str]):
    """A label_list that came from a map, where an id in the data is meant as that id."""

    def __init__(self, names: list[str], keyword: str) -> None:
        super().__init__(names)
        self.keyword = keyword


class SavedTokenizer:
    """The path of a tokenizer object's files, which last as long as this does."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        folder = tempfile.mkdtemp(prefix="packtrain-data-")
        weakref.finalize(self, _remove, folder, os.getpid())
        self._path = os.path.join(folder, "tokenizer")
        tokenizer.save_pretrained(self._path)

    def __fspath__(self) -> str:
        return self._path

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SavedTokenizer) and other._tokenizer is self._tokenizer

    def __hash__(self) -> int:
        return id(self._tokenizer)

    def __reduce__(self) -> tuple[Any, ...]:
        return SavedTokenizer, (self._tokenizer,)  # a copy needs files of its own


def _remove(folder: str, maker: int) -> None:
    if os.getpid() == maker:  # and not a fork
        shutil.rmtree(folder, ignore_errors=True)


def flags_for(keyword: str, value: object, can_mask: bool) -> dict[str, object]:
    """Raises UnusableError if no flags do the same."""
    if keyword in LABEL_MAPS:
        return {"label_list": NamedIds(_names_by_id(keyword, value), keyword)}
    if keyword in TOKENIZERS:
        return {"tokenizer_name": _tokenizer_path(value)}
    return _collator_flags(value, can_mask)


def _names_by_id(keyword: str, given: object) -> list[str]:
    if not isinstance(given, Mapping):
        raise UnusableError(f"must be a dict, not a {type(given).__name__}")
    pairs = given.items() if keyword == "id2label" else zip(given.values(), given, strict=True)
    names = {str(plain(number)): str(plain(name)) for number, name in pairs}  # JSON's ids are text
    ids = [str(number) for number in range(len(given))]
    if not ids or names.keys() != set(ids):
        found = ", ".join(list(names)[:10]) or "none"
        raise UnusableError(f"must have the ids 0, 1 and so on, each once; it has {found}")
    if len(set(names.values())) < len(names):
        raise UnusableError("gives two ids the same name")
    return [names[number] for number in ids]


def _tokenizer_path(tokenizer: object) -> object:
    if isinstance(tokenizer, str | os.PathLike):
        return tokenizer
    if not hasattr(tokenizer, "save_pretrained") or not hasattr(tokenizer, "get_vocab"):
        raise UnusableError(
            "must be a hub name, a folder or a tokenizer of Transformers, not a "
            + type(tokenizer).__name__
        )
    try:
        return SavedTokenizer(tokenizer)
    except Exception as error:
        raise UnusableError(f"cannot be saved for packtrain to read: {error}") from None


def _collator_flags(collator: Any, can_mask: bool) -> dict[str, object]:
    source = collator if hasattr(collator, "__name__") else type(collator)  # a function, or not
    name = source.__name__
    is_stock = str(getattr(source, "__module__", "")).startswith("transformers.")
    if not is_stock or name not in PADDING_COLLATORS + MASKING_COLLATORS:
        raise UnusableError(
            f"cannot be {name}, as no Python runs in a step; packtrain packs the rows itself, and "
            "masks them by mlm_probability"
        )
    if getattr(collator, "label_pad_token_id", -100) != -100:
        raise UnusableError("must pad labels with -100; packed rows have no padding to learn from")
    if name in PADDING_COLLATORS:
        return {}
    if not collator.mlm:
        if can_mask:
            raise UnusableError("with mlm=False is for causal language models, not for this task")
        return {}
    if not can_mask:
        raise UnusableError(f"cannot be {name}, as this task masks no tokens")
    flags = {flag: getattr(collator, flag) for flag in MASKING_FLAGS if hasattr(collator, flag)}
    return flags | ({"whole_word_mask": True} if "WholeWord" in name else {})
