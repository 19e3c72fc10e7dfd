"""The figures that packtrain aims for. Ratios are ours over the best peer's."""

from typing import NamedTuple


class Goals(NamedTuple):
    """None where a job or a device has no such target."""

    over_peer: float | None = None  # our speed in bf16, at least, with bf16 instructions
    over_earlier: float | None = None  # in f32, at least, where that build is 759aff2
    memory: float | None = None  # at most
    start: float | None = None  # in f32, at most
    occupancy: float | None = None


ON_CPU = dict.fromkeys(
    ("ner", "mlm", "classify", "seq2seq"),
    Goals(over_peer=1.5, over_earlier=1.3, memory=0.6, start=0.35, occupancy=0.9),
) | dict.fromkeys(("clm", "embed"), Goals(over_peer=1.5))
BF16_SCORE_GAP = 0.02  # from f32's, in a full run of ner
LONG_ROW_MEMORY = 8  # under so many times that of a row an eighth as long
OUTLIER_TIME = 1.2  # at most so many times that of training the long row and the others apart
HOST_WAIT_SHARE = 0.01
FEED_TOKENS_PER_SECOND = 5e6

PLANNED_TARGET = "v5e-8"
PLANNED_OCCUPANCY = {"ner": 0.90, "mlm": 0.74, "classify": 0.80, "seq2seq": 0.83}
PLANNED_BLOCKS_CYCLES = 62e6
