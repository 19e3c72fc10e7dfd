"""The benchmark's jobs. A new one is a row here and, for a new task, a row in peer.TASKS."""

import csv
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import conll
import records

SEED = 42
TOXIC_TRAIN_ROWS = 1000  # of each language
TOXIC_HELD_OUT_ROWS = 300
MOST_INSTRUCTION_CHARACTERS = 1000  # with the answer
TRANSLATION_PREFIX = "translate English to German: "

Splits = tuple[list[Any], list[Any]]  # training and validation examples


@dataclass(frozen=True)
class Dataset:
    source: str  # where to get the files
    files: tuple[str, ...]  # relative to the data folder
    split: Callable[[list[Path]], Splits]
    write: Callable[[Path, Sequence[Any]], None]
    suffix: str  # of the files that both sides are given

    def read(self, data: Path) -> Splits:
        return self.split([data / name for name in self.files])


@dataclass(frozen=True)
class Job:
    task: str
    model: str
    dataset: Dataset
    batch: int
    recipe: tuple[str, ...]
    steps: int  # of a short run
    epochs: int  # of a full run
    metric: str
    train_rows: int | None = None  # a full run takes the first so many; by default all
    validation_rows: int | None = None


def two_files(read: Callable[[Path], list[Any]]) -> Callable[[list[Path]], Splits]:
    return lambda files: (read(files[0]), read(files[1]))


def split_toxic(files: list[Path]) -> Splits:
    """As many rows of each language. By MLMA's own rule, all but exactly `normal` is toxic."""
    generator = random.Random(SEED)
    train, held_out = [], []
    for file in files:
        rows = [
            {
                "id": f"{file.name[:2]}-{row['HITId']}",
                "comment_text": row["tweet"],
                "toxic": int(row["sentiment"] != "normal"),
            }
            for row in generator.sample(records.read(file), TOXIC_TRAIN_ROWS + TOXIC_HELD_OUT_ROWS)
        ]
        train += rows[:TOXIC_TRAIN_ROWS]
        held_out += rows[TOXIC_TRAIN_ROWS:]
    generator.shuffle(train)
    return train, held_out


def read_aligned(sources: Path, targets: Path) -> list[records.Row]:
    pairs = zip(records.read_lines(sources), records.read_lines(targets), strict=True)
    return [{"source": source, "target": target} for source, target in pairs]


def read_instructions(path: Path) -> list[records.Row]:
    """In the form of SmolLM2's chats."""
    rows = []
    for row in records.read(path):
        (instance,) = row["instances"]
        question = f"{row['instruction']}\n\n{instance['input']}".strip()
        if len(question + instance["output"]) <= MOST_INSTRUCTION_CHARACTERS:
            prompt = f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n"
            rows.append({"prompt": prompt, "completion": instance["output"]})
    return rows


