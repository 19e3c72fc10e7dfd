"""The target mode: libtpu's estimate of each job's update, beside the matrix units' bound."""

import sys
from dataclasses import replace
from pathlib import Path

import goals
import job_flags
import machine
import markdown
from jobs import Job
from journal import Journal, Key
from markdown import cell
from sides import PACKTRAIN, Result, ask

BLOCKS = "mlm, blocks of 128"

# Of one device: its matrix units, times their cells, times a multiply and an add.
FLOPS_PER_CYCLE = {
    "v2": 1 * 128**2 * 2,
    "v3": 2 * 128**2 * 2,
    "v4": 8 * 128**2 * 2,
    "v5e": 4 * 128**2 * 2,
    "v5p": 8 * 128**2 * 2,
    "v6e": 4 * 256**2 * 2,
}


def flops_per_cycle(target: str) -> int | None:
    return FLOPS_PER_CYCLE.get(target.split("-")[0])


def with_blocks(jobs: dict[str, Job]) -> dict[str, Job]:
    """Adds mlm on the text cut into blocks, where nothing is gained by packing."""
    if "mlm" not in jobs:
        return jobs
    recipe = ("--learning_rate=2e-5", "--max_seq_length=128")
    return jobs | {BLOCKS: replace(jobs["mlm"], batch=64, recipe=recipe)}


def key(name: str, job: Job, target: str) -> Key:
    return {"job": name, "model": job.model, "target": target, "what": "plan"}


def run(jobs: dict[str, Job], target: str, journal: Journal, data: Path, scratch: Path) -> None:
    for name, job in jobs.items():
        if not journal.find(key(name, job, target)):
            print(f"{name}: compiling for {target}", file=sys.stderr, flush=True)
            flags = job_flags.all_rows(job, data, scratch / name)
            command = [str(PACKTRAIN), "plan", job.task, *flags, f"--target={target}", "--json"]
            plan = ask(command, machine.NO_METADATA)
            journal.add(key(name, job, target), plan | {"versions": machine.describe_build()})


def planned_cycles(mlm: Job, journal: Journal) -> str:
    """For the main table, from an earlier run of this mode with the same journal."""
    plans = journal.find(key(BLOCKS, mlm, goals.PLANNED_TARGET))
    cycles = plans[-1].get("estimated_cycles") if plans else None
    most = goals.PLANNED_BLOCKS_CYCLES / 1e6
    return cell(cycles / 1e6, "{:.1f}", most=most) if cycles else "not estimated"


def cells(name: str, plan: Result, target: str) -> list[str]:
    has_goals = target == goals.PLANNED_TARGET
    least = goals.PLANNED_OCCUPANCY.get(name) if has_goals else None
    most = goals.PLANNED_BLOCKS_CYCLES / 1e6 if has_goals and name == BLOCKS else None
    choices = plan["choices"]
    lengths = filter(None, (choices["row_length"], choices.get("target_row_length")))
    start = [
        name,
        f"{plan['global_batch']:,}",
        f"{choices['rows']} x {' + '.join(map(str, lengths))}",
        cell(plan["occupancy"], "{:.3f}", least=least),
    ]
    if not plan["fits"]:
        return [*start, "Does not fit", markdown.ABSENT, markdown.ABSENT]
    cycles, bound = plan["estimated_cycles"], plan["flops"] / flops_per_cycle(target)
    return [
        *start,
        cell(cycles and cycles / 1e6, "{:.1f}", most=most),
        cell(bound / 1e6, "{:.1f}"),
        cell(cycles and bound / cycles, "{:.0%}"),
    ]


def write(jobs: dict[str, Job], target: str, journal: Journal) -> str:
    plans = {
        name: plan for name, job in jobs.items() for plan in journal.find(key(name, job, target))
    }
    if not plans:
        return "Nothing has been planned with these flags."
    header = [target, "Global batch", "Rows on a device", "Planned occupancy"]
    header += ["Estimated M cycles", "Bound, M cycles", "Bound's share"]
    body = [cells(name, plan, target) for name, plan in plans.items()]
    models = "; ".join(f"{name} {jobs[name].model}" for name in plans)
    versions = "; ".join(dict.fromkeys(plan["versions"] for plan in plans.values()))
    return (
        f"{markdown.table(header, body)}\n\n"
        "Estimates by libtpu for the mean update on one device; nothing was run. The bound is its "
        f"count of FLOPs\nover the {flops_per_cycle(target):,} that the matrix units do in a cycle."
        f"\nModels: {models}.\nVersions: {versions}."
    )
