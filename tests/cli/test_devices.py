"""Finding devices and plugins. What is missing or unusable is an error, never a run on the CPU."""

import fcntl
import os
from pathlib import Path

import pytest
from fake_tpu import on_fake
from harness import TRAIN, flags
from machines import COLAB, KAGGLE, Machine, build_driver_library, build_talking_library

CPU_START_LINE = "PjRtCpuClient created"


@pytest.fixture
def machine(packtrain, tmp_path):
    return Machine(packtrain, tmp_path / "a [made-up] machine")


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return build_driver_library(tmp_path_factory.mktemp("driver"))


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


def test_a_library_that_is_no_plugin(packtrain, driver):
    packtrain.refuses(driver, "of another kind", status=1, train_file=TRAIN, plugin=driver)


@pytest.mark.parametrize(
    ("device", "subsystem", "count", "shown"),
    [
        (0x0027, 0x004E, 4, "4 v2 chips"),
        (0x0027, 0x004F, 4, "4 v3 chips"),
        (0x005E, 0x0051, 4, "4 v4 chips"),
        (0x0063, 0x00AF, 1, "1 v5e chip"),
        (0x0063, 0x00AF, 8, "8 v5e chips"),
        (0x0062, 0x00AD, 4, "4 v5p chips"),
        (0x006F, 0x00D1, 1, "1 v6e chip"),
        (0x0076, 0x00F2, 4, "4 7x chips"),
        (0x0083, 0x0000, 4, "4 8i chips"),
        (0x007C, 0x0000, 4, "4 8t chips"),
    ],
)
def test_tpu_chips_are_counted_and_named(machine, device, subsystem, count, shown):
    machine.add_pci(0x1AE0, device, subsystem, count=count)
    machine.add_pci(0x8086, device)
    assert f"  TPU: {shown}\n" in machine.devices().stdout


@pytest.mark.parametrize("kind", [0xFF0000, 0x120000])
def test_an_unknown_accelerator_of_googles_stops_a_run(packtrain, machine, kind):
    machine.add_pci(0x1AE0, 0x0999, kind=kind, count=2)
    words = ("has a TPU", "--device cpu", "cannot find")
    packtrain.refuses(*words, status=1, train_file=TRAIN, device=None, env=machine.env)
    assert "  TPU: 2 (PCI device 0x0999) chips\n" in machine.devices().stdout
    machine.add_tpu()
    machine.add_pci(0x1AE0, 0x0999, kind=kind)
    assert "  TPU: 1 v5e chip\n" in machine.devices().stdout


def test_the_variables_that_steer_a_plugin_are_shown(machine):
    shown = {
        "TPU_WORKER_HOSTNAMES": "localhost",
        "TPU_PROCESS_ADDRESSES": "local",
        "XLA_CLIENT_MEM_FRACTION": "0.5",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }
    text = machine.devices("--device", "tpu", **shown, HF_TOKEN="private").stdout
    assert all(f"  {name}={value}\n" in text for name, value in shown.items())
    assert "private" not in text


def test_other_devices_of_the_same_vendors_are_no_accelerators(machine):
    machine.add_pci(0x10DE, 0x22A3, kind=0x068000)
    machine.write("dev/dxg")
    run = machine.devices("--device", "tpu")
    assert "  TPU: none\n  GPU: none\n" in run.stdout and "has no TPU" in run.error


def test_a_tpu_without_a_plugin_stops_a_run(packtrain, machine):
    machine.add_tpu()
    words = ("has a TPU", "--device cpu", "cannot find", "libtpu.so", "`packtrain setup tpu`")
    packtrain.refuses(*words, status=1, train_file=TRAIN, device=None, env=machine.env)
    run = machine.devices(TPU_LIBRARY_PATH="/absent/libtpu.so")
    assert "TPU_LIBRARY_PATH is /absent/libtpu.so, which is no file" in run.error
    assert "  tpu: none\n" in run.stdout and "FAILED: " in run.stdout


