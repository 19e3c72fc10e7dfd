"""How much of a GPU a run takes, with the fake plugin and a made-up driver."""

import pytest
from fake_tpu import on_fake
from harness import TRAIN, TRAINING, read_json
from machines import build_driver_library

MIB = 1 << 20
TOTAL = 16_384
FRACTION = "XLA_CLIENT_MEM_FRACTION"
OLD_FRACTION = "XLA_PYTHON_CLIENT_MEM_FRACTION"
PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"


@pytest.fixture(scope="module")
def on_gpus(packtrain, tmp_path_factory):
    driver = build_driver_library(tmp_path_factory.mktemp("driver"))

    def settings(free, env, **variables):
        fake = on_fake(
            packtrain, platform="cuda", devices=2, memory=TOTAL * MIB, hollow=1, **variables
        )
        fake["env"] |= {"LD_LIBRARY_PATH": driver.parent, "MADE_UP_FREE": free}
        fake["env"] |= dict.fromkeys((FRACTION, OLD_FRACTION, PREALLOCATE), "") | env
        return fake | {"device": "cuda"}

    return settings


@pytest.fixture
def taken(packtrain, on_gpus, tmp_path):
    """The MiB that the plan counts on, and those that the plugin takes at its start."""

    def plan(free, env, num_devices=None, **variables):
        gpus = on_gpus(free, env, report=tmp_path / "report.json", **variables)
        run = packtrain.job("plan", "ner", **TRAINING | gpus, num_devices=num_devices, json=True)
        preallocated = read_json(tmp_path / "report.json")["preallocated_bytes"]
        return round(run.results["limit_bytes"] / MIB), round(preallocated / MIB)

    return plan


@pytest.mark.parametrize(
    ("free", "env", "expected"),
    [
        pytest.param("16000 16000", {}, 14_400, id="idle"),
        pytest.param("16000 6000", {}, 5400, id="the fullest GPU counts"),
        pytest.param("2000 16000", {}, 2000 - 512, id="a reserve stays"),
        pytest.param("", {}, round(0.9 * TOTAL), id="the driver cannot tell"),
        pytest.param("16000 16000", {FRACTION: ".25"}, 4096, id="a fraction"),
        pytest.param("16000 16000", {OLD_FRACTION: "0.9375"}, 15_360, id="its older name"),
        pytest.param("16000 6000", {FRACTION: "0.5"}, 6000 - 512, id="more than is free"),
    ],
)
def test_the_plan_and_the_plugin_keep_to_what_is_free(taken, free, env, expected):
    assert taken(free, env) == (expected, expected)


def test_an_unused_gpu_may_be_full(taken):
    assert taken("16000 100", {}, num_devices=1) == (14_400, 14_400)


def test_the_plan_keeps_to_what_is_free_if_the_plugin_takes_no_options(taken):
    assert taken("6000 6000", {}, no_options=1) == (5400, 0.75 * TOTAL)


@pytest.mark.parametrize(("value", "preallocated"), [("false", 0), ("0", 0), ("true", 14_400)])
def test_preallocation_can_be_turned_off(taken, value, preallocated):
    assert taken("16000 16000", {PREALLOCATE: value}) == (14_400, preallocated)


def test_a_full_gpu_is_named(packtrain, on_gpus):
    words = ("GPU 1 has only 300", "of 16", "notebook's kernel", "CUDA_VISIBLE_DEVICES")
    packtrain.refuses(*words, status=1, train_file=TRAIN, **on_gpus("16000 300", {}))


@pytest.mark.parametrize("value", ["half", "50%", "0", "nan"])
def test_a_fraction_that_is_none_is_refused(packtrain, on_gpus, value):
    gpus = on_gpus("16000 16000", {FRACTION: value})
    packtrain.refuses(f'{FRACTION} is "{value}"', "such as 0.5", train_file=TRAIN, **gpus)
