"""The names that a datasets.Dataset has for its labels."""

from collections.abc import Mapping, Sequence
from typing import Any

from ._cells import plain
from ._errors import InputError
from ._tables import Row, is_dataset
from ._trainer import NamedIds

Names = dict[str, list[str | int]]  # for a column, what to write for each of its ids


def class_names(data: Any) -> dict[str, list[str]]:
    """For each column that is a ClassLabel or a list of them."""
    found = {}
    for column, feature in ((is_dataset(data) and data.features) or {}).items():
        inner = feature[0] if isinstance(feature, list) else getattr(feature, "feature", feature)
        if type(inner).__name__ == "ClassLabel":
            found[column] = list(inner.names)
    return found


def names_to_use(data: Any, known: Mapping[str, Sequence[str]]) -> Names:
    """`known` has the run's classes for each column. Ids stay where it has none, or wholly other
    ones, such as LABEL_0."""
    names: Names = {}
    for column, own in class_names(data).items():
        ids = {name: index for index, name in enumerate(known.get(column, ()))}
        # The library trims a name, and takes only ids for tokens.
        is_of_tokens = "input_ids" in data.features and not hasattr(data.features[column], "names")
        if ids.keys() & own:
            names[column] = [
                ids.get(name, name) if is_of_tokens or name != name.strip() else name
                for name in own
            ]
    return names


def only_renamed(own: Mapping[str, list[str]], named: NamedIds, must_agree: bool) -> list[str]:
    """The columns whose ids are those of id2label, though it may give some of them other names."""
    ids = {name: index for index, name in enumerate(named)}
    columns = []
    for column, names in own.items():
        if len(names) != len(named):
            continue
        moved = [name for index, name in enumerate(names) if ids.get(name, index) != index]
        if not moved:
            columns.append(column)
        elif must_agree and set(names) == set(named):
            raise InputError(
                f'{named.keyword} gives "{moved[0]}" the id {ids[moved[0]]}, but in the column '
                f'"{column}" it is {names.index(moved[0])}; correct it, or leave it out'
            )
    return columns


def with_names(row: Row, names: Names) -> Row:
    """Names mean the same in every split and to every model, where ids need not."""
    named = {column: _name(row[column], names[column]) for column in names if column in row}
    return {**row, **named}


def _name(cell: object, names: list[str | int]) -> object:
    cell = plain(cell)
    if isinstance(cell, list):
        return [_name(item, names) if item != -1 else -100 for item in cell]
    if isinstance(cell, int) and 0 <= cell < len(names):
        return names[cell]
    return None if cell == -1 else cell
