"""The peer's classify task. Soft labels and class weights go to PyTorch's own loss."""

from typing import Any

import class_scores
import records
import torch
import transformers
from peer_inputs import Example, Inputs, load_tokenizer, name_labels

DEFAULT_LENGTH = 128


def row_texts(row: records.Row, columns: str = "sentence") -> list[str]:
    """A true pair as in run_glue, or the named columns joined as in run_classification."""
    if "sentence2" in row:
        return [row["sentence1"], row["sentence2"]]
    return [" ".join(row[column] for column in columns.split(","))]


def set_problem(config: Any, labels: list[Any], inputs: Inputs) -> None:
    """Without training labels, the checkpoint decides."""
    if inputs.soft_labels:
        config.problem_type = class_scores.SINGLE_LABEL
        name_labels(config, {"0", "1"})
    elif inputs.do_regression or (labels and isinstance(labels[0], float)):
        config.problem_type, config.num_labels = class_scores.REGRESSION, 1
    elif labels and isinstance(labels[0], list):
        config.problem_type = class_scores.MULTI_LABEL
        name_labels(config, {str(name) for names in labels for name in names})
    elif labels or not config.problem_type:
        config.problem_type = class_scores.SINGLE_LABEL
        name_labels(config, set(map(str, labels)))


def encode_label(config: Any, label: Any, soft: bool) -> Any:
    if soft:
        return [1 - float(label), float(label)]
    if config.problem_type == class_scores.REGRESSION:
        return float(label)
    if config.problem_type == class_scores.MULTI_LABEL:
        return [float(config.id2label[i] in map(str, label)) for i in range(config.num_labels)]
    # As in GLUE's files, a label that the checkpoint does not name is a class number.
    return config.label2id[str(label)] if str(label) in config.label2id else int(label)


def hard_labels(config: Any, labels: Any) -> Any:
    """Soft labels are scored by their likeliest class."""
    soft = config.problem_type == class_scores.SINGLE_LABEL and labels.ndim == 2
    return labels.argmax(axis=1) if soft else labels


def custom_loss(config: Any, inputs: Inputs) -> Any:
    """None leaves the loss to the model."""
    weights = None
    if inputs.class_weights:
        named = dict(pair.split("=") for pair in inputs.class_weights.split(","))
        weights = torch.tensor([float(named[config.id2label[i]]) for i in range(config.num_labels)])
    elif not inputs.soft_labels:
        return None
    loss = torch.nn.CrossEntropyLoss(weight=weights)
    return lambda output, labels, **_: loss(output.logits, labels)


def build_trainer(inputs: Inputs, arguments: Any) -> Any:
    train, validation = inputs.splits(records.read)
    config = transformers.AutoConfig.from_pretrained(inputs.model_name_or_path)
    set_problem(config, [row[inputs.label_column_name] for row in train], inputs)
    length = inputs.max_seq_length or DEFAULT_LENGTH
    tokenizer = load_tokenizer(inputs.model_name_or_path, config, length)

    def encode(row: records.Row) -> Example:
        return {
            **tokenizer(*row_texts(row, inputs.text_column_names), truncation=True),
            "labels": encode_label(config, row[inputs.label_column_name], inputs.soft_labels),
        }

    def score(output: Any) -> dict[str, float]:
        predicted = class_scores.from_logits(config.problem_type, output.predictions)
        gold = hard_labels(config, output.label_ids)
        return class_scores.compute(config.problem_type, gold, predicted)

    return transformers.Trainer(
        model=transformers.AutoModelForSequenceClassification.from_pretrained(
            inputs.model_name_or_path, config=config, dtype=torch.float32
        ),
        args=arguments,
        train_dataset=list(map(encode, train)),
        eval_dataset=list(map(encode, validation)),
        processing_class=tokenizer,
        data_collator=transformers.DataCollatorWithPadding(tokenizer),
        compute_loss_func=custom_loss(config, inputs),
        compute_metrics=score,
    )
