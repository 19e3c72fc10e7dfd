"""Runs packtrain ($PACKTRAIN) and Transformers' Trainer in turn, and prints ratios.

Both get the same files and flags, each in a process of its own, after an unmeasured step that
fetches the model and warms the file cache. Tokens a second are real tokens, without padding, over
the time of all training steps, without loading, compiling, evaluating or saving. Peak memory and
wall time cover the whole process. Both compute in f32 on the CPU, or in bf16 on one GPU.
"""

import argparse
import importlib.util
import json
import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import records
from jobs import JOBS, SEED, Dataset, Job, Splits

BENCH = Path(__file__).resolve().parent
PACKTRAIN = Path(os.environ.get("PACKTRAIN") or BENCH.parent / "build/packtrain").resolve()
PEER = (sys.executable, str(BENCH / "peer.py"))
MAXRSS_PER_MIB = 2**20 if sys.platform == "darwin" else 2**10
GPU_STEP_FACTOR = 20  # a job's own short run would be over in a moment

Result = dict[str, Any]


class Side(NamedTuple):
    name: str
    program: tuple[str, ...]
    flags: tuple[str, ...] = ()


OURS = Side("packtrain", (str(PACKTRAIN),), ("--device=cpu",))
DEFAULT_PEER = Side("Trainer", PEER)
TUNED_PEER = Side("Trainer, tuned", PEER, ("--train_sampling_strategy=group_by_length",))


class Row(NamedTuple):
    title: str
    key: str
    decimals: int
    is_score: bool = False  # compared by difference, not by ratio


ROWS = (
    Row("Real tokens/s", "tokens_per_second", 0),
    Row("Peak memory, MiB", "peak_mib", 0),
    Row("Wall time, s", "wall_seconds", 1),
)


