"""`packtrain devices` passes devices that work and fails those that do not."""

import re

from fake_tpu import on_fake
from harness import flags
from machines import Machine, build_driver_library

CHECKS = ["transfers", "layouts", "collectives", "training", "products"]


def verdicts(run):
    return dict(re.findall(r"^  (\w+) +(ok|skipped|FAILED): ", run.stdout, re.MULTILINE))


def on_fake_tpu(packtrain, *arguments, status=0, **variables):
    fake = on_fake(packtrain, **variables)
    return packtrain(
        "devices", "--plugin", fake["plugin"], *arguments, status=status, env=fake["env"]
    )


def test_the_cpu_passes_and_the_text_holds_no_secrets(packtrain, tmp_path):
    machine = Machine(packtrain, tmp_path)
    machine.add_gpu(build_driver_library(tmp_path), 12040)
    machine.install("home/ada/.local/lib/python3.12/site-packages")
    secrets = dict.fromkeys(["HF_TOKEN", "KAGGLE_KEY", "HTTPS_PROXY"], "hush")
    env = machine.env | secrets | {"CUDA_VISIBLE_DEVICES": ""}
    run = packtrain("devices", *flags(token="hush"), env=env)
    assert verdicts(run) == dict.fromkeys(CHECKS, "ok") | {"collectives": "skipped"}
    assert re.search(r"Plugin: .*xla_cpu_pjrt.so, PJRT 0\.\d+\n", run.stdout)
    assert "because this machine has no TPU, and CUDA_VISIBLE_DEVICES hides its GPU" in run.stdout
    assert float(re.search(r"(\S+) TFLOP/s", run.stdout)[1]) > 0
    assert "hush" not in run.stdout and "home/ada" not in run.stdout
    assert run.stderr == ""


def test_the_fake_tpu_passes(packtrain):
    run = on_fake_tpu(packtrain, "--num_devices", 2, version="0.69")
    assert verdicts(run) == dict.fromkeys(CHECKS, "ok")
    assert "fake_tpu.so, PJRT 0.69\n" in run.stdout and "  2 x TPU v5 lite" in run.stdout
    assert re.search(r"training .* in f32 and .* in bf16\n", run.stdout)


def test_wrong_answers_fail_every_check(packtrain):
    run = on_fake_tpu(packtrain, status=1, hollow=1, devices=2)
    assert verdicts(run) == dict.fromkeys(CHECKS, "FAILED")
    assert run.stdout.count("is 0 instead of") == 4 and "the loss goes from 0 to 0" in run.stdout
    assert ", ".join(CHECKS) in run.error


def test_a_refused_plugin_is_listed_with_its_version(packtrain):
    run = on_fake_tpu(packtrain, status=1, version="1.2")
    assert "fake_tpu.so, PJRT 1.2\n  FAILED: " in run.stdout and "Checks" not in run.stdout
