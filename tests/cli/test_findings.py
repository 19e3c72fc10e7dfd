"""Scores per label, the confusion matrix and the worst examples, as report.html shows them."""

import html
import math
import re

import pytest
from classify_samples import TEXTS, classifier
from harness import FIXTURES, parse_lines
from samples import lookup_loss, sentence
from seq2seq_samples import T5


def table(run, title):
    """The rows below the header, as lists of texts, without the cells that only draw."""
    page = (run.folder / "report.html").read_text(encoding="utf-8")
    body = re.search(f">{title}.*?<tbody>(.*?)</tbody>", page, re.S)[1]
    cell = r'<t[hd](?! class="meter")[^>]*>(.*?)</t[hd]>'
    return [
        [html.unescape(re.sub("<.*?>", "", text)) for text in re.findall(cell, row, re.S)]
        for row in re.findall("<tr.*?</tr>", body, re.S)
    ]


def numbers(run, title):
    return {name: [float(cell or 0) for cell in cells] for name, *cells in table(run, title)}


def assert_label_scores(run, expected):
    assert numbers(run, "Scores per label") == {
        name: pytest.approx(scores, abs=1e-4) for name, scores in expected.items()
    }


def test_ner(packtrain, data, lookup):
    sentences = ["to L/B-LOC", "P/B-LOC met L/B-PER", "P/B-PER the/I-PER L", "P/B-PER L/B-LOC"]
    run = packtrain.ner(model_name_or_path=lookup, validation_file=data(*map(sentence, sentences)))
    # From seqeval's classification_report and scikit-learn's confusion_matrix.
    assert_label_scores(run, {"LOC": [0.5, 0.6667, 0.5714, 3], "PER": [0.3333, 0.3333, 0.3333, 3]})
    assert numbers(run, "Confusion matrix") == {
        "O": [2, 0, 0, 1, 0],
        "B-PER": [0, 2, 0, 1, 0],
        "I-PER": [1, 0, 0, 0, 0],
        "B-LOC": [0, 1, 0, 2, 0],
        "I-LOC": [0, 0, 0, 0, 0],
    }
    *shown, loss = min(table(run, "Worst examples")[:2])
    assert shown == ["2", "P met L", "P/B-LOC L/B-PER", "P/B-PER L/B-LOC"]
    assert float(loss) == pytest.approx(lookup_loss(1, 2), abs=1e-4)


def test_classify(packtrain, data, tmp_path):
    names = ["a", "b", "c"]
    gold = "aabbccabcabb"
    path = data(*({"text": text, "label": label} for text, label in zip(TEXTS, gold, strict=True)))
    run = packtrain.job(
        "classify",
        model_name_or_path=classifier(tmp_path / "model", names),
        validation_file=path,
        test_file=path,
    )
    assert "".join(row["label"] for row in run.predictions) == "bbbbbaabbcbc"
    # From scikit-learn's precision_recall_fscore_support and confusion_matrix.
    assert_label_scores(
        run, {"a": [0.5, 0.25, 0.3333, 4], "b": [0.5, 0.8, 0.6154, 5], "c": [0, 0, 0, 3]}
    )
    assert numbers(run, "Confusion matrix") == {"a": [1, 2, 1], "b": [0, 4, 1], "c": [1, 2, 0]}
    losses = [-math.log(row["scores"][y]) for row, y in zip(run.predictions, gold, strict=True)]
    order = sorted(range(12), key=lambda i: -losses[i])
    assert [[*row[:4], float(row[4])] for row in table(run, "Worst examples")] == [
        [
            str(i + 1),
            TEXTS[i],
            gold[i],
            run.predictions[i]["label"],
            pytest.approx(losses[i], abs=1e-4),
        ]
        for i in order
    ]


def test_many_labels_and_long_texts_stay_bounded(packtrain, data, tmp_path):
    names = [f"c{i}" for i in range(60)]
    path = data(*({"text": "x" + "\u00e9" * 999, "label": name} for name in names + names[55:]))
    model = classifier(tmp_path / "model", names)
    run = packtrain.job("classify", model_name_or_path=model, validation_file=path)
    matrix = numbers(run, "Confusion matrix")
    assert len(matrix) == 51 and sum(matrix["c59"]) == 2 and sum(matrix["(others)"]) == 10
    assert [row[1] for row in table(run, "Worst examples")] == [
        "x" + "\u00e9" * 299 + "\u2026"
    ] * 20


def test_several_labels_a_row(packtrain, data, tmp_path):
    model = classifier(
        tmp_path / "model", ["a", "b", "c"], problem_type="multi_label_classification"
    )
    path = data(*({"text": text, "label": ["a", "c"][: i % 3]} for i, text in enumerate(TEXTS)))
    run = packtrain.job("classify", model_name_or_path=model, test_file=path)
    assert (
        ",".join("".join(row["label"]) for row in run.predictions)
        == "bc,ab,b,abc,abc,ac,a,bc,abc,abc,,"
    )
    # From scikit-learn.
    assert_label_scores(
        run, {"a": [0.5714, 0.5, 0.5333, 8], "b": [0] * 4, "c": [0.2857, 0.5, 0.3636, 4]}
    )
    for line, _, expected, predicted, _ in table(run, "Worst examples"):
        assert expected == ["", "a", "a, c"][(int(line) - 1) % 3]
        assert predicted == ", ".join(run.predictions[int(line) - 1]["label"])


def test_mlm_shows_each_masked_token_with_its_line(packtrain, text):
    words = {2: "the", 4: "in", 5: "to"}
    path = text("id,text", "1,the the the", "", "2,in in in", "3,to to to", name="text.csv")
    run = packtrain.job(
        "mlm", train_file=path, validation_file=path, max_steps=1, mlm_probability=1
    )
    rows = table(run, "Worst examples")
    assert sorted((int(row[0]), row[2]) for row in rows) == sorted([*words.items()] * 3)
    whole = "[CLS] the the the [SEP] [CLS] in in in [SEP] [CLS] to to to [SEP]"
    assert {row[1].replace("[MASK]", row[2]) for row in rows} == {whole}
    mean = sum(float(row[4]) for row in rows) / 9
    assert mean == pytest.approx(run.results["eval_loss"], abs=1e-4)


def test_seq2seq_shows_what_was_generated(packtrain):
    path = FIXTURES / "training/dev.seq2seq.jsonl"
    given = parse_lines(path.read_text(encoding="utf-8"))
    run = packtrain.job("seq2seq", model_name_or_path=T5, test_file=path, generation_max_length=6)
    rows = table(run, "Worst examples")
    assert len(rows) == len(given)
    for line, source, target, predicted, _ in rows:
        assert {"source": source, "target": target} == given[int(line) - 1]
        assert predicted == run.predictions[int(line) - 1]["text"]


def test_seq2seq_shows_no_prediction_without_generating(packtrain):
    path = FIXTURES / "training/dev.seq2seq.jsonl"
    run = packtrain.job("seq2seq", model_name_or_path=T5, validation_file=path)
    rows = table(run, "Worst examples")
    assert len(rows) == len(parse_lines(path.read_text(encoding="utf-8")))
    assert {row[3] for row in rows} == {""}
