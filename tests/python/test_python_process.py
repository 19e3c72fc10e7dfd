"""The child process: interrupts and deaths, and what the parent shows meanwhile."""

import os
import pty
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import packtrain
import pytest
from python_samples import checkpoints, is_running, wait_until

ENDLESS = """
import sys, packtrain
from python_samples import *
try:
    keywords = QUICK | {"max_steps": 10**6, "save_strategy": "no", "output_dir": sys.argv[1]}
    packtrain.train("classify", BERT, REVIEWS, **keywords)
except KeyboardInterrupt:
    sys.exit(42)
"""


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


@contextmanager
def endless_run(folder):
    """A script in a process group of its own, as a kernel is, and its worker, once that trains."""
    (folder / "tmp").mkdir()
    parent = subprocess.Popen(
        [sys.executable, "-c", ENDLESS, folder],
        cwd=Path(__file__).parent,
        env=os.environ | {"TMPDIR": str(folder / "tmp")},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        assert any(line.startswith("step 3 ") for line in parent.stderr)
        yield parent, children(parent.pid)[0]
    finally:
        with suppress(ProcessLookupError):
            os.killpg(parent.pid, signal.SIGKILL)
        parent.wait()
        parent.stderr.close()


def test_an_interrupt_saves_and_is_raised_again(tmp_path, train, capsys):
    with endless_run(tmp_path) as (parent, worker):
        assert "libpacktrain" not in Path(f"/proc/{parent.pid}/maps").read_text()
        os.killpg(parent.pid, signal.SIGINT)
        assert "Stopping" in parent.stderr.read()
        assert parent.wait() == 42
        assert not is_running(worker)
    assert not list((tmp_path / "tmp").iterdir())
    (saved,) = checkpoints(tmp_path)
    rows = []
    callbacks = [rows.append, lambda row: True]
    train(max_steps=10**6, save_strategy="no", output_dir=tmp_path, callbacks=callbacks)
    assert saved == f"checkpoint-{rows[0]['step'] - 1}"


def test_a_second_interrupt_ends_a_worker_that_hangs(tmp_path):
    with endless_run(tmp_path) as (parent, worker):
        os.kill(worker, signal.SIGSTOP)
        os.killpg(parent.pid, signal.SIGINT)
        assert any("Stopping" in line for line in parent.stderr)
        time.sleep(0.6)
        assert parent.poll() is None
        os.killpg(parent.pid, signal.SIGINT)
        assert parent.wait(50) == 42
        assert not is_running(worker)


def test_a_worker_saves_and_ends_when_its_parent_dies(tmp_path):
    with endless_run(tmp_path) as (parent, worker):
        parent.kill()
        wait_until(lambda: not is_running(worker))
    assert len(checkpoints(tmp_path)) == 1
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize(
    ("number", "error", "message"),
    [
        (signal.SIGKILL, packtrain.RunError, "killed, most likely .* out of memory"),
        (signal.SIGTERM, packtrain.StoppedError, "which is saved .* the same call goes on"),
    ],
)
def test_a_signal_to_the_worker_is_an_exception(train, number, error, message):
    def send(row):
        for child in children(os.getpid()) if row["step"] == 2 else ():
            if b"_worker.py" in Path(f"/proc/{child}/cmdline").read_bytes():
                os.kill(child, number)

    with pytest.raises(error, match=message):
        train(callbacks=[send], max_steps=10**6)


def test_a_pause_does_not_stop_the_run(train):
    def pause(row):
        for child in children(os.getpid()) if row["step"] == 2 else ():
            os.kill(child, signal.SIGSTOP)
            time.sleep(0.5)
            os.kill(child, signal.SIGCONT)
            time.sleep(0.1)

    assert train(callbacks=[pause]).log_history[-1]["step"] == 6


def test_a_missing_library_is_named(train, monkeypatch):
    monkeypatch.setenv("PACKTRAIN_LIBRARY", "/nowhere/libpacktrain.so.0")
    with pytest.raises(packtrain.RunError, match="cannot load the library: /nowhere"):
        train()


def test_importing_needs_only_the_standard_library():
    subprocess.run([sys.executable, "-S", "-c", "import packtrain.__main__"], check=True)


def test_a_terminal_gets_a_bar(train, monkeypatch):
    screen, terminal = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    with open(terminal, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        train(callbacks=[lambda row: time.sleep(0.11)], max_steps=3)
        shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    assert re.search(r"Training \[=+ +\]  [12]/3.*\r\033\[K", shown)


@pytest.fixture
def pages(monkeypatch):
    """Each state of a notebook's one display."""
    pages = []

    def display(bundle, raw, display_id):
        assert not pages
        pages.append(bundle["text/html"])
        return SimpleNamespace(update=lambda bundle, raw: pages.append(bundle["text/html"]))

    shell = SimpleNamespace(kernel=object())
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    return pages


def test_a_notebook_gets_one_display_that_is_updated(train, pages, capsys):
    train()
    assert '<progress value="6" max="6"' in pages[-1] and "<th>loss</th>" in pages[-1]
    assert "train_dataset: 8 examples" in capsys.readouterr().out


def test_a_bar_that_ended_early_has_no_time_left(train, pages):
    train(callbacks=[lambda row: time.sleep(0.31) or row["step"] == 4])
    assert " left" in pages[-2] and " left" not in pages[-1]
