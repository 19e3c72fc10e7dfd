"""Makes the library's rows of dicts, texts, pairs of texts, chats and lists of words."""

from collections.abc import Mapping
from typing import Any

from ._cells import is_missing, plain
from ._errors import InputError
from ._tables import Row, is_split_dict
from ._tasks import takes


def items_in(value: Any) -> list[str]:
    """Of a keyword that takes a list, or its items between commas."""
    value = plain(value) or ()
    return [str(item) for item in (value.split(",") if isinstance(value, str) else value)]


def is_chat(task: str | None, item: object) -> bool:
    """A list of messages."""
    first = item[0] if isinstance(item, list | tuple) and item else None
    return isinstance(first, Mapping) and "role" in first and takes(task, "text_or_chat")


def is_single(task: str, inputs: object) -> bool:
    """A text, a chat or one row, where a dict may also hold a column under each name."""
    if not isinstance(inputs, Mapping) or is_split_dict(inputs):
        return isinstance(inputs, str) or is_chat(task, inputs)
    cells = [plain(cell) for cell in inputs.values()]
    if not all(isinstance(cell, list | tuple) and not is_chat(task, cell) for cell in cells):
        return True
    has_lists = takes(task, "words") or "input_ids" in inputs
    return has_lists and not any(isinstance(plain(c[0]), list | tuple) for c in cells if c)


def question_row(values: Mapping[str, object], question: object, context: object) -> Row:
    return {
        str(values.get("question_column_name", "question")): question,
        str(values.get("context_column_name", "context")): context,
    }


def questions(values: Mapping[str, object], question: Any, context: Any) -> Row:
    """As keywords give them: one of each, a list of each, or one with each of a list."""
    question, context = plain(question), plain(context)
    if isinstance(question, list | tuple) and isinstance(context, list | tuple):
        if len(question) != len(context):
            raise InputError(f"question has {len(question)} items, but context has {len(context)}")
    elif isinstance(question, list | tuple):
        context = [context] * len(question)
    elif isinstance(context, list | tuple):
        question = [question] * len(context)
    return question_row(values, question, context)


def shape(task: str | None, values: Mapping[str, object], item: object) -> Row | None:
    """None if the task has no use for such an item."""
    if isinstance(item, Mapping):
        return {str(name): cell for name, cell in item.items()}
    item = "" if is_missing(plain(item)) else plain(item)
    if is_chat(task, item):
        return {str(values.get("text_column_name", "messages")): item}
    if takes(task, "words") and isinstance(item, str | list | tuple):
        return {str(values.get("text_column_name", "tokens")): item}
    if takes(task, "text_or_pair") and isinstance(item, list | tuple) and len(item) == 2:
        # Not "text": a model that was trained on that column alone would read no other.
        first = str(values.get("text_column_name", "sentence1"))
        return {first: item[0], str(values.get("text_pair_column_name", "sentence2")): item[1]}
    if takes(task, "question_and_context") and isinstance(item, list | tuple) and len(item) == 2:
        return question_row(values, *item)
    return {str(values.get("text_column_name", "text")): item} if isinstance(item, str) else None
