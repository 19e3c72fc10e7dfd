"""Copies of tables in a format that the library reads, kept in the user's cache between runs."""

import codecs
import hashlib
import itertools
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from ._cells import RowEncoder
from ._classes import ClassColumns, adopt_classes, with_names
from ._command import Command
from ._errors import RunError
from ._tables import Row

FORMAT = 2  # of the copies; others are made again
DAY = 24 * 3600
KEPT_SECONDS = 30 * DAY
KEPT_BYTES = 16 << 30
PROGRESS_ROWS = 10_000

# Writes a copy. It returns "warnings", and what src/api/copies.h says about a copy's rows.
Writer = Callable[[IO[bytes]], dict[str, Any]]


@dataclass
class Table:
    """A split of a data set, or a Parquet file."""

    name: str
    rows: Callable[[], Iterable[Row]]
    identity: object  # changes with the rows, except in a stream
    count: int = 0  # of rows, if that is known
    classes: ClassColumns = field(default_factory=ClassColumns)
    is_stream: bool = False


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def stamp(path: str) -> list[object]:
    status = os.stat(path)
    times = (status.st_mtime_ns, status.st_ctime_ns)
    return [os.path.realpath(path), status.st_size, *times]


def holds_bytes(arrow_type: Any) -> bool:
    """As images and sounds do, at any depth."""
    import pyarrow

    arrow_type = getattr(arrow_type, "storage_type", arrow_type)
    inner = (arrow_type.field(index).type for index in range(arrow_type.num_fields))
    return arrow_type in (pyarrow.binary(), pyarrow.large_binary()) or any(map(holds_bytes, inner))


def readable_columns(command: Command, name: str, schema: Any) -> list[str]:
    left_out = [column.name for column in schema if holds_bytes(column.type)]
    if left_out:
        command.note(f"{name}: left out, as they hold bytes and no text: {', '.join(left_out)}")
    return [column for column in schema.names if column not in left_out]


class Copies:
    def __init__(self, command: Command) -> None:
        self.described: dict[str, dict[str, Any]] = {}  # for the library, by path
        self._command = command
        root = command.flags.get("cache_dir") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
        self._folder = Path(os.path.expanduser(root)).absolute() / "packtrain" / "rows"

    def add_table(self, table: Table, split: str, limit: int | None = None) -> str:
        """The path of a JSON array with row N on line N + 1."""
        command = self._command
        known = [] if command.trains else command.model_labels
        # The first table with classes names them, even if the training file is a CSV.
        may_name = command.trains and (split == "train" or "label_list" not in command.flags)
        names = adopt_classes(command.flags, table.classes, known, may_name)
        limit = limit or self._rows_needed(split)

        def write(file: IO[bytes]) -> dict[str, Any]:
            encoder = RowEncoder()
            file.write(codecs.BOM_UTF8 + b"[")  # which overrules --encoding
            for index, row in self._count(table, limit):
                file.write(b",\n" if index else b"")
                file.write(encoder.encode(with_names(row, names) if names else row, index))
            file.write(b"]\n")
            warnings = encoder.warnings(lambda index: f"{table.name}[{index}]")
            return {"is_indexed": True, "warnings": warnings}

        key = [table.identity, names, limit]
        return self.add(table.name, key, ".json", write, is_current=not table.is_stream)

    def _rows_needed(self, split: str) -> int | None:
        """Where the library would read no further. All training rows count for the labels, and for
        the part that is held out."""
        command, flags = self._command, self._command.flags
        if command.joins_rows:
            return None
        if split != "train":
            return flags.get("max_eval_samples" if split == "validation" else "max_predict_samples")
        may_hold_out = not flags.get("validation_file") and (
            flags.get("validation_split_percentage") != 0
        )
        return None if command.has_labels or may_hold_out else flags.get("max_train_samples")

    def _count(self, table: Table, limit: int | None) -> Iterator[tuple[int, Row]]:
        started, done = time.monotonic(), 0
        expected = min(filter(None, (table.count, limit)), default=0)

        def tell(total: int) -> None:
            progress = {"activity": f"Copying {table.name}", "unit": "examples", "done": done}
            seconds = time.monotonic() - started
            self._command.show("progress", progress | {"total": total, "seconds": seconds})

        for row in itertools.islice(table.rows(), limit):
            if done and done % PROGRESS_ROWS == 0:
                tell(expected)
            yield done, row
            done += 1
        if done > PROGRESS_ROWS:
            tell(done)

    def add(
        self, name: str, key: object, ending: str, write: Writer, is_current: bool = True
    ) -> str:
        """Reuses the copy that was made under this key, if it `is_current`."""
        path = self._folder / (digest([FORMAT, name, key]) + ending)
        about = (
            _reuse(path) if is_current and not self._command.flags.get("overwrite_cache") else None
        )
        about = about or self._make(name, path, write)
        for warning in about["warnings"]:
            self._command.warn(warning)
        self.described[str(path)] = about | {"name": name}
        return str(path)

    def folder_for(self, name: str, key: object) -> str:
        """For a package's own copy, to be as private as the others and cleared with them."""
        path = self._folder / digest([name, key])
        with self._writing(name):
            path.with_suffix(".about").touch()
        return str(path)

    @contextmanager
    def _writing(self, name: str) -> Iterator[None]:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _remove_old(self._folder)
            yield
        except OSError as error:
            raise RunError(
                f"cannot copy {name} to {self._folder}: {error.strerror or error}; give a "
                "--cache_dir with room"
            ) from None

    def _make(self, name: str, path: Path, write: Writer) -> dict[str, Any]:
        with self._writing(name):
            descriptor, draft = tempfile.mkstemp(".draft", dir=self._folder)
            try:
                with open(descriptor, "wb", buffering=1 << 20) as file:
                    about = write(file) | {"bytes": file.tell()}
                os.replace(draft, path)
            finally:
                Path(draft).unlink(missing_ok=True)
            path.with_suffix(".about").write_text(json.dumps(about))
        return about


def _reuse(path: Path) -> dict[str, Any] | None:
    try:
        about = dict(json.loads(path.with_suffix(".about").read_bytes()))
        os.utime(path.with_suffix(".about"))  # which marks its use
        return about if path.stat().st_size == about["bytes"] else None
    except (OSError, ValueError, KeyError):
        return None


def _remove_old(folder: Path) -> None:
    """By the rules of the token cache. What was used within a day may be in use still."""
    entries = []
    for path in folder.iterdir():
        with suppress(OSError):
            about = path.with_suffix(".about")
            used = (about if about.exists() else path).stat().st_mtime
            size = sum(part.stat().st_size for part in (path, *path.rglob("*")))
            entries.append((time.time() - used, size, about.exists(), path))
    total = 0
    for age, size, is_whole, path in sorted(entries):
        total += size
        if age > DAY and (age > KEPT_SECONDS or total > KEPT_BYTES or not is_whole):
            shutil.rmtree(path, ignore_errors=True)
            path.unlink(missing_ok=True)
