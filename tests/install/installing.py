"""New virtual environments, and commands that run as on a user's machine."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PACKTRAIN") or ROOT / "build/packtrain").resolve().parent
DIST = Path(os.environ.get("PACKTRAIN_DIST") or ROOT / "dist")
BERT = ROOT / "tests/fixtures/bert"
TRAIN = ROOT / "tests/fixtures/training/train.conll"
VERSION = re.search(r"project\(packtrain VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
CPU_PLUGIN = "xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"


def run(*command, status=0, **options):
    """Without `env`, it has the settings of whoever runs the tests, such as pip's and apt's."""
    result = subprocess.run(
        list(map(str, command)),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
        **options,
    )
    assert result.returncode == status, f"{result.args}\n{result.stdout}\n{result.stderr}"
    return result


@dataclass(frozen=True)
class User:
    """Is offline, and has activated no environment."""

    home: Path
    cache: Path

    def __call__(self, *command, status=0, **variables):
        env = {
            "PATH": "/usr/bin:/bin",
            "HOME": self.home,
            "XDG_CACHE_HOME": self.cache,
            "HF_HUB_OFFLINE": "1",
            "TPU_SKIP_MDS_QUERY": "1",
            "CUDA_VISIBLE_DEVICES": "",
        } | variables
        return run(*command, status=status, env=env, cwd=self.home)

    def first_plugin(self, *program, platform="cpu", **variables):
        """The listing comes before the self-test, which a missing file cuts short."""
        command = (*program, "devices", "--device", "cpu", "--plugin", "absent.so")
        listing = self(*command, status=2, **variables).stdout
        path = re.search(rf"^  {platform}: (.*?)( \(.*\))?$", listing, re.MULTILINE)[1]
        return None if path == "none" else Path(re.sub("^~", str(self.home), path)).resolve()


class Environment:
    def __init__(self, folder):
        run(sys.executable, "-m", "venv", "--without-pip", folder)
        self.python = folder / "bin/python"
        self.command = folder / "bin/packtrain"
        (self.packages,) = folder.glob("lib/python*/site-packages")
        self.program = self.packages / "packtrain/bin/packtrain"
        self.library = self.packages / "packtrain/lib/libpacktrain.so.0"

    def pip(self, *arguments, **options):
        return pip("--python", self.python, *arguments, **options)


def pip(*arguments, **options):
    return run(sys.executable, "-m", "pip", *arguments, **options)


def make_up_package(packages, name, version, *files):
    """As pip would have installed it, but with empty files."""
    record = packages / f"{name.replace('-', '_')}-{version}.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    for file in files:
        (packages / file).parent.mkdir(parents=True)
        (packages / file).touch()


def library_paths(user, program):
    """The file of each shared library that it loads, by name."""
    found = re.findall(r"^\t(\S+) => (.*) \(0x", user("ldd", program).stdout, re.MULTILINE)
    return {name: Path(path).resolve() for name, path in found}


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]
