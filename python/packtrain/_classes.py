"""The names that a datasets.Dataset has for its labels."""

from collections.abc import Mapping, Sequence
from typing import Any

from ._cells import plain
from ._tables import Row, is_dataset

Names = dict[str, list[str | int]]  # for a column, what to write for each of its ids

# The library's first choices of a column, in its order.
USUAL_COLUMNS = {
    "classify": ("label", "labels", "gold_label", "target", "class", "category", "sentiment"),
    "ner": ("tags", "labels", "label", "tag"),
}


def class_names(data: Any) -> dict[str, list[str]]:
    """For each column that is a ClassLabel or a list of them."""
    found = {}
    for column, feature in ((is_dataset(data) and data.features) or {}).items():
        inner = feature[0] if isinstance(feature, list) else getattr(feature, "feature", feature)
        if type(inner).__name__ == "ClassLabel":
            found[column] = list(inner.names)
    return found


def label_list(task: str, data: Any, values: Mapping[str, object]) -> list[str] | None:
    """The names of the column that holds the task's labels, if it has any."""
    names = {column.lower(): classes for column, classes in class_names(data).items()}
    if not names or task not in USUAL_COLUMNS:
        return None
    if values.get("do_regression") or "label_column_names" in values:
        return None
    if "label_column_name" in values:
        return names.get(str(values["label_column_name"]).lower())
    usual = USUAL_COLUMNS[task]
    if task == "ner":
        kind = str(values.get("task_name", "ner")).lower()
        usual = (f"{kind}_tags", kind, *usual)
    columns = {column.lower() for column in data.features}
    if task == "ner" and "input_ids" in columns and "labels" in names:
        return names["labels"]
    column = next((name for name in usual if name in columns), None)
    if column is None and len(names) == 1:
        return next(iter(names.values()))
    return names.get(column or "")


def names_to_use(task: str, data: Any, known: Sequence[str]) -> Names:
    """Ids stay where the run has no names for them or wholly other ones, such as LABEL_0."""
    ids = {name: index for index, name in enumerate(known)}

    def spell(name: str) -> str | int:
        """The library trims a name, and takes only ids for tokens."""
        needs_id = name != name.strip() or (task == "ner" and "input_ids" in data.features)
        return ids.get(name, name) if needs_id else name

    found = class_names(data).items()
    return {column: list(map(spell, own)) for column, own in found if ids.keys() & own}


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
