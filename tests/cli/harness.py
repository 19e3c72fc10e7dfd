"""Runs the binary as a user does, and reads what it leaves."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures"
BERT = FIXTURES / "bert"
TRAIN = FIXTURES / "training/train.conll"  # 38 sentences
DEV = FIXTURES / "training/dev.conll"  # 13 sentences
HANG_SECONDS = 600

# Each new shape or model costs seconds of compiling, so most tests train with these flags: ten
# updates to an epoch, all of one shape.
TRAINING = {
    "train_file": TRAIN,
    "per_device_train_batch_size": 4,
    "train_sampling_strategy": "sequential",
    "max_steps": 10,
}

Weights = dict[str, np.ndarray]


def flags(**settings: object) -> list[str]:
    """True gives a bare flag, and None leaves the flag out."""
    words = []
    for name, value in settings.items():
        if value is not None:
            words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    return words


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def parse_lines(text: str) -> list[Any]:
    return [json.loads(line) for line in text.split("\n")[:-1]]


def read_weights(folder: Path) -> Weights:
    return load_file(folder / "model.safetensors")


def snapshot(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def names_beside_report(folder: Path) -> list[str]:
    """A run that stops or fails still says so in report.html."""
    return sorted(path.name for path in folder.iterdir() if path.name != "report.html")


def assert_only_report_was_added(folder: Path, original: Path) -> None:
    files = snapshot(folder)
    del files["report.html"]
    files.pop("packtrain_outputs.json", None)  # once saving has begun
    assert files == snapshot(original)


def change_errors(start: Weights, actual: Weights, expected: Weights) -> dict[str, float]:
    """The relative L2 error of each tensor's change.

    Key biases are left out: their true gradient is zero, and Adam turns its noise into full steps.
    """
    assert actual.keys() == expected.keys()
    return {
        name: float(np.linalg.norm(actual[name] - value) / np.linalg.norm(value - start[name]))
        for name, value in expected.items()
        if not name.endswith(("key.bias", "k_lin.bias", "attn.k.bias"))
        and not ("coder.layers." in name and name.endswith("k_proj.bias"))  # not with rotation
    }


def assert_same_change(start: Weights, actual: Weights, expected: Weights) -> None:
    errors = change_errors(start, actual, expected)
    assert {name: error for name, error in errors.items() if not error < 1e-3} == {}


@dataclass(frozen=True)
class Run:
    status: int
    stdout: str
    stderr: str
    folder: Path | None  # output_dir

    @property
    def results(self) -> dict[str, Any]:
        return json.loads(self.stdout)

    @property
    def stats(self) -> dict[str, Any]:
        return read_json(self.folder / "run_stats.json")

    @property
    def state(self) -> dict[str, Any]:
        return read_json(self.folder / "trainer_state.json")

    @property
    def weights(self) -> Weights:
        return read_weights(self.folder)

    @property
    def labels(self) -> list[str]:
        names = read_json(self.folder / "config.json")["id2label"]
        return [names[str(index)] for index in range(len(names))]

    @property
    def predictions(self) -> list[dict[str, Any]]:
        return parse_lines((self.folder / "predictions.jsonl").read_text(encoding="utf-8"))

    @property
    def tags(self) -> list[list[str]]:
        return [row["tags"] for row in self.predictions]

    @property
    def warnings(self) -> str:
        return "\n".join(line for line in self.stderr.splitlines() if line.startswith("warning: "))

    @property
    def error(self) -> str:
        """The message, which must be the last line and the only one of its kind."""
        lines = self.stderr.splitlines()
        assert [line for line in lines if line.startswith("error: ")] == lines[-1:], self.stderr
        return lines[-1]

    def logged(self, key: str, column: str | None = None) -> list[Any]:
        """From the history's rows that have `key`: its values, or those of another column."""
        return [row[column or key] for row in self.state["log_history"] if key in row]


@dataclass(frozen=True)
class Packtrain:
    binary: Path
    environment: dict[str, str]
    scratch: Any  # pytest's TempPathFactory

    def start(self, *arguments: object, env=None, **options: Any) -> subprocess.Popen[str]:
        defaults = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "cwd": self.scratch.getbasetemp(),
        }
        return subprocess.Popen(
            [self.binary, *map(str, arguments)],
            env=self.environment | {name: str(value) for name, value in (env or {}).items()},
            encoding="utf-8",
            **defaults | options,
        )

    def __call__(self, *arguments: object, status=0, folder=None, **options: Any) -> Run:
        with self.start(*arguments, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=HANG_SECONDS)
            finally:
                process.kill()
        assert process.returncode == status, f"{process.args}\n{stderr}"
        return Run(process.returncode, stdout, stderr, folder)

    def job(self, *command: object, status=0, env=None, process=None, **settings: object) -> Run:
        """By default with the tiny BERT, on the CPU and into a folder that does not exist yet."""
        folder = self.scratch.mktemp("run") / "out"
        settings = {"model_name_or_path": BERT, "device": "cpu", "output_dir": folder} | settings
        arguments = (*command, *flags(**settings))
        folder = settings["output_dir"]
        return self(*arguments, status=status, folder=folder, env=env, **process or {})

    def ner(self, **settings: Any) -> Run:
        return self.job("ner", **settings)

    def train(self, **settings: Any) -> Run:
        return self.ner(**TRAINING | settings)

    def inspect(self, path: Path, status=0, **settings: object) -> Run:
        return self("inspect", "ner", *flags(train_file=path, **settings), status=status)

    def refuses(self, *fragments: object, status=2, command=("ner",), **settings: Any) -> Run:
        """Expects one error with these fragments, before any compile and any output."""
        run = self.job(*command, status=status, **settings)
        for fragment in fragments:
            assert str(fragment) in run.error
        assert "Compiling" not in run.stderr and "from the cache" not in run.stderr
        assert run.stdout == ""
        assert "output_dir" in settings or not run.folder.exists()
        return run
