"""A trained head keeps its meaning, and nothing is cut or dropped on the way to it."""

import json

import numpy as np
import pytest
from classify_samples import SIDES, TEXTS, classifier, inspect, read_table, scores_of, table, write
from harness import BERT, FIXTURES, read_json, read_weights
from samples import EMBEDDINGS, VOCABULARY, copy_model
from seq2seq_samples import T5, notes_of

approx = pytest.approx
NLI = ["NEUTRAL", "ENTAILMENT", "CONTRADICTION"]
STILL = {"learning_rate": 0, "max_steps": 1, "do_train": True}
LONG = FIXTURES / "cut-at-128/model"


@pytest.fixture
def labelled(tmp_path):
    return lambda labels: write(tmp_path / "a.csv", table("text,label", TEXTS, labels))


@pytest.mark.parametrize("listed", [None, "contradiction,entailment,neutral"])
def test_classes_are_matched_by_name_in_any_case(packtrain, tmp_path, labelled, listed):
    model = classifier(tmp_path / "model", NLI)
    before = packtrain.job("predict", model_name_or_path=model, test_file=labelled([""] * 12))
    path = labelled([row["label"].lower() for row in before.predictions])
    train = FIXTURES / "layouts/lower-case-labels.csv"
    settings = {
        "train_file": write(tmp_path / "b.csv", train.read_text().replace("hypothesis", "id")),
        "label_list": listed,
    }
    run = packtrain.job(
        "classify", model_name_or_path=model, test_file=path, do_predict=True, **settings, **STILL
    )
    assert run.labels == (listed.split(",") if listed else NLI)
    assert run.results["predict_accuracy"] == 1
    assert scores_of(run) == approx(
        scores_of(before)[:, ::-1] if listed else scores_of(before), abs=1e-6
    )


@pytest.mark.parametrize(
    ("stored", "labels", "is_kept"),
    [
        (["ham", "spam"], ["north", "south"], False),
        (["LABEL_0", "LABEL_1"], ["north", "south"], False),
        (["LABEL_0", "LABEL_1"], [0, 1], True),
        (["ham", "spam"], [0, 1], True),
    ],
)
def test_a_head_is_kept_only_for_its_own_classes(
    packtrain, tmp_path, labelled, stored, labels, is_kept
):
    model = classifier(tmp_path / "model", stored)
    run = packtrain.job(
        "classify", model_name_or_path=model, train_file=labelled(labels * 6), **STILL
    )
    same = {
        name: np.array_equal(value, run.weights[name])
        for name, value in read_weights(model).items()
    }
    assert (same["classifier.weight"], same["bert.pooler.dense.weight"]) == (is_kept, True)


def test_a_model_is_not_scored_on_other_classes(packtrain, tmp_path, labelled):
    model = classifier(tmp_path / "model", ["ham", "spam"])
    settings = {"model_name_or_path": model, "test_file": labelled([0, 1]), "label_list": "pos,neg"}
    packtrain.refuses("--label_list with the model's names", command=["predict"], **settings)


@pytest.mark.parametrize("gold", [[0, 1, 1], [0.1, 0.9, 0.6]], ids=["classes", "soft"])
def test_one_logit_is_trained_with_binary_cross_entropy(packtrain, tmp_path, labelled, gold):
    model = classifier(
        tmp_path / "model", ["LABEL_0"], hidden_dropout_prob=0, attention_probs_dropout_prob=0
    )
    plain = packtrain.job("predict", model_name_or_path=model, test_file=labelled([""] * 12))
    chance = 1 / (1 + np.exp(-np.array([row["label"] for row in plain.predictions])))
    gold = np.array(gold * 4)
    path = labelled(gold)
    settings = STILL | {"per_device_train_batch_size": 12, "do_predict": True}
    run = packtrain.job(
        "classify", model_name_or_path=model, train_file=path, test_file=path, **settings
    )
    loss = -np.mean(gold * np.log(chance) + (1 - gold) * np.log(1 - chance))
    assert (run.results["train_loss"], run.results["predict_loss"]) == approx(
        (loss, loss), rel=1e-4
    )
    assert np.array_equal(
        run.weights["classifier.weight"], read_weights(model)["classifier.weight"]
    )
    assert run.labels == ["LABEL_0"] and "problem_type" not in read_json(run.folder / "config.json")
    again = packtrain.job("predict", model_name_or_path=run.folder, test_file=labelled([""] * 12))
    assert [row["scores"]["1"] for row in again.predictions] == approx(chance, rel=1e-4)


def test_one_logit_still_learns_other_values_as_a_regression(packtrain, tmp_path, labelled):
    model = classifier(tmp_path / "model", ["LABEL_0"])
    run = packtrain.job(
        "classify", model_name_or_path=model, train_file=labelled([0.5, 4] * 6), **STILL
    )
    assert read_json(run.folder / "config.json")["problem_type"] == "regression"


