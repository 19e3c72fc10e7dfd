"""Cross-validation, and predicting with the mean of several models."""

import os
import shutil

import numpy as np
import pytest
from classify_samples import SIDES, TEXTS, classifier, read_table, scores_of, table, write
from harness import BERT, DEV, FIXTURES, TRAIN, flags, parse_lines, read_json, read_weights
from safetensors.numpy import load_file

IDS = [f"r{number}" for number in range(13)]
FOLDS = ["fold-0", "fold-1", "fold-2"]


def lines_of(path):
    return parse_lines(path.read_text(encoding="utf-8"))


def scores_in(path):
    return np.array([list(row["scores"].values()) for row in lines_of(path)])


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """The last training row has no label."""
    folder = tmp_path_factory.mktemp("folds")
    return {
        "model_name_or_path": classifier(folder / "model", ["north", "south"]),
        "train_file": write(
            folder / "train.csv", table("id,text,label", IDS, [*TEXTS, "We met Ann"], [*SIDES, ""])
        ),
        "test_file": write(folder / "test.csv", table("id,text", IDS, TEXTS[::3])),
        "sample_submission": write(folder / "sample.csv", table("id,south", IDS[3::-1], "0000")),
        "num_folds": 3,
        "per_device_train_batch_size": 4,
        "num_train_epochs": 2,
        "learning_rate": 0.01,
        "save_steps": 2,
        "cache_dir": folder / "cache",
    }


@pytest.fixture(scope="module")
def whole(packtrain, settings):
    return packtrain.job("classify", **settings)


@pytest.fixture
def copy(whole, tmp_path):
    return shutil.copytree(whole.folder, tmp_path / "out")


def test_each_row_is_predicted_by_the_model_that_never_saw_it(packtrain, settings, whole):
    rows = lines_of(whole.folder / "oof_predictions.jsonl")
    assert [row["id"] for row in rows] == IDS
    for fold, name in enumerate(FOLDS):
        own = [index for index, row in enumerate(rows) if row["fold"] == fold]
        assert sorted(SIDES[index] for index in own if index < 12) == ["north"] * 2 + ["south"] * 2
        assert read_json(whole.folder / name / "all_results.json")["train_samples"] == 8
        alone = packtrain.job(
            "predict", model_name_or_path=whole.folder / name, test_file=settings["train_file"]
        )
        expected = scores_of(alone)[own]
        assert scores_in(whole.folder / "oof_predictions.jsonl")[own] == pytest.approx(expected)
    chances = [row["scores"][side] for row, side in zip(rows, SIDES, strict=False)]
    assert whole.results["eval_accuracy"] == pytest.approx(np.mean(np.array(chances) > 0.5))
    assert whole.results["eval_loss"] == pytest.approx(-np.mean(np.log(chances)), rel=0.05)
    assert read_json(whole.folder / "all_results.json") == pytest.approx(whole.results)


def test_test_predictions_are_the_mean_of_the_folds(whole):
    each = [scores_in(whole.folder / name / "predictions.jsonl") for name in FOLDS]
    assert np.abs(each[0] - each[1]).max() > 1e-3
    assert scores_of(whole) == pytest.approx(np.mean(each, axis=0), abs=1e-6)
    submitted = read_table(whole.folder / "submission.csv")[1:]
    assert [row[0] for row in submitted] == IDS[3::-1]
    assert [float(row[1]) for row in submitted] == pytest.approx(scores_of(whole)[::-1, 1])


def test_only_the_first_fold_compiles(whole):
    counts = [
        read_json(whole.folder / name / "run_stats.json")["programs_compiled"] for name in FOLDS
    ]
    assert counts[0] > 0 and counts[1:] == [0, 0]


def test_the_report_shows_the_folds_together(whole):
    page = (whole.folder / "report.html").read_text()
    assert "3 of 3 finished" in page and "out of fold" in page
    for name in FOLDS:
        assert f'href="{name}/report.html"' in page
        assert "Update 4 of 4" in (whole.folder / name / "report.html").read_text()


