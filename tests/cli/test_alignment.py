"""Every word gets one tag, whatever the tokenizer makes of it."""

import pytest
from samples import lookup_loss

VANISHING = ["\u200b", "\u00ad", "\ufffd", ""]


@pytest.fixture
def predict(packtrain, lookup, data):
    return lambda *rows, **settings: packtrain.ner(
        model_name_or_path=lookup, test_file=data(*rows), **settings
    )


def scores(run):
    return [run.results[f"predict_{key}"] for key in ("precision", "recall", "accuracy")]


@pytest.mark.parametrize("word", VANISHING, ids=ascii)
def test_a_word_without_tokens_shifts_nothing(predict, word):
    run = predict(f"{word} Lima/B-LOC a", word)
    assert run.tags == [["O", "B-LOC", "O"], ["O"]]
    assert (run.folder / "predictions.txt").read_text() == "O B-LOC O\nO\n"
    assert scores(run) == [1, 1, 1]
    assert "words that give no token are tagged O: 2" in run.stderr


@pytest.mark.parametrize("word", VANISHING, ids=ascii)
def test_an_entity_that_starts_without_tokens_is_missed(predict, word):
    run = predict(f"{word}/B-LOC Lima/I-LOC", f"{word}/B-PER Lima/B-LOC")
    assert run.tags == [["O", "B-LOC"]] * 2
    assert scores(run) == pytest.approx([1 / 2, 1 / 3, 1 / 4])
    assert run.results["predict_loss"] == pytest.approx(lookup_loss(1, 1), rel=1e-4)


def test_special_tokens_in_the_text_are_words(predict):
    assert predict("[PAD] [SEP] L/B-LOC [CLS]").tags == [["O", "O", "B-LOC", "O"]]


def test_a_word_with_spaces_gets_one_tag(predict):
    assert predict({"tokens": ["L P", "a"]}).tags == [["B-LOC", "O"]]


def test_an_empty_sentence_keeps_its_line(predict):
    run = predict({"tokens": []}, {"tokens": ["L"]})
    assert run.tags == [[], ["B-LOC"]]
    assert (run.folder / "predictions.txt").read_text() == "\nB-LOC\n"


def test_label_all_tokens_scores_every_piece(predict):
    # Each word is two pieces, and the model calls every second piece I-LOC.
    row = "Lq/B-LOC Pq/B-PER aq"
    assert scores(predict(row)) == [1, 1, 1]
    run = predict(row, label_all_tokens=True)
    assert run.results["predict_accuracy"] == pytest.approx(4 / 6)
    assert run.results["predict_loss"] == pytest.approx(lookup_loss(4, 2), rel=1e-4)
    assert run.tags == [["B-LOC", "B-PER", "O"]]


@pytest.mark.parametrize(("all_tokens", "right", "wrong"), [(False, 2, 0), (True, 3, 1)])
def test_training_sees_the_same_labels(packtrain, lookup, data, all_tokens, right, wrong):
    """The last row is there for its tags, so that the model keeps its classes."""
    path = data("Lq/B-LOC \u200b/B-LOC a/-100 Pq/B-PER", "a a/I-PER a/I-LOC")
    run = packtrain.train(
        model_name_or_path=lookup,
        train_file=path,
        max_train_samples=1,
        max_steps=1,
        label_all_tokens=all_tokens,
    )
    assert run.results["train_loss"] == pytest.approx(lookup_loss(right, wrong), rel=1e-4)
    assert "words that give no token are not trained on: 1" in run.stderr


@pytest.mark.parametrize("ignored", [-100, "-100"])
def test_ignored_words_are_predicted_but_not_scored(predict, ignored):
    run = predict({"tokens": ["P", "L"], "ner_tags": [ignored, "B-LOC"]})
    assert run.tags == [["B-PER", "B-LOC"]]
    assert scores(run) == [1, 1, 1]
    assert run.results["predict_loss"] == pytest.approx(lookup_loss(1, 0), rel=1e-4)
