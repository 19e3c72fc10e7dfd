"""The FLOPs that training on some examples cannot do without.

Only matrix products count: on real tokens, with attention inside each example, and with the head
and all of an encoder's last layer but its keys and values only at the targets. A multiply-add is
two FLOPs, and the backward pass takes twice the forward one, or as much again for a frozen weight.
"""

from collections.abc import Sequence
from typing import Any

from peer_inputs import UNSCORED, Example

FLOPS_PER_MULTIPLY_ADD = 6


def encoder_products(config: Any, tokens: float, targets: float, head: int) -> float:
    hidden = config.hidden_size
    wide = getattr(config, "intermediate_size", None) or config.hidden_dim
    keys_and_values = 2 * hidden * hidden
    rest = hidden * (2 * hidden + 2 * wide + 2 * tokens)
    layers = config.num_hidden_layers
    return float(
        tokens * (layers * keys_and_values + (layers - 1) * rest) + targets * (rest + head)
    )


def t5_products(config: Any, sources: int, targets: int) -> float:
    hidden, inner = config.d_model, config.num_heads * config.d_kv
    feed_forward = (3 if config.is_gated_act else 2) * hidden * config.d_ff
    encoder = sources * (feed_forward + inner * (4 * hidden + 2 * sources))
    attended = (targets + 1) / 2 + sources  # a target sees none that follow it
    decoder = targets * (feed_forward + inner * (6 * hidden + 2 * attended))
    decoder += sources * 2 * hidden * inner
    head = targets * hidden * config.vocab_size
    return float(config.num_layers * encoder + config.num_decoder_layers * decoder + head)


def decoder_products(config: Any, tokens: int, targets: int, is_frozen: bool) -> float:
    """Of a model like Llama. An adapter's own products are too few to count."""
    hidden, heads = config.hidden_size, config.num_attention_heads
    inner = config.head_dim * (heads + config.num_key_value_heads)
    layer = hidden * (2 * inner + 3 * config.intermediate_size)
    weights = tokens * config.num_hidden_layers * layer + targets * hidden * config.vocab_size
    attention = config.num_hidden_layers * tokens * (tokens + 1) * heads * config.head_dim
    return float(weights * (2 / 3 if is_frozen else 1) + attention)


def config_of(trainer: Any) -> Any:
    return getattr(trainer.model, "transformers_model", trainer.model).config


def examples_of(task: str, trainer: Any) -> Any:
    if task != "embed":
        return trainer.train_dataset
    texts = [
        cell for row in trainer.train_dataset for cell in row.values() if isinstance(cell, str)
    ]
    return [{"input_ids": ids} for ids in trainer.model.tokenizer(texts, truncation=True).input_ids]


def products(task: str, trainer: Any, example: Example) -> float:
    """The multiply-adds of an example's forward pass. Masks count as their expected number."""
    config, tokens = config_of(trainer), len(example["input_ids"])
    hidden = config.hidden_size
    if task == "seq2seq":
        return t5_products(config, tokens, len(example["labels"]))
    if task == "clm":
        targets = tokens - 1 - example["labels"][1:].count(UNSCORED)
        return decoder_products(config, tokens, targets, hasattr(trainer.model, "peft_config"))
    if task == "mlm":
        masks = trainer.data_collator.mlm_probability * example["special_tokens_mask"].count(0)
        return encoder_products(config, tokens, masks, hidden * (hidden + config.vocab_size))
    if task == "embed":
        return encoder_products(config, tokens, tokens, 0)
    if task == "ner":
        words = tokens - example["labels"].count(UNSCORED)
        return encoder_products(config, tokens, words, hidden * config.num_labels)
    return encoder_products(config, tokens, 1, hidden * (hidden + config.num_labels))


def count_tokens(task: str, examples: Sequence[Example]) -> int:
    streams = ("input_ids", "labels") if task == "seq2seq" else ("input_ids",)
    return sum(len(example[stream]) for example in examples for stream in streams)


def flops_per_token(task: str, trainer: Any) -> float:
    examples = examples_of(task, trainer)
    total = sum(products(task, trainer, example) for example in examples)
    return FLOPS_PER_MULTIPLY_ADD * total / count_tokens(task, examples)
