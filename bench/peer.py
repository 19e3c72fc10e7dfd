"""The peer: Transformers' Trainer behind packtrain's command line.

    python bench/peer.py ner --model_name_or_path M --train_file F --do_train --output_dir D
    python bench/peer.py ner --model_name_or_path M --validation_file F --do_eval --output_dir D

The tasks are ner, classify, mlm, seq2seq, clm and embed. Takes every flag of TrainingArguments,
pads each batch to its longest example, and prints its results as JSON. D gets all_results.json and,
after training, the model and run_stats.json. The stored references and parity tests import this.
"""

import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import conll
import numpy as np
import peer_classify
import peer_clm
import peer_clock
import peer_embed
import peer_seq2seq
import records
import torch
import transformers
import useful_work
from peer_inputs import UNSCORED, Example, Inputs, load_tokenizer, name_labels


def load_word_tokenizer(model: str, config: Any, max_seq_length: int | None) -> Any:
    """Like run_ner, gives each of RoBERTa's words the space that it would have in a text."""
    settings = {"add_prefix_space": True} if config.model_type == "roberta" else {}
    return load_tokenizer(model, config, max_seq_length, **settings)


def align(tokenizer: Any, sentence: conll.Sentence, label_ids: dict[str, int]) -> Example:
    """Scores the first piece of each word."""
    encoding = tokenizer(sentence.words, is_split_into_words=True, truncation=True)
    labels = [label_ids[tag] for tag in sentence.tags]
    words = encoding.word_ids()
    return {
        **encoding,
        "labels": [
            UNSCORED if word in (None, previous) else labels[word]
            for previous, word in zip([None, *words], words, strict=False)
        ],
    }


def decode_tags(ids: Any, labels: Any, names: dict[int, str]) -> list[list[str]]:
    """The names of `ids` at the scored positions; both arrays are [sentences, length]."""
    return [
        [names[index] for index in row[scored]]
        for row, scored in zip(ids, labels != UNSCORED, strict=True)
    ]


def entity_scores(gold: list[list[str]], found: list[list[str]]) -> dict[str, float]:
    from seqeval import metrics as seqeval  # few machines have it, and timing does not need it

    return {
        "precision": seqeval.precision_score(gold, found, zero_division=0),
        "recall": seqeval.recall_score(gold, found, zero_division=0),
        "f1": seqeval.f1_score(gold, found, zero_division=0),
        "accuracy": seqeval.accuracy_score(gold, found),
    }


def ner_metrics(output: Any, names: dict[int, str]) -> dict[str, float]:
    """Like run_ner, leaves out the words that have no scored piece."""
    gold = decode_tags(output.label_ids, output.label_ids, names)
    found = decode_tags(np.argmax(output.predictions, axis=-1), output.label_ids, names)
    return entity_scores(gold, found)


def ner_trainer(inputs: Inputs, arguments: Any) -> Any:
    train, validation = inputs.splits(conll.read)
    config = transformers.AutoConfig.from_pretrained(inputs.model_name_or_path)
    name_labels(config, {tag for sentence in train for tag in sentence.tags})
    tokenizer = load_word_tokenizer(inputs.model_name_or_path, config, inputs.max_seq_length)
    return transformers.Trainer(
        model=transformers.AutoModelForTokenClassification.from_pretrained(
            inputs.model_name_or_path, config=config, dtype=torch.float32
        ),
        args=arguments,
        train_dataset=[align(tokenizer, sentence, config.label2id) for sentence in train],
        eval_dataset=[align(tokenizer, sentence, config.label2id) for sentence in validation],
        processing_class=tokenizer,
        data_collator=transformers.DataCollatorForTokenClassification(tokenizer),
        compute_metrics=lambda output: ner_metrics(output, config.id2label),
    )


def mlm_metrics(output: Any) -> dict[str, float]:
    return {
        "accuracy": (output.predictions == output.label_ids)[output.label_ids != UNSCORED].mean()
    }


