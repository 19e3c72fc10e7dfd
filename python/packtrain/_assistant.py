"""Does for the library what takes Python's packages. src/api/python.c is the other side.

Each of its messages has a "stage", and gets a reply:

    start     The command. The reply has the "flags" that replace those for Python, the "copies"
              of data that they name, any "other_splits", and whether it "wants_logs" and "uploads".
    started, log, finished, stopped, failed
              A training's state or log row, for wandb.
    upload    The run has succeeded.

A reply may instead have an "error", and say whether it "is_input".
"""

import os
from collections.abc import Mapping
from typing import Any

from . import _upload
from ._command import FILE_FLAGS, Command, Show
from ._copies import Copies
from ._errors import Error, InputError
from ._named_data import load_named_data
from ._parquet import open_parquet
from ._sheets import copy_sheet
from ._trainer import NamedIds
from ._wandb import WandbLog


class Assistant:
    """`keywords` are those of a call from Python, and None for the command line."""

    def __init__(self, show: Show, keywords: Mapping[str, object] | None = None) -> None:
        self._show = show
        self._keywords = keywords
        self._upload: _upload.Upload | None = None
        self._log: WandbLog | None = None

    @property
    def is_done(self) -> bool:
        return not (self._upload or self._log)

    def answer(self, message: Mapping[str, Any]) -> dict[str, Any]:
        try:
            if message["stage"] == "start":
                return self._start(Command(message, self._show))
            if message["stage"] == "upload" and self._upload:
                self._upload.perform()
            elif self._log:
                self._log.take(message)
        except Error as error:
            text = str(error).encode(errors="replace").decode().replace("\0", "")
            return {"error": text, "is_input": isinstance(error, InputError)}
        return {}

    def close(self) -> None:
        if self._log:
            self._log.close()

    def _start(self, command: Command) -> dict[str, Any]:
        labels = (self._keywords or {}).get("label_list")
        if isinstance(labels, NamedIds):
            command.flags["label_list"] = labels
        copies = Copies(command)
        reply = self._copy_data(command, copies)
        self._open_log(command)
        if command.flags.get("push_to_hub"):
            if command.name == "run" and (command.trains or command.flags.get("merge_adapter")):
                self._upload = _upload.Upload(command)
            elif command.name == "run":
                command.warn("--push_to_hub has no effect, as this run saves no model")
            command.unset(*_upload.FLAGS)
        reply |= {"flags": command.changes(), "copies": copies.described}
        return reply | {"wants_logs": bool(self._log), "uploads": bool(self._upload)}

    def _copy_data(self, command: Command, copies: Copies) -> dict[str, Any]:
        """The training split comes first, as it names the classes."""
        reply: dict[str, Any] = {}
        for split, flag in FILE_FLAGS.items():
            if flag in command.files:
                paths = command.files[flag]
                command.flags[flag] = [_copy_file(command, copies, path, split) for path in paths]
            if split == "train" and (command.flags.get("dataset_name") or command.glue_task):
                reply = load_named_data(command, copies, self._keywords is not None)
                command.unset(*(f"{other}_split_name" for other in FILE_FLAGS))
        return reply

    def _open_log(self, command: Command) -> None:
        services = command.items("report_to")
        others = [service for service in services if service.lower() != "wandb"]
        if others == services:
            return
        command.flags["report_to"] = others or "none"
        is_disabled = os.environ.get("WANDB_DISABLED", "").upper() in ("1", "ON", "YES", "TRUE")
        if command.name == "run" and not is_disabled:
            try:
                self._log = WandbLog(command)
            except InputError as error:
                command.warn(f"{error}. This run goes on without it")


def _copy_file(command: Command, copies: Copies, path: str, split: str) -> str:
    """By the endings that src/run/input_files.c looks for."""
    if path.lower().endswith(".parquet"):
        return copies.add_table(open_parquet(command, path), split)
    if path.lower().endswith((".xlsx", ".xlsm")):
        return copy_sheet(command, copies, path, split)
    return path
