"""Ids, offsets and decoded texts against AutoTokenizer's, on every line of the real data and on
all of Unicode. No command shows offsets, so a C test replays what AutoTokenizer does here."""

import base64
import io
import json
import os
import random
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
import sentencepiece
import tokenizer_styles as styles
from huggingface_hub import hf_hub_download
from tokenizer import CHARACTERS
from tokenizer_pipelines import PARTS, decoding_references, step_folders, text_references
from transformers import AutoTokenizer, PreTrainedTokenizerFast

HUB_MODELS = [
    "google-bert/bert-base-cased",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-multilingual-cased",
    "distilbert/distilbert-base-uncased",
    "FacebookAI/roberta-base",
    "google-t5/t5-small",
    "google/flan-t5-small",
    "answerdotai/ModernBERT-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
]
STYLES = ["llama3", "qwen", "gemma", "deberta", "deberta-spm"]
VOCABULARY_SIZE = 6000
BATCH = 5000


@pytest.fixture(scope="module")
def lines(data: Path) -> list[str]:
    """The distinct lines of every file, whatever its format."""
    files = (path for path in data.rglob("*") if path.is_file())
    found = {line for path in files for line in path.read_bytes().decode().split("\n")}
    assert len(found) > 1, f"{data} holds no text"
    return sorted(found)


def write(files, folder: Path) -> None:
    for name, value in files.items():
        content = value if isinstance(value, bytes) else json.dumps(value).encode()
        (folder / name).write_bytes(content)


def train(style: str, lines: list[str]):
    if style == "deberta":  # T5's table is SentencePiece's usual one, which DeBERTa has too
        t5 = json.loads(Path(hf_hub_download("google-t5/t5-small", "tokenizer.json")).read_bytes())
        table = base64.b64decode(t5["normalizer"]["precompiled_charsmap"])
        return styles.deberta(lines, VOCABULARY_SIZE, table)
    if style == "deberta-spm":
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines), model_writer=model, vocab_size=VOCABULARY_SIZE,
            byte_fallback=True, pad_id=0, bos_id=1, eos_id=2, unk_id=3, pad_piece="[PAD]",
            bos_piece="[CLS]", eos_piece="[SEP]", unk_piece="[UNK]", minloglevel=2,
        )  # fmt: skip
        return {"config.json": {"model_type": "deberta-v2"}, "spm.model": model.getvalue()}
    return getattr(styles, style)(lines, VOCABULARY_SIZE)


def download(model: str, folder: Path) -> None:
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        shutil.copy(hf_hub_download(model, name), folder)
    with suppress(OSError):
        shutil.copy(hf_hub_download(model, "special_tokens_map.json"), folder)


def compare(folder: Path, texts: list[str], loader=AutoTokenizer) -> None:
    program = Path(os.environ.get("PACKTRAIN") or Path(__file__).parents[2] / "build/packtrain")
    replay = program.parent / "tests/text_pipelines"
    assert replay.is_file(), f"{replay} does not exist: run `make test-build`"
    peer = loader.from_pretrained(folder)
    file = folder / "references.jsonl"
    with file.open("w") as stream:
        for start in range(0, len(texts), BATCH):
            batch = texts[start : start + BATCH]
            reference = {
                "name": f"the texts from {start} on",
                "texts": batch,
                **text_references(peer, batch),
                "decodings": decoding_references(peer, batch[:50], 200),
            }
            stream.write(json.dumps(reference, separators=(",", ":")) + "\n")
    result = subprocess.run([replay, folder, file], capture_output=True, check=False)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    assert f"checked {len(texts)} texts".encode() in result.stdout
    file.unlink()


@pytest.mark.parametrize("model", HUB_MODELS + STYLES)
def test_every_line(model, lines, tmp_path):
    if model in STYLES:
        write(train(model, lines[::30]), tmp_path)
    else:
        download(model, tmp_path)
    compare(tmp_path, lines)


def test_every_line_with_xlm_roberta(lines, tmp_path):
    """Where two orders of the same tokens tie, AutoTokenizer and the tokenizers package can pick
    different ones. packtrain then follows the package, as docs/tokenizers.md says."""
    download("FacebookAI/xlm-roberta-base", tmp_path)
    loaders = (AutoTokenizer, PreTrainedTokenizerFast)
    auto, package = (each.from_pretrained(tmp_path).backend_tokenizer for each in loaders)
    tied = set()
    for line in lines:
        ids, others = (each.encode_batch_fast([line])[0].ids for each in (auto, package))
        if ids != others and sorted(ids) == sorted(others):
            tied.add(line)
    compare(tmp_path, [line for line in lines if line not in tied])
    if tied:
        compare(tmp_path, sorted(tied), PreTrainedTokenizerFast)


@pytest.mark.parametrize("name", step_folders())
def test_each_step_on_every_code_point(name, tmp_path):
    write(step_folders()[name], tmp_path)
    seeded = random.Random(0)
    # The planes between hold only ideographs and unassigned or private code points.
    characters = [each for each in CHARACTERS if ord(each) >> 16 in (0, 1, 2, 14)]
    texts = [
        "".join(f"a{each}1{each}" for each in characters[start : start + 16])
        for start in range(0, len(characters), 16)
    ]
    compare(tmp_path, texts + ["".join(seeded.choices(PARTS, k=12)) for _ in range(5000)])
