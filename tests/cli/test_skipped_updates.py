"""Updates without labels or with gradients that are not finite."""

import numpy as np
import pytest
from harness import BERT, DEV, TRAIN, assert_only_report_was_added, read_weights
from samples import EMBEDDINGS, VOCABULARY, copy_model, read_conll, retag

RECORDS = read_conll(TRAIN)
CONSTANT_RATE = {"lr_scheduler_type": "constant", "learning_rate": 1e-3, "logging_steps": 1}


def overflowing(folder, piece):
    """A model whose stored weights are finite, but whose norm overflows at this piece."""
    weights = read_weights(BERT)
    weights[EMBEDDINGS][VOCABULARY[piece]] = 3e38
    return copy_model(folder / "model", weights=weights)


def assert_only_the_second_update_is_skipped(packtrain, data, second_batch, **settings):
    """The run must equal one that never had the batch: no decay, no moments, no Adam step."""
    settings |= CONSTANT_RATE | {"weight_decay": 0.1}
    whole = data(*RECORDS[:4], *second_batch, *RECORDS[8:])
    run = packtrain.train(train_file=whole, **settings)
    rest = data(*RECORDS[:4], *RECORDS[8:], name="rest.json")
    without = packtrain.train(train_file=rest, max_steps=9, **settings)
    assert run.logged("loss", "step") == [1, *range(3, 11)]
    assert run.results["train_loss"] == pytest.approx(without.results["train_loss"], rel=1e-5)
    for name, value in without.weights.items():
        np.testing.assert_allclose(run.weights[name], value, atol=1e-5, equal_nan=False)
    return run


def test_a_batch_without_labels_is_counted(packtrain, data):
    batch = retag(RECORDS[4:8], lambda _: -100)
    run = assert_only_the_second_update_is_skipped(packtrain, data, batch)
    assert (run.stats["updates_without_labels"], run.stats["updates_not_finite"]) == (1, 0)
    assert "1 of 10 updates had no labels" in run.warnings


def test_a_gradient_that_is_not_finite_is_counted(packtrain, data, tmp_path):
    model = overflowing(tmp_path, "[MASK]")
    batch = ["[MASK]", *RECORDS[5:8]]
    run = assert_only_the_second_update_is_skipped(packtrain, data, batch, model_name_or_path=model)
    assert (run.stats["updates_without_labels"], run.stats["updates_not_finite"]) == (0, 1)
    assert "the gradient of update 2 is not finite" in run.warnings


@pytest.mark.parametrize(
    ("flag", "purpose"), [("train_file", "learn from"), ("validation_file", "score")]
)
def test_a_file_without_labels_is_refused(packtrain, data, flag, purpose):
    path = data(*retag(RECORDS, lambda _: -100))
    packtrain.refuses(f"{path}: no word has a tag", f"nothing to {purpose}", **{flag: path})
    path = data("\u200b/B-LOC")
    packtrain.refuses(f"{path}: no tagged word gives a token", **{flag: path})


@pytest.mark.parametrize(
    ("rate", "steps", "cause"),
    [
        (1e30, 30, "not finite 10 times in a row, up to update 11"),
        (1e30, 10, "not finite in 9 of 10 updates"),
    ],
)
def test_a_diverged_run_replaces_nothing(packtrain, tmp_path, rate, steps, cause):
    folder = copy_model(tmp_path / "out")
    run = packtrain.train(
        output_dir=folder, overwrite_output_dir=True, learning_rate=rate, max_steps=steps, status=1
    )
    assert cause in run.error and "lower --learning_rate" in run.error
    assert_only_report_was_added(folder, BERT)
    assert cause in (folder / "report.html").read_text()


def test_weights_that_overflow_in_the_last_update_replace_nothing(packtrain, tmp_path):
    folder = copy_model(tmp_path / "out")
    # The warm-up keeps the rate at zero for the first of the two.
    run = packtrain.train(
        output_dir=folder,
        overwrite_output_dir=True,
        learning_rate=1e300,
        max_steps=2,
        warmup_steps=1,
        status=1,
    )
    assert "no longer finite" in run.error
    assert_only_report_was_added(folder, BERT)


def test_a_model_that_overflows_from_the_start(packtrain, tmp_path):
    model = overflowing(tmp_path, "[CLS]")
    assert "check the weights" in packtrain.train(model_name_or_path=model, status=1).error
    run = packtrain.ner(model_name_or_path=model, test_file=DEV, status=1)
    assert "outputs are not finite" in run.error
    assert not run.folder.exists()
