"""Whole runs of clm. test_references.py compares its updates with Transformers'."""

import functools
import json
import math

import numpy as np
import pytest
from clm_cases import FOLDER
from clm_samples import LLAMA, PAIRS, RENDERER, chat, examples
from harness import FIXTURES, assert_same_change, parse_lines, read_json, read_weights
from safetensors.numpy import load_file
from samples import copy_model, write_lines
from test_findings import table

ROWS = parse_lines(PAIRS.read_text(encoding="utf-8"))
TEMPLATE = FOLDER / "alternating.jinja"


@pytest.fixture(scope="module")
def train(packtrain, tmp_path_factory):
    rows = [chat(row["source"], row["target"]) for row in ROWS]
    path = write_lines(tmp_path_factory.mktemp("chats") / "chats.jsonl", rows)
    settings = {
        "model_name_or_path": LLAMA,
        "train_file": path,
        "chat_template_path": TEMPLATE,
        "assistant_only_loss": True,
        "config_overrides": "attention_dropout=0.1",
        "max_seq_length": 64,
        "truncation_side": "left",
        "max_steps": 4,
        "learning_rate": 1e-3,
        "logging_steps": 1,
        "env": RENDERER,
    }
    return functools.partial(packtrain.job, "clm", **settings)


@pytest.fixture(scope="module")
def trained(train):
    return train(save_steps=2)


def test_packing_devices_and_accumulation_change_nothing(train, trained):
    batch = {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 2}
    spread = train(
        packing=False, num_devices=2, do_eval=False, validation_split_percentage=10, **batch
    )
    assert trained.stats["rows"] < 8 and spread.stats["micro_steps"] == 8
    assert_same_change(read_weights(LLAMA), trained.weights, spread.weights)
    np.testing.assert_allclose(trained.logged("loss"), spread.logged("loss"), rtol=1e-4)


def test_resuming_changes_nothing(train, trained):
    resumed = train(save_steps=2, resume_from_checkpoint=trained.folder / "checkpoint-2")
    assert "Resuming" in resumed.stderr
    np.testing.assert_equal(resumed.weights, trained.weights)


def test_another_template_makes_another_run(train, trained, text):
    other = text(TEMPLATE.read_text().replace("model", "guide").strip())
    run = train(chat_template_path=other, output_dir=trained.folder, status=2)
    assert "examples" in run.error


def test_what_a_run_tells_and_saves(trained):
    results = trained.results
    assert (results["train_samples"], results["eval_samples"]) == (34, 4)
    assert results["perplexity"] == pytest.approx(math.exp(results["eval_loss"]))
    assert "of 34 texts are cut at 64 tokens" in trained.warnings
    assert (trained.folder / "chat_template.jinja").read_text() == TEMPLATE.read_text()
    card = (trained.folder / "README.md").read_text()
    assert 'pipeline("text-generation"' in card and '"role": "user"' in card
    for line, prompt, expected, *_ in table(trained, "Worst examples"):
        assert ROWS[int(line) - 1]["source"][-20:] in prompt
        assert ROWS[int(line) - 1]["target"] == expected.strip()


def test_text_holds_out_its_first_lines_and_names_the_worst_tokens(packtrain):
    path = FIXTURES / "training/train.txt"
    lines = path.read_text(encoding="utf-8").split("\n")
    settings = {"model_name_or_path": LLAMA, "train_file": path, "block_size": 12}
    run = packtrain.job("run_clm.py", **settings, do_eval=True, validation_split_percentage=25)
    assert "Holding out the first 10 of 40 rows" in run.stderr
    blocks = examples(packtrain, **settings)
    assert (
        blocks[run.results["eval_samples"]]["line"]
        >= 10
        >= blocks[run.results["eval_samples"] - 1]["line"]
    )
    worst = table(run, "Worst examples")
    assert len(worst) == 20
    for line, _, expected, *_ in worst:
        assert expected.strip(" \n\ufffd") in lines[int(line) - 1]


@pytest.fixture(scope="module")
def tune_base(packtrain, tmp_path_factory):
    """As in Qwen's base models, the template ends an answer with 2, but the end token is 0. As in
    Gemma 3, the tokenizer has a token that the model lacks. The model stops only at 7."""
    folder = tmp_path_factory.mktemp("base")
    base = copy_model(folder / "model", LLAMA)
    tokenizer = read_json(base / "tokenizer.json")
    extra = {"id": read_json(base / "config.json")["vocab_size"], "content": "<image>"}
    tokenizer["added_tokens"].append(tokenizer["added_tokens"][0] | extra)
    (base / "tokenizer.json").write_text(json.dumps(tokenizer))
    settings = read_json(base / "tokenizer_config.json") | {"eos_token": "<|endoftext|>"}
    (base / "tokenizer_config.json").write_text(json.dumps(settings))
    (base / "generation_config.json").write_text('{"eos_token_id": 7}')
    chats = write_lines(folder / "chats.jsonl", [chat("Who?", "Nobody."), chat("Why?", "So.")])
    flags = {"train_file": chats, "validation_file": chats, "max_steps": 1, "env": RENDERER}
    return functools.partial(packtrain.job, "clm", model_name_or_path=base, **flags)


@pytest.fixture(scope="module")
def adapted(tune_base):
    return tune_base(use_peft=True, test_file=tune_base.keywords["train_file"], max_new_tokens=2)


def test_generation_stops_at_the_end_tokens_that_were_learnt(adapted):
    assert read_json(adapted.folder / "generation_config.json")["eos_token_id"] == [7, 0, 2]


def test_each_split_has_its_own_perplexity(adapted):
    results = adapted.results
    assert results["perplexity"] == pytest.approx(math.exp(results["eval_loss"]))
    assert results["predict_perplexity"] == pytest.approx(math.exp(results["predict_loss"]))


def test_an_adapter_that_is_trained_further_keeps_the_vocabulary(tune_base, adapted):
    further = tune_base(model_name_or_path=adapted.folder)
    before, after = (load_file(r.folder / "adapter_model.safetensors") for r in (adapted, further))
    assert after.keys() == before.keys()
