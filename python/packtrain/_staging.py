"""Writes data that is in memory to files for the library, whose messages then name rows again."""

import codecs
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from ._cells import RowEncoder
from ._classes import Names, with_names
from ._errors import InputError, RunError
from ._tables import Row, is_frame

Shaper = Callable[[object], Row | None]


class StagedData:
    """One argument's rows as a JSON array, with row N on line N + 1."""

    def __init__(self, argument: str, data: object, folder: Path) -> None:
        self.argument = argument
        self.path = folder / f"{argument}.json"
        self.count = 0
        self.has_input_ids = False
        self._indexer = ".iloc" if is_frame(data) else ""
        self._encoder = RowEncoder()

    def write(self, items: Iterable[object], shape: Shaper, names: Names) -> None:
        lines = bytearray(codecs.BOM_UTF8 + b"[")  # which overrules the keyword `encoding`
        for item in items:
            row = shape(item)
            if row is None:
                raise InputError(
                    f"{self._place(self.count)}: cannot make an example of this "
                    f"{type(item).__name__}; give a dict with the columns"
                )
            lines += b",\n" if self.count else b""
            lines += self._encoder.encode(with_names(row, names) if names else row, self.count)
            self.count += 1
            self.has_input_ids |= "input_ids" in row
            if len(lines) > 1 << 20:
                self._append(lines)
                lines.clear()
        self._append(lines + b"]\n")

    def _append(self, lines: bytearray) -> None:
        try:
            with self.path.open("ab") as file:
                file.write(lines)
        except OSError as error:
            raise RunError(
                f"cannot copy {self.argument} to {self.path.parents[1]}: {error.strerror}; set "
                "TMPDIR to a folder with room"
            ) from None

    def _place(self, index: int) -> str:
        return f"{self.argument}{self._indexer}[{index}]"

    def warnings(self) -> list[str]:
        return self._encoder.warnings(self._place)

    def translate(self, message: str) -> str:
        def rewrite(match: re.Match[str]) -> str:
            return self._place(int(match[1]) - 1) if match[1] else self.argument

        pattern = rf"(?:{re.escape(str(self.path))}|^{self.argument}\.json)(?::(\d+))?"
        return re.sub(pattern, rewrite, message)

    def explain(self, message: str) -> str:
        """Adds what the library could not see to an error of its."""
        if str(self.path) in message:
            for column, what in self._encoder.odd.items():
                if f'"{column}"' in message or f'"{what}"' in message:
                    return f'{message} ("{column}" holds {what})'
        return message
