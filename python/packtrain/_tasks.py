"""The tasks, as the library describes them."""

import functools
from typing import NamedTuple

from ._child import Request, perform


class TaskInfo(NamedTuple):
    input: str  # "text", "text_or_pair", "text_or_chat", "question_and_context" or "words"
    has_labels: bool


@functools.cache
def tasks() -> dict[str, TaskInfo]:
    rows = perform(Request("tasks"))
    return {row["name"]: TaskInfo(row["input"], row["has_labels"] == "true") for row in rows}


def takes(task: str | None, kind_of_input: str) -> bool:
    return task in tasks() and tasks()[task].input == kind_of_input
