"""The package is this checkout's. The library is $PACKTRAIN_LIBRARY, or beside $PACKTRAIN."""

import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "python"))

import packtrain  # noqa: E402
from pip_command import PipCommand  # noqa: E402
from python_samples import BERT, QUICK, REVIEWS  # noqa: E402


@pytest.fixture(scope="module", autouse=True)
def environment(tmp_path_factory, pytestconfig):
    """Offline, with a compile cache that all tests share."""
    program = Path(os.environ.get("PACKTRAIN") or ROOT / "build/packtrain").resolve()
    library = os.environ.get("PACKTRAIN_LIBRARY") or program.with_name("libpacktrain.so.0")
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if hasattr(pytestconfig, "workerinput") else shared
    (shared / "not-libtpu.so").touch()
    settings = {
        "PACKTRAIN_LIBRARY": os.path.abspath(library),
        "PYTHONPATH": str(ROOT / "python"),
        "XDG_CACHE_HOME": str(shared / "cache"),
        "HF_HOME": str(shared / "huggingface"),
        "HF_HUB_OFFLINE": "1",
        "TPU_SKIP_MDS_QUERY": "1",
        "TPU_LIBRARY_PATH": str(shared / "not-libtpu.so"),
        "XLA_FLAGS": "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true "
        "--xla_cpu_use_fusion_emitters=false",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, value)
        yield program


@pytest.fixture
def train(tmp_path):
    """Classifies the reviews, in six updates of one shape."""

    def run(train_dataset=REVIEWS, **keywords):
        keywords = QUICK | {"output_dir": tmp_path / "out"} | keywords
        return packtrain.train("classify", BERT, train_dataset, **keywords)

    return run


@pytest.fixture(scope="module")
def plain_run(environment, tmp_path_factory):
    """What `train` gives when nothing disturbs it."""
    folder = tmp_path_factory.mktemp("plain")
    return packtrain.train("classify", BERT, REVIEWS, REVIEWS, REVIEWS, output_dir=folder, **QUICK)


@pytest.fixture
def command(environment, tmp_path, tmp_path_factory):
    return PipCommand(environment, tmp_path_factory.getbasetemp() / "packages", tmp_path)
