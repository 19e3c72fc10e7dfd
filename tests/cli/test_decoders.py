"""What is particular to decoders. test_references.py compares their heads with Transformers."""

import functools
from dataclasses import replace

import numpy as np
import pytest
import stored_cases
from harness import FIXTURES, assert_same_change, read_json, read_weights
from samples import copy_model

CASES = stored_cases.load()
PAIRS = FIXTURES / "training/train.jsonl"
COMPLETIONS = FIXTURES / "training/train.seq2seq.jsonl"


@pytest.mark.parametrize(
    ("family", "key", "value", "words"),
    [
        ("llama", "rope_scaling", {"type": "dynamic", "factor": 2}, 'RoPE type "dynamic"'),
        ("llama", "rope_parameters", {"rope_type": "llama3", "factor": 2}, "low_freq_factor"),
        ("llama", "rope_parameters", {"full_attention": {}}, "rope_parameters"),
        ("llama", "rope_scaling", "linear", "rope_scaling must be an object"),
        ("llama", "partial_rotary_factor", 0.5, "partial_rotary_factor"),
        ("llama", "num_key_value_heads", 3, "multiple of num_key_value_heads"),
        ("llama", "head_dim", 5, "must be even"),
        ("llama", "is_causal", False, "is_causal"),
        ("llama", "quantization_config", {"quant_method": "awq"}, "quantised"),
        ("qwen2", "use_sliding_window", False, "sliding_window"),
        ("qwen3", "rope_parameters", {"rope_type": "yarn"}, 'RoPE type "yarn"'),
        ("gemma2", "layer_types", ["full_attention", "linear_attention"], "layer_types"),
        ("gemma3", "rope_parameters", {"full_attention": {"rope_type": "yarn"}}, "yarn"),
        ("gemma3", "use_bidirectional_attention", True, "use_bidirectional_attention"),
        ("gpt2", "add_cross_attention", True, "add_cross_attention"),
    ],
)
def test_other_variants_are_refused(packtrain, tmp_path, family, key, value, words):
    model = copy_model(tmp_path / "model", FIXTURES / family, **{key: value})
    packtrain.refuses(
        "config.json", words, command=("clm",), model_name_or_path=model, train_file=COMPLETIONS
    )


def test_a_multimodal_model_is_refused(packtrain, tmp_path):
    keys = {"model_type": "gemma3", "text_config": {}, "vision_config": {}}
    model = copy_model(tmp_path / "model", FIXTURES / "gemma3", **keys)
    packtrain.refuses(
        "multimodal", command=("clm",), model_name_or_path=model, train_file=COMPLETIONS
    )


@pytest.mark.parametrize(
    ("task", "family", "file", "words"),
    [
        ("clm", "bert", COMPLETIONS, "clm needs a decoder such as"),
        ("mlm", "gpt2", FIXTURES / "training/train.txt", "mlm needs an encoder such as"),
        ("ner", "gemma3", FIXTURES / "training/train.conll", "ner needs an encoder such as"),
    ],
)
def test_a_task_names_a_model_that_fits(packtrain, task, family, file, words):
    packtrain.refuses(words, command=(task,), model_name_or_path=FIXTURES / family, train_file=file)


def test_llama_as_transformers_4_stored_it(packtrain, tmp_path):
    """It is the stored case's program, and the saved config.json has both spellings."""
    case = CASES["llama-clm"]
    newer = read_json(FIXTURES / "llama/config.json")["rope_parameters"]
    scaling = {key: value for key, value in newer.items() if key != "rope_theta"}
    older = {"rope_theta": newer["rope_theta"], "rope_scaling": scaling}
    model = copy_model(tmp_path / "model", FIXTURES / "llama", rope_parameters=None, **older)
    flags = *case.flags, *case.file_flags(), "--do_train", "--do_eval"
    run = packtrain.job("clm", *flags, model_name_or_path=model)
    assert_same_change(read_weights(model), run.weights, case.stored("final/"))
    assert (
        read_json(run.folder / "config.json").items()
        >= (older | {"rope_parameters": newer}).items()
    )
    assert (run.folder / "chat_template.jinja").read_text() == (
        model / "chat_template.jinja"
    ).read_text()


@pytest.mark.parametrize(("name", "is_tied"), [("llama-clm", False), ("qwen2-clm", True)])
def test_a_stored_head_is_tied_only_if_it_is_a_copy(packtrain, tmp_path, name, is_tied):
    case = CASES[name]
    weights = read_weights(FIXTURES / case.family)
    weights.setdefault("lm_head.weight", weights["model.embed_tokens.weight"].copy())
    model = copy_model(
        tmp_path / "model", FIXTURES / case.family, weights, tie_word_embeddings=True
    )
    flags = *case.flags, *case.file_flags(), "--do_train", "--do_eval"
    run = packtrain.job("clm", *flags, model_name_or_path=model)
    assert_same_change(weights, run.weights, case.stored("final/"))
    assert read_json(run.folder / "config.json")["tie_word_embeddings"] == is_tied


def test_packing_and_eight_devices_change_nothing(packtrain, tmp_path):
    case = CASES["gemma3-classify"]
    model = replace(case, config=case.config | {"attention_dropout": 0.1}).assemble(
        tmp_path / "model"
    )
    settings = {"model_name_or_path": model, "train_file": PAIRS, "do_train": True}
    run = functools.partial(
        packtrain.job, "classify", *case.flags, **settings, max_steps=4, max_seq_length=128
    )
    packed = run(per_device_train_batch_size=8)
    spread = run(packing=False, num_devices=8, per_device_train_batch_size=1)
    assert packed.stats["rows"] < 8 and spread.stats["devices"] == 8
    assert_same_change(read_weights(model), packed.weights, spread.weights)


def test_a_classifier_from_gpt2_with_the_settings_of_fine_tuning(packtrain, data):
    """It has no pad token, and no special tokens that would fill an empty text."""
    rows = (
        {"text": text, "label": "ab"[i % 2]} for i, text in enumerate(["Oslo", "", "rain", "a"])
    )
    run = packtrain.job(
        "classify",
        model_name_or_path=FIXTURES / "gpt2",
        train_file=data(*rows),
        do_train=True,
        pooling="mean",
        freeze="wte,wpe",
        reinit_layers=1,
        layerwise_lr_decay=0.5,
        learning_rate=1e-3,
        max_steps=1,
    )
    config = read_json(run.folder / "config.json")
    assert config["pad_token_id"] == config["eos_token_id"]
    assert read_json(run.folder / "tokenizer_config.json")["pad_token"] == "<|endoftext|>"
    assert run.weights["score.weight"].shape == (2, 1, 16)  # which Transformers refuses
    first = read_weights(FIXTURES / "gpt2")
    np.testing.assert_array_equal(
        run.weights["transformer.wte.weight"], first["transformer.wte.weight"]
    )
    # Adam's first step is the rate itself.
    top, below = (f"transformer.h.{layer}.ln_2.bias" for layer in (1, 0))
    steps = abs(run.weights[top]).max(), abs(run.weights[below] - first[below]).max()
    assert steps[0] < 1.01e-3 and steps[1] == pytest.approx(steps[0] / 2, rel=0.02)
