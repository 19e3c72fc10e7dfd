"""What the memory plan does to fit, and that it leaves the updates as they are."""

import functools
import re

import numpy as np
import pytest
from harness import BERT, DEV, FIXTURES, TRAIN, assert_same_change, read_weights
from samples import copy_model

START = read_weights(BERT)
RECIPE = {
    "train_file": TRAIN,
    "num_devices": 8,
    "per_device_train_batch_size": 4,
    "max_steps": 10,
    "train_sampling_strategy": "sequential",
    "learning_rate": 1e-3,
    "weight_decay": 0.1,
    "logging_steps": 1,
}
WHOLE = {"shard_optimizer": False, "gradient_checkpointing": False}
# Enough activations on a device that micro-steps save more than their summed gradients take.
CROWDED = {"num_devices": 2, "per_device_train_batch_size": 16}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dropout") / "model"
    return copy_model(folder, hidden_dropout_prob=0.1, attention_probs_dropout_prob=0.1)


@pytest.fixture(scope="module")
def train(packtrain, model):
    return functools.cache(
        lambda **changes: packtrain.ner(**{"model_name_or_path": model} | RECIPE | changes)
    )


def peak(run):
    return run.stats["planned_peak_bytes"]


def economies(run):
    stats = run.stats
    return stats["shard_optimizer"], stats["micro_steps"] > stats["updates"], stats["recompute"]


def assert_same_training(run, expected, start=START):
    assert_same_change(start, run.weights, expected.weights)
    for key in ("loss", "grad_norm"):
        np.testing.assert_allclose(run.logged(key), expected.logged(key), rtol=1e-4)
    assert run.stats["global_batch"] == expected.stats["global_batch"]


def test_with_room_to_spare_nothing_is_saved(train):
    assert economies(train()) == (False, False, False)
    assert "Memory on each device: " in train().stderr


def test_split_state(train):
    run = train(shard_optimizer=True)
    assert economies(run) == (True, False, False)
    assert_same_training(run, train())
    assert peak(run) < peak(train())


def test_recomputation(train):
    run = train(gradient_checkpointing=True)
    assert economies(run) == (False, False, True)
    assert_same_training(run, train())
    assert peak(run) < peak(train())


def test_micro_steps(train):
    limit = peak(train(**CROWDED)) * 9 // 10
    run = train(memory_limit=limit, **WHOLE, **CROWDED)
    assert economies(run) == (False, True, False)
    assert_same_training(run, train())
    assert peak(run) <= limit


def test_a_program_from_the_cache_gives_way_to_a_smaller_one(packtrain, model, train):
    """The first plan's program is loaded beside the weights, before it is known to fit."""
    settings = {"memory_limit": peak(train(**CROWDED)) * 9 // 10} | WHOLE | CROWDED
    first = train(**settings)
    second = packtrain.ner(model_name_or_path=model, **RECIPE | settings)
    assert second.stats["programs_compiled"] == 0
    assert second.stderr.count("from the cache") == second.stats["programs"]
    assert (economies(second), peak(second)) == ((False, True, False), peak(first))
    assert second.logged("loss") == first.logged("loss")


def test_a_limit_brings_them_together(train):
    limit = peak(train()) * 6 // 10
    run = train(memory_limit=limit, gradient_checkpointing=True, shard_weights=False)
    assert economies(run) == (True, True, True)
    assert_same_training(run, train())
    assert peak(run) <= limit
    for line in ("micro-steps", "split over the 8 devices", "computed again"):
        assert line in run.stderr


def test_state_that_does_not_divide_evenly_is_padded(train):
    """No size of this model is a multiple of 7, and SGD would show a wrong scale."""
    sgd = {"optim": "sgd", "optim_args": "momentum=0.9", "learning_rate": 0.1}
    run = train(num_devices=7, shard_optimizer=True, **sgd)
    assert run.stats["shard_optimizer"]
    assert_same_training(run, train(num_devices=1, per_device_train_batch_size=28, **sgd))


def test_t5_can_split_and_recompute(packtrain, tmp_path):
    t5 = copy_model(tmp_path / "model", FIXTURES / "t5", dropout_rate=0.1)
    settings = RECIPE | {
        "model_name_or_path": t5,
        "train_file": FIXTURES / "training/train.seq2seq.jsonl",
        "num_devices": 2,
    }
    plain = packtrain.job("seq2seq", **settings)
    run = packtrain.job("seq2seq", **settings, shard_optimizer=True, gradient_checkpointing=True)
    assert economies(run) == (True, False, True)
    assert_same_training(run, plain, read_weights(t5))


def test_evaluation_shrinks_too(packtrain):
    settings = {"validation_file": DEV, "test_file": DEV, "per_device_eval_batch_size": 64}
    plain = packtrain.ner(**settings)
    limit = peak(plain) * 2 // 3
    run = packtrain.ner(**settings, memory_limit=limit)
    assert peak(run) <= limit
    assert "The evaluate program needs" in run.stderr
    assert run.tags == plain.tags
    assert run.results["eval_loss"] == pytest.approx(plain.results["eval_loss"], rel=1e-5)


def test_generation_shrinks_too(packtrain):
    settings = {
        "model_name_or_path": FIXTURES / "t5",
        "test_file": FIXTURES / "training/dev.seq2seq.jsonl",
        "generation_max_length": 256,
        "generation_min_length": 4,
    }
    plain = packtrain.job("seq2seq", **settings)
    limit = peak(plain) * 2 // 3
    run = packtrain.job("seq2seq", **settings, memory_limit=limit)
    assert peak(run) <= limit
    assert re.search("The (en|de)code program needs", run.stderr)
    assert run.predictions == plain.predictions


def test_state_beyond_the_limit_is_refused_without_compiling(packtrain):
    run = packtrain.refuses(
        "training does not fit: it needs at least ",
        "more than the limit of 64.0 KiB (weights 31.5 KiB, optimizer state 62.9 KiB",
        "--shard_optimizer true, which saves",
        "--optim adafactor",
        status=1,
        memory_limit="64KiB",
        **RECIPE | WHOLE,
    )
    assert "--gradient_checkpointing true" in run.error


def test_the_compiler_has_the_last_word(train):
    """The state of this run fits, but not one row of activations beside it."""
    run = train(status=1, memory_limit="100KiB", gradient_checkpointing=True)
    assert "Compiling" in run.stderr or "from the cache" in run.stderr
    assert "training does not fit: it needs " in run.error and "at least" not in run.error
    assert "--shard_optimizer" not in run.error
    assert not run.folder.exists()
