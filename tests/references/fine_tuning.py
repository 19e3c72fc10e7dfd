"""Writes tests/fixtures/training/NAME-averaged.safetensors, for two cases of training.py.

Each holds PyTorch's moving average of the weights after the case's ten updates, made with a
parameter group for each weight, whose rate decays with its depth.
"""

import re
import tempfile
from pathlib import Path
from typing import Any

import stored_cases
import torch
import training
import transformers
from safetensors.torch import save_file
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

LAYER_DECAY = 0.7
AVERAGE_DECAY = 0.6
# For each depth, from the head down, a pattern for the names of its weights.
DEPTHS = {
    "bert": ("classifier", r"layer\.1", r"layer\.0", "embeddings"),
    "t5": (
        r"decoder\.final",
        r"decoder\.block\.0",
        r"encoder\.(block\.1|final)",
        r"encoder\.block\.0",
        "shared",
    ),
}


def make_optimizer(trainer: Any, patterns: tuple[str, ...]) -> Any:
    decaying = trainer.get_decay_parameter_names(trainer.model)
    groups = []
    for name, value in trainer.model.named_parameters():
        (depth,) = (depth for depth, pattern in enumerate(patterns) if re.search(pattern, name))
        rate = trainer.args.learning_rate * LAYER_DECAY**depth
        decay = trainer.args.weight_decay * (name in decaying)
        groups.append({"params": [value], "lr": rate, "weight_decay": decay})
    kind, settings = trainer.get_optimizer_cls_and_kwargs(trainer.args)
    return kind(groups, **settings)


class Averaging(transformers.TrainerCallback):  # type: ignore[misc]  # the checks see it as Any
    def __init__(self, model: Any) -> None:
        self.average = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(AVERAGE_DECAY))

    def on_step_end(self, *_args: Any, model: Any, **_kwargs: Any) -> None:
        self.average.update_parameters(model)


def main() -> None:
    torch.set_num_threads(1)
    for name, patterns in DEPTHS.items():
        case = stored_cases.load()[name]
        with tempfile.TemporaryDirectory() as scratch:
            trainer = training.build_trainer(case, case.assemble(Path(scratch) / "start"))
            trainer.optimizer = make_optimizer(trainer, patterns)
            averaging = Averaging(trainer.model)
            trainer.add_callback(averaging)
            trainer.train()
        weights = dict(averaging.average.module.named_parameters())
        save_file(
            {key: value.detach().contiguous() for key, value in weights.items()},
            stored_cases.FIXTURES / f"training/{name}-averaged.safetensors",
        )


if __name__ == "__main__":
    main()
