"""Masked language modelling, live against Transformers."""

import math
from pathlib import Path

import pytest
import records
import torch
import transformers
from outputs import DEVICE, cases_of, load_model, read_results, train

SAMPLE = Path(__file__).resolve().parents[2] / "examples/mlm/text.txt"
MAX_LENGTH = 48
# Every token is scored and none is replaced, which leaves nothing to chance.
NO_CHANCE = ("--mlm_probability=1", "--mask_replace_prob=0", "--random_replace_prob=0")


def check_scores(packtrain, name, model, output, hides=False):
    """With `hides`, every token is masked: a published model would just copy visible ones."""
    packtrain(
        "mlm",
        f"--model_name_or_path={name}",
        f"--validation_file={SAMPLE}",
        f"--max_seq_length={MAX_LENGTH}",
        f"--output_dir={output}",
        "--line_by_line",
        "--do_eval",
        *NO_CHANCE,
        f"--mask_replace_prob={int(hides)}",
        DEVICE,
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    batch = tokenizer(
        records.read_lines(SAMPLE),
        max_length=MAX_LENGTH,
        truncation=True,
        padding=True,
        return_special_tokens_mask=True,
        return_tensors="pt",
    )
    scored = batch.pop("special_tokens_mask") == 0
    labels = batch["input_ids"][scored]
    if hides:
        batch["input_ids"][scored] = tokenizer.mask_token_id
    with torch.inference_mode():
        logits = model(**batch).logits[scored]
    loss = torch.nn.functional.cross_entropy(logits, labels).item()
    accuracy = (logits.argmax(dim=-1) == labels).double().mean().item()
    assert 0 < accuracy < 1, "a trivial score proves nothing"

    results = read_results(output)
    assert results["eval_loss"] == pytest.approx(loss, rel=1e-4)
    assert results["eval_accuracy"] == pytest.approx(accuracy)
    assert results["perplexity"] == pytest.approx(math.exp(loss), rel=1e-3)


@pytest.mark.parametrize("case", cases_of("mlm"))
def test_transformers_gets_our_scores_from_the_output(case, packtrain, tmp_path):
    """Trains the model to copy its input, which ten updates teach in part."""
    output = train(packtrain, case, tmp_path, "--learning_rate=2e-2", *NO_CHANCE)
    model = load_model(transformers.AutoModelForMaskedLM, output)
    tied = model.get_output_embeddings().weight is model.get_input_embeddings().weight
    assert tied == case.config.get("tie_word_embeddings", True)
    check_scores(packtrain, output, model, tmp_path / "scored")


@pytest.mark.parametrize("name", ["bert-base-cased", "distilbert-base-uncased", "roberta-base"])
def test_a_published_model_scores_the_same(name, packtrain, tmp_path):
    model = transformers.AutoModelForMaskedLM.from_pretrained(name, dtype=torch.float32)
    check_scores(packtrain, name, model, tmp_path / "scored", hides=True)
