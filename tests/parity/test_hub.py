"""packtrain and huggingface_hub each read, offline, the cache that the other filled."""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download, scan_cache_dir
from transformers import AutoConfig, AutoTokenizer

MODELS = ["google/bert_uncased_L-2_H-128_A-2", "distilbert-base-uncased"]
WORDS = ["Kites", "circle", "Aberystwyth"]

Inspect = Callable[[str, Path], str]


@pytest.fixture
def inspect(
    packtrain: Callable[..., subprocess.CompletedProcess[str]],
    tmp_path: Path,
    monkeypatch: pytest.MonkeyPatch,
) -> Inspect:
    """Tokenizes WORDS with a hub model, through the given cache."""
    sample = tmp_path / "sample.conll"
    sample.write_text("".join(f"{word}\tO\n" for word in WORDS))

    def run(model: str, cache: Path) -> str:
        monkeypatch.setenv("HF_HUB_CACHE", str(cache))
        flags = ["--train_file", sample, "--model_name_or_path", model]
        return packtrain("inspect", "ner", *flags).stdout

    return run


def links(cache: Path) -> dict[Path, Path]:
    found = cache.glob("*/snapshots/*/*")
    return {path.relative_to(cache): path.readlink() for path in found}


@pytest.mark.parametrize("model", MODELS)
def test_python_reads_our_cache(model: str, inspect: Inspect, tmp_path: Path) -> None:
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    example = json.loads(inspect(model, ours))

    scan = scan_cache_dir(ours)
    assert not scan.warnings
    assert [(repo.repo_id, set(repo.refs)) for repo in scan.repos] == [(model, {"main"})]
    assert AutoConfig.from_pretrained(model, cache_dir=ours, local_files_only=True).vocab_size
    tokenizer = AutoTokenizer.from_pretrained(model, cache_dir=ours, local_files_only=True)
    assert tokenizer(WORDS, is_split_into_words=True)["input_ids"] == example["input_ids"]

    for path in links(ours):
        fetched = Path(hf_hub_download(model, path.name, cache_dir=theirs))
        assert fetched.read_bytes() == (ours / path).read_bytes()
    assert links(ours) == links(theirs)


@pytest.mark.parametrize("model", MODELS)
def test_we_read_pythons_cache(
    model: str, inspect: Inspect, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    cache = tmp_path / "theirs"
    AutoConfig.from_pretrained(model, cache_dir=cache)
    tokenizer = AutoTokenizer.from_pretrained(model, cache_dir=cache)
    before = sorted(cache.rglob("*"))

    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    example = json.loads(inspect(model, cache))
    assert example["input_ids"] == tokenizer(WORDS, is_split_into_words=True)["input_ids"]
    assert sorted(cache.rglob("*")) == before