def test_the_order_of_the_search(machine):
    """Each new place is preferred to all earlier ones."""
    machine.add_tpu()
    machine.assert_chosen(machine.write("lib/libtpu.so"))
    machine.write("pyenv/bin/python3")
    for packages, variable, value in [
        ("usr/lib64/python3.11/site-packages", None, None),
        ("usr/lib/python3/dist-packages", None, None),
        ("opt/conda/lib/python3.10/site-packages", None, None),
        ("usr/local/lib/python3.9/site-packages", None, None),
        (COLAB, None, None),
        (KAGGLE, None, None),
        ("pyenv/lib/python3.11/site-packages", "PATH", "pyenv/bin"),
        ("home/ada/.local/lib/python3.11/site-packages", None, None),
        ("base/lib/python3.11/site-packages", "PYTHONUSERBASE", "base"),
        ("conda/lib/python3.11/site-packages", "CONDA_PREFIX", "conda"),
        ("venv/lib/python3.13t/site-packages", "VIRTUAL_ENV", "venv"),
        ("target", "PYTHONPATH", "target"),
        ("cache/packtrain/plugins/tpu", None, None),
    ]:
        if variable:
            machine.env[variable] = machine.root / value
        machine.assert_chosen(machine.install(packages))
    named = machine.write("elsewhere/tpu.so")
    machine.assert_chosen(named, TPU_LIBRARY_PATH=named)


def test_lists_of_folders_are_searched_but_not_relative_entries(packtrain, machine):
    machine.add_tpu()
    machine.install("near")
    far = machine.install("far")
    env = machine.env | {"PYTHONPATH": f"near::./near:/absent:{machine.root}/far"}
    run = packtrain("devices", status=1, env=env, cwd=machine.root)
    assert str(far) in run.error and "near/libtpu" not in run.stdout


def test_each_plugin_is_listed_once_with_its_version(machine):
    machine.add_tpu()
    kaggle = machine.install(KAGGLE, version="0.0.17")
    machine.install("home/ada/.local/lib/python3.12/site-packages", version="0.0.21.1")
    lines = machine.devices(TPU_LIBRARY_PATH=kaggle).stdout.splitlines()
    assert [line for line in lines if line.startswith("  tpu: ")] == [
        f"  tpu: {kaggle} (libtpu 0.0.17)",
        "  tpu: ~/.local/lib/python3.12/site-packages/libtpu/libtpu.so (libtpu 0.0.21.1)",
    ]


def test_a_gpu_is_listed_with_its_driver(machine, driver):
    machine.add_gpu(driver, 12040, count=2)
    machine.add_card(6)  # the host's other cards, which a container also sees
    run = machine.devices()
    assert "  GPU: 2 x Tesla T4, driver 550.54.15 for CUDA 12.4\n" in run.stdout
    assert "has a GPU" in run.error and "`packtrain setup cuda`" in run.error


def test_the_gpu_plugin_suits_the_driver(machine, driver):
    machine.add_gpu(driver, 12040)
    thirteen = machine.install(COLAB, "jax_cuda13_pjrt")
    error = machine.devices().error
    assert f"{thirteen} is for CUDA 13" in error and "up to 12.4" in error
    twelve = machine.install(COLAB, "jax_cuda12_pjrt")
    machine.assert_chosen(twelve)
    machine.assert_chosen(thirteen, MADE_UP_CUDA=13000)
    machine.write(f"{COLAB}/nvidia/cuda_runtime/lib/libcudart.so.12")
    machine.assert_chosen(twelve, MADE_UP_CUDA=13000)  # as only it has its libraries


@pytest.mark.parametrize(
    ("cuda", "tools", "nvrtc"), [(12, "cuda_nvcc", "cuda_nvrtc"), (13, "cu13", "cu13")]
)
def test_the_gpu_plugin_gets_the_wheels_beside_it(machine, driver, cuda, tools, nvrtc):
    machine.add_gpu(driver, 13000)
    plugin = build_talking_library(machine.install(COLAB, f"jax_cuda{cuda}_pjrt"))
    library = build_talking_library(machine.write(f"{COLAB}/nvidia/{nvrtc}/lib/libnvrtc.so.{cuda}"))
    machine.write(f"{COLAB}/nvidia/{tools}/nvvm/libdevice/libdevice.10.bc")
    added = f"--xla_gpu_cuda_data_dir='{plugin.parent}/../../nvidia/{tools}' --own"
    own = "--xla_gpu_cuda_data_dir=/own"
    for given, seen in [("--own", added), (own, own), ("flags.txt", "flags.txt")]:
        lines = machine.devices(XLA_FLAGS=given).stderr.splitlines()
        assert lines[:2] == [f"{library.name}: {seen}", f"{plugin.name}: {seen}"]


