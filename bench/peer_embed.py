"""The peer's embed: sentence-transformers' trainer, with CoSENT if the rows have a `score`."""

import json
from dataclasses import fields
from typing import Any

import records
import torch
from peer_inputs import Inputs

RECALL_AT = [1, 5, 10]


def evaluator_for(rows: list[records.Row]) -> Any:
    from sentence_transformers.sentence_transformer import evaluation

    first, second, *rest = map(list, zip(*(row.values() for row in rows), strict=True))
    if "score" in rows[0]:
        return evaluation.EmbeddingSimilarityEvaluator(first, second, rest[0], write_csv=False)
    relevant: dict[str, set[str]] = {}
    for query, document in zip(first, second, strict=True):
        relevant.setdefault(query, set()).add(document)
    return evaluation.InformationRetrievalEvaluator(
        {query: query for query in first},
        {text: text for column in (second, *rest) for text in column},
        relevant,
        precision_recall_at_k=RECALL_AT,
        write_csv=False,
    )


def in_file_order(dataset: Any, batch_size: int, drop_last: bool, **_settings: Any) -> Any:
    from sentence_transformers import DefaultBatchSampler

    return DefaultBatchSampler(torch.utils.data.SequentialSampler(dataset), batch_size, drop_last)


def own_arguments(inputs: Inputs, arguments: Any) -> Any:
    from sentence_transformers import SentenceTransformerTrainingArguments

    settings = {each.name: getattr(arguments, each.name) for each in fields(arguments) if each.init}
    if arguments.train_sampling_strategy == "sequential":
        settings["batch_sampler"] = in_file_order
    return SentenceTransformerTrainingArguments(**settings, prompts=json.loads(inputs.prompts))


def build_trainer(inputs: Inputs, arguments: Any) -> Any:
    import datasets  # only this task needs these
    from sentence_transformers import SentenceTransformer, SentenceTransformerTrainer
    from sentence_transformers.sentence_transformer import losses

    model = SentenceTransformer(
        inputs.model_name_or_path,
        device=str(arguments.device),
        model_kwargs={"dtype": torch.float32},
    )
    model.max_seq_length = inputs.max_seq_length or model.max_seq_length
    model.tokenizer.pad_token = model.tokenizer.pad_token or model.tokenizer.eos_token
    train, validation = inputs.splits(records.read)
    loss = losses.CoSENTLoss if "score" in train[0] else losses.MultipleNegativesRankingLoss
    trainer = SentenceTransformerTrainer(
        model=model,
        args=own_arguments(inputs, arguments),
        train_dataset=datasets.Dataset.from_list(train),
        loss=loss(model),
        evaluator=evaluator_for(validation) if len(validation) > 1 else None,
    )
    compute_loss = trainer.compute_loss

    def counting(model: Any, batch: Any, *args: Any, **kwargs: Any) -> Any:
        """Trainer counts tokens only under the name input_ids."""
        masks = (value for key, value in batch.items() if key.endswith("_attention_mask"))
        trainer.state.num_input_tokens_seen += sum(int(mask.sum()) for mask in masks)
        return compute_loss(model, batch, *args, **kwargs)

    trainer.compute_loss = counting
    return trainer
