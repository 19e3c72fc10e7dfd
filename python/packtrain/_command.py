"""A command as the library describes it, once it has read the flags."""

import json
from collections.abc import Callable, Mapping
from typing import Any

Show = Callable[[str, dict[str, Any]], object]  # takes a note, a warning or progress

FILE_FLAGS = {"train": "train_file", "validation": "validation_file", "test": "test_file"}
ACTIONS = ("do_train", "do_eval", "do_predict")


class Command:
    def __init__(self, message: Mapping[str, Any], show: Show) -> None:
        self.name: str = message["command"]  # "run", "plan", "inspect" or "predict"
        self.task: str = message["task"]
        self.script: str | None = message["script"]
        self.glue_task: str | None = message["glue_task"]  # if its data is to be loaded
        self.has_labels: bool = message["has_labels"]
        self.joins_rows: bool = message["joins_rows"]  # so an example may be many rows
        self.files: dict[str, list[str]] = message["files"]  # of flags with a table among them
        self.options: list[dict[str, Any]] = message["options"]
        self.token: str | None = message["token"]
        self.hub_token: str | None = message["hub_token"]
        self.given: dict[str, Any] = message["flags"]  # without the secrets
        self.flags = dict(self.given)  # as the library is to have them; None unsets one
        self.show = show
        if "label_list" in self.given:
            self.flags["label_list"] = self.given["label_list"] = message["label_list"]
        if "class_names" in self.given:
            names = json.loads(self.given["class_names"])
            self.flags["class_names"] = self.given["class_names"] = names
        model = message["model"]
        self.model_labels: list[str] = model["labels"] if model.get("task") == self.task else []

    @property
    def names_actions(self) -> bool:
        return any(self.flags.get(action) for action in ACTIONS)

    @property
    def trains(self) -> bool:
        """Once the data flags name files."""
        if self.names_actions:
            return bool(self.flags.get("do_train"))
        return bool(self.flags.get("train_file")) and "do_train" not in self.flags

    @property
    def has_folds(self) -> bool:
        return "num_folds" in self.flags or "fold_column" in self.flags

    def items(self, flag: str) -> list[str]:
        return [item.strip() for item in self.given.get(flag, "").split(",") if item.strip()]

    def unset(self, *flags: str) -> None:
        self.flags |= dict.fromkeys(flags)

    def changes(self) -> dict[str, Any]:
        return {
            flag: value
            for flag, value in self.flags.items()
            if value is None or value != self.given.get(flag)
        }

    def note(self, text: str) -> None:
        self.show("note", {"text": text})

    def warn(self, text: str) -> None:
        self.show("warning", {"text": text})