def test_predict_takes_the_folder_or_a_list(packtrain, settings, whole):
    names = ",".join(str(whole.folder / name) for name in FOLDS)
    for model in (whole.folder, names):
        run = packtrain.job("predict", model_name_or_path=model, test_file=settings["test_file"])
        assert scores_of(run) == pytest.approx(scores_of(whole), abs=1e-6)


def test_models_of_other_classes_are_not_averaged(packtrain, settings, whole, tmp_path):
    other = classifier(tmp_path / "other", ["south", "north"])
    packtrain.refuses(
        "does not predict the same classes",
        command=["predict"],
        model_name_or_path=f"{whole.folder},{other}",
        test_file=settings["test_file"],
    )


def test_it_resumes_within_a_fold(packtrain, settings, whole, copy):
    for path in [*copy.iterdir(), *(copy / "fold-1").iterdir()]:
        if path.name not in ("fold-0", "fold-1", "checkpoint-2"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    packtrain.refuses(
        "not all trained",
        command=["predict"],
        model_name_or_path=copy,
        test_file=settings["test_file"],
    )
    run = packtrain.job("classify", **settings, output_dir=copy)
    assert "fold-0 holds this run, finished" in run.stderr and "after update 2 of 4" in run.stderr
    for name in (
        "oof_predictions.jsonl",
        "submission.csv",
        *(f"{f}/model.safetensors" for f in FOLDS),
    ):
        assert (copy / name).read_bytes() == (whole.folder / name).read_bytes()


def test_a_refused_command_costs_nothing(packtrain, settings, copy):
    for change, cause in [({"seed": 1}, "--seed"), ({"num_folds": None}, "holds a run with folds")]:
        packtrain.refuses(cause, command=["classify"], **settings | change, output_dir=copy)
        assert (copy / "oof_predictions.jsonl").exists() and (
            copy / "packtrain_folds.json"
        ).exists()


def test_no_output_outlives_a_fold(packtrain, settings, whole, copy):
    changes = {"learning_rate": 0.02, "overwrite_output_dir": True, "max_time": "0.001s"}
    assert "--max_time" in packtrain.job("classify", **settings | changes, output_dir=copy).warnings
    left = {path.name for path in copy.iterdir()} - {"report.html", "packtrain_outputs.json"}
    assert left == set(FOLDS)
    before, after = (read_weights(folder / "fold-0") for folder in (whole.folder, copy))
    assert not np.array_equal(before["classifier.bias"], after["classifier.bias"])


@pytest.mark.parametrize(
    ("cells", "flags", "cause"),
    [
        ("001133", {"fold_column": "part"}, "fold 2 of 4 has no rows"),
        ("001122", {"fold_column": "part", "num_folds": 2}, "3 folds, more than --num_folds"),
        ("aaaaaa", {"fold_column": "part"}, "at least 2 are needed"),
        ([0, 1, "", 0, 1, 0], {"fold_column": "part"}, 'a.csv:4: the row has nothing in "part"'),
        ([0, 1, -1, 0, 1, 0], {"fold_column": "part"}, 'a.csv:4: the fold in "part" is -1'),
        ("aaaabc", {"group_column": "part", "num_folds": 2}, '"a" has 4 of the 6 rows, more than'),
        ("abcdef", {"group_column": "part", "num_folds": 7}, "fold 6 of 7 has no rows"),
        ("abcdef", {"group_column": "user", "num_folds": 2}, 'no column "user"'),
        ("abcdef", {"group_column": "label", "num_folds": 2}, "both the labels and the groups"),
        ("abcdef", {"fold_column": "label"}, "both the labels and the folds"),
        ("abcdef", {"group_column": "part"}, "--group_column needs --num_folds"),
        ("abcdef", {"num_folds": 2, "validation_file": DEV}, "give it as --test_file"),
    ],
)
def test_bad_folds_are_refused(packtrain, tmp_path, cells, flags, cause):
    path = write(tmp_path / "a.csv", table("text,label,part", TEXTS, "ababab", cells))
    packtrain.refuses(cause, command=["classify"], train_file=path, **flags)


@pytest.mark.parametrize("header", ["question,answer,label", "query,text,label"])
def test_a_text_that_groups_the_rows_is_still_read(packtrain, tmp_path, header):
    path = write(tmp_path / "a.csv", table(header, TEXTS[:3] * 2, TEXTS[3:], "ababab"))
    grouping = flags(train_file=path, num_folds=3, group_column=header.split(",")[0])
    rows = parse_lines(packtrain("inspect", "classify", *grouping).stdout)
    assert [(row["text"], row["text_pair"]) for row in rows] == [
        *zip(TEXTS[:3] * 2, TEXTS[3:9], strict=True)
    ]


def test_a_decoders_adapters_are_averaged(packtrain, settings):
    recipe = {"use_peft": True, "pooling": "mean", "ema_decay": 0.5, "num_folds": 2}
    recipe |= {"model_name_or_path": FIXTURES / "llama", "config_overrides": "rms_norm_eps=0.1"}
    run = packtrain.job("classify", **settings | recipe)
    assert "PEFT will not see rms_norm_eps=0.1" in run.warnings and "try 0.5" not in run.warnings
    assert all((run.folder / name / "adapter_config.json").exists() for name in FOLDS[:2])
    each = [scores_in(run.folder / name / "predictions.jsonl") for name in FOLDS[:2]]
    assert np.abs(each[0] - each[1]).max() > 1e-3
    again = packtrain.job("predict", model_name_or_path=run.folder, test_file=settings["test_file"])
    assert scores_of(again) == pytest.approx(np.mean(each, axis=0), abs=1e-6)


def test_tags_are_averaged_too(packtrain):
    run = packtrain.ner(
        train_file=TRAIN, test_file=DEV, num_folds=2, max_steps=2, learning_rate=0.05
    )
    rows = lines_of(run.folder / "oof_predictions.jsonl")
    given = parse_lines(packtrain.inspect(TRAIN).stdout)
    assert [len(row["tags"]) for row in rows] == [len(row["tags"]) for row in given]
    pairs = (zip(a["tags"], b["tags"], strict=True) for a, b in zip(rows, given, strict=True))
    right = [found == tag for sentence in pairs for found, tag in sentence]
    assert run.results["eval_accuracy"] == pytest.approx(np.mean(right))
    each = [load_file(run.folder / name / "predict_outputs.safetensors") for name in FOLDS[:2]]
    chances = np.exp([stored["outputs"][:, 2:] for stored in each])  # after the tag and its score
    best = (chances / chances.sum(-1, keepdims=True)).mean(0).argmax(-1)
    names = read_json(run.folder / "fold-0/config.json")["id2label"]
    assert [tag for tags in run.tags for tag in tags] == [names[str(index)] for index in best]


@pytest.mark.parametrize(
    ("flags", "key"), [({"do_regression": True}, "label"), ({"multi_label": True}, "scores")]
)
def test_values_and_independent_classes_are_averaged(packtrain, tmp_path, flags, key):
    path = write(tmp_path / "a.csv", table("text,a,b,part", TEXTS, "011010", "110100", "121212"))
    run = packtrain.job(
        "classify",
        model_name_or_path=BERT,
        train_file=path,
        test_file=path,
        label_column_names="a,b",
        fold_column="part",
        learning_rate=0.05,
        **flags,
    )
    assert [row["fold"] for row in lines_of(run.folder / "oof_predictions.jsonl")] == [0, 1] * 3
    mean, *each = (
        np.array(
            [[*row[key].values()] for row in lines_of(run.folder / name / "predictions.jsonl")]
        )
        for name in (".", *FOLDS[:2])
    )
    assert np.abs(each[0] - each[1]).max() > 1e-3
    assert mean == pytest.approx(np.mean(each, axis=0), abs=1e-6)


def test_a_folder_can_change_between_folds_and_none(packtrain, settings, copy):
    again = settings | {"output_dir": copy, "overwrite_output_dir": True}
    packtrain.job("classify", **again | {"num_folds": None})
    assert not {"packtrain_folds.json", "oof_predictions.jsonl"} & set(os.listdir(copy))
    packtrain.refuses("without folds", command=["classify"], **settings, output_dir=copy)
    packtrain.job("classify", **again)
    left = set(os.listdir(copy))
    assert "packtrain_folds.json" in left
    assert not {"model.safetensors", "config.json", "README.md", "checkpoint-2"} & left
