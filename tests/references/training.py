"""Writes the tiny random models in tests/fixtures, and what Transformers computes from them.

    python tests/references/training.py [TASK... | FAMILY...]

tests/fixtures/training/cases.json lists the cases, and stored_cases.py reads it. A case starts
from its family's folder, with the case's `config` laid over config.json and, if the reference has
initial/ tensors, with those in place of classifier.weight and classifier.bias. It then runs
`packtrain TASK FLAGS` on its two files. Its reference holds these f32 tensors:

    initial/NAME                  the head, with BERT's pooler; not for ner, seq2seq or clm
    logits                        [scored items, outputs] for the first batch, before training
    loss                          its mean loss
    smoothed_loss                 the same with label smoothing 0.1, for a plain cross-entropy
    gradient/NAME                 the gradient of `loss`, unclipped
    step_losses, step_grad_norms  one for each update; norms are before clipping
    final/NAME                    the weights after those updates
    eval_loss, eval_METRIC        on the validation file after them; the mean over scored items
    masked_ids, labels            mlm: i32, all training examples end to end

To keep the tests quick, some decoders' cases store only what the updates give.

A tied decoder counts under the name of the word embeddings. With an untied one Transformers does
not use cls.predictions.bias, which so has no gradient/ or final/ tensor. In qa, neither has a bias
that shifts all of a window's logits alike, as its true gradient is zero.

The masks of mlm are those that `$PACKTRAIN inspect mlm` prints, so its references must be written
again when their drawing changes. They have no eval_ tensors. New T5 models call for a run of
generations.py, and a new Marian for one of tiny_marian.py.
"""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file
from torch.nn.functional import cross_entropy

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "bench"))

import class_scores  # noqa: E402
import peer  # noqa: E402
import qa_script  # noqa: E402
import tiny_decoders  # noqa: E402
import tiny_marian  # noqa: E402
import tiny_models  # noqa: E402
import tiny_t5  # noqa: E402
import training_data  # noqa: E402
from peer_inputs import UNSCORED  # noqa: E402
from stored_cases import FIXTURES, MANIFEST, Case  # noqa: E402

PACKTRAIN = os.environ.get("PACKTRAIN") or ROOT / "build/packtrain"
BATCH = 4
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
CUT = "--max_seq_length=32"
MASKING = ("--line_by_line", "--mlm_probability=0.3", "--seed=3", CUT)
IN_WINDOWS = (CUT, "--doc_stride=10", "--version_2_with_negative=true")
IN_BLOCKS = ("--text_column_name=source", "--completion_column=", "--max_seq_length=12")
PREFIXES = {
    "bert": "Bert",
    "distilbert": "DistilBert",
    "roberta": "Roberta",
    "xlm-roberta": "XLMRoberta",
    "electra": "Electra",
    "camembert": "Camembert",
    "mpnet": "MPNet",
    "deberta": "DebertaV2",
    "modernbert": "ModernBert",
}
HEADS = {"ner": "TokenClassification", "classify": "SequenceClassification", "mlm": "MaskedLM"}
SUFFIXES = {"ner": "conll", "classify": "jsonl", "mlm": "txt", "seq2seq": "seq2seq.jsonl"}
HEADS["qa"], SUFFIXES["qa"] = "QuestionAnswering", "qa.jsonl"
SUFFIXES["clm"] = SUFFIXES["seq2seq"]
DECODER_PREFIXES = {
    "llama": "Llama",
    "qwen2": "Qwen2",
    "qwen3": "Qwen3",
    "gemma2": "Gemma2",
    "gemma3": "Gemma3Text",
    "gpt2": "GPT2",
}

Tensors = dict[str, torch.Tensor]


def make_case(name: str, family: str, task: str, *flags: str, **config: Any) -> Case:
    if task in HEADS:
        prefix = (PREFIXES | DECODER_PREFIXES)[family]
        config = {"architectures": [f"{prefix}For{HEADS[task]}"], **config}
    if family == "gpt2":  # Its key biases are part of a tensor. Adam must not magnify their noise.
        flags = (*flags, "--adam_epsilon=1e-4")
    return Case(
        name=name,
        family=family,
        task=task,
        flags=[*RECIPE, *flags],
        config=config,
        train_file=f"training/train.{SUFFIXES[task]}",
        validation_file=f"training/dev.{SUFFIXES[task]}",
        reference=f"training/{name}.safetensors",
    )


def classify_case(
    family: str,
    kind: str,
    labels: tuple[str, ...],
    *flags: str,
    problem: str = class_scores.SINGLE_LABEL,
) -> Case:
    config = {"problem_type": problem, **tiny_models.label_config(labels)}
    return make_case(f"{family}-{kind}", family, "classify", CUT, *flags, **config)


