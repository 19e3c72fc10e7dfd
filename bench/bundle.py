"""Tests and times packtrain on this machine's GPU or TPU, with no network, and writes one report.

`make gpu-bundle` puts this script into a folder, as run.py, beside all that it needs but Python's
packages: pytest, NumPy and safetensors for the tests, and PyTorch, Transformers 5, Accelerate, PEFT
and scikit-learn for the jobs. A command stops in time, and the same one goes on where it stopped.

Exits with 0 if all passed, with 1 if anything failed, and with 3 if there is more to run.
"""

import argparse
import contextlib
import getpass
import hashlib
import importlib.util
import json
import lzma
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

BUNDLE = Path(__file__).resolve().parent
FILES, PLUGIN = "files.tar.xz", "xla_cpu_pjrt.so.xz"
ACCELERATORS = {"tpu": "TPU", "cuda": "GPU"}
TESTS = {
    "precision": "tests/cli/test_gpu.py",
    "references": "tests/cli/test_references.py",
    "invariance": "tests/cli/test_invariance.py",
    "embeddings": "tests/cli/test_embed_training.py",
    "answers": "tests/cli/test_qa.py",
}
JOBS = ("ner", "mlm", "classify", "seq2seq", "clm", "long_rows")
STEPS = ("selftest", *TESTS, *JOBS)
OUTCOME = re.compile(r"^(tests/\S+::.+?) (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b", re.MULTILINE)
SECRET_NAME = re.compile("TOKEN|SECRET|PASSWORD|CREDENTIAL|_KEY")
SHORTEST_SECRET = 8
SECONDS_TO_STOP = 15
LINES_KEPT = 300  # of a log
PASSED, FAILED, UNFINISHED = "passed", "FAILED", "unfinished"

Record = dict[str, Any]  # of one step: its "status", and maybe a "log" and "tests"


def redact(text: str, folders: dict[Path, str]) -> str:
    """Takes out secrets, and whatever names the user or the machine."""
    for name, value in os.environ.items():
        if SECRET_NAME.search(name.upper()) and len(value) >= SHORTEST_SECRET:
            text = text.replace(value, "SECRET")
    text = re.sub(r"\bhf_[A-Za-z0-9]{20,}", "SECRET", text)
    folders = folders | {Path.home(): "~", Path.home().resolve(): "~"}
    for folder in sorted(folders, key=lambda folder: -len(folder.parts)):
        if folder != folder.parent:
            text = re.sub(re.escape(str(folder)) + r"(?![\w.-])", folders[folder], text)
    text = re.sub(r"/home/[^/\s]+", "~", text)
    names = {platform.node(): "HOST"}
    with contextlib.suppress(KeyError, OSError):  # a container's user may have no name
        names[getpass.getuser()] = "USER"
    for name, word in names.items():
        if name:
            text = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", word, text)
    return text


def unpack(folder: Path) -> None:
    if folder.is_dir():
        return
    unfinished = folder.with_suffix(".part")
    shutil.rmtree(unfinished, ignore_errors=True)
    with tarfile.open(BUNDLE / FILES) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(unfinished)
    plugin = unfinished / "packages/xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"
    plugin.parent.mkdir(parents=True)
    with lzma.open(BUNDLE / PLUGIN) as packed, plugin.open("wb") as file:
        shutil.copyfileobj(packed, file)
    unfinished.rename(folder)


