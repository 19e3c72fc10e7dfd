"""Shows a run: a bar and a table in a notebook, a bar on a terminal, and plain lines elsewhere."""

import html
import importlib
import os
import shutil
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TextIO

from ._lines import html_table, log_line, main_keys, number, printable, progress_details

BAR_CELLS = 20
TABLE_ROWS = 20
BRIEF_SECONDS = 3


@dataclass
class Activity:
    latest: dict[str, Any]
    start: dict[str, Any]
    is_warm: bool = False  # the first step may include compiling, so the pace starts after it

    @property
    def name(self) -> str:
        return printable(self.latest["activity"])

    @property
    def is_finished(self) -> bool:
        return bool(0 < self.latest["total"] <= self.latest["done"])

    def advance(self, progress: dict[str, Any]) -> None:
        self.latest = progress
        if not self.is_warm and progress["done"] > self.start["done"]:
            self.start, self.is_warm = progress, True

    def details(self) -> str:
        done = self.latest["done"] - self.start["done"]
        left = self.latest["total"] - self.latest["done"]
        seconds = self.latest["seconds"] - self.start["seconds"]
        return progress_details(self.latest, seconds / done * left if min(done, left) > 0 else None)


class Console:
    """Plain lines. A brief console has only warnings, and the progress of a long call."""

    interval = 30.0

    def __init__(self, is_quiet: bool, is_brief: bool) -> None:
        self._is_quiet = is_quiet
        self._is_brief = is_brief
        self._activities: list[Activity] = []  # unfinished, the outermost first
        self._opened_at = self._drawn_at = time.monotonic()

    def show(self, kind: str, values: dict[str, Any]) -> None:
        if kind == "warning":
            self.write(f"warning: {printable(values['text'])}\n", sys.stderr)
        elif kind == "chatter":
            self.write(values["text"], sys.stderr)
        elif kind == "stopping":
            self.write(
                "Stopping; training saves first. Interrupt again to end at once\n", sys.stderr
            )
        elif self._is_quiet:
            return
        elif kind == "progress" and (values["done"] or values["total"]):
            self._advance(values)
        elif kind == "note" and not self._is_brief:
            self.note(printable(values["text"]))
        elif kind == "log" and not self._is_brief:
            self.log(values)

    def _advance(self, progress: dict[str, Any]) -> None:
        names = [activity.latest["activity"] for activity in self._activities]
        if progress["activity"] in names:
            del self._activities[names.index(progress["activity"]) + 1 :]
            self._activities[-1].advance(progress)
        else:
            # Nothing happens inside a download, so one that is still open was given up.
            self._activities = [one for one in self._activities if one.latest["unit"] != "bytes"]
            self._activities.append(Activity(progress, progress))
        now = time.monotonic()
        is_shown = not self._is_brief or now - self._opened_at > BRIEF_SECONDS
        if self._activities[-1].is_finished:
            finished = self._activities.pop()
            if is_shown and not self._activities:
                self.finish(finished)
        elif is_shown and now - self._drawn_at >= self.interval:
            self._drawn_at = now
            self.draw()

    def write(self, text: str, stream: TextIO) -> None:
        print(text, end="", file=stream, flush=True)

    def note(self, text: str) -> None:
        self.write(f"{text}\n", sys.stderr)

    def log(self, row: Mapping[str, Any]) -> None:
        self.note(log_line(row))

    def draw(self) -> None:
        self.note(f"{self._activities[-1].name}  {self._activities[-1].details()}")

    def finish(self, activity: Activity) -> None:
        self.note(f"{activity.name}  {activity.details()}")

    def close(self) -> None:
        pass


class Terminal(Console):
    interval = 0.1
    _has_bar = False

    def write(self, text: str, stream: TextIO) -> None:
        super().write(("\r\033[K" if self._has_bar else "") + text, stream)
        self._has_bar = False

    def draw(self) -> None:
        activity = self._activities[-1]
        done, total = activity.latest["done"], activity.latest["total"]
        bar = f" [{'=' * (done * BAR_CELLS // total):{BAR_CELLS}}]" if total else ""
        columns = shutil.get_terminal_size().columns - 1
        line = f"{activity.name}{bar}  {activity.details()}"
        line = line if len(line) <= columns else f"{activity.name}  {activity.details()}"
        self.write(line[:columns], sys.stderr)
        self._has_bar = True

    def close(self) -> None:
        if self._has_bar:
            print(file=sys.stderr, flush=True)


class Notebook(Console):
    """One piece of HTML that is updated in place, which needs no widgets."""

    interval = 0.3

    def __init__(self, is_quiet: bool, is_brief: bool) -> None:
        super().__init__(is_quiet, is_brief)
        self._handle: Any = None
        self._finished: list[Activity] = []
        self._steps: dict[object, dict[str, Any]] = {}

    def note(self, text: str) -> None:
        self.write(f"{text}\n", sys.stdout)  # stderr would be red

    def log(self, row: Mapping[str, Any]) -> None:
        self._steps.setdefault(row.get("step"), {}).update(row)
        if "eval_loss" in row:  # other rows wait for the bar, as they may come at every step
            self.draw()

    def finish(self, activity: Activity) -> None:
        self._finished.append(activity)
        self.draw()

    def draw(self) -> None:
        page = "".join(map(_html_bar, self._finished + self._activities)) + self._table()
        text = "\n".join(f"{a.name}  {a.details()}" for a in self._finished + self._activities)
        bundle = {"text/html": page, "text/plain": text}
        if self._handle is None:
            display = importlib.import_module("IPython.display").display
            self._handle = display(bundle, raw=True, display_id=True)
        else:
            self._handle.update(bundle, raw=True)

    def _table(self) -> str:
        rows = list(self._steps.values())[-TABLE_ROWS:]
        keys = main_keys(key for row in rows for key in row)
        cells = ([number(row[key]) if key in row else "" for key in keys] for row in rows)
        return html_table(keys, cells) if rows else ""

    def close(self) -> None:
        for activity in self._activities:  # ended early, so no time is left
            activity.start = activity.latest
        if self._handle is not None:
            self.draw()


def _html_bar(activity: Activity) -> str:
    done, total = activity.latest["done"], activity.latest["total"]
    share = f' value="{done}" max="{total}"' if total else ""
    text = html.escape(f"{activity.name}  {activity.details()}")
    return (
        f'<div style="white-space:pre-wrap"><progress{share} '
        f'style="width:240px;vertical-align:middle"></progress>  {text}</div>'
    )


def open_console(values: Mapping[str, object], is_brief: bool) -> Console:
    is_quiet = str(values.get("log_level")).lower() in ("warning", "error", "critical")
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    if values.get("disable_tqdm") is True:
        return Console(is_quiet, is_brief)
    if hasattr(shell, "kernel"):
        return Notebook(is_quiet, is_brief)
    if is_terminal and os.environ.get("TERM") != "dumb":
        return Terminal(is_quiet, is_brief)
    return Console(is_quiet, is_brief)
