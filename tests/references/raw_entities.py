"""Writes tests/fixtures/entities.json: what Transformers' pipeline finds in raw texts."""

import json
from pathlib import Path
from typing import Any

import transformers

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


def entities(model: str | Path, texts: list[str]) -> list[list[dict[str, Any]]]:
    """In the form of predictions.jsonl."""
    tagger = transformers.pipeline(
        "token-classification", str(model), aggregation_strategy="first", device="cpu"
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
