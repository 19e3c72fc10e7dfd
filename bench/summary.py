"""The table of a comparison, from as many measurements as the journal has."""

import statistics
from collections.abc import Iterable

import goals
import markdown
from journal import Journal
from machine import DEFAULT_PEER, TUNED_PEER
from markdown import ABSENT, cell
from rounds import Comparison
from sides import OURS, Result

WHOLE, TENTHS, RATIO = "{:,.0f}", "{:.1f}", "{:.2f}x"

Rows = dict[str, str]  # one job's cells, by the titles of their rows


def quotient(above: float | None, below: float | None) -> float | None:
    return above / below if above is not None and below else None


class Column:
    def __init__(self, comparison: Comparison, journal: Journal, name: str) -> None:
        self.name = name
        self.job = comparison.jobs[name]
        self.sides = [OURS.name, *(peer.name for peer in comparison.peers())]
        self.runs = {
            what: journal.find(comparison.key(name, what))
            for what in (*self.sides, "cold start", "feed")
        }
        has_goals = comparison.devices.name == "cpu" and not comparison.is_full
        self.goals = goals.ON_CPU.get(name, goals.Goals()) if has_goals else goals.Goals()

    def values(self, what: str, key: str) -> list[float]:
        return [run[key] for run in self.runs.get(what, []) if run.get(key) is not None]

    def median(self, what: str, key: str) -> float | None:
        values = self.values(what, key)
        return statistics.median(values) if values else None

    def ratio(self, peer: str, key: str) -> float | None:
        return quotient(self.median(OURS.name, key), self.median(peer, key))

    def medians(self, title: str, key: str, form: str) -> Rows:
        return {f"{title}: {side}": cell(self.median(side, key), form) for side in self.sides}

    def speed(self) -> Rows:
        key = "tokens_per_second"
        rows = self.medians("Real tokens/s", key, WHOLE)
        for title, side in zip(rows, self.sides, strict=True):
            values = self.values(side, key)
            if len(values) > 1:
                rows[title] += f" ({min(values):,.0f} to {max(values):,.0f})"
        default, tuned = self.ratio(DEFAULT_PEER, key), self.ratio(TUNED_PEER, key)
        return rows | {
            "Speed against Trainer": cell(default, RATIO, least=self.goals.over_default),
            "Speed against the tuned": cell(tuned, RATIO, least=self.goals.over_tuned),
        }

    def memory(self) -> Rows:
        cold, tuned = self.median("cold start", "peak_mib"), self.median(TUNED_PEER, "peak_mib")
        warm = self.ratio(TUNED_PEER, "peak_mib")
        return self.medians("Peak MiB", "peak_mib", WHOLE) | {
            "Memory against the tuned": cell(warm, RATIO, most=self.goals.memory),
            "Peak MiB of our cold start": cell(cold, WHOLE),
            "That against the tuned": cell(quotient(cold, tuned), RATIO, most=self.goals.memory),
        }

    def start(self) -> Rows:
        key = "start_seconds"
        rows = self.medians("Seconds to step 1", key, TENTHS)
        rows.pop(f"Seconds to step 1: {TUNED_PEER}", None)  # it starts with its longest batch
        ratio = self.ratio(DEFAULT_PEER, key)
        return rows | {
            "Start against Trainer": cell(ratio, RATIO, most=self.goals.start),
            "Seconds of our cold start": cell(self.median("cold start", key), TENTHS),
        }

    def efficiency(self, fma_peak: float | None) -> Rows:
        occupancy = self.median(OURS.name, "occupancy")
        waiting = self.median(OURS.name, "host_wait_share")
        rows = {
            "Occupancy": cell(occupancy, "{:.3f}", least=self.goals.occupancy),
            "Device waiting for the host": cell(waiting, "{:.2%}", most=goals.HOST_WAIT_SHARE),
        }
        for_a_token = self.median(DEFAULT_PEER, "useful_flops_per_token")
        for side in self.sides:
            speed = self.median(side, "tokens_per_second")
            flops = speed * for_a_token if speed and for_a_token else None
            share = f", {flops / fma_peak:.0%} of the peak" if flops and fma_peak else ""
            rows[f"Useful GFLOP/s: {side}"] = cell(quotient(flops, 1e9), WHOLE) + share
        return rows

    def feed(self) -> Rows:
        planned = [run["tpu"].get("occupancy") for run in self.runs["feed"]]
        least = goals.PLANNED_OCCUPANCY.get(self.name)
        rows = {
            "Occupancy as planned for v5e-8": cell(
                planned[0] if planned else None, "{:.3f}", least=least
            )
        }
        for platform, title in (("cpu", "the CPU"), ("tpu", "v5e-8")):
            speeds = [run[platform]["tokens_per_second"] / 1e6 for run in self.runs["feed"]]
            rows[f"Packer, M tokens/s for {title}"] = cell(
                speeds[0] if speeds else None, TENTHS, least=goals.FEED_TOKENS_PER_SECOND / 1e6
            )
        return rows

    def scores(self) -> Rows:
        return {"Score": self.job.metric} | self.medians("Score", self.job.metric, "{:.3f}")

    def rows(self, fma_peak: float | None, is_full: bool) -> Rows:
        return {
            "Updates": cell(self.median(OURS.name, "updates"), WHOLE),
            "Real tokens": cell(self.median(OURS.name, "real_tokens"), WHOLE),
            "Runs of each side": ", ".join(str(len(self.runs[side])) for side in self.sides),
            **self.speed(),
            **self.memory(),
            **self.start(),
            **self.efficiency(fma_peak),
            **(self.scores() if is_full else self.feed()),
            **(self.medians("Wall seconds", "wall_seconds", TENTHS) if is_full else {}),
        }


