"""Writes tests/fixtures/optim/schedules.json: the rates that Transformers' schedules give."""

import json
from pathlib import Path
from typing import Any

import torch
from transformers import get_scheduler

OUTPUT = Path(__file__).resolve().parents[1] / "fixtures/optim/schedules.json"
LEARNING_RATE = 1e-3
TOTAL = 12
WARMUPS = (0, 3)

SCHEDULES: dict[str, list[dict[str, Any]]] = {
    "linear": [{}],
    "cosine": [{}, {"num_cycles": 1.25}],
    "cosine_with_restarts": [{}, {"num_cycles": 2}],
    "cosine_with_min_lr": [{"min_lr": 2e-4}, {"min_lr_rate": 0.1, "num_cycles": 1.25}],
    "cosine_warmup_with_min_lr": [
        {"min_lr": 2e-4},
        {"min_lr_rate": 0.1, "num_cycles": 1.25, "warmup_lr_rate": 0.05},
    ],
    "polynomial": [{}, {"lr_end": 1e-4, "power": 2.5}],
    "constant": [{}],
    "constant_with_warmup": [{}],
    "inverse_sqrt": [{}, {"timescale": 5}],
    "warmup_stable_decay": [
        {"num_decay_steps": 4},
        {"num_decay_steps": 4, "num_stable_steps": 2, "min_lr_ratio": 0.1, "num_cycles": 0.3},
        {"num_decay_steps": 5, "warmup_type": "cosine", "decay_type": "1-sqrt"},
        {"num_decay_steps": 5, "warmup_type": "1-sqrt", "decay_type": "linear"},
    ],
}


def trace(name: str, kwargs: dict[str, Any], warmup: int) -> dict[str, Any]:
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=LEARNING_RATE)
    scheduler = get_scheduler(name, optimizer, warmup, TOTAL, kwargs)
    rates = []
    for _ in range(TOTAL):
        rates.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        scheduler.step()
    return {
        "type": name,
        "kwargs": kwargs,
        "learning_rate": LEARNING_RATE,
        "warmup": warmup,
        "total": TOTAL,
        "rates": rates,
    }


def main() -> None:
    lines = [
        json.dumps(trace(name, kwargs, warmup))
        for name, variants in SCHEDULES.items()
        for kwargs in variants
        for warmup in WARMUPS
    ]
    OUTPUT.write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