ALL_CASES = (
    *(make_case(family, family, "ner") for family in PREFIXES),
    # Unsorted, so that a trainer must take the checkpoint's order.
    *(classify_case(family, "classify", training_data.CLASSES[::-1]) for family in PREFIXES),
    classify_case(
        "bert",
        "multi-label",
        training_data.TOPICS,
        "--label_column_name=topics",
        problem=class_scores.MULTI_LABEL,
    ),
    classify_case(
        "bert",
        "regression",
        ("LABEL_0",),
        "--label_column_name=score",
        problem=class_scores.REGRESSION,
    ),
    classify_case("bert", "soft-labels", ("0", "1"), "--label_column_name=share", "--soft_labels"),
    classify_case(
        "bert",
        "class-weights",
        training_data.CLASSES,
        "--class_weights=longer=0.5,shorter=1,similar=3",
    ),
    *(make_case(f"{family}-mlm", family, "mlm", *MASKING) for family in PREFIXES),
    make_case("bert-mlm-untied", "bert", "mlm", *MASKING, tie_word_embeddings=False),
    make_case("t5", "t5", "seq2seq", "--optim=adafactor", "--source_prefix=summarize: "),
    make_case("flan-t5", "flan-t5", "seq2seq", "--optim=adafactor"),
    make_case("mt5", "mt5", "seq2seq", "--optim=adafactor"),
    make_case("marian", "marian", "seq2seq"),
    make_case("llama-clm", "llama", "clm"),
    make_case("gemma3-clm", "gemma3", "clm", *IN_BLOCKS),
    *(make_case(f"{family}-clm", family, "clm") for family in ("qwen2", "gemma2", "gpt2")),
    *(
        classify_case(family, "classify", training_data.CLASSES[::-1])
        for family in ("qwen3", "gemma3")
    ),
    *(
        make_case(f"{family}-qa", family, "qa", *IN_WINDOWS, **tiny_models.label_config(("0", "1")))
        for family in PREFIXES
    ),
)
# Stored cases cover the code of these, and tests/parity/test_families.py runs them live.
LIVE_ONLY: tuple[str, ...] = ("camembert", "camembert-mlm", "mpnet")
LIVE_ONLY += tuple(f"{family}-qa" for family in PREFIXES if family not in ("bert", "modernbert"))
DECODERS_IN_FULL = ("llama-clm", "gemma2-clm", "gemma3-clm")
CASES = tuple(case for case in ALL_CASES if case.name not in LIVE_ONLY)


def use_our_masks(trainer: Any, case: Case, start: Path) -> None:
    command = [PACKTRAIN, "inspect", "mlm", f"--model_name_or_path={start}"]
    printed = subprocess.check_output([*command, *case.file_flags(), *case.flags])
    rows = [json.loads(line) for line in printed.splitlines()]
    assert [row["input_ids"] for row in rows] == [row["input_ids"] for row in trainer.train_dataset]
    assert len(rows) >= BATCH * trainer.args.max_steps, "the masks are those of one epoch"
    tokenizer = trainer.processing_class
    assert tokenizer.pad_token_id in rows[0]["masked_ids"], "the pad is masked; try another seed"
    trainer.train_dataset = [
        {"input_ids": row["masked_ids"], "labels": row["labels"]} for row in rows
    ]
    trainer.data_collator = transformers.DataCollatorForTokenClassification(tokenizer)


def build_trainer(case: Case, start: Path, *extra: str) -> Any:
    folders = [f"--model_name_or_path={start}", f"--output_dir={start.parent / 'output'}"]
    flags = [*folders, *case.file_flags(), *case.flags, *QUIET, *extra]
    if case.task == "qa":
        return qa_script.build_trainer(flags)
    trainer = peer.build_trainer(case.task, flags)
    if case.family == "marian":  # Loading thaws its positions, whose changes saving would drop.
        for stack in (trainer.model.get_encoder(), trainer.model.get_decoder()):
            stack.embed_positions.requires_grad_(False)
    if case.task == "mlm":
        use_our_masks(trainer, case, start)
    return trainer


def first_batch(trainer: Any) -> Any:
    return trainer.data_collator(trainer.train_dataset[:BATCH])


def first_labels(trainer: Any) -> Any:
    """Those that the logits at the same places predict."""
    labels = first_batch(trainer)["labels"]
    if not type(trainer.model).__name__.endswith(("CausalLM", "LMHeadModel")):
        return labels
    return torch.nn.functional.pad(labels[:, 1:], (0, 1), value=UNSCORED)


def before_training(trainer: Any) -> Tensors:
    loss, output = trainer.compute_loss(trainer.model, first_batch(trainer), return_outputs=True)
    weights = tiny_models.saved_weights(trainer.model).items()
    names, parameters = zip(*(each for each in weights if each[1].requires_grad), strict=True)
    gradients = zip(names, torch.autograd.grad(loss, parameters, allow_unused=True), strict=True)
    found = {name: value for name, value in gradients if value is not None}
    if isinstance(trainer, qa_script.UnpaddedTrainer):
        keys = ("key.bias", "k_lin.bias", "attn.k.bias")  # the tests know of these
        found = {
            name: own for name, own in found.items() if own.norm() > 1e-5 or name.endswith(keys)
        }
    logits = output.logits
    return {
        "logits": logits[first_labels(trainer) != UNSCORED] if logits.dim() == 3 else logits,
        "loss": loss,
        **{f"gradient/{name}": value for name, value in found.items()},
    }


