"""Runs examples/quickstart.ipynb in a real kernel: this Python, with the packtrain that it has."""

import time
from pathlib import Path

import nbformat
from jupyter_client.manager import start_new_kernel
from nbclient import NotebookClient

ROOT = Path(__file__).resolve().parents[2]
NOTEBOOK = ROOT / "examples/quickstart.ipynb"


def shown(cell):
    return "".join(output.get("data", {}).get("text/html", "") for output in cell.outputs)


def test_the_notebook_is_stored_without_outputs():
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells)


def test_the_notebook_runs_from_top_to_bottom(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    nbformat.write(notebook, tmp_path / NOTEBOOK.name)

    _, training, report, history, answers, best = (
        shown(cell) for cell in notebook.cells if cell.cell_type == "code"
    )
    assert '<progress value="27" max="27"' in training and "Finished run" in training
    assert "&lt;svg" in report
    assert "eval_accuracy" in history
    assert answers.index("<td>positive</td>") < answers.index("<td>negative</td>")
    assert "<td>eval_brier</td>" in best


def test_interrupting_the_kernel_saves_a_checkpoint(tmp_path):
    cell = f"""
import packtrain
packtrain.train(
    "ner", {str(ROOT / "tests/fixtures/bert")!r}, [{{"tokens": ["Oslo"], "ner_tags": ["B-LOC"]}}],
    device="cpu", max_steps=10**7, save_strategy="no", output_dir="out",
    callbacks=[lambda row: open("training", "w").close()], logging_steps=10,
)"""
    manager, client = start_new_kernel(cwd=tmp_path)
    try:
        client.execute(cell)
        deadline = time.monotonic() + 120
        while not (tmp_path / "training").exists():
            assert time.monotonic() < deadline
            time.sleep(0.1)
        manager.interrupt_kernel()
        while (reply := client.get_shell_msg(timeout=120))["msg_type"] != "execute_reply":
            pass
        assert reply["content"]["ename"] == "KeyboardInterrupt"
        assert len(list((tmp_path / "out").glob("checkpoint-*"))) == 1
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
