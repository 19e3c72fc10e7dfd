"""embed live against sentence-transformers: every family, published models, and what we save."""

import json

import embeddings
import numpy as np
import pytest
import torch
import training
import transformers
from embeddings import Case
from outputs import DEVICE, predict
from safetensors.torch import load_file
from sentence_transformers import SentenceTransformer
from test_families import ONE_PLAIN_STEP, RATE, assert_near, by_name

FORMS = (("triplets", "mean"), ("scored", "cls"), ("pairs", "lasttoken"))
CASES = [
    Case(family, *FORMS[i % 3], normalizes=i % 2 == 0, prompts=i % 3 == 2)
    for i, family in enumerate([*training.PREFIXES, *training.DECODER_PREFIXES])
]
# A decoder's first token sees no other, so all texts that start alike would have one vector.
CASES = [
    case._replace(pooling="mean")
    if case.family in training.DECODER_PREFIXES and case.pooling == "cls"
    else case
    for case in CASES
]
TEXTS = ["A ferry left Bergen in the rain.", "Straße ☃", " a ", "Who drew the sign? " * 80]


def our_vectors(packtrain, model, folder, *flags):
    file = folder / "texts.jsonl"
    file.write_text("".join(json.dumps({"text": text}) + "\n" for text in TEXTS))
    return np.array([r["embedding"] for r in predict(packtrain, model, file, folder / "p", *flags)])


def assert_same_vectors(ours, model, **settings):
    theirs = np.array([model.encode(text, **settings) for text in TEXTS])
    assert_near({"vectors": torch.tensor(ours)}, {"vectors": torch.tensor(theirs)}, 1e-4)


def train(packtrain, case, start, output, *flags):
    files = f"--train_file={case.file('train')}", f"--output_dir={output}", "--do_train"
    packtrain("embed", f"--model_name_or_path={start}", *files, *case.flags, DEVICE, *flags)


def load(folder):
    return SentenceTransformer(str(folder), device="cpu")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.family)
def test_a_family_learns_the_same_and_loads_there(case, packtrain, tmp_path):
    start, step, trained = (tmp_path / name for name in ("start", "step", "trained"))
    embeddings.assemble(case, start)
    theirs = embeddings.compute(case, start)
    first = {k.partition(".")[2]: v for k, v in load_file(start / "model.safetensors").items()}
    train(packtrain, case, start, step, *ONE_PLAIN_STEP)
    train(packtrain, case, start, trained)
    zero = ("k_lin.bias",)  # a true gradient of zero, like those that assert_near leaves out
    gradients = {k: (first[k] - v) / RATE for k, v in load_file(step / "model.safetensors").items()}
    expected = {k: v for k, v in by_name(theirs, "gradient/").items() if not k.endswith(zero)}
    assert_near(gradients, expected, 1e-4)
    change = {k: v - first[k] for k, v in load_file(trained / "model.safetensors").items()}
    assert_near(change, {k: theirs[f"final/{k}"] - first[k] for k in expected}, 1e-3)

    _, loading = transformers.AutoModel.from_pretrained(trained, output_loading_info=True)
    assert not loading["unexpected_keys"]
    assert all(key.startswith("pooler.") for key in loading["missing_keys"])  # as in the start
    assert_same_vectors(our_vectors(packtrain, trained, tmp_path), load(trained))


@pytest.mark.parametrize("targets", ["query,value", "all-linear"])
def test_an_adapter_loads_there(targets, packtrain, tmp_path):
    case, start, output = Case("bert", "pairs", "cls"), tmp_path / "start", tmp_path / "adapter"
    embeddings.assemble(case, start)
    lora = "--use_peft", "--learning_rate=1e-2", "--lora_target_modules", *targets.split(",")
    train(packtrain, case, start, output, *lora)
    ours = our_vectors(packtrain, output, tmp_path)
    assert np.abs(ours[0] - load(start).encode(TEXTS[0])).max() > 0.01
    assert_same_vectors(ours, load(output))


@pytest.mark.parametrize(
    "name",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        "sentence-transformers/all-mpnet-base-v2",
        "intfloat/e5-small-v2",
    ],
)
def test_published_models_give_the_same_vectors(name, packtrain, tmp_path):
    prompt = '--prompts={"query": "query: "}', "--prompt_name=query"
    ours = our_vectors(packtrain, name, tmp_path, *prompt)
    assert_same_vectors(ours, load(name), prompt="query: ")


def test_the_scores_of_a_search(packtrain, data, tmp_path):
    """About five questions share each passage."""
    name, file = "sentence-transformers/all-MiniLM-L6-v2", data / "xquad/en-dev.jsonl"
    flags = f"--model_name_or_path={name}", f"--validation_file={file}", f"--output_dir={tmp_path}"
    ours = json.loads(packtrain("embed", *flags, DEVICE).stdout)
    rows = [json.loads(line) for line in file.open()]
    # We take two questions that differ only in case or spaces for one, as the model does.
    pairs = [{"q": " ".join(row["question"].lower().split()), "c": row["context"]} for row in rows]
    theirs = training.peer.peer_embed.evaluator_for(pairs)(load(name))
    expected = {f"eval_{k}": v for k, v in theirs.items() if k.startswith(embeddings.SCORES)}
    assert len(expected) == 5
    assert {key: ours[key] for key in expected} == pytest.approx(expected, abs=1e-6)
