"""Writes tests/fixtures/metric/entities.json: seqeval's scores for seeded random tag sequences."""

import json
import random
import warnings
from pathlib import Path
from typing import Any

from seqeval.metrics import accuracy_score, classification_report

OUTPUT = Path(__file__).resolve().parents[1] / "fixtures/metric/entities.json"
CASES_PER_SCHEME = 6


def prefixed(prefixes: str, types: list[str]) -> list[str]:
    return ["O", "O"] + [f"{prefix}-{name}" for prefix in prefixes for name in types]


# Tags are drawn independently, so sequences that break their scheme's rules are common.
SCHEMES = {
    "IO": prefixed("I", ["PER", "LOC"]),
    "IOB": prefixed("BI", ["PER", "LOC"]),
    "IOE": prefixed("IE", ["PER", "LOC"]),
    "IOBES": prefixed("BIES", ["PER", "LOC"]),
    "BILOU": prefixed("BILU", ["PER", "LOC"]),
    "odd types": prefixed("BI", ["creative-work", "work", "a-b-c", "地名"]),
    "no type": ["O", "B", "I", "E", "S", "B-", "I-"],
    "no prefix": ["O", "PER", "LOC", "ORG", "SYM", "IN", "NN", "NNS", "Ért", "-LRB-"],
    "short": ["O", ".", "X", "0", "1", "NN", "B_X", "I_X", "O-X"],
}


def scores(row: dict[str, Any]) -> list[float]:
    return [round(float(row[key]), 12) for key in ("precision", "recall", "f1-score", "support")]


def case(scheme: str, tags: list[str], draw: random.Random) -> dict[str, Any]:
    gold = [draw.choices(tags, k=draw.randrange(13)) for _ in range(8)]
    noise = draw.uniform(0.05, 0.5)
    predicted = [[draw.choice(tags) if draw.random() < noise else t for t in row] for row in gold]
    report = classification_report(gold, predicted, output_dict=True, zero_division=0)
    return {
        "scheme": scheme,
        "gold": gold,
        "predicted": predicted,
        "accuracy": accuracy_score(gold, predicted),
        "overall": scores(report["micro avg"]),
        "types": {name: scores(row) for name, row in report.items() if not name.endswith(" avg")},
    }


def main() -> None:
    warnings.filterwarnings("ignore", message=".* seems not to be NE tag")
    draw = random.Random(0)
    cases = [
        case(scheme, tags, draw)
        for scheme, tags in SCHEMES.items()
        for _ in range(CASES_PER_SCHEME)
    ]
    lines = (json.dumps(item, separators=(",", ":"), ensure_ascii=False) for item in cases)
    OUTPUT.write_text('{"cases": [\n' + ",\n".join(lines) + "\n]}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
