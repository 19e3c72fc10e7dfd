"""Scores, losses and prediction files of fixed classifiers, worked out again from their output."""

import numpy as np
import pytest
from classify_samples import TEXTS, classifier, read_table, scores_of, table, write

approx = pytest.approx
IDS = [f"0{index}" for index in range(12)]
GOLD = np.array([0, 1, 1, 0, 1, 0, 0, 0, 1, 1, 0, 0])
NAMES = np.array(["ham", "spam"])


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classifiers")
    return {
        "single": classifier(folder / "single", list(NAMES)),
        "signed": classifier(folder / "signed", ["-1", "1"]),
        "multi": classifier(
            folder / "multi", ["a", "b"], problem_type="multi_label_classification"
        ),
        "value": classifier(folder / "value", ["LABEL_0"], problem_type="regression"),
    }


@pytest.fixture
def predict(packtrain, models, tmp_path):
    def run(model, content, command=("predict",), sample=None, **settings):
        return packtrain.job(
            *command,
            model_name_or_path=models[model],
            test_file=write(tmp_path / "test.csv", content),
            sample_submission=sample and write(tmp_path / "sample.csv", sample),
            **settings,
        )

    return run


def area(gold, scores):
    return np.mean(scores[gold == 1][:, None] > scores[gold == 0])


def test_one_class_a_row(predict):
    run = predict("single", table("id,text,label", IDS, TEXTS, NAMES[GOLD]))
    scores = scores_of(run)
    best = scores.argmax(axis=1)
    assert 0 < best.sum() < 12
    assert [list(row) for row in run.predictions] == [["id", "label", "scores"]] * 12
    assert [(row["id"], row["label"]) for row in run.predictions] == list(
        zip(IDS, NAMES[best], strict=True)
    )
    assert scores.sum(axis=1) == approx(1)
    expected = {
        "loss": -np.log(scores[range(12), GOLD]).mean(),
        "accuracy": np.mean(best == GOLD),
        "f1": 2 * (best & GOLD).sum() / (best.sum() + GOLD.sum()),
        "matthews_correlation": np.corrcoef(best, GOLD)[0, 1],
        "roc_auc": area(GOLD, scores[:, 1]),
    }
    assert {key: run.results[f"predict_{key}"] for key in expected} == approx(expected, rel=1e-4)
    assert read_table(run.folder / "predict_results.txt", "\t") == [
        ["index", "prediction"],
        *([str(index), name] for index, name in enumerate(NAMES[best])),
    ]


def test_class_weights_give_the_weighted_mean_loss(predict):
    run = predict("single", table("text,label", TEXTS, NAMES[GOLD]), class_weights="spam=3")
    losses = -np.log(scores_of(run)[range(12), GOLD])
    assert run.results["predict_loss"] == approx(np.average(losses, weights=1 + 2 * GOLD), rel=1e-4)


def test_soft_labels(predict):
    spam = np.linspace(0.05, 0.9, 12)
    run = predict("single", table("text,spam,ham", TEXTS, spam, 1 - spam), soft_labels=True)
    losses = -(np.log(scores_of(run)) * np.stack([1 - spam, spam], axis=1)).sum(axis=1)
    assert run.results["predict_loss"] == approx(losses.mean(), rel=1e-4)


def test_several_classes_a_row(predict):
    gold = np.stack([GOLD, np.roll(GOLD, 1)], axis=1)
    run = predict("multi", table("text,b,a", TEXTS, gold[:, 1], gold[:, 0]), class_weights="b=2")
    scores = scores_of(run)
    chosen = scores > 0.5
    labels = [[name for name, is_on in zip("ab", row, strict=True) if is_on] for row in chosen]
    assert [row["label"] for row in run.predictions] == labels
    expected = {
        "loss": -np.mean(gold * [1, 2] * np.log(scores) + (1 - gold) * np.log(1 - scores)),
        "f1": 2 * (chosen & gold).sum() / (chosen.sum() + gold.sum()),
        "roc_auc": np.mean([area(gold[:, i], scores[:, i]) for i in range(2)]),
    }
    assert {key: run.results[f"predict_{key}"] for key in expected} == approx(expected, rel=1e-4)
    rows = read_table(run.folder / "predict_results.txt", "\t")[1:]
    assert [cell for _, cell in rows] == list(map(str, labels))


def test_regression(predict):
    gold = np.arange(12.0)
    sample = table("id,stars", IDS, [0] * 12)
    run = predict("value", table("id,text,label", IDS, TEXTS, gold), sample=sample)
    assert [list(row) for row in run.predictions] == [["id", "label"]] * 12
    values = np.array([row["label"] for row in run.predictions])
    expected = {
        "loss": np.mean((values - gold) ** 2),
        "mse": np.mean((values - gold) ** 2),
        "pearson": np.corrcoef(values, gold)[0, 1],
        "spearmanr": np.corrcoef(values.argsort().argsort(), gold)[0, 1],
    }
    assert {key: run.results[f"predict_{key}"] for key in expected} == approx(expected, rel=1e-4)
    rows = read_table(run.folder / "predict_results.txt", "\t")[1:]
    assert [cell for _, cell in rows] == [f"{value:.3f}" for value in values]
    assert [float(cell) for _, cell in read_table(run.folder / "submission.csv")[1:]] == approx(
        values
    )


@pytest.mark.parametrize("labels", [[], [[-1] * 12]], ids=["absent", "hidden"])
def test_without_labels_nothing_is_scored(predict, labels):
    run = predict("single", table("idx,content" + ",label" * len(labels), IDS, TEXTS, *labels))
    assert [row["idx"] for row in run.predictions] == IDS
    assert not {"predict_loss", "predict_accuracy"} & run.results.keys()


