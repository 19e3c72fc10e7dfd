"""When checkpoints are saved and kept, and what becomes of damaged ones and of earlier runs."""

import os
import resource
import shutil

import numpy as np
import pytest
from checkpoint_samples import STATE, checkpoints, cut_off, model_bytes, tree
from harness import (
    BERT,
    DEV,
    HANG_SECONDS,
    TRAIN,
    TRAINING,
    flags,
    names_beside_report,
    read_json,
    read_weights,
)
from safetensors.numpy import load_file
from samples import copy_model

FILES = [
    "config.json",
    "model.safetensors",
    "optimizer.safetensors",
    STATE,
    "tokenizer.json",
    "tokenizer_config.json",
    "trainer_state.json",
]


@pytest.fixture(scope="module")
def whole(packtrain):
    return packtrain.train(save_steps=2)


@pytest.fixture
def unfinished(whole, tmp_path):
    return cut_off(whole, tmp_path / "out", 4, 6)


@pytest.fixture
def finished(whole, tmp_path):
    return shutil.copytree(whole.folder, tmp_path / "out")


def test_the_layout_is_the_peers(packtrain, whole):
    folder = whole.folder / "checkpoint-4"
    assert checkpoints(whole.folder) == [2, 4, 6, 8, 10]
    assert {path.name for path in folder.iterdir()} >= set(FILES)
    assert read_json(folder / "trainer_state.json")["global_step"] == 4
    assert read_json(folder / "trainer_state.json").keys() == whole.state.keys()
    moments = load_file(folder / "optimizer.safetensors")
    assert {name: value.shape for name, value in moments.items()} == {
        f"{name}.{moment}": value.shape
        for name, value in whole.weights.items()
        for moment in ("exp_avg", "exp_avg_sq")
    }
    assert packtrain.ner(model_name_or_path=folder, validation_file=DEV).results["eval_loss"] > 0


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({}, [10]),
        ({"save_strategy": "no"}, []),
        ({"save_steps": 0.4}, [4, 8, 10]),
        ({"save_strategy": "epoch", "max_steps": 25}, [10, 20, 25]),
        ({"save_steps": 2, "save_total_limit": 2}, [8, 10]),
        ({"save_steps": 2, "save_total_limit": 1, "eval_steps": 8, "eval_strategy": "steps"}, [10]),
        ({"save_strategy": "no", "save_every": "0.000001s", "max_steps": 4}, [4]),
        ({"save_steps": 3, "save_every": "0.000001s"}, [3, 6, 9, 10]),
    ],
)
def test_strategies_and_limits(packtrain, settings, kept):
    run = packtrain.train(validation_file=DEV, **settings)
    assert checkpoints(run.folder) == kept
    assert ("Saved checkpoint 1\n" in run.stderr) == ("save_every" in settings)


def test_checkpoints_of_the_model_alone_are_not_resumed(packtrain, tmp_path):
    run = packtrain.train(save_steps=5, save_only_model=True)
    assert not (run.folder / "checkpoint-5/optimizer.safetensors").exists()
    again = packtrain.train(output_dir=cut_off(run, tmp_path, 5))
    assert "Resuming" not in again.stderr and model_bytes(again) == model_bytes(run)
    assert "after update 5, but --save_only_model left out the optimizer" in again.warnings
    assert "starts again from update 0" in again.warnings
    assert "Newly initialised weights" in again.stderr


