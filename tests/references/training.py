"""Writes the tiny random models in tests/fixtures, and what Transformers computes from them.

For each case, tests/fixtures/training/CASE.safetensors holds these f32 tensors:

    logits                        [scored items, labels] for the first batch, before training
    loss, smoothed_loss           its mean loss, plain and with label smoothing 0.1
    gradient/NAME                 the gradient of the plain loss, unclipped
    step_losses, step_grad_norms  one for each update of RECIPE; norms are before clipping
    final/NAME                    the weights after those updates
    eval_loss, eval_METRIC        on the validation file after them; the mean over scored items
"""

import re
import string
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "bench"))

import conll  # noqa: E402
import peer  # noqa: E402

FIXTURES = ROOT / "tests/fixtures"
BATCH = 4
POSITIONS = 64
COMMON_PIECES = 110
RECIPE = (
    f"--per_device_train_batch_size={BATCH}",
    "--max_steps=10",
    "--learning_rate=1e-3",
    "--weight_decay=0.1",
    "--warmup_steps=2",
    "--max_grad_norm=1",
    "--train_sampling_strategy=sequential",
    "--lr_scheduler_type=linear",
)
QUIET = ("--logging_steps=1", "--save_strategy=no", "--disable_tqdm=true")
# Pattern, mean and deviation; the first match counts.
WEIGHTS = (
    (r"layer\.1\.output.*norm\.weight", 0.4, 0.1),  # so that gradient norms straddle 1
    (r"norm\.weight", 1.0, 0.1),
    (r"bias|classifier", 0.0, 0.1),
    (r"query|key|q_lin|k_lin", 0.0, 0.4),
    (r"", 0.0, 0.25),
)

Tensors = dict[str, torch.Tensor]


@dataclass(frozen=True)
class Family:
    config: dict[str, Any]
    tokenizer_class: Any
    lower_case: bool


@dataclass(frozen=True)
class Head:
    task: str
    model_class: Any
    labels: tuple[str, ...]  # not sorted, so that a trainer must take the checkpoint's order
    train_file: Path
    validation_file: Path
    metric: str


@dataclass(frozen=True)
class Case:
    name: str
    family: Family
    head: Head
    seed: int


BERT = Family(
    config={
        "model_type": "bert",
        "num_hidden_layers": 2,
        "hidden_size": 16,
        "num_attention_heads": 2,
        "intermediate_size": 24,
        "hidden_act": "gelu",
        "hidden_dropout_prob": 0.0,
        "attention_probs_dropout_prob": 0.0,
        "classifier_dropout": 0.0,
    },
    tokenizer_class=transformers.BertTokenizer,
    lower_case=False,
)
DISTILBERT = Family(
    config={
        "model_type": "distilbert",
        "n_layers": 2,
        "dim": 16,
        "n_heads": 2,
        "hidden_dim": 24,
        "activation": "gelu",
        "dropout": 0.0,
        "attention_dropout": 0.0,
        "qa_dropout": 0.0,
        "seq_classif_dropout": 0.0,
    },
    tokenizer_class=transformers.DistilBertTokenizer,
    lower_case=True,
)
NER = Head(
    task="ner",
    model_class=transformers.AutoModelForTokenClassification,
    labels=("O", "B-PER", "I-PER", "B-LOC", "I-LOC"),
    train_file=FIXTURES / "training/train.conll",
    validation_file=FIXTURES / "training/dev.conll",
    metric="f1",
)
CASES = (
    Case("bert", BERT, NER, seed=7),
    Case("distilbert", DISTILBERT, NER, seed=1),
)


def build_tokenizer(family: Family) -> Any:
    """WordPiece from single characters and the commonest three-letter chunks of the sentences."""
    text = " ".join(word for sentence in conll.read(NER.train_file) for word in sentence.words)
    text = text.lower() if family.lower_case else text
    chunks = Counter(
        ("##" if start else "") + word[start : start + 3]
        for word in filter(str.isalpha, text.split())
        for start in range(0, len(word), 3)
    )
    pieces = [
        *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"),
        *sorted(filter(str.isascii, set(text) - {" "})),
        *("##" + character for character in string.ascii_lowercase + string.digits),
        *(chunk for chunk, _ in chunks.most_common(COMMON_PIECES)),
    ]
    return family.tokenizer_class(
        vocab={piece: index for index, piece in enumerate(dict.fromkeys(pieces))},
        do_lower_case=family.lower_case,
        model_max_length=POSITIONS,
    )


