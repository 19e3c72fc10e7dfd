"""Derives the other tasks' files of the stored references from their CoNLL files.

Every label follows from a rule, and means nothing.
"""

import random

import conll
import records
from stored_cases import FIXTURES

CLASSES = ("longer", "shorter", "similar")
TOPICS = ("person", "place", "question")
# A pad token in a text gets no gradient from the lookup, and RoBERTa gives it no position.
# These lines come first, to be in the first batch.
AWKWARD_LINES = (
    "The <pad> sign said [PAD] and <pad> in Oslo .",
    "Ｏslo's ﬁrst café  opened in the rain .",
)


def pair_row(first: conll.Sentence, second: conll.Sentence) -> records.Row:
    excess = len(first.words) - len(second.words)
    tags = first.tags[:3] + second.tags[:3]
    present = ("B-PER" in tags, "B-LOC" in tags, "?" in first.words + second.words)
    return {
        "sentence1": " ".join(first.words),
        "sentence2": " ".join(second.words),
        "label": "longer" if excess > 2 else "shorter" if excess < -2 else "similar",
        "topics": [topic for topic, found in zip(TOPICS, present, strict=True) if found],
        "score": excess / 8,
        "share": round(len(first.words) / (len(first.words) + len(second.words) + 0.5), 2),
    }


def seq2seq_row(sentence: conll.Sentence) -> records.Row:
    """The names backwards, or the first word. A lone word's target is longer than it."""
    names = [word for word, tag in zip(*sentence, strict=True) if tag != "O"]
    target = names[::-1] or sentence.words[:1]
    if len(sentence.words) == 1:
        target = ["one", *target, "two"]
    return {"source": " ".join(sentence.words), "target": " ".join(target)}


def question_row(first: conll.Sentence, second: conll.Sentence) -> records.Row:
    """Asks for the last place and the word after it. The longer contexts take several windows."""
    words, tags = first.words + second.words[:4], first.tags + second.tags[:4]
    places = [index for index, tag in enumerate(tags) if tag == "B-LOC"][-1:]
    answers = {
        "text": [" ".join(words[index : index + 2]) for index in places],
        "answer_start": [len(" ".join([*words[:index], ""])) for index in places],
    }
    return {"question": " Where ?", "context": " ".join(words), "answers": answers}


def write() -> None:
    folder = FIXTURES / "training"
    for split in ("train", "dev"):
        sentences = conll.read(folder / f"{split}.conll")
        partners = random.Random(0).sample(sentences, len(sentences))
        records.write(folder / f"{split}.jsonl", list(map(pair_row, sentences, partners)))
        lines = [" ".join(sentence.words) for sentence in sentences]
        records.write_lines(folder / f"{split}.txt", [*AWKWARD_LINES, *lines])
        records.write(folder / f"{split}.seq2seq.jsonl", list(map(seq2seq_row, sentences)))
        records.write(folder / f"{split}.qa.jsonl", list(map(question_row, sentences, partners)))
