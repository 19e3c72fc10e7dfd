"""Finished measurements, as JSON Lines, from which an interrupted benchmark goes on.

A line is {"format_version": 1, "key": {what was measured, and how}, "result": {...}}.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

from sides import Result

FORMAT_VERSION = 1

Key = dict[str, Any]


class Journal:
    """Without a path, it lasts as long as the process."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        content = path.read_bytes() if path and path.exists() else b""
        *lines, self.torn = content.split(b"\n")
        self.entries = [self.parse(line, number) for number, line in enumerate(lines, 1)]
        opening = b'{"format_version"'
        if not opening.startswith(self.torn[: len(opening)]):
            self.refuse(len(lines) + 1)

    def refuse(self, number: int) -> None:
        problem = f"not a measurement of format {FORMAT_VERSION}; give --results another file"
        print(f"{self.path}:{number}: {problem}", file=sys.stderr)
        sys.exit(2)

    def parse(self, line: bytes, number: int) -> tuple[Key, Result]:
        try:
            entry = json.loads(line)
            parts = dict(entry["key"]), dict(entry["result"])
            is_known = entry["format_version"] == FORMAT_VERSION
        except (ValueError, KeyError, TypeError):
            is_known = False
        if not is_known:
            self.refuse(number)
        return parts

    def find(self, key: Key) -> list[Result]:
        """The results of all entries whose keys include `key`."""
        return [result for own, result in self.entries if key.items() <= own.items()]

    def add(self, key: Key, result: Result) -> None:
        self.entries.append((key, result))
        if not self.path:
            return
        if self.torn:  # what a write that was cut short left
            os.truncate(self.path, self.path.stat().st_size - len(self.torn))
            self.torn = b""
        line = json.dumps({"format_version": FORMAT_VERSION, "key": key, "result": result})
        with self.path.open("a", encoding="utf-8") as file:
            file.write(line + "\n")