def test_a_resumed_run_has_no_new_weights(packtrain, tmp_path):
    run = packtrain.train(save_steps=5)
    again = packtrain.train(save_steps=5, output_dir=cut_off(run, tmp_path, 5))
    assert "Newly initialised weights" in run.stderr
    assert "Resuming" in again.stderr and "Newly initialised weights" not in again.stderr


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("harm", ["cut", "emptied", "deleted", "changed"])
def test_a_damaged_checkpoint_is_reported_and_passed_over(packtrain, whole, unfinished, name, harm):
    path = unfinished / "checkpoint-6" / name
    content = bytearray(path.read_bytes())
    content[content.rindex(b"1") if b"1" in content else -2] ^= 2
    path.unlink()
    if harm != "deleted":
        path.write_bytes(content[: {"cut": len(content) // 2, "emptied": 0, "changed": None}[harm]])
    run = packtrain.train(save_steps=2, output_dir=unfinished)
    assert f"checkpoint-6 is damaged, and is passed over: {name} " in run.warnings
    assert "after update 4 of 10" in run.stderr
    assert model_bytes(run) == model_bytes(whole)
    assert sorted(path.name for path in unfinished.glob("checkpoint-6*")) == ["checkpoint-6"]


def test_a_lost_model_comes_back_from_the_last_checkpoint(packtrain, whole, finished):
    os.truncate(finished / "model.safetensors", 100)
    run = packtrain.train(save_steps=2, output_dir=finished)
    assert "after update 10 of 10" in run.stderr and "is damaged" in run.warnings
    assert model_bytes(run) == model_bytes(whole)


def test_a_newer_format_is_refused_and_left_alone(packtrain, unfinished):
    path = unfinished / "checkpoint-6" / STATE
    path.write_text(path.read_text().replace('"format_version": 1', '"format_version": 2'))
    before = tree(unfinished)
    run = packtrain.train(output_dir=unfinished, overwrite_output_dir=True, status=1)
    assert "a newer packtrain" in run.error and tree(unfinished) == before


def test_a_failed_save_loses_no_earlier_checkpoint(packtrain, whole, tmp_path):
    def limit():  # enough for the weights, but not for the moments
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    before = tree(cut_off(whole, tmp_path, 4) / "checkpoint-4")
    settings = {"save_steps": 2, "save_total_limit": 1, "process": {"preexec_fn": limit}}
    stopped = packtrain.train(output_dir=tmp_path, max_time="0.001s", status=1, **settings)
    assert "could not be saved" in stopped.error
    assert names_beside_report(tmp_path) == ["checkpoint-4"]
    run = packtrain.train(output_dir=tmp_path, **settings)
    for step in (6, 8, 10):
        assert f"checkpoint {step} is not saved, and the earlier ones are kept" in run.warnings
    assert "File too large" in run.warnings
    assert checkpoints(tmp_path) == [4] and tree(tmp_path / "checkpoint-4") == before
    assert not [name for name in tree(tmp_path) if name.startswith(".") or name.endswith(".tmp")]
    assert model_bytes(run) == model_bytes(whole)


def test_checkpoints_beyond_the_disk_are_foreseen(packtrain):
    run = packtrain.train(max_steps=10**9, save_steps=1, max_time="0.001s", optim="adamw")
    assert "1000000000 checkpoints of 94.4 KiB need" in run.warnings
    assert "--save_total_limit" in run.warnings


def test_weights_that_turn_out_broken_displace_no_good_checkpoint(packtrain, tmp_path):
    """The rate is 0 in the first update, and ruinous in the second."""
    settings = {"learning_rate": 1e30, "warmup_steps": 1, "max_steps": 20}
    packtrain.train(output_dir=tmp_path, save_steps=1, save_total_limit=1, status=1, **settings)
    assert checkpoints(tmp_path) == [1, 2]
    for name, value in read_weights(tmp_path / "checkpoint-1").items():
        np.testing.assert_array_equal(value, read_weights(BERT)[name])
    assert not (tmp_path / "model.safetensors").exists()


def test_an_unfinished_run_resumes_even_under_overwrite_and_only_restart_discards_it(
    packtrain, whole, unfinished, tmp_path
):
    copy = shutil.copytree(unfinished, tmp_path / "copy")
    assert "after update 6" in packtrain.train(output_dir=copy, overwrite_output_dir=True).stderr
    run = packtrain.train(output_dir=unfinished, restart=True)
    assert "Resuming" not in run.stderr and checkpoints(unfinished) == [10]


def test_a_finished_run_is_left_as_it_is(packtrain, whole, finished):
    before = tree(finished)
    run = packtrain.train(output_dir=finished)
    assert "holds this run, finished" in run.stderr and "program" not in run.stderr
    assert tree(finished) == before and run.results == whole.results
    again = packtrain.train(output_dir=finished, overwrite_output_dir=True)
    assert "Training 100%" in again.stderr and checkpoints(finished) == [10]


def test_a_finished_run_gets_the_predictions_that_it_lacks(packtrain, whole, finished):
    run = packtrain.train(output_dir=finished, test_file=DEV)
    assert "Training 100%" not in run.stderr and run.stats == whole.stats
    assert run.tags == packtrain.ner(model_name_or_path=whole.folder, test_file=DEV).tags
    assert run.results["train_loss"] == whole.results["train_loss"]
    other = packtrain.train(output_dir=finished, test_file=TRAIN, status=2)
    assert "the examples of --test_file" in other.error


@pytest.mark.parametrize("earlier", ["unfinished", "finished"])
@pytest.mark.parametrize("change", ["rate", "batch", "length", "order", "data", "model"])
def test_changes_are_named_and_refused(packtrain, request, tmp_path, earlier, change):
    folder = request.getfixturevalue(earlier)
    (tmp_path / "train.conll").write_text(TRAIN.read_text().replace("B-PER", "B-LOC", 1))
    weights = read_weights(BERT)
    weights["classifier.bias"] = weights["classifier.bias"] + 1
    settings, message = {
        "rate": ({"learning_rate": 0.001}, "--learning_rate (the default then, 0.001 now)"),
        "batch": ({"gradient_accumulation_steps": 2}, "a global batch of 4 then, 8 now"),
        "length": ({"max_steps": 11}, "--max_steps (10 then, 11 now)"),
        "order": ({"train_sampling_strategy": None}, '("sequential" then, the default now)'),
        "data": ({"train_file": tmp_path / "train.conll"}, "in the examples of --train_file;"),
        "model": (
            {"model_name_or_path": copy_model(tmp_path / "model", weights=weights)},
            "in the weights, config or labels of --model_name_or_path;",
        ),
    }[change]
    before = tree(folder)
    packtrain.refuses(f"{earlier} run", message, output_dir=folder, **TRAINING | settings)
    assert tree(folder) == before


def test_overwrite_replaces_a_different_run(packtrain, unfinished):
    run = packtrain.train(output_dir=unfinished, seed=1, overwrite_output_dir=True)
    assert "Replacing the unfinished run" in run.stderr and checkpoints(unfinished) == [10]


def test_only_own_files_are_deleted(packtrain, whole, unfinished, tmp_path):
    foreign = ["notes.txt", "checkpoint-4/notes.txt", "checkpoint-10/model.safetensors"]
    foreign += ["checkpoint-10/optimizer.pt", "checkpoint-best/optimizer.safetensors", "a.1-2.tmp"]
    for name in foreign:
        (unfinished / name).parent.mkdir(exist_ok=True)
        (unfinished / name).write_text("mine")
    elsewhere = cut_off(whole, tmp_path / "elsewhere", 2)
    (unfinished / "checkpoint-2").symlink_to(elsewhere / "checkpoint-2")
    os.link(unfinished / "checkpoint-6/model.safetensors", elsewhere / "linked")
    before = tree(elsewhere)
    with (unfinished / "checkpoint-6/optimizer.safetensors").open("rb") as deleted:
        packtrain.train(output_dir=unfinished, restart=True, save_steps=2, save_total_limit=1)
        assert deleted.read() == b""  # or it would still fill a Google Drive
    assert tree(elsewhere) == before
    assert [(unfinished / name).read_text() for name in foreign] == ["mine"] * len(foreign)
    assert [path.name for path in (unfinished / "checkpoint-4").iterdir()] == ["notes.txt"]
    assert (unfinished / "checkpoint-10-1" / STATE).is_file()


def test_the_starting_point_is_not_discarded(packtrain, unfinished):
    settings = TRAINING | {"model_name_or_path": unfinished / "checkpoint-4"}
    packtrain.refuses("would be deleted", output_dir=unfinished, restart=True, **settings)


def test_what_cannot_be_resumed_is_refused(packtrain, tmp_path):
    packtrain.refuses("has no checkpoint", resume_from_checkpoint=True, **TRAINING)
    packtrain.refuses("no such folder", resume_from_checkpoint=tmp_path / "none", **TRAINING)
    packtrain.refuses("pass it as --model_name_or_path", resume_from_checkpoint=BERT, **TRAINING)


def test_two_live_runs_cannot_share_a_folder(packtrain, tmp_path):
    # The first cannot finish, as its log is more than a pipe holds.
    settings = TRAINING | {"max_steps": 3000, "logging_steps": 1, "output_dir": tmp_path}
    arguments = flags(**settings, model_name_or_path=BERT, device="cpu")
    with packtrain.start("ner", *arguments) as first:
        assert any(line.startswith("step 3 ") for line in first.stderr)
        packtrain.refuses(f"by another run (process {first.pid} on ", status=1, **settings)
        # As a run on another machine would, where the lock does not reach.
        (tmp_path / ".packtrain.lock").write_text("process 1 on another, since 1\n")
        assert "has been taken over by another run (process 1 on another)" in first.stderr.read()
        assert first.wait(HANG_SECONDS) == 1
    assert (tmp_path / ".packtrain.lock").exists()
    assert not (tmp_path / "model.safetensors").exists()


@pytest.mark.parametrize("time", ["11h30", "1m1h", "soon", "-5s", "1:30:00", "", "0x10", "1e400"])
def test_other_times_are_refused(packtrain, time):
    packtrain.refuses("--max_time must be a time", **TRAINING | {"max_time": time})


def test_a_named_checkpoint_is_only_the_first_starting_point(packtrain, whole, tmp_path):
    named = cut_off(whole, tmp_path / "input", 2) / "checkpoint-2"
    settings = {"resume_from_checkpoint": named, "output_dir": tmp_path / "out"}
    for step in (2, 3):
        assert f"after update {step} of" in packtrain.train(max_time="0.001s", **settings).stderr
        shutil.rmtree(named, ignore_errors=True)
    assert model_bytes(packtrain.train(**settings)) == model_bytes(whole)


def test_overwrite_spares_a_damaged_checkpoint(packtrain, whole, tmp_path):
    (cut_off(whole, tmp_path, 4) / "checkpoint-4/tokenizer.json").unlink()
    before = tree(tmp_path / "checkpoint-4")
    run = packtrain.train(output_dir=tmp_path, overwrite_output_dir=True)
    assert "is damaged" in run.warnings and tree(tmp_path / "checkpoint-4") == before


def test_a_file_that_cannot_be_read_is_no_damage(packtrain, unfinished):
    path = unfinished / "checkpoint-6/optimizer.safetensors"
    path.unlink()
    path.symlink_to(path.name)  # a loop fails for every user, as a drive that has gone away does
    run = packtrain.train(output_dir=unfinished, overwrite_output_dir=True, status=1)
    assert "cannot read the file" in run.error and checkpoints(unfinished) == [4, 6]


def test_training_in_place_survives_max_time(packtrain, whole, tmp_path):
    folder = copy_model(tmp_path / "model")
    settings = {"model_name_or_path": folder, "output_dir": folder, "overwrite_output_dir": True}
    packtrain.train(max_time="0.001s", **settings)
    run = packtrain.train(**settings)
    assert "after update 1 of" in run.stderr and model_bytes(run) == model_bytes(whole)


def test_checkpoints_of_the_model_alone_tell_another_run(packtrain, tmp_path):
    cut_off(packtrain.train(save_steps=5, save_only_model=True), tmp_path, 5)
    packtrain.refuses("differs in --seed", output_dir=tmp_path, seed=1, **TRAINING)


def test_they_do_not_displace_the_one_that_can_be_resumed(packtrain, tmp_path):
    settings = {"save_steps": 1, "save_total_limit": 1, "save_only_model": True, "max_steps": 5000}
    settings |= {"output_dir": tmp_path, "logging_steps": 1}
    packtrain.train(max_time="0.001s", **settings)
    arguments = flags(**TRAINING | settings, model_name_or_path=BERT, device="cpu")
    with packtrain.start("ner", *arguments) as process:
        assert any(line.startswith("step 9 ") for line in process.stderr)
        process.kill()
    assert (tmp_path / "checkpoint-1/optimizer.safetensors").is_file()
    assert 2 not in checkpoints(tmp_path)


def test_a_damaged_checkpoint_does_not_use_up_the_limit(packtrain, unfinished):
    os.truncate(unfinished / "checkpoint-6/optimizer.safetensors", 100)
    packtrain.train(output_dir=unfinished, save_total_limit=2)
    assert checkpoints(unfinished) == [4, 10]


def test_a_lower_limit_makes_room_before_the_next_save(packtrain, whole, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    settings = {"output_dir": cut_off(whole, tmp_path, 2, 4, 6), "save_total_limit": 1}
    packtrain.train(max_time="0.001s", status=1, process={"preexec_fn": limit}, **settings)
    assert checkpoints(tmp_path) == [6]


def test_lost_predictions_are_made_again(packtrain, finished):
    tags = packtrain.train(output_dir=finished, test_file=DEV).tags
    (finished / "predictions.jsonl").unlink()
    assert packtrain.train(output_dir=finished, test_file=DEV).tags == tags
