"""The names that a datasets.Dataset has for its labels."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from ._cells import plain
from ._errors import InputError
from ._inputs import items_in
from ._tables import Row, is_dataset
from ._trainer import NamedIds

Names = dict[str, list[str | int]]  # for a column, what to write for each of its ids


@dataclass
class ClassColumns:
    """The columns that are a ClassLabel or a list of them."""

    names: dict[str, list[str]] = field(default_factory=dict)
    of_tokens: set[str] = field(default_factory=set)  # the lists beside input_ids


def classes_in_features(features: Mapping[str, Any]) -> ClassColumns:
    """From features as `datasets` writes them in JSON."""
    found = ClassColumns()
    for column, feature in features.items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(inner, Mapping) and inner.get("_type") == "ClassLabel":
            found.names[column] = list(inner["names"])
            if inner is not feature and "input_ids" in features:
                found.of_tokens.add(column)
    return found


def classes_of(data: Any) -> ClassColumns:
    return classes_in_features(
        data.features.to_dict() if is_dataset(data) and data.features else {}
    )


def adopt_classes(
    values: dict[str, Any], columns: ClassColumns, model_labels: list[str], trains: bool
) -> Names:
    """The names to write in place of the data's ids. Adds the flags that they need to `values`."""
    own = columns.names
    listed = items_in(values.get("label_list"))
    has_classes = not values.get("do_regression") and "label_column_names" not in values
    if trains and own and has_classes and not listed:
        values.setdefault("class_names", own)
    trained = values.get("class_names")
    by_column = dict(trained) if isinstance(trained, Mapping) else {}
    known = listed or model_labels or [*chain(*by_column.values())]
    names = names_to_use(columns, dict.fromkeys(own, known) | by_column)
    if isinstance(named := values.get("label_list"), NamedIds):
        for column in only_renamed(own, named, must_agree=trains):
            names.pop(column, None)
    if not by_column and any(isinstance(name, int) for some in names.values() for name in some):
        values.setdefault("label_list", known)
    return names


def _in_case_of(known: Collection[str], own: list[str]) -> list[str]:
    """A model may have ENTAILMENT for the data's entailment, and at another id."""
    folded = {name.casefold(): name for name in known}
    respelled = [name if name in known else folded.get(name.casefold(), name) for name in own]
    return respelled if len(set(respelled).intersection(known)) == len(own) else own


def names_to_use(columns: ClassColumns, known: Mapping[str, Sequence[str]]) -> Names:
    """`known` has the run's classes for each column. Ids stay where it has none, or wholly other
    ones, such as LABEL_0."""
    names: Names = {}
    for column, spelled in columns.names.items():
        ids = {name: index for index, name in enumerate(known.get(column, ()))}
        own = _in_case_of(ids, spelled)
        # The library trims a name, and takes only ids for tokens.
        if ids.keys() & own:
            names[column] = [
                ids.get(name, name) if column in columns.of_tokens or name != name.strip() else name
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
