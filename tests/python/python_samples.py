"""Data and settings that the tests of the Python package share."""

import json
import time
from contextlib import suppress
from pathlib import Path

import pytest

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
BERT = FIXTURES / "bert"  # tags words as O, B-PER, I-PER, B-LOC or I-LOC
T5 = FIXTURES / "t5"

TEXTS = [
    "Ravi Holm walked to Oslo .",
    "Thanks , Tomas .",
    "The train was late .",
    "Good morning , Torres !",
    "Is Omar still in Lima ?",
    "Marta and Ingrid met on Monday .",
    "Bergen",
    "The train was in Lima .",
]
REVIEWS = [{"text": text, "label": ["bad", "good"][i % 2]} for i, text in enumerate(TEXTS)]

QUICK = {
    "device": "cpu",
    "per_device_train_batch_size": 4,
    "train_sampling_strategy": "sequential",
    "learning_rate": 1e-2,
    "max_steps": 6,
    "logging_steps": 1,
}


def weights(folder):
    return (Path(folder) / "model.safetensors").read_bytes()


def config(folder):
    return json.loads((Path(folder) / "config.json").read_text())


def checkpoints(folder):
    return sorted(path.name for path in Path(folder).glob("checkpoint-*"))


def is_running(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def wait_until(condition):
    deadline = time.monotonic() + 50
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def rounded(answers):
    """Equal to others that differ only by rounding."""
    return json.loads(json.dumps(answers), parse_float=lambda x: pytest.approx(float(x), abs=1e-5))
