"""Fixtures of the live comparisons. The modules in bench/ and tests/references are importable."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "bench"), str(ROOT / "tests/references")]


@pytest.fixture(scope="session")
def packtrain() -> Callable[..., subprocess.CompletedProcess[str]]:
    """Runs $PACKTRAIN with the given arguments, captures its text and expects exit status 0."""
    binary = Path(os.environ.get("PACKTRAIN") or ROOT / "build/packtrain").resolve()
    if not binary.is_file():
        pytest.fail(f"{binary} does not exist: run `make`, or set PACKTRAIN", pytrace=False)

    def run(*arguments: object) -> subprocess.CompletedProcess[str]:
        command = [str(binary), *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
        assert result.returncode == 0, f"{' '.join(command)}\n{result.stderr}"
        return result

    return run


@pytest.fixture(scope="session")
def data() -> Path:
    """The folder of real data sets."""
    folder = os.environ.get("PACKTRAIN_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real data: set PACKTRAIN_DATA to the folder that holds it")
    return Path(folder).resolve()
