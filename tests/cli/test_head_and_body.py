"""A head with an optimizer of its own, and frozen modules, given Transformers' gradients."""

import numpy as np
import pytest
import stored_cases
from harness import BERT, FIXTURES, TRAINING, assert_same_change, read_weights

START = read_weights(BERT)
GRADIENTS = stored_cases.load()["bert"].stored("gradient/")  # of the first batch of TRAINING
HEAD = {"classifier.weight", "classifier.bias"}
ONE_UPDATE = {"max_steps": 1, "logging_steps": 1}


def norm(names):
    return np.sqrt(sum(np.sum(GRADIENTS[name].astype(float) ** 2) for name in names))


def changed(run):
    return {name for name, value in run.weights.items() if np.any(value != START[name])}


def test_a_clipped_sgd_body_with_an_adam_head(packtrain):
    limit = norm(START) / 2
    run = packtrain.train(
        optim="sgd",
        learning_rate=50,
        max_grad_norm=limit,
        head_optim="adamw",
        head_learning_rate=1e-3,
        **ONE_UPDATE,
    )
    # Adam's first step has the size of the rate.
    expected = {
        name: value - (1e-3 * np.sign(GRADIENTS[name]) if name in HEAD else 25 * GRADIENTS[name])
        for name, value in START.items()
    }
    assert_same_change(START, run.weights, expected)
    assert "of the body with sgd at 50, 85 of the head with adamw at 0.001" in run.stderr


def test_a_head_rate_alone_keeps_the_optimizer(packtrain):
    both = packtrain.train(learning_rate=1e-3, head_learning_rate=1e-2, **ONE_UPDATE).weights
    slow, fast = (
        packtrain.train(learning_rate=rate, **ONE_UPDATE).weights for rate in (1e-3, 1e-2)
    )
    for name, value in both.items():
        np.testing.assert_array_equal(value, (fast if name in HEAD else slow)[name])


def test_the_head_has_its_own_arguments(packtrain):
    run = packtrain.train(
        learning_rate=0, weight_decay=0.1, head_optim_args="lr=0.5, weight_decay=1", **ONE_UPDATE
    )
    name = "classifier.weight"
    assert changed(run) == HEAD
    expected = 0.5 * START[name] - 0.5 * np.sign(GRADIENTS[name])
    np.testing.assert_allclose(run.weights[name], expected, atol=1e-3)
    assert run.logged("learning_rate") == [0.5]
    assert run.warnings == ""


def test_frozen_modules_stay_and_are_left_out_of_the_norm(packtrain):
    run = packtrain.train(
        freeze="embeddings,layer.[0].attention., 1.output.*.bias",
        optim="sgd",
        learning_rate=50,
        max_grad_norm=0,
        **ONE_UPDATE,
    )
    frozen = {
        name
        for name in START
        if name.startswith(("bert.embeddings.", "bert.encoder.layer.0.attention."))
        or (name.startswith("bert.encoder.layer.1.output.") and name.endswith(".bias"))
    }
    trained = START.keys() - frozen
    assert not changed(run) & frozen
    assert run.logged("grad_norm") == [pytest.approx(norm(trained), rel=1e-4)]
    expected = {name: START[name] - 50 * GRADIENTS[name] for name in trained}
    assert_same_change(START, {name: run.weights[name] for name in trained}, expected)


def test_a_frozen_body_takes_no_state_and_no_decay(packtrain):
    run = packtrain.train(
        freeze="body",
        weight_decay=0.1,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=4,
        packing=False,
        max_steps=20,
    )
    assert changed(run) == HEAD
    assert "optimizer state 980 B" in run.stderr
    assert run.warnings == ""


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"freeze": "embedding"}, '--freeze "embedding" matches no weight'),
        ({"freeze": "embeddings,layer.2"}, '--freeze "layer.2" matches no weight'),
        ({"freeze": "body,classifier"}, "--freeze leaves nothing to train"),
        ({"freeze": "x" * 201}, "longer than 200 bytes"),
        ({"head_optim": "sgd", "head_optim_args": "betas=(0.9,0.9)"}, "--head_optim_args: "),
        ({"head_learning_rate": 1, "head_optim_args": "lr=2"}, "contradicts --head_learning_rate"),
        (
            {"optim": "adafactor", "optim_args": "relative_step=True", "head_learning_rate": 1},
            "contradicts --head_learning_rate",
        ),
    ],
)
def test_mistakes_are_refused(packtrain, settings, message):
    packtrain.refuses(message, **TRAINING | settings)


def test_a_tied_t5_has_no_head_to_treat_apart(packtrain):
    run = packtrain.job(
        "plan",
        "seq2seq",
        model_name_or_path=FIXTURES / "t5",
        train_file=FIXTURES / "training/train.seq2seq.jsonl",
        head_learning_rate=0.1,
        memory_limit="1KiB",
    )
    assert " 0 of the head " in run.stderr
