"""The table of a comparison, from as many measurements as the journal has."""

import statistics
from collections.abc import Iterable

import estimates
import goals
import long_rows
import markdown
from journal import Journal
from machine import BF16, EARLIER, F32, PEER_FLAGS
from markdown import ABSENT, cell
from rounds import Comparison
from sides import Result

WHOLE, TENTHS, RATIO = "{:,.0f}", "{:.1f}", "{:.2f}x"
SIDES = (F32, BF16, EARLIER, *PEER_FLAGS)
SPEED = "tokens_per_second"

Rows = dict[str, str]  # one job's cells, by the titles of their rows


def quotient(above: float | None, below: float | None) -> float | None:
    return above / below if above is not None and below else None


def median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None


class Column:
    def __init__(self, comparison: Comparison, journal: Journal, name: str) -> None:
        self.name = name
        self.job = comparison.jobs[name]
        self.model = comparison.key(name, "")["model"]
        self.runs = {what: journal.find(comparison.key(name, what)) for what in (*SIDES, "feed")}
        self.best = comparison.best_peer(name, journal) or ""
        self.ours = self.runs[F32] + self.runs[BF16]
        self.is_full = comparison.is_full
        has_goals = comparison.devices.name == "cpu" and not (self.is_full or comparison.generated)
        self.goals = goals.ON_CPU.get(name, goals.Goals()) if has_goals else goals.Goals()

    def values(self, what: str, key: str) -> list[float]:
        return [run[key] for run in self.runs.get(what, []) if run.get(key) is not None]

    def median(self, what: str, key: str) -> float | None:
        return median(self.values(what, key))

    def ratio(self, side: str, other: str, key: str) -> float | None:
        return quotient(self.median(side, key), self.median(other, key))

    def of_ours(self, key: str) -> float | None:
        return median(run.get(key) for run in self.ours)

    def medians(self, title: str, key: str, form: str) -> Rows:
        return {f"{title}: {side}": cell(self.median(side, key), form) for side in SIDES}

    def speed(self) -> Rows:
        rows = self.medians("Real tokens/s", SPEED, WHOLE)
        for title, side in zip(rows, SIDES, strict=True):
            values = self.values(side, SPEED)
            if len(values) > 1:
                rows[title] += f" ({min(values):,.0f} to {max(values):,.0f})"
            elif self.runs[side] and not values:
                rows[title] = "failed"
        least = self.goals.over_peer if self.of_ours("has_bf16_instructions") else None
        return rows | {
            "Best peer": self.best or ABSENT,
            "Speed in bf16 against it": cell(self.ratio(BF16, self.best, SPEED), RATIO, least),
            "Speed in f32 against it": cell(self.ratio(F32, self.best, SPEED), RATIO),
            "Speed in f32 against the earlier build": cell(
                self.ratio(F32, EARLIER, SPEED), RATIO, least=self.goals.over_earlier
            ),
        }

    def memory(self) -> Rows:
        return self.medians("Peak MiB", "peak_mib", WHOLE) | {
            f"Memory in {compute} against the best peer": cell(
                self.ratio(side, self.best, "peak_mib"), RATIO, most=self.goals.memory
            )
            for compute, side in (("bf16", BF16), ("f32", F32))
        }

    def start(self) -> Rows:
        """Ours in f32 if that ran, against the peer that starts soonest."""
        key, runs = "start_seconds", self.runs[F32] or self.runs[BF16]
        cold = [run for run in runs if run["programs_compiled"]]
        warm = median(run[key] for run in runs if not run["programs_compiled"])
        peer = min(filter(None, (self.median(side, key) for side in PEER_FLAGS)), default=None)
        return {
            "Seconds to step 1: packtrain": cell(warm, TENTHS),
            "Seconds to step 1: Trainer": cell(peer, TENTHS),
            "Start against Trainer": cell(quotient(warm, peer), RATIO, most=self.goals.start),
            "Seconds of our cold start": cell(median(run[key] for run in cold), TENTHS),
            "Peak MiB of our cold start": cell(median(run["peak_mib"] for run in cold), WHOLE),
        }

    def efficiency(self) -> Rows:
        occupancy, waiting = self.of_ours("occupancy"), self.of_ours("host_wait_share")
        rows = {
            "Occupancy": cell(occupancy, "{:.3f}", least=self.goals.occupancy),
            "Device waiting for the host": cell(waiting, "{:.2%}", most=goals.HOST_WAIT_SHARE),
        }
        for_a_token = self.median(self.best, "useful_flops_per_token")
        for title, side in ((F32, F32), (BF16, BF16), ("the best peer", self.best)):
            speed = self.median(side, SPEED)
            flops = speed * for_a_token if speed and for_a_token else None
            rows[f"Useful GFLOP/s: {title}"] = cell(quotient(flops, 1e9), WHOLE)
        return rows

    def feed(self) -> Rows:
        planned = [run["tpu"].get("occupancy") for run in self.runs["feed"]]
        least = goals.PLANNED_OCCUPANCY.get(self.name)
        rows = {"Occupancy as planned for v5e-8": cell(median(planned), "{:.3f}", least=least)}
        for platform, title in (("cpu", "the CPU"), ("tpu", "v5e-8")):
            speeds = [run[platform][SPEED] / 1e6 for run in self.runs["feed"]]
            rows[f"Packer, M tokens/s for {title}"] = cell(
                median(speeds), TENTHS, least=goals.FEED_TOKENS_PER_SECOND / 1e6
            )
        return rows

    def scores(self) -> Rows:
        metric = self.job.metric
        f32, bf16 = self.median(F32, metric), self.median(BF16, metric)
        gap = None if f32 is None or bf16 is None else abs(f32 - bf16)
        most = goals.BF16_SCORE_GAP if self.name == "ner" else None
        return {
            "Score": metric,
            **self.medians("Score", metric, "{:.3f}"),
            "Score of bf16, away from f32's": cell(gap, "{:.3f}", most=most),
            **self.medians("Wall seconds", "wall_seconds", TENTHS),
        }

    def rows(self) -> Rows:
        counts = [len(self.runs[side]) for side in SIDES if self.runs[side]]
        return {
            "Updates": cell(self.of_ours("updates"), WHOLE),
            "Real tokens": cell(self.of_ours("real_tokens"), WHOLE),
            "Runs of each side": ", ".join(map(str, counts)) or ABSENT,
            **self.speed(),
            **self.memory(),
            **self.start(),
            **self.efficiency(),
            **(self.scores() if self.is_full else self.feed()),
        }


