"""The same command again gives the weights of a run that was never interrupted."""

import functools
import os
import random
import shutil
import signal
import time

import numpy as np
import pytest
import stored_cases
from checkpoint_samples import STATE, checkpoints, cut_off, interruptible, model_bytes, tree
from fake_tpu import dropout_model, on_hosts
from harness import (
    BERT,
    DEV,
    FIXTURES,
    HANG_SECONDS,
    TRAIN,
    assert_same_change,
    flags,
    names_beside_report,
    read_json,
    read_weights,
)
from qa_samples import QUESTIONS
from samples import copy_model

KILLS = int(os.environ.get("PACKTRAIN_KILLS", "12"))
SHARED = {"max_steps": 12, "learning_rate": 1e-3, "logging_steps": 5, "save_steps": 1}


@pytest.fixture(scope="module")
def recipes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    case = stored_cases.load()["bert-mlm"]
    masked = copy_model(folder / "masked", case.assemble(folder / "mlm"), hidden_dropout_prob=0.1)
    tagger = {"model_name_or_path": dropout_model(folder), "train_file": TRAIN}
    return {
        "ner": tagger | {"per_device_train_batch_size": 8},
        "mlm": {
            "model_name_or_path": masked,
            "train_file": FIXTURES / case.train_file,
            "line_by_line": True,
            "max_train_samples": 16,  # so that an epoch ends with update 4
            "per_device_train_batch_size": 4,
            "do_train": True,
        },
        "seq2seq": {
            "model_name_or_path": FIXTURES / "t5",
            "train_file": FIXTURES / "training/train.seq2seq.jsonl",
            "optim": "adafactor",
            "optim_args": "beta1=0.9",
        },
        "qa": tagger | QUESTIONS,
    }


@pytest.fixture(scope="module")
def train(packtrain, recipes):
    return lambda task, **changes: packtrain.job(task, **SHARED | recipes[task] | changes)


@pytest.fixture(scope="module")
def straight(train):
    return functools.cache(train)


def assert_same_history(run, expected):
    for key in ("loss", "grad_norm", "learning_rate"):
        assert run.logged(key) == expected.logged(key)
    for key in ("train_loss", "epoch", "total_flos"):
        assert run.results[key] == expected.results[key]
    for key in ("real_tokens", "updates", "occupancy"):
        assert run.stats[key] == expected.stats[key]


@pytest.mark.parametrize(
    ("task", "step"), [("mlm", 3), ("mlm", 4), ("ner", 7), ("seq2seq", 6), ("qa", 5)]
)
def test_it_is_exact(train, straight, tmp_path, task, step):
    run = train(task, output_dir=cut_off(straight(task), tmp_path, step - 1, step))
    assert f"checkpoint-{step}, after update {step} of 12" in run.stderr
    assert model_bytes(run) == model_bytes(straight(task))
    assert_same_history(run, straight(task))


def test_the_loss_scale_is_resumed(train, tmp_path):
    steep = read_weights(BERT)
    steep["classifier.weight"] = steep["classifier.weight"] * 300
    settings = {"model_name_or_path": copy_model(tmp_path / "model", weights=steep), "fp16": True}
    settings |= {"per_device_train_batch_size": 4, "train_sampling_strategy": "sequential"}
    whole = train("ner", **settings)
    assert read_json(whole.folder / "checkpoint-9" / STATE)["loss_scale"] < 2**14
    run = train("ner", output_dir=cut_off(whole, tmp_path / "out", 9), **settings)
    assert model_bytes(run) == model_bytes(whole)


def test_other_device_counts_keep_the_batch(train, straight, tmp_path):
    """From 1 device to 3 with padded parts of the state, and from those to 1 again."""
    whole = straight("ner")
    split = train(
        "ner", output_dir=cut_off(whole, tmp_path / "split", 4), num_devices=3, shard_optimizer=True
    )
    assert "Global batch: 8 examples, as in the checkpoint" in split.stderr
    assert (split.stats["global_batch"], split.stats["shard_optimizer"]) == (8, True)
    again = train("ner", output_dir=cut_off(split, tmp_path / "again", 8))
    for run in (split, again):
        assert_same_change(read_weights(BERT), run.weights, whole.weights)
        np.testing.assert_allclose(run.logged("loss"), whole.logged("loss"), rtol=1e-4)


def test_two_hosts_resume_and_save_split_state(packtrain, recipes, train, straight, tmp_path):
    whole = straight("ner")
    settings = SHARED | recipes["ner"] | {"max_time": "0.001s"}
    settings["output_dir"] = cut_off(whole, tmp_path / "out", 4)
    first, second = on_hosts(packtrain, settings)
    stopped = max(checkpoints(tmp_path / "out"))
    assert 4 < stopped < 12 and "state is split over the 8 devices" in first.stderr
    assert all(f"stopped after update {stopped} of 12" in host.warnings for host in (first, second))
    run = train("ner", output_dir=tmp_path / "out")
    assert_same_change(read_weights(BERT), run.weights, whole.weights)


