"""Ten updates against what Transformers stored; tests/references/training.py describes it."""

from types import SimpleNamespace

import numpy as np
import pytest
from harness import DEV, FIXTURES, TRAIN, assert_same_change, read_weights
from safetensors.numpy import load_file
from samples import LABELS

RECIPE = {"learning_rate": 1e-3, "weight_decay": 0.1, "warmup_steps": 2, "logging_steps": 1}


@pytest.fixture(scope="module", params=["bert", "distilbert"])
def case(request, packtrain):
    model = FIXTURES / request.param
    return SimpleNamespace(
        model=model,
        stored=load_file(FIXTURES / f"training/{request.param}.safetensors"),
        run=packtrain.train(model_name_or_path=model, validation_file=DEV, **RECIPE),
    )


def test_weights(case):
    final = {
        name.removeprefix("final/"): value
        for name, value in case.stored.items()
        if name.startswith("final/")
    }
    assert_same_change(read_weights(case.model), case.run.weights, final)


def test_logged_values(case):
    losses = case.stored["step_losses"]
    np.testing.assert_allclose(case.run.logged("loss"), losses, rtol=1e-4)
    np.testing.assert_allclose(
        case.run.logged("grad_norm"), case.stored["step_grad_norms"], rtol=1e-4
    )
    factors = [0, 1 / 2, *(left / 8 for left in range(8, 0, -1))]
    np.testing.assert_allclose(case.run.logged("learning_rate"), np.multiply(factors, 1e-3))
    assert case.run.results["train_loss"] == pytest.approx(losses.mean(), rel=1e-4)


def test_scores(case):
    for key in ("eval_loss", "eval_f1"):
        assert case.run.results[key] == pytest.approx(case.stored[key].item(), rel=1e-4)


def test_the_saved_model_scores_the_same(case, packtrain):
    again = packtrain.ner(model_name_or_path=case.run.folder, validation_file=DEV)
    for key in ("eval_loss", "eval_f1", "eval_accuracy"):
        assert again.results[key] == pytest.approx(case.run.results[key], rel=1e-5)


def test_predictions_and_smoothed_loss_before_training(case, packtrain):
    run = packtrain.ner(
        model_name_or_path=case.model,
        test_file=TRAIN,
        max_predict_samples=4,
        label_smoothing_factor=0.1,
    )
    expected = [LABELS[index] for index in case.stored["logits"].argmax(axis=1)]
    assert [tag for tags in run.tags for tag in tags] == expected
    smoothed = case.stored["smoothed_loss"].item()
    assert run.results["predict_loss"] == pytest.approx(smoothed, rel=1e-4)
