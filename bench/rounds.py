"""Takes the measurements that the journal lacks: all jobs once, and then again.

The sides alternate, so that a slow spell of the machine falls on all of them.
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import job_flags
import machine
from jobs import Job
from journal import Journal, Key
from machine import Devices
from sides import OURS, Result, Side, ask, measure

FED_DEVICES = (("cpu", 1), ("tpu", 8))  # the second is a v5e-8


@dataclass(frozen=True)
class Comparison:
    jobs: dict[str, Job]
    devices: Devices
    is_full: bool
    has_tuned_peer: bool
    repeats: int

    def key(self, name: str, what: str) -> Key:
        """`what` is a side's name, "cold start" or "feed"."""
        job = self.jobs[name]
        steps = None if self.is_full else job.steps
        return dict(job=name, model=job.model, steps=steps, device=self.devices.name, what=what)

    def peers(self) -> list[Side]:
        return machine.peers(self.devices)[: 1 + self.has_tuned_peer]


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Runner:
    def __init__(self, comparison: Comparison, journal: Journal, data: Path, scratch: Path) -> None:
        self.comparison = comparison
        self.journal = journal
        self.data = data
        self.scratch = scratch
        self.warm: dict[str, tuple[Side, list[str]]] = {}  # our side and the flags, by job

    def warm_up_peers(self, name: str, flags: list[str]) -> None:
        """Fetches the model and fills the file cache, and with XLA the compile cache too."""
        job, devices = self.comparison.jobs[name], self.comparison.devices
        peers = self.comparison.peers()
        if devices.uses_xla:
            for peer in peers:
                measure(peer, job.task, [*flags, "--num_train_epochs=1"])
        else:
            least = replace(job, batch=2, steps=1)
            flags = job_flags.sample(least, self.data, 1, self.scratch / name / "warm-up")
            measure(peers[0], job.task, flags, stops_at_step_1=True)

    def warm_up(self, name: str) -> tuple[Side, list[str]]:
        """Our cold start has the flags of the timed runs, so it compiles their very programs."""
        say(f"{name}: warming up")
        job, devices = self.comparison.jobs[name], self.comparison.devices
        folder = self.scratch / name
        if self.comparison.is_full:
            flags = job_flags.full(job, self.data, folder)
        else:
            flags = job_flags.sample(job, self.data, devices.number, folder)
        self.warm_up_peers(name, flags)
        ours = machine.ours(devices, folder / "cache")
        cold = measure(ours, job.task, flags, stops_at_step_1=True)
        self.journal.add(self.comparison.key(name, "cold start"), cold)
        return ours, flags

    def measure_feed(self, name: str) -> None:
        job, key = self.comparison.jobs[name], self.comparison.key(name, "feed")
        if self.journal.find(key) or not (program := machine.tool("feed_speed")):
            return
        flags = job_flags.all_rows(job, self.data, self.scratch / name / "all")
        speeds = {
            platform: ask([str(program), platform, str(count), job.task, *flags])
            for platform, count in FED_DEVICES
        }
        self.journal.add(key, speeds)

    def check_work(self, name: str, side: Side, result: Result) -> None:
        if "start_seconds" not in result:
            sys.exit(f"{side.name} did not log its first step")
        for ours in self.journal.find(self.comparison.key(name, OURS.name)):
            for count in ("real_tokens", "updates"):
                if result[count] != ours[count]:
                    sys.exit(
                        f"Unequal work in {name}: {count} is {result[count]} for {side.name}, "
                        f"and was {ours[count]} for packtrain"
                    )

    def run_job(self, name: str, repeat: int) -> None:
        comparison = self.comparison
        for side in (OURS, *comparison.peers()):
            key = comparison.key(name, side.name) | {"repeat": repeat}
            if self.journal.find(key):
                continue
            if name not in self.warm:
                self.warm[name] = self.warm_up(name)
            ours, flags = self.warm[name]
            result = machine.describe(comparison.devices)
            if side is OURS and comparison.devices.name == "cpu":
                program = machine.tool("fma_peak")
                result["fma_peak"] = ask([str(program)]) if program else None
            say(f"{name}: {side.name}, run {repeat} of {comparison.repeats}")
            result |= measure(ours if side is OURS else side, comparison.jobs[name].task, flags)
            say(f"  {result['tokens_per_second']:,.0f} tokens/s, {result['peak_mib']:,.0f} MiB")
            self.check_work(name, side, result)
            self.journal.add(key, result)

    def run(self) -> None:
        for repeat in range(1, self.comparison.repeats + 1):
            for name in self.comparison.jobs:
                self.run_job(name, repeat)
                if repeat == 1 and not self.comparison.is_full:
                    self.measure_feed(name)
