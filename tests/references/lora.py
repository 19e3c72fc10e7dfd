"""Writes tests/fixtures/lora/NAME, for some cases of training.py: what PEFT makes of an adapter.

    python tests/references/lora.py

Each folder is an adapter that PEFT saved, with random values in both factors and without the name
of its base. Its reference.safetensors holds these f32 tensors, by the adapter's own names:

    gradient/NAME                 of the first batch's loss, unclipped
    step_losses, step_grad_norms  for each of the case's ten updates
    final/NAME                    the adapter after them
"""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import peft
import stored_cases
import torch
import training
from safetensors.torch import save_file

TASK_TYPES = {
    "ner": "TOKEN_CLS",
    "classify": "SEQ_CLS",
    "seq2seq": "SEQ_2_SEQ_LM",
    "clm": "CAUSAL_LM",
}
STORED: dict[str, dict[str, Any]] = {
    "bert-classify": {
        "target_modules": "all-linear",
        "use_rslora": True,
        "modules_to_save": ["embeddings.LayerNorm"],
    },
    "gpt2-clm": {"target_modules": ["c_attn", "mlp.c_proj"], "fan_in_fan_out": True},
}


def with_adamw(case: stored_cases.Case) -> stored_cases.Case:
    return replace(case, flags=[flag for flag in case.flags if not flag.startswith("--optim=")])


def adapt(trainer: Any, task: str, folder: Path, **settings: Any) -> None:
    """Gives the trainer's model a random adapter, and saves that."""
    torch.manual_seed(0)
    config = peft.LoraConfig(task_type=TASK_TYPES.get(task), r=3, lora_alpha=5, **settings)
    trainer.model = trainer.model_wrapped = peft.get_peft_model(trainer.model, config)
    for name, value in trainer.model.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(value, std=0.1)
    trainer.model.save_pretrained(folder)
    (folder / "README.md").unlink()


def compute(trainer: Any) -> training.Tensors:
    model = trainer.model
    trainer.compute_loss(model, training.first_batch(trainer)).backward()
    gradients = {
        name: value if value.grad is None else value.grad
        for name, value in model.named_parameters()
    }
    by_name = peft.get_peft_model_state_dict(model, gradients)
    tensors = {f"gradient/{name}": value.clone() for name, value in by_name.items()}
    model.zero_grad()
    trainer.train()
    steps = [row for row in trainer.state.log_history if "grad_norm" in row]
    return tensors | {
        "step_losses": torch.tensor([row["loss"] for row in steps]),
        "step_grad_norms": torch.tensor([row["grad_norm"] for row in steps]),
        **{f"final/{name}": value for name, value in peft.get_peft_model_state_dict(model).items()},
    }


def main() -> None:
    torch.set_num_threads(1)
    for name, settings in STORED.items():
        case, folder = with_adamw(stored_cases.load()[name]), stored_cases.FIXTURES / "lora" / name
        with tempfile.TemporaryDirectory() as scratch:
            trainer = training.build_trainer(case, case.assemble(Path(scratch) / "start"))
            adapt(trainer, case.task, folder, **settings)
            tensors = {key: value.detach().contiguous() for key, value in compute(trainer).items()}
        save_file(tensors, folder / "reference.safetensors")
        config = json.loads((folder / "adapter_config.json").read_bytes())
        config["base_model_name_or_path"] = None
        config["target_modules"] = sorted(config["target_modules"])
        (folder / "adapter_config.json").write_text(json.dumps(config, indent=2) + "\n")


if __name__ == "__main__":
    main()
