"""The rows of a DataFrame, a datasets.Dataset or any other iterable. Neither library is imported:
whoever has such an object has loaded it."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ._cells import plain
from ._errors import InputError

Row = Mapping[str, object]
DATA_FILE = re.compile(
    r"([~.]*/.*|\S+)\.(txt|raw|csv|tsv|jsonl?|conllu?|parquet|xlsx)(\.gz|\.zip)?", re.IGNORECASE
)
MEDIA_FEATURES = ("Audio", "Image", "Video", "Pdf", "Nifti")  # decoding needs more packages


def _is_instance(data: object, module: str, *names: str) -> bool:
    return any(isinstance(data, getattr(sys.modules.get(module), name, ())) for name in names)


def is_frame(data: object) -> bool:
    return _is_instance(data, "pandas", "DataFrame")


def is_dataset(data: object) -> bool:
    return _is_instance(data, "datasets", "Dataset", "IterableDataset")


def is_split_dict(data: object) -> bool:
    return _is_instance(data, "datasets", "DatasetDict", "IterableDatasetDict")


def _holds_tables(data: object) -> bool:
    """As Trainer takes several data sets to evaluate on."""
    return isinstance(data, Mapping) and any(is_dataset(v) or is_frame(v) for v in data.values())


def _names_file(text: str) -> bool:
    """Also a mistyped path, which must not be trained on as a text."""
    return bool(DATA_FILE.fullmatch(text)) or os.path.isfile(text)


def paths_in(data: object, strings_are_texts: bool) -> list[str] | None:
    """The files that `data` names, or None if it holds the rows itself."""
    if isinstance(data, os.PathLike) or (isinstance(data, str) and not strings_are_texts):
        return [os.fsdecode(data)]
    if not isinstance(data, list | tuple) or not data:
        return None
    for item in data:
        names_file = isinstance(item, str) and not strings_are_texts and _names_file(item)
        if not isinstance(item, os.PathLike) and not names_file:
            return None
    return [os.fsdecode(item) for item in data]


def items_of(data: Any, argument: str, keeps_index: bool) -> Iterable[object]:
    """Mostly dicts; a list may also hold texts, pairs or words."""
    if is_frame(data):
        return _frame_rows(data, argument, keeps_index)
    if is_dataset(data):
        return dataset_rows(data)
    if is_split_dict(data) or _holds_tables(data):
        raise InputError(f"{argument} has the splits {', '.join(map(str, data))}; pass one of them")
    if isinstance(data, Mapping):
        return _column_rows(data, argument)
    if hasattr(data, "__len__") and hasattr(data, "__getitem__") and not isinstance(data, Iterable):
        return (data[index] for index in range(len(data)))  # as PyTorch's data sets are
    if isinstance(data, Iterable) and not isinstance(data, bytes | set | frozenset):
        return data
    raise InputError(
        f"{argument} must be a path, a list of dicts, a DataFrame or a datasets.Dataset, not a "
        f"{type(data).__name__}"
    )


def _frame_rows(frame: Any, argument: str, keeps_index: bool) -> Iterator[Row]:
    if keeps_index and frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    names = [str(name) for name in frame.columns]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f'{argument} has two columns named "{name}"; rename or drop one')
    for cells in frame.itertuples(index=False, name=None):
        yield dict(zip(names, cells, strict=True))


def _column_rows(table: Mapping[str, Any], argument: str) -> Iterator[Row]:
    columns = {name: plain(column) for name, column in table.items()}
    sizes = {len(cells) if isinstance(cells, list | tuple) else -1 for cells in columns.values()}
    if len(sizes) > 1 or -1 in sizes:
        raise InputError(f"{argument} is a dict, so its values must be columns of one length")
    for cells in zip(*columns.values(), strict=True):
        yield dict(zip(columns, cells, strict=True))


def dataset_rows(dataset: Any) -> Iterator[Row]:
    """The columns that the format selects, without converting them to its tensors."""
    form = getattr(dataset, "format", {})
    if form.get("type") != "custom":  # a transform makes the rows
        hides = form.get("columns") and not form["output_all_columns"]
        features = dataset.features or {}
        unwanted = [
            name
            for name, feature in features.items()
            if type(feature).__name__ in MEDIA_FEATURES or (hides and name not in form["columns"])
        ]
        dataset = dataset.with_format(None).remove_columns(unwanted)
    for batch in dataset.iter(batch_size=1000):
        yield from _column_rows(batch, "a batch of the Dataset")
