"""The peer's clm: the first column is a prompt and the next its completion, with TRL's labels.

With --text_column_name, that column is cut into blocks as run_clm.py does it.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import records
import torch
import transformers
from peer_inputs import UNSCORED, Example, Inputs

GROUP_ROWS = 1000  # the batch of datasets' map
USUAL_LENGTH = 1024


class TokenMeanTrainer(transformers.Trainer):  # type: ignore[misc]  # the checks see Any
    """Trainer's eval_loss is a mean of the batches' means. This one's is the mean over tokens."""

    def evaluate(self, *args: Any, **kwargs: Any) -> Any:
        results = super().evaluate(*args, **kwargs)
        results["eval_loss"] = results.pop("eval_token_loss")
        return results


def blocks_of(tokenizer: Any, texts: Sequence[str], size: int) -> list[Example]:
    blocks = []
    for first in range(0, len(texts), GROUP_ROWS):
        ids = list(itertools.chain(*tokenizer(texts[first : first + GROUP_ROWS])["input_ids"]))
        blocks += [ids[start : start + size] for start in range(0, len(ids) - size + 1, size)]
    return [{"input_ids": block, "labels": block} for block in blocks]


def scored_after(prompt: list[int], whole: list[int]) -> Example:
    differing = (i for i, token in enumerate(prompt) if whole[i : i + 1] != [token])
    shared = next(differing, len(prompt))
    return {"input_ids": whole, "labels": [UNSCORED] * shared + whole[shared:]}


def completed(tokenizer: Any, prompt: str, completion: str) -> Example:
    end = "" if completion.endswith(tokenizer.eos_token) else tokenizer.eos_token
    return scored_after(*tokenizer([prompt, prompt + completion + end])["input_ids"])


def encode(tokenizer: Any, inputs: Inputs, rows: list[records.Row]) -> list[Example]:
    limit = inputs.max_seq_length or USUAL_LENGTH
    if inputs.text_column_name:
        examples = blocks_of(tokenizer, [row[inputs.text_column_name] for row in rows], limit)
    else:
        examples = [completed(tokenizer, *list(row.values())[:2]) for row in rows]
    return [
        {key: ids[:limit] for key, ids in example.items()}
        | {"attention_mask": [1] * min(len(example["input_ids"]), limit)}
        for example in examples
    ]


def per_token(logits: Any, labels: Any) -> Any:
    """[rows, length, 2]: the loss of each next token, and whether it is the likeliest."""
    following = torch.nn.functional.pad(labels[:, 1:], (0, 1), value=UNSCORED)
    flat = logits.flatten(0, 1).float()
    losses = torch.nn.functional.cross_entropy(flat, following.flatten(), reduction="none")
    return torch.stack([losses.view_as(following), logits.argmax(dim=-1) == following], dim=-1)


def metrics(output: Any) -> dict[str, float]:
    loss, accuracy = output.predictions[:, :-1][output.label_ids[:, 1:] != UNSCORED].mean(axis=0)
    return {"token_loss": loss, "accuracy": accuracy}


def with_lora(model: Any, inputs: Inputs) -> Any:
    import peft  # only this needs it

    settings = {"r": inputs.lora_r, "lora_alpha": inputs.lora_alpha}
    config = peft.LoraConfig(task_type="CAUSAL_LM", lora_dropout=inputs.lora_dropout, **settings)
    return peft.get_peft_model(model, config)


def build_trainer(inputs: Inputs, arguments: Any) -> Any:
    """Frozen weights are loaded in the type of the computation, which saves a cast at each use."""
    name = inputs.model_name_or_path
    dtype = torch.bfloat16 if inputs.use_peft and arguments.bf16 else torch.float32
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype)
    model.config.use_cache = False
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="right")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    train, validation = (encode(tokenizer, inputs, rows) for rows in inputs.splits(records.read))
    return TokenMeanTrainer(
        model=with_lora(model, inputs) if inputs.use_peft else model,
        args=arguments,
        train_dataset=train,
        eval_dataset=validation,
        processing_class=tokenizer,
        data_collator=transformers.DataCollatorForSeq2Seq(tokenizer),
        compute_metrics=metrics,
        preprocess_logits_for_metrics=per_token,
    )
