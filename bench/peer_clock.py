"""Times Trainer at its steady speed, so that a short run stands for a long one."""

import statistics
import sys
import time
from typing import Any

import torch
import torch._dynamo
import transformers


def announce_first_step() -> None:
    """As packtrain's log does. The benchmark notes when the line arrives."""
    print("\nstep 1 is done", file=sys.stderr, flush=True)


def graphs_compiled() -> int:
    return int(torch._dynamo.utils.counters["stats"]["unique_graphs"])


def now() -> float:
    if torch.cuda.is_initialized():  # its kernels are only queued so far
        torch.cuda.synchronize()
    return time.perf_counter()


class StepClock(transformers.TrainerCallback):  # type: ignore[misc]  # the checks see it as Any
    """Times forward, backward and update alone: no loading, collating, evaluating or saving.

    Nor what is done only once. The first batch, and any for which torch.compile makes a graph, is
    computed a second time, and only that counts. The first update, which allocates the optimizer's
    state, counts as a typical one.
    """

    def __init__(self, trainer: Any) -> None:
        self.trainer = trainer
        self.started = self.update_started = 0.0
        self.steps: list[float] = []
        self.updates: list[float] = []
        self.compute_gradients = trainer.training_step
        trainer.add_callback(self)
        if trainer.args.gradient_accumulation_steps == 1:  # or starting over would lose gradients
            trainer.training_step = self.training_step

    def training_step(self, model: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        state, graphs = self.trainer.state, graphs_compiled()
        tokens = state.num_input_tokens_seen
        if self.trainer.args.torch_compile:  # one graph for all lengths, but for this batch size
            for tensor in inputs.values():
                if torch.is_tensor(tensor) and tensor.dim() == 2:
                    torch._dynamo.maybe_mark_dynamic(tensor, 1)
        loss = self.compute_gradients(model, dict(inputs), *args, **kwargs)
        if self.steps and graphs_compiled() == graphs:
            return loss
        if not self.steps:
            announce_first_step()
        model.zero_grad()
        state.num_input_tokens_seen = tokens
        self.started = now()
        return self.compute_gradients(model, inputs, *args, **kwargs)

    def on_step_begin(self, *_args: Any, **_kwargs: Any) -> None:
        self.started = time.perf_counter()

    def on_pre_optimizer_step(self, *_args: Any, **_kwargs: Any) -> None:
        self.update_started = time.perf_counter()

    def on_step_end(self, *_args: Any, **_kwargs: Any) -> None:
        ended = now()
        self.steps.append(ended - self.started)
        self.updates.append(ended - self.update_started)

    def seconds(self) -> float:
        return sum(self.steps) - max(self.updates[0] - statistics.median(self.updates), 0)
