"""Writes tests/fixtures/raw_entities.json: the tokens of raw texts, and the pipeline's entities."""

import json
from pathlib import Path
from typing import Any

import transformers

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
TEXTS = [
    "Omar met Priya in Lima, near the old harbor.",
    "  (Lima/Oslo)\tand\nthe bus  ",
    "\U0001f600 Jose\u0301 left \U0001d4b3 for \u5317\u4eac\u5e02.",
    "Priya's co-worker flew 12km to Lisbon-Porto!",
]


def entities(
    model: str | Path, texts: list[str], strategy: str = "first"
) -> list[list[dict[str, Any]]]:
    """In the form of predictions.jsonl."""
    tagger = transformers.pipeline(
        "token-classification", str(model), aggregation_strategy=strategy, device="cpu"
    )
    return [
        [
            {
                "start": found["start"],
                "end": found["end"],
                "text": text[found["start"] : found["end"]],
                "label": found["entity_group"],
                "score": float(found["score"]),
            }
            for found in tagger(text)
        ]
        for text in texts
    ]


def main() -> None:
    ids = {
        name: transformers.AutoTokenizer.from_pretrained(FIXTURES / name)(TEXTS)["input_ids"]
        for name in ("bert", "roberta", "xlm-roberta")
    }
    stored = {"texts": TEXTS, "entities": entities(FIXTURES / "bert", TEXTS), "input_ids": ids}
    (FIXTURES / "raw_entities.json").write_text(json.dumps(stored) + "\n")


if __name__ == "__main__":
    main()
