"""Token ids against AutoTokenizer's and the tokenizers package's, for hub models, on real text
and on all of Unicode; and T5's decoded texts."""

import json
import os
import random
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from tokenizer_t5 import t5_references
from tokenizers import Tokenizer
from transformers import AutoTokenizer

MODELS = [
    "distilbert-base-uncased",
    "bert-base-cased",
    "bert-base-multilingual-cased",
    "dslim/bert-base-NER",
    "sentence-transformers/all-MiniLM-L6-v2",
    "google/bert_uncased_L-2_H-128_A-2",
    "roberta-base",
    "xlm-roberta-base",
]
# The models that have a tokenizer.json, and the files that can stand in for it.
OLDER_FILES = {
    "bert-base-cased": ["vocab.txt"],
    "bert-base-uncased": ["vocab.txt"],
    "bert-base-multilingual-cased": ["vocab.txt"],
    "roberta-base": ["vocab.json", "merges.txt"],
    "xlm-roberta-base": ["sentencepiece.bpe.model"],
}
T5_MODELS = ["google-t5/t5-small", "google/flan-t5-small"]
LIMIT = 512
# A character rarely gives over four tokens, so an example of this many is not cut.
EXAMPLE_CHARACTERS = 120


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
    peer = AutoTokenizer.from_pretrained(request.param, add_prefix_space=True)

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


def characters() -> Iterator[str]:
    # Data files cannot hold NUL; tests/text covers it.
    return (chr(code) for code in range(1, 0x110000) if not 0xD800 <= code < 0xE000)


def test_every_code_point(compare):
    compare(list(grouped(f"a{each}b {each}" for each in characters())))


def mixtures() -> Iterator[str]:
    """Runs, whose splits can tie, and seeded mixes of what joins into graphemes or ends a word."""
    parts = [
        *"ae1.' \t\r\n\xa0\u3000\u0301\u0340\u200d\u200b\ufe0f\u0600©™Ａ½▁😀🇫",
        *"\u1112\u1161\u11ab한ㅠか\u3099ｶﾞ\u0e33ﷺ",
        *("'s", "'ll", "  ", "<s>", "<unk>"),
    ]
    yield from (each * count for each in "0.!-=*?ahwㅋ哈つ" for count in range(1, 40))
    seeded = random.Random(0)
    yield from ("".join(["x", *seeded.choices(parts, k=12)]) for _ in range(20000))


@pytest.fixture(params=[False, True], ids=["tokenizer.json", "older files"])
def folder(request, model, tmp_path) -> Path:
    older = ["spiece.model"] if model in T5_MODELS else OLDER_FILES[model]
    names = older if request.param else ["tokenizer.json"]
    for name in ["config.json", "tokenizer_config.json", *names]:
        shutil.copy(hf_hub_download(model, name), tmp_path)
    return tmp_path


@pytest.fixture
def compare_texts(model, folder, packtrain):
    """Checks the ids of whole texts against both references."""
    package = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
    package.enable_truncation(LIMIT)

    def check(texts: list[str], *, auto: bool) -> None:
        file = folder / "texts.jsonl"
        file.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        result = packtrain(
            "inspect", "mlm", "--line_by_line", "--train_file", file, "--model_name_or_path", folder
        )
        rows = [json.loads(row)["input_ids"] for row in result.stdout.rstrip("\n").split("\n")]
        for text, row in zip(texts, rows, strict=True):
            assert row == package.encode(text).ids, ascii(text)
        if auto:
            peer = AutoTokenizer.from_pretrained(folder)
            for text, row in zip(texts, rows, strict=True):
                assert row == peer(text, truncation=True, max_length=LIMIT).input_ids, ascii(text)

    return check


@pytest.mark.parametrize("model", OLDER_FILES)
def test_whole_lines(compare_texts, lines):
    compare_texts(lines, auto=True)


@pytest.mark.parametrize("model", OLDER_FILES)
def test_mixtures(compare_texts):
    compare_texts(list(mixtures()), auto=False)


@pytest.fixture(scope="module")
def t5_texts(data: Path) -> list[str]:
    files = [*data.glob("multi30k/val.*"), data / "multi30k/train.de", *data.glob("udhr/*.txt")]
    texts = [line for path in sorted(files) for line in path.read_text("utf-8").split("\n")]
    for line in (data / "scitldr/dev.jsonl").read_text("utf-8").split("\n")[:200]:
        paper = json.loads(line)
        texts += [" ".join(paper["source"]), *paper["target"]]
    spelled = ["a</s>", "a </s> ", "<pad>a<extra_id_0>b <extra_id_99> c <extra_id_100>"]
    return [*texts, *spelled, *islice(mixtures(), 3000)]


@pytest.mark.parametrize("model", T5_MODELS)
def test_t5(folder, t5_texts):
    """No command decodes given ids, so the C test replays what AutoTokenizer does here."""
    build = Path(
        os.environ.get("PACKTRAIN") or Path(__file__).parents[2] / "build/packtrain"
    ).parent
    replay = build / "tests/text_t5"
    assert replay.is_file(), f"{replay} does not exist: run `make test-build`"
    references = t5_references(AutoTokenizer.from_pretrained(folder), t5_texts, 5000)
    file, saved = folder / "references.json", folder / "saved"
    file.write_text(json.dumps({"name": "T5", "texts": t5_texts, **references}))
    saved.mkdir()
    subprocess.run([replay, folder, file, saved], check=True)
    assert AutoTokenizer.from_pretrained(saved)(t5_texts).input_ids == references["ids"]
