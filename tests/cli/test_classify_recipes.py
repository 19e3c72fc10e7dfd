"""A competition's scores, several targets, row weights and the side at which texts are cut."""

import numpy as np
import pytest
from classify_samples import (
    SIDES,
    TEXTS,
    classifier,
    inspect,
    read_table,
    scores_of,
    table,
    write,
)
from harness import BERT, FIXTURES, TRAIN, assert_same_change, read_json, read_weights
from samples import read_conll, write_lines

approx = pytest.approx
IDS = range(100, 112)
GRADES = np.array([1, 2, 10, 3, 2, 1, 10, 3, 3, 2, 1, 1])
TARGETS = np.random.default_rng(0).uniform(-2, 5, (12, 3)).round(2)
TARGETS[3] = -1  # which among classes would mean "no label"
WEIGHTS = np.array([3, 0, 1, 2, 1, 1, 0, 2, 1, 1, 3, 1])
WHOLE_BATCH = {"per_device_train_batch_size": 12, "max_steps": 4, "learning_rate": 1e-3}
SAME = "the validation predictions are all the same"


def kappa(gold, predicted, grades):
    """From the table of all pairs of grades, as the competitions define it."""
    observed = np.array([[np.sum((gold == a) & (predicted == b)) for b in grades] for a in grades])
    expected = np.outer(observed.sum(1), observed.sum(0)) / len(gold)
    places = np.arange(len(grades))
    weights = (places[:, None] - places) ** 2
    return 1 - (weights * observed).sum() / (weights * expected).sum()


def logits_of(run):
    return np.array([row["logits"] for row in run.predictions])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("recipes")


@pytest.fixture(scope="module")
def grader(folder):
    return classifier(folder / "grader", ["1", "10", "2", "3"])  # sorted as strings


@pytest.fixture(scope="module")
def graded(folder):
    return write(folder / "graded.csv", table("id,text,label", IDS, TEXTS, GRADES))


@pytest.fixture(scope="module")
def measured(folder):
    return write(folder / "measured.csv", table("id,text,V,A,D", IDS, TEXTS, *TARGETS.T))


def sample(folder, header, answer):
    answers = [[answer] * 12] * header.count(",")
    return write(folder / "sample.csv", table(header, IDS, *answers))


def test_scores_of_ordered_classes(packtrain, grader, graded, tmp_path):
    run = packtrain.job(
        "predict",
        model_name_or_path=grader,
        test_file=graded,
        output_logits=True,
        metric_name="map_at_k",
        map_k=2,
        sample_submission=sample(tmp_path, "id,answer", "1 2"),
    )
    scores, classes = scores_of(run), np.array([1, 10, 2, 3])
    assert scores == approx(np.exp(logits_of(run)) / np.exp(logits_of(run)).sum(1, keepdims=True))
    ranked = classes[np.argsort(-scores)]
    expected = {
        "qwk": kappa(GRADES, ranked[:, 0], [1, 2, 3, 10]),
        "log_loss": -np.log(scores[GRADES[:, None] == classes]).mean(),
        "map_at_k": ((ranked[:, :2] == GRADES[:, None]) / [1, 2]).sum(1).mean(),
    }
    assert len(set(ranked[:, 0])) > 1
    assert {key: run.results[f"predict_{key}"] for key in expected} == approx(expected)
    answers = [row[1] for row in read_table(run.folder / "submission.csv")[1:]]
    assert answers == [f"{first} {second}" for first, second in ranked[:, :2]]


def test_the_log_loss_of_soft_and_independent_labels(packtrain, tmp_path):
    shares = np.linspace(0.05, 0.9, 12)
    data = write(tmp_path / "soft.csv", table("text,a,b", TEXTS, shares, 1 - shares))
    for name, config, settings in [
        ("soft", {}, {"soft_labels": True}),
        ("multi", {"problem_type": "multi_label_classification"}, {}),
    ]:
        model = classifier(tmp_path / name, ["a", "b"], **config)
        results = packtrain.job(
            "predict", model_name_or_path=model, test_file=data, **settings
        ).results
        assert results["predict_log_loss"] == approx(results["predict_loss"], rel=1e-5)