def test_a_new_machine_has_moved_files_empty_caches_and_a_stale_lock(
    packtrain, train, straight, recipes, tmp_path
):
    shutil.copytree(recipes["mlm"]["model_name_or_path"], tmp_path / "model")
    shutil.copy(recipes["mlm"]["train_file"], tmp_path / "moved.txt")
    whole = straight("mlm")
    train("mlm", cache_dir=tmp_path / "cache", save_strategy="no")
    folder = cut_off(whole, tmp_path / "out", 5)
    (folder / ".packtrain.lock").write_text(f"process {os.getpid()} on another, since 1\n")
    run = train(
        "mlm",
        model_name_or_path=tmp_path / "model",
        train_file=tmp_path / "moved.txt",
        cache_dir=tmp_path / "cache",
        output_dir=folder,
        env={"HOME": tmp_path / "home", "XDG_CACHE_HOME": tmp_path / "home/cache"},
    )
    assert model_bytes(run) == model_bytes(whole)
    assert run.stats["programs_compiled"] == 0
    assert not (tmp_path / "home").exists() and not (folder / ".packtrain.lock").exists()


def test_killed_at_random_moments(packtrain, recipes, train, tmp_path):
    """PACKTRAIN_KILLS=100 gives the long form."""
    settings = {"max_steps": 30 * KILLS, "save_steps": 3, "save_total_limit": 2, "logging_steps": 7}
    whole = train("mlm", **settings)
    settings |= {"output_dir": tmp_path, "overwrite_output_dir": True, "device": "cpu"}
    arguments = flags(**SHARED | recipes["mlm"] | settings)
    chance = random.Random(7)
    killed = amid_saves = 0
    while killed < KILLS and not (tmp_path / STATE).exists():
        with packtrain.start("mlm", *arguments) as process:
            cue = chance.choice(["Device:", "Memory on", "Saved checkpoint", "Saved checkpoint"])
            shown = next((line for line in process.stderr if cue in line or "damaged" in line), "")
            time.sleep(chance.uniform(0, 0.02))
            process.kill()
        assert "damaged" not in shown
        killed += 1
        amid_saves += (tmp_path / ".packtrain-draft").exists()
    print(f"{killed} kills, {amid_saves} of them amid a save")
    run = train("mlm", **settings | {"overwrite_output_dir": None})
    assert model_bytes(run) == model_bytes(whole)
    assert_same_history(run, whole)
    assert tree(tmp_path).keys() == tree(whole.folder).keys()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_first(packtrain, recipes, train, straight, tmp_path, number):
    # It cannot finish first, as its log is more than a pipe holds.
    settings = {"max_steps": 1500, "logging_steps": 1, "save_strategy": "no", "save_steps": None}
    arguments = flags(**SHARED | recipes["mlm"] | settings, output_dir=tmp_path, device="cpu")
    with packtrain.start("mlm", *arguments, preexec_fn=interruptible) as process:
        assert any(line.startswith("step 3 ") for line in process.stderr)
        process.send_signal(number)
        rest = process.stderr.read()
        assert process.wait(HANG_SECONDS) == -number
    (step,) = checkpoints(tmp_path)
    assert f"stopped after update {step} of 1500, which is saved" in rest
    assert names_beside_report(tmp_path) == [f"checkpoint-{step}"]
    run = train("mlm", **settings, output_dir=tmp_path)
    assert model_bytes(run) == model_bytes(straight("mlm", **settings))


def test_max_time_stops_and_the_same_command_goes_on(train, straight, tmp_path):
    settings = {"max_time": "0.001s", "save_steps": None, "output_dir": tmp_path}
    for step in (1, 2, 3):
        run = train("mlm", **settings)
        assert f"stopped after update {step} of 12, as --max_time has run out" in run.warnings
        assert model_bytes(run) == (tmp_path / f"checkpoint-{step}/model.safetensors").read_bytes()
    assert checkpoints(tmp_path) == [2, 3]
    run = train("mlm", **settings | {"max_time": "11h30m"})
    assert model_bytes(run) == model_bytes(straight("mlm"))
    assert checkpoints(tmp_path) == [12]


def test_a_named_checkpoint_can_be_trained_for_longer(train, straight):
    named = straight("ner").folder / "checkpoint-5"
    assert model_bytes(train("ner", resume_from_checkpoint=named)) == model_bytes(straight("ner"))
    assert train("ner", resume_from_checkpoint=named, max_steps=14).stats["updates"] == 14
    assert (
        "past the 4 updates"
        in train("ner", resume_from_checkpoint=named, max_steps=4, status=2).error
    )
    changed = train("ner", resume_from_checkpoint=named, seed=1, status=2)
    assert "--seed (the default then, 1 now)" in changed.error


def test_a_checkpoint_of_format_1_ends_where_transformers_does(packtrain, tmp_path):
    case = stored_cases.load()["bert"]
    shutil.copytree(FIXTURES / "format-1", tmp_path / "out")
    assert read_json(tmp_path / "out/checkpoint-4" / STATE)["format_version"] == 1
    run = packtrain.job(
        "ner", *case.flags, train_file=TRAIN, validation_file=DEV, output_dir=tmp_path / "out"
    )
    assert "after update 4 of 10" in run.stderr
    assert_same_change(read_weights(BERT), run.weights, case.stored("final/"))


def test_memory_is_level_over_many_steps(packtrain):
    """10,000 of them with PACKTRAIN_KILLS=100. The first run may compile, which takes memory."""
    _, few, many = (
        packtrain.train(max_steps=steps, save_steps=50, save_total_limit=1).stats["peak_rss_bytes"]
        for steps in (10, 200, 100 * KILLS)
    )
    print(f"peaks of {few} and {many} bytes")
    assert many - few < 8 << 20
