"""Weights in bf16, split over the devices, and streamed from their files."""

import json

import numpy as np
import pytest
from checkpoint_samples import cut_off
from fake_tpu import RECIPE, assert_same_run, dropout_model, on_fake, on_hosts
from harness import BERT, DEV, TRAINING, read_json, read_weights
from samples import EMBEDDINGS, copy_model

LARGER = {16: 512, 24: 2048, 185: 60000}
SIZES = {"hidden_size": 512, "intermediate_size": 2048, "vocab_size": 60000}
SPLIT = {"shard_weights": True, "per_device_train_batch_size": 1}


def to_bf16(value):
    return (value.view(np.uint32) >> 16).astype(np.uint16)


def bf16_model(folder, weights, **config):
    """In two shards, from the bits of each tensor."""
    copy_model(folder, dtype="bfloat16", **config)
    (folder / "model.safetensors").unlink()
    places = {name: f"model-{number % 2}.safetensors" for number, name in enumerate(weights)}
    for file in set(places.values()):
        own = {name: bits for name, bits in weights.items() if places[name] == file}
        ends = np.cumsum([bits.nbytes for bits in own.values()]).tolist()
        header = {
            name: {"dtype": "BF16", "shape": bits.shape, "data_offsets": [end - bits.nbytes, end]}
            for (name, bits), end in zip(own.items(), ends, strict=True)
        }
        text = json.dumps(header).encode()
        (folder / file).write_bytes(
            b"".join([len(text).to_bytes(8, "little"), text, *own.values()])
        )
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    return folder


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    return RECIPE | {"model_name_or_path": dropout_model(tmp_path_factory.mktemp("dropout"))}


@pytest.fixture(scope="module")
def whole(packtrain, recipe):
    return packtrain.ner(
        **recipe, per_device_train_batch_size=8, save_strategy="steps", save_steps=5
    )


def test_two_hosts_with_split_weights_give_the_same(packtrain, recipe, whole):
    first, _ = on_hosts(packtrain, recipe | SPLIT)
    assert first.stats["shard_weights"]
    assert_same_run(first, whole)


def test_a_run_goes_on_with_split_weights_and_recomputation(packtrain, recipe, whole, tmp_path):
    split = SPLIT | {"num_devices": 3, "gradient_checkpointing": True}  # every axis needs padding
    settings = recipe | split | {"per_device_train_batch_size": 8, "test_file": None}
    run = packtrain.ner(**settings, output_dir=cut_off(whole, tmp_path / "out", 5))
    assert run.stats["shard_weights"] and "Resuming from" in run.stderr
    np.testing.assert_allclose(run.logged("loss"), whole.logged("loss"), rtol=1e-4)
    assert run.results["eval_loss"] == pytest.approx(whole.results["eval_loss"], rel=1e-5)


def test_frozen_weights_in_bf16_change_no_result(packtrain, tmp_path):
    bits = {name: to_bf16(value) for name, value in read_weights(BERT).items()}
    values = {name: (each.astype(np.uint32) << 16).view(np.float32) for name, each in bits.items()}
    narrow, wide = (
        packtrain.train(model_name_or_path=model, freeze="embeddings,layer.1", learning_rate=1e-3)
        for model in (bf16_model(tmp_path / "a", bits), copy_model(tmp_path / "b", weights=values))
    )
    for name, value in wide.weights.items():
        np.testing.assert_allclose(
            narrow.weights[name], value, atol=1e-6 if "key" not in name else 1e-2
        )
    np.testing.assert_array_equal(narrow.weights[EMBEDDINGS], values[EMBEDDINGS])


def test_weights_that_the_devices_round_are_saved_as_they_were(packtrain):
    run = packtrain.train(freeze="body", **on_fake(packtrain, hollow=1) | {"bf16": True})
    for name, value in read_weights(BERT).items():
        assert ".layer." not in name or value.ndim == 1 or (run.weights[name] == value).all()


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Its folder, and its bytes. Most of them are in one table."""
    weights = {
        name: np.zeros([LARGER.get(size, size) for size in value.shape], np.uint16)
        for name, value in read_weights(BERT).items()
    }
    folder = bf16_model(tmp_path_factory.mktemp("large") / "model", weights, **SIZES)
    return folder, sum(value.nbytes for value in weights.values())


def test_neither_host_nor_devices_hold_an_f32_copy(packtrain, large, tmp_path):
    def peaks(model, **settings):
        fake = on_fake(packtrain, hollow=1, report=tmp_path / "report.json")
        settings |= {"use_peft": True, "lora_r": 1, "max_steps": 1}
        run = packtrain.train(model_name_or_path=model, **fake, **settings)
        return run.stats["peak_rss_bytes"], read_json(tmp_path / "report.json")["peak_bytes"]

    model, size = large
    (tiny, _), (host, device) = peaks(BERT), peaks(model)
    split_host, split_device = peaks(model, shard_weights=True)
    assert max(host, split_host) - tiny < 1.1 * size
    assert size < device < 1.1 * size and split_device < 0.2 * size


@pytest.mark.parametrize("data", [TRAINING | {"use_peft": True}, {"validation_file": DEV}])
def test_the_plan_splits_weights_only_if_they_do_not_fit(packtrain, large, data):
    def plan(memory, **settings):
        fake = on_fake(packtrain, hollow=1, memory=memory)
        settings |= {"model_name_or_path": large[0], "json": True}
        return packtrain.job("plan", "ner", **fake, **data, **settings).results

    size = large[1]
    assert not plan(8 * size)["choices"]["shard_weights"]
    tight = plan(size // 2)
    assert tight["fits"] and tight["choices"]["shard_weights"]
    refused = plan(size // 2, shard_weights="false")
    assert not refused["fits"] and "--shard_weights true" in refused["reason"]
