"""Runs the notebooks of examples/ in a real kernel."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    monkeypatch.setenv("TPU_SKIP_MDS_QUERY", "1")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))


@pytest.fixture
def run_with_tiny_model(tmp_path):
    """Runs a notebook in tmp_path, with one of tests/fixtures in place of the hub's model."""

    def run(name, hub_model, tiny_model):
        notebook = nbformat.read(ROOT / "examples" / name, as_version=4)
        nbformat.validate(notebook)
        assert not any(cell.get("outputs") for cell in notebook.cells)
        for cell in notebook.cells:
            cell.source = cell.source.replace(hub_model, str(ROOT / "tests/fixtures" / tiny_model))
        NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
        return notebook

    return run
