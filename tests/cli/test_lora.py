"""Adapters: against what PEFT stored (see tests/references/lora.py), and through a run's life."""

import functools
import json
import shutil

import numpy as np
import pytest
import stored_cases
from checkpoint_samples import cut_off
from clm_samples import LLAMA
from fake_tpu import dropout_model
from harness import BERT, DEV, FIXTURES, TRAIN, assert_same_change, read_json, read_weights
from safetensors.numpy import load_file, save_file
from samples import EMBEDDINGS, copy_model

CASES = stored_cases.load()
ADAPTER = "adapter_model.safetensors"
CONFIG = "adapter_config.json"
PREFIX = "base_model.model."
QUERY = "bert.encoder.layer.0.attention.self.query"
RECIPE = {
    "train_file": TRAIN,
    "validation_file": DEV,
    "use_peft": True,
    "lora_r": 2,
    "lora_dropout": 0.2,
    "lora_target_modules": "query,output.dense",
    "per_device_train_batch_size": 8,
    "max_seq_length": 40,
    "max_steps": 6,
    "train_sampling_strategy": "sequential",
    "learning_rate": 1e-2,
    "ema_decay": 0.5,
    "logging_steps": 1,
    "save_strategy": "steps",
    "save_steps": 3,
}


def copy_adapter(folder, source, **config):
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("checkpoint-*"))
    (folder / CONFIG).write_text(json.dumps(read_json(folder / CONFIG) | config))
    return folder


def adapter_of(run):
    return load_file(run.folder / ADAPTER)


def assert_same_adapter(run, expected):
    ours, theirs = adapter_of(run), adapter_of(expected)
    start = {PREFIX + name: value for name, value in read_weights(BERT).items()}
    assert_same_change({name: start.get(name, 0) for name in theirs}, ours, theirs)
    np.testing.assert_allclose(run.logged("loss"), expected.logged("loss"), rtol=1e-4)
    assert run.results["eval_loss"] == pytest.approx(expected.results["eval_loss"], rel=1e-5)


@pytest.mark.parametrize("name", ["bert-classify", "gpt2-clm"])
def test_an_adapter_of_pefts_learns_as_it_does_there(packtrain, tmp_path, name):
    case, stored = CASES[name], FIXTURES / "lora" / name
    base = case.assemble(tmp_path / "base")
    start = copy_adapter(tmp_path / "start", stored, base_model_name_or_path=str(base))
    flags = [flag for flag in case.flags if not flag.startswith("--optim=")]
    flags += [case.file_flags()[0], "--do_train", "--logging_steps=1"]
    run = packtrain.job(case.task, *flags, model_name_or_path=start)
    reference = load_file(stored / "reference.safetensors")
    final = {key[len("final/") :]: reference[key] for key in reference if key.startswith("final/")}
    assert_same_change(load_file(stored / ADAPTER), adapter_of(run), final)
    np.testing.assert_allclose(run.logged("loss"), reference["step_losses"], rtol=1e-4)
    np.testing.assert_allclose(run.logged("grad_norm"), reference["step_grad_norms"], rtol=1e-4)
    ours, theirs = read_json(run.folder / CONFIG), read_json(start / CONFIG)
    for key in ("r", "lora_alpha", "use_rslora", "task_type", "base_model_name_or_path"):
        assert ours[key] == theirs[key]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return dropout_model(tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="module")
def train(packtrain, base):
    return functools.cache(
        lambda **changes: packtrain.ner(**RECIPE | {"model_name_or_path": base} | changes)
    )


def test_the_folder_and_its_checkpoints_hold_only_what_trains(train, base):
    run = train()
    modules = ("attention.self.query", "attention.output.dense", "output.dense")
    names = {f"{PREFIX}classifier.weight", f"{PREFIX}classifier.bias"} | {
        f"{PREFIX}bert.encoder.layer.{layer}.{module}.lora_{factor}.weight"
        for layer in (0, 1)
        for module in modules
        for factor in "AB"
    }
    for folder in (run.folder, run.folder / "checkpoint-3"):
        assert load_file(folder / ADAPTER).keys() == names
        assert not {"config.json", "model.safetensors"} & {path.name for path in folder.iterdir()}
    assert len(load_file(run.folder / "checkpoint-3/optimizer.safetensors")) == 3 * len(names)
    config = read_json(run.folder / CONFIG)
    assert config["base_model_name_or_path"] == str(base.resolve())
    assert (config["task_type"], config["modules_to_save"]) == ("TOKEN_CLS", ["classifier"])
    listed = read_json(run.folder / "packtrain_outputs.json")["files"]
    assert {ADAPTER, CONFIG, "packtrain_config.json"} <= listed.keys()
    assert "PeftModel.from_pretrained" in (run.folder / "README.md").read_text()


def test_split_weights_on_8_devices_without_packing_give_the_same(train):
    run = train(num_devices=8, per_device_train_batch_size=1, shard_weights=True, packing=False)
    assert run.stats["shard_weights"]
    assert_same_adapter(run, train())


