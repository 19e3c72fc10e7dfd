"""A long sentence goes through the model in overlapping windows, which tag each word once."""

import random

import pytest
from harness import BERT, FIXTURES, parse_lines
from samples import VOCABULARY, lookup_loss

LETTERS = [piece for piece in VOCABULARY if len(piece) == 1][:16]


@pytest.fixture
def predict(packtrain, lookup, data):
    return lambda *rows, **settings: packtrain.ner(
        model_name_or_path=lookup, test_file=data(*rows), max_seq_length=10, **settings
    )


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
@pytest.mark.parametrize(("asked", "used"), [(None, 64), (63, 63), (64, 64), (65, 64), (514, 64)])
def test_no_position_is_past_the_table(packtrain, data, family, asked, used):
    path = data(" ".join(["The"] * 600))
    run = packtrain.inspect(path, model_name_or_path=FIXTURES / family, max_seq_length=asked)
    assert max(map(len, parse_lines(run.stdout)[0]["windows"])) == used
    assert ("using 64" in run.warnings) == (asked is not None and asked > used)


def test_a_quarter_on_each_side_is_context(packtrain, data):
    path = data(" ".join(LETTERS), " ".join(LETTERS[:8]))
    run = packtrain.inspect(path, model_name_or_path=BERT, max_seq_length=10)
    long, short = parse_lines(run.stdout)
    ids = [VOCABULARY[letter] for letter in LETTERS]
    assert [window[1:-1] for window in long["windows"]] == [ids[:8], ids[4:12], ids[8:]]
    assert "windows" not in short


@pytest.mark.parametrize("all_tokens", [False, True])
def test_every_word_is_scored_once(predict, all_tokens):
    """The model calls later pieces I-LOC, which is right only after B-LOC."""
    choose = random.Random(0)
    tags = {"L": "B-LOC", "P": "B-PER", "a": "O"}
    rows = [
        [choose.choice("LPa") + "q" * choose.choice([0, 0, 0, 1, 2, 7]) for _ in range(count)]
        for count in (*range(1, 30), 600)
    ]
    expected = [[tags[word[0]] for word in row] for row in rows]
    records = [{"tokens": row, "ner_tags": gold} for row, gold in zip(rows, expected, strict=True)]
    run = predict(*records, label_all_tokens=all_tokens)
    assert run.tags == expected
    assert run.results["predict_samples"] == len(rows)
    words = [word for row in rows for word in row]
    right = len(words) + all_tokens * sum(len(word) - 1 for word in words if word[0] == "L")
    wrong = all_tokens * sum(len(word) - 1 for word in words if word[0] != "L")
    assert run.results["predict_accuracy"] == pytest.approx(right / (right + wrong))
    assert run.results["predict_loss"] == pytest.approx(lookup_loss(right, wrong), rel=1e-4)
    assert "go in overlapping windows" in run.stderr


@pytest.mark.parametrize("all_tokens", [False, True])
def test_a_word_longer_than_a_window_is_cut(predict, all_tokens):
    long = "L" + "q" * 30
    run = predict(f"P/B-PER \u200b {long}/B-LOC \u200b P/B-PER a", label_all_tokens=all_tokens)
    assert run.tags == [["B-PER", "O", "B-LOC", "O", "B-PER", "O"]]
    assert run.results["predict_accuracy"] == 1
    assert "longest 10, 1 cut" in run.stderr


def test_training_sees_every_word_once(packtrain, lookup, data):
    """The last row is there for its tags, so that the model keeps its classes."""
    path = data("L/B-LOC " * 13 + "L/B-PER P/B-PER a", "a a/I-PER a/I-LOC")
    run = packtrain.train(
        model_name_or_path=lookup,
        train_file=path,
        max_train_samples=1,
        max_steps=1,
        max_seq_length=10,
    )
    assert run.results["train_loss"] == pytest.approx(lookup_loss(15, 1), rel=1e-4)
    assert run.results["train_samples"] == 1
