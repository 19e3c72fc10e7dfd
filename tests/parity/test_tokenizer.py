"""Token ids against AutoTokenizer's, for hub models, on real text and on all of Unicode."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import pytest
from transformers import AutoTokenizer

MODELS = [
    "distilbert-base-uncased",
    "bert-base-cased",
    "bert-base-multilingual-cased",
    "dslim/bert-base-NER",
    "sentence-transformers/all-MiniLM-L6-v2",
    "google/bert_uncased_L-2_H-128_A-2",
]
LIMIT = 512
# A character gives at most three tokens, so an example of this many is not cut.
EXAMPLE_CHARACTERS = 170


def grouped(words: Iterable[str]) -> Iterator[list[str]]:
    example: list[str] = []
    size = 0
    for word in words:
        if example and size + len(word) > EXAMPLE_CHARACTERS:
            yield example
            example, size = [], 0
        example.append(word)
        size += len(word)
    yield example


@pytest.fixture(params=MODELS)
def compare(request, packtrain, tmp_path):
    """Checks the ids of examples, each a list of words, for one model."""
    peer = AutoTokenizer.from_pretrained(request.param)

    def check(examples: list[list[str]]) -> None:
        file = tmp_path / "examples.jsonl"
        file.write_text("".join(json.dumps({"tokens": words}) + "\n" for words in examples))
        result = packtrain(
            "inspect", "ner", "--train_file", file, "--model_name_or_path", request.param
        )
        rows = result.stdout.rstrip("\n").split("\n")
        for words, row in zip(examples, rows, strict=True):
            expected = peer(words, is_split_into_words=True, truncation=True, max_length=LIMIT)
            assert json.loads(row)["input_ids"] == expected["input_ids"], ascii(words)

    return check


@pytest.fixture(scope="module")
def lines(data: Path) -> list[str]:
    """The distinct lines of every file, whatever its format."""
    files = (path for path in data.rglob("*") if path.is_file())
    found = {line for path in files for line in path.read_text("utf-8").split("\n")}
    assert found, f"{data} holds no text"
    return sorted(line for line in found if line.strip())


def test_lines(compare, lines):
    compare([[line] for line in lines])


def test_words(compare, lines):
    compare(list(grouped(sorted({word for line in lines for word in line.split()}))))


def test_every_code_point(compare):
    # Data files cannot hold NUL; tests/text covers it.
    characters = (chr(code) for code in range(1, 0x110000) if not 0xD800 <= code < 0xE000)
    compare(list(grouped(f"a{each}b {each}" for each in characters)))
