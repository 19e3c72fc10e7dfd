"""Runs examples/folds.ipynb in a real kernel, with a tiny ModernBERT in place of the hub's."""

from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).resolve().parents[2]


def test_the_offline_submission_is_that_of_the_run(tmp_path, monkeypatch):
    monkeypatch.setenv("TPU_SKIP_MDS_QUERY", "1")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.read(ROOT / "examples/folds.ipynb", as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    for cell in notebook.cells:
        cell.source = cell.source.replace(
            "answerdotai/ModernBERT-base", str(ROOT / "tests/fixtures/modernbert")
        )
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()

    first, offline = (
        pd.read_csv(tmp_path / "out" / name / "submission.csv") for name in ("folds", "submission")
    )
    assert list(first.id) == list(range(120, 160)) and first.target.nunique() > 2
    assert list(offline.target) == pytest.approx(list(first.target), abs=1e-5)
    rows = pd.read_json(tmp_path / "out/folds/oof_predictions.jsonl", lines=True)
    products = pd.read_csv(tmp_path / "data/train.csv")["product"]
    assert list(rows.fold.groupby(products).nunique()) == [1] * 6
