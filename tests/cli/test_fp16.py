"""--fp16 and its loss scale."""

import numpy as np
import pytest
from harness import BERT, DEV, TRAINING, change_errors, read_weights
from samples import copy_model

START = read_weights(BERT)
RECIPE = {"learning_rate": 1e-3, "logging_steps": 1}
LAST_NORM = "bert.encoder.layer.1.output.LayerNorm"


def scaled(folder, factors):
    weights = START | {name: START[name] * np.float32(factor) for name, factor in factors.items()}
    return copy_model(folder / "model", weights=weights), weights


def test_it_stays_near_f32(packtrain):
    run, plain = (packtrain.train(fp16=on, validation_file=DEV, **RECIPE) for on in (True, None))
    assert run.stats["compute"] == "fp16"
    assert run.stats["updates_overflowed"] == 0
    assert {value.dtype for value in run.weights.values()} == {np.dtype(np.float32)}
    errors = change_errors(START, run.weights, plain.weights)
    assert 1e-5 < np.median(list(errors.values())) < 0.02
    for key in ("loss", "grad_norm"):
        np.testing.assert_allclose(run.logged(key), plain.logged(key), rtol=5e-3)
    assert run.results["eval_loss"] == pytest.approx(plain.results["eval_loss"], rel=2e-3)


def test_gradients_below_the_range_of_fp16_survive(packtrain, tmp_path):
    """Those of the body are about 1e-8 here, and fp16 ends at 6e-8."""
    model, start = scaled(tmp_path, {"classifier.weight": 1e-5})
    settings = {"model_name_or_path": model, "max_steps": 10, "head_learning_rate": 0}
    run, plain = (
        packtrain.train(fp16=on, adam_epsilon=1e-20, **settings | RECIPE) for on in (True, None)
    )
    body = [
        {name: value for name, value in weights.items() if name.startswith("bert.")}
        for weights in (run.weights, plain.weights)
    ]
    assert np.median(list(change_errors(start, *body).values())) < 0.1


def test_overflows_lower_the_scale_and_training_goes_on(packtrain, tmp_path):
    model, start = scaled(tmp_path, {"classifier.weight": 300})
    run = packtrain.train(model_name_or_path=model, fp16=True, max_steps=20, **RECIPE)
    overflows = run.stats["updates_overflowed"]
    assert 0 < overflows < 14 and run.stats["updates_not_finite"] == 0
    assert f"{overflows} of 20 updates were skipped to lower the loss scale" in run.stderr
    assert len(run.logged("loss")) == 20 - overflows
    assert np.any(run.weights["classifier.bias"] != start["classifier.bias"])
    assert run.warnings == ""


def test_micro_steps_share_the_scale(packtrain, tmp_path):
    model, _ = scaled(tmp_path, {"classifier.weight": 300})
    settings = {
        "model_name_or_path": model,
        "learning_rate": 0,
        "max_steps": 20,
        "logging_steps": 1,
    }
    split = {"per_device_train_batch_size": 1, "gradient_accumulation_steps": 4, "packing": False}
    run, plain = packtrain.train(fp16=True, **settings | split), packtrain.train(**settings)
    assert run.stats["updates_overflowed"] > 0
    norms = dict(zip(plain.logged("grad_norm", "step"), plain.logged("grad_norm"), strict=True))
    expected = [norms[step] for step in run.logged("grad_norm", "step")]
    np.testing.assert_allclose(run.logged("grad_norm"), expected, rtol=0.05)


def test_a_model_beyond_its_range_fails_and_names_the_flag(packtrain, tmp_path):
    model, _ = scaled(tmp_path, {f"{LAST_NORM}.weight": 1e6})
    run = packtrain.train(model_name_or_path=model, fp16=True, status=1, **RECIPE)
    assert "leave out --fp16" in run.error
    assert not (run.folder / "model.safetensors").exists()


def test_it_contradicts_bf16(packtrain):
    packtrain.refuses("--fp16 contradicts --bf16", fp16=True, bf16=True, **TRAINING)
