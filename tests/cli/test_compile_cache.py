"""Programs are compiled once, and a cache that fails costs only time."""

import pytest
from harness import DEV


@pytest.fixture
def evaluate(packtrain, tmp_path):
    """With a cache of its own. An evaluation is the quickest program to compile."""
    return lambda: packtrain.ner(validation_file=DEV, env={"XDG_CACHE_HOME": tmp_path / "cache"})


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"learning_rate": 3e-4},
        {"seed": 7, "max_steps": 25, "warmup_steps": 3, "lr_scheduler_type": "cosine"},
        {"weight_decay": 0.01, "adam_beta2": 0.98, "adam_epsilon": 1e-6, "max_grad_norm": 0},
        {"eval_strategy": "steps", "eval_steps": 2},
    ],
    ids=lambda changes: ",".join(changes) or "same",
)
def test_a_second_run_compiles_nothing(packtrain, changes):
    first = packtrain.train(validation_file=DEV, test_file=DEV)
    second = packtrain.train(validation_file=DEV, test_file=DEV, **changes)
    assert first.stats["programs"] == second.stats["programs"] == 2
    assert (second.stats["programs_compiled"], second.stats["compile_seconds"]) == (0, 0)
    assert "Compiling" not in second.stderr


def test_a_damaged_entry_is_replaced(evaluate, tmp_path):
    first = evaluate()
    assert first.stats["programs_compiled"] == 1 and first.stats["compile_seconds"] > 0
    (entry,) = (tmp_path / "cache/packtrain/programs").iterdir()
    whole = entry.read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for damaged in (b"", whole[:middle], flipped):
        entry.write_bytes(damaged)
        run = evaluate()
        assert run.stats["programs_compiled"] == 1
        assert run.results["eval_loss"] == first.results["eval_loss"]
    mended = evaluate()
    assert mended.stats["programs_compiled"] == 0
    assert mended.results["eval_loss"] == first.results["eval_loss"]


def test_a_cache_that_cannot_be_written_is_a_warning(evaluate, tmp_path):
    (tmp_path / "cache").touch()  # permissions would not stop root
    run = evaluate()
    assert run.results["eval_samples"] == 13
    assert f"the next run will compile again: {tmp_path / 'cache'}" in run.warnings
