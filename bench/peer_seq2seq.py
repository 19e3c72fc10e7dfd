"""The peer's seq2seq, as in run_summarization: sources in the first column, targets in the next."""

from typing import Any

import records
import torch
import transformers
from peer_inputs import UNSCORED, Example, Inputs


class CountingTrainer(transformers.Seq2SeqTrainer):  # type: ignore[misc]  # the checks see Any
    """Trainer counts the tokens of the sources alone. This one adds those of the targets."""

    def training_step(self, model: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if self.args.include_num_input_tokens_seen != "no":  # counting waits for the device
            self.state.num_input_tokens_seen += int((inputs["labels"] != UNSCORED).sum())
        return super().training_step(model, inputs, *args, **kwargs)


def encode(tokenizer: Any, inputs: Inputs, row: records.Row) -> Example:
    source, target, *_ = row.values()
    labels = tokenizer(text_target=target, max_length=inputs.max_target_length, truncation=True)
    return {
        **tokenizer(
            inputs.source_prefix + source, max_length=inputs.max_source_length, truncation=True
        ),
        "labels": labels["input_ids"],
    }


def build_trainer(inputs: Inputs, arguments: Any) -> Any:
    name = inputs.model_name_or_path
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    train, validation = (
        [encode(tokenizer, inputs, row) for row in rows] for rows in inputs.splits(records.read)
    )
    return CountingTrainer(
        model=model,
        args=arguments,
        train_dataset=train,
        eval_dataset=validation,
        processing_class=tokenizer,
        data_collator=transformers.DataCollatorForSeq2Seq(tokenizer, model=model),
    )
