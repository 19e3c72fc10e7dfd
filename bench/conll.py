"""CoNLL files, read and written without importing PyTorch."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import NamedTuple


class Sentence(NamedTuple):
    words: list[str]
    tags: list[str]  # empty when the file has a single column


def read(path: Path) -> list[Sentence]:
    """Takes the first column as the word and the last as its tag."""
    # Bytes split at ASCII white space only, so a word keeps its other separators.
    rows = [[cell.decode() for cell in line.split()] for line in path.read_bytes().splitlines()]
    blocks = [list(block) for filled, block in groupby(rows, key=bool) if filled]
    return [
        Sentence([row[0] for row in block], [row[-1] for row in block if len(row) > 1])
        for block in blocks
        if block[0][0] != "-DOCSTART-"
    ]


def write(path: Path, sentences: Iterable[Sentence]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for words, tags in sentences:
            lines = map("\t".join, zip(words, tags, strict=True)) if tags else words
            file.write("\n".join(lines) + "\n\n")
