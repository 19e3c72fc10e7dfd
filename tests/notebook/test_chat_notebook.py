"""Runs examples/chat.ipynb in a real kernel, with a tiny Llama in place of the hub's model."""

import ast
import json
from pathlib import Path

import nbformat
from nbclient import NotebookClient

ROOT = Path(__file__).resolve().parents[2]


def test_the_notebook_tunes_an_adapter_and_talks(tmp_path, monkeypatch):
    monkeypatch.setenv("TPU_SKIP_MDS_QUERY", "1")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.read(ROOT / "examples/chat.ipynb", as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    for cell in notebook.cells:
        cell.source = cell.source.replace(
            "HuggingFaceTB/SmolLM2-135M-Instruct", str(ROOT / "tests/fixtures/llama")
        )
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()

    folder = tmp_path / "out/parrot"
    history = json.loads((folder / "trainer_state.json").read_text())["log_history"]
    losses = [row["loss"] for row in history if "loss" in row]
    assert losses[-1] < losses[0] and (folder / "adapter_model.safetensors").is_file()
    talk = [cell for cell in notebook.cells if cell.cell_type == "code"][-1]
    messages = ast.literal_eval(talk.outputs[-1]["data"]["text/plain"])
    assert [message["role"] for message in messages] == ["user", "assistant"] * 2
    assert all(message["content"] for message in messages)
