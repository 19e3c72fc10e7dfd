"""--label_list fixes the classes and their order, and names the numbers in the data."""

import pytest
from classify_samples import TEXTS, classifier, inspect, notes_of, scores_of
from harness import flags, parse_lines
from samples import LABELS, sentence

SIDES = "west,north,south"


def rows(*labels):
    return [{"text": text, "label": label} for text, label in zip(TEXTS, labels, strict=False)]


def test_order_and_absent_classes_are_kept_and_minus_one_is_no_label(packtrain, data):
    run = packtrain.job(
        "classify",
        train_file=data(*rows(2, 1, -1, "south")),
        test_file=data(*rows(-1, -1), name="test.json"),
        label_list=SIDES,
        do_train=True,
        do_predict=True,
        max_steps=1,
    )
    assert run.labels == ["west", "north", "south"] and run.results["train_samples"] == 3
    assert len(run.predictions) == 2 and "predict_accuracy" not in run.results


@pytest.mark.parametrize(
    ("names", "labels", "expected"),
    [
        (SIDES, [0, 2.0, "1", "west", -1], ["west", "south", "north", "west", None]),
        ("1,2,3", [1, "1", 3.0, -1], ["1", "1", "3", None]),
        ("1,0", [0, 1], ["0", "1"]),
        ("-1,0,1", [-1, "-1", 0], ["-1", "-1", "0"]),
        ("1.0,1.5", [1, "1", "1.5"], ["1.0", "1.0", "1.5"]),
        (SIDES, [[0, 1], [2, 1], []], [["west", "north"], ["south", "north"], []]),
        (SIDES, [[0, 1, 1], [1, 0, 0]], [["north", "south"], ["west"]]),
    ],
)
def test_numbers_are_places_unless_they_are_names(packtrain, data, names, labels, expected):
    path = data(*rows(*labels))
    run = packtrain("inspect", "classify", "--train_file", path, f"--label_list={names}")
    assert [row.get("label") for row in parse_lines(run.stdout)] == expected


def test_soft_labels_get_the_names(packtrain, data):
    shown, _ = inspect(packtrain, data(*rows(0.25)), label_list="no,yes", soft_labels=True)
    assert shown[0]["label"] == {"no": 0.75, "yes": 0.25}


@pytest.mark.parametrize(
    ("names", "label", "message"),
    [
        (SIDES, 3, "the label 3 is not from 0 to 2"),
        (SIDES, "east", '"east" is not in --label_list'),
        ("1,2,3", "0", "as numbers are names there"),
        ("1,2,3", 0, "as numbers are names there"),
    ],
)
def test_a_label_outside_the_list_is_refused(packtrain, data, names, label, message):
    path = data(*rows(1, label))
    packtrain.refuses(
        f"{path}:2: ", message, command=["classify"], train_file=path, label_list=names
    )


def test_a_regression_has_no_list(packtrain, data):
    settings = {"train_file": data(*rows(0, 1)), "label_list": SIDES}
    packtrain.refuses("regression", command=["classify"], do_regression=True, **settings)
    assert "of 3: west, north, south" in notes_of(packtrain, **settings).stderr


def test_a_model_that_is_only_used_keeps_its_order(packtrain, data, tmp_path):
    model = classifier(tmp_path / "model", ["south", "west", "north"])
    named, numbered = (
        packtrain.job("classify", model_name_or_path=model, test_file=data(*rows(*labels)), **more)
        for labels, more in [(["west", "south"], {}), ([0, 2], {"label_list": SIDES})]
    )
    assert (scores_of(named) == scores_of(numbered)).all()
    assert named.results["predict_loss"] == numbered.results["predict_loss"]


def test_tags_are_named_and_minus_one_is_no_tag(packtrain, data):
    row = sentence("to Lima now") | {"ner_tags": [0, 3, -100]}
    names = ",".join(LABELS)
    run = packtrain("inspect", "ner", *flags(train_file=data(row), label_list=names))
    assert parse_lines(run.stdout)[0]["tags"] == ["O", "B-LOC", "-100"]
    hidden = packtrain.ner(test_file=data(row | {"ner_tags": [-1] * 3}), label_list=names)
    assert len(hidden.tags[0]) == 3 and "predict_f1" not in hidden.results
    path = data(row, row | {"ner_tags": [0, 5, 0]})
    packtrain.refuses(
        f"{path}:2: the label 5 is not from 0 to 4", train_file=path, label_list=names
    )
