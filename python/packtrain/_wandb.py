"""--report_to wandb, through that package, with the keys that Trainer logs."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ._callbacks import numbers
from ._command import Command
from ._packages import reason, require

RUN_FILE = ".packtrain_wandb.json"  # in output_dir: the run that a resumed training continues
STEP = "train/global_step"
TOTALS = (
    *("train_runtime", "train_samples_per_second", "train_steps_per_second", "train_loss"),
    "total_flos",
)
# wandb would describe this process, which does not train, and may ask a cloud's metadata server.
NO_SURVEY = {"x_disable_meta": True, "x_disable_stats": True, "x_disable_machine_info": True}
SECTIONS = {"eval": "eval", "predict": "test"}


def _key(name: str) -> str:
    split, _, rest = ("eval_perplexity" if name == "perplexity" else name).partition("_")
    return f"{SECTIONS[split]}/{rest}" if split in SECTIONS else f"train/{name}"


class WandbLog:
    """A wandb run for each training or fold. No failure of wandb ends the training."""

    def __init__(self, command: Command) -> None:
        self._wandb = require("wandb", "--report_to wandb")
        self._command = command
        self._run: Any = None
        self._is_own = False  # or else the user started it, and ends it

    def take(self, message: Mapping[str, Any]) -> None:
        try:
            if message["stage"] == "started":
                self._begin(message)
            elif self._run and message["stage"] == "log":
                self._log(message["row"], message["row"]["step"])
            elif self._run:
                self._log_results(message["results"], message.get("step", 0))
                self.close(exit_code=int(message["stage"] == "failed"))
        except Exception as error:
            said = reason(error, os.environ.get("WANDB_API_KEY"))
            self._command.warn(f"wandb failed: {said}; the run goes on without it")
            self._run = None

    def _config(self, state: Mapping[str, Any]) -> dict[str, Any]:
        command = self._command
        defaults = {
            row["name"]: json.loads(row["default"])
            if row["type"] in ("bool", "integer", "real")
            else row["default"]
            for row in command.options
            if row["works"] and not row["secret"] and row["default"] is not None
        }
        about = {key: state[key] for key in ("model_type", "fold") if key in state}
        return defaults | command.given | about | {"task": command.task}

    def _begin(self, state: Mapping[str, Any]) -> None:
        self.close()
        self._run, self._is_own = self._wandb.run, self._wandb.run is None
        if self._is_own:
            self._run = self._start(state)
        self._run.config.update(self._config(state), allow_val_change=True)
        self._run.define_metric(STEP)
        self._run.define_metric("*", step_metric=STEP, step_sync=True)

    def _start(self, state: Mapping[str, Any]) -> Any:
        flags = self._command.given
        settings = {"project": os.environ.get("WANDB_PROJECT") or "huggingface"}
        name = flags.get("run_name")
        if "fold" in state:
            settings["group"] = name or Path(state["output_dir"]).absolute().parent.name
            name = f"{settings['group']}-fold-{state['fold']}"
        path = Path(state["output_dir"]) / RUN_FILE
        if state.get("first_step") and path.is_file():
            settings |= {"id": json.loads(path.read_bytes())["id"], "resume": "allow"}
        run = self._wandb.init(name=name, settings=self._wandb.Settings(**NO_SURVEY), **settings)
        if state["trains"]:
            path.write_text(json.dumps({"format_version": 1, "id": run.id}))
        return run

    def _log(self, row: Mapping[str, Any], step: int) -> None:
        keyed = {_key(name): value for name, value in numbers(row).items() if name != "step"}
        self._run.log(keyed | {STEP: step})

    def _log_results(self, results: Mapping[str, Any], step: int) -> None:
        self._run.summary.update({name: results[name] for name in TOTALS if name in results})
        others = (*TOTALS, "train_samples")
        if scores := {name: value for name, value in results.items() if name not in others}:
            self._log(scores, step)

    def close(self, exit_code: int = 1) -> None:
        """By default for a training that was cut short."""
        run, self._run = self._run, None
        if run and self._is_own:
            run.finish(exit_code=exit_code)
