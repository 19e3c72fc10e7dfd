"""Takes the measurements that the journal lacks: all jobs once, and then again.

The sides alternate, so that a slow spell of the machine falls on all of them. The first round tries
every set-up of Trainer, and the later ones repeat only the fastest.
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import generated
import job_flags
import long_rows
import machine
from jobs import Job
from journal import Journal, Key
from machine import BF16, EARLIER, F32, PEER_FLAGS, Devices
from sides import PACKTRAIN, Failure, Result, Side, ask, measure

FED_DEVICES = (("cpu", 1), ("tpu", 8))  # the second is a v5e-8


@dataclass(frozen=True)
class Comparison:
    jobs: dict[str, Job]
    has_long_rows: bool
    devices: Devices
    is_full: bool
    generated: str | None  # the size of the random models, if those stand in for the real ones

    def key(self, name: str, what: str) -> Key:
        """`what` is a side's name, "feed", or a case of the long rows."""
        job = self.jobs.get(name)
        model = job.model if job else long_rows.MODEL
        return {
            "job": name,
            "model": f"{model} (random, {self.generated} size)" if self.generated else model,
            "steps": job.steps if job and not self.is_full else None,
            "device": self.devices.name,
            "what": what,
        }

    def best_peer(self, name: str, journal: Journal) -> str | None:
        """By the first round. One whose run failed has no speed."""
        speeds = {
            peer: run["tokens_per_second"]
            for peer in PEER_FLAGS
            for run in journal.find(self.key(name, peer) | {"repeat": 1})
            if "tokens_per_second" in run
        }
        return max(speeds, key=speeds.__getitem__, default=None)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@dataclass
class Runner:
    comparison: Comparison
    journal: Journal
    builds: dict[str, Path]  # our sides, by name
    peers: list[str]
    repeats: int
    data: Path
    scratch: Path

    def __post_init__(self) -> None:
        self.flags: dict[str, list[str]] = {}  # by job

    def flags_of(self, name: str) -> list[str]:
        if name not in self.flags:
            job, folder = self.job(name), self.scratch / name
            if self.comparison.is_full:
                self.flags[name] = job_flags.full(job, self.data, folder)
            else:
                devices = self.comparison.devices.number
                self.flags[name] = job_flags.sample(job, self.data, devices, folder)
        return self.flags[name]

    def job(self, name: str) -> Job:
        job, size = self.comparison.jobs[name], self.comparison.generated
        if not size:
            return job
        return replace(job, model=str(generated.make_model(job.model, size, self.scratch)))

    def side(self, name: str, job: str) -> Side:
        """Ours starts with an empty cache for each job, so that its first run is a cold start."""
        devices = self.comparison.devices
        if name in PEER_FLAGS:
            return machine.peer(name, devices, is_grouped_already=not self.comparison.is_full)
        cache = self.scratch / job / f"cache-{list(self.builds).index(name)}"
        return machine.ours(name, self.builds[name], devices, cache)

    def measure(self, side: Side, task: str, flags: list[str]) -> Result:
        result = machine.describe(side, self.comparison.devices) | measure(side, task, flags)
        speed, peak, wall = (result[k] for k in ("tokens_per_second", "peak_mib", "wall_seconds"))
        say(f"  {speed:,.0f} tokens/s, {peak:,.0f} MiB, {wall:.0f} s in all")
        if "start_seconds" not in result:
            sys.exit(f"{side.name} did not log its first step")
        return result

    def measure_feed(self, name: str) -> None:
        key = self.comparison.key(name, "feed")
        if self.journal.find(key) or not (program := machine.tool("feed_speed")):
            return
        job = self.job(name)
        flags = job_flags.all_rows(job, self.data, self.scratch / name / "all")
        speeds = {
            platform: ask([str(program), platform, str(count), job.task, *flags])
            for platform, count in FED_DEVICES
        }
        self.journal.add(key, speeds)

    def check_work(self, name: str, side: str, result: Result) -> None:
        for other in (*self.builds, *self.peers):
            for run in self.journal.find(self.comparison.key(name, other)):
                for count in ("real_tokens", "updates"):
                    if run.get(count, result[count]) != result[count]:
                        sys.exit(
                            f"Unequal work in {name}: {count} is {result[count]} for {side}, "
                            f"and was {run[count]} for {other}"
                        )

    def run_side(self, name: str, side: str, repeat: int) -> None:
        key = self.comparison.key(name, side) | {"repeat": repeat}
        if self.journal.find(key):
            return
        flags = self.flags_of(name)
        say(f"{name}: {side}, run {repeat} of {self.repeats}")
        try:
            result = self.measure(self.side(side, name), self.comparison.jobs[name].task, flags)
        except Failure as failure:
            # torch.compile needs a C compiler, and an earlier build may lack the task.
            may_fail = side == EARLIER or "--torch_compile" in PEER_FLAGS.get(side, ())
            if not may_fail or failure.status < 0:
                raise
            say(str(failure))
            self.journal.add(key, {"failure": failure.reason})
            return
        self.check_work(name, side, result)
        if side == F32 and repeat == 1 and self.comparison.devices.name == "cpu":
            program = machine.tool("fma_peak")
            result["fma_peak"] = ask([str(program)]) if program else None
        self.journal.add(key, result)

    def run_job(self, name: str, repeat: int) -> None:
        """The peers go first, and so it is they that fetch the model into the user's cache."""
        best = self.comparison.best_peer(name, self.journal)
        peers = [peer for peer in self.peers if repeat == 1 or peer == best]
        for side in (*peers, *self.builds):
            self.run_side(name, side, repeat)
        if repeat == 1 and not self.comparison.is_full:
            self.measure_feed(name)

    def run_long_rows(self, repeat: int) -> None:
        name, devices = long_rows.NAME, self.comparison.devices
        folder = self.scratch / name
        for case in long_rows.CASES:
            key = self.comparison.key(name, case) | {"repeat": repeat}
            if self.journal.find(key):
                continue
            say(f"{name}: {case}, run {repeat} of {self.repeats}")
            size = self.comparison.generated or "real"
            model = generated.make_model(long_rows.MODEL, size, self.scratch)
            compute = F32 if devices.name == "cpu" else BF16
            side = machine.ours(compute, PACKTRAIN, devices, folder / "cache")
            flags = long_rows.flags(case, model, folder)
            self.journal.add(key, self.measure(side, long_rows.TASK, flags))

    def run(self) -> None:
        for repeat in range(1, self.repeats + 1):
            for name in self.comparison.jobs:
                self.run_job(name, repeat)
            if self.comparison.has_long_rows:
                self.run_long_rows(repeat)