def stop(process: subprocess.Popen[bytes]) -> None:
    """Gently at first, so that pytest tells what has failed so far. None may keep the device."""
    for number in (signal.SIGINT, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(SECONDS_TO_STOP)


def ending(log: str) -> str:
    return "\n".join(log.splitlines()[-LINES_KEPT:])


class Checks:
    """Keeps its state in `work`, so that another process can go on."""

    def __init__(self, options: argparse.Namespace, work: Path) -> None:
        self.options = options
        self.deadline = time.monotonic() + options.minutes * 60
        self.files = work / "files"
        self.folder = work / f"{options.device}-{options.size}"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.program = self.files / "packages/packtrain/bin/packtrain"
        self.state_file = self.folder / "state.json"
        self.results = self.folder / "results.jsonl"
        self.state: dict[str, Any] = {"device": options.device, "steps": {}}
        if self.state_file.is_file():
            self.state = json.loads(self.state_file.read_bytes())
        self.environment = {
            "TPU_SKIP_MDS_QUERY": "1",  # a cloud's metadata server is on the network too
            **os.environ,
            "HF_HUB_OFFLINE": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # the machine's may change what pytest prints
            "PACKTRAIN": str(self.program),
            # packtrain finds the plugins of each Python on the PATH.
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
        }

    def call(self, *command: object, seconds: float | None = None) -> tuple[int | None, str]:
        """The status, which is None if the time ran out, and all that was printed."""
        log = self.folder / "log"
        with log.open("wb") as file:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=self.files,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            try:
                status = process.wait(seconds or self.deadline - time.monotonic())
            except subprocess.TimeoutExpired:
                status = None
            finally:
                stop(process)
        return status, log.read_text(encoding="utf-8", errors="replace")

    def self_test(self) -> Record:
        """Also finds which accelerator there is."""
        is_named = self.options.device != "auto"
        for device in [self.options.device] if is_named else ACCELERATORS:
            status, log = self.call(self.program, "devices", f"--device={device}")
            if f"has no {ACCELERATORS.get(device)}" not in log:
                self.state["device"] = device
                break
        else:
            self.state["device"] = None
            log += "\nNothing else was run. --device cpu tries the rest on the CPU."
        return {"status": {0: PASSED, None: UNFINISHED}.get(status, FAILED), "log": ending(log)}

    def test(self, file: str, earlier: Record) -> Record:
        """One file to a process, and not in parallel, as each takes most of a GPU's memory."""
        pytest = [sys.executable, "-m", "pytest", "--rootdir=.", "-p", "no:cacheprovider"]
        pytest += ["--color=no", f"--basetemp={self.folder / 'pytest'}"]
        # The test that is left out expects the shapes that the CPU is given.
        choice = f"not take_different_paths and ({self.options.k or 'test'})"
        status, log = self.call(*pytest, file, "--collect-only", "-q", "-k", choice)
        if status != 0:
            return earlier if status is None else {"status": FAILED, "log": ending(log)}
        names = [line for line in log.splitlines() if line.startswith(f"{file}::")]
        outcomes = dict(earlier.get("tests", {}))
        failures = earlier["log"] if outcomes else ""
        # The tests of one case share a run, so they go together.
        pending = sorted(set(names) - set(outcomes), key=lambda name: name.partition("[")[::-1])
        if pending:
            device = f"--device={self.state['device']}"
            status, log = self.call(*pytest, *pending, "-v", "--tb=short", device)
            found = dict(OUTCOME.findall(log))
            outcomes |= found
            if status not in (0, None) or {"FAILED", "ERROR"} & set(found.values()):
                failures += ending(re.sub(r"^tests/.* PASSED.*\n", "", log, flags=re.MULTILINE))
        is_cut = status is None and not set(names) <= set(outcomes)
        verdict = UNFINISHED if is_cut else FAILED if failures else PASSED
        if set(outcomes.values()) == {"SKIPPED"} and verdict == PASSED:
            verdict = "skipped"
        return {"status": verdict, "tests": outcomes, "log": failures}

    def benchmark(self, *flags: object, seconds: float | None = None) -> tuple[int | None, str]:
        common = [f"--device={self.state['device']}", f"--generated={self.options.size}"]
        common += [f"--results={self.results}"]
        return self.call(sys.executable, "bench/run.py", *common, *flags, seconds=seconds)

    def time_job(self, name: str) -> Record:
        needed = ["torch_xla"] if self.state["device"] == "tpu" else []
        needed += ["peft"] if name == "clm" else []
        lacking = [package for package in needed if not importlib.util.find_spec(package)]
        flags = ["--jobs", name, "--sides", "bf16", *([] if lacking else ["peer"])]
        flags += [f"--repeats={self.options.repeats}", f"--scratch={self.folder}"]
        status, log = self.benchmark(*flags)
        if status not in (0, None):
            return {"status": FAILED, "log": ending(log)}
        log = f"Trainer was left out, as {lacking[0]} is not installed." if lacking else ""
        return {"status": UNFINISHED if status is None else PASSED, "log": log}

    def status(self, step: str) -> str:
        return str(self.state["steps"].get(step, {}).get("status", "not run"))

    def is_due(self, step: str) -> bool:
        return self.status(step) in ("not run", UNFINISHED)

    def take(self, step: str) -> None:
        print(f"{step} ...", flush=True)
        earlier = self.state["steps"].get(step, {"status": UNFINISHED})
        if step in TESTS:
            record = self.test(TESTS[step], earlier)
        else:
            record = self.time_job(step) if step in JOBS else self.self_test()
        self.state["steps"][step] = record
        self.state_file.with_suffix(".part").write_text(json.dumps(self.state), encoding="utf-8")
        self.state_file.with_suffix(".part").replace(self.state_file)
        print(f"{step}: {record['status']}", flush=True)

    def report(self) -> str:
        build = (self.files / "BUILD").read_text(encoding="utf-8").strip()
        lines = [f"# packtrain {build} on {self.state['device'] or 'no accelerator'}", ""]
        lines += [f"Python {platform.python_version()} on {platform.platform()}.", ""]
        lines += ["| Step | Result | Tests |", "|---|---|---|"]
        records = {step: self.state["steps"].get(step, {}) for step in STEPS}
        for step, record in records.items():
            counts = Counter(record.get("tests", {}).values())
            tests = ", ".join(f"{count} {outcome.lower()}" for outcome, count in counts.items())
            lines.append(f"| {step} | {self.status(step)} | {tests} |")
        if self.results.is_file():
            lines += ["", "## Speed", "", self.benchmark("--show", seconds=SECONDS_TO_STOP)[1]]
        for step, record in records.items():
            if record.get("log"):
                lines += ["", f"## {step}", "", "````", record["log"], "````"]
        folders = {self.files.parent: "WORK", BUNDLE: "BUNDLE"}
        return redact("\n".join(lines) + "\n", folders)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("steps", nargs="*", help=f"default: all, which are {', '.join(STEPS)}")
    add("--device", choices=("auto", *ACCELERATORS, "cpu"), default="auto")
    add("--report", type=Path, default=Path("packtrain-report.md"), help="default: %(default)s")
    add("--minutes", type=float, default=9, help="stop after so many; default: %(default)s")
    add("--repeats", type=int, default=1, help="runs of each side of a job; default: %(default)s")
    add("--size", choices=("real", "tiny"), default="real", help="of the jobs' random models")
    add("-k", metavar="EXPRESSION", help="only the tests that match, as in pytest")
    add("--work", type=Path, help="for the state and 3 GB of files; default: in your cache")
    add("--restart", action="store_true", help="forget the results so far")
    options = parser.parse_args()
    if unknown := set(options.steps) - set(STEPS):
        parser.error(f"{min(unknown)} is not one of the steps: {', '.join(STEPS)}")
    if not 0 < options.minutes < float("inf") or options.repeats < 1:
        parser.error("--minutes and --repeats must be above 0")
    if options.report.is_dir() or not options.report.parent.is_dir():
        parser.error(f"--report {options.report} is not a file in an existing folder")
    if not ((BUNDLE / FILES).is_file() and (BUNDLE / PLUGIN).is_file()):
        parser.error(f"{FILES} and {PLUGIN} must be beside this script: run `make gpu-bundle`")
    return options


def main() -> int:
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the children end too
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    digest = hashlib.sha256((BUNDLE / FILES).read_bytes()).hexdigest()[:8]
    work = (options.work or cache).resolve() / f"packtrain-bundle-{digest}"
    if options.restart:
        shutil.rmtree(work / f"{options.device}-{options.size}", ignore_errors=True)
    checks = Checks(options, work)
    unpack(checks.files)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
    steps = list(dict.fromkeys(["selftest", *(options.steps or STEPS)]))
    with contextlib.suppress(KeyboardInterrupt):
        # A step may have failed for want of a package, so it gets another try, after the others.
        failed = [step for step in steps if checks.status(step) == FAILED]
        for step in [*filter(checks.is_due, steps), *failed]:
            has_device = checks.state["device"] or step == "selftest"
            if has_device and time.monotonic() < checks.deadline:
                checks.take(step)
    options.report.write_text(checks.report(), encoding="utf-8")
    print(f"Wrote {options.report}. The files in {work} can go once you are done.")
    if checks.state["device"] and any(map(checks.is_due, steps)):
        print("There is more to run: give the same command again.")
        return 3
    return int(any(checks.status(step) == FAILED for step in steps))


if __name__ == "__main__":
    sys.exit(main())
