"""Parquet files, through pyarrow."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ._classes import classes_in_features
from ._command import Command
from ._copies import Table, readable_columns, stamp
from ._errors import InputError
from ._packages import reason, require
from ._tables import Row

BATCH_ROWS = 1000


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise InputError(f"{path}: cannot read the file as Parquet: {reason(error)}") from None


def _counted_columns(schema: Any, count: int) -> dict[str, Iterator[int]]:
    """Of a named index that counts evenly, pandas stores only the range. One of another length is
    that of a table from which this one was cut."""
    ranges = {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in (schema.pandas_metadata or {}).get("index_columns", ())
        if isinstance(index, dict) and index["name"] not in (None, *schema.names)
    }
    return {name: iter(cells) for name, cells in ranges.items() if len(cells) == count}


def open_parquet(command: Command, path: str) -> Table:
    parquet = require("pyarrow.parquet", f"{path}: reading Parquet")
    with _reading(path):
        file = parquet.ParquetFile(path, pre_buffer=False)
        schema = file.schema_arrow
        # `datasets` keeps the names of classes here.
        about = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
        classes = classes_in_features(about.get("info", {}).get("features") or {})
    for name in schema.names:
        if schema.names.count(name) > 1:
            raise InputError(f'{path} has two columns named "{name}"; rename or drop one')
    columns = readable_columns(command, path, schema)

    def rows() -> Iterator[Row]:
        with _reading(path):
            counted = _counted_columns(schema, file.metadata.num_rows)
            for batch in file.iter_batches(BATCH_ROWS, columns=columns):
                for row in batch.to_pylist():
                    yield row | {name: next(cells) for name, cells in counted.items()}

    return Table(path, rows, stamp(path), file.metadata.num_rows, classes)
