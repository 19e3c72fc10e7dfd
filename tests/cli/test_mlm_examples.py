"""How text becomes masked examples, as `inspect mlm` shows it."""

import gzip
import itertools
import json

import pytest
from harness import BERT, FIXTURES, flags, parse_lines
from mlm_samples import TEXT, WORDS, vocabulary_of
from samples import VOCABULARY

CLS, SEP, MASK, UNK = (VOCABULARY[f"[{name}]"] for name in ("CLS", "SEP", "MASK", "UNK"))
UNSCORED = -100


@pytest.fixture
def inspect(packtrain):
    def run(*files, **settings):
        settings = {"model_name_or_path": BERT} | settings
        train = ["--train_file", *files] if files else []
        return parse_lines(packtrain("inspect", "mlm", *train, *flags(**settings)).stdout)

    return run


def framed(line):
    return [CLS, *(VOCABULARY[word] for word in line.split()), SEP]


def column(rows, key):
    return [row[key] for row in rows]


def joined(rows, key):
    return list(itertools.chain(*column(rows, key)))


def test_by_line_drops_blank_rows_and_cuts_on_the_right(inspect, text):
    rows = inspect(text("the and", "", " \t", " ".join(WORDS)), line_by_line=True, max_seq_length=6)
    assert column(rows, "line") == [1, 4]
    assert column(rows, "input_ids") == [framed("the and"), framed("the and to in")]


@pytest.mark.parametrize("length", [3, 4, 7, 13, 64])
def test_blocks_hold_every_token_once(inspect, text, length):
    """More rows than the 1000 at which run_mlm.py starts afresh."""
    lines = [" ".join(WORDS[: index % 11]) for index in range(1, 1102)]
    stream = [(number, token) for number, line in enumerate(lines, 1) for token in framed(line)]
    rows = inspect(text(*lines), max_seq_length=length)
    blocks = [stream[start : start + length] for start in range(0, len(stream), length)]
    assert column(rows, "input_ids") == [[token for _, token in block] for block in blocks]
    assert column(rows, "line") == [block[0][0] for block in blocks]
    assert not {CLS, SEP} & set(joined(rows, "labels"))


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
@pytest.mark.parametrize("by_line", [True, False])
def test_no_position_is_past_the_table(inspect, text, family, by_line):
    path, model = text("the " * 600), FIXTURES / family
    for asked in (None, 65, 66):
        rows = inspect(path, model_name_or_path=model, max_seq_length=asked, line_by_line=by_line)
        assert len(rows[0]["input_ids"]) == 64


def test_the_limit_counts_examples(inspect):
    for by_line in (True, False):
        rows = inspect(TEXT, line_by_line=by_line)
        assert inspect(TEXT, line_by_line=by_line, max_train_samples=3) == rows[:3]


def assert_share(count, total, share):
    assert abs(count - total * share) <= 4 * (total * share * (1 - share)) ** 0.5


@pytest.mark.parametrize(
    ("settings", "chosen", "masked", "random"),
    [
        ({}, 0.15, 0.8, 0.1),
        ({"line_by_line": True}, 0.15, 0.8, 0.1),
        ({"whole_word_mask": True}, 0.15, 0.8, 0.1),
        ({"mlm_probability": 1, "mask_replace_prob": 1, "random_replace_prob": 0}, 1, 1, 0),
        (
            {"mlm_probability": 0.4, "mask_replace_prob": 0.2, "random_replace_prob": 0.7},
            0.4,
            0.2,
            0.7,
        ),
    ],
)
def test_shares(inspect, text, settings, chosen, masked, random):
    rows = inspect(text(*[" ".join(WORDS) + " ☃"] * 4000), **settings)
    keys = ("input_ids", "masked_ids", "labels")
    tokens = list(zip(*(joined(rows, key) for key in keys), strict=True))
    assert all(shown == true for true, shown, label in tokens if label == UNSCORED)
    targets = [(true, shown) for true, shown, label in tokens if label != UNSCORED]
    assert {true for true, _ in targets} == {UNK, *(VOCABULARY[word] for word in WORDS)}
    assert_share(len(targets), 11 * 4000, chosen)
    by_chance = random / len(VOCABULARY)
    assert_share(sum(shown == MASK for _, shown in targets), len(targets), masked + by_chance)
    kept = sum(shown == true for true, shown in targets)
    assert_share(kept, len(targets), 1 - masked - random + by_chance)
    if random > 0.5:
        assert {shown for _, shown in targets} == set(VOCABULARY.values())


