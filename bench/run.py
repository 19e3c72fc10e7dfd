"""Runs packtrain ($PACKTRAIN) and the fastest set-up of Trainer in turn, and prints one table.

All get the same files and flags, each in a process of its own. Tokens a second are real tokens,
without padding, over the time of the training steps, without loading, compiling or saving. They
compute in f32 and bf16 on the CPU, and in bf16 on one GPU or on all cores of a TPU.
docs/performance.md has the method.
"""

import argparse
import contextlib
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import arguments
import estimates
import generated
import long_rows
import machine
import summary
from jobs import JOBS, Job
from journal import Journal
from machine import BF16, BF16_PEER, EARLIER, F32
from rounds import Comparison, Runner
from sides import PACKTRAIN

DEFAULT_JOBS = ["ner", "mlm", "classify", "seq2seq", "clm"]
DEFAULT_REPEATS = 3
ACCELERATOR_STEP_FACTOR = 50  # a job's own short run would be over in a moment
INTERRUPTED = 130


def parse_options() -> argparse.Namespace:
    parser = arguments.common_parser(__doc__)
    add = parser.add_argument
    add(
        "--jobs",
        nargs="+",
        choices=[*JOBS, long_rows.NAME],
        help="default: all but toxic, documents and embed",
    )
    add("--model", help="a folder or hub name, in place of the job's model")
    add(
        "--sides",
        nargs="+",
        choices=("f32", "bf16", "peer"),
        help="ours in either type, and Trainer; default: all, but no f32 on an accelerator",
    )
    add("--earlier", type=Path, help="the program of an earlier build, to run in f32 as well")
    add(
        "--device",
        choices=("auto", "cpu", "cuda", *machine.XLA_DEVICES),
        default="auto",
        help="auto: a TPU, or else the CPU; xla-cpu tries the TPU's peer without a TPU",
    )
    add(
        "--generated",
        choices=("real", "tiny"),
        help="use made-up data and random models of this size, which need no files or network",
    )
    add("--results", type=Path, help="add each measurement to this file, and skip those it has")
    add("--scratch", type=Path, help="keep samples, random models and our programs in this folder")
    add("--show", action="store_true", help="only print the table of what --results has so far")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--max_steps", type=arguments.positive, help="batches in the sample (default: the job's)")
    mode("--full", action="store_true", help="train on all the job's rows once, then evaluate")
    mode("--target", help="a TPU such as v5e-8: run nothing, and print its compiler's estimates")
    options = parser.parse_args()
    is_timing = not (options.full or options.target)
    options.jobs = options.jobs or [*DEFAULT_JOBS, *([long_rows.NAME] if is_timing else [])]
    if long_rows.NAME in options.jobs and not is_timing:
        parser.error(f"{long_rows.NAME} goes with neither --full nor --target")
    has_other_jobs = {*options.jobs} - {*DEFAULT_JOBS, long_rows.NAME}
    if options.generated and (options.model or has_other_jobs or not is_timing):
        parser.error("--generated takes the default jobs, and none of --model, --full and --target")
    if options.earlier and not (options.show or options.earlier.is_file()):
        parser.error(f"--earlier {options.earlier} is not a program")
    if options.show and not (options.results and options.results.is_file()):
        parser.error("--show needs an existing file as --results")
    if options.results and (options.results.is_dir() or not options.results.parent.is_dir()):
        parser.error(f"--results {options.results} is not a file in an existing folder")
    if options.scratch and not options.scratch.is_dir():
        parser.error(f"--scratch {options.scratch} is not a folder")
    if options.target and not estimates.flops_per_cycle(options.target):
        parser.error(f"--target {options.target} is not a TPU, such as v5e-8")
    if options.full and options.device in machine.XLA_DEVICES:
        parser.error("--full scores on the CPU or a GPU")
    return options


def choose_jobs(options: argparse.Namespace) -> dict[str, Job]:
    jobs = {name: JOBS[name] for name in options.jobs if name in JOBS}
    if options.generated:
        return {name: generated.with_generated_data(job) for name, job in jobs.items()}
    return {name: replace(job, model=options.model or job.model) for name, job in jobs.items()}


def choose_devices(options: argparse.Namespace, journal: Journal) -> machine.Devices:
    name = "cpu" if options.full and options.device == "auto" else options.device
    if not options.show:
        return machine.choose_devices(name)
    # A running benchmark may hold the devices.
    has_tpu = journal.find({"device": "tpu"})
    return machine.Devices(name if name != "auto" else "tpu" if has_tpu else "cpu")


def compare(options: argparse.Namespace, jobs: dict[str, Job], journal: Journal) -> Comparison:
    devices = choose_devices(options, journal)
    factor = ACCELERATOR_STEP_FACTOR if devices.name in ("tpu", "cuda") else 1
    return Comparison(
        {name: replace(j, steps=options.max_steps or j.steps * factor) for name, j in jobs.items()},
        long_rows.NAME in options.jobs,
        devices,
        is_full=options.full,
        generated=options.generated,
    )


def run(
    options: argparse.Namespace, comparison: Comparison, journal: Journal, scratch: Path
) -> None:
    devices = comparison.devices
    sides = options.sides or ["bf16", "peer", *(["f32"] if devices.name == "cpu" else [])]
    builds = {name: PACKTRAIN for side, name in (("f32", F32), ("bf16", BF16)) if side in sides}
    if options.earlier:
        builds[EARLIER] = options.earlier.resolve()
    peers = machine.peer_names(devices) if "peer" in sides else []
    if options.full:  # scores need no search for the fastest
        peers = [BF16_PEER] if BF16_PEER in peers and "f32" not in sides else peers[:1]
    needs_transformers = peers or options.generated or comparison.has_long_rows
    packages = ["transformers"] if needs_transformers else []
    has_lora = any("--use_peft" in job.recipe for job in comparison.jobs.values())
    packages += ["peft"] if peers and has_lora else []
    packages += ["sentence_transformers"] if peers and "embed" in comparison.jobs else []
    packages += ["torch_xla"] if peers and devices.uses_xla else []
    arguments.require_parts(None, [], packages)
    repeats = options.repeats or (1 if options.full else DEFAULT_REPEATS)
    Runner(comparison, journal, builds, peers, repeats, options.data or Path(), scratch).run()


def benchmark(options: argparse.Namespace, scratch: Path) -> str:
    jobs, journal = choose_jobs(options), Journal(options.results)
    if not options.show:
        arguments.require_parts(options.data, [job.dataset for job in jobs.values()], [])
    if options.target:
        jobs = estimates.with_blocks(jobs)
        if not options.show:
            estimates.run(jobs, options.target, journal, options.data, scratch)
        return estimates.write(jobs, options.target, journal)
    comparison = compare(options, jobs, journal)
    if not options.show:
        run(options, comparison, journal, scratch)
    return summary.write(comparison, journal)


def main() -> None:
    options = parse_options()
    kept = options.scratch and contextlib.nullcontext(options.scratch.resolve())
    try:
        with kept or tempfile.TemporaryDirectory() as scratch:
            print(benchmark(options, Path(scratch)))
    except KeyboardInterrupt:
        advice = "the same command goes on" if options.results else "--results FILE keeps the runs"
        print(f"Interrupted; {advice}", file=sys.stderr)
        sys.exit(INTERRUPTED)


if __name__ == "__main__":
    main()
