"""Runs examples/folds.ipynb in a real kernel, with a tiny ModernBERT in place of the hub's."""

import pandas as pd
import pytest


def test_the_offline_submission_is_that_of_the_run(tmp_path, run_with_tiny_model):
    run_with_tiny_model("folds.ipynb", "answerdotai/ModernBERT-base", "modernbert")

    first, offline = (
        pd.read_csv(tmp_path / "out" / name / "submission.csv") for name in ("folds", "submission")
    )
    assert list(first.id) == list(range(120, 160)) and first.target.nunique() > 2
    assert list(offline.target) == pytest.approx(list(first.target), abs=1e-5)
    rows = pd.read_json(tmp_path / "out/folds/oof_predictions.jsonl", lines=True)
    products = pd.read_csv(tmp_path / "data/train.csv")["product"]
    assert list(rows.fold.groupby(products).nunique()) == [1] * 6
