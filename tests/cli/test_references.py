"""Ten updates against what Transformers stored; tests/references/training.py describes it."""

import functools
from dataclasses import replace

import numpy as np
import pytest
import stored_cases
from harness import (
    FIXTURES,
    TRAIN,
    assert_same_change,
    change_errors,
    parse_lines,
    read_json,
    read_weights,
)
from qa_samples import without_shifts
from samples import LABELS

CASES = stored_cases.load()
WITH_DROPOUT = ["bert", "distilbert", "roberta", "xlm-roberta"]  # ELECTRA's dropout is RoBERTa's
FAMILIES = [*WITH_DROPOUT, "electra", "deberta", "modernbert"]  # also the names of the ner cases
EACH_HEAD = [family + head for family in WITH_DROPOUT for head in ("", "-classify", "-mlm")]
EACH_HEAD += ["deberta-classify", "modernbert-classify", "mpnet-classify"]
MASKED = [name for name, case in CASES.items() if case.task == "mlm"]
T5_MODELS = ["t5", "flan-t5"]  # tied and untied
UNTRAINED = {"bert-mlm-untied": "cls.predictions.bias", "marian": "final_logits_bias"}


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    return functools.cache(
        lambda name: CASES[name].assemble(tmp_path_factory.mktemp(name) / "model")
    )


def train(packtrain, case, model, **settings):
    settings |= {"model_name_or_path": model, "do_train": True, "logging_steps": 1}
    return packtrain.job(case.task, *case.flags, *case.file_flags(), **settings)


@pytest.fixture(scope="module")
def trained(packtrain, start):
    @functools.cache
    def run(name):
        case = CASES[name]
        return train(packtrain, case, start(name), do_eval=bool(case.stored("eval_")))

    return run


@pytest.mark.parametrize("name", CASES)
def test_weights(trained, start, name):
    first, weights = read_weights(start(name)), trained(name).weights
    if name in UNTRAINED:
        np.testing.assert_array_equal(weights.pop(UNTRAINED[name]), first[UNTRAINED[name]])
    if CASES[name].task == "qa":
        weights = without_shifts(weights)
    assert_same_change(first, weights, CASES[name].stored("final/"))


@pytest.mark.parametrize("name", CASES)
def test_logged_values(trained, name):
    run, steps = trained(name), CASES[name].stored("step_")
    np.testing.assert_allclose(run.logged("loss"), steps["losses"], rtol=1e-4)
    np.testing.assert_allclose(run.logged("grad_norm"), steps["grad_norms"], rtol=1e-4)
    factors = [0, 1 / 2, *(left / 8 for left in range(8, 0, -1))]
    np.testing.assert_allclose(run.logged("learning_rate"), np.multiply(factors, 1e-3))
    assert run.results["train_loss"] == pytest.approx(steps["losses"].mean(), rel=1e-4)


@pytest.mark.parametrize("name", [name for name in CASES if name not in MASKED])
def test_scores(trained, name):
    expected = {f"eval_{key}": value.item() for key, value in CASES[name].stored("eval_").items()}
    assert "eval_loss" in expected
    found = {key: trained(name).results.get(key) for key in expected}
    assert found == pytest.approx(expected, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize("name", MASKED)
def test_the_masks_are_those_of_the_reference(packtrain, start, name):
    case = CASES[name]
    run = packtrain.job(
        "inspect", "mlm", *case.flags, *case.file_flags(), model_name_or_path=start(name)
    )
    for key in ("masked_ids", "labels"):
        found = [token for row in parse_lines(run.stdout) for token in row[key]]
        assert found == case.stored()[key].tolist()


@pytest.mark.parametrize("name", FAMILIES)
def test_the_saved_model_scores_the_same(trained, packtrain, name):
    run = trained(name)
    dev = FIXTURES / CASES[name].validation_file
    again = packtrain.ner(model_name_or_path=run.folder, validation_file=dev)
    for key in ("eval_loss", "eval_f1", "eval_accuracy"):
        assert again.results[key] == pytest.approx(run.results[key], rel=1e-5)


@pytest.mark.parametrize("name", FAMILIES)
def test_predictions_and_smoothed_loss_before_training(packtrain, start, name):
    stored = CASES[name].stored()
    run = packtrain.ner(
        model_name_or_path=start(name),
        test_file=TRAIN,
        max_predict_samples=4,
        label_smoothing_factor=0.1,
    )
    expected = [LABELS[index] for index in stored["logits"].argmax(axis=1)]
    assert [tag for tags in run.tags for tag in tags] == expected
    assert run.results["predict_loss"] == pytest.approx(stored["smoothed_loss"].item(), rel=1e-4)


@pytest.mark.parametrize("name", T5_MODELS)
def test_the_saved_t5_gives_the_same_loss(trained, packtrain, name):
    run = trained(name)
    assert ("lm_head.weight" in run.weights) == (name == "flan-t5")
    dev = FIXTURES / CASES[name].validation_file
    again = packtrain.job("seq2seq", model_name_or_path=run.folder, validation_file=dev)
    assert again.results["eval_loss"] == pytest.approx(run.results["eval_loss"], rel=1e-5)


def test_the_smoothed_loss_of_t5(packtrain, start):
    case = CASES["t5"]
    run = packtrain.job(
        "seq2seq",
        *case.flags,
        model_name_or_path=start("t5"),
        validation_file=FIXTURES / case.train_file,
        max_eval_samples=4,
        label_smoothing_factor=0.1,
    )
    expected = case.stored()["smoothed_loss"].item()
    assert run.results["eval_loss"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("name", EACH_HEAD)
def test_with_dropout_packing_devices_and_accumulation_change_nothing(packtrain, tmp_path, name):
    case = CASES[name]
    rates = {
        key: 0.1 for key in read_json(FIXTURES / case.family / "config.json") if "dropout" in key
    }
    model = replace(case, config=case.config | rates).assemble(tmp_path / "model")
    run = functools.partial(train, packtrain, case, model, max_steps=4, max_seq_length=64)
    packed = run(per_device_train_batch_size=8)
    spread = run(
        packing=False, num_devices=2, per_device_train_batch_size=2, gradient_accumulation_steps=2
    )
    assert packed.stats["rows"] < 8 and packed.stats["devices"] == 1
    assert (spread.stats["devices"], spread.stats["micro_steps"]) == (2, 8)
    first = read_weights(model)
    assert_same_change(first, packed.weights, spread.weights)
    for key in ("loss", "grad_norm"):
        np.testing.assert_allclose(packed.logged(key), spread.logged(key), rtol=1e-4)
    if case.task != "mlm":  # Without masks, the seed can act only through dropout.
        other = run(per_device_train_batch_size=8, seed=1)
        assert np.median(list(change_errors(first, other.weights, packed.weights).values())) > 0.02
