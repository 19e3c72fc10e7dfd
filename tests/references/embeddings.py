"""Writes what sentence-transformers computes from the tiny models, for tests/cli/test_embed.py.

    python tests/references/embeddings.py

tests/fixtures/embed/cases.json has each case's flags, and the files that sentence-transformers
saved beside its family's model. NAME.safetensors has, under the names of a bare model:

    vectors                       of the validation file's first texts, before training
    gradient/NAME                 of the first batch's loss
    step_losses, step_grad_norms  one for each update
    final/NAME                    the weights after those updates
    eval_SCORE                    on the validation file after them
"""

import json
import random
import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import torch
import training
from safetensors.torch import save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from stored_cases import FIXTURES

# isort: split
import peer  # importing training puts bench on the path

FOLDER = FIXTURES / "embed"
ROWS = {"train": 38, "dev": 16}  # so that the last update is short
FILES = ("modules.json", "sentence_bert_config.json", "config_sentence_transformers.json")
SCORES = ("pearson_cosine", "spearman_cosine", "cosine_mrr@10", "cosine_ndcg@10", "cosine_recall@")
PROMPTS = {"query": "Who left ? ", "document": "The sign said "}


class Case(NamedTuple):
    family: str
    data: str
    pooling: str | None = None  # None leaves the family's folder as it is
    normalizes: bool = False
    prompts: bool = False
    include_prompt: bool = True

    @property
    def flags(self) -> list[str]:
        # Adam must not magnify noise: that of GPT-2's key biases, which are part of a tensor, and
        # PyTorch's rounding of a softmax near 1, which is all the gradient that a rare token gets.
        is_noisy = self.family in ("gpt2", "llama", "gemma2")
        return [*training.RECIPE, *(["--adam_epsilon=1e-4"] if is_noisy else [])]

    def file(self, split: str) -> Path:
        return FOLDER / f"{split}.{self.data}.jsonl"


STORED = {
    "bert": Case("bert", "triplets"),
    "modernbert": Case("modernbert", "scored", "cls"),
    "roberta": Case("roberta", "pairs", "mean", True, prompts=True, include_prompt=False),
    "qwen3": Case("qwen3", "pairs", "lasttoken", True, prompts=True),
}


def write_data() -> None:
    """No text repeats, as sentence-transformers would take it for its own negative."""
    words = sorted(
        {w for w in (FIXTURES / "training/train.txt").read_text().split() if w.isalpha()}
    )
    generator = random.Random(1)

    def near(text: str, kept: float) -> str:
        own = [word for word in text.split() if generator.random() < kept]
        return " ".join([*own, *generator.sample(words, 2)])

    for split, count in ROWS.items():
        texts = [" ".join(generator.sample(words, generator.randint(2, 6))) for _ in range(count)]
        scores = [generator.randrange(6) for _ in texts]
        forms: dict[str, list[dict[str, Any]]] = {
            "pairs": [{"anchor": text, "positive": near(text, 0.8)} for text in texts],
            "triplets": [
                {"anchor": text, "positive": near(text, 0.8), "negative": near(text, 0.3)}
                for text in texts
            ],
            "scored": [
                {"sentence1": text, "sentence2": near(text, score / 5), "score": float(score)}
                for text, score in zip(texts, scores, strict=True)
            ],
        }
        for name, rows in forms.items():
            lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
            (FOLDER / f"{split}.{name}.jsonl").write_text(lines)


def assemble(case: Case, folder: Path) -> dict[str, Any]:
    """Returns the files that it adds to the family's."""
    shutil.copytree(FIXTURES / case.family, folder)
    if not case.pooling:
        return {}
    (folder / "chat_template.jinja").unlink(missing_ok=True)  # or it would frame each text
    body = modules.Transformer(str(folder), max_seq_length=64)
    width = body.get_embedding_dimension()
    pooling = modules.Pooling(width, case.pooling, include_prompt=case.include_prompt)
    model = SentenceTransformer(
        modules=[body, pooling, *([modules.Normalize()] if case.normalizes else [])],
        prompts=PROMPTS if case.prompts else None,
        device="cpu",
    )
    saved = folder.with_name("saved")
    model.save(str(saved), create_model_card=False)
    (folder / "1_Pooling").mkdir()
    names = (*FILES, "1_Pooling/config.json")
    for name in names:
        shutil.copy(saved / name, folder / name)
    return {name: json.loads((folder / name).read_text()) for name in names}


def build_trainer(case: Case, start: Path) -> Any:
    prompts = dict(zip(("anchor", "positive"), PROMPTS.values(), strict=True))
    return peer.build_trainer(
        "embed",
        [
            *(f"--model_name_or_path={start}", f"--output_dir={start.parent / 'output'}"),
            *(f"--train_file={case.file('train')}", f"--validation_file={case.file('dev')}"),
            f"--prompts={json.dumps(prompts if case.prompts else None)}",
            *case.flags,
            *training.QUIET,
        ],
    )


def compute(case: Case, start: Path) -> dict[str, torch.Tensor]:
    trainer = build_trainer(case, start)
    model = trainer.model
    texts = [next(iter(json.loads(line).values())) for line in case.file("dev").open()]
    tensors = {"vectors": model.encode(texts, convert_to_tensor=True).clone()}
    batch = trainer.data_collator([trainer.train_dataset[i] for i in range(training.BATCH)])
    weights = dict(model[0].model.named_parameters())
    loss = trainer.compute_loss(model, batch)
    gradients = torch.autograd.grad(loss, list(weights.values()), allow_unused=True)
    used = {name: g for name, g in zip(weights, gradients, strict=True) if g is not None}
    tensors |= {f"gradient/{name}": value for name, value in used.items()}
    trainer.train()
    steps = [row for row in trainer.state.log_history if "grad_norm" in row]
    tensors["step_losses"] = torch.tensor([row["loss"] for row in steps])
    tensors["step_grad_norms"] = torch.tensor([row["grad_norm"] for row in steps])
    tensors |= {f"final/{name}": weights[name] for name in used}
    scores = trainer.evaluator(model).items()
    tensors |= {f"eval_{k}": torch.tensor([float(v)]) for k, v in scores if k.startswith(SCORES)}
    return {name: value.detach().contiguous() for name, value in tensors.items()}


def main() -> None:
    torch.set_num_threads(1)  # sums in one order, whatever the number of cores
    FOLDER.mkdir(exist_ok=True)
    write_data()
    manifest = {}
    for name, case in STORED.items():
        with tempfile.TemporaryDirectory() as scratch:
            start = Path(scratch, "start")
            files = assemble(case, start)
            save_file(compute(case, start), FOLDER / f"{name}.safetensors")
        manifest[name] = {"data": case.data, "flags": case.flags, "files": files}
    (FOLDER / "cases.json").write_text(json.dumps(manifest, indent=1) + "\n")


if __name__ == "__main__":
    main()
