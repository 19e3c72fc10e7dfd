"""Runs one side of a comparison in a process of its own, and measures it from outside."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import records

BENCH = Path(__file__).resolve().parent
PACKTRAIN = Path(os.environ.get("PACKTRAIN") or BENCH.parent / "build/packtrain").resolve()
MAXRSS_PER_MIB = 2**20 if sys.platform == "darwin" else 2**10
FIRST_STEP = re.compile(r"step 1\s")  # how each side's log starts a line once step 1 is done
LINES_SHOWN = 20  # of a failure

Result = dict[str, Any]


class Side(NamedTuple):
    name: str
    program: tuple[str, ...]
    flags: tuple[str, ...] = ()
    environment: tuple[tuple[str, str], ...] = ()


OURS = Side("packtrain", (str(PACKTRAIN),), ("--device=cpu",))


class Failure(SystemExit):
    """A command that did not end well. Uncaught, it shows the end of what that printed."""

    def __init__(self, command: Sequence[str], status: int, log: str) -> None:
        ending = "\n".join(log.splitlines()[-LINES_SHOWN:])
        super().__init__(f"{shlex.join(command)}\nfailed with status {status}:\n{ending}")
        self.status = status
        errors = re.findall(r"^[\w.]*(?:Error|Failed|Exception): .*", log, re.MULTILINE)
        self.reason = errors[-1] if errors else f"status {status}"


def output_of(command: Sequence[str], environment: Mapping[str, str] | None = None) -> str:
    merged = {**os.environ, **(environment or {})}
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, env=merged)
    if done.returncode != 0:
        raise Failure(command, done.returncode, done.stderr)
    return done.stdout


def ask(command: Sequence[str], environment: Mapping[str, str] | None = None) -> Result:
    """The JSON object that a command prints."""
    return dict(json.loads(output_of(command, environment)))


def watch(side: Side, arguments: list[str]) -> Result:
    """A child's peak memory starts at its parent's, so the benchmark never imports PyTorch."""
    command = [*side.program, *arguments]
    result: Result = {}
    log = []
    started = time.perf_counter()
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, **dict(side.environment)},
        text=True,
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            log.append(line)
            if not result and FIRST_STEP.match(line):
                result["start_seconds"] = time.perf_counter() - started
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise Failure(command, process.returncode, "".join(log))
    return result | {
        "peak_mib": usage.ru_maxrss / MAXRSS_PER_MIB,
        "wall_seconds": time.perf_counter() - started,
    }


def measure(side: Side, task: str, flags: Sequence[str]) -> Result:
    """What was seen from outside, and what the side wrote about itself."""
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "out")
        result = watch(side, [task, *side.flags, *flags, f"--output_dir={output}"])
        if (output / "predictions.jsonl").exists():
            result["texts"] = [row["text"] for row in records.read(output / "predictions.jsonl")]
        for name in ("all_results.json", "run_stats.json"):
            result |= json.loads((output / name).read_bytes())
        return result
