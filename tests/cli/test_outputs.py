"""Outputs last as long as the model and the inputs that made them, and replace only their own."""

import json
import os
import shutil

import numpy as np
import pytest
from checkpoint_samples import model_bytes, tree
from classify_samples import read_table, write
from harness import BERT, DEV, FIXTURES, TRAIN, TRAINING, read_json, snapshot
from old_run import OLD, OLD_COMMAND
from samples import copy_model, lookup_weights

MANIFEST = "packtrain_outputs.json"
PREDICTED = {"predictions.jsonl", "predict_results.json", "predict_results.txt", "submission.csv"}
ONLY_TRAINING = OLD_COMMAND | dict.fromkeys(["validation_file", "test_file", "sample_submission"])
ONLY_TRAINING["do_train"] = True
FOREIGN = "files that packtrain did not write, or that have changed since"
INPUT = "which would replace or remove it"


def names(folder):
    return set(snapshot(folder))


def set_times(folder, *order):
    """As if the first release had written these files one after the other, long ago."""
    for path in folder.iterdir():
        at = 1e9 + (order.index(path.name) / 100 if path.name in order else -1)
        os.utime(path, (at, at))


@pytest.fixture(scope="module")
def whole(packtrain):
    return packtrain.job("classify", **OLD_COMMAND)


@pytest.fixture
def finished(whole, tmp_path):
    return shutil.copytree(whole.folder, tmp_path / "out")


@pytest.fixture
def old(tmp_path):
    folder = shutil.copytree(OLD / "finished", tmp_path / "out")
    order = ("predictions.jsonl", "predict_results.txt", "submission.csv", "predict_results.json")
    set_times(folder, *order, "packtrain_state.json")
    return folder


@pytest.fixture
def classify(packtrain):
    return lambda folder, **changes: packtrain.job(
        "classify", output_dir=folder, **OLD_COMMAND | changes
    )


@pytest.fixture
def predict(packtrain, whole):
    def run(folder, **changes):
        settings = {"model_name_or_path": whole.folder, "test_file": OLD / "test.csv"}
        return packtrain.job("predict", output_dir=folder, **settings | changes)

    return run


@pytest.fixture
def trainers(tmp_path):
    """What run_ner.py leaves."""
    folder = copy_model(tmp_path / "out")
    copy_model(folder / "checkpoint-5")
    for name in ("trainer_state.json", "checkpoint-5/trainer_state.json", "eval_results.json"):
        write(folder / name, "{}")
    return folder


def test_outputs_are_reused_if_the_inputs_have_only_moved(classify, finished, whole, tmp_path):
    before = tree(finished)
    moved = {"test_file": OLD / "test.csv", "sample_submission": OLD / "sample.csv"}
    run = classify(finished, **{flag: shutil.copy(path, tmp_path) for flag, path in moved.items()})
    assert "holds this run, finished" in run.stderr
    assert tree(finished) == before and run.results == whole.results


def test_another_sample_submission_is_filled_in(classify, finished, tmp_path):
    sample = write(tmp_path / "sample.csv", "id,side\n3,north\n2,north\n1,north\n")
    assert "Training 100%" not in classify(finished, sample_submission=sample).stderr
    rows = read_table(finished / "submission.csv")
    assert rows[0] == ["id", "side"] and [row[0] for row in rows[1:]] == ["3", "2", "1"]


def test_other_ids_are_predicted_again(classify, finished, tmp_path):
    test = write(tmp_path / "test.csv", (OLD / "test.csv").read_text().replace("\n1,", "\n7,"))
    run = classify(finished, test_file=test, sample_submission=None)
    assert [str(row["id"]) for row in run.predictions] == ["7", "2", "3"]
    assert "submission.csv" not in names(finished)


