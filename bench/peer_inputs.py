"""What the peer's tasks share: their flags, the tokenizer and the order of labels."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import transformers

UNSCORED = -100

Example = dict[str, Any]


@dataclass
class Inputs:
    model_name_or_path: str
    train_file: Path | None = None
    validation_file: Path | None = None
    max_seq_length: int | None = None
    text_column_names: str = "sentence"
    label_column_name: str = "label"
    do_regression: bool = False
    soft_labels: bool = False  # the label column is the probability of class 1
    class_weights: str | None = None  # NAME=WEIGHT,NAME=WEIGHT
    line_by_line: bool = False
    mlm_probability: float = 0.15
    source_prefix: str = ""
    max_source_length: int = 1024
    max_target_length: int = 128
    text_column_name: str | None = None
    completion_column: str | None = None
    prompts: str = "null"  # JSON, by column
    use_peft: bool = False
    lora_r: int = 16
    lora_alpha: int = 32
    lora_dropout: float = 0.05

    def splits(self, read: Callable[[Path], list[Any]]) -> list[list[Any]]:
        return [read(file) if file else [] for file in (self.train_file, self.validation_file)]


def load_tokenizer(model: str, config: Any, max_seq_length: int | None, **settings: Any) -> Any:
    """Some tokenizers name no limit, so the model's positions bound it too."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(model, **settings)
    limits = (tokenizer.model_max_length, config.max_position_embeddings, max_seq_length)
    tokenizer.model_max_length = min(filter(None, limits))
    return tokenizer


def name_labels(config: Any, names: set[str]) -> None:
    """Keeps the checkpoint's label order if it has these names, or if there are none."""
    if names and names != set(config.id2label.values()):
        config.id2label = dict(enumerate(sorted(names)))
    config.label2id = {name: index for index, name in config.id2label.items()}
