"""Each optimizer learns, on any number of devices, and a run that does not learn says so."""

import numpy as np
import pytest
from harness import BERT, DEV, TRAIN, assert_same_change, read_weights

RECIPES = {
    "adafactor": {"adafactor": True, "learning_rate": 1e-2},
    "sgd": {"optim": "sgd", "optim_args": "momentum=0.9", "learning_rate": 0.05},
}
WATCHED = {"validation_file": DEV, "eval_strategy": "epoch", "max_steps": 40}
WEIGHTS = "the weights have stopped changing"
LOSS = "the validation loss has not changed at all"
ZERO = "the learning rate is zero at every update"


def stalls(run):
    """With their repeats."""
    return [text for text in (WEIGHTS, LOSS, ZERO) for _ in range(run.warnings.count(text))]


@pytest.mark.parametrize("name", RECIPES)
def test_the_loss_falls_without_a_warning(packtrain, name):
    settings = {"max_steps": 250, "warmup_steps": 50, "logging_steps": 10}
    run = packtrain.train(**RECIPES[name] | WATCHED | settings)
    losses = run.logged("loss")
    assert losses[-1] < losses[0] / 2
    assert "changing" not in run.stderr and stalls(run) == []
    assert "try a --learning_rate" not in run.stderr and "no effect" not in run.stderr


@pytest.mark.parametrize("name", RECIPES)
def test_one_device_equals_eight(packtrain, name):
    settings = RECIPES[name] | {"weight_decay": 0.1}
    one = packtrain.train(**settings)
    eight = packtrain.train(**settings, num_devices=8, num_cores=4, per_device_train_batch_size=1)
    assert (one.stats["devices"], eight.stats["devices"]) == (1, 8)
    assert_same_change(read_weights(BERT), eight.weights, one.weights)


def test_a_relative_step_is_logged_as_it_is_used(packtrain):
    arguments = "relative_step=True, warmup_init=True"
    settings = {"adafactor": True, "optim_args": arguments, "warmup_steps": 5, "logging_steps": 1}
    run = packtrain.train(**settings, adam_beta1=0.5)
    assert run.logged("learning_rate") == pytest.approx(1e-6 * np.arange(1, 11))
    assert "--warmup_steps has no effect: relative_step sets the rate" in run.stderr
    assert "--adam_beta1 has no effect: the optimizer is not AdamW" in run.stderr
    assert "rate only reaches 1e-05 in this run" in run.stderr


def test_a_rate_among_the_arguments_follows_the_schedule(packtrain):
    run = packtrain.train(adafactor=True, optim_args="lr=1e-3", logging_steps=1)
    assert run.logged("learning_rate") == pytest.approx(1e-4 * np.arange(10, 0, -1))


def test_bad_arguments_are_input_errors(packtrain):
    settings = {"train_file": TRAIN, "adafactor": True, "learning_rate": 1e-3}
    packtrain.refuses("contradicts --learning_rate", optim_args="relative_step=True", **settings)
    packtrain.refuses('--optim_args: "momentum" is unknown', optim_args="momentum=0.9", **settings)


def test_adafactor_at_the_default_rate_gets_a_note(packtrain):
    run = packtrain.train(adafactor=True, **WATCHED)
    assert "The rate of 5e-05 is low for Adafactor" in run.stderr
    assert stalls(run) == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"learning_rate": 1e-12}, "The rate of 1e-12 is low for AdamW"),
        ({"adam_epsilon": 1e8, "max_steps": 250}, "--adam_epsilon 1e+08 outweighs"),
        ({"learning_rate": 1e-12, "max_steps": 10, "eval_on_start": True}, "low for AdamW"),
        (RECIPES["sgd"] | {"max_grad_norm": 1e-12}, "--max_grad_norm 1e-12 leaves little"),
        (RECIPES["adafactor"] | {"optim_args": "eps1=1e30"}, "eps1=1e+30"),
    ],
)
def test_a_stall_is_reported_once_with_its_cause(packtrain, settings, cause):
    run = packtrain.train(**WATCHED | settings)
    assert stalls(run) == [WEIGHTS, LOSS]
    assert run.warnings.count(cause) == 2


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, []),
        ({"warmup_steps": 10**8}, []),
        ({"max_steps": 250, "lr_scheduler_type": "cosine", "eval_strategy": "steps"}, []),
        ({"learning_rate": 0}, [ZERO]),
    ],
)
def test_a_schedule_is_not_taken_for_a_stall(packtrain, settings, expected):
    run = packtrain.train(**WATCHED | {"logging_steps": 5} | settings)
    assert stalls(run) == expected and "changing" not in run.stderr
