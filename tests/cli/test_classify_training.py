"""Each kind of problem is learnt, saved, and then used by `predict` without flags."""

import pytest
from classify_samples import SIDES, TEXTS, classifier, read_table, scores_of, table, write
from harness import read_json

IS_SOUTH = [int(side == "south") for side in SIDES]
IS_NORTH = [1 - value for value in IS_SOUTH]
LEARN = {"per_device_train_batch_size": 12, "max_steps": 60, "learning_rate": 0.01}


@pytest.mark.parametrize(
    ("columns", "settings", "problem", "labels", "score"),
    [
        ({"side": SIDES}, {}, "single_label_classification", ["north", "south"], "accuracy"),
        (
            {"s": IS_SOUTH, "n": IS_NORTH},
            {"label_column_names": "s,n", "multi_label": True},
            "multi_label_classification",
            ["s", "n"],
            "f1",
        ),
        (
            {"toxic": [0.1 + 0.8 * value for value in IS_SOUTH]},
            {"soft_labels": True},
            "single_label_classification",
            ["0", "1"],
            "roc_auc",
        ),
        ({"stars": [v + 0.5 for v in IS_SOUTH]}, {}, "regression", ["LABEL_0"], "pearson"),
    ],
    ids=["single", "multi", "soft", "regression"],
)
def test_a_trained_model_predicts_as_it_was_evaluated(
    packtrain, tmp_path, columns, settings, problem, labels, score
):
    path = write(
        tmp_path / "data.csv", table(",".join(["text", *columns]), TEXTS, *columns.values())
    )
    run = packtrain.job("classify", train_file=path, validation_file=path, **LEARN, **settings)
    config = read_json(run.folder / "config.json")
    assert config["architectures"] == ["BertForSequenceClassification"]
    assert (config["problem_type"], run.labels) == (problem, labels)
    assert run.results[f"eval_{score}"] > 0.95
    again = packtrain.job("predict", model_name_or_path=run.folder, test_file=path)
    for key in ("loss", score):
        assert again.results[f"predict_{key}"] == pytest.approx(run.results[f"eval_{key}"])


def test_predict_joins_the_columns_that_training_joined(packtrain, tmp_path):
    starts, ends = zip(*(text.split(" ", 1) for text in TEXTS), strict=True)
    path = write(tmp_path / "data.csv", table("title,text,label", starts, ends, SIDES))
    run = packtrain.job(
        "examples/run_classification.py",
        train_file=path,
        test_file=path,
        text_column_names="title,text",
        do_train=True,
        do_predict=True,
        **LEARN | {"max_steps": 1},
    )
    again = packtrain.job("predict", model_name_or_path=run.folder, test_file=path)
    assert 'taking the text from "title", "text"' in again.stderr
    assert scores_of(again) == pytest.approx(scores_of(run))


def test_a_competition_with_other_columns_in_its_test_file(packtrain, tmp_path):
    ids = range(12)
    train = table("id,comment_text,toxic,insult", ids, TEXTS, IS_SOUTH, IS_NORTH)
    test = table("id,content,lang", ids, TEXTS, ["en"] * 12)
    run = packtrain.job(
        "classify",
        train_file=write(tmp_path / "train.csv", train),
        test_file=write(tmp_path / "test.csv", test),
        sample_submission=write(tmp_path / "sample.csv", table("id,toxic", ids, [0.5] * 12)),
        text_column_names="comment_text",
        label_column_name="toxic",
        validation_split_percentage=0,
        **LEARN,
    )
    assert 'test.csv: taking the text from "content", no labels' in run.stderr
    assert [round(float(p)) for _, p in read_table(run.folder / "submission.csv")[1:]] == IS_SOUTH


def test_training_on_fewer_classes_replaces_the_head(packtrain, tmp_path):
    model = classifier(tmp_path / "model", ["east", "north", "south"])
    path = write(tmp_path / "data.csv", table("text,label", TEXTS, SIDES))
    settings = LEARN | {"max_steps": 1, "do_train": True}
    run = packtrain.job("classify", model_name_or_path=model, train_file=path, **settings)
    assert "Newly initialised weights: classifier.weight" in run.stderr
    assert run.labels == ["north", "south"]