def test_flags_of_predictions_and_scores_need_no_new_training(classify, finished, whole):
    run = classify(finished, output_logits=True, metric_name="map_at_k")
    assert "with its training finished" in run.stderr and model_bytes(run) == model_bytes(whole)
    assert [key[:8] for key in run.results.keys() - whole.results.keys()] == ["eval_map"]
    for row, earlier in zip(run.predictions, whole.predictions, strict=True):
        odds = np.exp(row["logits"])
        assert odds / odds.sum() == pytest.approx(list(earlier["scores"].values()), abs=1e-5)
    assert classify(finished, metric_name="map_at_k").predictions == whole.predictions


def test_other_references_and_search_settings_are_scored_again(packtrain, data, tmp_path):
    config = write(tmp_path / "search.json", '{"num_beams": 1}')
    settings = {
        "model_name_or_path": FIXTURES / "t5",
        "train_file": FIXTURES / "training/train.seq2seq.jsonl",
        "max_steps": 1,
        "predict_with_generate": True,
        "generation_max_length": 4,
        "generation_config": config,
        "output_dir": tmp_path / "out",
    }
    row = json.loads(settings["train_file"].read_text().splitlines()[0])

    def is_reused(mark):
        rows = data({key: f"{value} {mark}" for key, value in row.items()})
        run = packtrain.job("seq2seq", validation_file=rows, **settings)
        return "holds this run, finished" in run.stderr

    assert [is_reused(mark) for mark in "☃☃☂☂"] == [False, True, False, True]
    write(config, '{"num_beams": 1, "no_repeat_ngram_size": 1}')
    assert not is_reused("☂")


def test_what_came_through_a_pipe_is_never_reused(classify, finished):
    for _ in range(2):
        reading, writing = os.pipe()
        os.write(writing, (OLD / "test.csv").read_bytes())
        os.close(writing)
        run = classify(finished, test_file="/dev/stdin", process={"stdin": reading})
        os.close(reading)
        assert "Wrote the predictions" in run.stderr and "Training 100%" not in run.stderr


@pytest.mark.parametrize("name", sorted(PREDICTED | {"eval_results.json"}))
def test_each_lost_output_is_made_again(classify, finished, name):
    (finished / name).unlink()
    assert "Training 100%" not in classify(finished).stderr and name in names(finished)


@pytest.mark.parametrize("flag", ["overwrite_output_dir", "restart"])
@pytest.mark.parametrize("earlier", ["finished", "old"])
def test_a_new_model_takes_the_outputs_of_the_old_one_away(classify, request, earlier, flag):
    folder = request.getfixturevalue(earlier)
    run = classify(folder, **ONLY_TRAINING, **{flag: True})
    assert not names(folder) & (PREDICTED | {"eval_results.json"})
    assert "Removed what an earlier model or input left" in run.stderr
    assert read_json(folder / "all_results.json") == read_json(folder / "train_results.json")


@pytest.mark.parametrize("earlier", ["finished", "old"])
def test_also_for_another_task(packtrain, request, earlier):
    folder = request.getfixturevalue(earlier)
    packtrain.train(output_dir=folder, test_file=DEV, restart=True)
    assert names(folder) & PREDICTED == {"predictions.jsonl", "predict_results.json"}


def test_and_for_another_script(packtrain, finished):
    packtrain.job("run_glue.py", output_dir=finished, restart=True, **OLD_COMMAND)
    assert [path.name for path in finished.glob("*.txt")] == ["predict_results_None.txt"]


@pytest.mark.parametrize("earlier", ["finished", "old"])
def test_predicting_another_file_does_too(predict, request, earlier):
    folder = request.getfixturevalue(earlier)
    run = predict(folder, model_name_or_path=folder, test_file=OLD / "train.csv")
    assert len(run.predictions) == 8 and "submission.csv" not in names(folder)
    assert {"train_loss", "eval_loss"} <= read_json(folder / "all_results.json").keys()


def test_what_the_first_release_only_predicted_goes_too(predict, old):
    for name in names(old) - PREDICTED - {"all_results.json", "run_stats.json"}:
        (old / name).unlink()
    predict(old)
    assert "submission.csv" not in names(old)