def distinct(texts: Iterable[str]) -> str:
    """More than one shows that the runs were not alike."""
    return "; ".join(dict.fromkeys(texts))


def notes(columns: dict[str, Column], peak: Result | None) -> list[str]:
    ours = [run for column in columns.values() for run in column.runs[OURS.name]]
    peers = [run for column in columns.values() for run in column.runs[DEFAULT_PEER]]
    lines = [
        "Medians, with the range of the runs. Memory is the host's.",
        f"Models: {distinct(f'{name} {column.job.model}' for name, column in columns.items())}.",
        f"Hardware: {distinct(run['hardware'] for run in ours + peers)}.",
        f"Versions: {distinct(run['versions'] for run in ours + peers)}.",
        f"Computed in {distinct(run['compute'] for run in ours + peers)}.",
    ]
    if peers:
        setup = "{threads} threads, {optimizer}, {attention} attention"
        lines.append(f"Trainer: {distinct(setup.format(**run) for run in peers)}.")
    if peak:
        lines.append(
            f"FMA peak: {peak['flops'] / 1e9:,.0f} GFLOP/s on {peak['cores']} cores with "
            f"{peak['vector_bits']}-bit vectors, the best of those measured before our runs."
        )
    if any(run["programs_compiled"] for run in ours):
        lines.append("Some of our timed runs compiled a program, so their caches were not warm.")
    return lines


def write(comparison: Comparison, journal: Journal) -> str:
    columns = {name: Column(comparison, journal, name) for name in comparison.jobs}
    ours = [run for column in columns.values() for run in column.runs[OURS.name]]
    if not ours:
        return "Nothing has been measured with these flags."
    peaks = [run["fma_peak"] for run in ours if run.get("fma_peak")]
    peak = max(peaks, key=lambda peak: peak["flops"], default=None)
    jobs = [column.rows(peak and peak["flops"], comparison.is_full) for column in columns.values()]
    body = [[title, *(rows[title] for rows in jobs)] for title in jobs[0]]
    body = [row for row in body if set(row[1:]) != {ABSENT}]
    return "\n".join([markdown.table(["Measure", *columns], body), "", *notes(columns, peak)])