def measure(side: Side, task: str, flags: list[str]) -> Result:
    """A child's peak memory starts at its parent's, so this module never imports PyTorch."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as log:
        output = Path(scratch, "out")
        command = [*side.program, task, *side.flags, *flags, f"--output_dir={output}"]
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=log, stderr=log) as process:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - started
        if process.returncode != 0:
            log.seek(0)
            ending = "\n".join(log.read().decode(errors="replace").splitlines()[-20:])
            sys.exit(f"{shlex.join(command)}\nfailed with status {process.returncode}:\n{ending}")
        predictions = output / "predictions.jsonl"
        rows = records.read(predictions) if predictions.exists() else []
        return {
            "texts": [row["text"] for row in rows],
            **json.loads((output / "all_results.json").read_bytes()),
            **json.loads((output / "run_stats.json").read_bytes()),
            "peak_mib": usage.ru_maxrss / MAXRSS_PER_MIB,
            "wall_seconds": seconds,
        }


def choose_gpu() -> None:
    """Leaves one GPU to both sides. Having none is a reason to skip; having a broken one is not."""
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    command = [str(PACKTRAIN), "devices", "--device=cuda"]
    check = subprocess.run(command, capture_output=True, text=True, check=False)
    if "has no GPU" in check.stderr:
        print("Skipped: this machine has no GPU")
        sys.exit(0)
    if check.returncode != 0:
        sys.exit(check.stdout + check.stderr)
    print(check.stdout, file=sys.stderr)


def recipe_flags(job: Job, model: str) -> list[str]:
    return [
        f"--model_name_or_path={model}",
        f"--per_device_train_batch_size={job.batch}",
        *job.recipe,
        f"--seed={SEED}",
        "--save_strategy=no",
        "--do_train",
    ]


def file_flags(job: Job, splits: Splits, scratch: Path) -> list[str]:
    flags = []
    for name, examples in zip(("train", "validation"), splits, strict=True):
        file = scratch / f"{name}{job.dataset.suffix}"
        job.dataset.write(file, examples)
        flags.append(f"--{name}_file={file}")
    return flags


def sample_flags(job: Job, data: Path, steps: int, scratch: Path) -> list[str]:
    """One pass over a sample: cut short on the whole file, each side would see other examples.

    The validation file is not scored. Without it, mlm would hold out a part of the sample.
    """
    train, validation = job.dataset.read(data)
    sample = random.Random(SEED).sample(train, min(steps * job.batch, len(train)))
    return [*file_flags(job, (sample, validation[:1]), scratch), "--num_train_epochs=1"]


def full_flags(job: Job, data: Path, scratch: Path) -> list[str]:
    train, validation = job.dataset.read(data)
    splits = train[: job.train_rows], validation[: job.validation_rows]
    return [*file_flags(job, splits, scratch), f"--num_train_epochs={job.epochs}", "--do_eval"]


def run_sides(
    sides: list[Side], task: str, flags: list[str], repeats: int
) -> dict[Side, list[Result]]:
    """Alternates the sides, so that a slow spell of the machine falls on all of them."""
    runs: dict[Side, list[Result]] = {side: [] for side in sides}
    for repeat in range(1, repeats + 1):
        for side in sides:
            print(f"{task}: {side.name}, run {repeat} of {repeats}", file=sys.stderr)
            result = measure(side, task, flags)
            runs[side].append(result)
            tokens, expected = result["real_tokens"], runs[OURS][0]["real_tokens"]
            if tokens != expected:
                sys.exit(f"Unequal work: {side.name} saw {tokens} tokens, packtrain {expected}")
    return runs


def table_row(row: Row, runs: dict[Side, list[Result]]) -> list[str]:
    ours, *peers = (statistics.median(run[row.key] for run in side) for side in runs.values())
    cells = [row.title, f"{ours:,.{row.decimals}f}"]
    for peer in peers:
        comparison = f"{ours - peer:+.{row.decimals}f}" if row.is_score else f"{ours / peer:.2f}x"
        cells += [f"{peer:,.{row.decimals}f}", comparison]
    return cells


def format_table(job_name: str, rows: list[Row], runs: dict[Side, list[Result]]) -> str:
    """Markdown, aligned so that it also reads well on a terminal."""
    header = [job_name, OURS.name]
    for side in list(runs)[1:]:
        header += [side.name, "Ours against it"]
    body = [table_row(row, runs) for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    return "\n".join(
        "| " + " | ".join([title.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) + " |"
        for title, *cells in (header, rule, *body)
    )


def benchmark(name: str, options: argparse.Namespace, scratch: Path) -> str:
    job = JOBS[name]
    model = options.model or job.model
    on_gpu = options.device == "cuda"
    recipe = recipe_flags(job, model) + (["--device=cuda", "--bf16"] if on_gpu else [])
    print(f"{name}: warming up", file=sys.stderr)
    for side in (OURS, DEFAULT_PEER):
        measure(side, job.task, recipe + sample_flags(job, options.data, 1, scratch))

    rows = list(ROWS)
    if options.full:
        flags = full_flags(job, options.data, scratch)
        rows.append(Row(job.metric, job.metric, 3, is_score=True))
    else:
        steps = options.max_steps or job.steps * (GPU_STEP_FACTOR if on_gpu else 1)
        flags = sample_flags(job, options.data, steps, scratch)
    sides = [OURS, DEFAULT_PEER, *([TUNED_PEER] if options.tuned else [])]
    runs = run_sides(sides, job.task, recipe + flags, options.repeats)

    compiling = statistics.median(run["compile_seconds"] for run in runs[OURS])
    peer = runs[DEFAULT_PEER][0]
    return (
        f"{format_table(name, rows, runs)}\n\n"
        f"{model}, {peer['real_tokens']:,} real tokens, median of {options.repeats}. "
        f"Our wall time includes {compiling:.1f} s of compiling.\n"
        f"Trainer: {peer['threads']} threads, {peer['optimizer']}, {peer['attention']} attention.\n"
        + (f"Both in bf16 on one {peer['gpu']}. Peak memory is the host's.\n" if on_gpu else "")
    )


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text} is not a positive whole number")
    return int(text)


def common_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add(
        "--data",
        type=Path,
        default=os.environ.get("PACKTRAIN_DATA") or None,
        help="the folder of data sets (default: $PACKTRAIN_DATA)",
    )
    add("--repeats", type=positive, default=1, help="runs of each side; the table holds medians")
    return parser


def parse_options() -> argparse.Namespace:
    parser = common_parser(__doc__)
    add = parser.add_argument
    add("--jobs", nargs="+", choices=JOBS, default=list(JOBS), help="default: all")
    add("--model", help="a folder or hub name, in place of the job's model")
    add("--tuned", action="store_true", help="also run Trainer with batches grouped by length")
    add("--device", choices=("cpu", "cuda"), default="cpu", help="cuda: one GPU, in bf16")
    length = parser.add_mutually_exclusive_group().add_argument
    length("--max_steps", type=positive, help="batches in the seeded sample (default: the job's)")
    length("--full", action="store_true", help="train on all the job's rows, then evaluate")
    options = parser.parse_args()
    if options.device == "cuda" and PACKTRAIN.is_file():
        choose_gpu()
    return options


def require_parts(data: Path | None, datasets: list[Dataset]) -> None:
    missing = []
    folder = data or "--data or $PACKTRAIN_DATA"
    for dataset in datasets:
        missing += [
            f"{file} under {folder}: get it from {dataset.source}"
            for file in dataset.files
            if not (data and (data / file).is_file())
        ]
    if not PACKTRAIN.is_file():
        missing.append(f"{PACKTRAIN}: run `make`, or set PACKTRAIN")
    if not importlib.util.find_spec("transformers"):
        missing.append("Transformers: pip install -r requirements/peer.txt")
    if missing:
        print("The benchmark needs:", *missing, sep="\n  ", file=sys.stderr)
        sys.exit(2)


def main() -> None:
    options = parse_options()
    require_parts(options.data, [JOBS[name].dataset for name in options.jobs])
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.jobs:
            print(benchmark(name, options, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
