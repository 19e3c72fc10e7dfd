"""Starting and training on a plugin that behaves like a TPU, and ending when it fails."""

import signal
import time

import pytest
from checkpoint_samples import interruptible
from fake_tpu import RECIPE, assert_nothing_saved, assert_same_run, dropout_model, on_fake
from harness import BERT, DEV, HANG_SECONDS, TRAIN, TRAINING, flags, names_beside_report, read_json
from samples import read_conll

OWN_VERSION = "0.81"  # of the header in requirements/cpu-plugin.txt


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    return RECIPE | {"model_name_or_path": dropout_model(tmp_path_factory.mktemp("dropout"))}


def test_the_same_weights_scores_and_predictions_as_on_the_cpu(packtrain, recipe, tmp_path):
    fake = on_fake(packtrain, report=tmp_path / "report.json")
    run = packtrain.ner(**recipe, **fake, per_device_train_batch_size=1)
    on_cpu = packtrain.ner(**recipe, per_device_train_batch_size=8)
    assert_same_run(run, on_cpu)
    assert (run.stats["platform"], run.stats["devices"]) == ("tpu", 8)
    assert run.stats["row_length"] != on_cpu.stats["row_length"]
    assert run.stats["shard_optimizer"] and run.warnings == on_cpu.warnings
    report = read_json(tmp_path / "report.json")
    assert report["launches"] > run.stats["updates"] and report["live_objects"] == 0


@pytest.mark.parametrize(
    ("devices", "settings"),
    [(8, {"shard_optimizer": False}), (1, {}), (8, {"optim": "adafactor"})],
    ids=str,
)
def test_when_the_state_stays_whole(packtrain, devices, settings):
    run = packtrain.train(**on_fake(packtrain, hollow=1, devices=devices), **settings)
    assert not run.stats["shard_optimizer"] and "--shard_optimizer" not in run.stderr


def test_fewer_examples_than_devices(packtrain, recipe, data):
    """A global batch of 6 and 3 rows to evaluate, on 8 devices."""
    three = data(*read_conll(DEV)[:3])
    settings = recipe | {"validation_file": three, "test_file": three, "max_steps": 3}
    run = packtrain.ner(
        **settings, **on_fake(packtrain), tpu_num_cores=2, per_device_train_batch_size=3
    )
    assert (run.stats["global_batch"], run.stats["devices"], len(run.tags)) == (6, 8, 3)
    assert_same_run(run, packtrain.ner(**settings, per_device_train_batch_size=6))


@pytest.mark.parametrize(
    "variables", [{"version": "0.69", "functions": 97}, {"version": "0.200"}], ids=str
)
def test_older_and_newer_plugins_work(packtrain, variables):
    fake = on_fake(packtrain, hollow=1, **variables)
    first, second = (packtrain.train(**fake, test_file=DEV) for _ in range(2))
    assert first.stats["programs_compiled"] > 0 == second.stats["programs_compiled"]
    assert (second.stats["updates"], len(second.tags)) == (10, 13)


def test_a_run_names_its_devices_and_takes_bf16(packtrain):
    run = packtrain.train(
        **on_fake(packtrain, hollow=1, devices=4) | {"device": None, "bf16": None}
    )
    assert "Device: 4 x TPU v5 lite, computing in bf16" in run.stderr


def test_the_cpu_as_a_default_comes_with_its_reason(packtrain):
    env = {"CUDA_VISIBLE_DEVICES": ""}
    if "not-libtpu.so" in packtrain.train(device="tpu", status=1).error:
        pytest.skip("this machine has a TPU")
    assert (
        "Device: 1 x CPU (this machine has no TPU" in packtrain.train(device=None, env=env).stderr
    )


@pytest.mark.parametrize("device", ["tpu", None])
def test_a_tpu_that_does_not_start_is_an_error(packtrain, device):
    reason = "TPU initialization failed: No jellyfish device found."
    fake = on_fake(packtrain, refusal=reason) | {"device": device}
    packtrain.refuses("the TPU does not start", reason, status=1, train_file=TRAIN, **fake)


@pytest.mark.parametrize(
    "variables",
    [
        {"version": "1.0"},
        {"version": "0.12"},
        *({"version": "0.45", "functions": count} for count in (0, 2, 55, 72)),
    ],
    ids=str,
)
def test_an_unfit_plugin_is_refused_with_both_versions(packtrain, variables):
    fake = on_fake(packtrain, **variables)
    packtrain.refuses(variables["version"], OWN_VERSION, status=1, train_file=TRAIN, **fake)


# Launches 1 to 10 are updates, and 11 is the evaluation's.
@pytest.mark.parametrize(
    ("fault", "launch"),
    [("launch-late", 1), ("launch-late", 10), ("replica", 4), ("replica", 11)],
)
def test_one_failure_ends_the_run(packtrain, fault, launch):
    run = packtrain.train(
        **on_fake(packtrain, hollow=1, fault=fault, fault_at=launch),
        status=1,
        packing=False,
        validation_file=DEV,
        eval_strategy="steps",
        eval_steps=10,
    )
    assert f"Core halted unexpectedly in launch {launch}" in run.error
    assert "TPU" in run.error and "batch_size" not in run.error
    assert_nothing_saved(run)


def test_a_second_ctrl_c_ends_a_run_whose_devices_hang(packtrain, tmp_path):
    report = tmp_path / "report.json"
    fake = on_fake(packtrain, hollow=1, fault="hang", fault_at=3, report=report)
    env = fake.pop("env")
    arguments = flags(model_name_or_path=BERT, output_dir=tmp_path / "out", **TRAINING, **fake)
    deadline = time.monotonic() + HANG_SECONDS
    with packtrain.start("ner", *arguments, env=env, preexec_fn=interruptible) as process:
        try:
            while not report.exists() and process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.01)
            assert read_json(report)["hangs"]
            while process.poll() is None and time.monotonic() < deadline:
                process.send_signal(signal.SIGINT)
                time.sleep(0.2)
            assert "Ctrl-C again ends at once" in process.communicate(timeout=1)[1]
        finally:
            process.kill()
    assert process.returncode == -signal.SIGINT
    assert names_beside_report(tmp_path / "out") == [".packtrain.lock"]