@pytest.mark.parametrize(
    ("family", "starts_word"),
    [
        ("bert", lambda piece: not piece.startswith("##")),
        ("roberta", lambda piece: piece.startswith("Ġ")),
        ("xlm-roberta", lambda piece: piece.startswith("▁")),
    ],
    ids=["WordPiece", "BPE", "Unigram"],
)
def test_whole_words(inspect, text, family, starts_word):
    starts = {index for piece, index in vocabulary_of(family).items() if starts_word(piece)}
    path = text(*["Lindqvist walked to the harbour"] * 500)

    def words(whole):
        """For each word, whether its pieces are chosen."""
        found = []
        settings = {"line_by_line": True, "whole_word_mask": whole}
        for row in inspect(path, model_name_or_path=FIXTURES / family, **settings):
            for place in range(1, len(row["labels"]) - 1):
                if place == 1 or row["input_ids"][place] in starts:
                    found.append(set())
                found[-1].add(row["labels"][place] != UNSCORED)
        return found

    whole = words(True)
    assert len(whole) == 5 * 500
    assert {True, False} not in whole and {True, False} in words(False)
    assert_share(whole.count({True}), len(whole), 0.15)


def test_the_seed_changes_the_masks_of_training_only(inspect):
    assert inspect(TEXT, seed=1) == inspect(TEXT, seed=1) != inspect(TEXT, seed=2)
    assert inspect(validation_file=TEXT, seed=1) == inspect(validation_file=TEXT, seed=2)


LINES = ["the old , and it", "was in", "to it"]
JSON_LINES = "".join(json.dumps({"id": 1, "text": line}) + "\n" for line in LINES)
FORMS = {
    "text.csv": 'id,text\r\n1,"the old , and it"\r\n2,was in\r\n3,to it\r\n'.encode("utf-8-sig"),
    "other.csv": b'id;Content\n1;the old , and it\n2;was in\n3;""\n4;to it\n',
    "bare.csv": b'text\n"the old , and it"\nwas in\nto it',
    "text.jsonl": JSON_LINES.encode(),
    "text.txt.gz": gzip.compress("\n".join(LINES).encode()),
    "wide.txt": "\r\n".join(LINES).encode("utf-16"),
}


@pytest.mark.parametrize("name", FORMS)
def test_formats(inspect, tmp_path, name):
    (tmp_path / name).write_bytes(FORMS[name])
    rows = inspect(tmp_path / name, line_by_line=True)
    assert column(rows, "input_ids") == list(map(framed, LINES))
    assert column(inspect(tmp_path / name, model_name_or_path=None), "text") == LINES


def test_several_files_are_one_text(inspect, text, tmp_path):
    first, second = text(LINES[0], name="a.txt"), text("text", *LINES[1:], name="b.csv")
    expected = column(inspect(text(*LINES), max_seq_length=5), "masked_ids")
    for files in ([first, second], [f"{first},{second}"], [tmp_path / "[ab].*"]):
        assert column(inspect(*files, max_seq_length=5), "masked_ids") == expected


def test_the_token_cache_is_keyed_by_content_and_tokenizer(inspect, text, tmp_path):
    def entries(path, **settings):
        inspect(path, cache_dir=tmp_path / "cache", **settings)
        return {entry.stat().st_ino for entry in (tmp_path / "cache/packtrain/tokens").iterdir()}

    path = text(*LINES)
    first = entries(path)
    assert len(first) == 1
    assert entries(text(*LINES, name="moved.txt"), line_by_line=True, max_seq_length=5) == first
    assert entries(path, overwrite_cache=True).isdisjoint(first)
    assert len(entries(path, model_name_or_path=FIXTURES / "roberta")) == 2
    assert len(entries(text(*LINES[::-1]))) == 3
