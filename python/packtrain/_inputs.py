"""Makes the library's rows of dicts, texts, pairs of texts and lists of words."""

import re
from collections.abc import Mapping
from typing import Any

from ._cells import is_missing, plain
from ._classes import USUAL_COLUMNS
from ._tables import Row, is_split_dict

MARKS = re.escape('.,;:!?"()[]{}“”„«»¿¡…')
WORD = re.compile(rf"[^\s{MARKS}](?:\S*[^\s{MARKS}])?|\S")
TOKENIZED_COLUMNS = (
    *("input_ids", "attention_mask", "token_type_ids", "special_tokens_mask"),
    *("label", "labels", "id", "idx", "index"),
)


def words_of(text: str) -> list[str]:
    """Splits at white space, and takes punctuation off the ends of each word."""
    return WORD.findall(text)


def _tokens_only(task: str | None, row: Row, values: Mapping[str, object]) -> Row:
    """As in Trainer, tokens count and the text that they came from does not, unless it is named."""
    if values.get("text_column_name", "input_ids") != "input_ids" or "text_column_names" in values:
        return row
    kept = [*TOKENIZED_COLUMNS, values.get("label_column_name"), values.get("id_column")]
    kept += items_in(values.get("label_column_names"))
    kept += USUAL_COLUMNS.get(task or "", ())
    folded = {str(name).lower() for name in kept if name}
    return {
        name: cell
        for name, cell in row.items()
        if name.lower() in folded or (task == "classify" and isinstance(plain(cell), int | float))
    }


def items_in(value: Any) -> list[str]:
    """Of a keyword that takes a list, or its items between commas."""
    value = plain(value) or ()
    return [str(item) for item in (value.split(",") if isinstance(value, str) else value)]


def is_single(task: str, inputs: object) -> bool:
    """A text or one row, where a dict may also hold a column under each name."""
    if not isinstance(inputs, Mapping) or is_split_dict(inputs):
        return isinstance(inputs, str)
    cells = [plain(cell) for cell in inputs.values()]
    if not all(isinstance(cell, list | tuple) for cell in cells):
        return True
    has_lists = task == "ner" or "input_ids" in inputs
    return has_lists and not any(isinstance(plain(c[0]), list | tuple) for c in cells if c)


def shape(task: str | None, values: Mapping[str, object], item: object) -> Row | None:
    """None if the task has no use for such an item."""
    if isinstance(item, Mapping):
        row = {str(name): cell for name, cell in item.items()}
        return _tokens_only(task, row, values) if "input_ids" in row else row
    item = "" if is_missing(plain(item)) else plain(item)
    if task == "ner" and isinstance(item, str | list | tuple):
        column = str(values.get("text_column_name", "tokens"))
        return {column: words_of(item) if isinstance(item, str) else item}
    if task == "classify" and isinstance(item, list | tuple) and len(item) == 2:
        # Not "text": a model that was trained on that column alone would read no other.
        first = str(values.get("text_column_name", "sentence1"))
        return {first: item[0], str(values.get("text_pair_column_name", "sentence2")): item[1]}
    return {str(values.get("text_column_name", "text")): item} if isinstance(item, str) else None