def test_an_old_finished_run_is_recognised_and_scored_again(classify, old):
    before = snapshot(old)
    run = classify(old)
    assert "with its training finished" in run.stderr and "Wrote the predictions" in run.stderr
    for name in ("model.safetensors", "config.json", "submission.csv"):
        assert (old / name).read_bytes() == before[name]
    assert "holds this run, finished" in classify(old).stderr


def test_the_scores_of_two_models_are_not_mixed(packtrain, tmp_path):
    here = {"output_dir": tmp_path / "out"}
    other = copy_model(tmp_path / "other", weights=lookup_weights())
    packtrain.ner(validation_file=DEV, **here)
    packtrain.ner(test_file=DEV, **here)
    assert "eval_f1" in read_json(tmp_path / "out/all_results.json")
    packtrain.ner(model_name_or_path=other, test_file=DEV, **here)
    assert "eval_f1" not in read_json(tmp_path / "out/all_results.json")
    assert "eval_results.json" not in names(tmp_path / "out")


def test_a_report_of_scores_goes_with_them(predict, tmp_path):
    assert "report.html" in names(predict(tmp_path, test_file=OLD / "train.csv").folder)
    assert "report.html" not in names(predict(tmp_path).folder)


def test_files_of_the_users_are_left_alone(classify, tmp_path):
    mine = ["README.md", "submission.csv", "predictions.txt", "generation_config.json"]
    for name in mine:
        write(tmp_path / name, "mine")
    for _ in range(2):
        classify(tmp_path, sample_submission=None, overwrite_output_dir=True)
        assert [(tmp_path / name).read_text() for name in mine] == ["mine"] * len(mine)


@pytest.mark.parametrize("earlier", ["finished", "old"])
def test_an_output_that_was_edited_is_the_users(packtrain, classify, request, earlier):
    folder = request.getfixturevalue(earlier)
    write(folder / "submission.csv", "mine")
    packtrain.refuses(
        FOREIGN, "submission.csv", command=["classify"], output_dir=folder, **OLD_COMMAND
    )
    run = classify(folder, restart=True, **ONLY_TRAINING)
    assert (folder / "submission.csv").read_text() == "mine"
    assert "submission.csv is not from this run; it stays" in run.warnings


@pytest.mark.parametrize(
    "name", ["config.json", "vocab.txt", "submission.csv", "all_results.json", "pytorch_model.bin"]
)
def test_none_is_replaced_unasked(packtrain, tmp_path, name):
    write(tmp_path / name, "{}")
    settings = OLD_COMMAND | {"output_dir": ".", "restart": True, "process": {"cwd": tmp_path}}
    packtrain.refuses(FOREIGN, name, "--overwrite_output_dir", command=["classify"], **settings)
    assert tree(tmp_path) == {name: b"{}"}


def test_trainers_folder_needs_overwrite(packtrain, trainers):
    before = tree(trainers)
    packtrain.refuses(FOREIGN, "model.safetensors", "checkpoint-5", output_dir=trainers, **TRAINING)
    packtrain.refuses(FOREIGN, "eval_results.json", output_dir=trainers, validation_file=DEV)
    assert tree(trainers) == before
    run = packtrain.train(output_dir=trainers, overwrite_output_dir=True)
    assert model_bytes(run) != before["model.safetensors"]
    assert "eval_results.json" not in names(trainers)
    assert (trainers / "checkpoint-5/model.safetensors").is_file()


def test_so_do_its_checkpoints_alone(packtrain, trainers):
    for name in names(trainers):
        (trainers / name).unlink()
    packtrain.refuses(FOREIGN, "checkpoint-5", output_dir=trainers, **TRAINING)