def read_scored_pairs(path: Path) -> list[records.Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return [{"sentence1": a, "sentence2": b, "score": float(s)} for a, b, s in csv.reader(file)]


WNUT17 = Dataset(
    source="https://github.com/leondz/emerging_entities_17",
    files=("wnut17/wnut17train.conll", "wnut17/emerging.test.annotated"),
    split=two_files(conll.read),
    write=conll.write,
    suffix=".conll",
)
WIKITEXT2 = Dataset(
    source="the raw form of WikiText-2",
    files=("wikitext2/wiki.test.raw", "wikitext2/wiki.valid.raw"),
    split=two_files(records.read_lines),
    write=records.write_lines,
    suffix=".txt",
)
SST2 = Dataset(
    source="GLUE's form of SST-2",
    files=("sst2/train.tsv", "sst2/dev.tsv"),
    split=two_files(records.read),
    write=records.write,
    suffix=".tsv",
)
MLMA = Dataset(
    source="https://github.com/HKUST-KnowComp/MLMA_hate_speech",
    files=("mlma/ar_dataset.csv", "mlma/en_dataset_with_stop_words.csv", "mlma/fr_dataset.csv"),
    split=split_toxic,
    write=records.write,
    suffix=".csv",
)
ONESTOP = Dataset(
    source="https://github.com/nishkalavallabhi/OneStopEnglishCorpus, as rows of text and label",
    files=("onestop/train.jsonl", "onestop/dev.jsonl"),
    split=two_files(
        lambda file: [{key: row[key] for key in ("text", "label")} for row in records.read(file)]
    ),
    write=records.write,
    suffix=".jsonl",
)
MULTI30K = Dataset(
    source="https://github.com/multi30k/dataset",
    files=("multi30k/train.en", "multi30k/train.de", "multi30k/val.en", "multi30k/val.de"),
    split=lambda files: (read_aligned(*files[:2]), read_aligned(*files[2:])),
    write=records.write,
    suffix=".jsonl",
)
SELF_INSTRUCT = Dataset(
    source="https://github.com/yizhongw/self-instruct",
    files=("self-instruct/seed_tasks.jsonl", "self-instruct/user_oriented_instructions.jsonl"),
    split=two_files(read_instructions),
    write=records.write,
    suffix=".jsonl",
)
STSB = Dataset(
    source="https://github.com/PhilipMay/stsb-multi-mt",
    files=("stsb/stsb-en-train.csv", "stsb/stsb-en-dev.csv"),
    split=two_files(read_scored_pairs),
    write=records.write,
    suffix=".jsonl",
)

JOBS = {
    "ner": Job(
        task="ner",
        model="distilbert-base-uncased",
        dataset=WNUT17,
        batch=16,
        recipe=("--learning_rate=2e-5",),
        steps=12,
        epochs=2,
        metric="eval_f1",
    ),
    "mlm": Job(
        task="mlm",
        model="bert-base-cased",
        dataset=WIKITEXT2,
        batch=8,
        recipe=("--learning_rate=2e-5", "--line_by_line", "--max_seq_length=512"),
        steps=6,
        epochs=1,
        metric="eval_loss",
        train_rows=400,
        validation_rows=400,
    ),
    "classify": Job(
        task="classify",
        model="distilbert-base-uncased",
        dataset=SST2,
        batch=32,
        recipe=("--learning_rate=2e-5", "--max_seq_length=128"),
        steps=12,
        epochs=1,
        metric="eval_accuracy",
        train_rows=3200,
    ),
    "toxic": Job(
        task="classify",
        model="xlm-roberta-base",
        dataset=MLMA,
        batch=32,
        recipe=(
            "--learning_rate=2e-5",
            "--max_seq_length=128",
            "--text_column_names=comment_text",
            "--label_column_name=toxic",
        ),
        steps=10,
        epochs=1,
        metric="eval_roc_auc",
    ),
    "documents": Job(
        task="classify",
        model="answerdotai/ModernBERT-base",
        dataset=ONESTOP,
        batch=2,
        recipe=("--learning_rate=5e-5", "--max_seq_length=8192", "--text_column_names=text"),
        steps=3,
        epochs=1,
        metric="eval_roc_auc",
        train_rows=32,
        validation_rows=24,
    ),
    "seq2seq": Job(
        task="seq2seq",
        model="google-t5/t5-small",
        dataset=MULTI30K,
        batch=32,
        recipe=(
            f"--source_prefix={TRANSLATION_PREFIX}",
            "--optim=adafactor",
            "--learning_rate=1e-3",
            "--warmup_steps=10",
        ),
        steps=8,
        epochs=1,
        metric="eval_loss",
        train_rows=1600,
    ),
    "clm": Job(
        task="clm",
        model="HuggingFaceTB/SmolLM2-135M-Instruct",
        dataset=SELF_INSTRUCT,
        batch=4,
        recipe=("--use_peft", "--learning_rate=1e-3"),
        steps=4,
        epochs=1,
        metric="eval_loss",
        train_rows=128,
        validation_rows=48,
    ),
    "embed": Job(
        task="embed",
        model="sentence-transformers/all-MiniLM-L6-v2",
        dataset=STSB,
        batch=32,
        recipe=("--learning_rate=1e-4", "--warmup_steps=0.1"),
        steps=24,
        epochs=1,
        metric="eval_spearman_cosine",
    ),
}
