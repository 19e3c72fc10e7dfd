"""Writes tests/fixtures/optim/updates.json: ten updates by Transformers' Adafactor and by PyTorch.

All cases start from the same weights and get the same gradients. Values are listed tensor by
tensor, in row-major order.
"""

import json
from pathlib import Path
from typing import Any

import torch
from transformers.optimization import Adafactor

OUTPUT = Path(__file__).resolve().parents[1] / "fixtures/optim/updates.json"
TENSORS = [  # dimensions, and whether weight decay applies
    ([6, 4], True),  # like an embedding table: some rows get no gradient
    ([1, 3], True),
    ([3, 1], True),
    ([2, 3], False),  # like T5's position bias
    ([2, 2], True),  # never gets a gradient
    ([4], False),
    ([2], False),  # starts at zero, so that eps2 counts
]
# Sudden rises make Adafactor clip its update, and the larger ones pass the limit on the norm.
GRADIENT_SIZES = [0.1, 0.05, 3, 1e-3, 0.1, 200, 0.1, 1e-6, 0.02, 0.5]
TRAINER_DEFAULTS = {"adafactor": {"scale_parameter": False, "relative_step": False}}
CLASSES = {"adafactor": Adafactor, "sgd": torch.optim.SGD, "adamw": torch.optim.AdamW}

# The optimizer, its arguments, and the limit on the gradient's norm.
CASES: list[tuple[str, dict[str, Any], float]] = [
    ("adafactor", {"lr": 1e-3}, 1),
    ("adafactor", {"lr": 1e-3, "beta1": None, "weight_decay": 0.5}, 0),
    ("adafactor", {"lr": 1e-2, "eps": (1e-3, 1e-3), "clip_threshold": 0.5}, 1),
    ("adafactor", {"lr": 1e-2, "decay_rate": -0.3, "clip_threshold": 10.0}, 0.1),
    ("adafactor", {"lr": 1e-2, "decay_rate": 0.0}, 0),
    ("adafactor", {"lr": 1e-2, "beta1": 0.0}, 1),
    ("adafactor", {"lr": 1e-2, "beta1": 0.9, "weight_decay": 0.5}, 1),
    ("adafactor", {"lr": 1e-2, "scale_parameter": True, "weight_decay": 5.0}, 1),
    ("adafactor", {"lr": 1e-2, "scale_parameter": True, "eps": (1e-30, 0.1)}, 1),
    ("adafactor", {"lr": None, "relative_step": True, "warmup_init": True}, 1),
    (
        "adafactor",
        {"relative_step": True, "scale_parameter": True, "beta1": 0.5, "weight_decay": 5.0},
        0,
    ),
    ("sgd", {"lr": 0.1}, 1),
    ("sgd", {"lr": 1e-3, "weight_decay": 0.5}, 0),
    ("sgd", {"lr": 0.1, "momentum": 0.9}, 1),
    ("sgd", {"lr": 0.1, "momentum": 0.5, "dampening": 0.3, "weight_decay": 0.5}, 1),
    ("sgd", {"lr": 0.1, "momentum": 0.9, "nesterov": True, "weight_decay": 0.5}, 1),
    ("adamw", {"lr": 1e-2, "betas": (0.8, 0.95), "eps": 1e-3, "weight_decay": 0.5}, 1),
]


def draw(size: float) -> list[torch.Tensor]:
    return [size * torch.randn(dims).round(decimals=2) for dims, _ in TENSORS]


def draw_gradients(step: int, size: float) -> list[torch.Tensor]:
    gradients = draw(size)
    table = gradients[0]
    table[0] = table[1 + step % 3] = table[:, 2] = 0
    gradients[4].zero_()
    gradients[5][0] = 0
    return gradients


def flatten(tensors: list[torch.Tensor]) -> list[float]:
    """With the fewest digits that give the same f32."""
    return [float(str(value)) for tensor in tensors for value in tensor.detach().numpy().flat]


def train(
    case: tuple[str, dict[str, Any], float],
    start: list[torch.Tensor],
    gradients: list[list[torch.Tensor]],
) -> dict[str, Any]:
    name, arguments, max_norm = case
    weights = [tensor.clone().requires_grad_() for tensor in start]
    groups = [
        {"params": [weight], "weight_decay": arguments.get("weight_decay", 0) if decays else 0}
        for weight, (_, decays) in zip(weights, TENSORS, strict=True)
    ]
    optimizer = CLASSES[name](groups, **TRAINER_DEFAULTS.get(name, {}) | arguments)
    for update in gradients:
        for weight, gradient in zip(weights, update, strict=True):
            weight.grad = gradient.clone()
        if max_norm:
            torch.nn.utils.clip_grad_norm_(weights, max_norm)
        optimizer.step()
    return {
        "optim": name,
        "optim_args": ", ".join(f"{key}={value}" for key, value in arguments.items()),
        "max_grad_norm": max_norm,
        "weights": flatten(weights),
    }


def main() -> None:
    torch.manual_seed(0)
    start = draw(0.02)
    start[-1].zero_()
    gradients = [draw_gradients(step, size) for step, size in enumerate(GRADIENT_SIZES)]
    parts: dict[str, list[Any]] = {
        "tensors": [{"dims": dims, "decays": decays} for dims, decays in TENSORS],
        "start": [flatten(start)],
        "gradients": [flatten(update) for update in gradients],
        "cases": [train(case, start, gradients) for case in CASES],
    }
    blocks = [
        f'"{name}": [\n' + ",\n".join(map(json.dumps, rows)) + "\n]" for name, rows in parts.items()
    ]
    OUTPUT.write_text("{" + ",\n".join(blocks) + "}\n")


if __name__ == "__main__":
    main()