@pytest.mark.parametrize("earlier", ["finished", "old"])
def test_and_a_model_that_was_saved_over_ours(packtrain, request, earlier):
    folder = request.getfixturevalue(earlier)
    shutil.copy(BERT / "model.safetensors", folder)
    packtrain.refuses(
        FOREIGN, "model.safetensors", command=["classify"], output_dir=folder, **OLD_COMMAND
    )


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize(
    ("flag", "name"),
    [
        ("train_file", "vocab.txt"),
        ("validation_file", "predict_results.txt"),
        ("test_file", "predictions.jsonl"),
        ("sample_submission", "submission.csv"),
    ],
)
def test_no_output_replaces_an_input(packtrain, tmp_path, flag, name, link):
    (tmp_path / "out").mkdir()
    path = shutil.copy(OLD_COMMAND[flag], tmp_path / "out" / name)
    if link:
        link(path, path := tmp_path / "link.csv")
    settings = OLD_COMMAND | {
        flag: path,
        "output_dir": tmp_path / "out",
        "overwrite_output_dir": True,
    }
    packtrain.refuses(f"{path} is the --{flag}", INPUT, command=["classify"], **settings)
    assert snapshot(tmp_path / "out") == {name: OLD_COMMAND[flag].read_bytes()}


def test_nor_a_target_file(packtrain, text, tmp_path):
    packtrain.refuses(
        "is the --test_target_file",
        command=["seq2seq"],
        model_name_or_path=FIXTURES / "t5",
        test_file=text("a b"),
        test_target_file=text("c", name="generated_predictions.txt"),
        output_dir=tmp_path,
        overwrite_output_dir=True,
    )


def test_nor_the_file_of_flags(packtrain, tmp_path):
    write(
        tmp_path / "config.json",
        json.dumps({"train_file": str(TRAIN), "overwrite_output_dir": True}),
    )
    settings = {"command": ["ner", "config.json"], "output_dir": ".", "process": {"cwd": tmp_path}}
    packtrain.refuses("config.json is the file of flags", **settings)


def test_nor_is_an_input_removed_as_stale(packtrain, finished):
    sample = {"test_file": finished / "submission.csv", "text_column_name": "label"}
    settings = {"model_name_or_path": finished, "output_dir": finished} | sample
    packtrain.refuses("is the --test_file", INPUT, command=["predict"], **settings)


@pytest.mark.parametrize("flags", [{}, {"restart": True}])
def test_training_in_place_needs_overwrite(packtrain, tmp_path, flags):
    folder = packtrain.train().folder if flags else copy_model(tmp_path / "model")
    settings = TRAINING | flags | {"model_name_or_path": folder, "output_dir": folder}
    packtrain.refuses("replace the model that it starts from", "--overwrite_output_dir", **settings)


def test_a_manifest_names_only_its_neighbours(classify, finished, tmp_path):
    manifest = read_json(finished / MANIFEST)
    manifest["files"]["../mine"] = {"group": "predict"}
    write(finished / MANIFEST, json.dumps(manifest))
    write(tmp_path / "mine", "mine")
    classify(finished, restart=True)
    assert (tmp_path / "mine").read_text() == "mine"


def test_a_model_that_max_time_stopped_is_told(packtrain, tmp_path):
    settings = {"output_dir": tmp_path}
    packtrain.train(max_time="0.001s", **settings)
    for command, use in (("predict", {"test_file": DEV}), ("ner", {"validation_file": DEV})):
        run = packtrain.job(command, model_name_or_path=tmp_path, **use | settings)
        assert "is unfinished: it was stopped after update 1 of 10" in run.warnings
    packtrain.train(**settings)
    assert not names(tmp_path) & {"predictions.jsonl", "eval_results.json"}
    assert packtrain.job("predict", model_name_or_path=tmp_path, test_file=DEV).warnings == ""


def test_one_that_stopped_by_its_own_rule_is_not(packtrain):
    rule = {"early_stopping_patience": 1, "early_stopping_threshold": 9, "eval_steps": 1}
    run = packtrain.train(validation_file=DEV, eval_strategy="steps", **rule)
    assert run.state["global_step"] < 10
    assert packtrain.job("predict", model_name_or_path=run.folder, test_file=DEV).warnings == ""