def mlm_trainer(inputs: Inputs, arguments: Any) -> Any:
    if not inputs.line_by_line:
        sys.exit("The peer's mlm needs --line_by_line")
    model = transformers.AutoModelForMaskedLM.from_pretrained(
        inputs.model_name_or_path, dtype=torch.float32
    )
    tokenizer = load_tokenizer(inputs.model_name_or_path, model.config, inputs.max_seq_length)
    train, validation = (
        [dict(tokenizer(line, truncation=True, return_special_tokens_mask=True)) for line in lines]
        for lines in inputs.splits(records.read_lines)
    )
    return transformers.Trainer(
        model=model,
        args=arguments,
        train_dataset=train,
        eval_dataset=validation,
        processing_class=tokenizer,
        data_collator=transformers.DataCollatorForLanguageModeling(
            tokenizer, mlm_probability=inputs.mlm_probability
        ),
        compute_metrics=mlm_metrics,
        preprocess_logits_for_metrics=lambda logits, _labels: logits.argmax(dim=-1),
    )


TASKS: dict[str, Callable[[Inputs, Any], Any]] = {
    "ner": ner_trainer,
    "classify": peer_classify.build_trainer,
    "mlm": mlm_trainer,
    "seq2seq": peer_seq2seq.build_trainer,
    "clm": peer_clm.build_trainer,
    "embed": peer_embed.build_trainer,
}


def place(flags: Sequence[object]) -> list[str]:
    """Trainer's flags for the CPU, unless `--device=cuda` or `--device=xla` is among them."""
    words = [str(flag) for flag in flags]
    if "--device=xla" in words:
        return [word for word in words if word != "--device=xla"]
    if "--device=cuda" not in words:
        return [*words, "--use_cpu"]
    if not torch.cuda.is_available():
        sys.exit(f"PyTorch {torch.__version__} finds no GPU; install a build that suits the driver")
    return [word for word in words if word != "--device=cuda"]


def build_trainer(task: str, flags: Sequence[object]) -> Any:
    """The Trainer for `packtrain TASK FLAGS`, on the CPU."""
    kind = "Seq2SeqTrainingArguments" if task == "seq2seq" else "TrainingArguments"
    argument_types: Any = (Inputs, getattr(transformers, kind))
    parser = transformers.HfArgumentParser(argument_types)
    inputs, arguments = parser.parse_args_into_dataclasses(place(flags))
    transformers.set_seed(arguments.seed)
    return TASKS[task](inputs, arguments)


def describe(task: str, trainer: Any) -> dict[str, Any]:
    return {
        "useful_flops_per_token": useful_work.flops_per_token(task, trainer),
        "threads": torch.get_num_threads(),
        "optimizer": trainer.args.optim.value,
        "attention": useful_work.config_of(trainer)._attn_implementation,
    }


def train(task: str, trainer: Any) -> dict[str, Any]:
    """Trains and saves. The statistics have the names that packtrain gives them."""
    clock = peer_clock.StepClock(trainer)
    if task != "embed":  # which counts for itself
        trainer.args.include_num_input_tokens_seen = "non_padding"
    metrics = trainer.train().metrics
    trainer.save_model()
    stats = {
        "real_tokens": trainer.state.num_input_tokens_seen,
        "tokens_per_second": trainer.state.num_input_tokens_seen / clock.seconds(),
        "graphs_compiled": peer_clock.graphs_compiled(),
        "updates": trainer.state.global_step,
        "compute": "bf16" if trainer.args.bf16 else "f32",
        **describe(task, trainer),
    }
    Path(trainer.args.output_dir, "run_stats.json").write_text(json.dumps(stats, indent=4) + "\n")
    return {**metrics, **stats}


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    trainer = build_trainer(sys.argv[1], sys.argv[2:])
    results = train(sys.argv[1], trainer) if trainer.args.do_train else {}
    if trainer.args.do_eval:
        results |= trainer.evaluate()
    trainer.save_metrics("all", results, combined=False)
    print(json.dumps(results, indent=4, sort_keys=True))


if __name__ == "__main__":
    main()
