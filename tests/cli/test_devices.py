"""A device that was asked for and is missing is an error, never a quiet run on the CPU."""

import pytest
from harness import TRAIN


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        (["ner"], {"device": "tpu"}),
        (["ner"], {"device": None, "tpu_num_cores": 8}),
        (["ner"], {"device": None, "tpu_name": "node"}),
        (["xla_spawn.py", "--num_cores", "8", "run_ner.py"], {"device": None}),
        (["xla_spawn.py", "run_ner.py"], {"device": None}),
    ],
)
def test_a_missing_tpu(packtrain, command, settings):
    run = packtrain.refuses(command=command, status=1, train_file=TRAIN, **settings)
    if "not-libtpu.so" in run.error:
        pytest.skip("this machine has a TPU")
    assert "has no TPU" in run.error and "--device cpu" in run.error


def test_a_missing_gpu(packtrain):
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    packtrain.refuses("has no GPU", status=1, train_file=TRAIN, device="cuda", env=hidden)


@pytest.mark.parametrize("device", [None, "cpu", "tpu"])
def test_a_missing_plugin_file(packtrain, tmp_path, device):
    path = tmp_path / "absent.so"
    packtrain.refuses(f"{path}: no such plugin file", train_file=TRAIN, device=device, plugin=path)


def test_a_file_that_is_no_plugin(packtrain):
    packtrain.refuses("cannot load a PJRT plugin", TRAIN, status=1, train_file=TRAIN, plugin=TRAIN)
