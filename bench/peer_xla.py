"""The peer on torch_xla: Trainer on every core, in bf16, with static shapes.

    PJRT_DEVICE=TPU python bench/peer_xla.py TASK --padding=fixed|grouped FLAGS

The flags are those of peer.py. `fixed` pads all examples to one multiple of 128, as the example
scripts' --pad_to_max_length would. `grouped` groups them by length, as group_by_length would, and
pads each update to one of a few lengths, the same on all cores so that they run one program.

An epoch more than asked for comes first and is not timed: it compiles or loads every program.
Only run_stats.json and all_results.json are written.
"""

import argparse
import functools
import json
import math
import os
import random
import resource
import threading
import time
from pathlib import Path
from typing import Any

import peer
import peer_clock
import torch
import torch_xla
import torch_xla.debug.metrics
import torch_xla.runtime
import transformers
import useful_work
from peer_inputs import UNSCORED, Example
from transformers.trainer_pt_utils import get_length_grouped_indices

FIXED_MULTIPLE = 128
SHORT_LENGTHS = (16, 32, 48, 64, 96, 128, 192)  # of `grouped`; longer ones are as in `fixed`
SETUP = threading.Lock()  # the two cores of a TPU v2 or v3 chip are threads of one process


def padded_length(longest: int, lengths: tuple[int, ...], limit: int) -> int:
    fixed = math.ceil(longest / FIXED_MULTIPLE) * FIXED_MULTIPLE
    fitting = min((length for length in lengths if length >= longest), default=fixed)
    return min(fitting, max(limit, longest))


def pad(examples: list[Example], lengths: tuple[int, ...], tokenizer: Any) -> list[Example]:
    fillers = {"input_ids": tokenizer.pad_token_id, "labels": UNSCORED, "special_tokens_mask": 1}
    widths = {
        name: padded_length(
            max(len(example[name]) for example in examples), lengths, tokenizer.model_max_length
        )
        for name, value in examples[0].items()
        if isinstance(value, list)
    }
    return [
        example
        | {
            name: example[name] + [fillers.get(name, 0)] * (width - len(example[name]))
            for name, width in widths.items()
        }
        for example in examples
    ]


def arrange(trainer: Any, padding: str) -> list[Example]:
    """The padded examples in their order of training. The cores take batches from it in turn."""
    examples, tokenizer, seed = trainer.train_dataset, trainer.processing_class, trainer.args.seed
    if padding == "fixed":
        return pad(random.Random(seed).sample(examples, len(examples)), (), tokenizer)
    batch = trainer.args.train_batch_size * trainer.args.world_size
    lengths = [len(example["input_ids"]) for example in examples]
    generator = torch.Generator().manual_seed(seed)
    order = [examples[i] for i in get_length_grouped_indices(lengths, batch, generator=generator)]
    updates = (order[first : first + batch] for first in range(0, len(order), batch))
    return [example for update in updates for example in pad(update, SHORT_LENGTHS, tokenizer)]


def compile_seconds() -> float:
    metric = torch_xla.debug.metrics.metric_data("CompileTime")
    return float(metric[1]) / 1e9 if metric else 0.0


class EpochClock(transformers.TrainerCallback):  # type: ignore[misc]  # the checks see it as Any
    """Waits for the device only after step 1 and after the first and the last epoch."""

    def __init__(self) -> None:
        self.marks: list[tuple[int, float, float]] = []  # the step, the time, and that of compiling

    def on_step_end(self, _args: Any, state: Any, *_rest: Any, **_kwargs: Any) -> None:
        if state.global_step == 1:
            torch_xla.sync(wait=True)
            peer_clock.announce_first_step()

    def on_epoch_end(self, _args: Any, state: Any, *_rest: Any, **_kwargs: Any) -> None:
        if not self.marks or state.global_step == state.max_steps:
            torch_xla.sync(wait=True)
            self.marks.append((state.global_step, time.perf_counter(), compile_seconds()))


@functools.cache
def keep_programs() -> None:
    """Once in each process, as processes must not share a cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "packtrain/peer")
    torch_xla.runtime.initialize_cache(str(cache / str(torch_xla.runtime.process_index())))


def build_trainer(task: str, flags: list[str]) -> Any:
    """PyTorch's fused AdamW, Trainer's default, does not run on XLA, which fuses by itself."""
    own = ["--device=xla", "--train_sampling_strategy=sequential", "--logging_strategy=no"]
    with SETUP:
        keep_programs()
        trainer = peer.build_trainer(task, ["--optim=adamw_torch", *flags, *own])
    trainer.args.logging_first_step = False  # its extra results would make a program of their own
    # On a TPU, --bf16 would not autocast, but turn the weights and their moments into bf16 too.
    trainer.model.forward = torch.autocast("xla", torch.bfloat16)(trainer.model.forward)
    return trainer


def train_on_core(rank: int, task: str, padding: str, flags: list[str]) -> None:
    trainer = build_trainer(task, flags)
    epochs = int(trainer.args.num_train_epochs)
    examples, trainer.train_dataset = trainer.train_dataset, arrange(trainer, padding)
    trainer.args.num_train_epochs = epochs + 1
    clock = EpochClock()
    trainer.add_callback(clock)
    loss = trainer.train().training_loss
    trainer.train_dataset = examples
    updates, seconds, compiling = (last - first for first, last in zip(*clock.marks, strict=True))
    tokens = epochs * useful_work.count_tokens(task, examples)
    stats = peer.describe(task, trainer) | {
        "real_tokens": tokens,
        "updates": updates,
        "tokens_per_second": tokens / (seconds - compiling),
        "late_compile_seconds": compiling,
        "train_loss": loss,
        "compute": "bf16",
        "process": os.getpid(),
        "peak_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10,
    }
    Path(trainer.args.output_dir, f"core-{rank}.json").write_text(json.dumps(stats))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("task", choices=peer.TASKS)
    parser.add_argument("--padding", choices=("fixed", "grouped"), required=True)
    parser.add_argument("--output_dir", type=Path, required=True)
    options, flags = parser.parse_known_args()
    output = options.output_dir
    output.mkdir(parents=True, exist_ok=True)
    flags.append(f"--output_dir={output}")
    os.environ["USE_HUB_KERNELS"] = "NO"  # they are on by default, and fail on an XLA device
    torch_xla.launch(train_on_core, args=(options.task, options.padding, flags))

    cores = [json.loads(file.read_bytes()) for file in output.glob("core-*.json")]
    stats = max(cores, key=lambda core: core["tokens_per_second"])
    stats["peak_mib"] = sum({core["process"]: core["peak_mib"] for core in cores}.values())
    for name in ("run_stats.json", "all_results.json"):
        (output / name).write_text(json.dumps(stats, indent=4) + "\n")


if __name__ == "__main__":
    main()