def test_the_adapter_has_dropout(train):
    still = train(lora_dropout=0, validation_file=None)
    assert still.logged("loss")[0] == pytest.approx(train().logged("loss")[0])  # B starts at zero
    assert still.logged("loss")[-1] != pytest.approx(train().logged("loss")[-1], rel=1e-4)


def test_resuming(train, tmp_path):
    run = train(output_dir=cut_off(train(), tmp_path / "out", 3))
    assert "Resuming from" in run.stderr
    assert (run.folder / ADAPTER).read_bytes() == (train().folder / ADAPTER).read_bytes()


def test_a_run_with_another_rank_is_not_resumed(train, tmp_path):
    folder = cut_off(train(), tmp_path / "out", 3)
    assert "--lora_r (2 then, 4 now)" in train(output_dir=folder, lora_r=4, status=2).error


def test_the_best_adapter_is_kept(train):
    worst = {"metric_for_best_model": "loss", "greater_is_better": True}
    run = train(eval_strategy="steps", eval_steps=3, load_best_model_at_end=True, **worst)
    assert run.state["best_global_step"] == 3
    assert (run.folder / ADAPTER).read_bytes() == (
        run.folder / "checkpoint-3" / ADAPTER
    ).read_bytes()


def test_merging_adds_the_product_and_keeps_the_scores(packtrain, train, base):
    adapter, start = adapter_of(train()), read_weights(base)
    later = packtrain.ner(model_name_or_path=train().folder, merge_adapter=True)
    for merged in (later, train(merge_adapter=True)):
        assert not (merged.folder / CONFIG).exists() and merged.weights.keys() == start.keys()
        a, b = (adapter[f"{PREFIX}{QUERY}.lora_{factor}.weight"] for factor in "AB")
        change = merged.weights[f"{QUERY}.weight"] - start[f"{QUERY}.weight"]
        np.testing.assert_allclose(change, 32 / 2 * b @ a, atol=1e-6)
        np.testing.assert_array_equal(merged.weights[EMBEDDINGS], start[EMBEDDINGS])
    for folder in (later.folder, train().folder):
        again = packtrain.ner(model_name_or_path=folder, validation_file=DEV)
        assert again.results["eval_loss"] == pytest.approx(train().results["eval_loss"], rel=1e-5)


def test_a_merged_run_has_only_its_evaluation_left(train, tmp_path):
    whole = train(merge_adapter=True)
    folder = shutil.copytree(whole.folder, tmp_path / "out")
    (folder / "eval_results.json").unlink()
    run = train(merge_adapter=True, output_dir=folder)
    assert "with its training finished" in run.stderr
    assert run.results["eval_loss"] == pytest.approx(whole.results["eval_loss"], rel=1e-5)


def test_a_base_with_other_values_is_refused(packtrain, train, tmp_path):
    weights = read_weights(BERT)
    weights[f"{QUERY}.weight"][0, 0] += 1
    other = copy_model(tmp_path / "other", weights=weights)
    moved = copy_adapter(tmp_path / "moved", train().folder, base_model_name_or_path=str(other))
    run = packtrain.job("predict", model_name_or_path=moved, test_file=DEV, status=2)
    assert "an adapter for another base" in run.error


def test_merging_never_drops_a_head(packtrain, train, tmp_path):
    merge = {"command": ["mlm"], "merge_adapter": True}
    packtrain.refuses("merge it with `packtrain ner`", model_name_or_path=train().folder, **merge)
    unnamed = tmp_path / "unnamed"  # as PEFT saves one without a task_type
    unnamed.mkdir()
    config = {"peft_type": "LORA", "base_model_name_or_path": str(LLAMA)}
    (unnamed / CONFIG).write_text(json.dumps(config))
    width = read_json(LLAMA / "config.json")["hidden_size"]
    down = "model.layers.0.mlp.down_proj"
    inner = read_weights(LLAMA)[f"{down}.weight"].shape[1]
    shapes = {"score": (2, width), f"{down}.lora_A": (8, inner), f"{down}.lora_B": (width, 8)}
    tensors = {f"{PREFIX}{name}.weight": np.ones(shapes[name], np.float32) for name in shapes}
    save_file(tensors, unnamed / ADAPTER)
    packtrain.refuses("score.weight", model_name_or_path=unnamed, **merge | {"command": ["clm"]})
    merged = packtrain.job("classify", model_name_or_path=unnamed, merge_adapter=True)
    assert (merged.weights["score.weight"] == 1).all()


@pytest.fixture(scope="module")
def decoder(packtrain, tmp_path_factory):
    """An adapter for a base with an untied head, whose config.json says bf16."""
    base = copy_model(tmp_path_factory.mktemp("llama") / "base", LLAMA, dtype="bfloat16")
    text = {"train_file": FIXTURES / "training/train.txt", "do_train": True, "block_size": 16}
    settings = text | {"model_name_or_path": base, "use_peft": True, "max_steps": 1}
    return packtrain.job("clm", **settings).folder, settings