def test_columns_with_a_single_one_are_one_class_a_row(packtrain, tmp_path):
    columns = [[int(row % 3 == column) for row in range(12)] for column in range(3)]
    path = write(tmp_path / "a.csv", table("id,text,tie,won,lost", range(12), TEXTS, *columns))
    sample = write(tmp_path / "sample.csv", table("id,won,lost,tie", range(12), *columns))
    settings = {
        "train_file": path,
        "test_file": path,
        "sample_submission": sample,
        "do_predict": True,
    }
    run = packtrain.job("classify", **settings, **STILL)
    rows = read_table(run.folder / "submission.csv")[1:]
    assert [sum(map(float, row[1:])) for row in rows] == approx([1] * 12)


@pytest.mark.parametrize(
    ("name", "cell"), [("=2+2", "'=2+2"), ("@a", "'@a"), ("-1", "-1"), ("+", "+")]
)
def test_a_label_is_no_formula_in_a_table(packtrain, tmp_path, name, cell):
    model = classifier(tmp_path / "model", [name, name + "0"])
    test = write(tmp_path / "a.csv", "id,text\n=A1,We met Tom\n")
    sample = write(tmp_path / "sample.csv", "id,answer\n=A1,some\n")
    run = packtrain.job(
        "predict", model_name_or_path=model, test_file=test, sample_submission=sample
    )
    cell += run.predictions[0]["label"].removeprefix(name)
    assert read_table(run.folder / "submission.csv")[1] == ["=A1", cell]
    assert read_table(run.folder / "predict_results.txt", "\t")[1] == ["0", cell]


@pytest.mark.parametrize(
    ("task", "length"), [("classify", 152), ("run_classification.py", 128), ("run_glue.py", 128)]
)
def test_only_a_script_cuts_by_default(packtrain, data, task, length):
    path = data({"text": "the " * 150, "label": 0}, {"text": "and", "label": 1})
    run = packtrain.job(task, model_name_or_path=LONG, train_file=path, **STILL)
    assert f"longest {length}, " in run.stderr
    assert (f"{path}:1: 1 of 2 texts are cut at 128 tokens" in run.warnings) == (length == 128)
    rows, _ = inspect(packtrain, None, test_file=path, model_name_or_path=run.folder)
    assert len(rows[0]["input_ids"]) == length


def test_a_long_target_is_not_cut_by_default(packtrain, data):
    path = data({"source": "a dog", "target": "dog " * 200})
    run = notes_of(packtrain, train_file=path, test_file=path)
    assert "0 cut" in run.stderr and "0 to 202 tokens" in run.stderr
    rows, _ = inspect(packtrain, path, "run_summarization.py", model_name_or_path=T5)
    assert len(rows[0]["labels"]) == 128


@pytest.mark.parametrize(
    "lines", [["text", '"to L-P,the"', "的a"], ["to L-P,the", "的a"]], ids=["column", "txt"]
)
def test_raw_text_is_split_as_the_tokenizer_splits_it(packtrain, lookup, text, lines):
    path = text(*lines, name="a.csv" if len(lines) == 3 else "a.txt")
    first, second = packtrain.job("predict", model_name_or_path=lookup, test_file=path).predictions
    assert first["tokens"] == ["to", "L", "-", "P", ",", "the"]
    assert first["tags"] == ["O", "B-LOC", "O", "B-PER", "O", "O"]
    assert second["tokens"] == ["的", "a"]


def test_an_added_token_gets_a_row(packtrain, tmp_path):
    model = copy_model(tmp_path / "model")
    tokenizer = read_json(model / "tokenizer.json")
    tokenizer["added_tokens"].append(
        tokenizer["added_tokens"][0] | {"id": len(VOCABULARY), "content": "<url>"}
    )
    (model / "tokenizer.json").write_text(json.dumps(tokenizer))
    path = write(
        tmp_path / "a.csv", table("text,label", (f"{text} <url>" for text in TEXTS), SIDES)
    )
    run = packtrain.job("classify", model_name_or_path=model, train_file=path, **STILL)
    old = read_weights(BERT)[EMBEDDINGS]
    assert run.weights[EMBEDDINGS] == approx(np.vstack([old, old.mean(axis=0)]), abs=1e-6)
    assert read_json(run.folder / "config.json")["vocab_size"] == len(VOCABULARY) + 1


def test_a_model_for_pairs_is_not_given_one_text(packtrain, tmp_path):
    saved = {"text": ["query"], "text_pair": ["passage"], "delimiter": " ", "label": ["label"]}
    model = classifier(tmp_path / "model", ["a", "b"], packtrain_columns=saved)
    path = write(tmp_path / "a.csv", "q,passage\nwho,We met Tom\n")
    packtrain.refuses(
        "--text_pair_column_name", command=["predict"], model_name_or_path=model, test_file=path
    )


@pytest.mark.parametrize("task", ["ner", "seq2seq"])
def test_any_task_holds_rows_out_on_request(packtrain, task):
    model, name = (BERT, "train.conll") if task == "ner" else (T5, "train.seq2seq.jsonl")
    settings = {
        "model_name_or_path": model,
        "train_file": FIXTURES / "training" / name,
        "max_steps": 1,
    }
    whole, split = (
        packtrain.job(task, **settings, validation_split_percentage=p) for p in (None, 25)
    )
    count = whole.results["train_samples"]
    assert "eval_loss" not in whole.results and abs(split.results["eval_samples"] - count / 4) <= 1
    assert split.results["train_samples"] + split.results["eval_samples"] == count
