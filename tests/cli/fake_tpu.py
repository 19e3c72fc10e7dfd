"""Runs on the fake TPU, whose variables tests/fake/README.md describes."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from harness import (
    BERT,
    DEV,
    TRAIN,
    Packtrain,
    Run,
    assert_same_change,
    names_beside_report,
    read_weights,
)
from samples import copy_model

# With a global batch of 8, the CPU's programs are also those of test_invariance.py.
RECIPE = {
    "train_file": TRAIN,
    "validation_file": DEV,
    "test_file": DEV,
    "max_seq_length": 40,
    "num_train_epochs": 2,
    "train_sampling_strategy": "random",
    "learning_rate": 1e-3,
    "weight_decay": 0.1,
    "logging_steps": 1,
}


def on_fake(packtrain: Packtrain, **variables: object) -> dict[str, Any]:
    """Settings for a job. `fault="hang"` stands for FAKE_TPU_FAULT=hang, and so on."""
    plugin = packtrain.binary.parent / "tests/fake_tpu.so"
    assert plugin.is_file(), f"{plugin} does not exist: run `make test-build`"
    env = {f"FAKE_TPU_{name.upper()}": value for name, value in variables.items()}
    return {"device": "tpu", "plugin": plugin, "bf16": False, "env": env}


def on_hosts(
    packtrain: Packtrain, settings: dict[str, Any], status=0, variables=({}, {})
) -> list[Run]:
    """One `ner` command on all hosts at once. Each has an output_dir, as if on its own disk."""
    folder = packtrain.scratch.mktemp("slice")

    def run(host: int) -> Run:
        own = on_fake(packtrain, hosts=len(variables), host=host, folder=folder, **variables[host])
        return packtrain.ner(status=status, **own | settings)

    with ThreadPoolExecutor(len(variables)) as pool:
        return list(pool.map(run, range(len(variables))))


def dropout_model(folder: Path) -> Path:
    rates = ("hidden_dropout_prob", "attention_probs_dropout_prob", "classifier_dropout")
    return copy_model(folder / "model", **dict.fromkeys(rates, 0.1))


def assert_same_run(run: Run, expected: Run) -> None:
    assert_same_change(read_weights(BERT), run.weights, expected.weights)
    for key in ("loss", "grad_norm"):
        np.testing.assert_allclose(run.logged(key), expected.logged(key), rtol=1e-4)
    for key in ("eval_loss", "eval_f1", "eval_accuracy", "eval_samples"):
        assert run.results[key] == pytest.approx(expected.results[key], rel=1e-5)
    for key in ("global_batch", "updates", "real_tokens"):
        assert run.stats[key] == expected.stats[key]
    assert run.tags == expected.tags


def assert_nothing_saved(run: Run) -> None:
    assert run.stdout == ""
    assert not run.folder.exists() or names_beside_report(run.folder) == []