def test_a_base_with_another_untied_head_is_refused(packtrain, decoder, tmp_path):
    weights = read_weights(LLAMA)
    weights["lm_head.weight"][0, 0] += 1
    other = copy_model(tmp_path / "other", LLAMA, weights)
    moved = copy_adapter(tmp_path / "moved", decoder[0], base_model_name_or_path=str(other))
    merge = {"model_name_or_path": moved, "merge_adapter": True}
    packtrain.refuses("an adapter for another base", command=["clm"], **merge)
    merged = packtrain.job("clm", **merge | {"model_name_or_path": decoder[0]})
    assert read_json(merged.folder / "config.json")["dtype"] == "float32"


def test_the_plan_for_an_adapter_is_that_for_its_base(packtrain, decoder):
    folder, settings = decoder
    peaks = [
        packtrain.job("plan", "clm", json=True, **settings | change).results["peak_bytes"]
        for change in ({}, {"model_name_or_path": folder}, {"model_name_or_path": LLAMA})
    ]
    assert peaks[0] == peaks[1] != peaks[2]


def test_trls_dtype_and_pad_token_are_taken(packtrain, decoder):
    trl = {"dtype": "bfloat16", "pad_token": "<pad>", "memory_limit": "1KiB"}  # compiles nothing
    run = packtrain.job("plan", "clm", json=True, **decoder[1] | trl)
    assert run.results["choices"]["compute"] == "bf16"
    assert "--pad_token has no effect" in run.stderr


@pytest.mark.parametrize(
    ("config", "fragment"),
    [
        ({"use_dora": True}, "use_dora is set"),
        ({"rank_pattern": {"query": 4}}, "rank_pattern is set"),
        ({"bias": "all"}, "bias is set"),
        ({"init_lora_weights": "pissa"}, "init_lora_weights is set"),
        ({"r": 4}, "[2, 16] instead of [4, 16]"),
        ({"target_modules": ["query", "key"]}, "it has nothing for"),
        ({"base_model_name_or_path": "/no/such/folder"}, "set base_model_name_or_path"),
        ({"base_model_name_or_path": None}, "does not name its base"),
    ],
)
def test_an_adapter_that_we_cannot_compute(packtrain, train, tmp_path, config, fragment):
    adapter = copy_adapter(tmp_path / "adapter", train().folder, **config)
    packtrain.refuses(adapter, fragment, model_name_or_path=adapter, validation_file=DEV)


def test_no_tensor_of_an_adapter_is_passed_over(packtrain, train, tmp_path):
    adapter = copy_adapter(tmp_path / "adapter", train().folder)
    name = "bert.embeddings.word_embeddings.lora_embedding_A"
    tensors = adapter_of(train()) | {PREFIX + name: np.zeros((2, 185), np.float32)}
    save_file(tensors, adapter / ADAPTER)
    packtrain.refuses(name, model_name_or_path=adapter, validation_file=DEV)


@pytest.mark.parametrize(
    ("settings", "fragment"),
    [
        ({"lora_target_modules": "query,q_proj"}, '"q_proj" matches no linear layer'),
        ({"lora_modules_to_save": "lm_head"}, '"lm_head" matches no module'),
        ({"use_peft": None}, "add --use_peft"),
        ({"reinit_layers": 1}, "LoRA keeps frozen"),
    ],
)
def test_flags_that_would_train_something_else(packtrain, settings, fragment):
    packtrain.refuses(fragment, **RECIPE | settings)


def test_flags_must_fit_a_stored_adapter(packtrain, train):
    packtrain.refuses(
        "--lora_r differs", **RECIPE | {"lora_r": 4}, model_name_or_path=train().folder
    )
    whole = RECIPE | {"use_peft": False, "model_name_or_path": train().folder}
    packtrain.refuses("is an adapter; to train all weights", **whole)
    packtrain.refuses("nothing to merge", merge_adapter=True)


def test_the_base_is_never_replaced(packtrain, tmp_path):
    model = copy_model(tmp_path / "model")
    settings = {"model_name_or_path": model, "output_dir": model, "overwrite_output_dir": True}
    packtrain.refuses("holds the base", **RECIPE | settings)


def test_pooling_that_peft_would_not_follow_is_refused(packtrain, tmp_path):
    base = FIXTURES / "modernbert"
    is_mean = read_json(base / "config.json").get("classifier_pooling") == "mean"
    (tmp_path / "a.csv").write_text("text,label\nWe met,a\nWe left,b\n")
    packtrain.refuses(
        "add --merge_adapter, or keep the model's own pooling",
        command=["classify"],
        model_name_or_path=base,
        train_file=tmp_path / "a.csv",
        use_peft=True,
        pooling="cls" if is_mean else "mean",
    )
