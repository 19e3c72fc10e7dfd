"""From the values in a table to the JSON that the library reads."""

import datetime
import decimal
import enum
import json
import math
import re
import sys
import uuid
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Any

UNREADABLE = re.compile("[\0\ud800-\udfff]")
# What json.dumps lets through but the library refuses: NUL, and integers beyond 64 bits.
SUSPECT = re.compile(rb"\\u0000|[:,\[]-?\d{19}")
DEEPEST = 32

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def plain(value: Any) -> Any:
    """Python's own form of an enum, or of a scalar or an array of NumPy, pandas or PyTorch."""
    if isinstance(value, enum.Enum):
        return value.value
    return value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value


def is_missing(value: object) -> bool:
    if isinstance(value, float):
        return math.isnan(value)
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and (value is pandas.NA or value is pandas.NaT))


def _number(value: decimal.Decimal) -> int | float:
    """Databases export ids as decimals, whose last digits a float would lose."""
    return int(value) if math.isfinite(value) and value == int(value) else float(value)


class RowEncoder:
    """Only the library knows which columns it reads, so no cell is an error here. One without a
    JSON form becomes an object, which the library refuses as a text or a label."""

    def __init__(self) -> None:
        self.odd: dict[str, str] = {}  # for such columns, what the first of those cells held
        self.mended: dict[str, int] = {}  # for columns with replaced characters, the first row

    def encode(self, row: Mapping[str, object], index: int) -> bytes:
        try:
            line = _encode(row).encode()
            if not SUSPECT.search(line):
                return line
        except (TypeError, ValueError, RecursionError):
            pass
        cells = {
            self._text(name, name, index): self._convert(cell, name, index, 0)
            for name, cell in row.items()
        }
        return _encode(cells).encode()

    def warnings(self, place: Callable[[int], str]) -> list[str]:
        return [
            f'{place(index)}: "{column}" holds a NUL character or half of a surrogate pair; '
            "these are read as U+FFFD, in later rows too"
            for column, index in self.mended.items()
        ]

    def _text(self, text: str, column: str, index: int) -> str:
        if not UNREADABLE.search(text):
            return text
        self.mended.setdefault(column, index)
        # Two halves that belong together become their character.
        whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return whole.replace("\0", "\ufffd")

    def _convert(self, cell: Any, column: str, index: int, depth: int) -> object:
        cell = _number(cell) if isinstance(cell, decimal.Decimal) else plain(cell)
        if is_missing(cell):
            return None
        if isinstance(cell, str | PurePath | uuid.UUID):
            return self._text(str(cell), column, index)
        if isinstance(cell, int):
            return cell if -(2**63) <= cell < 2**63 else str(cell)
        if isinstance(cell, float) and math.isfinite(cell):
            return cell
        if isinstance(cell, datetime.date | datetime.time):
            return cell.isoformat()
        if isinstance(cell, Mapping) and depth < DEEPEST:
            return {
                self._text(str(key), column, index): self._convert(item, column, index, depth + 1)
                for key, item in cell.items()
            }
        if isinstance(cell, list | tuple | set | frozenset) and depth < DEEPEST:
            items = cell if isinstance(cell, list | tuple) else sorted(cell, key=repr)
            return [self._convert(item, column, index, depth + 1) for item in items]
        what = str(cell) if isinstance(cell, float) else f"a value of type {type(cell).__name__}"
        self.odd.setdefault(column, what)
        return {what: None}