def randomize(model: Any, seed: int) -> None:
    """Fresh models have even attention, zero biases and unit norms, which would hide mistakes."""
    generator = torch.Generator().manual_seed(seed)
    for name, parameter in model.named_parameters():
        mean, deviation = next(rule[1:] for rule in WEIGHTS if re.search(rule[0], name.lower()))
        parameter.data.normal_(mean, deviation, generator=generator)


def write_model(case: Case) -> None:
    tokenizer = build_tokenizer(case.family)
    config = transformers.AutoConfig.for_model(
        **case.family.config,
        vocab_size=len(tokenizer),
        max_position_embeddings=POSITIONS,
        id2label=dict(enumerate(case.head.labels)),
        label2id={label: index for index, label in enumerate(case.head.labels)},
    )
    model = case.head.model_class.from_config(config)
    randomize(model, case.seed)
    model.save_pretrained(FIXTURES / case.name)
    tokenizer.save_pretrained(FIXTURES / case.name)


def build_trainer(case: Case, output_dir: str, *flags: str) -> Any:
    files = (
        f"--model_name_or_path={FIXTURES / case.name}",
        f"--train_file={case.head.train_file}",
        f"--validation_file={case.head.validation_file}",
        f"--output_dir={output_dir}",
    )
    return peer.build_trainer(case.head.task, [*files, *RECIPE, *QUIET, *flags])


def first_batch(trainer: Any) -> Any:
    return trainer.data_collator(trainer.train_dataset[:BATCH])


def before_training(trainer: Any) -> Tensors:
    batch = first_batch(trainer)
    output = trainer.model(**batch)
    names, parameters = zip(*trainer.model.named_parameters(), strict=True)
    gradients = torch.autograd.grad(output.loss, parameters)
    return {
        "logits": output.logits[batch["labels"] != peer.UNSCORED],
        "loss": output.loss,
        **{f"gradient/{name}": value for name, value in zip(names, gradients, strict=True)},
    }


def smoothed_loss(trainer: Any, logits: torch.Tensor) -> Tensors:
    batch = first_batch(trainer)
    labels = batch["labels"][batch["labels"] != peer.UNSCORED]
    loss = trainer.compute_loss(trainer.model, batch)
    # Trainer shifts the labels of models that it takes for causal ones.
    unshifted = torch.nn.functional.cross_entropy(
        logits, labels, label_smoothing=trainer.args.label_smoothing_factor
    )
    torch.testing.assert_close(loss, unshifted)
    return {"smoothed_loss": loss}


def after_training(trainer: Any, metric: str) -> Tensors:
    trainer.train()
    steps = [row for row in trainer.state.log_history if "grad_norm" in row]
    norms = torch.tensor([row["grad_norm"] for row in steps])
    assert norms.min() < trainer.args.max_grad_norm < norms.max(), "clip some updates, not all"
    # In a single batch, Trainer's mean of batch means is the mean over scored items.
    trainer.args.per_device_eval_batch_size = len(trainer.eval_dataset)
    scores = trainer.evaluate()
    assert 0 < scores[f"eval_{metric}"] < 1, "a trivial score proves nothing; try another seed"
    return {
        "step_losses": torch.tensor([row["loss"] for row in steps]),
        "step_grad_norms": norms,
        **{f"final/{name}": value for name, value in trainer.model.named_parameters()},
        **{key: torch.tensor(scores[key]) for key in ("eval_loss", f"eval_{metric}")},
    }


def write_reference(case: Case) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        trainer = build_trainer(case, scratch)
        smoothing = build_trainer(case, scratch, "--label_smoothing_factor=0.1")
        tensors = before_training(trainer)
        tensors |= smoothed_loss(smoothing, tensors["logits"])
        tensors |= after_training(trainer, case.head.metric)
    save_file(
        {name: torch.atleast_1d(value.detach()).contiguous() for name, value in tensors.items()},
        FIXTURES / f"training/{case.name}.safetensors",
    )


def main() -> None:
    torch.set_num_threads(1)  # sums in one order, whatever the number of cores
    for case in CASES:
        write_model(case)
        write_reference(case)


if __name__ == "__main__":
    main()
