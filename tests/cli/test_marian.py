"""Marian's tokenizer, searches and files; tests/references/tiny_marian.py writes the answers."""

import json
import shutil

import numpy as np
import pytest
from harness import FIXTURES, assert_same_change, change_errors, read_json, read_weights
from samples import copy_model
from seq2seq_samples import inspect

MARIAN = FIXTURES / "marian"
STORED = read_json(FIXTURES / "training/marian.json")
START = read_weights(MARIAN)
TRAIN = FIXTURES / "training/train.seq2seq.jsonl"
TABLE, BIAS = "model.shared.weight", "final_logits_bias"
POSITIONS = "model.encoder.embed_positions.weight"
SOURCES = [{"source": source} for source in STORED["sources"]]


def sinusoids():
    angles = np.arange(128)[:, None] / 10000 ** (np.arange(0, 16, 2) / 16)
    return np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)


def without(weights, *names):
    return {name: value for name, value in weights.items() if name not in names}


def translate(packtrain, data, model, **settings):
    return packtrain.job(
        "seq2seq",
        model_name_or_path=model,
        test_file=data(*SOURCES),
        generation_max_length=STORED["max_length"],
        per_device_eval_batch_size=5,
        **settings,
    )


def texts(run):
    return [row["text"] for row in run.predictions]


def train(packtrain, model=MARIAN, **settings):
    usual = {"max_steps": 4, "learning_rate": 1e-3, "train_sampling_strategy": "sequential"}
    return packtrain.job("seq2seq", model_name_or_path=model, train_file=TRAIN, **usual | settings)


def assert_stored_ids(packtrain, data, model):
    file = data(*({"source": text, "target": text} for text in STORED["texts"]))
    rows, _ = inspect(packtrain, train_file=file, model_name_or_path=model)
    for key in ("input_ids", "labels"):
        assert [row[key] for row in rows] == STORED[key]


def test_sources_and_targets_have_the_ids_of_transformers(packtrain, data):
    assert STORED["input_ids"] != STORED["labels"]
    assert_stored_ids(packtrain, data, MARIAN)


@pytest.mark.parametrize("name", STORED["searches"])
def test_same_texts_as_transformers(packtrain, data, name):
    search = STORED["searches"][name]
    settings = read_json(MARIAN / "generation_config.json") | search["change"]
    path = data(settings, name="search.json")
    run = translate(packtrain, data, MARIAN, generation_config=path)
    assert texts(run) == search["texts"]
    assert "ignores" not in run.warnings
    if name != "no forced end":
        assert f" {search['at_limit']} of {len(SOURCES)} outputs were cut" in run.warnings


def test_an_older_folder(packtrain, data, tmp_path):
    """Every use of the table is stored, as are the positions, and config.json has the search."""
    uses = ("model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight")
    weights = START | dict.fromkeys([*uses, "lm_head.weight"], START[TABLE])
    old = {"normalize_before": False, "static_position_embeddings": True, "_num_labels": 3}
    old |= {"num_hidden_layers": 2, "encoder_layers": 1}  # the first wins in Transformers
    keys = ("bad_words_ids", "num_beams", "renormalize_logits")
    search = {key: read_json(MARIAN / "generation_config.json")[key] for key in keys}
    model = copy_model(tmp_path / "m", MARIAN, weights | {POSITIONS: sinusoids()}, **old | search)
    (model / "generation_config.json").unlink()
    assert texts(translate(packtrain, data, model)) == STORED["searches"]["its own"]["texts"]
    saved = train(packtrain, model)
    assert saved.weights.keys() == START.keys()
    assert search.items() <= read_json(saved.folder / "generation_config.json").items()


def test_only_the_heads_name_and_no_bias(packtrain, tmp_path):
    weights = without(START, TABLE, BIAS) | {"lm_head.weight": START[TABLE]}
    run = train(packtrain, copy_model(tmp_path / "m", MARIAN, weights), learning_rate=0)
    np.testing.assert_array_equal(run.weights[TABLE], START[TABLE])
    np.testing.assert_array_equal(run.weights[BIAS], np.zeros_like(START[BIAS]))


def test_the_saved_folder_resumes_and_tokenizes_alike(packtrain, data, tmp_path):
    whole = train(packtrain, save_steps=2)
    assert not (whole.folder / "tokenizer.json").exists()
    assert_stored_ids(packtrain, data, whole.folder)
    shutil.copytree(whole.folder / "checkpoint-2", tmp_path / "checkpoint-2")
    resumed = train(packtrain, save_steps=2, resume_from_checkpoint=tmp_path / "checkpoint-2")
    assert "Resuming" in resumed.stderr
    for name, value in whole.weights.items():
        np.testing.assert_array_equal(resumed.weights[name], value)