def test_a_regression_on_grades_is_rounded_within_those_of_its_training(packtrain, tmp_path):
    gold = np.array([-1, 0, 1, 0] * 3)
    data = write(tmp_path / "data.csv", table("id,text,label", IDS, TEXTS, gold))
    start = classifier(tmp_path / "model", ["LABEL_0"], problem_type="regression")
    trained = packtrain.job(
        "classify",
        model_name_or_path=start,
        train_file=write(tmp_path / "train.csv", table("text,label", TEXTS, abs(gold))),
        do_train=True,
        do_regression=True,
        **WHOLE_BATCH | {"learning_rate": 0},
    )
    run = packtrain.job(
        "predict",
        model_name_or_path=trained.folder,
        test_file=data,
        metric_name="qwk",
        sample_submission=sample(tmp_path, "id,score", 0),
    )
    values = np.array([row["label"] for row in run.predictions])
    grades = values.round().clip(0, 1).astype(int)
    assert np.any(grades != values.round()) and len(set(grades)) == 2
    assert run.results["predict_qwk"] == approx(kappa(gold, grades, [-1, 0, 1]))
    assert run.results["predict_rmse"] == approx(np.sqrt(np.mean((values - gold) ** 2)))
    assert [row[1] for row in read_table(run.folder / "submission.csv")[1:]] == [*map(str, grades)]


@pytest.mark.parametrize(
    ("name", "choose"),
    [
        ("qwk", np.argmax),
        ("map_at_k", np.argmax),
        ("log_loss", np.argmin),
        ("rmse", np.argmin),
        ("mcrmse", np.argmin),
        ("rmse_A", np.argmin),
    ],
)
def test_each_score_picks_the_best_in_its_direction(packtrain, graded, measured, name, choose):
    data = measured if "rmse" in name else graded
    run = packtrain.job(
        "classify",
        train_file=data,
        validation_file=data,
        label_column_names="V,A,D" if "rmse" in name else None,
        do_regression="rmse" in name or None,
        eval_strategy="steps",
        eval_steps=1,
        metric_for_best_model=name,
        **WHOLE_BATCH | {"max_steps": 15, "learning_rate": 1e-2},
    )
    key = f"eval_{name}"
    assert np.argmin(run.logged(key)) != np.argmax(run.logged(key))
    assert run.state["best_global_step"] == run.logged(key, "step")[choose(run.logged(key))]


def test_several_targets(packtrain, measured, tmp_path):
    run = packtrain.job(
        "classify",
        train_file=measured,
        validation_file=measured,
        test_file=measured,
        label_column_names="V,A,D",
        do_regression=True,
        sample_submission=sample(tmp_path, "id,D,V,A", 0),
        **WHOLE_BATCH,
    )
    assert run.labels == ["V", "A", "D"]
    assert read_json(run.folder / "config.json")["problem_type"] == "regression"
    values = np.array([[row["label"][name] for name in "VAD"] for row in run.predictions])
    squares = (values - TARGETS) ** 2
    each = np.sqrt(squares.mean(0))
    expected = {
        "loss": squares.mean(),
        "rmse": np.sqrt(squares.mean()),
        "mcrmse": each.mean(),
        "pearson": np.diag(np.corrcoef(values.T, TARGETS.T), 3).mean(),
        **dict(zip(["rmse_V", "rmse_A", "rmse_D"], each, strict=True)),
    }
    assert {key: run.results[f"eval_{key}"] for key in expected} == approx(expected, rel=1e-4)
    header, *rows = read_table(run.folder / "submission.csv")
    assert header == ["id", "D", "V", "A"]
    assert np.array(rows, float)[:, 1:] == approx(values[:, [2, 0, 1]])
    texts = write(tmp_path / "texts.csv", table("id,text", IDS, TEXTS))
    again = packtrain.job("predict", model_name_or_path=run.folder, test_file=texts)
    assert again.predictions == run.predictions


