"""Runs packtrain ($PACKTRAIN), Trainer and a tuned Trainer in turn, and prints one table.

All get the same files and flags, each in a process of its own. Tokens a second are real tokens,
without padding, over the time of the training steps, without loading, compiling or saving. They
compute in f32 on the CPU, and in bf16 on one GPU or on all cores of a TPU. docs/performance.md has
the method.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import arguments
import estimates
import machine
import summary
from jobs import JOBS, Job
from journal import Journal
from rounds import Comparison, Runner

DEFAULT_JOBS = ["ner", "mlm", "classify", "seq2seq"]
DEFAULT_REPEATS = 3
ACCELERATOR_STEP_FACTOR = 20  # a job's own short run would be over in a moment
INTERRUPTED = 130


def parse_options() -> argparse.Namespace:
    parser = arguments.common_parser(__doc__)
    add = parser.add_argument
    add("--jobs", nargs="+", choices=JOBS, default=DEFAULT_JOBS, help="default: all but toxic")
    add("--model", help="a folder or hub name, in place of the job's model")
    add("--tuned", action=argparse.BooleanOptionalAction, help="also run the tuned Trainer")
    add(
        "--device",
        choices=("auto", "cpu", "cuda", *machine.XLA_DEVICES),
        default="auto",
        help="auto: a TPU, or else the CPU; xla-cpu tries the TPU's peer without a TPU",
    )
    add("--results", type=Path, help="add each measurement to this file, and skip those it has")
    add("--show", action="store_true", help="only print the table of what --results has so far")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--max_steps", type=arguments.positive, help="batches in the sample (default: the job's)")
    mode("--full", action="store_true", help="train on all the job's rows once, then evaluate")
    mode("--target", help="a TPU such as v5e-8: run nothing, and print its compiler's estimates")
    options = parser.parse_args()
    if options.show and not (options.results and options.results.is_file()):
        parser.error("--show needs an existing file as --results")
    if options.results and (options.results.is_dir() or not options.results.parent.is_dir()):
        parser.error(f"--results {options.results} is not a file in an existing folder")
    if options.target and not estimates.flops_per_cycle(options.target):
        parser.error(f"--target {options.target} is not a TPU, such as v5e-8")
    if options.full and options.device in machine.XLA_DEVICES:
        parser.error("--full scores on the CPU or a GPU")
    return options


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
        devices,
        is_full=options.full,
        has_tuned_peer=not options.full if options.tuned is None else options.tuned,
        repeats=options.repeats or (1 if options.full else DEFAULT_REPEATS),
    )


def benchmark(options: argparse.Namespace, scratch: Path) -> str:
    jobs = {
        name: replace(JOBS[name], model=options.model or JOBS[name].model) for name in options.jobs
    }
    journal = Journal(options.results)
    if not options.show:
        datasets = [job.dataset for job in jobs.values()]
        arguments.require_parts(options.data, datasets, [] if options.target else ["transformers"])
    if options.target:
        jobs = estimates.with_blocks(jobs)
        if not options.show:
            estimates.run(jobs, options.target, journal, options.data, scratch)
        return estimates.write(jobs, options.target, journal)
    comparison = compare(options, jobs, journal)
    if not options.show:
        arguments.require_parts(None, [], ["torch_xla"] if comparison.devices.uses_xla else [])
        Runner(comparison, journal, options.data, scratch).run()
    return summary.write(comparison, journal)


def main() -> None:
    options = parse_options()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            print(benchmark(options, Path(scratch)))
    except KeyboardInterrupt:
        advice = "the same command goes on" if options.results else "--results FILE keeps the runs"
        print(f"Interrupted; {advice}", file=sys.stderr)
        sys.exit(INTERRUPTED)


if __name__ == "__main__":
    main()
