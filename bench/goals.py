"""The figures that packtrain aims for. Ratios are ours over the peer's."""

from typing import NamedTuple


class Goals(NamedTuple):
    """None where a job or a device has no such target."""

    over_default: float | None = None  # speed, at least
    over_tuned: float | None = None
    memory: float | None = None  # against the tuned peer, at most
    start: float | None = None  # against the default peer, at most
    occupancy: float | None = None


ON_CPU = {
    job: Goals(over_default, over_tuned=1.25, memory=0.8, start=0.35, occupancy=0.9)
    for job, over_default in {"ner": 1.7, "mlm": 3.2, "classify": 2.4, "seq2seq": 2.0}.items()
}
HOST_WAIT_SHARE = 0.01
FEED_TOKENS_PER_SECOND = 5e6

PLANNED_TARGET = "v5e-8"
PLANNED_OCCUPANCY = {"ner": 0.90, "mlm": 0.74, "classify": 0.80, "seq2seq": 0.83}
PLANNED_BLOCKS_CYCLES = 60e6
