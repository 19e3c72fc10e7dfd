"""Results go to stdout. Notes and progress go to stderr, with a bar on a terminal."""

import contextlib
import os
import pty

import pytest
from harness import BERT, DEV, TRAIN, TRAINING, flags

ERASE_LINE = "\r\x1b[K"


@pytest.fixture
def command(tmp_path):
    settings = {"model_name_or_path": BERT, "device": "cpu", "output_dir": tmp_path / "out"}
    return lambda **changes: ["ner", *flags(**settings | TRAINING | changes)]


def on_terminal(packtrain, arguments, terminal="xterm"):
    """What is shown when stderr is a terminal and stdout is a pipe."""
    screen, line = pty.openpty()
    shown = b""
    with packtrain.start(*arguments, stderr=line, env={"TERM": terminal}) as process:
        os.close(line)
        with contextlib.suppress(OSError):  # how Linux reports that the other side has closed
            while chunk := os.read(screen, 4096):
                shown += chunk
        os.close(screen)
        assert process.stdout.read().startswith("{\n")
    assert process.returncode == 0
    return shown.decode()


def test_the_plan_comes_before_the_first_step(packtrain):
    run = packtrain.train(validation_file=DEV, logging_steps=5)
    before, after = run.stderr.split("step 5  epoch 0.5  loss ")
    for line in (
        f"{TRAIN}: 38 examples, 685 tokens, longest 43, 0 cut",
        "Device: 1 x CPU",
        "Global batch: 4 examples",
        f"Training shape on each device: {run.stats['rows']} x {run.stats['row_length']} tokens",
        "Newly initialised weights",
    ):
        assert line in before
    assert "Training 100%  10/10  loss " in after and "tokens/s" in after
    assert f"Saved the model in {run.folder}" in after
    assert "\x1b" not in run.stderr and "eval_f1" not in run.stderr
    assert "eval_f1" in run.results


def test_a_quiet_run_shows_only_warnings(packtrain):
    assert packtrain.train(log_level="warning").stderr == ""
    run = packtrain.train(log_level="warning", learning_rate=0)
    assert run.stderr == run.warnings + "\n" and "train_loss" in run.results


def test_the_bar(packtrain, command):
    shown = on_terminal(packtrain, command(logging_steps=5))
    assert "Training   0% [" in shown
    # What remains of each line once the bar on it has been erased.
    lines = [line.rpartition(ERASE_LINE)[2] for line in shown.split("\r\n")]
    (bar,) = (line for line in lines if "%" in line)
    assert bar.startswith("Training 100% [===") and "tokens/s" in bar and len(bar) < 80
    assert sum(line.startswith("step ") for line in lines) == 2


@pytest.mark.parametrize(("terminal", "disabled"), [("xterm", True), ("dumb", None)])
def test_plain_lines_on_a_terminal(packtrain, command, terminal, disabled):
    shown = on_terminal(packtrain, command(disable_tqdm=disabled), terminal)
    assert "Training 100%  10/10" in shown and "\x1b" not in shown


def test_output_that_cannot_be_written_is_a_failure(packtrain, command):
    for arguments in (command(), ["inspect", "ner", "--train_file", TRAIN], ["--help"]):
        with open("/dev/full", "w") as full:
            assert "cannot write" in packtrain(*arguments, stdout=full, status=1).error
