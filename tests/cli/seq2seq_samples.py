"""Helpers for the tests of `seq2seq`."""

from typing import Any

from harness import FIXTURES, Packtrain, Run, flags, parse_lines, read_json
from samples import copy_model

T5 = FIXTURES / "t5"
PIECES = [piece for piece, _ in read_json(T5 / "tokenizer.json")["model"]["vocab"]]


def inspect(
    packtrain: Packtrain, task: str = "seq2seq", status: int = 0, **settings: object
) -> tuple[list[dict[str, Any]], Run]:
    run = packtrain("inspect", task, *flags(**settings), status=status)
    return parse_lines(run.stdout), run


def pairs_of(rows: list[dict[str, Any]]) -> list[tuple[str, Any]]:
    return [(row["source"], row.get("target")) for row in rows]


def pieces_of(ids: list[int]) -> str:
    return " ".join(PIECES[index] for index in ids)


def notes_of(packtrain: Packtrain, model=T5, cause="model.safetensors", **settings: Any) -> Run:
    """Reads all files and then stops before compiling, at a model that has no weights."""
    hollow = copy_model(packtrain.scratch.mktemp("hollow") / "model", model)
    (hollow / "model.safetensors").unlink()
    return packtrain.refuses(cause, command=["seq2seq"], model_name_or_path=hollow, **settings)
