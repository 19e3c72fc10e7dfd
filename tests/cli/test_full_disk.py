"""A full disk costs superseded checkpoints before it costs training."""

import pytest
from checkpoint_samples import checkpoints, model_bytes, tree
from harness import DEV, read_json

RUN = {"max_steps": 60, "save_steps": 10}
BEST = {
    "validation_file": DEV,
    "eval_strategy": "steps",
    "eval_steps": 10,
    "load_best_model_at_end": True,
    "metric_for_best_model": "loss",
    "greater_is_better": True,  # so that the first is the best
    "learning_rate": 1e-3,
}


@pytest.fixture(scope="module")
def whole(packtrain):
    return packtrain.train(**RUN)


@pytest.fixture
def on_disk(packtrain, whole, tmp_path):
    """Trains into a folder with room for the report and so many checkpoints."""
    each = sum(map(len, tree(whole.folder / "checkpoint-60").values()))
    report = (whole.folder / "report.html").stat().st_size

    def train(room, **settings):
        env = {
            "LD_PRELOAD": packtrain.binary.parent / "tests/small_disk.so",
            "SMALL_DISK": tmp_path,
            "SMALL_DISK_BYTES": int(room * each) + 2 * report,
        }
        return packtrain.train(output_dir=tmp_path, env=env, **RUN | settings)

    return train


def test_old_checkpoints_make_room(on_disk, whole):
    run = on_disk(2.1, test_file=DEV)
    assert model_bytes(run) == model_bytes(whole) and len(run.tags) == 13
    assert checkpoints(run.folder) == [60] and "is not saved" not in run.warnings
    for step in (10, 20, 30, 40, 50):
        assert f"the disk is full, so {run.folder} loses checkpoint-{step} to" in run.warnings


def test_only_as_many_go_as_must(on_disk):
    assert checkpoints(on_disk(3.7).folder) == [40, 50, 60]


def test_the_best_stays(on_disk):
    run = on_disk(3.15, **BEST)
    best = read_json(run.folder / "trainer_state.json")["best_global_step"]
    assert best < 50 and checkpoints(run.folder) == [best, 60]
    assert model_bytes(run) == (run.folder / f"checkpoint-{best}/model.safetensors").read_bytes()


def test_the_newest_stays_though_the_next_does_not_fit(on_disk, whole):
    run = on_disk(1.6)
    assert checkpoints(run.folder) == [10] and "checkpoint 20 is not saved" in run.warnings
    assert model_bytes(run) == model_bytes(whole)


def test_the_newest_that_can_be_resumed_stays(on_disk):
    on_disk(2.1, save_only_model=True, max_time="0.001s")
    run = on_disk(2.4, save_only_model=True)
    assert "loses checkpoint-10 to" in run.warnings and "checkpoint-1 " not in run.warnings