def test_only_rows_with_labels_are_scored_and_unknown_ones_are_missed(predict):
    best = [row["label"] for row in predict("single", table("text", TEXTS)).predictions]
    run = predict("single", table("text,label", TEXTS, [*best[:3], "", "", *"abcdefg"]))
    assert run.results["predict_accuracy"] == approx(3 / 10)
    assert run.warnings.count("scored as missed") == 5 and "7 labels" in run.warnings


def test_numbers_are_ids_unless_the_classes_are_numbers(predict):
    content = table("text,label", TEXTS, [1] * 12)
    assert "where 0 is ham and 1 is spam" in predict("single", content).warnings
    assert predict("signed", content).warnings == ""


def test_run_glue_names_its_file_after_the_task(predict):
    content = table("sentence,label", TEXTS, NAMES[GOLD])
    run = predict("single", content, ["examples/run_glue.py"], do_predict=True, task_name="mrpc")
    assert len(read_table(run.folder / "predict_results_mrpc.txt", "\t")) == 13
    mean = (run.results["predict_accuracy"] + run.results["predict_f1"]) / 2
    assert run.results["predict_combined_score"] == approx(mean)


@pytest.mark.parametrize(
    ("model", "header", "filler", "settings", "answers"),
    [
        ("single", "Key,target", "ham", {}, lambda row: [row["label"]]),
        ("single", "Key,target", "0", {}, lambda row: [int(row["label"] == "spam")]),
        ("single", "Key,toxic", "0.5", {}, lambda row: [row["scores"]["spam"]]),
        ("single", "Key,y", "0", {"metric_name": "roc_auc"}, lambda row: [row["scores"]["spam"]]),
        ("single", "Key,Spam,Ham", "0,0", {}, lambda row: [*row["scores"].values()][::-1]),
        ("signed", "Key,target", "0", {}, lambda row: [row["label"]]),
        ("multi", "Key,a,b", "0.5,0.5", {}, lambda row: [*row["scores"].values()]),
        ("multi", "Key,tags", "a b", {}, lambda row: [" ".join(row["label"])]),
    ],
)
def test_a_submission_follows_its_sample(predict, model, header, filler, settings, answers):
    sample = table(header, IDS[::-1], [filler] * 12)
    run = predict(model, table("key,text", IDS, TEXTS), sample=sample, **settings)
    first, *rows = read_table(run.folder / "submission.csv")
    assert first == header.split(",")
    for cells, row in zip(rows, run.predictions[::-1], strict=True):
        expected = [row["key"], *answers(row)]
        found = [type(value)(cell) for cell, value in zip(cells, expected, strict=True)]
        assert found == approx(expected)


@pytest.mark.parametrize("sample", [table("Id,y", IDS, ["ham"] * 12), table("label", ["ham"] * 12)])
def test_without_ids_a_submission_is_in_the_order_of_the_test_file(predict, sample):
    run = predict("single", table("text", TEXTS), sample=sample)
    rows = read_table(run.folder / "submission.csv")[1:]
    assert [row[-1] for row in rows] == [row["label"] for row in run.predictions]


def test_long_ids_stay_exact_and_rows_beyond_the_sample_are_reported(predict):
    ids = [2**60 + index for index in range(12)]
    content = "".join(
        f'{{"id": {id}, "text": "{text}"}}\n' for id, text in zip(ids, TEXTS, strict=True)
    )
    run = predict("single", content, sample=table("id,target", ids[1:], [0] * 11))
    assert [int(row[0]) for row in read_table(run.folder / "submission.csv")[1:]] == ids[1:]
    assert "only 11 of the 12" in run.warnings


@pytest.mark.parametrize(
    ("test", "sample", "fragment"),
    [
        ("id,text\n0,We\n1,met", "id,y\n0,0\n2,0", 'the id "2" of row 2 is not among'),
        ("id,text\n0,We\n1,met", "target,id\n0,0\n0,1", "the first column must hold the ids"),
        ("id,text\n0,We\n0,met", "id,y\n0,0", 'test.csv:3: the id "0" comes twice'),
        ("id,text\n0,We", "id,ham,eggs\n0,0,0", '"eggs" is not one of the model\'s classes'),
        ("text\nWe\nmet", "id,y\n0,0", "has 1 rows and the test file 2"),
        ("text\nWe", "id,y\n", "the file has no rows"),
    ],
)
def test_a_sample_that_does_not_fit_is_refused(packtrain, models, tmp_path, test, sample, fragment):
    packtrain.refuses(
        fragment,
        command=["predict"],
        model_name_or_path=models["single"],
        test_file=write(tmp_path / "test.csv", test),
        sample_submission=write(tmp_path / "sample.csv", sample),
    )


def test_predict_refuses_what_it_would_get_wrong(packtrain, models, tmp_path):
    settings = {"command": ["predict"], "test_file": write(tmp_path / "test.csv", "text\nWe met")}
    packtrain.refuses(
        'no column "txet"', model_name_or_path=models["single"], text_column_name="txet", **settings
    )


def test_the_held_out_rows_have_each_class_in_its_share(packtrain, models, tmp_path):
    """With one text for all rows, the accuracy is the share of the class that it gets."""
    labels = ["ham"] * 36 + ["spam"] * 12
    path = write(tmp_path / "train.csv", table("text,label", TEXTS[:1] * 48, labels))
    for seed in range(3):
        run = packtrain.job(
            "classify",
            model_name_or_path=models["single"],
            train_file=path,
            do_eval=True,
            validation_split_percentage=25,
            data_seed=seed,
        )
        assert run.results["eval_samples"] == 12
        assert run.results["eval_accuracy"] in (0.25, 0.75)