def test_targets_are_told_from_classes_and_may_be_lists(packtrain, measured, tmp_path):
    rows, _ = inspect(packtrain, measured, label_column_names="A,V")
    assert rows[0]["label"] == {"A": TARGETS[0, 1], "V": TARGETS[0, 0]}
    listed = write_lines(tmp_path / "lists.json", [{"text": "a b", "label": [2.5, -1]}])
    rows, _ = inspect(packtrain, listed, do_regression=True, label_list="x,y")
    assert rows[0]["label"] == {"x": 2.5, "y": -1}


def test_a_weight_counts_as_that_many_copies_however_rows_are_batched(packtrain, tmp_path):
    start = classifier(tmp_path / "model", ["north", "south"])
    weighted = write(tmp_path / "weighted.csv", table("text,side,w", TEXTS, SIDES, WEIGHTS / 4))
    copies = table("text,side", np.repeat(TEXTS, WEIGHTS), np.repeat(SIDES, WEIGHTS))

    def train(data, **settings):
        settings = WHOLE_BATCH | {"optim": "sgd", "learning_rate": 0.1} | settings
        files = {"train_file": data, "validation_file": data}
        return packtrain.job("classify", model_name_or_path=start, **files, **settings)

    def moved(run):
        return {name: run.weights[name] for name in ("classifier.weight", "bert.pooler.dense.bias")}

    expected = train(write(tmp_path / "copies.csv", copies), per_device_train_batch_size=16)
    packed = train(weighted, weight_column="w")
    spread = train(
        weighted,
        weight_column="w",
        packing=False,
        num_devices=2,
        per_device_train_batch_size=2,
        gradient_accumulation_steps=3,
    )
    assert spread.stats["micro_steps"] == 12
    for run in (packed, spread):
        assert_same_change(read_weights(start), moved(run), moved(expected))
        assert run.results["eval_loss"] == approx(expected.results["eval_loss"], rel=1e-4)


def test_a_weight_holds_for_all_the_targets_of_its_row(packtrain, tmp_path):
    first, second = read_conll(TRAIN)[:2]
    weighted = write_lines(tmp_path / "weighted.json", [first | {"w": 2}, second | {"w": 1}])
    copies = write_lines(tmp_path / "copies.json", [first, first, second])
    found = packtrain.ner(validation_file=weighted, weight_column="w").results["eval_loss"]
    assert found == approx(packtrain.ner(validation_file=copies).results["eval_loss"], rel=1e-5)


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("text,label,w\na,x,1\nb,y,-2\n", {}, 'data.csv:3: the weight in "w" is "-2", but must'),
        ("text,label,w\na,x,high\nb,y,1\n", {}, 'data.csv:2: the weight in "w" is "high"'),
        ("text,label,w\na,x,1\nb,y,nan\n", {}, 'data.csv:3: the weight in "w" is "nan"'),
        ("text,label,w\na,x,1\nb,y,\n", {}, 'data.csv:3: the weight in "w" is missing'),
        ("text,label,w\na,x,0\nb,y,0\n", {}, "every row to train on has the weight 0"),
        ("text,label\na,x\nb,y\n", {}, 'no column "w" with the weights'),
        ("text,V,A,w\na,3,4,1\nb,2,,1\n", {"label_column_names": "V,A"}, ':3: the target "A"'),
        ("text,label,w\na,0.5,1\nb,2,1\n", {"metric_name": "qwk"}, "one whole number a row"),
        ("text,label,w\na,x,1\nb,y,1\n", {"metric_name": "rmse"}, "rmse is for a regression"),
    ],
)
def test_mistakes_are_refused(packtrain, tmp_path, content, settings, message):
    settings = settings | {"train_file": write(tmp_path / "data.csv", content), "do_train": True}
    packtrain.refuses(message, command=["classify"], weight_column="w", **settings)


