"""How long a run is, and when it logs and evaluates. An epoch is ten updates."""

import numpy as np
import pytest
from harness import BERT, DEV, TRAIN, parse_lines, snapshot


def named(value):
    return ",".join(f"{k}={v}" for k, v in value.items()) if isinstance(value, dict) else ""


@pytest.fixture(scope="module")
def lengths(packtrain):
    examples = parse_lines(packtrain.inspect(TRAIN, model_name_or_path=BERT).stdout)
    return [len(example["input_ids"]) for example in examples]


@pytest.mark.parametrize(
    ("settings", "updates", "epoch", "examples"),
    [
        ({}, 30, 3, [38] * 3),
        ({"num_train_epochs": 1.25}, 13, 1.3, [38, 12]),
        ({"num_train_epochs": 1, "max_steps": 21}, 21, 2.1, [38, 38, 4]),
        ({"num_train_epochs": 2, "dataloader_drop_last": True}, 18, 2, [36, 36]),
        ({"num_train_epochs": 2, "max_train_samples": 35}, 18, 2, [35, 35]),
        ({"num_train_epochs": 1, "max_train_samples": 1000}, 10, 1, [38]),
    ],
    ids=named,
)
def test_length_of_a_run(packtrain, lengths, settings, updates, epoch, examples):
    run = packtrain.train(**{"max_steps": None} | settings)
    assert (run.state["global_step"], run.results["epoch"]) == (updates, epoch)
    assert run.stats["real_tokens"] == sum(sum(lengths[:count]) for count in examples)
    assert run.results["train_samples"] == min(38, settings.get("max_train_samples", 38))


def test_sample_limits_take_the_first_rows(packtrain, lookup, data):
    path = data("L/B-LOC", "a", "L/B-PER")
    run = packtrain.ner(
        model_name_or_path=lookup,
        validation_file=path,
        test_file=path,
        max_eval_samples=2,
        max_predict_samples=1,
    )
    assert (run.results["eval_samples"], run.results["eval_accuracy"]) == (2, 1)
    assert run.tags == [["B-LOC"]]


@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        ({}, []),
        ({"logging_steps": 10}, [10, 20]),
        ({"logging_steps": 0.3}, [8, 16, 24]),
        ({"logging_steps": 12, "logging_first_step": True}, [1, 12, 24]),
        ({"logging_strategy": "epoch"}, [10, 20, 25]),
        ({"logging_strategy": "no", "logging_steps": 1}, []),
    ],
    ids=named,
)
def test_logs_hold_the_mean_since_the_last(packtrain, settings, steps):
    each = packtrain.train(max_steps=25, logging_steps=1).logged("loss")
    run = packtrain.train(max_steps=25, **settings)
    assert run.logged("loss", "step") == steps
    means = [np.mean(each[start:end]) for start, end in zip([0, *steps], steps, strict=False)]
    assert run.logged("loss") == pytest.approx(means)
    assert run.stderr.count("grad_norm") == len(steps)


@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        ({}, []),
        ({"eval_strategy": "epoch"}, [10, 20, 25]),
        ({"evaluation_strategy": "epoch", "eval_delay": 2}, [20, 25]),
        ({"eval_strategy": "steps", "eval_steps": 8}, [8, 16, 24, 25]),
        ({"eval_strategy": "steps", "eval_steps": 0.5}, [13, 25]),
        ({"eval_strategy": "steps", "logging_steps": 5, "eval_delay": 12}, [15, 20, 25]),
        ({"eval_on_start": True}, [0]),
        ({"eval_strategy": "epoch", "do_train": True}, [10, 20, 25]),
        ({"eval_strategy": "epoch", "do_eval": False}, [10, 20, 25]),
    ],
    ids=named,
)
def test_evaluations_leave_the_training_alone(packtrain, settings, steps):
    plain = packtrain.train(max_steps=25, validation_file=DEV)
    run = packtrain.train(max_steps=25, validation_file=DEV, **settings)
    assert run.logged("eval_loss", "step") == steps
    assert run.results["eval_loss"] == plain.results["eval_loss"]
    assert snapshot(run.folder)["model.safetensors"] == snapshot(plain.folder)["model.safetensors"]


def test_an_evaluation_in_the_loop_sees_that_steps_weights(packtrain):
    settings = {"validation_file": DEV, "lr_scheduler_type": "constant"}
    run = packtrain.train(max_steps=20, eval_strategy="epoch", eval_on_start=True, **settings)
    stopped = [
        packtrain.ner(**settings),
        *(packtrain.train(max_steps=n, **settings) for n in (10, 20)),
    ]
    assert run.logged("eval_loss") == pytest.approx([each.results["eval_loss"] for each in stopped])
    assert len(set(run.logged("eval_loss"))) == 3