def test_with_dropout_packing_devices_and_accumulation_change_nothing(packtrain, tmp_path):
    rates = dict.fromkeys(("dropout", "attention_dropout", "activation_dropout"), 0.1)
    model = copy_model(tmp_path / "m", MARIAN, **rates)
    packed = train(packtrain, model, per_device_train_batch_size=8)
    spread = train(
        packtrain,
        model,
        packing=False,
        num_devices=2,
        per_device_train_batch_size=2,
        gradient_accumulation_steps=2,
    )
    other = train(packtrain, model, per_device_train_batch_size=8, seed=1)
    assert packed.stats["rows"] < 8
    assert (spread.stats["devices"], spread.stats["micro_steps"]) == (2, 8)
    first, *others = (without(run.weights, BIAS) for run in (packed, spread, other))
    assert_same_change(START, first, others[0])
    assert min(change_errors(START, first, others[1]).values()) > 0.02


def test_lora_in_fp16_leaves_the_bias_alone(packtrain, data):
    run = train(packtrain, use_peft=True, fp16=True, learning_rate=1e-2)
    config = read_json(run.folder / "adapter_config.json")
    assert sorted(config["target_modules"]) == ["q_proj", "v_proj"]
    assert not config["modules_to_save"] and run.stats["compute"] == "fp16"
    assert texts(translate(packtrain, data, run.folder)) != STORED["searches"]["its own"]["texts"]


def test_an_added_token_gets_a_row_and_a_bias(packtrain, tmp_path):
    model = copy_model(tmp_path / "m", MARIAN)
    size = len(START[TABLE])
    (model / "added_tokens.json").write_text(json.dumps({"Oslo": size}))
    run = train(packtrain, model)
    np.testing.assert_array_equal(run.weights[BIAS], np.pad(START[BIAS], ((0, 0), (0, 1))))
    assert read_json(run.folder / "config.json")["decoder_vocab_size"] == size + 1


def test_lengths_end_where_the_positions_do(packtrain, data, tmp_path):
    model = copy_model(tmp_path / "m", MARIAN, max_position_embeddings=8)
    file = data({"source": "to " * 20, "target": "to " * 20})
    run = packtrain.job(
        "seq2seq",
        model_name_or_path=model,
        test_file=file,
        max_source_length=9,
        min_new_tokens=20,
        max_new_tokens=30,
    )
    assert "--max_source_length 9 is more than the model has positions; using 8" in run.warnings
    for what in ("sources", "targets"):
        assert f"{what} are cut at 8 tokens, the most that the model takes" in run.warnings
    assert "1 of 1 outputs were cut where the model's 8 positions end" in run.warnings


@pytest.mark.parametrize(
    ("config", "weights", "cause"),
    [
        ({"encoder_layerdrop": 0.1}, {}, "set encoder_layerdrop to 0"),
        ({"share_encoder_decoder_embeddings": False}, {}, "several tables of embeddings"),
        ({"decoder_attention_heads": 3}, {}, "a multiple of decoder_attention_heads"),
        ({"decoder_start_token_id": None}, {}, "decoder_start_token_id must be an id below"),
        ({}, {"model.decoder.embed_tokens.weight": START[TABLE] + 1}, "differs from model.shared"),
        ({}, {POSITIONS: sinusoids() * 1.1}, "does not hold Marian's sines and cosines"),
    ],
)
def test_models_that_are_refused(packtrain, tmp_path, config, weights, cause):
    model = copy_model(tmp_path / "m", MARIAN, START | weights, **config)
    packtrain.refuses(cause, command=["seq2seq"], model_name_or_path=model, train_file=TRAIN)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("tokenizer_config.json", '{"separate_vocabs": true}', "'separate_vocabs' is not supp"),
        ("vocab.json", '{"</s>": 0}', "the vocabulary lacks the unknown token"),
        ("target.spm", "short", "not a whole SentencePiece model"),
        *((name, None, "MarianTokenizer needs") for name in ("source.spm", "vocab.json")),
    ],
)
def test_tokenizers_that_are_refused(packtrain, tmp_path, file, content, cause):
    model = copy_model(tmp_path / "m", MARIAN)
    (model / file).unlink()
    if content:
        (model / file).write_text(content)
    settings = {"model_name_or_path": model, "train_file": TRAIN}
    packtrain.refuses(f"{file}: {cause}", command=["seq2seq"], **settings)
