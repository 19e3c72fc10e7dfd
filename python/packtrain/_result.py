"""What a training run gives back."""

import functools
import html
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._lines import html_table, main_keys, number
from ._model import Model, Prediction, load


@dataclass(frozen=True)
class Report:
    """report.html. As the last value of a notebook's cell, it shows the page."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    def _repr_html_(self) -> str:
        page = html.escape(self.path.read_text(encoding="utf-8"))
        return (
            f'<iframe sandbox srcdoc="{page}" title="packtrain report" '
            'style="width:100%;height:800px;border:0"></iframe>'
        )


@dataclass(frozen=True, repr=False)
class Result:
    metrics: dict[str, Any]
    """As in all_results.json: `train_loss`, `eval_loss` and so on."""
    log_history: list[dict[str, Any]]
    """The logged losses and evaluations, also those before a resume. Folds add their `fold`."""
    predictions: list[Prediction] | None
    """One for each row of `test_dataset`, or None without it."""
    oof_predictions: list[Prediction] | None
    """With folds, one for each training row, from the model that did not see it."""
    output_dir: Path
    finished: bool
    """False if `max_time` ended the run; the same call then goes on."""
    _model_options: dict[str, object]

    @functools.cached_property
    def model(self) -> Model:
        return load(self.output_dir, **self._model_options)

    @property
    def report(self) -> Report:
        return Report(self.output_dir / "report.html")

    def _scores(self) -> list[tuple[str, str]]:
        return [(key, number(self.metrics[key])) for key in main_keys(self.metrics)]

    def _title(self) -> str:
        return f"{'Finished' if self.finished else 'Unfinished'} run in {self.output_dir}"

    def __repr__(self) -> str:
        scores = ", ".join(f"{key} {value}" for key, value in self._scores())
        return f"<{self._title()}: {scores}>"

    def _repr_html_(self) -> str:
        table = html_table(("Metric", "Value"), self._scores())
        return f"<p>{html.escape(self._title())}</p>{table}"
