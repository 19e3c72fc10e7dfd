"""What Transformers' run_qa.py computes, for the stored references and the parity tests.

Each window goes through the model alone, as the script would count padding in its softmax. Where an
answer starts at a window's last token, the script marks the padding; this marks that token.
"""

import re
import string
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import records
import torch
import transformers

Window = dict[str, Any]
MODEL_INPUTS = ("input_ids", "token_type_ids")
N_BEST, LONGEST_ANSWER = 20, 30


def mark_answer(offsets: dict[int, tuple[int, int]], answers: records.Row) -> tuple[int, int]:
    """`offsets` has the characters of each position that belongs to the context."""
    if not answers["text"]:
        return 0, 0
    start = answers["answer_start"][0]
    end = start + len(answers["text"][0])
    begun = [position for position, (first, _) in offsets.items() if first <= start]
    ended = [position for position, (_, last) in offsets.items() if last >= end]
    return (begun[-1], ended[0]) if begun and ended else (0, 0)


def windows_of(tokenizer: Any, row: records.Row, length: int, stride: int) -> list[Window]:
    encoded = tokenizer(
        row["question"].lstrip(),
        row["context"],
        truncation="only_second",
        max_length=length,
        stride=stride,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )
    windows = []
    for index, pairs in enumerate(encoded["offset_mapping"]):
        owners = encoded.sequence_ids(index)
        offsets = {position: pair for position, pair in enumerate(pairs) if owners[position] == 1}
        inputs = {key: encoded[key][index] for key in MODEL_INPUTS if key in encoded}
        windows.append(inputs | {"offsets": offsets, "marks": mark_answer(offsets, row["answers"])})
    return windows


def run_window(model: Any, window: Window) -> tuple[torch.Tensor, torch.Tensor]:
    """The loss, and the logits as [tokens, 2]."""
    inputs = {key: torch.tensor([window[key]]) for key in MODEL_INPUTS if key in window}
    start, end = torch.tensor(window["marks"])[:, None]
    output = model(**inputs, start_positions=start, end_positions=end)
    return output.loss, torch.stack([output.start_logits[0], output.end_logits[0]], dim=1)


def candidates(context: str, windows: list[Window], logits: Iterable[Any]) -> list[tuple[str, Any]]:
    """The best texts with their scores, best first. They may start with a space."""
    found = []
    for window, own in zip(windows, logits, strict=True):
        starts, ends = (np.argsort(column)[::-1][:N_BEST] for column in own.T)
        offsets = window["offsets"]
        found += [
            (context[offsets[start][0] : offsets[end][1]], own[start, 0] + own[end, 1])
            for start in starts
            for end in ends
            if start in offsets and end in offsets and 0 <= end - start < LONGEST_ANSWER
        ]
    return sorted(found, key=lambda pair: -pair[1])[:N_BEST]


def null_score(logits: Iterable[Any]) -> Any:
    return min(own[0].sum() for own in logits)


def plain_words(text: str) -> list[str]:
    bare = text.lower().translate(dict.fromkeys(map(ord, string.punctuation)))
    return re.sub(r"\b(an?|the)\b", " ", bare).split()


def compare(answer: str, references: Sequence[str]) -> Any:
    """Exact match and F1 in percent. As in SQuAD 2.0, no words are no answer."""
    found = plain_words(answer)
    wanted = [words for words in map(plain_words, references) if words]
    if not wanted:
        return np.full(2, 0.0 if found else 100.0)
    shares = [(Counter(found) & Counter(each)).total() / len(found + each) for each in wanted]
    return np.array([100.0 * (found in wanted), 200 * max(shares)])


def second_version_scores(
    rows: Sequence[records.Row], answers: Sequence[str], null_odds: Sequence[float]
) -> dict[str, float]:
    """The keys of the metric squad_v2, but for the thresholds. `answers` are the best ones."""
    references = [row["answers"]["text"] for row in rows]
    answered = np.array(list(map(compare, answers, references)))
    silent = np.array([compare("", each) for each in references])

    def at(threshold: float) -> Any:
        return np.where(np.array(null_odds)[:, None] > threshold, silent, answered)

    has_answer = np.array(list(map(bool, references)))
    scores: dict[str, float] = {}
    for prefix, group in (("", slice(None)), ("HasAns_", has_answer), ("NoAns_", ~has_answer)):
        exact, f1 = at(0)[group].T
        own = {"exact": exact.mean(), "f1": f1.mean(), "total": len(f1)}
        scores |= {prefix + key: value for key, value in own.items()}
    best = np.max([at(threshold).mean(0) for threshold in (-np.inf, *null_odds)], axis=0)
    return scores | {"best_exact": best[0], "best_f1": best[1]}


class UnpaddedTrainer(transformers.Trainer):  # type: ignore[misc]
    def compute_loss(self, model: Any, inputs: Any, return_outputs: bool = False, **_: Any) -> Any:
        losses, logits = zip(*(run_window(model, each) for each in inputs["windows"]), strict=True)
        loss = torch.stack(losses).mean()
        return (loss, SimpleNamespace(logits=torch.cat(logits))) if return_outputs else loss


def build_trainer(flags: Sequence[str]) -> Any:
    """For `packtrain qa FLAGS`, whose own flags must be in the form --name=value."""
    parser = transformers.HfArgumentParser([transformers.TrainingArguments])
    arguments, rest = parser.parse_args_into_dataclasses(
        [*flags, "--use_cpu", "--remove_unused_columns=false"], return_remaining_strings=True
    )
    own = dict(flag.removeprefix("--").split("=", 1) for flag in rest)
    folder = own["model_name_or_path"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    sizes = int(own["max_seq_length"]), int(own["doc_stride"])
    train, validation = (records.read(Path(own[key])) for key in ("train_file", "validation_file"))
    return UnpaddedTrainer(
        model=transformers.AutoModelForQuestionAnswering.from_pretrained(folder),
        args=arguments,
        train_dataset=[window for row in train for window in windows_of(tokenizer, row, *sizes)],
        eval_dataset=[row | {"windows": windows_of(tokenizer, row, *sizes)} for row in validation],
        data_collator=lambda windows: {"windows": windows},
    )


def evaluate(trainer: Any) -> dict[str, float]:
    """With unanswerable questions."""
    trainer.model.eval()
    losses, answers, null_odds = [], [], []
    for row in trainer.eval_dataset:
        outputs = [run_window(trainer.model, window) for window in row["windows"]]
        losses += [loss.item() for loss, _ in outputs]
        logits = [own.detach().numpy() for _, own in outputs]
        text, score = candidates(row["context"], row["windows"], logits)[0]
        answers.append(text)
        null_odds.append(float(null_score(logits) - score))
    scores = second_version_scores(trainer.eval_dataset, answers, null_odds)
    return {"loss": np.mean(losses).item()} | scores
