"""Fixtures of the end-to-end tests. The binary is $PACKTRAIN, or build/packtrain."""

import os
import sys
from pathlib import Path

import pytest

pytest.register_assert_rewrite("accelerator", "harness")
sys.path.append(str(Path(__file__).resolve().parents[1] / "references"))  # for stored_cases

from accelerator import move_to  # noqa: E402
from harness import ROOT, Packtrain  # noqa: E402
from samples import copy_model, lookup_weights, write_lines  # noqa: E402

INHERITED = ("PATH", "LD_LIBRARY_PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS")


# These tests compile over a hundred programs and run each for milliseconds. Some C tests and the
# demo cover the compiler's default settings.
QUICK_COMPILES = (
    "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true "
    "--xla_cpu_use_fusion_emitters=false"
)


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="where jobs run, as `make test-gpu` sets it")
    parser.addoption("--plugin", type=Path, help="that device's plugin, if not the usual one")


@pytest.fixture(scope="session")
def packtrain(tmp_path_factory, pytestconfig):
    """Offline, with an empty home and a compile cache that all tests share."""
    binary = Path(os.environ.get("PACKTRAIN") or ROOT / "build/packtrain").resolve()
    if not binary.is_file():
        pytest.exit(f"{binary} does not exist: run `make`, or set PACKTRAIN", returncode=1)
    home = tmp_path_factory.mktemp("home")
    # On a machine that has a TPU, this is loaded in place of the real plugin.
    (home / "not-libtpu.so").touch()
    # Parallel workers each have a folder within that of the whole test run.
    is_worker = hasattr(pytestconfig, "workerinput")
    cache = tmp_path_factory.getbasetemp().parent if is_worker else home
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ} | {
        "LSAN_OPTIONS": f"suppressions='{ROOT}/tests/cli/leaks.supp':print_suppressions=0",
        "HOME": str(home),
        "XDG_CACHE_HOME": str(cache / "cache"),
        "HF_HUB_OFFLINE": "1",
        "TPU_SKIP_MDS_QUERY": "1",
        "XLA_FLAGS": QUICK_COMPILES,
        "TPU_LIBRARY_PATH": str(home / "not-libtpu.so"),
    }
    on_cpu = Packtrain(binary, environment, tmp_path_factory)
    device, plugin = map(pytestconfig.getoption, ("device", "plugin"))
    return on_cpu if device == "cpu" else move_to(on_cpu, device, plugin and plugin.resolve())


@pytest.fixture(scope="session")
def lookup(tmp_path_factory):
    """The folder of the model that `samples.lookup_weights` describes."""
    return copy_model(tmp_path_factory.mktemp("lookup") / "model", weights=lookup_weights())


@pytest.fixture
def data(tmp_path):
    """Writes records to a JSON Lines file and returns its path."""
    return lambda *records, name="data.json": write_lines(tmp_path / name, records)


@pytest.fixture
def text(tmp_path):
    """Writes lines to a file and returns its path."""

    def write(*lines, name="text.txt"):
        path = tmp_path / name
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return path

    return write
