"""What `make test-gpu` adds to the stored references and the invariance tests.

These runs have the compiler's own settings, as a user's do.
"""

import numpy as np
import pytest
from harness import BERT, DEV, change_errors, flags, read_weights

pytestmark = pytest.mark.skipif("config.getoption('device') == 'cpu'", reason="for `make test-gpu`")

RECIPE = {
    "validation_file": DEV,
    "learning_rate": 1e-3,
    "logging_steps": 1,
    "env": {"XLA_FLAGS": ""},
}


@pytest.fixture(scope="module")
def on_cpu(packtrain):
    return packtrain.train(device="cpu", **RECIPE)


def test_the_self_test_passes(packtrain):
    place = flags(device=packtrain.device, plugin=packtrain.plugin)
    packtrain("devices", *place, status=0, env=RECIPE["env"])


@pytest.mark.parametrize("compute", ["bf16", "fp16"])
def test_half_precision_stays_near_the_cpus_f32(packtrain, on_cpu, compute):
    if (packtrain.device, compute) == ("tpu", "fp16"):
        pytest.skip("a TPU takes --fp16 as --bf16")
    run = packtrain.train(**RECIPE, **{compute: True})
    assert (run.stats["compute"], on_cpu.stats["compute"]) == (compute, "f32")
    assert run.stats["updates_not_finite"] == 0
    errors = change_errors(read_weights(BERT), run.weights, on_cpu.weights)
    assert 1e-4 < np.median(list(errors.values())) < 0.2
    np.testing.assert_allclose(run.logged("loss"), on_cpu.logged("loss"), rtol=0.01)
    assert run.results["eval_loss"] == pytest.approx(on_cpu.results["eval_loss"], rel=0.01)
