"""Rates by layer, new top layers, the average of the weights, and changes to the configuration."""

import functools
import re

import numpy as np
import pytest
import stored_cases
from checkpoint_samples import cut_off, model_bytes
from harness import (
    BERT,
    DEV,
    FIXTURES,
    TRAINING,
    assert_same_change,
    read_json,
    read_weights,
)
from safetensors.numpy import load_file
from samples import copy_model

CASES = stored_cases.load()
START = read_weights(BERT)
DECAYS = {"layerwise_lr_decay": 0.7, "ema_decay": 0.6}  # as in tests/references/fine_tuning.py
SAVING = {"save_steps": 1, "eval_strategy": "steps", "eval_steps": 5}
UNTRAINED = {"learning_rate": 0, "max_steps": 1}


def train_case(packtrain, name, **settings):
    case = CASES[name]
    settings = {"model_name_or_path": FIXTURES / case.family, "do_train": True} | settings
    return packtrain.job(case.task, *case.flags, *case.file_flags(), **settings)


@pytest.fixture(scope="module")
def averaged(packtrain):
    return functools.cache(
        lambda name: train_case(packtrain, name, **DECAYS | (SAVING if name == "bert" else {}))
    )


@pytest.mark.parametrize("name", ["bert", "t5"])
def test_rates_by_layer_and_the_average_are_pytorchs(averaged, name):
    expected = load_file(FIXTURES / f"training/{name}-averaged.safetensors")
    assert_same_change(read_weights(FIXTURES / name), averaged(name).weights, expected)
    assert averaged(name).warnings == ""


def test_a_checkpoint_has_the_average_as_its_model_and_the_trained_weights_beside(averaged):
    folder = averaged("bert").folder
    before, after = (read_weights(folder / f"checkpoint-{step}") for step in (6, 7))
    state = load_file(folder / "checkpoint-7/optimizer.safetensors")
    for name, value in after.items():
        expected = 0.6 * before[name] + 0.4 * state[f"{name}.unaveraged"]
        np.testing.assert_allclose(value, expected, atol=1e-6)


def test_the_average_is_what_is_scored_and_kept_as_the_best(packtrain, averaged):
    run = train_case(
        packtrain,
        "bert",
        **DECAYS | SAVING,
        load_best_model_at_end=True,
        metric_for_best_model="loss",
        greater_is_better=True,
    )
    assert run.state["best_global_step"] == 5
    best = averaged("bert").folder / "checkpoint-5"
    assert model_bytes(run) == (best / "model.safetensors").read_bytes()
    alone = packtrain.ner(model_name_or_path=best, validation_file=DEV)
    assert alone.results["eval_loss"] == pytest.approx(run.logged("eval_loss")[0], rel=1e-6)


def test_an_averaged_run_resumes_to_the_same_bits(packtrain, averaged, tmp_path):
    straight = averaged("bert")
    folder = cut_off(straight, tmp_path, 6)
    run = train_case(packtrain, "bert", **DECAYS | SAVING, output_dir=folder)
    assert "after update 6 of 10" in run.stderr
    assert model_bytes(run) == model_bytes(straight)


def test_devices_micro_steps_and_split_state_do_not_change_the_average(packtrain):
    settings = DECAYS | {"freeze": "word_embeddings", "learning_rate": 1e-3}
    one = packtrain.train(**settings).weights
    spread = packtrain.train(
        **settings,
        num_devices=2,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=2,
        packing=False,
        shard_optimizer=True,
    )
    assert (spread.stats["micro_steps"], spread.stats["shard_optimizer"]) == (19, True)
    weights, frozen = spread.weights, "bert.embeddings.word_embeddings.weight"
    for values in (one, weights):
        np.testing.assert_array_equal(values.pop(frozen), START[frozen])
    assert_same_change(START, weights, one)


def test_the_plan_counts_the_second_copy(averaged):
    stderr = averaged("bert").stderr
    sizes = re.search(r"\(weights ([^,]+), unaveraged weights ([^,]+),", stderr)
    assert sizes and sizes[1] == sizes[2]
    assert "Peak rates: 0.0007 in the top layer, down to 0.000343 in the embeddings" in stderr


def test_an_average_too_slow_for_the_run_gets_a_warning(packtrain):
    run = train_case(packtrain, "bert", **DECAYS | {"ema_decay": 0.999})
    assert "leaves 99% of the average to the weights of the first; try 0.5" in run.warnings


def test_top_layers_start_as_in_a_new_model(packtrain):
    run = packtrain.train(reinit_layers=1, **UNTRAINED)
    assert "Newly initialised weights: the top 1 of the layers" in run.stderr
    for name, value in run.weights.items():
        if ".layer.1." not in name:
            np.testing.assert_array_equal(value, START[name])
        elif value.ndim == 1:
            np.testing.assert_array_equal(value, name.endswith("LayerNorm.weight"))
        else:
            assert value.std() == pytest.approx(0.02, rel=0.2)
            assert abs(np.corrcoef(value.ravel(), START[name].ravel())[0, 1]) < 0.3


def test_the_top_of_an_encoder_decoder_is_its_decoder(packtrain):
    start = read_weights(FIXTURES / "t5")
    run = train_case(packtrain, "t5", reinit_layers=2, learning_rate=0)
    changed = {name for name, value in run.weights.items() if np.any(value != start[name])}
    assert changed == {name for name in start if re.match(r"decoder.block|encoder.block.1", name)}


def test_overrides_act_as_an_edited_configuration_and_are_saved(packtrain, tmp_path):
    edited = copy_model(tmp_path / "edited", hidden_dropout_prob=0.1, hidden_act="relu")
    silent = copy_model(tmp_path / "silent", hidden_act=None)  # which has its default
    expected = packtrain.train(model_name_or_path=edited)
    overrides = "hidden_dropout_prob=0.1, hidden_act=relu"
    run = packtrain.train(model_name_or_path=silent, config_overrides=overrides)
    assert model_bytes(run) == model_bytes(expected)
    assert read_json(run.folder / "config.json") == read_json(expected.folder / "config.json")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"reinit_layers": 3}, "--reinit_layers 3 is more than the model's 2 layers"),
        ({"reinit_layers": 1, "freeze": "body"}, "which --freeze then keeps from learning"),
        ({"ema_decay": 1}, "--ema_decay"),
        ({"layerwise_lr_decay": 0}, "--layerwise_lr_decay"),
        (
            {"layerwise_lr_decay": 0.9, "optim": "adafactor", "optim_args": "relative_step=True"},
            "cannot go with relative_step",
        ),
        ({"config_overrides": "dropout=0"}, '"dropout" is not a setting of this model'),
        ({"config_overrides": "hidden_dropout_prob=1"}, "--config_overrides: hidden_dropout_prob"),
        ({"config_overrides": "intermediate_size=8"}, "check --config_overrides"),
        ({"config_overrides": "id2label=1"}, "id2label is not a single value"),
    ],
)
def test_mistakes_are_refused(packtrain, settings, message):
    packtrain.refuses(message, **TRAINING | settings)
