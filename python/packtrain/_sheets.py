"""Excel's workbooks, through openpyxl. A sheet is copied to CSV, so that the library's rules for
titles, headers and empty rows hold for it too. pandas would not tell a cell's type or format."""

import codecs
import datetime
import errno
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, Any

from ._command import Command
from ._copies import Copies, stamp
from ._errors import Error, InputError
from ._packages import reason, require

CONTROL_CHARACTER = re.compile("_x(00[01][0-9A-F])_")  # as a workbook stores it
LINE_END = re.compile("\r*\n|\r")
CHANGES = {
    "d": "holds a date or a time; such cells are read in ISO form, here {text}",
    "e": "holds the error {text}; such cells are read as that text",
}


@contextmanager
def _open(path: str, with_formulas: bool = False) -> Iterator[Any]:
    openpyxl = require("openpyxl", f"{path}: reading a workbook")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # of styles that it lacks
            with closing(
                openpyxl.load_workbook(path, read_only=True, data_only=not with_formulas)
            ) as book:
                yield book
    except Error:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise  # from writing the copy
        raise InputError(
            f"{path}: cannot read the file as a workbook ({reason(error)}); save it again as .xlsx "
            "without a password, or as CSV"
        ) from None


def _rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs state too few rows
    yield from sheet.iter_rows()


def _width(row: Any) -> int:
    return max((cell.column for cell in row if cell.value is not None), default=0)


def _choose_sheet(path: str, flag: str, wanted: str | None) -> str:
    with _open(path, with_formulas=True) as book:
        if wanted in (sheet.title for sheet in book.worksheets):
            return str(wanted)
        filled = [
            str(sheet.title)
            for sheet in book.worksheets
            if sheet.sheet_state == "visible" and any(map(_width, _rows(sheet)))
        ]
    listed = ", ".join(f'"{title}"' for title in filled)
    if not filled:
        raise InputError(f"{path}: the workbook is empty")
    if wanted is not None:
        raise InputError(f'--{flag} is "{wanted}", but the sheets of {path} are {listed}')
    if len(filled) > 1:
        raise InputError(f"{path} has the sheets {listed}; choose one with --{flag}")
    return filled[0]


def _text(cell: Any) -> str:
    """What is stored, but a code such as 007 keeps the zeros that its format shows."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        text = CONTROL_CHARACTER.sub(lambda match: chr(int(match[1], 16)), value)
        return LINE_END.sub("\n", text)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        zeros = cell.number_format if re.fullmatch("0+", cell.number_format or "") else ""
        return str(int(value)).zfill(len(zeros) + (value < 0))
    return str(value)


def _survey(path: str, title: str) -> tuple[int, set[tuple[int, int]]]:
    """The number of columns, and the row and column of each formula."""
    width = 0
    formulas: set[tuple[int, int]] = set()
    with _open(path, with_formulas=True) as book:
        for row in _rows(book[title]):
            width = max(width, _width(row))
            formulas.update((cell.row, cell.column) for cell in row if cell.data_type == "f")
    return width, formulas


def _write(path: str, title: str, name: str, file: IO[bytes]) -> dict[str, Any]:
    width, formulas = _survey(path, title)
    changes: dict[str, str] = {}
    continued: list[int] = []
    file.write(codecs.BOM_UTF8)  # which overrules --encoding
    with _open(path) as book:
        for number, row in enumerate(_rows(book[title]), start=1):
            texts = [_text(cell) for cell in row[:width]]
            for column, (cell, text) in enumerate(zip(row, texts, strict=False), start=1):
                # A formula whose result is an empty text has another type.
                if cell.value is None and cell.data_type == "n" and (number, column) in formulas:
                    raise InputError(
                        f"{name}:{number}: cell {cell.coordinate} is a formula without a stored "
                        "result; save the file in a spreadsheet program, or make the cell a text"
                    )
                if text and cell.data_type in CHANGES and cell.data_type not in changes:
                    change = CHANGES[cell.data_type].format(text=text)
                    changes[cell.data_type] = f"{name}:{number}: cell {cell.coordinate} {change}"
            texts += [""] * (width - len(texts))
            quoted = ('"' + text.replace('"', '""') + '"' if text else "" for text in texts)
            line = ",".join(quoted) if any(texts) else ""
            first = number + len(continued)
            continued += range(first + 1, first + 1 + line.count("\n"))
            file.write(line.encode(errors="replace") + b"\n")
    return {"continue": continued, "warnings": list(changes.values())}


def copy_sheet(command: Command, copies: Copies, path: str, split: str) -> str:
    """The sheets of a workbook are its splits."""
    flag = f"{split}_split_name"
    wanted = command.given.get(flag)
    title = _choose_sheet(path, flag, wanted)
    command.unset(flag)
    name = path if wanted is None else f"{path}[{title}]"
    return copies.add(name, stamp(path), ".csv", lambda file: _write(path, title, name, file))