def long_row_cells(runs: dict[str, list[Result]]) -> Rows:
    """The compiler's count of memory leaves out the process's own, which flatters the ratio."""
    rows = {}
    for title, key, per_mib in (("Peak", "peak_mib", 1), ("Planned", "planned_peak_bytes", 2**20)):
        cases = (long_rows.SHORTER, long_rows.LONGER)
        shorter, longer = (quotient(median(r.get(key) for r in runs[c]), per_mib) for c in cases)
        rows[f"{title} MiB: {long_rows.SHORTER}"] = cell(shorter, WHOLE)
        rows[f"{title} MiB: {long_rows.LONGER}"] = cell(longer, WHOLE)
        rows[f"{title} memory for 8,192 tokens against 1,024"] = cell(
            quotient(longer, shorter), RATIO, under=goals.LONG_ROW_MEMORY
        )
    seconds = {
        case: median(run["real_tokens"] / run[SPEED] for run in runs[case])
        for case in (long_rows.SHORT, long_rows.OUTLIER, long_rows.TOGETHER)
    }
    short, outlier, together = seconds.values()
    return {
        **rows,
        **{f"Seconds of training: {case}": cell(time, "{:.2f}") for case, time in seconds.items()},
        "Time together against apart": cell(
            quotient(together, short and outlier and short + outlier),
            RATIO,
            most=goals.OUTLIER_TIME,
        ),
    }


def distinct(texts: Iterable[str]) -> str:
    """More than one shows that the runs were not alike."""
    return "; ".join(dict.fromkeys(texts))


def notes(columns: dict[str, Column], other_runs: list[Result]) -> list[str]:
    def runs_of(*sides: str) -> list[Result]:
        found = (run for column in columns.values() for side in sides for run in column.runs[side])
        return [run for run in found if "failure" not in run]

    ours, peers = runs_of(F32, BF16) + other_runs, runs_of(*PEER_FLAGS)
    setup = "{threads} threads, {optimizer}, {attention} attention"
    peaks = [run["fma_peak"]["flops"] / 1e9 for run in ours if run.get("fma_peak")]
    facts = {
        "Models": distinct(f"{name} {column.model}" for name, column in columns.items()),
        "Hardware": distinct(run["hardware"] for run in ours + peers),
        "Versions": distinct(run["versions"] for run in ours + peers),
        "The earlier build": distinct(run["versions"] for run in runs_of(EARLIER)),
        "Trainer": distinct(setup.format(**run) for run in peers),
        "The processor's peak in f32": f"{max(peaks):,.0f} GFLOP/s" if peaks else "",
        "Failed": distinct(
            f"{side} ({run['failure']})"
            for column in columns.values()
            for side in PEER_FLAGS
            for run in column.runs[side]
            if "failure" in run
        ),
    }
    lines = [f"{title}: {fact}." for title, fact in facts.items() if fact]
    return ["Medians, with the range of the runs. Peak memory is the host's.", *lines]


def write(comparison: Comparison, journal: Journal) -> str:
    columns = {name: Column(comparison, journal, name) for name in comparison.jobs}
    cells = {name: column.rows() for name, column in columns.items()}
    long_runs = {}
    if comparison.has_long_rows:
        keys = {case: comparison.key(long_rows.NAME, case) for case in long_rows.CASES}
        long_runs = {case: journal.find(key) for case, key in keys.items()}
        cells[long_rows.NAME] = long_row_cells(long_runs)
    cells = {name: rows for name, rows in cells.items() if set(rows.values()) != {ABSENT}}
    if not cells:
        return "Nothing has been measured with these flags."
    if "mlm" in cells and columns["mlm"].goals != goals.Goals():
        title = f"Estimated M cycles on {goals.PLANNED_TARGET}, in blocks of 128"
        cells["mlm"][title] = estimates.planned_cycles(comparison.jobs["mlm"], journal)
    titles = dict.fromkeys(title for rows in cells.values() for title in rows)
    body = [[title, *(rows.get(title, ABSENT) for rows in cells.values())] for title in titles]
    body = [row for row in body if set(row[1:]) != {ABSENT}]
    other_runs = [run for runs in long_runs.values() for run in runs]
    return "\n".join([markdown.table(["Measure", *cells], body), "", *notes(columns, other_runs)])
