"""Keeping the best model, and stopping early."""

import itertools

import numpy as np
import pytest
from checkpoint_samples import checkpoints, cut_off, model_bytes
from fake_tpu import on_hosts
from harness import DEV, TRAINING
from samples import read_conll, retag, write_lines


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    """Its validation loss falls and then rises, as some O tags have become a rare one."""
    count = itertools.count()
    records = retag(read_conll(DEV), lambda tag: "I-LOC" if next(count) % 3 == 0 else tag)
    return {
        "validation_file": write_lines(tmp_path_factory.mktemp("best") / "dev.json", records),
        "eval_strategy": "steps",
        "eval_steps": 10,
        "max_steps": 100,
        "learning_rate": 1e-3,
        "lr_scheduler_type": "constant",
    }


@pytest.fixture(scope="module")
def plain(packtrain, recipe):
    return packtrain.train(**recipe, save_steps=10)


def best_step(run, key, choose):
    """The first of equals."""
    return run.logged(key, "step")[choose(run.logged(key))]


def saved(run, step):
    return (run.folder / f"checkpoint-{step}/model.safetensors").read_bytes()


def test_the_best_is_spared_loaded_and_scored(packtrain, recipe, plain):
    step = best_step(plain, "eval_loss", np.argmin)
    assert 10 <= step < 70
    run = packtrain.train(**recipe, load_best_model_at_end=True, save_steps=7, save_total_limit=1)
    assert checkpoints(run.folder) == [step, 100]
    assert model_bytes(run) == saved(plain, step)
    assert run.results["eval_loss"] == min(plain.logged("eval_loss")) == run.state["best_metric"]
    assert run.state["best_global_step"] == step
    assert run.state["best_model_checkpoint"] == f"{run.folder}/checkpoint-{step}"


@pytest.mark.parametrize(
    ("settings", "key", "choose"),
    [
        ({"metric_for_best_model": "f1"}, "eval_f1", np.argmax),
        ({"metric_for_best_model": "eval_accuracy"}, "eval_accuracy", np.argmax),
        ({"metric_for_best_model": "loss", "greater_is_better": True}, "eval_loss", np.argmax),
        ({"metric_for_best_model": "f2"}, "eval_loss", np.argmin),
    ],
)
def test_the_metric_and_its_direction(packtrain, recipe, plain, settings, key, choose):
    run = packtrain.train(**recipe | settings, load_best_model_at_end=True, save_strategy="no")
    assert model_bytes(run) == saved(plain, best_step(plain, key, choose))
    assert ("highest loss counts as the best" in run.warnings) == ("greater_is_better" in settings)
    assert ("f2 is none of the scores (" in run.warnings) == ("f2" in settings.values())


def test_the_best_strategy_saves_each_gain(packtrain, recipe, plain):
    losses = plain.logged("eval_loss")
    gains = [10 * (i + 1) for i, loss in enumerate(losses) if loss < min(losses[:i], default=99)]
    run = packtrain.train(**recipe, save_strategy="best")
    assert checkpoints(run.folder) == gains
    assert model_bytes(run) == model_bytes(plain)


def test_patience_runs_out_and_survives_a_resume(packtrain, recipe, plain, tmp_path):
    step = best_step(plain, "eval_loss", np.argmin)
    settings = recipe | {"early_stopping_patience": 3, "save_steps": 10}
    run = packtrain.train(**settings)
    assert run.state["global_step"] == step + 30 and "Stopping early" in run.stderr
    assert model_bytes(run) == saved(plain, step)
    again = packtrain.train(**settings, output_dir=cut_off(run, tmp_path / "a", step, step + 20))
    assert again.state["global_step"] == step + 30 and model_bytes(again) == model_bytes(run)
    named = packtrain.train(
        **settings, resume_from_checkpoint=run.folder / f"checkpoint-{step + 20}"
    )
    assert model_bytes(named) == model_bytes(run)
    lost = packtrain.train(**settings, output_dir=cut_off(run, tmp_path / "b", step + 20))
    assert f"the best model so far, of update {step}, is lost" in lost.warnings


def test_a_gain_below_the_threshold_is_no_reason_to_go_on(packtrain, recipe):
    run = packtrain.train(**recipe, early_stopping_patience=1, early_stopping_threshold=10)
    assert run.state["global_step"] == 20


def test_eight_devices_make_one_decision(packtrain, recipe, plain):
    """Only some of them have rows to evaluate."""
    settings = {"num_devices": 8, "tpu_num_cores": 1, "early_stopping_patience": 2}
    run = packtrain.train(**recipe | settings)
    assert run.state["best_global_step"] == best_step(plain, "eval_loss", np.argmin)
    assert run.results["eval_loss"] == pytest.approx(min(plain.logged("eval_loss")), rel=1e-4)


def test_hosts_need_one_folder_for_the_best_model(packtrain, recipe, tmp_path):
    settings = TRAINING | recipe | {"load_best_model_at_end": True, "max_steps": 20}
    settings |= {"greater_is_better": True, "learning_rate": 1e-3, "per_device_train_batch_size": 1}
    for host in on_hosts(packtrain, settings, status=2):
        assert "it must be a folder that they share" in host.error
    first, second = on_hosts(packtrain, settings | {"output_dir": tmp_path})
    assert first.results["eval_loss"] == second.results["eval_loss"] == first.logged("eval_loss")[0]


@pytest.mark.parametrize(
    "settings",
    [{"load_best_model_at_end": True}, {"early_stopping_patience": 2}, {"save_strategy": "best"}],
)
def test_judging_needs_evaluations(packtrain, settings):
    packtrain.refuses("needs evaluations; add --eval_strategy", **TRAINING | settings)
