"""Parquet files, through pyarrow."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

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
            for batch in file.iter_batches(BATCH_ROWS, columns=columns):
                yield from batch.to_pylist()

    return Table(path, rows, stamp(path), file.metadata.num_rows, classes)