def test_a_row_needs_every_target_of_the_model(packtrain, graded, tmp_path):
    model = classifier(tmp_path / "model", ["V", "A"], problem_type="regression")
    packtrain.refuses(
        "graded.csv:2: the label must have a number for each of the 2 targets",
        command=["classify"],
        model_name_or_path=model,
        validation_file=graded,
    )


def test_a_weight_may_have_a_decimal_comma(packtrain, tmp_path):
    data = write(tmp_path / "data.csv", "text;label;w\na;x;0,5\nb;y;2\n")
    assert [row["weight"] for row in inspect(packtrain, data, weight_column="w")[0]] == [0.5, 2]


LONG = "We met Tom in the old Red and Ann was on it"
CUTS = {
    "right": lambda ids, room: ids[:room],
    "left": lambda ids, room: ids[-room:],
    "middle": lambda ids, room: ids[: (room + 1) // 2] + ids[len(ids) - room // 2 :],
}


@pytest.mark.parametrize("side", CUTS)
def test_texts_pairs_and_token_ids_are_cut_at_the_side(packtrain, tmp_path, side):
    def tokens(row, **settings):
        data = write_lines(tmp_path / "data.json", [row | {"label": "x"}])
        return inspect(packtrain, data, model_name_or_path=BERT, **settings)[0][0]["input_ids"]

    start, *ids, end = tokens({"text": LONG})
    cut = {"truncation_side": side, "max_seq_length": 9}
    one = [start, *CUTS[side](ids, 7), end]
    assert tokens({"text": LONG}, **cut) == tokens({"input_ids": [start, *ids, end]}, **cut) == one
    half = [*CUTS[side](ids, 3), end]
    assert tokens({"sentence1": LONG, "sentence2": LONG}, **cut) == [start, *half, *half]


def test_only_the_source_of_a_target_is_cut_at_the_side(packtrain, tmp_path):
    data = write_lines(tmp_path / "data.json", [{"text": LONG, "summary": LONG}])
    settings = {"model_name_or_path": FIXTURES / "t5", "truncation_side": "left"}
    whole = inspect(packtrain, data, "seq2seq", **settings)[0][0]["input_ids"]
    lengths = {"max_source_length": 5, "max_target_length": 5}
    row = inspect(packtrain, data, "seq2seq", **settings, **lengths)[0][0]
    assert (row["input_ids"], row["labels"]) == (whole[-5:], [*whole[:4], whole[-1]])


@pytest.mark.parametrize("side", ["left", "middle"])
def test_the_side_is_saved_with_the_model(packtrain, graded, tmp_path, side):
    run = packtrain.job(
        "classify", train_file=graded, do_train=True, truncation_side=side, **WHOLE_BATCH
    )
    saved = read_json(run.folder / "tokenizer_config.json")
    assert saved["truncation_side"] == side.replace("middle", "right")  # all that Transformers has
    data = write_lines(tmp_path / "data.json", [{"text": LONG, "label": 1}])

    def tokens(model, **settings):
        return inspect(packtrain, data, model_name_or_path=model, max_seq_length=6, **settings)[0]

    assert tokens(run.folder) == tokens(BERT, truncation_side=side) != tokens(BERT)
    assert tokens(run.folder, truncation_side="right") == tokens(BERT)


def test_predictions_that_are_all_the_same_get_a_warning(packtrain, grader, graded, tmp_path):
    def evaluate(model, data):
        return packtrain.job("classify", model_name_or_path=model, validation_file=data).warnings

    alike = write(tmp_path / "alike.csv", table("text,label", TEXTS[:1] * 12, GRADES))
    agreed = write(tmp_path / "agreed.csv", table("text,label", TEXTS[:1] * 12, [1] * 12))
    value = classifier(tmp_path / "value", ["LABEL_0"], problem_type="regression")
    assert f"{SAME} (" in evaluate(grader, alike)
    assert f"{SAME} (about " in evaluate(value, alike)
    assert evaluate(grader, graded) == evaluate(grader, agreed) == evaluate(value, graded) == ""