def smoothed_loss(trainer: Any, logits: torch.Tensor) -> Tensors:
    batch = first_batch(trainer)
    labels = first_labels(trainer)[first_labels(trainer) != UNSCORED]
    loss = trainer.compute_loss(trainer.model, batch)
    # Trainer shifts the labels of models that it takes for causal ones.
    unshifted = cross_entropy(logits, labels, label_smoothing=trainer.args.label_smoothing_factor)
    torch.testing.assert_close(loss, unshifted)
    return {"smoothed_loss": loss}


def updates(trainer: Any, before: Tensors) -> Tensors:
    trainer.train()
    steps = [row for row in trainer.state.log_history if "grad_norm" in row]
    weights = tiny_models.saved_weights(trainer.model).items()
    return {
        "step_losses": torch.tensor([row["loss"] for row in steps]),
        "step_grad_norms": torch.tensor([row["grad_norm"] for row in steps]),
        **{f"final/{name}": value for name, value in weights if f"gradient/{name}" in before},
    }


def scores(trainer: Any) -> Tensors:
    # In a single batch, Trainer's mean of batch means is the mean over scored items.
    trainer.args.per_device_eval_batch_size = len(trainer.eval_dataset)
    return {
        key: torch.tensor(value, dtype=torch.float32)
        for key, value in trainer.evaluate().items()
        if key.startswith("eval_") and not key.endswith(("runtime", "per_second"))
    }


def entity_scores(trainer: Any, norms: torch.Tensor) -> Tensors:
    assert norms.min() < trainer.args.max_grad_norm < norms.max(), "clip some updates, not all"
    found = scores(trainer)
    assert 0 < found["eval_f1"] < 1, "a trivial score proves nothing; try another seed"
    return {key: found[key] for key in ("eval_loss", "eval_f1")}


def masks(trainer: Any) -> Tensors:
    return {
        name: torch.tensor(
            [i for row in trainer.train_dataset for i in row[key]], dtype=torch.int32
        )
        for name, key in (("masked_ids", "input_ids"), ("labels", "labels"))
    }


def compute(case: Case, scratch: Path) -> Tensors:
    is_whole = case.task in ("ner", "seq2seq", "clm")
    head = {} if is_whole else tiny_models.random_head(case.family, case.config)
    start = case.assemble(scratch / "start", head)
    trainer = build_trainer(case, start)
    tensors = {f"initial/{name}": torch.from_numpy(value) for name, value in head.items()}
    before = before_training(trainer)
    if case.family in DECODER_PREFIXES:
        tensors |= before if case.name in DECODERS_IN_FULL else {}
        return tensors | updates(trainer, before) | scores(trainer)
    tensors |= before
    if case.task == "qa":
        tensors |= updates(trainer, before)
        found = qa_script.evaluate(trainer)
        assert found["HasAns_f1"] > 0, "a trivial score proves nothing; try another seed"
        return tensors | {f"eval_{key}": torch.tensor(float(value)) for key, value in found.items()}
    if not trainer.compute_loss_func and not first_batch(trainer)["labels"].is_floating_point():
        smoothing = build_trainer(case, start, "--label_smoothing_factor=0.1")
        tensors |= smoothed_loss(smoothing, tensors["logits"])
    tensors |= updates(trainer, tensors)
    if case.task == "ner":
        return tensors | entity_scores(trainer, tensors["step_grad_norms"])
    return tensors | (masks(trainer) if case.task == "mlm" else scores(trainer))


def write_reference(case: Case) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        tensors = compute(case, Path(scratch))
    assert all(value.isfinite().all() for value in tensors.values())
    save_file(
        {name: torch.atleast_1d(value.detach()).contiguous() for name, value in tensors.items()},
        FIXTURES / case.reference,
    )


def main() -> None:
    wanted = set(sys.argv[1:] or SUFFIXES)
    cases = [case for case in CASES if wanted & {case.task, case.family}]
    if not wanted <= {name for case in cases for name in (case.task, case.family)}:
        sys.exit(__doc__)
    torch.set_num_threads(1)  # sums in one order, whatever the number of cores
    training_data.write()
    for family in dict.fromkeys(case.family for case in cases):
        maker = tiny_decoders if family in tiny_decoders.CONFIGS else tiny_models
        maker = tiny_marian if family == "marian" else maker
        (tiny_t5 if family in tiny_t5.FAMILIES else maker).write_model(family)
    MANIFEST.write_text(json.dumps(list(map(asdict, CASES)), indent=1) + "\n")
    for case in cases:
        write_reference(case)


if __name__ == "__main__":
    main()
