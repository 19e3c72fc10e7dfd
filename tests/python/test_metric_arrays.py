"""compute_metrics functions, written as in Transformers' scripts, agree with packtrain's scores."""

import json

import numpy as np
import packtrain
import pytest
from python_samples import BERT, FIXTURES, T5, TEXTS

DATA = FIXTURES / "training"


@pytest.fixture
def evaluate(tmp_path):
    """Gives the scores, the predictions and the label ids. With max_steps, it trains first."""

    def run(task, model, rows, **options):
        seen = []
        options |= {
            "compute_metrics": lambda prediction: seen.extend(prediction) or {},
            "device": "cpu",
        }
        if "max_steps" not in options:
            return packtrain.evaluate(model, rows, **options), *seen
        result = packtrain.train(task, model, rows, rows, output_dir=tmp_path / "out", **options)
        return result.metrics, *seen

    return run


def cross_entropy(logits, labels):
    return np.mean(np.log(np.exp(logits).sum(-1)) - logits[np.arange(len(labels)), labels])


def test_ner_has_a_row_for_each_sentence_however_it_is_windowed(evaluate):
    scores, logits, labels = evaluate("ner", BERT, DATA / "dev.conll", max_seq_length=12)
    assert logits.shape == (13, labels.shape[1], 5) and labels.shape[1] > 12
    assert [label for label in labels[0] if label != -100] == [1, 2, 0, 0, 3, 0]
    assert labels[1].tolist() == [-100, 3] + [-100] * (labels.shape[1] - 2)
    scored = labels != -100
    assert (np.argmax(logits, axis=2) == labels)[scored].mean() == pytest.approx(
        scores["eval_accuracy"]
    )
    assert cross_entropy(logits[scored], labels[scored]) == pytest.approx(scores["eval_loss"], 1e-5)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["b", "a", "c"], [1, 0, 2]),
        ([["b"], [], ["a", "b"]], [[0, 1], [0, 0], [1, 1]]),
        ([0.5, 2, -3],) * 2,
    ],
)
def test_classify_has_logits_and_labels(evaluate, given, expected):
    rows = [{"text": text, "label": label} for text, label in zip(TEXTS, given, strict=False)]
    scores, logits, labels = evaluate("classify", BERT, rows, max_steps=1)
    assert labels.tolist() == expected
    if labels.ndim == 2:
        loss = np.mean(np.logaddexp(0, logits) - labels * logits)
    elif labels.dtype.kind == "f":
        loss = np.mean((np.squeeze(logits, 1) - labels) ** 2)
    else:
        loss = cross_entropy(logits, labels)
    assert loss == pytest.approx(scores["eval_loss"], 1e-5)


def test_mlm_has_ids(evaluate):
    rows = [{"text": "the the the the the in the the"}, {"text": "the the"}] * 4
    options = {"max_steps": 20, "learning_rate": 0.05, "line_by_line": True, "mlm_probability": 0.5}
    scores, ids, labels = evaluate("mlm", BERT, rows, **options)
    assert ids.shape == labels.shape == (8, 10) and (labels[1, 3:] == -100).all()
    assert 0 < scores["eval_accuracy"] < 1
    assert (ids == labels)[labels != -100].mean() == pytest.approx(scores["eval_accuracy"])


def test_seq2seq_has_generated_ids_after_the_start_token(evaluate):
    pieces = json.loads((T5 / "tokenizer.json").read_text())["model"]["vocab"]
    options = {"predict_with_generate": True, "generation_max_length": 6}
    scores, ids, labels = evaluate("seq2seq", T5, DATA / "dev.seq2seq.jsonl", **options)
    assert (ids[:, 0] == 0).all() and (ids >= 0).all()
    assert np.count_nonzero(ids, axis=1).mean() == pytest.approx(scores["eval_gen_len"])
    first = json.loads((DATA / "dev.seq2seq.jsonl").read_text().splitlines()[0])["target"]
    spelled = "".join(pieces[label][0] for label in labels[0] if label != -100)
    assert spelled.replace("\u2581", " ") == f" {first}</s>"


def test_clm_has_the_likeliest_id_before_each_label(evaluate):
    rows = [
        {"prompt": "in", "completion": " the the the"},
        {"prompt": "Oslo is in", "completion": " the"},
    ]
    scores, ids, labels = evaluate("clm", FIXTURES / "llama", rows, max_steps=5, learning_rate=0.02)
    assert ids.shape == labels.shape and (labels != -100).sum(axis=1).tolist() == [4, 2]
    ids, labels = ids[:, :-1], labels[:, 1:]
    assert 0 < scores["eval_accuracy"] < 1
    assert (ids == labels)[labels != -100].mean() == pytest.approx(scores["eval_accuracy"])