@pytest.mark.parametrize(
    ("cuda", "cause"),
    [(None, "driver is not loaded"), (0, "libcuda.so.1 does not load"), (11080, "up to 11.8")],
)
def test_an_unusable_gpu_stops_a_run(packtrain, machine, driver, cuda, cause):
    if cuda is None:
        machine.add_card()
    else:
        machine.add_gpu(driver, cuda)
    machine.install(COLAB, "jax_cuda12_pjrt")
    words = ("has a GPU", "--device cpu", cause)
    packtrain.refuses(*words, status=1, train_file=TRAIN, device=None, env=machine.env)


def test_a_tpu_comes_before_a_gpu(machine, driver):
    machine.add_gpu(driver, 12040)
    machine.install(COLAB, "jax_cuda12_pjrt")
    machine.add_tpu()
    machine.assert_chosen(machine.install(COLAB))


def test_a_hidden_gpu_is_named_when_asked_for(machine, driver):
    machine.add_gpu(driver, 12040)
    run = machine.devices("--device", "cuda", CUDA_VISIBLE_DEVICES="-1")
    assert "hidden by CUDA_VISIBLE_DEVICES" in run.stdout and "unset that variable" in run.error


def refusal(machine, reason):
    """The error when the machine's libtpu is the fake, and does not start for this reason."""
    machine.add_tpu()
    fake = on_fake(machine.packtrain, refusal=reason)
    error = machine.devices(TPU_LIBRARY_PATH=fake["plugin"], **fake["env"]).error
    assert reason in error
    return error


def held_by_this_process():
    name = Path("/proc/self/comm").read_text(encoding="utf-8").strip()
    return f"process {os.getpid()} ({name}) holds the TPU; end it, or restart the notebook's kernel"


def test_the_holder_of_the_lock_is_named(machine):
    lock = machine.write("tmp/libtpu_lockfile")
    with lock.open("w") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        assert held_by_this_process() in refusal(machine, "ABORTED")
    assert "holds the TPU" not in refusal(machine, "ABORTED")
    assert lock.exists()


@pytest.mark.parametrize(
    ("node", "holds"), [("accel0", True), ("vfio/3", True), ("vfio/vfio", False)]
)
def test_the_holder_of_a_chip_is_named(machine, node, holds):
    with machine.write(f"dev/{node}").open():
        assert (held_by_this_process() in refusal(machine, "cannot open the chip")) == holds


@pytest.mark.parametrize(
    ("reason", "explanation"),
    [
        (f"The TPU is already in use by process with pid {os.getpid()}.", held_by_this_process()),
        ("The TPU is already in use by process with pid 4194305.", "process 4194305 holds"),
        (
            "The TPU is already in use by another process probably owned",
            "another user or container",
        ),
        ("open(/dev/vfio/0): Device or resource busy", "another user or container"),
        ('Internal error. Run "$ sudo rm /tmp/libtpu_lockfile".', "have its owner remove it"),
    ],
    ids=["pid", "unseen pid", "other user", "busy", "leftover"],
)
def test_what_libtpu_says_of_a_holder_is_explained(machine, reason, explanation):
    lock = machine.write("tmp/libtpu_lockfile")
    assert explanation in refusal(machine, reason)
    assert lock.exists()


def start_lines(packtrain, tmp_path, status=2, **settings):
    """Of a run that ends just after the plugin has started, as its model is an empty folder."""
    env = {"TF_CPP_MIN_LOG_LEVEL": 0, "TF_CPP_MAX_VLOG_LEVEL": 1}
    return packtrain.ner(
        status=status, train_file=TRAIN, model_name_or_path=tmp_path, env=env, **settings
    )


def test_a_plugins_first_lines_show_only_when_verbose(packtrain, tmp_path):
    assert CPU_START_LINE not in start_lines(packtrain, tmp_path).stderr
    assert CPU_START_LINE in start_lines(packtrain, tmp_path, log_level="debug").stderr


def test_a_plugins_first_lines_show_on_failure(packtrain, machine, tmp_path):
    listed = machine.devices("--device", "tpu").stdout.splitlines()
    plugin = next(line for line in listed if line.startswith("  cpu: ")).removeprefix("  cpu: ")
    run = start_lines(packtrain, tmp_path, status=1, device="tpu", plugin=plugin)
    assert CPU_START_LINE in run.stderr and "the plugin is for cpu" in run.error


def test_a_plugins_last_words_show_when_it_ends_the_process(packtrain):
    env = {"XLA_FLAGS": "--xla_no_such_flag"}
    run = packtrain("devices", *flags(device="cpu"), status=1, env=env)
    assert "--xla_no_such_flag" in run.stderr and "error: " not in run.stderr
